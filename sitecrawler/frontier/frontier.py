"""The frontier: the life of a task from its lease to its commit, and the parts that see it through."""

import asyncio
import logging
import time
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
from sitecrawler.frontier.receiver import Receiver
from sitecrawler.frontier.renderer import Renderer
from sitecrawler.frontier.requests import RequestCodec
from sitecrawler.frontier.sync import Sync
from sitecrawler.frontier.task import KnownUrls, RuleFollower, Task, Visit, new_meta
from sitecrawler.frontier.walks import Walks
from sitecrawler.job.queue import MOST_CRASHES
from sitecrawler.job.records import Batch, Finished, Found
from sitecrawler.policy.replies import Fault, back_off
from sitecrawler.policy.scope import SITEMAP_DEPTH, Skip
from sitecrawler.policy.traps import TrapWatch
from sitecrawler.policy.urls import digest
from sitecrawler.run.run import Run

logger = logging.getLogger(__name__)

# Sending stops while this many fetched pages are uncommitted, which bounds what a crash fetches again.
MOST_UNSAVED = 46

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
        self.tasks: set[Task] = set()
        self.unsaved = self.finished = 0
        self.stopping = self._failed = False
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
        return self.sync.finished and not (self.batch or self.tasks or self.holds)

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
        for task in [task for task in self.tasks if task.sent and not task.visit and not self.stopping]:
            task.missed = 0 if task.sent in engine.downloader.active else task.missed + 1
            if task.missed > _MISSED_ROUNDS:  # a downloader middleware put a request of its own in its place
                self.dispatch.received(task)
                self.finish(Visit(task, self.known))

    async def close(self) -> None:
        self.stop()
        await self.sync.close()
        await self.renderer.close()

    def fail(self, error: Exception) -> None:
        """End the run. Pages that have not finished stay pending."""
        if not self._failed:
            self._failed = True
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
        if visit is not None and visit.task not in self.tasks:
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

    def take(self, task: Task) -> None:
        """A new lease."""
        self.tasks.add(task)
        task.lane.tasks += 1
        task.lane.linked += task.lease.depth < SITEMAP_DEPTH
        task.lane.queue.append(task)
        task.request = self.codec.decode(task.lease.url, task.lease.key, task.lease.request)
        task.pages_only = not self.spider.wants_any_body(task.request)
        if task.lease.crashes >= MOST_CRASHES:
            task.fault = Fault("the crawler died each time that it fetched this page")
        if task.lane.host in self.lanes.abandoned:
            self.send_again(task.lane.queue.pop())

    def forget_leases(self) -> None:
        self.known.clear()
        self.batch, self.dispatch.alone, self.unsaved = Batch(), None, 0
        for task in list(self.tasks):
            task.unsaved = False
            self._drop(task)
        for lane in self.lanes:
            lane.queue.clear()
            lane.retries.clear()
            lane.outage = None
            self.health.let_go(lane)

    # Fetched, but not yet committed

    def is_held_back(self) -> bool:
        return self.unsaved >= MOST_UNSAVED

    def mark_unsaved(self, task: Task, unsaved: bool) -> None:
        if task in self.tasks:
            self.unsaved += unsaved - task.unsaved
            task.unsaved = unsaved

    # The end of a task

    def finish(self, visit: Visit) -> None:
        task = visit.task
        self.sync.links_done(visit)
        if visit.instead:
            visit.instead(task)
        elif task in self.tasks and not self._failed:
            self.mark_unsaved(task, True)
            if visit.result and visit.extra_items:
                visit.result.extra_items = f"[{','.join(visit.extra_items)}]"
            self.batch.finished.append(Finished(task.lease, visit.result, visit.links))
            self.finished += 1
            task.unsaved = False  # from here the batch counts for it
            self._drop(task)

    def send_again(self, task: Task, request: Request | None = None) -> None:
        """`request` is what a downloader middleware made of the task's own."""
        self.dispatch.received(task)
        self.mark_unsaved(task, False)
        self.dispatch.end_alone(task)
        task.rewritten = request
        if task.lane.host in self.lanes.abandoned:
            self._end_lease(task, self.batch.released.append)
        elif task in self.tasks:
            task.lane.retries.append(task)
            self.dispatch.wake(task.lane)

    def retry(self, task: Task) -> None:
        task.failures += 1
        task.not_before = time.monotonic() + back_off(task.failures)
        self.send_again(task)

    def withdraw(self, task: Task) -> None:
        """Take the URL out of the job."""
        self._end_lease(task, self.batch.withdrawn.append)

    def skip(self, task: Task, reason: Skip) -> None:
        self.walks.advance(task, None)
        if task.is_sitemap and task.lease.referrer is None:
            self.finish(Visit(task, self.known))  # no page links to it
        else:
            self._end_lease(task, lambda key: self.batch.skipped.update({key: reason}))

    def park(self, task: Task) -> None:
        """Leave the task for the next run."""
        self._end_lease(task, self.batch.parked.append)

    def _end_lease(self, task: Task, record: Callable[[int], object]) -> None:
        if task in self.tasks:
            record(task.lease.key)
            self.mark_unsaved(task, False)
            self._drop(task)

    def _drop(self, task: Task) -> None:
        self.dispatch.end_alone(task)
        self.tasks.discard(task)
        task.lane.tasks -= 1
        if task.lease.depth < SITEMAP_DEPTH:
            task.lane.linked -= 1
            if not task.lane.linked:
                self.lanes.has_work(task.lease.host)  # its sitemaps have waited for this
        self.dispatch.wake(task.lane)
        self.sync.poke()
