"""Keeping the crawl and the job in step: when to commit, and what to lease."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sitecrawler.crawling.judging import Judging
from sitecrawler.crawling.leasing import Leasing
from sitecrawler.frontier.context import KnownUrls, LeasedRequest
from sitecrawler.frontier.driver import Driver
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.frontier.spiderstate import SpiderState
from sitecrawler.job.records import Changes, Claimed
from sitecrawler.job.writer import JobWriter
from sitecrawler.reporter import Reporter
from sitecrawler.scheduling import events
from sitecrawler.scheduling.dispatcher import Dispatcher
from sitecrawler.scheduling.fetch import Fetch
from sitecrawler.scheduling.hosts import Claim
from sitecrawler.scheduling.states import UrlState

T = TypeVar("T")

_FULL_OF_PAGES = 24
_FULL_OF_LINKS = 3000
_MOST_TICKS_FOR_CALLBACKS = 20
_QUICK_LOOKS, _SECONDS_BETWEEN_LOOKS = 12, 0.04


class Committer:
    def __init__(
        self,
        writer: JobWriter,
        outbox: Outbox,
        dispatcher: Dispatcher,
        driver: Driver,
        *,
        leasing: Leasing,
        leased: dict[Fetch, LeasedRequest],
        known: KnownUrls,
        state: SpiderState,
        judging: Judging,
        reporter: Reporter,
        shared: bool,
    ) -> None:
        self.committed = 0  # URLs, in this run
        self._writer = writer
        self._outbox = outbox
        self._dispatcher = dispatcher
        self._driver = driver
        self._leasing = leasing
        self._leased = leased
        self._known = known
        self._state = state
        self._judging = judging
        self._reporter = reporter
        self._shared = shared
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="job")
        self._ended = asyncio.Event()
        self._closing = False
        self._due = True  # a tick has passed since the last transaction
        self._job_is_empty = False
        self._ticks_waited = 0
        self._idle_looks = 0  # since the last lease

    def is_finished(self) -> bool:
        """Whether the job has nothing more for this run, and this worker has nothing more for the job."""
        return self._job_is_empty and not (self._outbox.changes or self._dispatcher.census.in_hand)

    def tick(self) -> None:
        self._ticks_waited += 1
        self._due = True
        self._driver.tell(events.Tick())
        if self._job_is_empty:
            self._driver.wake_engine()

    def resume_deferred(self) -> None:
        self._outbox.changes.resume_deferred = True
        self._outbox.poked.set()

    def in_thread(self, work: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        """Run something on the job's thread, after the transactions before it."""
        return asyncio.wrap_future(self._thread.submit(work, *arguments))

    async def run(self, before: Callable[[], Any]) -> None:
        """Run transactions until `close`. `before` is awaited first, and joins the job."""
        outbox = self._outbox
        try:
            await before()
            while not self._closing:
                await outbox.poked.wait()
                outbox.poked.clear()
                if claim := self._next_claim():
                    changes, fetches = self._take_changes()
                    self._driver.tell(events.Claiming(claim.wanted, claim.scan))
                    self._take_in(changes, fetches, claim, await self.in_thread(self._writer.sync, changes, claim))
            await self.in_thread(self._writer.leave, self._take_changes()[0])
        except Exception:
            self._reporter.job_is_broken = True
            raise
        finally:
            self._ended.set()
            outbox.close()

    async def close(self) -> None:
        """Commit what has finished, and give the other leases back."""
        self._closing = True
        self._outbox.poked.set()
        await self._ended.wait()

    def _take_changes(self) -> tuple[Changes, list[Fetch]]:
        changes, fetches = self._outbox.take()
        self._state.add_to(changes)
        self._judging.add_to(changes)
        return changes, fetches

    def _waits_for_callbacks(self) -> bool:
        """A callback that is half way may have changed `spider.state`, and would do so again after a crash."""
        if not (self._state.is_in_use and self._dispatcher.census.counts[UrlState.IN_SPIDER]):
            self._ticks_waited = 0
            return False
        is_overfull = len(self._outbox.changes.found) >= _FULL_OF_LINKS and self._outbox.waiting_for_room
        return self._ticks_waited < _MOST_TICKS_FOR_CALLBACKS and not is_overfull

    def _next_claim(self) -> Claim | None:
        """What to ask of the job, if a transaction is worth its cost now."""
        changes, census = self._outbox.changes, self._dispatcher.census
        self._job_is_empty &= not changes
        if self._waits_for_callbacks():
            return None
        demand = self._dispatcher.demand(time.monotonic(), routine=self._due)
        finished = len(self._outbox.fetches)
        full = finished >= _FULL_OF_PAGES or len(changes.found) >= _FULL_OF_LINKS
        nothing_follows = finished >= _FULL_OF_PAGES // 2 or not census.arriving
        stalled = finished and nothing_follows and self._dispatcher.is_held_back()
        pressing = demand.pressing or changes.crashes or changes.pauses or stalled or (demand.idle and changes)
        routine = self._due and (changes or self._shared or demand.scan or (demand.idle and not self._job_is_empty))
        if not (full or pressing or routine):
            return None
        self._due = False
        return demand

    def _take_in(self, changes: Changes, fetches: list[Fetch], claim: Claim, claimed: Claimed) -> None:
        tell = self._driver.tell
        if claimed.lease_lost:
            self._reporter.terminal.say("This worker was taken for dead and its pages went to others. It carries on.")
            self._known.clear()
            tell(events.LeasesLost())
            self._outbox.take()
        else:
            self.committed += len(fetches)
            tell(events.Committed(fetches, changes.crashes, claimed.more_to_scan))
        if claimed.learnt:
            self._judging.load(claimed.learnt)
        by_host: dict[int, list[Fetch]] = defaultdict(list)
        for lease in claimed.leases:
            if leased := self._leasing.take(lease):
                self._leased[leased.fetch] = leased
                by_host[lease.host].append(leased.fetch)
            else:
                self._outbox.changes.withdrawn.append(lease.key)
        for host, stored in claimed.hosts.items():
            tell(events.Recalled(host, *stored))
        for host, count in claim.wanted.items():
            tell(events.Leased(host, by_host[host], more=len(by_host[host]) == count))
        for host, wait in claimed.turns.items():
            tell(events.Booked(host, wait, claim.turns[host]))
        # A claim comes after the commit, so it has already seen what that woke.
        for host in claimed.woken - claim.wanted.keys():
            tell(events.WorkFound(host))
        self._job_is_empty = claimed.finished and not self._outbox.changes
        # With nothing left in hand, ask at once whether the job is finished.
        self._due |= claimed.more_to_scan or (not self._dispatcher.census.in_hand and not claim.idle)
        if self._job_is_empty:
            self._driver.wake_engine()
        elif claimed.leases:
            self._idle_looks = 0
        elif self._shared and claim.idle and self._idle_looks < _QUICK_LOOKS:
            # The others' pages will soon bring links or end the job. After a while, the ticks are often enough.
            self._idle_looks += 1
            asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_LOOKS, self._look_again)

    def _look_again(self) -> None:
        self._due = True
        self._outbox.poked.set()
