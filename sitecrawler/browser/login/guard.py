"""Watching a log-in page's requests, so that the password stays with its site and the site stays as it is."""

import json
import time
from base64 import b64encode
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, unquote_plus

from playwright.async_api import CDPSession, Error, Page, Request, Response

from sitecrawler.browser.gate import UNWANTED, with_headers
from sitecrawler.browser.readonly import only_reads
from sitecrawler.browser.values import Document
from sitecrawler.net.login.password import Recipients
from sitecrawler.net.login.signs import ends_log_in, is_log_in_step
from sitecrawler.urls.addresses import is_private
from sitecrawler.urls.parts import hostname_of, resolve


class Guard:
    def __init__(self, document: Document, recipients: Recipients, password: str) -> None:
        self.is_typed = False  # the password is in the page
        self.has_left = False  # the tab has gone on to another page, or would have
        self.stopped = False  # it was kept from going on to an admin area or another action
        self.foreign_url: str | None = None  # where the page tried to send the password
        self.status: int | None = None  # that of the answer to the last request that sent anything
        self._document, self._recipients = document, recipients
        self._spellings = (password, json.dumps(password)[1:-1], b64encode(password.encode()).decode().rstrip("="))
        self._pending: set[Request] = set()
        self._active_at = time.monotonic()
        self._session: CDPSession

    async def attach(self, page: Page) -> None:
        page.on("request", lambda request: self._note(self._pending.add, request))
        page.on("requestfinished", lambda request: self._note(self._pending.discard, request))
        page.on("requestfailed", lambda request: self._note(self._pending.discard, request))
        page.on("response", self._on_response)
        page.on("framenavigated", lambda frame: self._on_navigation(frame is page.main_frame))
        # Playwright's own routing does not see where a redirect leads.
        self._session = await page.context.new_cdp_session(page)
        self._session.on("Fetch.requestPaused", self._decide)
        await self._session.send("Fetch.enable")

    def touch(self) -> None:
        self._active_at = time.monotonic()

    def quiet_seconds(self) -> float:
        return 0 if self._pending else time.monotonic() - self._active_at

    def _note(self, change: Any, request: Request) -> None:
        if request.resource_type in ("document", "script", "xhr", "fetch"):
            change(request)
            self.touch()

    def _on_response(self, response: Response) -> None:
        if self.is_typed and not self.has_left and response.request.method != "GET":
            self.status = response.status

    def _on_navigation(self, is_main_frame: bool) -> None:
        if is_main_frame:
            self._pending = {request for request in self._pending if request.is_navigation_request()}
            self.has_left |= self.is_typed

    async def _decide(self, event: dict[str, Any]) -> None:
        request, answer = event["request"], {"requestId": event["requestId"]}
        with suppress(Error):
            if not self._lets_through(event["resourceType"], request):
                await self._session.send("Fetch.failRequest", answer | {"errorReason": "Aborted"})
                return
            if headers_for := self._document.headers_for:
                answer |= with_headers(request, headers_for)
            await self._session.send("Fetch.continueRequest", answer)

    def _lets_through(self, kind: str, request: dict[str, Any]) -> bool:
        url, method, body = resolve(request["url"]), request["method"], request.get("postData", "")
        if (
            url is None
            or kind in (*UNWANTED, "Ping")
            or (self._document.route.is_public and is_private(hostname_of(url)))
        ):
            return False
        if not self.is_typed:
            return True
        if url not in self._recipients:
            # A script may have hashed the password, so nothing with a body or a log-in header goes elsewhere.
            sends = method != "GET" or any(name.lower() == "authorization" for name in request["headers"])
            holds_password = self._holds_password(f"{url} {body} {request['headers']}")
            if holds_password or (sends and kind == "Document"):
                self.foreign_url = url
            if holds_password or (sends and method != "OPTIONS"):
                return False
        if kind == "Document" and method == "GET":
            self.stopped |= ends_log_in(url)
            return not ends_log_in(url)
        return not self.has_left or is_log_in_step(url) or only_reads(method, url, body)

    def _holds_password(self, text: str) -> bool:
        return any(
            spelling in each for each in (text, unquote(text), unquote_plus(text)) for spelling in self._spellings
        )
