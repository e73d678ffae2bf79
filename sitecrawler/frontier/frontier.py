"""The frontier: which leased task goes out next, and what happens to it when it comes back."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine
from contextvars import Context
from functools import lru_cache
from typing import Any

from scrapy import Request
from scrapy.core.engine import EngineState
from scrapy.crawler import Crawler

from sitecrawler.errors import UserError
from sitecrawler.frontier.errands import Errands
from sitecrawler.frontier.health import Health
from sitecrawler.frontier.lane import Lane
from sitecrawler.frontier.lanes import Lanes
from sitecrawler.frontier.receiver import Receiver
from sitecrawler.frontier.requests import RequestCodec
from sitecrawler.frontier.sync import Sync
from sitecrawler.frontier.task import KnownUrls, RuleFollower, Task, Visit, new_meta
from sitecrawler.job.queue import MOST_CRASHES, SUSPECT
from sitecrawler.job.records import Batch, Finished, Found
from sitecrawler.policy.replies import Fault, back_off
from sitecrawler.policy.scope import SITEMAP_DEPTH, Skip
from sitecrawler.policy.traps import TrapWatch
from sitecrawler.policy.urls import digest, origin_of
from sitecrawler.run.run import Run

logger = logging.getLogger(__name__)

# Sending stops while this many fetched pages are uncommitted, which bounds what a crash fetches again.
MOST_UNSAVED = 40

_MISSED_ROUNDS = 8


class Frontier:
    def __init__(self, crawler: Crawler, spider: RuleFollower, run: Run) -> None:
        settings = run.settings
        self.crawler, self.run, self.scope = crawler, run, run.scope
        self.health = Health(self, spider.outage_patience)
        self.spider = spider
        self.codec = RequestCodec(spider)
        self.known = KnownUrls(25_000)
        self.traps = TrapWatch()
        self.lanes = Lanes(settings, shared=run.job.db.shared)
        self.batch = Batch()
        self.sync = Sync(self)
        self.host_key: Callable[[str], int] = lru_cache(maxsize=1000)(digest)
        self.retry_times = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
        self.tasks: set[Task] = set()
        self.in_flight = self.examining = self.unsaved = self.finished = self.depth = 0
        self.stopping = self._failed = False
        self._concurrency = settings.getint("CONCURRENT_REQUESTS") or math.inf
        self._slots = settings.getdict("DOWNLOAD_SLOTS")
        self.errands = Errands(self)
        self._ready: dict[int, Lane] = {}
        self.alone: Task | None = None
        self._background: set[asyncio.Task[None]] = set()
        self.holds = 0  # reasons besides tasks not to finish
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
        self.receiver.renderer.stop()

    def watch_engine(self) -> None:
        """Notice two things that no signal tells of."""
        engine = self.crawler.engine
        if engine.state is EngineState.SPIDER_CLOSING and not self.stopping:
            self.stop()  # as on a CLOSESPIDER limit
        for task in [task for task in self.tasks if task.sent and not task.visit and not self.stopping]:
            task.missed = 0 if task.sent in engine.downloader.active else task.missed + 1
            if task.missed > _MISSED_ROUNDS:  # a downloader middleware put a request of its own in its place
                self.received(task)
                self.finish(Visit(task, self.known))

    async def close(self) -> None:
        self.stop()
        await self.sync.close()
        await self.receiver.renderer.close()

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
        self.batch, self.alone, self.unsaved = Batch(), None, 0
        for task in list(self.tasks):
            task.unsaved = False
            self._drop(task)
        for lane in self.lanes:
            lane.queue.clear()
            lane.retries.clear()
            lane.outage = None
            self.health.let_go(lane)

    # Sending

    def wake(self, lane: Lane | None = None) -> None:
        if lane is not None:
            self._ready[lane.host] = lane
            self.lanes.reconsider(lane)
        # Scrapy has no public way to say that a request is ready, and would look again only after 5 s.
        if (slot := self.crawler.engine._slot) is not None and not self.stopping:
            slot.nextcall.schedule()

    def next_request(self) -> Request | None:
        if self.stopping:
            return None
        if self.alone is not None:
            return self._send_alone(self.alone)
        now = time.monotonic()
        if self.is_held_back():
            self.health.make_way(MOST_UNSAVED // 2)
            self.sync.poke()
            return None
        while self._ready and self.in_flight < self._concurrency:
            lane = self._ready.pop(next(iter(self._ready)))
            if task := self._next_task(lane, now):
                self._ready[lane.host] = lane
                if task.lease.crashes < SUSPECT or task.fault or task.sends:
                    return self._send(task, now)
                self.alone = task
                self.batch.crashes[task.lease.key] = task.lease.crashes + 1
                self.sync.poke()
                return None
        return None

    def is_held_back(self) -> bool:
        return self.unsaved >= MOST_UNSAVED

    def _next_task(self, lane: Lane, now: float) -> Task | None:
        retry_at = lane.admit_retries(now)
        self.health.settle_doubts(lane)
        if lane.errand:
            return None
        while lane.queue and lane.has_room:
            task = lane.queue[0]
            lease = task.lease
            rules = lane.rules.get(origin_of(lease.url))
            if lane.pace.paused_until - now > self.health.patience:
                self.health.give_up_waiting(lane, lane.pace.paused_until - now)
                return None
            if rules is None or rules.expires < now:
                self.start_errand(lane, self.errands.read_robots(lane, origin_of(lease.url), lease.referrer))
                return None
            if not rules.robots.allows(lease.url):
                self.skip(lane.queue.popleft(), Skip.ROBOTS)
            elif lease.barren and self.run.options.traps and not lease.earlier and self.traps.is_exhausted(lease.url):
                self.skip(lane.queue.popleft(), Skip.TRAP)
            else:
                task.fault = task.fault or rules.fault
                if task.fault or task.is_known_file or (turn := lane.pace.turn_at(now)) <= now:
                    return lane.queue.popleft()
                retry_at = min(retry_at or turn, turn)
                break
        self.lanes.reconsider(lane)
        self.sync.poke()
        if lane.timer:
            lane.timer.cancel()
        if retry_at is not None and retry_at < math.inf:
            lane.timer = asyncio.get_event_loop().call_later(retry_at - now, self.wake, lane)
        return None

    def _send(self, task: Task, now: float) -> Request:
        lane = task.lane
        task.sent, task.fetching = self.receiver.prepare(task), True
        if not task.fault and not task.is_known_file:
            lane.pace.sent(now)
        lane.busy += 1
        lane.examining += 1
        self.examining += 1
        lane.recent += 1
        task.sends += 1
        self.in_flight += 1
        self.depth = task.lease.depth
        return task.sent

    def _send_alone(self, task: Task) -> Request | None:
        if task.sends or self.in_flight or self.batch.crashes or self.sync.is_writing:
            return None
        if self.examining or any(lane.rendering for lane in self.lanes):
            return None
        return self._send(task, time.monotonic())

    def fetch_meta(self, lane: Lane) -> dict[str, Any]:
        """The frontier retries and follows redirects itself, and tells hosts apart by port too."""
        hostname = lane.site.partition(":")[0]
        slot = next((name for name in (hostname, "www." + hostname) if name in self._slots), lane.site)
        return {"verbatim_url": True, "dont_retry": True, "dont_redirect": True, "download_slot": slot}

    def start_errand(self, lane: Lane, work: Coroutine[Any, Any, None]) -> None:
        def end(_: object) -> None:
            lane.errand = None
            self.wake(lane)
            self.sync.poke()

        lane.errand = self.spawn(work)
        lane.errand.add_done_callback(end)

    # Replies

    def landed(self, task: Task) -> None:
        """The host is done with the request."""
        if task.fetching:
            task.fetching = False
            task.lane.busy -= 1
            task.order = task.lane.replies = task.lane.replies + 1
            self.in_flight -= 1
            self.mark_unsaved(task, True)
            self.wake(task.lane)

    def mark_unsaved(self, task: Task, unsaved: bool) -> None:
        if task in self.tasks:
            self.unsaved += unsaved - task.unsaved
            task.unsaved = unsaved

    def received(self, task: Task) -> None:
        """The downloader is done with the request."""
        self.landed(task)
        if task.sent is not None:
            task.sent = None
            task.lane.examining -= 1
            self.examining -= 1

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
        self.received(task)
        self.mark_unsaved(task, False)
        self.end_alone(task)
        task.rewritten = request
        if task.lane.host in self.lanes.abandoned:
            self._end_lease(task, self.batch.released.append)
        elif task in self.tasks:
            task.lane.retries.append(task)
            self.wake(task.lane)

    def retry(self, task: Task) -> None:
        task.failures += 1
        task.not_before = time.monotonic() + back_off(task.failures)
        self.send_again(task)

    def withdraw(self, task: Task) -> None:
        """Take the URL out of the job."""
        self._end_lease(task, self.batch.withdrawn.append)

    def skip(self, task: Task, reason: Skip) -> None:
        self.receiver.walks.advance(task, None)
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

    def end_alone(self, task: Task) -> None:
        if task is self.alone:
            self.alone = None
            self.batch.crashes[task.lease.key] = SUSPECT

    def _drop(self, task: Task) -> None:
        self.end_alone(task)
        self.tasks.discard(task)
        task.lane.tasks -= 1
        if task.lease.depth < SITEMAP_DEPTH:
            task.lane.linked -= 1
            if not task.lane.linked:
                self.lanes.has_work(task.lease.host)  # its sitemaps have waited for this
        self.wake(task.lane)
        self.sync.poke()
