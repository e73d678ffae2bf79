"""Going on with the ID walks in the seeds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sitecrawler.frontier.replies import Reply
from sitecrawler.frontier.task import Task
from sitecrawler.policy.fetcherrors import ErrorCode, FetchError
from sitecrawler.policy.misses import Misses, keeps_id, says_not_found
from sitecrawler.policy.seeds import Walk
from sitecrawler.policy.urls import digest, target_of

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier

_ID_URL = "walk_url"  # in the meta of an ID's redirects, when the page at their end decides


class Walks:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        run = frontier.run
        self._max_misses = run.options.max_misses
        self._misses = {seed.walk: Misses() for seed in run.seeds if seed.walk}
        self._highest_hit: dict[Walk, int | None] = {walk: run.job.db.recall(_name(walk)) for walk in self._misses}

    def opening(self, walk: Walk) -> Iterator[str]:
        yield from map(walk.url, walk.opening(self._max_misses))
        if (highest := self._highest_hit[walk]) is not None:  # `max_misses` may have been raised
            yield from map(walk.url, walk.after(highest, hit=True, max_misses=self._max_misses))

    def advance(self, task: Task, reply: Reply | None) -> bool:
        """If the task is an ID of a walk, queue those that follow. Returns whether its redirect leads nowhere."""
        url = task.request.meta.get(_ID_URL, task.lease.url)
        for walk in self._misses if task.lease.depth == 0 else ():
            if (number := walk.number(url)) is None:
                continue
            leads_home = bool(reply and reply.redirect and target_of(reply.redirect) == "/")
            hit = reply is not None and not leads_home and self._is_hit(walk, number, reply)
            if reply and reply.redirect and not hit and walk.last is None:
                task.request.meta[_ID_URL] = url
            self._queue_successors(walk, number, url.partition(":")[0], hit=hit)
            return leads_home
        return False

    def _queue_successors(self, walk: Walk, number: int, scheme: str, *, hit: bool) -> None:
        highest = self._highest_hit[walk]
        for successor in walk.after(number, hit=hit, max_misses=self._max_misses):
            if highest is None or successor > highest + self._max_misses:
                self._frontier.add_root(f"{scheme}:{walk.url(successor).partition(':')[2]}", 0)
        if hit and walk.last is None and (highest is None or number > highest):
            self._highest_hit[walk] = self._frontier.batch.notes[_name(walk)] = number

    def _is_hit(self, walk: Walk, number: int, reply: Reply) -> bool:
        misses, page = self._misses[walk], reply.page
        if reply.redirect:
            leaves_scope = not self._frontier.scope.covers(reply.redirect)
            return keeps_id(reply.redirect, number) or (leaves_scope and misses.is_new(number, reply.redirect))
        if page is None:
            return reply.fault is None
        if says_not_found(page.title, page.text):
            reply.page, reply.fault = None, FetchError(ErrorCode.OTHER, "the page says that there is no such ID")
            return False
        return misses.is_new_page(number, f"{page.title}\n{page.text}", page.pictures)


def _name(walk: Walk) -> str:
    return f"walk {digest(walk.url(walk.first))}"
