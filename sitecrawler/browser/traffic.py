"""A tab's requests: which are still under way, and which may reach the network."""

import asyncio
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from playwright.async_api import CDPSession, Error, Request, Response, WebSocketRoute

from sitecrawler.browser.documents import Document
from sitecrawler.browser.readonly import only_reads, plainly_writes
from sitecrawler.recent import Recent
from sitecrawler.urls.parts import origin_of, resolve

if TYPE_CHECKING:
    from sitecrawler.browser.presses import Presses

_DATA = ("xhr", "fetch")
_AWAITED = (*_DATA, "script")
POLLS = 3  # a request that is made this many times is polling, and is not awaited
# Cache-busting numbers: timestamps and `Math.random()`.
_NOISE = re.compile(r"\d{10,}|(?<![\d.])0\.\d{4,}")
_MOST_ANSWERS = 100

UNWANTED = ("Image", "Media", "Font")
_MAYBE_PRIVATE = (*(f"*://{start}*" for start in "0123456789["), "*localhost*", "*.local*", "*.internal*", "*.arpa*")


def name_of(url: str, body: object) -> str:
    """Return what is the same each time that a script repeats a request."""
    return _NOISE.sub("", f"{url}{body or ''}")


class Traffic:
    """Tracks the scripts and data requests that a page waits for. `long_polls` is shared by all tabs."""

    def __init__(self, long_polls: Recent[str, bool]) -> None:
        self._long_polls = long_polls
        self._open: dict[Request, str] = {}  # all that are under way, each with its `name_of`
        self._pending: set[Request] = set()  # those that are awaited
        self._asked: Counter[str] = Counter()
        self._idle = asyncio.Event()
        self._idle.set()
        self.events = 0  # how many have started or ended
        self.failed = False  # one to the page's own origin has failed
        self.origin = ""
        self.loaded: set[str] = set()  # the scripts and data that a replay of the page would ask for
        self.answers: list[tuple[int, float]] = []  # the status and the seconds of each request for data to `origin`
        self.awaits_documents = False  # True while a press may load one
        self.has_socket = False

    def restart(self, origin: str) -> None:
        self.interrupt()
        self._open.clear()
        self.origin = origin
        self.failed = self.awaits_documents = self.has_socket = False
        self.forget_polls()
        self.loaded, self.answers = set(), []

    def forget_polls(self) -> None:
        """Called before a click or a scroll, after which a repeated request may bring new content."""
        self._asked.clear()

    @property
    def open_data_requests(self) -> int:
        return sum(request.resource_type in _DATA for request in self._open)

    def on_request(self, request: Request) -> None:
        self._open[request] = name = name_of(request.url, request.post_data_buffer if request.method == "POST" else "")
        if request.resource_type in _AWAITED or (self.awaits_documents and request.resource_type == "document"):
            self._asked[name] += 1
            if self._asked[name] < POLLS:
                self._await(request)

    def await_style_sheets(self) -> None:
        """Called if the document is still not parsed, since a script after a style sheet waits for it."""
        for request in self._open:
            if request.resource_type == "stylesheet":
                self._await(request)

    def _await(self, request: Request) -> None:
        if not self._long_polls.get(self._open[request]):
            self._pending.add(request)
            self._idle.clear()
            self.events += 1

    def on_socket(self, _: object) -> None:
        self.has_socket = True

    def on_response(self, response: Response) -> None:
        request, is_own = response.request, response.url.startswith(self.origin + "/")
        if is_own and request.resource_type in _DATA and len(self.answers) < _MOST_ANSWERS:
            timing = request.timing
            self.answers.append((response.status, max(timing["responseStart"] - timing["requestStart"], 0) / 1000))
        if request not in self._pending:
            return
        self.failed |= is_own and (response.status >= 500 or response.status == 429)
        if request.method == "GET" and response.status == 200:
            query = response.url.partition("?")[2]
            is_data = "json" in response.headers.get("content-type", "") and not _NOISE.search(query)
            if is_data or request.resource_type == "script":
                self.loaded.add(response.url)

    def on_failure(self, request: Request) -> None:
        if request in self._pending and "ABORTED" not in (request.failure or ""):
            self.failed |= request.url.startswith(self.origin + "/")
        self._end(request)

    def on_finish(self, request: Request) -> None:
        if request in self._open:
            self._long_polls.pop(self._open[request])  # the host or this machine was only slow that time
        self._end(request)

    def _end(self, request: Request) -> None:
        self._open.pop(request, None)
        if request in self._pending:
            self._pending.remove(request)
            self.events += 1
            if not self._pending:
                self._idle.set()

    def interrupt(self) -> None:
        self._pending.clear()
        self._idle.set()

    async def wait_until_idle(self) -> None:
        await self._idle.wait()

    def give_up_on_pending(self) -> None:
        """A request that outlasted one page's deadline is a long poll. Later pages do not wait for it."""
        for request in self._pending:
            self._long_polls[self._open.pop(request)] = True
        self.interrupt()


async def continue_request(session: CDPSession, event: dict[str, Any], document: Document) -> None:
    """Let a paused request go, with the log-in headers that it lacks."""
    request, options = event["request"], {"requestId": event["requestId"]}
    if document.headers_for:
        own = {name.lower() for name in request["headers"]}
        added = {name: value for name, value in document.headers_for(request["url"]).items() if name.lower() not in own}
        if added:
            options["headers"] = _header_entries((request["headers"] | added).items())
    await session.send("Fetch.continueRequest", options)


async def abort_request(session: CDPSession, event: dict[str, Any]) -> None:
    await session.send("Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Aborted"})


def _header_entries(headers: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in headers]


def drop_writes(socket: WebSocketRoute) -> None:
    """Join a logged-in page's WebSocket to its server, for all messages but those that name a change."""
    server = socket.connect_to_server()
    socket.on_message(lambda message: None if plainly_writes(message) else server.send(message))


class Interceptor:
    """Answers the tab's navigation with the page that was already fetched. No other one reaches the network.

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
        self._patterns: list[dict[str, str]] = []
        self._presses: Presses | None = None
        self.frame = ""

    async def attach(self, session: CDPSession, document: Document) -> None:
        """Start intercepting. Requests that need no decision do not pass through Python."""
        self._session = session
        patterns = [{"resourceType": kind} for kind in ("Document", *UNWANTED)]
        if document.read_only or document.headers_for:
            patterns = [{"urlPattern": "*"}]
        elif document.route.is_public and document.route.proxy:
            patterns += [{"urlPattern": pattern} for pattern in _MAYBE_PRIVATE]
        session.on("Fetch.requestPaused", self._decide)
        self._patterns = patterns
        await session.send("Fetch.enable", {"patterns": patterns})

    async def hand_over(self, presses: "Presses | None") -> None:
        """Let `presses` decide on the page's requests for data, or with None take that back."""
        self._presses, self._traffic.awaits_documents = presses, presses is not None
        await self._session.send("Fetch.enable", {"patterns": self._patterns + (presses.PATTERNS if presses else [])})

    def expect(self, document: Document) -> None:
        self._document, self._expecting = document, True

    async def _decide(self, event: dict[str, Any]) -> None:
        document, request = self._document, event["request"]
        is_document = event["resourceType"] == "Document"
        with suppress(Error):
            presses = self._presses if self._presses and self._presses.handles(event) else None
            if "responseStatusCode" in event or "responseErrorReason" in event:
                if not (presses and await presses.retries(event)):
                    await self._session.send("Fetch.continueRequest", {"requestId": event["requestId"]})
            elif presses:
                await presses.on_request(event)
            elif is_document and self._expecting and request["url"].startswith(origin_of(document.url)):
                self._expecting, self.navigated_to, self.frame = False, None, event["frameId"]
                self._traffic.restart(origin_of(document.url))
                # The crawl has the real status. Chromium would not show the page for some, such as 205.
                answer = {"requestId": event["requestId"], "responseCode": 200}
                answer["responseHeaders"] = _header_entries(document.headers)
                answer["body"] = b64encode(document.body).decode()
                await self._session.send("Fetch.fulfillRequest", answer)
            elif self._lets_through(event["resourceType"], request):
                await continue_request(self._session, event, document)
            else:
                is_navigation = is_document and event["frameId"] == self.frame
                self.stopped_method |= is_navigation and self.lets_navigate
                if is_navigation and request["method"] == "GET":
                    self.navigated_to = request["url"] + request.get("urlFragment", "")
                    self._traffic.interrupt()
                await abort_request(self._session, event)

    def _lets_through(self, kind: str, request: dict[str, Any]) -> bool:
        document, url = self._document, resolve(request["url"])
        if url is None or kind in UNWANTED or document.route.forbids(url):
            return False
        if kind == "Document" and not self.lets_navigate:
            return False
        return not document.read_only or (
            kind != "Ping" and only_reads(request["method"], url, request.get("postData", ""))
        )
