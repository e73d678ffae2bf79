"""Which leased task goes out next: the hosts take turns, each within its rules and its pace."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from scrapy import Request

from sitecrawler.frontier.lane import Lane
from sitecrawler.frontier.task import Task
from sitecrawler.job.queue import SUSPECT
from sitecrawler.policy.scope import Skip
from sitecrawler.policy.urls import origin_of

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier


class Dispatch:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._concurrency = frontier.run.settings.getint("CONCURRENT_REQUESTS") or math.inf
        self._slots = frontier.run.settings.getdict("DOWNLOAD_SLOTS")
        self._ready: dict[int, Lane] = {}  # those that may be able to send
        self.alone: Task | None = None  # suspected of killing the crawler, so nothing is sent beside it
        self.in_flight = 0  # requests, and pages in the browser
        self.examining = 0
        self.depth = 0  # of the last request

    def wake(self, lane: Lane | None = None) -> None:
        if lane is not None:
            self._ready[lane.host] = lane
            self._frontier.lanes.reconsider(lane)
        # Scrapy has no public way to say that a request is ready, and would look again only after 5 s.
        if (slot := self._frontier.crawler.engine._slot) is not None and not self._frontier.stopping:
            slot.nextcall.schedule()

    def next_request(self) -> Request | None:
        if self._frontier.stopping:
            return None
        if self.alone is not None:
            return self._send_alone(self.alone)
        now = time.monotonic()
        if self._frontier.leases.is_held_back():
            self._frontier.health.make_way()
            self._frontier.sync.poke()
            return None
        while self._ready and self.in_flight < self._concurrency:
            lane = self._ready.pop(next(iter(self._ready)))
            if task := self._next_task(lane, now):
                self._ready[lane.host] = lane
                if task.lease.crashes < SUSPECT or task.fault or task.sends:
                    return self._send(task, now)
                self.alone = task
                self._frontier.batch.crashes[task.lease.key] = task.lease.crashes + 1
                self._frontier.sync.poke()
                return None
        return None

    def _next_task(self, lane: Lane, now: float) -> Task | None:
        retry_at = lane.admit_retries(now)
        self._frontier.health.settle_doubts(lane)
        if lane.errand:
            return None
        while lane.queue and lane.has_room:
            task = lane.queue[0]
            lease = task.lease
            rules = lane.rules.get(origin_of(lease.url))
            if lane.pace.paused_until - now > self._frontier.health.patience:
                self._frontier.health.give_up_waiting(lane, lane.pace.paused_until - now)
                return None
            if rules is None or rules.expires < now:
                self.start_errand(lane, self._frontier.errands.read_robots(lane, origin_of(lease.url), lease.referrer))
                return None
            if not rules.robots.allows(lease.url):
                self._frontier.leases.skip(lane.queue.popleft(), Skip.ROBOTS)
            elif (
                lease.barren
                and self._frontier.run.options.traps
                and not lease.earlier
                and self._frontier.traps.is_exhausted(lease.url)
            ):
                self._frontier.leases.skip(lane.queue.popleft(), Skip.TRAP)
            else:
                task.fault = task.fault or rules.fault
                if task.fault or task.is_known_file or (turn := lane.pace.turn_at(now)) <= now:
                    return lane.queue.popleft()
                retry_at = min(retry_at or turn, turn)
                break
        self._frontier.lanes.reconsider(lane)
        self._frontier.sync.poke()
        if lane.timer:
            lane.timer.cancel()
        if retry_at is not None and retry_at < math.inf:
            lane.timer = asyncio.get_event_loop().call_later(retry_at - now, self.wake, lane)
        return None

    def _send(self, task: Task, now: float) -> Request:
        lane = task.lane
        task.sent, task.fetching = self._frontier.receiver.prepare(task), True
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
        if task.sends or self.in_flight or self._frontier.batch.crashes or self._frontier.sync.is_writing:
            return None
        if self.examining:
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
            self._frontier.sync.poke()

        lane.errand = self._frontier.spawn(work)
        lane.errand.add_done_callback(end)

    def landed(self, task: Task) -> None:
        """The host is done with the request."""
        if task.fetching:
            task.fetching = False
            task.lane.busy -= 1
            task.order = task.lane.replies = task.lane.replies + 1
            self.in_flight -= 1
            self._frontier.leases.mark_unsaved(task, True)
            self.wake(task.lane)

    def received(self, task: Task) -> None:
        """The downloader is done with the request."""
        self.landed(task)
        if task.sent is not None:
            task.sent = None
            task.lane.examining -= 1
            self.examining -= 1

    def end_alone(self, task: Task) -> None:
        if task is self.alone:
            self.alone = None
            self._frontier.batch.crashes[task.lease.key] = SUSPECT
