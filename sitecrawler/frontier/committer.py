"""Keeping the crawl and the job in step: when to commit, and what to lease."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from sitecrawler.frontier.context import LeasedRequest, RuleSpider
from sitecrawler.frontier.driver import Driver
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.frontier.spiderstate import SpiderState
from sitecrawler.job.records import Changes, Claimed, Learnt, Lease
from sitecrawler.job.writer import JobWriter
from sitecrawler.run import Run
from sitecrawler.scheduling import events
from sitecrawler.scheduling.hosts import Claim
from sitecrawler.scheduling.states import Fetch, UrlState
from sitecrawler.urls.kinds import Kind

_FULL_OF_PAGES = 24
_FULL_OF_LINKS = 3000
_MOST_TICKS_FOR_CALLBACKS = 20
_QUICK_LOOKS, _SECONDS_BETWEEN_LOOKS = 12, 0.04


class Backlog(NamedTuple):
    """What waits for the next commit, and what the crawl is doing meanwhile."""

    pages: int = 0
    links: int = 0
    has_changes: bool = False
    is_urgent: bool = False  # it has a count of crashes or a host's pause, which must not be lost
    arriving: int = 0  # responses that will soon add to it
    is_held_back: bool = False  # nothing more is sent until a commit


def is_worth_a_transaction(backlog: Backlog, demand: Claim, *, is_due: bool, is_shared: bool, is_empty: bool) -> bool:
    """`is_due` says that a tick has passed since the last one, and `is_empty` that it found nothing pending."""
    is_full = backlog.pages >= _FULL_OF_PAGES or backlog.links >= _FULL_OF_LINKS
    nothing_follows = backlog.pages >= _FULL_OF_PAGES // 2 or not backlog.arriving
    is_stalled = backlog.pages > 0 and nothing_follows and backlog.is_held_back
    is_pressing = demand.pressing or backlog.is_urgent or is_stalled or (demand.idle and backlog.has_changes)
    is_routine = backlog.has_changes or is_shared or demand.scan or (demand.idle and not is_empty)
    return is_full or is_pressing or (is_due and is_routine)


def waits_for_callbacks(backlog: Backlog, *, ticks_waited: int, callbacks_need_room: bool) -> bool:
    """Whether to put off the commit while a running callback may have half-updated `spider.state`."""
    return ticks_waited < _MOST_TICKS_FOR_CALLBACKS and not (backlog.links >= _FULL_OF_LINKS and callbacks_need_room)


class Learner(Protocol):
    """What is learnt about the sites is committed with the pages, and shared with other workers."""

    def add_to(self, changes: Changes) -> None: ...
    def load(self, learnt: Learnt) -> None: ...


class Committer:
    def __init__(
        self,
        run: Run,
        spider: RuleSpider,
        writer: JobWriter,
        outbox: Outbox,
        driver: Driver,
        learner: Learner,
        take_lease: Callable[[Lease], LeasedRequest | None],
    ) -> None:
        self.committed = 0  # URLs, in this run
        self.writer = writer
        self.state = SpiderState(run, spider)
        self._run, self._shared = run, run.job.db.shared
        self._outbox = outbox
        self._driver, self._dispatcher = driver, driver.dispatcher
        self._learner = learner
        self._take_lease = take_lease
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
            self._run.background.wake_engine()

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
                    self._take_in(
                        changes, fetches, claim, await self._run.in_job_thread(self.writer.sync, changes, claim)
                    )
            await self._run.in_job_thread(self.writer.leave, self._take_changes()[0])
        except Exception:
            self._run.reporter.job_is_broken = True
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
        self.state.add_to(changes)
        self._learner.add_to(changes)
        return changes, fetches

    def _next_claim(self) -> Claim | None:
        """Return what to ask of the job, if a transaction is worth its cost now."""
        self._driver.announce_work()
        outbox, changes, census = self._outbox, self._outbox.changes, self._dispatcher.census
        backlog = Backlog(
            len(outbox.fetches),
            len(changes.found),
            has_changes=bool(changes),
            is_urgent=bool(changes.crashes or changes.pauses),
            arriving=census.arriving,
            is_held_back=self._dispatcher.is_held_back(),
        )
        self._job_is_empty &= not backlog.has_changes
        if not (self.state.is_in_use and census.counts[UrlState.IN_SPIDER]):
            self._ticks_waited = 0
        elif waits_for_callbacks(
            backlog, ticks_waited=self._ticks_waited, callbacks_need_room=outbox.waiting_for_room > 0
        ):
            return None
        demand = self._dispatcher.demand(time.monotonic(), routine=self._due)
        if not is_worth_a_transaction(
            backlog, demand, is_due=self._due, is_shared=self._shared, is_empty=self._job_is_empty
        ):
            return None
        self._due = False
        return demand

    def _take_in(self, changes: Changes, fetches: list[Fetch], claim: Claim, claimed: Claimed) -> None:
        tell = self._driver.tell
        if claimed.lease_lost:
            self._run.reporter.terminal.say(
                "This worker was taken for dead and its pages went to others. It carries on."
            )
            self._outbox.known.clear()
            tell(events.LeasesLost())
            self._outbox.take()
        else:
            self.committed += len(fetches)
            found = Counter(each.host for each in changes.found if not each.skip and each.kind is not Kind.FILE)
            tell(events.Committed(fetches, changes.crashes, found, claimed.more_to_scan))
        if claimed.learnt:
            self._learner.load(claimed.learnt)
        by_host: dict[int, list[Fetch]] = defaultdict(list)
        for lease in claimed.leases:
            if leased := self._take_lease(lease):
                self._driver.leased[leased.fetch] = leased
                by_host[lease.host].append(leased.fetch)
            else:
                self._outbox.changes.withdrawn.append(lease.key)
        for host, stored in claimed.hosts.items():
            tell(events.Recalled(host, *stored, claimed.workers, claimed.leads))
        for host, count in claim.wanted.items():
            tell(events.Leased(host, by_host[host], more=len(by_host[host]) == count))
        for host, wait in claimed.turns.items():
            tell(events.Booked(host, wait, claim.turns[host]))
        # The hosts in the claim were leased after the commit, so they already have the URLs that it made pending.
        for host in claimed.woken - claim.wanted.keys():
            tell(events.WorkFound(host))
        self._job_is_empty = claimed.finished and not self._outbox.changes
        # With nothing left in hand, ask at once whether the job is finished.
        self._due |= claimed.more_to_scan or (not self._dispatcher.census.in_hand and not claim.idle)
        if self._job_is_empty:
            self._run.background.wake_engine()
        elif claimed.leases:
            self._idle_looks = 0
        elif self._shared and claim.idle and self._idle_looks < _QUICK_LOOKS:
            # The others' pages will soon bring links or end the job. After a while, the ticks are often enough.
            self._idle_looks += 1
            asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_LOOKS, self._look_again)

    def _look_again(self) -> None:
        self._due = True
        self._outbox.poked.set()
