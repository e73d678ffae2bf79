"""Simulated hosts, for the tests and the benchmark of the pace. Each says what a request gets, and when."""

import heapq
import random
from collections import deque


class Host:
    """Never busy, and so many seconds away. `serve` returns a request's status and the seconds that it takes."""

    def __init__(self, away=0.15, seed=0):
        self.away, self.rng = away, random.Random(seed)
        self.refusals, self.most_at_once, self._ends = [], 0, []

    def request(self, url, now):
        while self._ends and self._ends[0] <= now:
            heapq.heappop(self._ends)
        status, seconds = self.serve(url, now)
        heapq.heappush(self._ends, now + seconds)
        self.most_at_once = max(self.most_at_once, len(self._ends))
        self.refusals += [now] * (status != 200)
        return status, seconds

    def serve(self, url, now):
        return 200, self.away * self.rng.uniform(1, 1.1)


class Uneven(Host):
    """Never busy, but one page in five is slow."""

    def serve(self, url, now):
        return 200, self.rng.uniform(0.3, 2) if self.rng.random() < 0.2 else self.rng.uniform(0.05, 0.1)


class Changing(Host):
    """Never busy. Every `span` seconds it becomes slower or quicker for reasons of its own."""

    def __init__(self, span, seed):
        super().__init__(seed=seed)
        self.span = span

    def serve(self, url, now):
        return 200, (0.1, 0.4, 0.15, 0.8)[int(now / self.span) % 4] * self.rng.uniform(1, 1.3)


class Workers(Host):
    """`workers(now)` take `work` seconds for a page, first come, first served. A cache answers the share `cached`.

    Visitors come about every `visits` seconds, and `waits` has when each came and how many times slower it was served.
    """

    def __init__(self, workers, work=0.2, away=0.03, cached=0, jitter=0.05, visits=0.7, seed=0):
        super().__init__(away, seed)
        self.workers, self.work, self.cached, self.jitter, self.visits = workers, work, cached, jitter, visits
        self.waits, self._busy_until, self._next_visit = [], [], 0

    def serve(self, url, now):
        while self._next_visit <= now:
            came, self._next_visit = self._next_visit, self._next_visit + self.visits * self.rng.uniform(0.6, 1.4)
            self.waits.append((came, self._queue(came) / (self.work + self.away)))
        return 200, self.away if self.rng.random() < self.cached else self._queue(now)

    def _queue(self, now):
        start = now
        while len(self._busy_until) >= self.workers(now):
            start = max(start, heapq.heappop(self._busy_until))
        end = start + self.work * self.rng.uniform(1 - self.jitter, 1 + self.jitter)
        heapq.heappush(self._busy_until, end)
        return end - now + self.away


class FewConnections(Host):
    """It answers with `status` to more than `most` requests at once. Status 0 is a closed connection."""

    def __init__(self, most, status, seed=0):
        super().__init__(seed=seed)
        self.most, self.status = most, status

    def serve(self, url, now):
        return (self.status, 0.03) if len(self._ends) >= self.most else super().serve(url, now)


class TokenBucket(Host):
    """It allows `rate` requests a second and a burst, as nginx's `limit_req` does."""

    def __init__(self, rate, burst, status, away=0.05, seed=0):
        super().__init__(away, seed)
        self.rate, self.burst, self.status, self._tokens, self._filled = rate, burst, status, burst, 0

    def serve(self, url, now):
        self._tokens, self._filled = min(self.burst, self._tokens + self.rate * (now - self._filled)), now
        if self._tokens < 1:
            return self.status, self.away
        self._tokens -= 1
        return super().serve(url, now)


class Quota(Host):
    """It allows `most` requests in any `span` seconds."""

    def __init__(self, most, span, status, seed=0):
        super().__init__(0.05, seed)
        self.span, self.status, self._served = span, status, deque(maxlen=most)

    def serve(self, url, now):
        if len(self._served) == self._served.maxlen and self._served[0] > now - self.span:
            return self.status, self.away
        self._served.append(now)
        return super().serve(url, now)


class Faulty(Host):
    """It answers with `status` where `fails(url, rng)` says so, whatever the pace."""

    def __init__(self, fails, status, seed=0):
        super().__init__(seed=seed)
        self.fails, self.status = fails, status

    def serve(self, url, now):
        return (self.status, self.away) if self.fails(url, self.rng) else super().serve(url, now)
