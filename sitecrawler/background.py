"""The crawl's own asyncio tasks, and ending the run when one of them fails."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Any

from scrapy.crawler import Crawler

from sitecrawler.errors import UserError
from sitecrawler.reporter import Reporter

logger = logging.getLogger(__name__)


class Background:
    def __init__(self, crawler: Crawler, reporter: Reporter) -> None:
        self.failed = False
        self.work = 0  # the crawl may not end while this is above zero
        self.stopping = False
        self._crawler = crawler
        self._reporter = reporter
        self._tasks: set[asyncio.Task[None]] = set()
        self._on_stop: list[Callable[[], object]] = []

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        # In an empty context, so that it is never taken for a part of the response that is being handled.
        task = asyncio.get_event_loop().create_task(work, context=Context())
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def wake_engine(self) -> None:
        """Scrapy has no public way to say that a request is ready, and would look again only after 5 s."""
        if (slot := self._crawler.engine._slot) is not None and not self.stopping:
            slot.nextcall.schedule()

    def on_stop(self, call: Callable[[], object]) -> None:
        self._on_stop.append(call)

    def stop(self) -> None:
        """Tell each part to start nothing more."""
        if not self.stopping:
            self.stopping = True
            for call in self._on_stop:
                call()

    def fail(self, error: Exception) -> None:
        """End the run. Pages that have not finished stay pending."""
        if not self.failed:
            self.failed = True
            if not isinstance(error, UserError):
                logger.error("The crawl cannot go on", exc_info=error)
                error = UserError("The crawl stopped on the error above.")
            self._reporter.problem(error)
            self.spawn(self._crawler.engine.close_spider_async(reason="failed", mode="fast", error=True))
        self.stop()

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self.fail(error)
