"""Driving one tab: show it a document, wait until the page is ready, and take what is there."""

import asyncio
import json
import time
from base64 import b64encode
from contextlib import suppress
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import CDPSession, Error, Page

from sitecrawler.browser.traffic import Traffic
from sitecrawler.browser.values import Actions, DataError, Document, RenderError, Rendering
from sitecrawler.extract.scripts import MOUNT_POINTS, PLACEHOLDER, PLACEHOLDER_LENGTH
from sitecrawler.policy.addresses import is_private
from sitecrawler.policy.recent import Recent
from sitecrawler.policy.urls import origin_of

PAGES_PER_TAB = 100  # Playwright keeps every request of a tab until it closes
MOST_CLICKS = 1000

_SCRIPT = files(__package__).joinpath("page.js").read_text("utf-8")
_KINDS = ("Document", "Image", "Media", "Font")
_INTERCEPTED = [{"resourceType": kind} for kind in _KINDS]
_MAYBE_PRIVATE = [
    {"urlPattern": f"{scheme}://{start}*"} for scheme in ("http", "https") for start in (*"0123456789[", "localhost")
]
_PLACEHOLDER_WAIT = 4
_RESTLESS_DOM_WAIT = 3  # a clock or a carousel never goes quiet
_LAST_LOOK = 2


class Tab:
    """All methods run on Playwright's event loop, which on Windows is another thread's."""

    def __init__(self, context: str, hanging: Recent[str, bool]) -> None:
        self.context = context
        self.page: Page | None = None
        self.uses = 0
        self._traffic = Traffic(hanging)
        self._session: CDPSession
        self._document: Document
        self._expecting = False
        self._navigated_to: str | None = None
        self._frame = ""

    async def prepare(self, page: Page, document: Document) -> None:
        # scrapy-playwright has just routed every request through Python. Only documents need that.
        await page.unroute("**")
        if self.page is not page:
            await self._adopt(page, _INTERCEPTED + _MAYBE_PRIVATE if document.is_public else _INTERCEPTED)
        elif "#" in document.url:
            await page.goto("about:blank")  # or the browser would only scroll
        self.uses += 1
        self._document, self._expecting = document, True

    async def _adopt(self, page: Page, patterns: list[dict[str, str]]) -> None:
        self.page, traffic = page, self._traffic
        page.on("request", traffic.on_request)
        page.on("response", traffic.on_response)
        page.on("requestfinished", traffic.on_end)
        page.on("requestfailed", traffic.on_failure)
        page.on("close", lambda _: traffic.interrupt())
        page.on("crash", lambda _: traffic.interrupt())
        self._session = await page.context.new_cdp_session(page)
        self._session.on("Fetch.requestPaused", self._intercept)
        await asyncio.gather(page.add_init_script(_SCRIPT), self._session.send("Fetch.enable", {"patterns": patterns}))

    async def _intercept(self, event: dict[str, Any]) -> None:
        """The one document that we hold is served. No other navigation reaches the network.

        The crawl follows it as a link instead, under the rules of scope, robots.txt and pace.
        """
        document, request = self._document, event["request"]
        answer: dict[str, Any] = {"requestId": event["requestId"]}
        is_document = event["resourceType"] == "Document"
        with suppress(Error):
            if is_document and self._expecting and request["url"].startswith(origin_of(document.url)):
                self._expecting, self._navigated_to, self._frame = False, None, event["frameId"]
                self._traffic.restart(origin_of(document.url))
                # The crawl has the real status. Chromium would not show the page for some, such as 205.
                answer["responseCode"], answer["body"] = 200, b64encode(document.body).decode()
                answer["responseHeaders"] = [{"name": name, "value": value} for name, value in document.headers]
                await self._session.send("Fetch.fulfillRequest", answer)
                return
            if event["resourceType"] not in _KINDS and not is_private(urlsplit(request["url"]).hostname or ""):
                await self._session.send("Fetch.continueRequest", answer)
                return
            if is_document and event["frameId"] == self._frame and request["method"] == "GET":
                self._navigated_to = request["url"] + request.get("urlFragment", "")
                self._traffic.interrupt()
            await self._session.send("Fetch.failRequest", answer | {"errorReason": "Aborted"})

    async def take(self, actions: Actions, deadline: float) -> Rendering:
        assert self.page is not None
        complete, navigated_to = True, None
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                look = await self._wait_until_ready(actions, deadline)
                if not (navigated_to := self._navigated_to):
                    look = await self._act(actions, look, deadline)
        except TimeoutError:
            complete, self.uses = False, PAGES_PER_TAB
            look = await self._last_look()
            if not look["placeholder"]:
                self._traffic.give_up_on_pending()
        await self._call("freeze")
        cookies = await self.page.context.cookies(self._document.url) if look["cookies"] or navigated_to else []
        if look["placeholder"] and not navigated_to and (self._traffic.failed or not complete):
            raise DataError("the page's data did not load") if complete else RenderError("timed out in the browser")
        return Rendering(look["html"], navigated_to, complete and not self._traffic.failed, cookies)

    async def _wait_until_ready(self, actions: Actions, deadline: float) -> dict[str, Any]:
        assert self.page is not None
        look = await self._settle(deadline)
        if actions.wait_for and not self._navigated_to:
            await self.page.wait_for_selector(f"css={actions.wait_for}", state="attached", timeout=0)
            look = await self._settle(deadline)
        until = min(time.monotonic() + _PLACEHOLDER_WAIT, deadline - 0.5)
        while look["placeholder"] and not self._navigated_to and time.monotonic() < until:
            await asyncio.sleep(0.1)
            look = await self._settle(deadline)
        return look

    async def _act(self, actions: Actions, look: dict[str, Any], deadline: float) -> dict[str, Any]:
        """Scroll and click until neither changes the page."""
        scrolls, clicks = actions.scroll, MOST_CLICKS if actions.click else 0
        while scrolls or clicks:
            before = look["html"]
            if scrolls:
                scrolls -= 1
                self._traffic.forget_polls()
                await self._call("scroll")
                look = await self._settle(deadline)
            if clicks:
                clicks -= 1
                self._traffic.forget_polls()
                if await self._call("click", actions.click):
                    look = await self._settle(deadline)
            if look["html"] == before:
                break
        return look

    async def _settle(self, deadline: float) -> dict[str, Any]:
        """Wait until no data request is under way and the DOM is quiet, both at once."""
        while True:
            if not await self._traffic.wait_until_idle(deadline):
                raise TimeoutError
            events = self._traffic.events
            look = await self._look(0 if self._navigated_to else _RESTLESS_DOM_WAIT)
            if self._traffic.events == events or self._navigated_to:
                return look

    async def _look(self, patience: float) -> dict[str, Any]:
        placeholder = {"pattern": PLACEHOLDER, "length": PLACEHOLDER_LENGTH, "mounts": MOUNT_POINTS}
        arguments = {"url": self._document.url, "patience": patience * 1000, "placeholder": placeholder}
        look: dict[str, Any] = await self._call("quiet", arguments)
        return look

    async def _last_look(self) -> dict[str, Any]:
        for stuck in (False, True):
            with suppress(TimeoutError, Error):
                async with asyncio.timeout(_LAST_LOOK):
                    if stuck:
                        await self._session.send("Runtime.terminateExecution")
                    return await self._look(0)
        raise RenderError("timed out in the browser")

    async def _call(self, function: str, argument: object = None) -> Any:
        """Not `page.evaluate`, which breaks on a page that has its own `Map`, `Set` or `eval`."""
        expression = f"__sitecrawler.{function}({json.dumps(argument)})"
        reply = await self._session.send(
            "Runtime.evaluate", {"expression": expression, "awaitPromise": True, "returnByValue": True}
        )
        if "exceptionDetails" in reply:
            raise Error(reply["exceptionDetails"]["text"])
        return reply["result"].get("value")

    async def close(self) -> None:
        if self.page:
            with suppress(Exception):
                await asyncio.wait_for(self.page.close(), 5)
