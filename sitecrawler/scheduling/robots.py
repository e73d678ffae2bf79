"""The robots.txt of each origin of one host: when to read it, and what a failure to read it means."""

from dataclasses import replace
from typing import NamedTuple

from sitecrawler.invocation import setting_name
from sitecrawler.scheduling import events
from sitecrawler.scheduling.actions import Action, Notice, ReadRobots
from sitecrawler.scheduling.health import Health
from sitecrawler.scheduling.hoststatus import HostStatus
from sitecrawler.scheduling.states import Fetch, HostState
from sitecrawler.scheduling.throttle import Throttle
from sitecrawler.urls.parts import origin_of
from sitecrawler.urls.responses import ErrorCode, FetchError
from sitecrawler.urls.robots import MAX_AGE, Robots

_UNREACHABLE_FOR = 60  # seconds for which an origin's URLs fail without a request


class OriginRules(NamedTuple):
    """An origin's rules, or the error that all its URLs fail with."""

    robots: Robots | None
    error: FetchError | None
    expires: float


class HostRobots:
    def __init__(
        self, host: int, retries: int, status: HostStatus, throttle: Throttle, health: Health, actions: list[Action]
    ) -> None:
        self._retries = retries
        self._status = status
        self._throttle = throttle
        self._health = health
        self._actions = actions
        self._by_origin: dict[str, OriginRules] = {}
        self._fetch = Fetch(0, "", host)  # the URL whose origin's robots.txt is being read

    def rules_for(self, fetch: Fetch, now: float) -> OriginRules | None:
        """Return the rules of the URL's origin. If they are unknown or old, make robots.txt due and return None."""
        rules = self._by_origin.get(origin_of(fetch.url))
        if rules and rules.expires >= now:
            return rules
        self._fetch = fetch
        self._status.move(HostState.ROBOTS_DUE)
        return None

    def allow(self, url: str) -> bool:
        """Whether the rules that have been read so far allow the URL."""
        rules = self._by_origin.get(origin_of(url))
        return not (rules and rules.robots) or rules.robots.allows(url)

    def request(self) -> ReadRobots:
        fetch, origin = self._fetch, origin_of(self._fetch.url)
        is_new = not self._has_served(origin)
        return ReadRobots(fetch.host, origin, fetch.referrer, is_new, self._throttle.delay, fetch.patient)

    def read(self, robots: Robots, now: float) -> None:
        throttle, site = self._throttle, self._status.site
        is_first = not any(rules.robots for rules in self._by_origin.values())
        source = "Crawl-delay in robots.txt" if robots.delay > throttle.delay else setting_name("DOWNLOAD_DELAY")
        throttle.delay = max(throttle.delay, robots.delay)
        if throttle.delay and is_first:
            self._actions.append(Notice(f"{site}: one request every {throttle.delay:g} s ({source})."))
        self._open(OriginRules(robots, None, now + MAX_AGE))

    def failed(self, event: events.RobotsFailed, now: float) -> None:
        """Keep the old rules, or pause and try again, or fail the origin's URLs."""
        origin, status, error = origin_of(self._fetch.url), self._status, event.error
        if event.retry_after is not None:
            status.obey_retry_after(event.retry_after, now)
        earlier = self._by_origin.get(origin)
        exists = self._has_served(origin)  # so it can only be down for a while
        hopeless = event.final or error.code in (ErrorCode.TIMEOUT, ErrorCode.CERTIFICATE) or not error.transient
        is_outage = error.code is ErrorCode.STATUS and error.transient and not self._fetch.is_offsite
        if earlier and earlier.robots:  # RFC 9309, 2.4: while it is unreachable the old one stands
            self._open(OriginRules(earlier.robots, None, now + MAX_AGE))
        elif exists or is_outage or (not hopeless and status.failures < self._retries):
            if status.failures == 1 and (exists or not error.is_unreachable):
                notice = f"{status.site}: waiting, because robots.txt cannot be read ({error.text})."
                self._actions.append(Notice(notice))
            status.back_off(f"robots.txt: {error.text}", now)
        else:
            # Some hosts fail on this one file and serve the rest.
            if not error.is_unreachable and error.code is not ErrorCode.HTTP_VERSION:
                error = replace(error, code=ErrorCode.ROBOTS, text=f"robots.txt: {error.text}")
            self._open(OriginRules(None, error, now + _UNREACHABLE_FOR))

    def _open(self, rules: OriginRules) -> None:
        self._by_origin[origin_of(self._fetch.url)] = rules
        self._status.move(HostState.OPEN)

    def _has_served(self, origin: str) -> bool:
        return any(origin_of(url) == origin for url, _ in self._health.probe_urls)
