"""One host's leased URLs, on their way from the queue to the spider."""

import math
from collections.abc import Callable

from sitecrawler.scheduling import events
from sitecrawler.scheduling.actions import Action, LogIn, Notice, Probe, Record, RecordProbeUrl, Release, WakeAt
from sitecrawler.scheduling.ceiling import TOO_MANY_REQUESTS
from sitecrawler.scheduling.feedback import Feedback
from sitecrawler.scheduling.health import Health, ReleasePlan
from sitecrawler.scheduling.hoststatus import HostStatus
from sitecrawler.scheduling.pace import Pace
from sitecrawler.scheduling.robots import HostRobots
from sitecrawler.scheduling.states import ONCE_SENT, Census, Fetch, HostState, UrlState
from sitecrawler.scheduling.throttle import SHORT_WAIT, ClosedFolders, Limits, Throttle, back_off
from sitecrawler.scheduling.waiting import MOST_POSTPONED, Waiting
from sitecrawler.urls.parts import site_of
from sitecrawler.urls.responses import ErrorCode, FetchError
from sitecrawler.urls.scope import SkipReason

# Asked just before a URL is sent, so that it can use all that the crawl has learnt until then.
SkipRule = Callable[[Fetch], SkipReason | None]

_MOST_THROTTLES = 5
_SECOND_LOOK = 1.1  # seconds, so that a clock has moved on
_WIDEST_WINDOW = 8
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
        self.health = Health()
        self.linked = 0  # leased URLs that links led to; sitemaps wait until there are none
        self._limits = limits
        self._skip_rule = skip_rule
        self._actions = actions
        self._robots = HostRobots(host, limits.retries, self.status, self.throttle, self.health, actions)
        self._closed_folders = ClosedFolders()
        self._told_to_wait: list[Fetch] = []  # held until a probe shows whether their Retry-After is for the whole host
        self._probe_signatures: dict[Fetch, int] = {}  # of held pages that can serve as probe URLs once trusted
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

    def robots_allow(self, url: str) -> bool:
        return self._robots.allow(url)

    def advance(self, now: float, *, hurry: bool = False, out_of_memory: bool = False) -> None:
        """Make each move that is due. `hurry` stops responses from waiting for later ones."""
        status, waiting = self.status, self.waiting
        waiting.admit_due(now)
        self.throttle.pace.keep_time(now)
        if status.state is not HostState.OPEN or self.throttle.paused_until > now:
            status.keep_pause(now, has_work=bool(waiting.due or waiting.postponed or self._told_to_wait))
            if status.state is HostState.GIVEN_UP:
                self.stop_holding()
                for fetch in waiting.take_all():
                    self.move(fetch, UrlState.PENDING)
                return
        if status.state is HostState.OPEN:
            self._approve_next(now)
        if self.health.is_holding() or self._told_to_wait:
            self._settle(hurry=hurry or out_of_memory, out_of_memory=out_of_memory)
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
                if (rules := self._robots.rules_for(fetch, now)) is None:
                    return
                fetch.error = fetch.error or rules.error
                if not fetch.patient and now < self._no_checks_until:
                    fetch.error = FetchError(ErrorCode.REFUSED, "the host asks for a pause", retry_next_run=True)
                if rules.robots and fetch.obeys_robots and not rules.robots.allows(fetch.url):
                    fetch.skip = SkipReason.ROBOTS
            if fetch.skip and not fetch.has_errback:
                self.move(due.popleft(), UrlState.SKIPPED)
            elif fetch.goes_out and (until := self._closed_folders.closed_until(fetch.url)) > now:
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
            self._actions.append(self._robots.request())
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
        fetch, signature = event.fetch, event.signature
        self.census.move(fetch, UrlState.SUSPECTED if signature.alarming else UrlState.HELD)
        self.feedback.parsed(event, now)
        if not event.failed:
            self._closed_folders.page_answered()
        if event.can_probe and not signature.alarming:
            self._probe_signatures[fetch] = signature.value
        if self.status.state is HostState.GIVEN_UP:
            self._apply(ReleasePlan(discarded=[fetch]))
        elif fetch.retry_after is not None and not fetch.patient:
            if fetch.retry_after > SHORT_WAIT:
                self._no_checks_until, self._approved = now + fetch.retry_after, None
            else:
                self.status.obey_retry_after(fetch.retry_after, now)
            self._apply(ReleasePlan([fetch]))
        elif fetch.retry_after is not None and fetch.throttles < _MOST_THROTTLES:
            self._obey_or_probe(fetch, fetch.retry_after, now)
        else:
            # After the first response of a wall, this many earlier requests can still bring their pages.
            window = 1 if self.throttle.delay else min(self.throttle.pace.recent_limit, _WIDEST_WINDOW)
            will_retry = event.failed and fetch.retries > fetch.failures
            hurry = hurry or event.is_asset
            self._apply(self.health.hold(fetch, signature, window, will_retry=will_retry, hurry=hurry))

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

    # Held responses

    def stop_holding(self) -> None:
        """Stop holding responses. Those that are in doubt are thrown away, and their URLs queued again."""
        told, self._told_to_wait = self._told_to_wait, []
        self._apply(self.health.stop_holding())
        self._apply(ReleasePlan(discarded=told))

    def _settle(self, *, hurry: bool, out_of_memory: bool) -> None:
        if self.status.state is not HostState.OPEN:
            if hurry or self.status.state is HostState.PAUSED:
                self._apply(self.health.release_unsuspected())
        elif self._told_to_wait:
            self.status.move(HostState.PROBE_DUE)
        else:
            more_to_send = self.waiting.has_more_to_send and not out_of_memory
            arriving = self.census.arriving > 0 and not out_of_memory
            plan = self.health.settle(more_to_send=more_to_send, arriving=arriving, hurry=hurry)
            self._apply(plan)
            if plan.needs_probe:
                self.status.move(HostState.PROBE_DUE)

    def _apply(self, plan: ReleasePlan) -> None:
        tried_again = [fetch for fetch in plan.trusted if fetch.refusal and self.feedback.tries_again(fetch)]
        for fetch in plan.trusted:
            if fetch in tried_again:
                continue
            if (signature := self._probe_signatures.pop(fetch, None)) is not None:
                if not self.health.probe_urls:
                    self._actions.append(RecordProbeUrl(self.host, fetch.url, signature))
                self.health.add_probe_url(fetch.url, signature)
            self.health.forget(fetch)
            self.census.move(fetch, UrlState.TRUSTED)
            self._actions.append(Release(fetch, True))
        for fetch in (*plan.discarded, *tried_again):
            self._probe_signatures.pop(fetch, None)
            self.health.forget(fetch)
            self._actions.append(Release(fetch, False))
            self.move(fetch, UrlState.QUEUED)

    def _obey_or_probe(self, fetch: Fetch, seconds: float, now: float) -> None:
        """After a Retry-After, pause the host, or hold the response until a probe shows whether others work."""
        fetch.throttles += 1
        fetch.not_before = now + seconds
        is_cheap = seconds <= SHORT_WAIT and fetch.throttles == 1
        is_paused = self.throttle.paused_until >= now + seconds / 2
        if is_cheap or is_paused or not self.health.probe_urls or not self._closed_folders.may_be_closed(fetch.url):
            self.status.obey_retry_after(seconds, now)
            self._apply(ReleasePlan(discarded=[fetch]))
        else:
            self._told_to_wait.append(fetch)

    # The answers to our own requests

    def robots_read(self, event: events.RobotsRead, now: float) -> None:
        self._robots.read(event.robots, now)

    def robots_failed(self, event: events.RobotsFailed, now: float) -> None:
        self._robots.failed(event, now)

    def probe_answered(self, event: events.ProbeAnswered, now: float) -> None:
        status, was_down = self.status, self.health.outage is not None
        self._apply(self.health.probed(event.signature))
        if self.health.probes_again:
            status.move(HostState.PROBE_DUE)
            return
        told, self._told_to_wait = self._told_to_wait, []
        if self.health.outage is None:
            if was_down and status.state is not HostState.CHECKING_LOG_IN:
                self._actions.append(Notice(f"{status.site} answers again."))
            status.move(HostState.OPEN)
            for fetch in told:
                self._postpone_alone(fetch, now)
            return
        waits = [fetch.not_before - now for fetch in told] + [event.retry_after or 0]
        if max(waits) > 0:
            status.obey_retry_after(max(waits), now)
        self._apply(ReleasePlan(discarded=told))
        self.waiting.forgive_failures()
        if event.signature.log_in and self._limits.can_log_in:
            status.log_in()
            return
        if not was_down and not event.signature.log_in:
            self.feedback.blocked(now)
        if not was_down and max(waits) <= 0:
            what = event.description
            self._actions.append(Notice(f"{status.site} is down or is blocking the crawl ({what}). Waiting for it."))
        status.back_off(event.description, now, log_in=event.signature.log_in and event.signature.is_gate)

    def _postpone_alone(self, fetch: Fetch, now: float) -> None:
        """The host is up, so only this URL waits. It fails if that would take too long or has not helped."""
        self._closed_folders.close(fetch.url, fetch.not_before)
        if fetch.not_before - now > self._limits.patience or fetch.throttles > fetch.retries:
            fetch.failures = fetch.retries
            self._apply(ReleasePlan([fetch]))
        else:
            self._apply(ReleasePlan(discarded=[fetch]))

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
