"""The browser as the crawl sees it: started when first needed, and replaced when it dies."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from scrapy.crawler import Crawler

from sitecrawler.browser.documents import Actions, Document, NoBrowserError, RenderError, Rendering
from sitecrawler.recent import Recent

if TYPE_CHECKING:
    from playwright.async_api import Page

    from sitecrawler.browser.session import Session

T = TypeVar("T")

PAGES_PER_BROWSER = 1000  # a new one gives back the memory that the old one gathered

_ATTEMPTS = 3
_START_TIMEOUT = 60
_GRACE = 12  # past the page's deadline, it is the browser or its driver that hangs


class Browser:
    def __init__(self, crawler: Crawler, actions: Actions) -> None:
        self._crawler = crawler
        self._actions = actions
        self.seconds = crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._tabs = asyncio.Semaphore(crawler.settings.getint("PLAYWRIGHT_MAX_PAGES_PER_CONTEXT") or 8)
        self._starting = asyncio.Lock()
        self._current: Session | None = None
        self._open: set[Session] = set()
        self._hanging: Recent[str, bool] = Recent(1000)
        self.missing: NoBrowserError | None = None

    async def render(self, document: Document) -> Rendering:
        """What comes back, an error too, has no secrets in it."""
        redactor = document.redactor
        try:
            rendering = await self._render(document)
        except RenderError as error:
            raise type(error)(redactor.redact_text(str(error))) from None
        cookies = [(cookie["name"], cookie["value"]) for cookie in rendering.cookies]
        redactor.note_cookies(redactor.redact_text(document.url), cookies)
        rendering.html = redactor.redact_text(rendering.html)
        rendering.navigated_to = rendering.navigated_to and redactor.redact_text(rendering.navigated_to)
        return rendering

    async def _render(self, document: Document) -> Rendering:
        seconds = document.seconds(self.seconds)
        async with self._tabs:
            for _ in range(_ATTEMPTS):
                session = await self._session()
                session.rendering += 1
                session.rendered += 1
                try:
                    async with asyncio.timeout(seconds + _GRACE):
                        return await session.render(document, self._actions, seconds)
                except Exception as error:
                    detail = (str(error) or "it hangs").splitlines()[0]
                    if not await session.answers():
                        self._current = None if session is self._current else self._current
                    elif isinstance(error, RenderError):
                        raise
                finally:
                    session.rendering -= 1
        raise RenderError(f"the browser failed: {detail}")

    async def visit(self, document: Document, work: Callable[[Page], Coroutine[Any, Any, T]]) -> T:
        """Hand `work` an empty tab of its own, which has the document's route and cookies and may go anywhere."""
        session = await self._session()
        session.rendering += 1
        try:
            return await session.visit(document, work)
        finally:
            session.rendering -= 1

    async def _session(self) -> Session:
        async with self._starting:
            if self.missing:
                raise self.missing
            if self._current is None or self._current.rendered >= PAGES_PER_BROWSER:
                self._current = await self._start()
            # Only now: on Windows, scrapy-playwright's thread ends for good with the last open handler.
            for old in [session for session in self._open if session is not self._current and not session.rendering]:
                self._open.discard(old)
                await old.shut_down()
            return self._current

    async def _start(self) -> Session:
        from sitecrawler.browser.session import Session

        session = Session(self._crawler, self._hanging)
        self._open.add(session)
        try:
            await asyncio.wait_for(session.start(), _START_TIMEOUT)
        except Exception as error:
            self.missing = NoBrowserError((str(error) or "it did not start in time").splitlines()[0])
            raise self.missing from None
        return session

    async def close(self) -> None:
        await asyncio.gather(*(session.shut_down() for session in self._open))
        self._open.clear()
