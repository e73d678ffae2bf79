"""How soon, and how many at a time, one host may be asked."""

import math
from collections import deque

_SUCCESSES_PER_STEP = 5
_SECONDS_PER_BOOKING = 0.5


class Throttle:
    """The pace of one host. Workers of a shared job keep its delay by booking turns."""

    def __init__(self, concurrency: int, delay: float, *, shared: bool) -> None:
        self.most = concurrency
        self.limit = concurrency  # fewer while the host struggles
        self.delay = delay
        self.paused_until = 0.0
        self._shared = shared
        self._last_sent = -math.inf
        self._successes = 0
        self._turns: deque[float] = deque()  # with other workers, when this one may send

    def set_limits(self, concurrency: int, delay: float) -> None:
        self.most, self.limit, self.delay = concurrency, concurrency, delay

    def ready_at(self) -> float:
        return max(self.paused_until, self._last_sent + self.delay)

    def turn_at(self, now: float) -> float:
        """When a page may be requested; infinite until a turn is booked."""
        ready_at = self.ready_at()
        if not (self._shared and self.delay):
            return ready_at
        # A turn taken late would come too close to the next worker's.
        while self._turns and self._turns[0] + max(self.delay / 10, 0.02) < max(now, ready_at):
            self._turns.popleft()
        return max(self._turns[0], ready_at) if self._turns else math.inf

    def sent(self, now: float) -> None:
        self._last_sent = now
        if self._turns:
            self._turns.popleft()

    def seconds_to_book(self, waiting: int) -> float:
        if not (self._shared and self.delay and waiting) or self._turns:
            return 0
        return self.delay * min(waiting, math.ceil(_SECONDS_PER_BOOKING / self.delay))

    def booked(self, start: float, seconds: float) -> None:
        self._turns.extend(start + n * self.delay for n in range(round(seconds / self.delay)))

    def pause(self, until: float) -> None:
        self.paused_until = max(self.paused_until, until)

    def struggled(self) -> None:
        self.limit, self._successes = max(self.limit // 2, 1), 0

    def answered(self) -> None:
        if self.limit < self.most:
            self._successes += 1
            if self._successes >= _SUCCESSES_PER_STEP:
                self.limit, self._successes = self.limit + 1, 0


def back_off(failures: int) -> float:
    """Seconds to wait after this many failures in a row."""
    return float(min(2 ** min(failures - 1, 5), 30))
