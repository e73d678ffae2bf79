"""One host's pace: the lower of what its response times and its refusals allow, shared out among a job's workers."""

from typing import NamedTuple

from sitecrawler.scheduling.ceiling import Ceiling, StoredCeiling
from sitecrawler.scheduling.responsetimes import ResponseTimes, Timing

MOST_AT_ONCE = 32

_SHORT_CRAWL = 4  # requests at a time
_URLS_FOR_EACH = 16  # a further request at a time takes this many known URLs
_WORTH_TELLING = 50  # responses at a lowered pace
_SECONDS_TO_FOLLOW = 0.6  # for the other workers, who read the job four times a second


class StoredPace(NamedTuple):
    """What a job keeps of a host's pace. The numbers are those of all workers together."""

    at_once: int | None = None
    urls: int | None = None
    ceiling: StoredCeiling | None = None


class Pace:
    """With `is_fixed`, the user has chosen `most`, and only refusals lower it."""

    def __init__(self, most: int, *, is_fixed: bool) -> None:
        self.most, self.is_fixed = most, is_fixed
        self.times = ResponseTimes()
        self.ceiling = Ceiling()
        self.urls = 0  # that the crawl has found on the host
        self._answered = self._held_down = 0
        self._workers = 1
        self._leads = True  # one worker raises the pace, and the others follow it
        self._stored_at_once: int | None = None
        self._stored_ceiling: StoredCeiling | None = None
        self.limit = 0  # this worker's requests at a time
        self.interval = 0.0  # the least seconds between this worker's requests
        self._share_out()

    @property
    def recent_limit(self) -> int:
        """How many requests may still be in flight from before the latest change."""
        return self.most if self.is_fixed else max(self.times.settled, _SHORT_CRAWL)

    def choose(self, most: int, *, is_fixed: bool) -> None:
        self.most, self.is_fixed = most, is_fixed
        self._share_out()

    def answered(self, timing: Timing, now: float) -> None:
        self._answered += 1
        self._held_down += self.times.is_at_capacity or self.ceiling.is_set
        is_full, timing = timing.at_once >= self.limit, timing._replace(at_once=timing.at_once * self._workers)
        self.ceiling.accepted(timing.at_once + self._workers - 1, may_rise=self._leads)
        if self._leads and not self.is_fixed:
            proven = max(max(self.urls, self._answered) // _URLS_FOR_EACH, _SHORT_CRAWL, self._workers)
            most = int(min(self.most, proven, self.ceiling.at_once))
            self.times.add(timing, now, most=most, is_full=is_full)
        self._share_out()

    def refused(self, status: int, at_once: int, sent_at: float, now: float) -> bool:
        """Returns whether the host needs a rest."""
        needs_rest = self.ceiling.refused(status, at_once * self._workers, sent_at, now, workers=self._workers)
        self._share_out()
        return needs_rest

    def blocked(self, now: float) -> None:
        """The host shows a wall in place of its pages, which may be how it refuses."""
        self.ceiling.lower(self.limit * self._workers, now, workers=self._workers)
        self._share_out()

    def retried(self, status: int, *, has_worked: bool) -> None:
        self.ceiling.retried(status, has_worked=has_worked)
        self._share_out()

    def keep_time(self, now: float) -> None:
        if self.times.trial_ends_at <= now:
            self.times.end_trial(now)
            self._share_out()

    def take_changes(self) -> StoredPace | None:
        """Return the parts that have changed since the job last had them."""
        at_once = self.times.at_once if self._workers > 1 else self.times.settled
        ceiling = self.ceiling.to_store() if self._stored_ceiling or self.ceiling.is_set else None
        has_moved = at_once != self._stored_at_once and self._leads and not self.is_fixed
        if not has_moved and ceiling == self._stored_ceiling:
            return None
        changed = None if ceiling == self._stored_ceiling else ceiling
        self._stored_at_once, self._stored_ceiling = at_once, ceiling
        return StoredPace(at_once, self.urls, changed) if has_moved else StoredPace(ceiling=changed)

    def recall(self, stored: StoredPace, workers: int, *, leads: bool) -> None:
        """Take in what earlier runs or other workers have learnt."""
        self._workers, self._leads = workers, leads
        self.times.settling = _SECONDS_TO_FOLLOW * (workers > 1)
        if stored.at_once and (not leads or not self._answered):
            self.times.set(stored.at_once)
            self.urls = max(self.urls, stored.urls or 0)
            self._stored_at_once = stored.at_once
        if stored.ceiling and stored.ceiling != self._stored_ceiling:
            self.ceiling.recall(stored.ceiling)
            self._stored_ceiling = stored.ceiling
        self._share_out()

    def reason(self) -> str:
        """How the host has held the crawl down, as the end of a sentence. Empty if it has not, or only briefly."""
        interval, at_once = self.ceiling.interval, self.ceiling.at_once
        if self._held_down < _WORTH_TELLING:
            return ""
        if interval:
            rate = f"{1 / interval:.1f} requests a second" if interval < 1 else f"one request every {interval:.1f} s"
            return f"refused some requests, so the crawl kept to {rate}"
        if at_once < self.most and (self.is_fixed or at_once <= self.times.settled):
            return f"refused some requests, so the crawl kept to {at_once:.0f} at a time"
        if self.times.is_at_capacity:
            return f"slowed down under more requests, so the crawl kept to about {self.times.settled} at a time"
        return ""

    def _share_out(self) -> None:
        own = self.most if self.is_fixed else min(self.times.at_once, self.most) / self._workers
        self.limit = max(int(min(own, self.ceiling.at_once / self._workers)) - self.ceiling.fresh_refusals(), 1)
        self.interval = self.ceiling.interval * self._workers
