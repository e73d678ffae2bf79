"""The robots.txt of each origin of one host: when to read it, and what a failure to read it means."""

from dataclasses import replace
from typing import NamedTuple

from sitecrawler.urls import robots as robots_txt
from sitecrawler.urls.responses import ErrorCode, FetchError
from sitecrawler.urls.robots import Robots

_UNREACHABLE_FOR = 60


class Rules(NamedTuple):
    """An origin's rules, or the error that all its URLs fail with."""

    robots: Robots | None
    error: FetchError | None
    expires: float


class RobotsRules:
    def __init__(self, retries: int) -> None:
        self._retries = retries
        self._by_origin: dict[str, Rules] = {}

    @property
    def has_any(self) -> bool:
        return any(rules.robots for rules in self._by_origin.values())

    def current(self, origin: str, now: float) -> Rules | None:
        rules = self._by_origin.get(origin)
        return rules if rules and rules.expires >= now else None

    def read(self, origin: str, robots: Robots, now: float) -> None:
        self._by_origin[origin] = Rules(robots, None, now + robots_txt.MAX_AGE)

    def failed(self, origin: str, error: FetchError, now: float, *, failures: int, exists: bool, final: bool) -> bool:
        """Returns whether that settles the origin. If not, it is asked again after a pause.

        `exists` says that the origin has served a page, so that it can only be down for a while.
        """
        earlier = self._by_origin.get(origin)
        if earlier and earlier.robots:
            self.read(origin, earlier.robots, now)  # RFC 9309, 2.4: while it is unreachable the old one stands
            return True
        hopeless = final or error.code in (ErrorCode.TIMEOUT, ErrorCode.CERTIFICATE) or not error.transient
        is_outage = error.code is ErrorCode.STATUS and error.transient
        if exists or is_outage or not (hopeless or failures > self._retries):
            return False
        # Some hosts fail on this one file and serve the rest.
        if not error.is_unreachable and error.code is not ErrorCode.HTTP_VERSION:
            error = replace(error, code=ErrorCode.ROBOTS, text=f"robots.txt: {error.text}")
        self._by_origin[origin] = Rules(None, error, now + _UNREACHABLE_FOR)
        return True
