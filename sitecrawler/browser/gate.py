"""Deciding which of a tab's requests reach the network."""

from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error, WebSocketRoute

from sitecrawler.browser.readonly import only_reads, plainly_writes
from sitecrawler.browser.traffic import Traffic
from sitecrawler.browser.values import Document
from sitecrawler.urls.addresses import is_private
from sitecrawler.urls.parts import hostname_of, origin_of, resolve

UNWANTED = ("Image", "Media", "Font")
_MAYBE_PRIVATE = (*(f"*://{start}*" for start in "0123456789["), "*localhost*", "*.local*", "*.internal*", "*.arpa*")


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
