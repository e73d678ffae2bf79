"""Telling a host's pace what each of its responses means: a time, a refusal, or the outcome of a retry."""

from http import HTTPStatus

from sitecrawler.scheduling import events
from sitecrawler.scheduling.actions import Action, RecordPace
from sitecrawler.scheduling.ceiling import TOO_MANY_REQUESTS
from sitecrawler.scheduling.responsetimes import Timing
from sitecrawler.scheduling.states import Fetch, UrlState
from sitecrawler.scheduling.throttle import Throttle

_FORBIDDEN = 403
_REST = 1  # seconds after a refusal, in which a host that counts requests has room for some again
_FIRST_FEW = 10  # a host that refuses one of its first requests does not do so for their number


class Feedback:
    def __init__(self, host: int, throttle: Throttle, actions: list[Action]) -> None:
        self._host = host
        self._throttle = throttle
        self._actions = actions
        self._responses = 0
        self._errors: list[Fetch] = []
        self._rested_at = 0.0

    def sent(self, fetch: Fetch, in_flight: int, now: float) -> None:
        fetch.sent_at, fetch.at_once, fetch.allowed = now, in_flight, self._throttle.pace.limit

    def responded(self, event: events.Responded, in_flight: int) -> None:
        fetch = event.fetch
        fetch.at_once = max(fetch.at_once, min(in_flight, fetch.allowed))
        fetch.seconds, fetch.lag = event.seconds, event.lag
        if event.is_error:
            self._errors.append(fetch)

    def places_held(self) -> int:
        """An error keeps its place until it is parsed, or a refused request would be followed by another at once."""
        if self._errors:
            self._errors = [fetch for fetch in self._errors if fetch.state is UrlState.PARSING]
        return len(self._errors)

    def parsed(self, event: events.Parsed, now: float) -> None:
        fetch, pace, status = event.fetch, self._throttle.pace, event.status
        earlier, fetch.refusal = fetch.refusal, None
        self._responses += 1
        if event.failed or (status == _FORBIDDEN and self._may_refuse_with_403(event)):
            fetch.refusal = status
            if fetch.retries and fetch.failures >= self._retries(fetch):
                pace.retried(status, has_worked=False)
            # Without a retry, nothing would show whether it was the URL's own error.
            is_checked = fetch.retries or status == TOO_MANY_REQUESTS or fetch.retry_after is not None
            if is_checked and (earlier is None or pace.ceiling.is_refusal(status)):
                self._refused(status, fetch.at_once, fetch.sent_at, now)
        elif fetch.seconds is not None:
            if earlier is not None:
                pace.retried(earlier, has_worked=True)
            pace.answered(Timing(fetch.sent_at, fetch.at_once, fetch.seconds, fetch.lag), now)
        fetch.retries_403 = fetch.refusal == _FORBIDDEN and fetch.failures < self._retries(fetch)
        self._record()

    def unleased(self, status: int, seconds: float, in_flight: int, now: float) -> None:
        """Take in the response to a request of the browser's. No retry checks it, so only 429 is a refusal."""
        at_once = max(in_flight, 1)
        if status == TOO_MANY_REQUESTS:
            self._refused(status, at_once, now - seconds, now)
        elif status < HTTPStatus.BAD_REQUEST:
            self._throttle.pace.answered(Timing(now - seconds, at_once, seconds), now)
        self._record()

    def blocked(self, now: float) -> None:
        """A probe has shown a wall or an outage. Count it as a refusal, unless its errors have just been counted."""
        if self._responses > _FIRST_FEW and now > self._rested_at + 5 * _REST:
            self._throttle.pace.blocked(now)
            self._record()

    def _refused(self, status: int, at_once: int, sent_at: float, now: float) -> None:
        if self._throttle.pace.refused(status, at_once, sent_at, now):
            self._throttle.pause(now + _REST)
            self._rested_at = now

    def _may_refuse_with_403(self, event: events.Parsed) -> bool:
        fetch, ceiling = event.fetch, self._throttle.pace.ceiling
        is_busy = self._responses > _FIRST_FEW or ceiling.is_set or ceiling.fresh_refusals() > 0
        return event.signature.alarming and (is_busy or fetch.at_once > 1 or fetch.failures > 0)

    def _retries(self, fetch: Fetch) -> int:
        """Return how many retries the URL's error gets. A 403 gets one, unless the host has been refusing requests."""
        is_doubtful = fetch.refusal == _FORBIDDEN and not self._throttle.pace.ceiling.is_set
        return min(fetch.retries, 1) if is_doubtful else fetch.retries

    def _record(self) -> None:
        if changes := self._throttle.pace.take_changes():
            self._actions.append(RecordPace(self._host, changes))
