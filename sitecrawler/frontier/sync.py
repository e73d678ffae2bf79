"""Keeping the frontier and the job in step: when to commit, and what to lease."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from sitecrawler.frontier.exchange import Answer, Exchange, Question
from sitecrawler.frontier.lane import Lane
from sitecrawler.frontier.task import Task, Visit
from sitecrawler.job.records import Batch
from sitecrawler.policy.rendering import Sampler
from sitecrawler.policy.urls import site_of

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier

T = TypeVar("T")

_TICK = 0.25
_FULL_BATCH = 24
_FULL_OF_LINKS = 3000
_MOST_LINKS = 5000
_HOSTS_PER_CLAIM = 200


class Sync:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._shared = frontier.run.job.db.shared
        self._exchange = Exchange(frontier.run)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="job")
        self._poked = asyncio.Event()
        self._ended = asyncio.Event()
        self._room = asyncio.Event()
        self._expected = 0
        self._closing = False
        self._due = True
        self.seed_keys: list[int] = []
        self.sampler = Sampler({})
        self.finished = self.is_writing = False

    @property
    def refreshing(self) -> bool:
        return self._exchange.queue.refreshing

    def poke(self) -> None:
        self._poked.set()

    async def run(self) -> None:
        frontier = self._frontier
        ticker = frontier.spawn(self._tick())
        try:
            self.sampler = Sampler(await self.in_thread(self._exchange.join, self.seed_keys))
            while not self._closing:
                await self._poked.wait()
                self._poked.clear()
                if question := self._question():
                    self.is_writing = True
                    answer = await self.in_thread(self._exchange.ask, question)
                    self.is_writing = False
                    self._take_in(question, answer)
            await self.in_thread(self._exchange.leave, frontier.batch)
        except Exception:
            frontier.run.broken = True
            raise
        finally:
            ticker.cancel()
            self._ended.set()
            self._room.set()

    async def make_room(self, visit: Visit, links: int) -> None:
        """Wait until this many links fit in memory on their way to the job."""
        while not (self._has_room_for(links) or self._ended.is_set()):
            self._room.clear()
            await self._room.wait()
        self._expected += links
        visit.expected += links

    def _has_room_for(self, links: int) -> bool:
        fits = not self._expected or self._expected + links <= _MOST_LINKS
        return fits and len(self._frontier.batch.found) <= _MOST_LINKS

    def links_done(self, visit: Visit) -> None:
        self._expected -= visit.expected
        visit.expected = 0
        self._room.set()

    async def close(self) -> None:
        """Commit what has finished, and give the other leases back."""
        self._closing = True
        self.poke()
        await self._ended.wait()

    def in_thread(self, work: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._thread.submit(work, *arguments))

    async def _tick(self) -> None:
        while True:
            self._frontier.watch_engine()
            self._due = True
            self.poke()
            for lane in self._frontier.lanes:
                lane.recent /= 2
            await asyncio.sleep(_TICK)

    def _question(self) -> Question | None:
        frontier, now = self._frontier, time.monotonic()
        batch, lanes = frontier.batch, frontier.lanes
        wanted = {} if frontier.stopping else lanes.wanted(_HOSTS_PER_CLAIM)
        turns = self._turns_wanted()
        idle = not frontier.leases and not lanes.hungry and not frontier.stopping
        self.finished &= not batch
        starving = any(len(lane.queue) <= lane.pace.limit for lane in wanted)
        full = len(batch.finished) >= _FULL_BATCH or len(batch.found) >= _FULL_OF_LINKS
        nothing_follows = len(batch.finished) >= _FULL_BATCH // 2 or not frontier.dispatch.examining
        stalled = batch.finished and nothing_follows and frontier.leases.is_held_back()
        pressing = batch.crashes or batch.pauses or stalled or (idle and batch)
        scan = (lanes.overflowed or (self._shared and self._due)) and lanes.make_room(now)
        routine = self._due and (batch or self._shared or (idle and not self.finished))
        if not (starving or turns or full or pressing or routine or (scan and self._due)):
            return None
        self._due, frontier.batch = False, Batch()
        self._room.set()
        lanes.overflowed &= not scan
        for lane in wanted:
            del lanes.hungry[lane.host]
            lane.may_have_more, lane.claiming = False, True
        busy = [lane.host for lane in lanes if lane.tasks] if self._shared and routine else []
        return Question(
            batch,
            wanted={lane.host: count for lane, count in wanted.items()},
            linked_only={lane.host for lane in wanted if lane.linked},
            turns=turns,
            states_of=[*busy, *(lane.host for lane in wanted if not lane.site)],
            scan=scan,
            idle=idle,
            abandoned=frozenset(lanes.abandoned) if idle else frozenset(),
        )

    def _turns_wanted(self) -> dict[int, float]:
        if not self._shared:
            return {}
        spans = ((lane, lane.pace.seconds_to_book(len(lane.queue))) for lane in self._frontier.lanes)
        return {lane.host: span for lane, span in spans if span and not lane.errand and lane.has_room}

    def _take_in(self, question: Question, answer: Answer) -> None:
        frontier, now = self._frontier, time.monotonic()
        lanes = frontier.lanes
        frontier.leases.committed(question.batch)
        if answer.lease_lost:
            frontier.run.terminal.say("This worker was taken for dead and its pages went to others. It carries on.")
            frontier.leases.forget_all()
        counts = dict.fromkeys(question.wanted, 0)
        for lease in answer.leases:
            lane = lanes[lease.host]
            counts[lease.host] += 1
            lane.site = lane.site or site_of(lease.url)
            frontier.leases.take(Task(lease, lane))
        for host, count in counts.items():
            lanes[host].claiming = False
            frontier.dispatch.wake(lanes[host])
            if count == question.wanted[host]:
                lanes.has_work(host)
        for host, state in answer.states.items():
            self._update(lanes[host], state.witness, now + state.paused_for)
        for host, wait in answer.turns.items():
            lanes[host].pace.booked(now + wait, question.turns[host])
            frontier.dispatch.wake(lanes[host])
        # A claim comes after the commit, so it has already seen what that woke.
        for host in answer.woken - counts.keys():
            lanes.has_work(host)
        lanes.overflowed |= answer.more_to_scan
        self.finished = answer.finished and not frontier.batch
        # With nothing left in hand, ask at once whether the job is finished.
        self._due |= answer.more_to_scan or (not frontier.leases and not question.idle)
        frontier.dispatch.wake()
        self.poke()

    @staticmethod
    def _update(lane: Lane, witness: tuple[str, int] | None, paused_until: float) -> None:
        lane.pace.pause(paused_until)
        if witness and not lane.witnesses:
            lane.witnesses.append(witness)
