"""One life of the browser and its driver, through scrapy-playwright."""

import asyncio
import json
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from playwright.async_api import Error, Page
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler
from scrapy_playwright.page import PageMethod

from sitecrawler.browser.tab import PAGES_PER_TAB, Tab
from sitecrawler.browser.values import Actions, Document, Rendering
from sitecrawler.policy.recent import Recent

T = TypeVar("T")

_PROBE_TIMEOUT = 10


async def _add_cookies(page: Page, cookies: list[Any]) -> None:
    """The browser refuses them all for one that it takes to be invalid."""
    try:
        await page.context.add_cookies(cookies)
    except Error:
        if len(cookies) > 1:
            await _add_cookies(page, cookies[: len(cookies) // 2])
            await _add_cookies(page, cookies[len(cookies) // 2 :])


class _TakenError(Exception):
    """Carries the result out. scrapy-playwright would go on to wait for `load`, which may never come."""

    def __init__(self, rendering: Rendering) -> None:
        self.rendering = rendering


class Session(ScrapyPlaywrightDownloadHandler):  # type: ignore[misc]
    """scrapy-playwright's handler, started on demand and with tabs that are used again."""

    def __init__(self, crawler: Crawler, hanging: Recent[str, bool]) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        self._context_options = {
            "user_agent": settings.get("USER_AGENT"),
            "ignore_https_errors": not settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"),
            "service_workers": "block",
            "accept_downloads": False,
            **self.config.startup_context_kwargs.pop("default", {}),
        }
        self._hanging = hanging
        self._idle: list[Tab] = []
        self._cookies_given: dict[str, list[dict[str, Any]]] = {}
        self.rendering = self.rendered = 0

    async def start(self) -> None:
        await self._maybe_launch_in_thread()
        await self._on_browser_loop(self._maybe_launch_browser())
        self._probe = await self._on_browser_loop(self.browser.new_browser_cdp_session())

    async def answers(self) -> bool:
        """Whether the browser and its driver are both alive."""
        try:
            await asyncio.wait_for(self._on_browser_loop(self._probe.send("Browser.getVersion")), _PROBE_TIMEOUT)
        except Exception:
            return False
        return True

    async def render(self, document: Document, actions: Actions, seconds: float) -> Rendering:
        """Calls that were under way when the driver died never return, so its pulse is taken meanwhile."""
        work = asyncio.ensure_future(self._render(document, actions, seconds))
        try:
            while not (await asyncio.wait([work], timeout=2))[0]:
                if not await self.answers():
                    raise ConnectionError("it died")
            return work.result()
        finally:
            work.cancel()

    async def _render(self, document: Document, actions: Actions, seconds: float) -> Rendering:
        context = str(hash(json.dumps([document.context, document.is_public], sort_keys=True)))
        tab = await self._take_tab(context)
        deadline = time.monotonic() + seconds

        async def prepare(page: Page, _: Request) -> None:
            if document.cookies != self._cookies_given.get(context, []):
                await _add_cookies(page, document.cookies)
                self._cookies_given[context] = document.cookies
            await tab.prepare(page, document)

        async def take(_: Page) -> None:
            raise _TakenError(await tab.take(actions, deadline))

        meta = {
            "verbatim_url": True,
            "playwright": True,
            "playwright_include_page": True,
            "playwright_page": tab.page,
            "playwright_context": context,
            "playwright_context_kwargs": self._context_options | document.context,
            "playwright_page_init_callback": prepare,
            "playwright_page_goto_kwargs": {
                "wait_until": "commit",
                "timeout": seconds * 1000,
                "referer": document.referrer,
            },
            "playwright_page_methods": [PageMethod(take)],
        }
        try:
            await self.download_request(Request(document.url, meta=meta))
        except _TakenError as taken:
            self._idle.append(tab)
            return taken.rendering
        except Exception:
            await self._on_browser_loop(tab.close())
            raise
        raise AssertionError("scrapy-playwright did not run the page method")

    async def _take_tab(self, context: str) -> Tab:
        fitting = [tab for tab in self._idle if tab.context == context and tab.uses < PAGES_PER_TAB]
        if fitting:
            self._idle.remove(fitting[-1])
            return fitting[-1]
        if self._idle:
            spent = [tab for tab in self._idle if tab.context == context]
            self._idle.remove(old := (spent or self._idle)[0])
            await self._on_browser_loop(old.close())
        return Tab(context, self._hanging)

    async def shut_down(self) -> None:
        # A dead driver never answers. Chromium ends by itself when its pipe to the driver closes.
        with suppress(Exception):
            await asyncio.wait_for(self.close(), 3)

    async def _on_browser_loop(self, work: Coroutine[Any, Any, T]) -> T:
        result: T = await self._maybe_future_from_coro(work)
        return result
