"""Telling the missing IDs of a walk on a site that answers them with a page."""

import re

from sitecrawler.extract.marks import Marks
from sitecrawler.extract.signs import Signs
from sitecrawler.policy.recent import Recent
from sitecrawler.policy.urls import path_of

_HITS_BEFORE_A_SECOND_LOOK = 2
_APOLOGIES_BEFORE_A_SECOND_LOOK = (2, 12, 48)


def keeps_id(target: str, number: int) -> bool:
    """Whether a redirect leads to the ID's own page, as from `/5` to `/5/its-title`."""
    return bool(re.search(rf"(?<!\d)0*{number}(?!\d)", path_of(target)))


class Misses:
    """Own content that another ID got before is no hit."""

    def __init__(self) -> None:
        self._first_to_get: Recent[int, int] = Recent(10_000)
        self._apologies: Recent[int, int] = Recent(100)
        self._error_pages: list[set[int]] = []  # the blocks that each has apart from what it rotates
        self._first_page: int | None = None
        self._in_a_row = 0  # hits with an apology

    def is_new_page(self, number: int, marks: Marks, signs: Signs) -> bool:
        """Give it the marks without noise."""
        is_new = self._is_new_page(number, marks, signs)
        self._in_a_row = self._in_a_row + 1 if is_new and signs.apology is not None else 0
        return is_new

    def _is_new_page(self, number: int, marks: Marks, signs: Signs) -> bool:
        if not self.is_new(number, hash(tuple(marks.texts))):
            return False
        if signs.apology is not None and any(blocks.issubset(marks.figures) for blocks in self._error_pages):
            return False
        gist = hash(frozenset(marks.figures))
        self._first_page = self._first_page or gist
        # "Nothing under 77" is an error page, unless real pages say no more than their number either.
        return (gist == self._first_page and signs.apology is None) or self.is_new(number, gist)

    def is_new(self, number: int, answer: int) -> bool:
        first = self._first_to_get.get(answer)
        if first is None:
            first = self._first_to_get[answer] = number
        return first == number

    def wants_second_look(self, signs: Signs) -> bool:
        """Whether a page may be an error page that rotates some of its text."""
        if signs.apology is None or signs.missing or self._in_a_row < _HITS_BEFORE_A_SECOND_LOOK:
            return False
        count = self._apologies[signs.apology] = (self._apologies.get(signs.apology) or 0) + 1
        return count in _APOLOGIES_BEFORE_A_SECOND_LOOK

    def compare(self, first: Marks, second: Marks) -> None:
        """Take in two fetches of such a page. A real page keeps its own content, which no other ID will have."""
        if set(first.figures) != set(second.figures):
            self._error_pages = [*self._error_pages[-3:], set(first.figures).intersection(second.figures)]
