"""Whether a host is up: holding its replies until they are believed, and pausing or leaving it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from sitecrawler.errors import UserError
from sitecrawler.frontier.lane import Lane
from sitecrawler.frontier.task import Task
from sitecrawler.policy.vetting import Likeness

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier

_MOST_HELD = 20  # about half of what may be unsaved


class Health:
    def __init__(self, frontier: Frontier, patience: float) -> None:
        self._frontier = frontier
        self._holding: set[Lane] = set()
        self.patience = patience

    async def vet(self, task: Task, likeness: Likeness) -> bool:
        """Whether the reply is the page's own, and not that of a host that is down."""
        frontier, lane = self._frontier, task.lane
        if (lane.outage and likeness.resembles(lane.outage)) or lane.host in frontier.lanes.abandoned:
            return False
        if frontier.stopping or (task is frontier.dispatch.alone and not likeness.alarming):
            return not likeness.alarming
        if lane.witnesses and lane.witnesses[0][1] == likeness.signature:
            return True  # asking the witness could tell nothing
        verdict: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        task.verdict = verdict
        frontier.dispatch.end_alone(task)
        frontier.leases.mark_unsaved(task, not likeness.alarming)
        self._holding.add(lane)
        self._settle(lane.vetting.add(task, likeness, task.order, lane.window), believed=True)
        self.settle_doubts(lane)
        if frontier.leases.is_held_back():
            frontier.dispatch.wake()
        return await verdict

    def settle_doubts(self, lane: Lane, *, hurry: bool = False) -> None:
        """Decide on the held replies if no further ones will, asking the witness where that takes it."""
        vetting = lane.vetting
        if lane.errand or not vetting:
            return
        if not vetting.has_run():
            if not hurry and lane.has_more_to_send:
                return
            self._settle(vetting.release_unremarkable(), believed=True)
            if not vetting or lane.examining or lane.has_more_to_send:
                return
        # A failure that will be retried can wait: its last attempt is never taken on trust.
        harmless = not vetting.has_run() and (vetting.ends_well() or all(task.will_retry for task in vetting.waiting()))
        if harmless or not lane.witnesses:
            self._settle(vetting.take_on_trust(), believed=True)
        else:
            self._frontier.dispatch.start_errand(lane, self._frontier.errands.ask_witness(lane, vetting.suspicion()))

    def make_way(self) -> None:
        """Many hosts that each hold a few replies must not keep the crawl from sending."""
        if sum(task.unsaved for lane in self._holding for task in lane.vetting.waiting()) > _MOST_HELD:
            for lane in list(self._holding):
                self._settle(lane.vetting.release_unremarkable(), believed=True)
                self.settle_doubts(lane, hurry=True)

    def let_go(self, lane: Lane) -> None:
        """Stop holding replies, and asking about them. The doubted ones stay pending."""
        if lane.errand:
            lane.errand.cancel()
        self._settle(lane.vetting.release_unremarkable(), believed=True)
        self._settle(lane.vetting.take_on_trust(), believed=False)

    def _settle(self, tasks: Iterable[Task], *, believed: bool) -> None:
        for task in tasks:
            if not task.lane.vetting:
                self._holding.discard(task.lane)
            if task.verdict and not task.verdict.done():
                task.verdict.set_result(believed)

    def declare_outage(self, lane: Lane, likeness: Likeness) -> None:
        lane.outage = likeness
        believed, blamed = lane.vetting.convict(likeness)
        self._settle(believed, believed=True)
        self._settle(blamed, believed=False)
        for task in self._frontier.leases:
            if task.lane is lane:
                task.failures = 0

    def declare_sound(self, lane: Lane) -> None:
        lane.outage = None
        if lane.vetting:
            self._settle(lane.vetting.acquit(), believed=True)

    def witnessed(self, lane: Lane, url: str, signature: int) -> None:
        """A page has answered. The first, usually a seed, is kept, and the latest beside it."""
        if not lane.witnesses:
            self._frontier.batch.witnesses[lane.host] = (url, signature)
        lane.witnesses[1:] = [(url, signature)]

    def pause(self, lane: Lane, seconds: float) -> None:
        frontier, now = self._frontier, time.monotonic()
        if 2 <= seconds <= self.patience and lane.pace.paused_until < now:
            frontier.run.terminal.notice(f"{lane.site} asks for a pause of {seconds:.0f} s (Retry-After).")
        lane.pace.pause(now + min(seconds, 24 * 3600))
        frontier.batch.pauses[lane.host] = lane.pace.paused_until - now
        frontier.sync.poke()

    def give_up_waiting(self, lane: Lane, seconds: float) -> None:
        problem = f"{lane.site} asks not to be crawled for {seconds / 60:.0f} minutes (Retry-After)."
        self.abandon(lane, UserError(f"{problem} Its pages are still pending.", fix="Resume after that."))

    def abandon(self, lane: Lane, problem: UserError) -> None:
        """Leave the host's pages for another run."""
        frontier = self._frontier
        frontier.run.problems.append(problem)
        frontier.lanes.abandon(lane)
        self.let_go(lane)
        waiting, lane.retries = [*lane.queue, *lane.retries], []
        lane.queue.clear()
        for task in waiting:
            frontier.leases.send_again(task)
