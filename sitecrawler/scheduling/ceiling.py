"""The most that a host accepts, in requests at a time and in requests a second, found from its refusals.

Any error may be a refusal: hosts turn requests away with 429, 503, 403 or a closed connection. So the ceiling falls
at once, and the retries then show whether that was right: a refused URL works later, and a broken one does not.
"""

import math
from collections import Counter, deque

TOO_MANY_REQUESTS = 429

StoredCeiling = tuple[int | None, float, int]  # `at_once`, `interval` and `patience`

_LATEST = 32  # how many responses back refusals are counted
_STRAY_REFUSALS = 2  # so many among those may be chance
# Requests that were in flight when the ceiling fell are refused too. So many of those do not lower it further.
_LATE_REFUSALS, _LATE_REFUSALS_AFTER_A_RISE = 4, 36
_MARGIN = 0.9  # of the rate that the host was seen to accept
_LEAST_PATIENCE, _FIRST_PATIENCE, _LONGEST_PATIENCE = 64, 128, 8192
_PATIENCE_AT_THE_EDGE = 768  # before the very number that was refused is tried again
_MOST_RATE_CUTS = 3  # a true limit needs no more
_MOST_BELIEF = 3
_NO_INTERVAL = 0.002


class Ceiling:
    def __init__(self) -> None:
        self.at_once = math.inf
        self.interval = 0.0  # the least seconds from one request to the next
        self.patience = _FIRST_PATIENCE  # responses without trouble before a little more is tried
        self._responses = 0
        self._refusals: deque[tuple[int, int]] = deque()  # the latest: each one's number, and how many were at once
        self._refused_with = 0  # the fewest at once, among the refusals that last lowered it
        self._lowered_at = -math.inf
        self._accepted = 0  # since then: the responses that were no error
        self._late_allowed = _LATE_REFUSALS  # how many more of the requests sent before then may be refused
        self._unchanged = 0  # responses accepted since the last change
        self._most_in_use = 0  # at once, among those
        self._before_rise: tuple[float, float] | None = None  # while more is being tried
        self._was_clean = False  # no error came between the last change and that rise
        self._rises = 0  # in a row
        self._rate_cuts = 0  # since the last rise
        self._unavoidable = 0  # errors among the latest responses that the host gives at any pace
        self._belief = Counter({TOO_MANY_REQUESTS: 1})  # by status: how many more URLs worked later than did not
        self._proven = (self.at_once, self.interval)  # when a refused URL last worked

    def accepted(self, at_once: int, *, may_rise: bool) -> None:
        self._responses += 1
        self._accepted += 1
        self._unchanged += 1
        self._most_in_use = max(self._most_in_use, at_once)
        if self._refusals and self._refusals[-1][0] < self._responses - _FIRST_PATIENCE:
            self._refusals.clear()
            self._unavoidable = 0
        if self._unchanged >= self.patience and may_rise and (self.interval or self._most_in_use >= self.at_once):
            is_at_the_edge = self.at_once + 1 == self._refused_with and not (self.interval or self._refusals)
            if self._unchanged >= _PATIENCE_AT_THE_EDGE or not is_at_the_edge:
                self._rise()

    def refused(self, status: int, at_once: int, sent_at: float, now: float, *, workers: int = 1) -> bool:
        """Take in an error; `status` is 0 if there was no response. Returns whether the host needs a rest."""
        self._responses += 1
        if self._belief[status] < 0:
            return False
        if sent_at <= self._lowered_at:
            # The more of the requests that were in flight are refused too, the fewer the host takes.
            self._late_allowed -= 1
            if self._late_allowed < 0 and not self.interval:
                self.at_once = max(self.at_once - 1, min(self.at_once, at_once // 2 + 1))
            return False
        self._refusals.append((self._responses, at_once))
        while self._refusals[0][0] <= self._responses - _LATEST:
            self._refusals.popleft()
        is_expected = (self._before_rise is not None and self._was_clean) or status == TOO_MANY_REQUESTS
        if len(self._refusals) <= self._unavoidable + (0 if is_expected else _STRAY_REFUSALS):
            return False
        self._refused_with = min(number for _, number in self._refusals)
        if self._before_rise:
            self.patience = min(self.patience * 4, _LONGEST_PATIENCE)
            self._set(*self._before_rise)
            self._lowered_at, self._accepted, self._late_allowed = now, 0, _LATE_REFUSALS_AFTER_A_RISE
            return False
        if self._rate_cuts >= _MOST_RATE_CUTS and self._accepted > _LATEST // 2:
            # A few errors go on however slow the crawl is, so they do not come from its pace.
            self._unavoidable, self._rate_cuts, self._lowered_at = self._unavoidable + 4, 0, -math.inf
            self._set(math.inf, 0)
            return False
        self.lower(self._refused_with, now, workers=workers)
        return True

    def lower(self, at_once: int, now: float, *, workers: int = 1) -> None:
        """The host has turned away a request that was one of `at_once`."""
        is_first = self._lowered_at == -math.inf
        if is_first or (at_once > 1 and 0 < self._accepted <= at_once):
            self._set(min(self.at_once, max(at_once - 1 - (at_once - 1) // 4, 1)), self.interval)
        elif self._accepted:
            # It had served this many at once, so it counts requests. What passed between two refusals is its rate.
            interval = (now - self._lowered_at) / (self._accepted * workers)
            # A few requests give a rough rate, and during many the crawl may have had little to ask.
            if self.interval and not 4 < self._accepted < _FIRST_PATIENCE:
                interval = min(interval, 1.25 * self.interval)
            self._set(self.at_once, max(interval, self.interval) / _MARGIN)
            self._rate_cuts += 1
        else:
            return  # it is down, which says nothing about its limits
        self._lowered_at, self._accepted, self._late_allowed = now, 0, _LATE_REFUSALS
        self.patience = max(self.patience, _FIRST_PATIENCE * (2 if self.interval else 1))

    def retried(self, status: int, *, has_worked: bool) -> None:
        """A URL that got this status has worked after all, or has run out of retries."""
        before = self._belief[status]
        self._belief[status] = max(-_MOST_BELIEF, min(before + (1 if has_worked else -1), _MOST_BELIEF))
        if has_worked:
            self._proven = (self.at_once, self.interval)
        elif before == 0:
            self._set(max(self.at_once, self._proven[0]), min(self.interval, self._proven[1]))
            self._lowered_at = -math.inf

    def is_refusal(self, status: int) -> bool:
        """Whether URLs with this status have turned out to work later."""
        return self._belief[status] > 0

    def fresh_refusals(self) -> int:
        """How many requests were refused just now. Their places stay empty while it is unclear why."""
        return sum(number > self._responses - _LATEST // 4 for number, _ in self._refusals)

    @property
    def is_set(self) -> bool:
        return self.at_once < math.inf or self.interval > 0

    def to_store(self) -> StoredCeiling:
        return int(self.at_once) if self.at_once < math.inf else None, self.interval, self.patience

    def recall(self, stored: StoredCeiling) -> None:
        at_once, interval, self.patience = stored
        self._set(at_once or math.inf, interval)

    def _set(self, at_once: float, interval: float) -> None:
        self.at_once, self.interval = at_once, interval
        self._unchanged = self._most_in_use = self._rises = 0
        self._before_rise = None
        self._refusals.clear()

    def _rise(self) -> None:
        before, rises = (self.at_once, self.interval), self._rises + 1
        if self._before_rise:
            self.patience = max(self.patience // 2, _LEAST_PATIENCE)
        self._rate_cuts, self._was_clean = 0, not self._refusals
        step = min(0.05 * rises, 0.5) if self._was_clean else 0.5  # stray errors say that the ceiling was a mistake
        if self._most_in_use >= self.at_once:
            more = math.ceil(self.at_once * (1 + step))
            is_near = self._was_clean and self.at_once <= self._refused_with <= more
            self._set(self.at_once + 1 if is_near else more, self.interval)
        else:
            self._set(self.at_once, self.interval / (1 + step) if self.interval > _NO_INTERVAL else 0)
        self._before_rise, self._rises = before, rises
