"""One press or scroll, and the requests that it causes: which may leave, when, and what is done if one fails."""

import asyncio
import time
from collections import Counter
from typing import Any

from playwright.async_api import CDPSession, Error

from sitecrawler.browser.documents import Deadline, Document, Ending
from sitecrawler.browser.readonly import Press, may_send
from sitecrawler.browser.script import PageScript
from sitecrawler.browser.traffic import POLLS, Traffic, abort_request, continue_request, name_of
from sitecrawler.net.headers import parse_retry_after
from sitecrawler.scheduling.throttle import back_off
from sitecrawler.urls.lists import PAGING
from sitecrawler.urls.parts import hostname_of, resolve, site_of
from sitecrawler.urls.responses import REFUSAL_STATUSES, error_of_status

_DATA = ("Document", "XHR", "Fetch")
_SLOW_DOWN = (429, 503)
_MOST_SLOW_DOWNS = 5  # for one request
_MOST_DOCUMENTS = 3  # for one press. A page that loads itself again might never stop


class Presses:
    """Decides on a tab's requests in place of its `Interceptor`. Its attributes describe the latest press."""

    PATTERNS = [
        *({"resourceType": kind, "requestStage": stage} for kind in _DATA for stage in ("Request", "Response")),
        *({"resourceType": "Script", "urlPattern": "*=*", "requestStage": stage} for stage in ("Request", "Response")),
        {"resourceType": "Ping"},
    ]

    def __init__(
        self,
        session: CDPSession,
        frame: str,
        script: PageScript,
        document: Document,
        traffic: Traffic,
        deadline: Deadline,
    ) -> None:
        self.script, self.document, self.traffic, self.deadline = script, document, traffic, deadline
        self.patience = 3.0  # the seconds that the DOM gets to become quiet
        self._session, self._frame, self._rules = session, frame, document.rules
        self._turn: asyncio.Future[bool] | None = None
        self._hopeless: set[str] = set()  # the paths that have used up their retries
        self.begin(Press.SCROLL, document.url)

    def begin(self, press: Press, address: str) -> None:
        """Called before each press or scroll. `address` is the one that the tab shows."""
        self.press, self._address = press, address
        self._failures = self._documents = 0
        self.sent: Counter[str] = Counter()
        self.link: str | None = None  # where it wanted to go
        self.navigated = False  # it sent a form, or loaded the page again
        self.refused: Ending | None = None  # why a request was kept back
        self.refused_a_page = False  # that request asked for another page of a list
        self.failure = ""  # why a request got no answer
        self.traffic.forget_polls()
        self.deadline.renew()

    @property
    def is_over(self) -> bool:
        """Whether no rows can come of the press any more."""
        return bool(self.link or self.failure or self.refused)

    async def click(self, press: Press, control: int, address: str) -> None:
        """Click one of the controls that the page's script has offered."""
        self.begin(press, address)
        if self.traffic.has_socket:  # its messages cannot be held back
            await self._take_turn()
        await self.script.call("press", control)

    async def settle(self) -> Any:
        """Wait until no request is under way and the DOM is quiet. Returns the page's `glance` of that moment."""
        while True:
            try:
                glance, is_final = await self.script.call_when_quiet("glance", None, self.patience)
            except Error:
                if not self.navigated:
                    raise
                await asyncio.sleep(0.02)  # another document has taken the place of the one that was asked
                continue
            if self._turn and not self._turn.done():
                await asyncio.shield(self._turn)
            elif is_final:
                return glance

    def handles(self, event: dict[str, Any]) -> bool:
        kind, request = event["resourceType"], event["request"]
        if kind == "Document":
            return bool(event["frameId"] == self._frame)
        is_data = kind in _DATA or (
            kind == "Script" and bool("callback=" in request["url"] or PAGING.search(request["url"]))
        )
        return bool(is_data and request["method"] != "OPTIONS") or kind == "Ping"

    async def on_request(self, event: dict[str, Any]) -> None:
        """Send a paused request in the host's turn, or abort it and note why."""
        request, document, is_page = event["request"], self.document, event["resourceType"] == "Document"
        method, url, body = request["method"], resolve(request["url"]), request.get("postData", "")
        is_followed = "redirectedRequestId" in event or self.press is Press.REFUSAL
        self.navigated |= is_page and is_followed
        self._documents += is_page and "redirectedRequestId" not in event
        is_looping = is_page and self._documents > _MOST_DOCUMENTS
        if url is None or document.route.forbids(url) or event["resourceType"] == "Ping" or is_looping:
            pass
        elif is_page and method == "GET" and not is_followed and request["url"] != self._address.partition("#")[0]:
            self.link = request["url"] + request.get("urlFragment", "")
        elif is_page and site_of(url) != site_of(document.url):
            self.link = request["url"] if method == "GET" else None
        elif not may_send(self.press, method, url, body, is_logged_in=document.read_only):
            self._refuse(Ending.ACTION, url, body)
        elif (is_page or self.press is not Press.ASKED) and not self._rules.allows(url):
            self._refuse(Ending.ROBOTS, url, body)
        else:
            self.sent[name := name_of(url, body)] += 1
            is_poll = self.sent[name] >= POLLS and not is_page
            if is_poll or "redirectedRequestId" in event or await self._take_turn():
                self.navigated |= is_page
                await continue_request(self._session, event, document)
                return
            self.failure = "the host asks for a long pause"
        await abort_request(self._session, event)

    def _refuse(self, why: Ending, url: str, body: str) -> None:
        self.refused = why
        self.refused_a_page |= bool(PAGING.search(url) or PAGING.search(body))

    async def retries(self, event: dict[str, Any]) -> bool:
        """Called with each response. A failed request is sent again unseen by the page, which might skip its rows."""
        url, status = event["request"]["url"], event.get("responseStatusCode")
        error = error_of_status(status) if status and status >= 400 else None
        is_broken = event.get("responseErrorReason", "Aborted") != "Aborted"
        is_own = hostname_of(url).split(".")[-2:] == hostname_of(self.document.url).split(".")[-2:]
        is_wanted = is_own or bool(PAGING.search(url) or PAGING.search(event["request"].get("postData", "")))
        if is_wanted and (is_broken or (error and (error.transient or status in REFUSAL_STATUSES))):
            if status not in REFUSAL_STATUSES and await self._wait_to_retry(event):
                await self._send_again(event)
                return True
            self.failure = error.text if error else "a request got no answer"
        return False

    async def _wait_to_retry(self, event: dict[str, Any]) -> bool:
        self._failures += 1
        path, is_slow_down = event["request"]["url"].partition("?")[0], event.get("responseStatusCode") in _SLOW_DOWN
        if path in self._hopeless or self._failures > (_MOST_SLOW_DOWNS if is_slow_down else self._rules.retries):
            self._hopeless.add(path)
            return False
        headers = {header["name"].lower(): header["value"] for header in event.get("responseHeaders", ())}
        asked = parse_retry_after(headers.get("retry-after", ""), time.time())
        if is_slow_down or asked is not None:
            return await self._wait(back_off(self._failures) if asked is None else asked)
        self.deadline.renew(after=back_off(self._failures))
        await asyncio.sleep(back_off(self._failures))
        return await self._wait(None)

    async def _send_again(self, event: dict[str, Any]) -> None:
        """A 307 to the same address has the browser repeat the request, with its method and its body."""
        request = event["request"]
        origin = {name.lower(): value for name, value in request["headers"].items()}.get("origin", "*")
        headers = {
            "Location": request["url"],
            "Access-Control-Allow-Origin": origin,
            "Access-Control-Allow-Credentials": "true",
        }
        self.traffic.forget_polls()
        answer = {"responseCode": 307, "responseHeaders": [{"name": n, "value": v} for n, v in headers.items()]}
        await self._session.send("Fetch.fulfillRequest", {"requestId": event["requestId"], "body": "", **answer})

    async def _take_turn(self) -> bool:
        """Wait for the host's next turn. Requests that leave together share one."""
        if self._turn is None or self._turn.done():
            self._turn = asyncio.ensure_future(self._wait(None))
        return await asyncio.shield(self._turn)

    async def _wait(self, pause: float | None) -> bool:
        """Book a turn and wait for it. Returns False if the host asks for too long a pause."""
        if (seconds := await self._rules.book_turn(pause)) is None:
            return False
        self.deadline.renew(after=seconds)
        await asyncio.sleep(seconds)
        return True
