"""One host's leased URLs: which is sent next, and when. `holding.py` decides on their responses."""

import math
from collections.abc import Callable

from sitecrawler.scheduling import events
from sitecrawler.scheduling.actions import Action, LogIn, Probe, Record, Release, WakeAt
from sitecrawler.scheduling.ceiling import TOO_MANY_REQUESTS
from sitecrawler.scheduling.feedback import Feedback
from sitecrawler.scheduling.holding import HeldResponses
from sitecrawler.scheduling.hoststatus import HostStatus
from sitecrawler.scheduling.pace import Pace
from sitecrawler.scheduling.robots import HostRobots
from sitecrawler.scheduling.states import ONCE_SENT, Census, Fetch, HostState, UrlState
from sitecrawler.scheduling.throttle import SHORT_WAIT, Limits, Throttle, back_off
from sitecrawler.scheduling.waiting import MOST_POSTPONED, Waiting
from sitecrawler.urls.parts import site_of
from sitecrawler.urls.responses import ErrorCode, FetchError
from sitecrawler.urls.scope import SkipReason

# Asked just before a URL is sent, so that it can use all that the crawl has learnt until then.
SkipRule = Callable[[Fetch], SkipReason | None]

_SECOND_LOOK = 1.1  # seconds, so that a clock has moved on
_ENDS = frozenset({UrlState.PENDING, UrlState.UNCOMMITTED, UrlState.SKIPPED, UrlState.DEFERRED, UrlState.WITHDRAWN})


class HostQueue:
    """The dispatcher calls the method that is named after an event, and then `advance`."""

    def __init__(self, host: int, limits: Limits, skip_rule: SkipRule, whole: Census, actions: list[Action]) -> None:
        self.host = host
        self.census = Census(whole)
        self.waiting = Waiting()
        self.throttle = Throttle(Pace(limits.per_host, is_fixed=limits.is_fixed), limits.delay, shared=limits.shared)
        self.feedback = Feedback(host, self.throttle, actions)
        self.status = HostStatus(host, self.throttle, limits.patience, actions)
        self.held = HeldResponses(self.status, self.throttle, limits, actions, self._release)
        self.health = self.held.health
        self.robots = HostRobots(host, limits.retries, self.status, self.throttle, self.health, actions)
        self.linked = 0  # leased URLs that links led to; sitemaps wait until there are none
        self._limits = limits
        self._skip_rule = skip_rule
        self._actions = actions
        self._approved: Fetch | None = None  # the first in the queue, once it has passed `_approve_next`
        self._responses = 0
        self._no_checks_until = 0.0  # a link check does not wait out a long Retry-After, and is not sent during one
        self._wake_at = math.inf

    # Sending

    def next_in_turn(self, now: float) -> Fetch | None:
        fetch, due = self._approved, self.waiting.due
        if fetch is None or self.status.state is not HostState.OPEN or not due or due[0] is not fetch:
            return None
        has_room = self.census.in_flight + self.feedback.places_held() < self.throttle.pace.limit
        return fetch if has_room and (not fetch.goes_out or self.throttle.turn_at(now) <= now) else None

    def send(self, fetch: Fetch, now: float) -> None:
        self.waiting.due.popleft()
        self.waiting.recently_sent += 1
        self._approved = None
        self.census.move(fetch, UrlState.FETCHING)
        fetch.sends += 1
        self.feedback.sent(fetch, self.census.in_flight, now)
        fetch.recoveries = self.health.recoveries
        if fetch.goes_out:
            self.throttle.sent(now)

    def book_turn(self, now: float, pause: float | None = None) -> float | None:
        """Give the next turn to a request that has no lease, such as a pager's, and return the seconds until then.

        `pause` is given if the host has asked the last one to slow down. None is returned if it asks for too long.
        """
        if pause is not None:
            self.feedback.unleased(TOO_MANY_REQUESTS, 0, self.census.in_flight, now)
            self.status.obey_retry_after(pause, now)
        if self.throttle.paused_until - now > self._limits.patience:
            return None
        self.throttle.sent(turn := max(now, self.throttle.ready_at()))
        return turn - now

    def advance(self, now: float, *, hurry: bool = False, out_of_memory: bool = False) -> None:
        """Make each move that is due. `hurry` stops responses from waiting for later ones."""
        status, waiting, held = self.status, self.waiting, self.held
        waiting.admit_due(now)
        self.throttle.pace.keep_time(now)
        if status.state is not HostState.OPEN or self.throttle.paused_until > now:
            status.keep_pause(now, has_work=bool(waiting.due or waiting.postponed or held.told_to_wait))
            if status.state is HostState.GIVEN_UP:
                self.give_back()
                return
        if status.state is HostState.OPEN:
            self._approve_next(now)
        if self.health.is_holding() or held.told_to_wait:
            held.settle(
                more_to_send=waiting.has_more_to_send and not out_of_memory,
                arriving=self.census.arriving > 0 and not out_of_memory,
                hurry=hurry or out_of_memory,
            )
        if status.state is HostState.OPEN and self._approved is None:
            waiting.admit_due(now)
            self._approve_next(now)
        if status.state in ONCE_SENT and self.throttle.ready_at() <= now:
            self._send_own_request(now)
        self._set_alarm(now)

    def _approve_next(self, now: float) -> None:
        """Skip the URLs at the front of the queue that may not be sent, until one may."""
        due = self.waiting.due
        while due and (fetch := due[0]) is not self._approved:
            fetch.skip = self._skip_rule(fetch)
            if not fetch.skip:
                if (rules := self.robots.rules_for(fetch, now)) is None:
                    return
                fetch.error = fetch.error or rules.error
                if not fetch.patient and now < self._no_checks_until:
                    fetch.error = FetchError(ErrorCode.REFUSED, "the host asks for a pause", retry_next_run=True)
                if rules.robots and fetch.obeys_robots and not rules.robots.allows(fetch.url):
                    fetch.skip = SkipReason.ROBOTS
            if fetch.skip and not fetch.has_errback:
                self.move(due.popleft(), UrlState.SKIPPED)
            elif fetch.goes_out and (until := self.held.closed_folders.closed_until(fetch.url)) > now:
                fetch.not_before = until
                if until - now > self._limits.patience or self.waiting.postponed >= MOST_POSTPONED:
                    self.move(due.popleft(), UrlState.DEFERRED)
                else:
                    self.waiting.postpone(due.popleft())
            else:
                self._approved = fetch

    def _send_own_request(self, now: float) -> None:
        """Ask for the robots.txt, the log-in or the probe that is due."""
        state = self.status.state
        if state is HostState.ROBOTS_DUE:
            self._actions.append(self.robots.request())
        elif state is HostState.LOG_IN_DUE:
            self._actions.append(LogIn(self.host))
        else:
            self._actions.append(Probe(self.host, self.health.probe_urls[0][0]))
        self.status.move(ONCE_SENT[state])
        self.throttle.sent(now)

    def _set_alarm(self, now: float) -> None:
        when = self.waiting.next_due
        if self.status.state is not HostState.OPEN:
            has_work = self.census.in_hand or self.waiting.may_have_more
            if has_work and self.status.state not in ONCE_SENT.values():
                when = min(when, self.throttle.ready_at())
        elif self.waiting.due:
            when = min(when, self.throttle.pace.times.trial_ends_at)
            if self.throttle.spacing and (turn := self.throttle.turn_at(now)) > now:
                when = min(when, turn)
        if when != self._wake_at and when < math.inf:
            self._actions.append(WakeAt(self.host, when))
        self._wake_at = when

    # A URL's moves

    def move(self, fetch: Fetch, state: UrlState) -> None:
        self.census.move(fetch, state)
        if state is UrlState.QUEUED:
            if fetch.lease_lost or self.status.state is HostState.GIVEN_UP:
                self.move(fetch, UrlState.PENDING)
            elif fetch.sends or fetch.not_before:
                self.waiting.postpone(fetch)
            else:
                self.waiting.add(fetch)
        elif state in _ENDS:
            self._approved = None if fetch is self._approved else self._approved
            self.linked -= fetch.linked
            if not self.linked and (fetch.linked or not self.census.in_hand):
                self.waiting.work_found(None)  # the last claim may have stopped short of the sitemaps' URLs
            if fetch.lease_lost and state is UrlState.UNCOMMITTED:
                self.census.move(fetch, UrlState.PENDING)
            self._actions.append(Record(fetch))

    def give_back(self) -> None:
        """Return the URLs that wait, and those whose responses are in doubt, to the job."""
        self.held.release_all()
        for fetch in self.waiting.take_all():
            self.move(fetch, UrlState.PENDING)

    def _release(self, fetch: Fetch, is_trusted: bool) -> None:
        self._actions.append(Release(fetch, is_trusted))
        self.move(fetch, UrlState.TRUSTED if is_trusted else UrlState.QUEUED)

    def leased(self, event: events.Leased, now: float) -> None:
        self.waiting.claiming = False
        if event.more:
            self.waiting.work_found(None)
        for fetch in event.fetches:
            if not self.status.site:
                self.status.site = site_of(fetch.url)
                most, is_fixed, self.throttle.delay = self._limits.of_site(self.status.site)
                self.throttle.pace.choose(most, is_fixed=is_fixed)
            self.linked += fetch.linked
            self.move(fetch, UrlState.QUEUED)

    def responded(self, event: events.Responded, now: float) -> None:
        fetch = event.fetch
        self.feedback.responded(event, self.census.in_flight)
        self.census.move(fetch, UrlState.PARSING)
        fetch.order = self._responses = self._responses + 1
        fetch.size, fetch.retry_after = event.size, event.retry_after
        if event.retry_after is not None:
            self.throttle.pause(now + min(event.retry_after, 1))  # `parsed` decides on the rest of the wait

    def parsed(self, event: events.Parsed, now: float, *, hurry: bool) -> None:
        fetch = event.fetch
        self.census.move(fetch, UrlState.SUSPECTED if event.signature.alarming else UrlState.HELD)
        self.feedback.parsed(event, now)
        if not fetch.patient and fetch.retry_after is not None and fetch.retry_after > SHORT_WAIT:
            self._no_checks_until, self._approved = now + fetch.retry_after, None
        self.held.add(event, now, hurry=hurry)

    def rendered(self, event: events.Rendered, now: float) -> None:
        for status, seconds in event.answers:
            self.feedback.unleased(status, seconds, self.census.in_flight, now)
        self.throttle.charge(len(event.answers), now)

    def look_again(self, event: events.LookAgain, now: float) -> None:
        event.fetch.not_before = now + _SECOND_LOOK
        self.move(event.fetch, UrlState.QUEUED)

    def retry(self, event: events.Retry, now: float) -> None:
        event.fetch.failures += 1
        event.fetch.not_before = now + back_off(event.fetch.failures)
        self.move(event.fetch, UrlState.QUEUED)

    # The answers to our own requests

    def robots_read(self, event: events.RobotsRead, now: float) -> None:
        self.robots.read(event.robots, now)

    def robots_failed(self, event: events.RobotsFailed, now: float) -> None:
        self.robots.failed(event, now)

    def probe_answered(self, event: events.ProbeAnswered, now: float) -> None:
        was_down = self.health.outage is not None
        self.held.probe_answered(event, now)
        if self.health.outage is not None:
            self.waiting.forgive_failures()
            if not was_down and not event.signature.log_in:
                self.feedback.blocked(now)

    def logged_in(self, event: events.LoggedIn, now: float) -> None:
        if event.refusal:
            self.status.give_up(event.refusal)
        else:
            self.status.move(HostState.LOG_IN_CHECK_DUE)

    def recalled(self, event: events.Recalled, now: float) -> None:
        self.throttle.pause(now + event.paused_for)
        self.throttle.pace.recall(event.pace, event.workers, leads=event.leads)
        if event.probe_url and not self.health.probe_urls:
            self.health.add_probe_url(*event.probe_url)

    def booked(self, event: events.Booked, now: float) -> None:
        self.throttle.booked(now + event.wait, event.seconds)

    def woken(self, event: events.Woken, now: float) -> None:
        self._wake_at = math.inf
