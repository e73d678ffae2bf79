"""One host's leased URLs that wait for their turn, and how many more to lease."""

import math
from bisect import insort
from collections import deque
from heapq import heappop, heappush
from itertools import count

from sitecrawler.scheduling.states import Fetch

MOST_LEASED = 128
MOST_POSTPONED = 2000


class Waiting:
    def __init__(self) -> None:
        self.due: deque[Fetch] = deque()  # the highest priority first
        self.may_have_more = False  # in the job
        self.claiming = False  # a transaction is leasing more
        self.recently_sent = 0.0  # halved at each `Tick`
        self._later: list[tuple[float, int, Fetch]] = []
        self._tie_breaker = count()
        self._outranked = False  # the job has a URL with a higher priority than some of those here

    @property
    def has_more_to_send(self) -> bool:
        return bool(self.due or self.may_have_more or self.claiming)

    @property
    def postponed(self) -> int:
        return len(self._later)

    @property
    def next_due(self) -> float:
        return self._later[0][0] if self._later else math.inf

    def add(self, fetch: Fetch) -> None:
        if self.due and fetch.priority > self.due[-1].priority:
            insort(self.due, fetch, key=lambda each: -each.priority)
        else:
            self.due.append(fetch)

    def postpone(self, fetch: Fetch) -> None:
        """It goes to the front when its `not_before` has come."""
        heappush(self._later, (fetch.not_before, next(self._tie_breaker), fetch))

    def admit_due(self, now: float) -> None:
        while self._later and self._later[0][0] <= now:
            self.due.appendleft(heappop(self._later)[2])

    def take_all(self) -> list[Fetch]:
        fetches = [*self.due, *(entry[2] for entry in self._later)]
        self.due.clear()
        self._later.clear()
        return fetches

    def forgive_failures(self) -> None:
        """The host was down, so the failures of its URLs were not their own."""
        for fetch in (*self.due, *(entry[2] for entry in self._later)):
            fetch.failures = 0

    def work_found(self, priority: int | None) -> None:
        self.may_have_more = True
        self._outranked |= priority is not None and bool(self.due) and priority > self.due[-1].priority

    def wanted(self, concurrency: int, delay: float) -> int:
        """How many more URLs to lease. Few at first, so that other workers get their share."""
        if not self.may_have_more or len(self._later) > MOST_POSTPONED:
            return 0
        target = 2 if delay > 0.2 else min(max(2 * concurrency, int(self.recently_sent)), MOST_LEASED)
        if len(self.due) <= target // 2:
            return target - len(self.due)
        return concurrency if self._outranked and len(self.due) < 2 * MOST_LEASED else 0

    def is_running_out(self, concurrency: int) -> bool:
        return self._outranked or len(self.due) <= concurrency

    def claim_begun(self) -> None:
        self.may_have_more, self._outranked, self.claiming = False, False, True
