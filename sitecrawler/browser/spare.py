"""Starting Playwright's driver while the crawler's modules load, when another core has nothing to do.

The driver takes most of a browser's start, and nearly every site has its first page sampled in a browser.
No browser is launched here, and a driver that the first page does not need is stopped.
"""

from __future__ import annotations

import asyncio
import atexit
import os
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.async_api import Playwright

_SECONDS_KEPT = 5
_SECONDS_TO_STOP = 3
_STEPS_TO_SPAWN = 5  # of the event loop, until Playwright has created its process


class SpareDriver:
    def __init__(self) -> None:
        self._starting: asyncio.Task[Playwright] | None = None
        self._stopping: asyncio.Task[None] | None = None
        self._environment: dict[str, str] = {}

    def start(self, loop: asyncio.AbstractEventLoop) -> None:
        """`loop` is the one that the crawl will run on. It must not be running yet."""
        # On Windows, scrapy-playwright runs Playwright on a loop of its own.
        if os.name == "nt" or (os.cpu_count() or 1) < 2:
            return
        from playwright.async_api import async_playwright

        self._starting, self._environment = loop.create_task(async_playwright().start()), dict(os.environ)
        atexit.register(self._stop_at_exit, loop)
        loop.call_later(_SECONDS_KEPT, self.discard)
        for _ in range(_STEPS_TO_SPAWN):
            loop.run_until_complete(asyncio.sleep(0))

    async def take(self) -> Playwright | None:
        """None if there is no driver, or if it would lack variables that the user's code has set meanwhile."""
        starting = self._starting
        if starting is None or starting.get_loop() is not asyncio.get_running_loop() or os.environ != self._environment:
            return None
        self._starting = None
        with suppress(Exception):  # the usual start then works, or says why it cannot
            return await starting
        return None

    def discard(self) -> None:
        if starting := self._starting:
            self._starting, self._stopping = None, starting.get_loop().create_task(_stop(starting))

    def _stop_at_exit(self, loop: asyncio.AbstractEventLoop) -> None:
        """A driver that outlived the run would print its broken pipe on the terminal."""
        if not loop.is_closed():
            self.discard()
            if self._stopping and not self._stopping.done():
                loop.run_until_complete(self._stopping)


async def _stop(starting: asyncio.Task[Playwright]) -> None:
    with suppress(Exception):
        async with asyncio.timeout(_SECONDS_TO_STOP):
            await (await starting).stop()


spare_driver = SpareDriver()
