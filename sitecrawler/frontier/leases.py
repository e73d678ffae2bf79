"""The tasks that this worker holds, and each way in which one ends."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from scrapy import Request

from sitecrawler.frontier.task import Task, Visit
from sitecrawler.job.queue import MOST_CRASHES
from sitecrawler.job.records import Batch, Finished
from sitecrawler.policy.fetcherrors import ErrorCode, FetchError
from sitecrawler.policy.pace import back_off
from sitecrawler.policy.scope import SITEMAP_DEPTH, Skip

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier

# Sending stops while this many fetched pages are uncommitted, which bounds what a crash fetches again.
MOST_UNSAVED = 46


class Leases:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._tasks: set[Task] = set()
        self._unsaved = 0
        self.finished = 0

    def __contains__(self, task: Task) -> bool:
        return task in self._tasks

    def __iter__(self) -> Iterator[Task]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def take(self, task: Task) -> None:
        frontier = self._frontier
        self._tasks.add(task)
        task.lane.tasks += 1
        task.lane.linked += task.lease.depth < SITEMAP_DEPTH
        task.request = frontier.codec.decode(task.lease.url, task.lease.key, task.lease.request)
        task.pages_only = not frontier.spider.wants_any_body(task.request)
        if task.lease.crashes >= MOST_CRASHES:
            task.fault = FetchError(ErrorCode.OTHER, "the crawler died each time that it fetched this page")
        if task.lane.host in frontier.lanes.abandoned:
            self.send_again(task)
        else:
            task.lane.queue.append(task)

    def forget_all(self) -> None:
        """They have gone to other workers."""
        frontier = self._frontier
        frontier.known.clear()
        frontier.batch, frontier.dispatch.alone, self._unsaved = Batch(), None, 0
        for task in list(self._tasks):
            task.unsaved = False
            self._drop(task)
        for lane in frontier.lanes:
            lane.queue.clear()
            lane.retries.clear()
            lane.outage = None
            frontier.health.let_go(lane)

    # Fetched, but not yet committed

    def is_held_back(self) -> bool:
        return self._unsaved >= MOST_UNSAVED

    def mark_unsaved(self, task: Task, unsaved: bool) -> None:
        if task in self._tasks:
            self._unsaved += unsaved - task.unsaved
            task.unsaved = unsaved

    def committed(self, batch: Batch) -> None:
        self._unsaved -= len(batch.finished)

    # The end of a task

    def finish(self, visit: Visit) -> None:
        frontier, task = self._frontier, visit.task
        frontier.sync.links_done(visit)
        if visit.instead:
            visit.instead(task)
        elif task in self._tasks and not frontier.failed:
            self.mark_unsaved(task, True)
            if visit.result and visit.extra_items:
                visit.result.extra_items = f"[{','.join(visit.extra_items)}]"
            frontier.batch.finished.append(Finished(task.lease, visit.result, visit.links))
            self.finished += 1
            task.unsaved = False  # from here the batch counts for it
            self._drop(task)

    def send_again(self, task: Task, request: Request | None = None) -> None:
        """`request` is what a downloader middleware made of the task's own."""
        frontier = self._frontier
        frontier.dispatch.received(task)
        self.mark_unsaved(task, False)
        frontier.dispatch.end_alone(task)
        task.rewritten = request
        if task.lane.host in frontier.lanes.abandoned:
            self._end(task, frontier.batch.released.append)
        elif task in self._tasks:
            task.lane.retries.append(task)
            frontier.dispatch.wake(task.lane)

    def retry(self, task: Task) -> None:
        task.failures += 1
        task.not_before = time.monotonic() + back_off(task.failures)
        self.send_again(task)

    def withdraw(self, task: Task) -> None:
        """Take the URL out of the job."""
        self._end(task, self._frontier.batch.withdrawn.append)

    def skip(self, task: Task, reason: Skip) -> None:
        frontier = self._frontier
        frontier.walks.advance(task, None)
        if task.is_sitemap and task.lease.referrer is None:
            self.finish(Visit(task, frontier.known))  # no page links to it
        else:
            self._end(task, lambda key: frontier.batch.skipped.update({key: reason}))

    def park(self, task: Task) -> None:
        """Leave the task for the next run."""
        self._end(task, self._frontier.batch.parked.append)

    def _end(self, task: Task, record: Callable[[int], object]) -> None:
        if task in self._tasks:
            record(task.lease.key)
            self.mark_unsaved(task, False)
            self._drop(task)

    def _drop(self, task: Task) -> None:
        frontier = self._frontier
        frontier.dispatch.end_alone(task)
        self._tasks.discard(task)
        task.lane.tasks -= 1
        if task.lease.depth < SITEMAP_DEPTH:
            task.lane.linked -= 1
            if not task.lane.linked:
                frontier.lanes.has_work(task.lease.host)  # its sitemaps have waited for this
        frontier.dispatch.wake(task.lane)
        frontier.sync.poke()
