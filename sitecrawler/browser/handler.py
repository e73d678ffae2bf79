"""One browser process and its Playwright driver, run through scrapy-playwright's download handler."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from playwright.async_api import Error, Page, Route
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.misc import load_object
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler
from scrapy_playwright.page import PageMethod

from sitecrawler.browser.documents import Actions, Deadline, Document, Rendering
from sitecrawler.browser.relay import RELAY_PAGE, RELAY_USER, Relays
from sitecrawler.browser.tab import PAGES_PER_TAB, Tab
from sitecrawler.recent import Recent

T = TypeVar("T")

_PROBE_TIMEOUT = 10
_GRACE = 12  # past the page's deadline, it is the browser or its driver that hangs
_MOST_EMPTY_CONTEXTS = 32


async def _add_cookies(page: Page, cookies: list[Any]) -> None:
    """The browser refuses the whole list if one cookie is invalid, so a refused list is tried again in halves."""
    try:
        await page.context.add_cookies(cookies)
    except Error:
        if len(cookies) > 1:
            await _add_cookies(page, cookies[: len(cookies) // 2])
            await _add_cookies(page, cookies[len(cookies) // 2 :])


async def _log_in_to_relay(page: Page) -> None:
    """Chromium asks for no proxy's password for a WebSocket, but uses one that an earlier request has given."""
    with suppress(Error):
        async with await page.context.new_page() as other:
            await other.goto(RELAY_PAGE, wait_until="commit")


class _RenderedError(Exception):
    """Carries the result out of scrapy-playwright, which would go on to wait for a `load` that may never come."""

    def __init__(self, rendering: Rendering) -> None:
        self.rendering = rendering


class BrowserHandler(ScrapyPlaywrightDownloadHandler):  # type: ignore[misc]
    """scrapy-playwright's handler, started on demand and reusing its tabs."""

    def __init__(self, crawler: Crawler, long_polls: Recent[str, bool]) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self._context_options = {
            "user_agent": settings.get("USER_AGENT"),
            "ignore_https_errors": not settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"),
            "service_workers": "block",
            "accept_downloads": False,
        }
        # Contexts are made when a page needs them, since each needs that page's route.
        self._named_contexts, self.config.startup_context_kwargs = self.config.startup_context_kwargs, {}
        self._relays = Relays(is_remote=bool(self.config.cdp_url or self.config.connect_url))
        self._tabs_in: Counter[str] = Counter()
        self._long_polls = long_polls
        self._idle: list[Tab] = []
        self._cookies_given: dict[str, list[dict[str, Any]]] = {}
        self.active = 0  # pages under way
        self.rendered = 0

    async def start(self) -> None:
        await self._maybe_launch_in_thread()
        await self._on_browser_loop(self._maybe_launch_browser())
        self._probe = await self._on_browser_loop(self.browser.new_browser_cdp_session())

    async def is_alive(self) -> bool:
        """Whether the browser and its driver are both alive."""
        try:
            await asyncio.wait_for(self._on_browser_loop(self._probe.send("Browser.getVersion")), _PROBE_TIMEOUT)
        except Exception:
            return False
        return True

    async def render(self, document: Document, actions: Actions, seconds: float) -> Rendering:
        """Calls that were under way when the driver died never return, so `is_alive` is polled meanwhile."""
        deadline = Deadline(seconds)
        work = asyncio.ensure_future(self._render(document, actions, deadline))
        # It may fail after we have given it up, and asyncio would print an error that nobody asked for.
        work.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            while not (await asyncio.wait([work], timeout=2))[0]:
                if time.monotonic() > deadline.at + _GRACE:
                    raise TimeoutError
                if not await self.is_alive():
                    raise ConnectionError("it died")
            return work.result()
        finally:
            work.cancel()

    async def visit(self, document: Document, work: Callable[[Page], Coroutine[Any, Any, T]]) -> T:
        options = await self._options(document)
        options.pop("user_data_dir", None)

        async def in_new_context() -> T:
            async with await self.browser.new_context(**options) as context:
                page = await context.new_page()
                await _add_cookies(page, document.cookies)
                return await work(page)

        return await self._on_browser_loop(in_new_context())

    async def _options(self, document: Document) -> dict[str, Any]:
        """Return the options of the context that a document is shown in."""
        name, given = document.meta.get("playwright_context"), document.meta.get("playwright_context_kwargs") or {}
        # As in scrapy-playwright, a named context keeps the options that it was first given.
        own = self._named_contexts.setdefault(name, given) if name else self._named_contexts.get("default", {}) | given
        has_own_proxy = "proxy" in own or "proxy" in self.config.launch_options
        route = {} if has_own_proxy and not document.route.proxy else await self._relays.options(document.route)
        return {**self._context_options, **own, **document.context, **route}

    async def _render(self, document: Document, actions: Actions, deadline: Deadline) -> Rendering:
        options, own = await self._options(document), document.meta
        kind = [document.route.is_public, document.read_only, bool(document.headers_for), document.session_storage]
        names = [own.get(key) for key in ("playwright_context", "cookiejar", "dont_merge_cookies")]
        context = str(hash(json.dumps([options, kind, names], sort_keys=True, default=repr)))
        tab = await self._take_tab(context)
        deadline.renew()

        async def prepare(page: Page, request: Request) -> None:
            if document.cookies != self._cookies_given.get(context, []):
                await _add_cookies(page, document.cookies)
                self._cookies_given[context] = document.cookies
            if not tab.uses and (options.get("proxy") or {}).get("username") == RELAY_USER:
                await _log_in_to_relay(page)
            await tab.prepare(page, document)
            if self.abort_request:
                await page.route("**", self._abort_if_unwanted)
            if callback := own.get("playwright_page_init_callback"):
                await load_object(callback)(page, request.replace(meta=dict(own)))

        async def render(_: Page) -> None:
            raise _RenderedError(await tab.render(actions, deadline))

        timeout = deadline.seconds * 1000
        referrer = document.goto_options.get("referer", document.referrer)
        meta = {
            "verbatim_url": True,
            "playwright": True,
            "playwright_include_page": True,
            "playwright_page": tab.page,
            "playwright_context": context,
            "playwright_context_kwargs": options,
            "playwright_page_init_callback": prepare,
            "playwright_page_event_handlers": own.get("playwright_page_event_handlers"),
            "playwright_page_goto_kwargs": {"wait_until": "commit", "timeout": timeout, "referer": referrer},
            "playwright_page_methods": [PageMethod(render)],
        }
        try:
            await self.download_request(Request(document.url, meta=meta))
        except _RenderedError as done:
            self._idle.append(tab)
            return done.rendering
        except Exception:
            await self._close_tab(tab)
            raise
        raise AssertionError("scrapy-playwright did not run the page method")

    async def _abort_if_unwanted(self, route: Route) -> None:
        """Apply PLAYWRIGHT_ABORT_REQUEST."""
        with suppress(Error):
            is_unwanted = await ensure_awaitable(self.abort_request(route.request))
            await (route.abort("aborted") if is_unwanted else route.continue_())

    async def _take_tab(self, context: str) -> Tab:
        fitting = [tab for tab in self._idle if tab.context == context and tab.uses < PAGES_PER_TAB]
        if fitting:
            self._idle.remove(fitting[-1])
            return fitting[-1]
        if self._idle:
            spent = [tab for tab in self._idle if tab.context == context]
            self._idle.remove(old := (spent or self._idle)[0])
            await self._close_tab(old)
        self._tabs_in[context] += 1
        return Tab(context, self._long_polls)

    async def _close_tab(self, tab: Tab) -> None:
        """A context that is left empty keeps its storage for later pages, unless there are many such."""
        await self._on_browser_loop(tab.close())
        self._tabs_in[tab.context] -= 1
        is_spare = not self._tabs_in[tab.context] and len(self.context_wrappers) > _MOST_EMPTY_CONTEXTS
        if is_spare and (wrapper := self.context_wrappers.pop(tab.context, None)):
            self._cookies_given.pop(tab.context, None)
            await self._on_browser_loop(wrapper.context.close())

    async def shut_down(self) -> None:
        # A dead driver never answers. Chromium ends by itself when its pipe to the driver closes.
        with suppress(Exception):
            await asyncio.wait_for(self.close(), 3)
        self._relays.close()

    async def _on_browser_loop(self, work: Coroutine[Any, Any, T]) -> T:
        result: T = await self._maybe_future_from_coro(work)
        return result
