"""A page's data requests: whether any that matter are still under way."""

import asyncio
import re
import time
from collections import Counter

from playwright.async_api import Request, Response

from sitecrawler.recent import Recent

_AWAITED = frozenset({"xhr", "fetch", "script"})
_POLLS = 3
# Cache-busting numbers: timestamps and `Math.random()`.
_NOISE = re.compile(r"\d{10,}|0\.\d+")


class Traffic:
    def __init__(self, hanging: Recent[str, bool]) -> None:
        self._hanging = hanging
        self._pending: dict[Request, str] = {}
        self._asked: Counter[str] = Counter()
        self._idle = asyncio.Event()
        self._idle.set()
        self.events = 0
        self.failed = False
        self.origin = ""

    def restart(self, origin: str) -> None:
        self._pending.clear()
        self._idle.set()
        self.origin, self.failed = origin, False
        self.forget_polls()

    def forget_polls(self) -> None:
        """After a click or a scroll, the same request again is an answer to it."""
        self._asked.clear()

    def on_request(self, request: Request) -> None:
        if request.resource_type in _AWAITED:
            name = _NOISE.sub("", request.url + (str(request.post_data_buffer) if request.method == "POST" else ""))
            self._asked[name] += 1
            if self._asked[name] < _POLLS and not self._hanging.get(name):
                self._pending[request] = name
                self._idle.clear()
                self.events += 1

    def on_response(self, response: Response) -> None:
        if response.request in self._pending and (response.status >= 500 or response.status == 429):
            self.failed |= response.url.startswith(self.origin)

    def on_failure(self, request: Request) -> None:
        if request in self._pending and "ABORTED" not in (request.failure or ""):
            self.failed |= request.url.startswith(self.origin)
        self.on_end(request)

    def on_end(self, request: Request) -> None:
        if self._pending.pop(request, None) is not None:
            self.events += 1
            if not self._pending:
                self._idle.set()

    def interrupt(self) -> None:
        self._pending.clear()
        self._idle.set()

    async def wait_until_idle(self, deadline: float) -> bool:
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                await self._idle.wait()
        except TimeoutError:
            return False
        return True

    def give_up_on_pending(self) -> None:
        """A request that outlasted one page's deadline is a long poll. Later pages do not wait for it."""
        for name in self._pending.values():
            self._hanging[name] = True
