"""Driving one tab: show it a document, wait until the page is ready, and read its DOM."""

import asyncio
import json
import time
from contextlib import suppress
from functools import partial
from importlib.resources import files
from inspect import isawaitable
from typing import Any, NamedTuple

from playwright.async_api import CDPSession, Error, Page

from sitecrawler.browser.documents import Actions, DataError, Document, RenderError, Rendering
from sitecrawler.browser.metakeys import page_methods
from sitecrawler.browser.traffic import Interceptor, Traffic, drop_writes
from sitecrawler.extract.traits import MOUNT_POINTS, PLACEHOLDER, PLACEHOLDER_LENGTH
from sitecrawler.recent import Recent

PAGES_PER_TAB = 100  # Playwright keeps every request of a tab until it closes
MOST_CLICKS = 1000

_ROWS, _PAGE, _READ_ONLY = (
    files(__package__).joinpath(f"{name}.js").read_text("utf-8") for name in ("rows", "page", "readonly")
)
_SCRIPT = f"(() => {{{_ROWS}{_PAGE}}})();"
_FILL_SESSION_STORAGE = """
for (const [name, value] of Object.entries((%s)[location.origin + "/"] || {})) sessionStorage[name] ??= value;
"""
# After these the tab is not reused, since what they leave behind must not reach the next page.
_SPOILS_TAB = ("playwright_page_methods", "playwright_page_init_callback", "playwright_page_event_handlers")
_PLACEHOLDER_WAIT = 4
_RESTLESS_DOM_WAIT = 3  # a clock or a carousel never goes quiet
_LAST_SNAPSHOT_WAIT = 2


class _Snapshot(NamedTuple):
    """The page at one moment, from `quiet` in page.js."""

    html: str
    placeholder: bool  # it shows no text, or only such as "Loading"
    cookies: bool  # its scripts can see some


def _name_of(method: Any) -> str:
    return str(getattr(method.method, "__name__", method.method))


class Tab:
    """All methods run on Playwright's event loop, which on Windows is another thread's."""

    def __init__(self, context: str, long_polls: Recent[str, bool]) -> None:
        self.context = context
        self.page: Page | None = None
        self.uses = 0
        self._traffic = Traffic(long_polls)
        self._interceptor = Interceptor(self._traffic)
        self._session: CDPSession
        self._document: Document

    @property
    def _navigated_to(self) -> str | None:
        return self._interceptor.navigated_to

    async def prepare(self, page: Page, document: Document) -> None:
        # scrapy-playwright has just routed every request through Python. Only documents need that.
        await page.unroute("**")
        if self.page is not page:
            await self._adopt(page, document)
        elif "#" in document.url:
            await page.goto("about:blank")  # or the browser would only scroll
        self.uses = PAGES_PER_TAB if any(map(document.meta.get, _SPOILS_TAB)) else self.uses + 1
        self._document = document
        self._interceptor.expect(document)

    async def _adopt(self, page: Page, document: Document) -> None:
        self.page, traffic = page, self._traffic
        page.on("request", traffic.on_request)
        page.on("response", traffic.on_response)
        page.on("requestfinished", traffic.on_end)
        page.on("requestfailed", traffic.on_failure)
        page.on("close", lambda _: traffic.interrupt())
        page.on("crash", lambda _: traffic.interrupt())
        self._session = await page.context.new_cdp_session(page)
        script = _SCRIPT + (_READ_ONLY if document.read_only else "")
        if document.session_storage:
            script += _FILL_SESSION_STORAGE % json.dumps(document.session_storage)
        if document.read_only:
            await page.route_web_socket("**", drop_writes)
        await asyncio.gather(page.add_init_script(script), self._interceptor.attach(self._session, document))

    async def render(self, actions: Actions, deadline: float) -> Rendering:
        assert self.page is not None
        meta, complete, navigated_to = self._document.meta, True, None
        methods = page_methods(meta)
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                snapshot = await self._wait_until_ready(actions, deadline)
                while methods and not self._navigated_to:
                    snapshot = await self._apply(methods[0], deadline)
                    if self._interceptor.stopped_method:
                        raise RenderError(
                            f"the page method {_name_of(methods[0])} leads to an action or a private address"
                        )
                    del methods[0]
                if not (navigated_to := self._navigated_to):
                    snapshot = await self._act(actions, snapshot, deadline)
        except TimeoutError:
            if methods:
                raise RenderError(f"timed out before the page method {_name_of(methods[0])} was done") from None
            complete, self.uses = False, PAGES_PER_TAB
            snapshot = await self._last_snapshot()
            if not snapshot.placeholder:
                self._traffic.give_up_on_pending()
        await self._call("freeze")
        has_cookies = (snapshot.cookies or navigated_to or page_methods(meta)) and not meta.get("dont_merge_cookies")
        cookies = await self.page.context.cookies(self._document.url) if has_cookies else []
        if snapshot.placeholder and not navigated_to and (self._traffic.failed or not complete):
            raise DataError("the page's data did not load") if complete else RenderError("timed out in the browser")
        complete = complete and not self._traffic.failed
        return Rendering(snapshot.html, navigated_to, complete, cookies, meta.get("cookiejar"), self._traffic.loaded)

    async def _apply(self, method: Any, deadline: float) -> _Snapshot:
        """Run one of the spider's `PageMethod`s, which may lead the tab to another page."""
        assert self.page is not None
        self._interceptor.lets_navigate = True
        try:
            call = partial(method.method, self.page) if callable(method.method) else getattr(self.page, method.method)
            result = call(*method.args, **method.kwargs)
            method.result = await result if isawaitable(result) else result
            with suppress(Error):  # a navigation interrupted the wait
                return await self._settle(deadline)
            await self.page.wait_for_load_state("domcontentloaded")
            return await self._settle(deadline)
        except TimeoutError:
            raise
        except Exception as error:
            reason = (str(error) or type(error).__name__).splitlines()[0]
            raise RenderError(f"the page method {_name_of(method)} failed: {reason}") from error
        finally:
            self._interceptor.lets_navigate = False

    async def _wait_until_ready(self, actions: Actions, deadline: float) -> _Snapshot:
        assert self.page is not None
        state = self._document.goto_options.get("wait_until")
        if state in ("load", "networkidle") and not self._navigated_to:
            await self.page.wait_for_load_state(state, timeout=0)
        snapshot = await self._settle(deadline)
        if actions.wait_for and not self._navigated_to:
            await self.page.wait_for_selector(f"css={actions.wait_for}", state="attached", timeout=0)
            snapshot = await self._settle(deadline)
        until = min(time.monotonic() + _PLACEHOLDER_WAIT, deadline - 0.5)
        while snapshot.placeholder and not self._navigated_to and time.monotonic() < until:
            await asyncio.sleep(0.1)
            snapshot = await self._settle(deadline)
        return snapshot

    async def _act(self, actions: Actions, snapshot: _Snapshot, deadline: float) -> _Snapshot:
        """Scroll and click until neither changes the page."""
        scrolls, clicks = actions.scroll, MOST_CLICKS if actions.click else 0
        while scrolls or clicks:
            before = snapshot.html
            if scrolls:
                scrolls -= 1
                snapshot = await self._scroll(deadline)
            if clicks:
                clicks -= 1
                self._traffic.forget_polls()
                if await self._call("click", actions.click):
                    snapshot = await self._settle(deadline)
            if snapshot.html == before:
                break
        return snapshot

    async def _scroll(self, deadline: float) -> _Snapshot:
        """Scroll to the end once. A list that draws only the rows in view takes several steps to get there."""
        while True:
            self._traffic.forget_polls()
            await self._call("scroll")
            snapshot = await self._settle(deadline)
            rows = await self._call("keepRows")
            if not rows["more"]:
                return await self._snapshot(0) if rows["kept"] else snapshot

    async def _settle(self, deadline: float) -> _Snapshot:
        """Wait until no data request is under way and the DOM is quiet, both at once."""
        while True:
            if not await self._traffic.wait_until_idle(deadline):
                raise TimeoutError
            events = self._traffic.events
            snapshot = await self._snapshot(0 if self._navigated_to else _RESTLESS_DOM_WAIT)
            if self._traffic.events == events or self._navigated_to:
                return snapshot

    async def _snapshot(self, patience: float) -> _Snapshot:
        placeholder = {"pattern": PLACEHOLDER, "length": PLACEHOLDER_LENGTH, "mounts": MOUNT_POINTS}
        arguments = {"url": self._document.url, "patience": patience * 1000, "placeholder": placeholder}
        return _Snapshot(**await self._call("quiet", arguments))

    async def _last_snapshot(self) -> _Snapshot:
        for stuck in (False, True):
            with suppress(TimeoutError, Error):
                async with asyncio.timeout(_LAST_SNAPSHOT_WAIT):
                    if stuck:
                        await self._session.send("Runtime.terminateExecution")
                    return await self._snapshot(0)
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
