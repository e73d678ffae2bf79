"""How many requests at a time a host serves without a queue, found from its response times.

It starts low and rises while the times stay flat. When they grow, either our requests are queueing or the host is
slow for reasons of its own. A trial at a quarter of the number tells which: only our own queue shrinks with it.
"""

import math
from collections import deque
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

START = 2

_LEAST_SAMPLES = 6
_MANY_SAMPLES = 24  # enough to have met the slow pages of an uneven host
_UNNOTICED = 0.02  # seconds added to every time, so that 1 ms against 3 ms is no queue
_STANDARD_ERRORS = 2.3  # a smaller difference between two sets of times may be chance
_TIMES_PER_STEP = 2.5  # a number is kept for so many mean response times, since the slow pages come late
_SLOW = 3  # a slow page takes this many times the median
_SLOW_TOLERATED = 1.7  # such pages are few, so their times say less
_LONGEST_PATIENCE = 512
_RESPONSES_BETWEEN_TRIALS = 4000  # a host that has become quicker could hide a queue


class Timing(NamedTuple):
    sent_at: float
    at_once: int  # the requests that were in flight to the host with this one, itself included
    seconds: float  # until the response began
    lag: float = 0  # as much of that as our own busy CPU may have caused


class _Trial(NamedTuple):
    """What is compared with the times at the lower number."""

    allowed: int  # the number before the trial
    at_once: float  # how many of those were in use
    times: Sequence[float]
    calm: Sequence[float]  # the earlier times at low numbers


class ResponseTimes:
    def __init__(self) -> None:
        self.at_once = START
        self.settling = 0.0  # how many seconds the other workers need to follow a change
        self._by_number: dict[int, deque[float]] = {}  # the latest times with so many requests at once
        self._recent: deque[Timing] = deque(maxlen=96)  # since `at_once` last changed
        self._count = self._since_trial = 0
        self._patience = _LEAST_SAMPLES  # responses before the next rise
        self._has_risen = False  # since a queue was last met
        self._ignored_before = -math.inf  # requests sent earlier met the queue of a higher number
        self._queued_at, self._slowest = 0, 0.0  # when a queue was last met: the number, and the longest time
        self._first_sent_at = math.inf  # of the recent ones
        self._heard_at = 0.0
        self._trial: _Trial | None = None

    @property
    def settled(self) -> int:
        """The number that holds outside trials."""
        return self._trial.allowed if self._trial else self.at_once

    @property
    def is_at_capacity(self) -> bool:
        """Whether about this many have made requests queue."""
        return self.settled <= self._queued_at

    @property
    def trial_ends_at(self) -> float:
        """A stuck request or a long download must not hold the host at the lower number."""
        return self._heard_at + max(3 * max(self._trial.times), 1) if self._trial else math.inf

    def add(self, timing: Timing, now: float, *, most: int, is_full: bool) -> None:
        """Take in a response. `is_full` says that all the allowed requests are in use, so that more would help."""
        self._heard_at = now
        if timing.sent_at < self._ignored_before:
            return
        self._recent.append(timing)
        self._count += 1
        if self._count == 1:
            self._first_sent_at = now - timing.seconds
        self._since_trial += 1
        times = self._by_number.get(timing.at_once)
        if times is None:
            times = self._by_number[timing.at_once] = deque(maxlen=2 * _MANY_SAMPLES)
        times.append(timing.seconds + _UNNOTICED)
        if self._trial:
            slowest, typical = max(self._trial.times), median(self._trial.times)
            is_enough = self._count >= (_MANY_SAMPLES if slowest > _SLOW * typical else _LEAST_SAMPLES + 2)
            if is_enough and now - self._first_sent_at >= slowest:
                self.end_trial(now)
        elif self._count % max(_LEAST_SAMPLES, self.at_once // 2) == 0:
            self._decide(now, most if is_full else 0)

    def set(self, at_once: int) -> None:
        self.at_once, self._count, self._trial = at_once, 0, None
        self._recent.clear()

    def end_trial(self, now: float) -> None:
        assert self._trial is not None
        trial, lower = self._trial, [timing.seconds + _UNNOTICED for timing in self._recent]
        if len(lower) < _LEAST_SAMPLES:
            self.set(max(trial.allowed // 2, START))
            return
        is_as_before = bool(trial.calm) and _slowdown(lower, trial.calm, max(self.at_once, START), errors=1) == 1
        if trial.calm and not is_as_before and self.at_once > START:  # even this many may be queueing
            self._begin_trial(trial, self.at_once, now)
        elif (slowdown := _slowdown(trial.times, [*lower, *trial.calm] if is_as_before else lower, trial.at_once)) > 1:
            # Past the host's capacity, its times grow in step with the number of requests (Little's law).
            self.set(max(min(round(trial.at_once / slowdown), trial.allowed - 1), 1))
            self._queued_at, self._slowest = trial.allowed, max(trial.times)
            self._patience = min(max(self._patience * (4 if self._has_risen else 1), 32), _LONGEST_PATIENCE)
            self._has_risen = False
        else:
            self.set(trial.allowed)

    def _begin_trial(self, trial: _Trial, at_once: float, now: float) -> None:
        self.set(max(int(at_once) // 4, 1))
        self._ignored_before, self._heard_at, self._since_trial = now + self.settling, now, 0
        self._trial = trial
        self._by_number.clear()

    def _decide(self, now: float, most: int) -> None:
        at_once = fmean(timing.at_once for timing in self._recent)
        times = [max(timing.seconds - timing.lag, 0) + _UNNOTICED for timing in self._recent]
        calm: list[float] = []  # the times at the lowest numbers
        for number in sorted(self._by_number):
            if number <= at_once * 0.75 and len(calm) < 2 * _MANY_SAMPLES:
                calm += self._by_number[number]
        is_known = len(calm) >= _LEAST_SAMPLES
        # A number that has long been fine is looked at again and again, so chance has more tries.
        errors = _STANDARD_ERRORS * (1.4 if self._count > len(times) else 1)
        if is_known and _slowdown(times, calm, at_once, errors) > 1:
            self._begin_trial(_Trial(self.at_once, at_once, times, calm), at_once, now)
        elif at_once > START + 0.5 and (not is_known or self._since_trial > _RESPONSES_BETWEEN_TRIALS):
            self._begin_trial(_Trial(self.at_once, at_once, times, ()), at_once, now)
        elif self._count >= self._patience and self.at_once < most:
            if now - self._first_sent_at < _TIMES_PER_STEP * max(fmean(times), self._slowest):
                return
            self.set(min(math.ceil(self.at_once * 1.5), most))
            if self._has_risen:  # twice in a row, so the host has more room than it had
                self._patience = max(self._patience // 4, _LEAST_SAMPLES)
            self._has_risen = True


def _slowdown(times: Sequence[float], calm: Sequence[float], at_once: float, errors: float = _STANDARD_ERRORS) -> float:
    """How many times slower than the `calm` ones these are, if that is a queue that visitors would feel. Else 1."""
    tolerated = 1 / (1 - max(0.5 / max(at_once, 1), 1 / 7))  # half a request may be waiting, or a seventh of many
    # Behind a cache, most pages stay fast while the few that reach the server queue.
    bound = _SLOW * median(calm)
    slow, calm_slow = [time for time in times if time > bound], [time for time in calm if time > bound]
    of_slow = _proven_ratio(slow, calm_slow, _SLOW_TOLERATED, errors) if len(slow) > 1 and calm_slow else 1
    return max(_proven_ratio(times, calm, tolerated, errors), of_slow)


def _proven_ratio(times: Sequence[float], calm: Sequence[float], tolerated: float, errors: float) -> float:
    """The ratio of the geometric means, or 1 if it is tolerated or may be chance."""
    ratio = math.exp(_mean_log(times) - _mean_log(calm))
    error = max(_spread(times), _spread(calm)) * math.sqrt(1 / len(times) + 1 / len(calm))
    return ratio if ratio > max(math.exp(errors * error), tolerated) else 1


def _mean_log(times: Sequence[float]) -> float:
    return fmean(map(math.log, times))


def _spread(times: Sequence[float]) -> float:
    mean = _mean_log(times)
    return math.sqrt(fmean([(math.log(time) - mean) ** 2 for time in times]))
