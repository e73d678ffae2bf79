"""Driving one tab: show it a document, wait until the page is ready, and read its DOM."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from inspect import isawaitable
from typing import Any, NamedTuple

from playwright.async_api import CDPSession, Error, Page

from sitecrawler.browser.documents import Actions, DataError, Deadline, Document, RenderError, Rendering
from sitecrawler.browser.lists import ListReader
from sitecrawler.browser.metakeys import page_methods
from sitecrawler.browser.presses import Presses
from sitecrawler.browser.readonly import Press
from sitecrawler.browser.script import PageScript, moments, script_for
from sitecrawler.browser.traffic import Interceptor, Traffic, drop_writes
from sitecrawler.recent import Recent

PAGES_PER_TAB = 100  # Playwright keeps every request of a tab until it closes

# After these the tab is not reused, since what they leave behind must not reach the next page.
_SPOILS_TAB = ("playwright_page_methods", "playwright_page_init_callback", "playwright_page_event_handlers")
_PLACEHOLDER_WAIT = 4
_RESTLESS_DOM_WAIT = 3  # a clock or a carousel never goes quiet
_PRESS_WAIT = 0.4  # for such a page, after each press
_HUNG_AFTER = 2  # seconds without an answer from the page


class _Snapshot(NamedTuple):
    """The page at one moment, from `snapshot` in page.js."""

    html: str
    placeholder: bool  # it shows no text, or only such as "Loading"
    cookies: bool  # its scripts can see some
    quiet: bool  # its DOM has stopped changing
    asks_about_cookies: bool  # and has a control to refuse them
    may_have_more: bool  # it has something like a pager, or its scripts would notice a scroll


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
        self._script: PageScript
        self._document: Document
        self._has_pressed = False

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
        self._document, self._has_pressed = document, False
        self._interceptor.expect(document)

    async def _adopt(self, page: Page, document: Document) -> None:
        self.page, traffic = page, self._traffic
        page.on("request", traffic.on_request)
        page.on("response", traffic.on_response)
        page.on("requestfinished", traffic.on_finish)
        page.on("requestfailed", traffic.on_failure)
        page.on("websocket", traffic.on_socket)
        page.on("close", lambda _: traffic.interrupt())
        page.on("crash", lambda _: traffic.interrupt())
        self._session = await page.context.new_cdp_session(page)
        self._script = PageScript(self._session, traffic)
        if document.read_only:
            await page.route_web_socket("**", drop_writes)
        script = script_for(document)
        await asyncio.gather(page.add_init_script(script), self._interceptor.attach(self._session, document))

    async def render(self, actions: Actions, deadline: Deadline) -> Rendering:
        assert self.page is not None
        meta, rendering = self._document.meta, Rendering(jar=self._document.meta.get("cookiejar"))
        methods = page_methods(meta)
        try:
            snapshot = await deadline.run(self._load(actions, methods, rendering, deadline))
            rendering.navigated_to = self._navigated_to
        except TimeoutError:
            if methods:
                raise RenderError(f"timed out before the page method {_name_of(methods[0])} was done") from None
            rendering.complete, self.uses = False, PAGES_PER_TAB
            snapshot = await self._last_snapshot()
            if not snapshot.placeholder:
                self._traffic.give_up_on_pending()
        has_failed = self._traffic.failed
        has_nothing = snapshot.placeholder and not rendering.navigated_to and (has_failed or not rendering.complete)
        rendering.html, rendering.answers = snapshot.html, self._traffic.answers.copy()
        if not (rendering.navigated_to or rendering.left_by_refusal or has_nothing):
            await self._read_lists(actions, rendering, deadline, snapshot)
        await self._freeze()
        may_have_cookies = snapshot.cookies or rendering.navigated_to or page_methods(meta) or self._has_pressed
        if may_have_cookies and not meta.get("dont_merge_cookies"):
            rendering.cookies = await self.page.context.cookies(self._document.url)
        if has_nothing:
            if rendering.complete:
                error = DataError("the page's data did not load")
                error.answers = rendering.answers
                raise error
            raise RenderError("timed out in the browser")
        rendering.complete &= not has_failed
        rendering.loaded = self._traffic.loaded
        return rendering

    async def _load(self, actions: Actions, methods: list[Any], rendering: Rendering, deadline: Deadline) -> _Snapshot:
        """Wait for the page, refuse its cookies, and run the spider's `methods`. Each is removed once it is done."""
        snapshot = await self._settle()
        if snapshot.asks_about_cookies and self._document.rules.refuses_cookies and not self._navigated_to:
            rendering.left_by_refusal = await self._refuse_cookies(deadline)
            snapshot = await self._settle()
        snapshot = await self._wait_until_ready(actions, snapshot, deadline)
        while methods and not self._navigated_to:
            snapshot = await self._apply(methods[0])
            if self._interceptor.stopped_method:
                raise RenderError(f"the page method {_name_of(methods[0])} leads to an action or a private address")
            del methods[0]
        return snapshot

    async def _start_pressing(self, deadline: Deadline) -> Presses:
        presses = Presses(self._session, self._interceptor.frame, self._script, self._document, self._traffic, deadline)
        await self._interceptor.hand_over(presses)
        return presses

    async def _refuse_cookies(self, deadline: Deadline) -> bool:
        """Press the control that the last snapshot has offered. Returns whether that led to another document."""
        presses, self._has_pressed = await self._start_pressing(deadline), True
        await presses.click(Press.REFUSAL, 0, self._document.url)
        await presses.settle()
        await self._interceptor.hand_over(None)
        return presses.navigated

    async def _read_lists(self, actions: Actions, rendering: Rendering, deadline: Deadline, first: _Snapshot) -> None:
        if not (actions.click or actions.scroll or (self._document.rules.presses_unasked and first.may_have_more)):
            return
        presses = await self._start_pressing(deadline)
        presses.patience = _RESTLESS_DOM_WAIT if first.quiet else _PRESS_WAIT
        reader = ListReader(presses)
        rendering.html, rendering.lists = await reader.read(actions, first.html), reader.outcome
        self._has_pressed |= bool(reader.outcome.presses or reader.outcome.turned)
        self.uses += PAGES_PER_TAB if reader.is_stuck else reader.outcome.presses
        if not reader.is_stuck:
            await self._interceptor.hand_over(None)

    async def _freeze(self) -> None:
        """Keep the page from polling the site. If it hangs, what it has given is still good, but the tab is not."""
        try:
            async with asyncio.timeout(_HUNG_AFTER):
                await self._script.call("freeze")
        except (TimeoutError, Error):
            self.uses = PAGES_PER_TAB

    async def _apply(self, method: Any) -> _Snapshot:
        """Run one of the spider's `PageMethod`s, which may lead the tab to another page."""
        assert self.page is not None
        self._interceptor.lets_navigate = True
        try:
            call = partial(method.method, self.page) if callable(method.method) else getattr(self.page, method.method)
            result = call(*method.args, **method.kwargs)
            method.result = await result if isawaitable(result) else result
            with suppress(Error):  # a navigation interrupted the wait
                return await self._settle()
            await self.page.wait_for_load_state("domcontentloaded")
            return await self._settle()
        except TimeoutError:
            raise
        except Exception as error:
            reason = (str(error) or type(error).__name__).splitlines()[0]
            raise RenderError(f"the page method {_name_of(method)} failed: {reason}") from error
        finally:
            self._interceptor.lets_navigate = False

    async def _wait_until_ready(self, actions: Actions, snapshot: _Snapshot, deadline: Deadline) -> _Snapshot:
        assert self.page is not None
        state = self._document.goto_options.get("wait_until")
        if state in ("load", "networkidle") and not self._navigated_to:
            await self.page.wait_for_load_state(state, timeout=0)
            snapshot = await self._settle()
        if actions.wait_for and not self._navigated_to:
            await self.page.wait_for_selector(f"css={actions.wait_for}", state="attached", timeout=0)
            snapshot = await self._settle()
        if snapshot.placeholder and not self._navigated_to:
            async for _ in moments(min(_PLACEHOLDER_WAIT, deadline.at - 0.5 - time.monotonic())):
                snapshot = await self._settle()
                if not snapshot.placeholder or self._navigated_to:
                    break
        return snapshot

    async def _settle(self) -> _Snapshot:
        """Wait until no data request is under way and the DOM is quiet, both at once."""
        while True:
            patience = 0 if self._navigated_to else _RESTLESS_DOM_WAIT
            snapshot, is_final = await self._script.call_when_quiet("snapshot", self._document.url, patience)
            if is_final or self._navigated_to:
                return _Snapshot(**snapshot)

    async def _last_snapshot(self) -> _Snapshot:
        for is_stuck, seconds in ((False, _HUNG_AFTER), (True, 3 * _HUNG_AFTER)):
            with suppress(TimeoutError, Error):
                async with asyncio.timeout(seconds):
                    if is_stuck:
                        await self._session.send("Runtime.terminateExecution")
                    return _Snapshot(**await self._script.call("snapshot", self._document.url))
        raise RenderError("timed out in the browser")

    async def close(self) -> None:
        if self.page:
            with suppress(Exception):
                await asyncio.wait_for(self.page.close(), 5)
