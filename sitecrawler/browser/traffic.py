"""A tab's requests: which are still under way, and which may reach the network."""

import asyncio
import re
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error, Request, Response, WebSocketRoute

from sitecrawler.browser.documents import Document
from sitecrawler.browser.readonly import only_reads, plainly_writes
from sitecrawler.recent import Recent
from sitecrawler.urls.addresses import is_private
from sitecrawler.urls.parts import hostname_of, origin_of, resolve

_AWAITED = frozenset({"xhr", "fetch", "script"})
_POLLS = 3
# Cache-busting numbers: timestamps and `Math.random()`.
_NOISE = re.compile(r"\d{10,}|0\.\d+")

UNWANTED = ("Image", "Media", "Font")
_MAYBE_PRIVATE = (*(f"*://{start}*" for start in "0123456789["), "*localhost*", "*.local*", "*.internal*", "*.arpa*")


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


def with_headers(request: dict[str, Any], headers_for: Callable[[str], dict[str, str]]) -> dict[str, Any]:
    """Return the options of `Fetch.continueRequest` that add the log-in headers which a request lacks."""
    own = {name.lower() for name in request["headers"]}
    added = {name: value for name, value in headers_for(request["url"]).items() if name.lower() not in own}
    listed = [{"name": name, "value": value} for name, value in (request["headers"] | added).items()]
    return {"headers": listed} if added else {}


def keep_back_writes(socket: WebSocketRoute) -> None:
    """Join a logged-in page's WebSocket to its server, for all messages but those that name a change."""
    server = socket.connect_to_server()
    socket.on_message(lambda message: None if plainly_writes(message) else server.send(message))


class Gate:
    """It serves the one document that we hold. No other navigation reaches the network.

    The crawl follows such a navigation as a link instead, under the rules of scope, robots.txt and pace.
    """

    def __init__(self, traffic: Traffic) -> None:
        self.navigated_to: str | None = None
        self.lets_navigate = False  # True while the spider's own page methods run
        self.stopped_method = False  # one of them wanted to go where the page may not
        self._traffic = traffic
        self._session: CDPSession
        self._document: Document
        self._expecting = False
        self._frame = ""

    async def attach(self, session: CDPSession, document: Document) -> None:
        """Start intercepting. Requests that need no decision do not pass through Python."""
        self._session = session
        patterns = [{"resourceType": kind} for kind in ("Document", *UNWANTED)]
        if document.read_only or document.headers_for:
            patterns = [{"urlPattern": "*"}]
        elif document.route.is_public and document.route.proxy:
            patterns += [{"urlPattern": pattern} for pattern in _MAYBE_PRIVATE]
        session.on("Fetch.requestPaused", self._decide)
        await session.send("Fetch.enable", {"patterns": patterns})

    def expect(self, document: Document) -> None:
        self._document, self._expecting = document, True

    async def _decide(self, event: dict[str, Any]) -> None:
        document, request = self._document, event["request"]
        answer: dict[str, Any] = {"requestId": event["requestId"]}
        is_document = event["resourceType"] == "Document"
        with suppress(Error):
            if is_document and self._expecting and request["url"].startswith(origin_of(document.url)):
                self._expecting, self.navigated_to, self._frame = False, None, event["frameId"]
                self._traffic.restart(origin_of(document.url))
                # The crawl has the real status. Chromium would not show the page for some, such as 205.
                answer["responseCode"], answer["body"] = 200, b64encode(document.body).decode()
                answer["responseHeaders"] = [{"name": name, "value": value} for name, value in document.headers]
                await self._session.send("Fetch.fulfillRequest", answer)
            elif self._lets_through(event["resourceType"], request):
                answer |= with_headers(request, document.headers_for) if document.headers_for else {}
                await self._session.send("Fetch.continueRequest", answer)
            else:
                is_navigation = is_document and event["frameId"] == self._frame
                self.stopped_method |= is_navigation and self.lets_navigate
                if is_navigation and request["method"] == "GET":
                    self.navigated_to = request["url"] + request.get("urlFragment", "")
                    self._traffic.interrupt()
                await self._session.send("Fetch.failRequest", answer | {"errorReason": "Aborted"})

    def _lets_through(self, kind: str, request: dict[str, Any]) -> bool:
        document, url = self._document, resolve(request["url"])
        if url is None or kind in UNWANTED or (kind == "Document" and not self.lets_navigate):
            return False
        if document.route.is_public and is_private(hostname_of(url)):
            return False
        return not document.read_only or (
            kind != "Ping" and only_reads(request["method"], url, request.get("postData", ""))
        )
