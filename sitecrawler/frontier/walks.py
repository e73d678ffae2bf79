"""Going on with the ID walks in the seeds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sitecrawler.frontier.replies import Reply
from sitecrawler.frontier.task import Task
from sitecrawler.policy.recent import Recent
from sitecrawler.policy.replies import SHORT_PAGE, Fault, says_not_found
from sitecrawler.policy.seeds import Walk
from sitecrawler.policy.traps import without_volatile_parts
from sitecrawler.policy.urls import digest, path_of

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier


class Walks:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        run = frontier.run
        self._max_misses = run.options.max_misses
        self._walks = [seed.walk for seed in run.seeds if seed.walk]
        # Per walk: its highest hit, and what its first hit says besides its own number.
        self._notes = {walk: run.job.db.recall(_name(walk)) or {} for walk in self._walks}
        self._answers: Recent[int, int] = Recent(10_000)  # what a reply said: the ID that got it

    def opening(self, walk: Walk) -> Iterator[str]:
        yield from map(walk.url, walk.opening(self._max_misses))
        if walk.last is None and "top" in self._notes[walk]:  # `max_misses` may have been raised
            yield from map(walk.url, walk.after(self._notes[walk]["top"], hit=True, max_misses=self._max_misses))

    def advance(self, task: Task, reply: Reply | None) -> bool:
        """Queue the IDs that follow this one. Returns whether it was a missing ID of a walk."""
        url = task.lease.url
        for walk in self._walks if task.lease.depth == 0 else ():
            if (number := walk.number(url)) is None:
                continue
            hit = reply is not None and self._is_hit(walk, number, reply)
            note = self._notes[walk]
            following = walk.after(number, hit=hit, max_misses=self._max_misses)
            top = note.get("top", -1) if walk.last is None else -1
            for successor in following:
                if successor > top + self._max_misses or top < 0:
                    self._frontier.add_root(url.partition(":")[0] + ":" + walk.url(successor).partition(":")[2], 0)
            if hit and number > note.get("top", -1):
                note["top"] = number
                self._frontier.batch.notes[_name(walk)] = dict(note)
            return not hit
        return False

    def _is_hit(self, walk: Walk, number: int, reply: Reply) -> bool:
        if reply.redirect:
            return (path_of(reply.redirect) != "/" and self._is_first(digest(reply.redirect), number)) or (
                "?" in reply.redirect and str(number) in reply.redirect.partition("?")[2].split("/")[0]
            )
        if reply.page is None:
            return reply.fault is None
        if says_not_found(reply.page.title, reply.page.text):
            reply.page, reply.fault = None, Fault("the page says that there is no such ID")
            return False
        if not self._is_first(reply.page.digest or 0, number):
            return False
        if len(reply.page.text) > SHORT_PAGE:
            return True
        # "Nothing here for 77" is an error page, unless real pages say no more than their number either.
        gist = digest(re.sub(rf"(?<!\d)0*{number}(?!\d)", "", without_volatile_parts(reply.page.text)) + "gist")
        return (
            self._notes[walk].setdefault("gist", gist) == gist and not _APOLOGY.search(reply.page.text)
        ) or self._is_first(gist, number)

    def _is_first(self, answer: int, number: int) -> bool:
        first = self._answers.get(answer)
        if first is None:
            self._answers[answer] = first = number
        return first == number


_APOLOGY = re.compile(
    r"\b(?:no|not|nothing|sorry|error|invalid|unknown|missing|deleted|removed)\b|没有|抱歉|错误|删除", re.I
)


def _name(walk: Walk) -> str:
    return f"walk {digest(walk.url(walk.first))}"
