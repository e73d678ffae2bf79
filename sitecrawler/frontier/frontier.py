"""The frontier: the parts that see a task through from its lease to its commit, and their start and stop."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextvars import Context
from functools import lru_cache
from typing import Any

from scrapy import Request
from scrapy.core.engine import EngineState
from scrapy.crawler import Crawler

from sitecrawler.errors import UserError
from sitecrawler.frontier.dispatch import Dispatch
from sitecrawler.frontier.errands import Errands
from sitecrawler.frontier.health import Health
from sitecrawler.frontier.lanes import Lanes
from sitecrawler.frontier.leases import Leases
from sitecrawler.frontier.receiver import Receiver
from sitecrawler.frontier.renderer import Renderer
from sitecrawler.frontier.requests import RequestCodec
from sitecrawler.frontier.sync import Sync
from sitecrawler.frontier.task import KnownUrls, RuleFollower, Visit, new_meta
from sitecrawler.frontier.walks import Walks
from sitecrawler.job.records import Batch, Found
from sitecrawler.policy.traps import TrapWatch
from sitecrawler.policy.urls import digest
from sitecrawler.run.run import Run

logger = logging.getLogger(__name__)

_MISSED_ROUNDS = 8


class Frontier:
    def __init__(self, crawler: Crawler, spider: RuleFollower, run: Run) -> None:
        settings = run.settings
        self.crawler, self.run, self.scope = crawler, run, run.scope
        self.health = Health(self, spider.outage_patience)
        self.spider = spider
        self.codec = RequestCodec(spider)
        self.known = KnownUrls(15_000)
        self.traps = TrapWatch()
        self.lanes = Lanes(settings, shared=run.job.db.shared)
        self.batch = Batch()
        self.sync = Sync(self)
        self.host_key: Callable[[str], int] = lru_cache(maxsize=1000)(digest)
        self.retry_times = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
        self.leases = Leases(self)
        self.stopping = self.failed = False
        self.dispatch = Dispatch(self)
        self.errands = Errands(self)
        self._background: set[asyncio.Task[None]] = set()
        self.holds = 0  # reasons besides tasks not to finish
        self.renderer = Renderer(self)
        self.walks = Walks(self)
        self.receiver = Receiver(self)

    # Starting and stopping

    def open(self) -> None:
        self.sync.seed_keys = [self.spider.key_of(url) for url in self.spider.seed_urls()]
        self.spawn(self.sync.run())

    def is_finished(self) -> bool:
        return self.sync.finished and not (self.batch or self.leases or self.holds)

    def stop(self) -> None:
        """Send nothing more, and let go of the replies that wait. Doubted ones stay pending."""
        self.stopping = True
        for lane in self.lanes:
            self.health.let_go(lane)
        self.renderer.stop()

    def watch_engine(self) -> None:
        """Notice two things that no signal tells of."""
        engine = self.crawler.engine
        if engine.state is EngineState.SPIDER_CLOSING and not self.stopping:
            self.stop()  # as on a CLOSESPIDER limit
        for task in [task for task in self.leases if task.sent and not task.visit and not self.stopping]:
            task.missed = 0 if task.sent in engine.downloader.active else task.missed + 1
            if task.missed > _MISSED_ROUNDS:  # a downloader middleware put a request of its own in its place
                self.dispatch.received(task)
                self.leases.finish(Visit(task, self.known))

    async def close(self) -> None:
        self.stop()
        await self.sync.close()
        await self.renderer.close()

    def fail(self, error: Exception) -> None:
        """End the run. Pages that have not finished stay pending."""
        if not self.failed:
            self.failed = True
            if not isinstance(error, UserError):
                logger.error("The crawl cannot go on", exc_info=error)
                error = UserError("The crawl stopped on the error above.")
            self.run.problems.append(error)
        self.stop()
        self.spawn(self.crawler.engine.close_spider_async(reason="failed", mode="fast", error=True))

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def end(task: asyncio.Task[None]) -> None:
            self._background.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.fail(error)

        task = asyncio.ensure_future(work)
        self._background.add(task)
        task.add_done_callback(end)
        return task

    # New work

    def add(self, found: Found, visit: Visit | None) -> None:
        if visit is not None and visit.task not in self.leases:
            self.known.clear()  # its lease is lost, so nothing of it may be stored
            return
        self.batch.found.append(found)
        if not found.skip:
            self.lanes.has_work(found.host)
        self.sync.poke()

    def add_root(self, url: str, depth: int) -> None:
        """Queue a URL that no page links to."""
        scheduler = self.crawler.engine.scheduler
        assert scheduler is not None
        Context().run(scheduler.enqueue_request, Request(url, meta=new_meta(url, depth)))
