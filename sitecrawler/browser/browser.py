"""The browser as the crawl sees it: started when first needed, and replaced when it dies."""

from __future__ import annotations

import asyncio
import gc
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from scrapy.crawler import Crawler

from sitecrawler.browser.documents import Actions, Document, NoBrowserError, RenderError, Rendering
from sitecrawler.recent import Recent

if TYPE_CHECKING:
    from playwright.async_api import Page

    from sitecrawler.browser.handler import BrowserHandler

T = TypeVar("T")

PAGES_PER_BROWSER = 1000  # a new one gives back the memory that the old one gathered

_ATTEMPTS = 3
_START_TIMEOUT = 60


class Browser:
    def __init__(self, crawler: Crawler, actions: Actions) -> None:
        self._crawler = crawler
        self._actions = actions
        self.seconds = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._tabs = asyncio.Semaphore(crawler.settings.getint("PLAYWRIGHT_MAX_PAGES_PER_CONTEXT") or 8)
        self._starting = asyncio.Lock()
        self._current: BrowserHandler | None = None
        self._open: set[BrowserHandler] = set()
        self._long_polls: Recent[str, bool] = Recent(1000)
        self.missing: NoBrowserError | None = None  # while it is set, no start is tried

    async def start_early(self) -> None:
        """Start now. If that fails, the first page that needs the browser says so."""
        with suppress(NoBrowserError):
            await self._handler()

    async def render(self, document: Document) -> Rendering:
        """Render a page, or raise `RenderError` or `NoBrowserError`. Secrets are redacted, in an error too."""
        redactor = document.redactor
        try:
            rendering = await self._render(document)
        except RenderError as error:
            error.args = (redactor.redact_text(str(error)),)
            raise error from None
        cookies = [(cookie["name"], cookie["value"]) for cookie in rendering.cookies]
        redactor.note_cookies(redactor.redact_text(document.url), cookies)
        rendering.html = redactor.redact_text(rendering.html)
        rendering.navigated_to = rendering.navigated_to and redactor.redact_text(rendering.navigated_to)
        return rendering

    async def _render(self, document: Document) -> Rendering:
        seconds = document.seconds(self.seconds)
        async with self._tabs:
            for _ in range(_ATTEMPTS):
                handler = await self._handler()
                handler.active += 1
                handler.rendered += 1
                try:
                    return await handler.render(document, self._actions, seconds)
                except Exception as error:
                    detail = (str(error) or "it hangs").splitlines()[0]
                    if not await handler.is_alive():
                        self._current = None if handler is self._current else self._current
                    elif isinstance(error, RenderError):
                        raise
                finally:
                    handler.active -= 1
        raise RenderError(f"the browser failed: {detail}")

    async def visit(self, document: Document, work: Callable[[Page], Coroutine[Any, Any, T]]) -> T:
        """Hand `work` an empty tab of its own, which has the document's route and cookies and may go anywhere."""
        handler = await self._handler()
        handler.active += 1
        try:
            return await handler.visit(document, work)
        finally:
            handler.active -= 1

    async def _handler(self) -> BrowserHandler:
        async with self._starting:
            if self.missing:
                raise self.missing
            if self._current is None or self._current.rendered >= PAGES_PER_BROWSER:
                if self._open:
                    gc.collect()  # closed browsers leave their requests in cycles, which a crawl seldom collects
                self._current = await self._start()
            # Close the old ones only now: on Windows, scrapy-playwright's thread ends with its last handler.
            for old in [handler for handler in self._open if handler is not self._current and not handler.active]:
                self._open.discard(old)
                await old.shut_down()
            return self._current

    async def _start(self) -> BrowserHandler:
        from sitecrawler.browser.handler import BrowserHandler

        handler = BrowserHandler(self._crawler, self._long_polls)
        self._open.add(handler)
        try:
            await asyncio.wait_for(handler.start(), _START_TIMEOUT)
        except Exception as error:
            self.missing = NoBrowserError((str(error) or "it did not start in time").splitlines()[0])
            raise self.missing from None
        return handler

    async def close(self) -> None:
        await asyncio.gather(*(handler.shut_down() for handler in self._open))
        self._open.clear()
