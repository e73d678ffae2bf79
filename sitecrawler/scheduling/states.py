"""A leased URL, the states of a URL and of a host, and every legal move between them."""

from dataclasses import dataclass
from enum import IntEnum

from sitecrawler.urls.responses import FetchError
from sitecrawler.urls.scope import SkipReason


class UrlState(IntEnum):
    """Where a URL is on its way. The job stores all from QUEUED to UNCOMMITTED as "leased"."""

    PENDING = 0  # in the job, for any worker to lease
    QUEUED = 1  # leased, and waiting for its turn
    FETCHING = 2
    PARSING = 3
    HELD = 4  # its response waits until the host is trusted
    SUSPECTED = 5  # the same, for an error or what may be a wall
    TRUSTED = 6  # its response is taken to be the page's own
    RENDERING = 7
    IN_SPIDER = 8  # the callbacks and pipelines are at work
    UNCOMMITTED = 9
    DONE = 10
    SKIPPED = 11
    DEFERRED = 12  # pending, but not for this run
    WITHDRAWN = 13  # taken out of the job, as an https seed is when its http form takes its place


class HostState(IntEnum):
    """In a `_DUE` state, a request of the crawler's own waits for the host's delay. In the next, it has been sent."""

    OPEN = 0  # the only state in which pages are requested
    ROBOTS_DUE = 1
    READING_ROBOTS = 2
    PROBE_DUE = 3
    PROBING = 4  # a page that answered before is requested again
    LOG_IN_DUE = 5
    LOGGING_IN = 6
    LOG_IN_CHECK_DUE = 7
    CHECKING_LOG_IN = 8  # the first probe after a log-in
    PAUSED = 9
    GIVEN_UP = 10  # for this run


_U, _H = UrlState, HostState

# Each state, the states that may follow it, and what causes that move.
URL_MOVES: dict[UrlState, dict[UrlState, str]] = {
    _U.PENDING: {_U.QUEUED: "it is leased"},
    _U.QUEUED: {
        _U.FETCHING: "its turn has come",
        _U.SKIPPED: "robots.txt or a rule of the crawl forbids it",
        _U.DEFERRED: "its part of the site is closed for long",
        _U.PENDING: "its host is given up, or its lease is lost",
    },
    _U.FETCHING: {
        _U.PARSING: "a response or an error has come",
        _U.QUEUED: "a downloader middleware sends it again",
        _U.UNCOMMITTED: "a downloader middleware has put another request in its place",
    },
    _U.PARSING: {
        _U.HELD: "it is parsed",
        _U.SUSPECTED: "it is an error, or reads like a wall",
        _U.TRUSTED: "its outcome was known without a request",
        _U.QUEUED: "it has got a cookie by way of another host, or the run stopped on that way",
        _U.WITHDRAWN: "a seed without a scheme has no https",
    },
    _U.HELD: {_U.TRUSTED: "the host answers other URLs differently", _U.QUEUED: "it turns out to be a wall"},
    _U.SUSPECTED: {
        _U.TRUSTED: "the host answers other URLs, or the probe, as usual",
        _U.QUEUED: "it turns out to be a wall or an outage, or it said Retry-After",
    },
    _U.TRUSTED: {
        _U.RENDERING: "it needs a browser",
        _U.IN_SPIDER: "it is the URL's final response",
        _U.QUEUED: "a retry is left, it redirects to itself, a check falls back to GET, or it gets a second look",
        _U.DEFERRED: "it is a sitemap that could not be read, there is no browser, or it is a list to be compared last",
    },
    _U.RENDERING: {_U.TRUSTED: "the browser is done with it"},
    _U.IN_SPIDER: {_U.UNCOMMITTED: "Scrapy's task for the response has ended"},
    _U.UNCOMMITTED: {_U.DONE: "its transaction has committed", _U.PENDING: "its lease is lost"},
}

# Each `_DUE` state, and the state that sending its request leads to.
ONCE_SENT = {
    _H.ROBOTS_DUE: _H.READING_ROBOTS,
    _H.PROBE_DUE: _H.PROBING,
    _H.LOG_IN_DUE: _H.LOGGING_IN,
    _H.LOG_IN_CHECK_DUE: _H.CHECKING_LOG_IN,
}

HOST_MOVES: dict[HostState, dict[HostState, str]] = {
    **{due: {sent: "the host's delay has passed"} for due, sent in ONCE_SENT.items()},
    _H.OPEN: {
        _H.ROBOTS_DUE: "the next URL's robots.txt is unknown or old",
        _H.PROBE_DUE: "several responses are alike, the last one failed, or one asks for a long wait",
        _H.PAUSED: "it said Retry-After, to this worker or another",
    },
    _H.READING_ROBOTS: {_H.OPEN: "it is read or absent, or there is no such host", _H.PAUSED: "it failed"},
    _H.PROBING: {
        _H.OPEN: "the probe URL answers as before",
        _H.PROBE_DUE: "it does, but a wall may spare that one page",
        _H.PAUSED: "the probe URL gets the wall or the error too",
        _H.LOG_IN_DUE: "the probe URL gets a log-in page",
    },
    _H.LOGGING_IN: {_H.LOG_IN_CHECK_DUE: "the log-in worked", _H.GIVEN_UP: "it was refused"},
    _H.CHECKING_LOG_IN: {
        _H.OPEN: "the probe URL answers as before",
        _H.PAUSED: "the probe URL gets another wall or an error",
        _H.GIVEN_UP: "the probe URL gets a log-in page again",
    },
    _H.PAUSED: {
        **dict.fromkeys((_H.OPEN, _H.ROBOTS_DUE, _H.PROBE_DUE), "the time is up, and it tries again"),
        _H.GIVEN_UP: "the wait would pass `outage_patience`",
    },
    _H.GIVEN_UP: {},
}


class IllegalMoveError(Exception):
    """A bug: a move that is not in the tables."""

    def __init__(self, name: str, old: IntEnum, new: IntEnum) -> None:
        super().__init__(f"{name} cannot go from {old.name} to {new.name}")


@dataclass(eq=False, slots=True)
class Fetch:
    """A leased URL. The first fields describe it, and the others are changed by `scheduling` alone."""

    key: int
    url: str
    host: int
    priority: int = 0
    referrer: str | None = None
    linked: bool = True  # False for sitemaps and the pages that only they list
    needs_request: bool = True  # False for a file that is known by its name
    obeys_robots: bool = True
    has_errback: bool = False  # then the errback must hear of it if it is skipped
    patient: bool = True  # False for a link check, which does not wait for a host that asks us to
    is_offsite: bool = False  # a sitemap or a file on a host that is not crawled
    retries: int = 0  # how many it may have
    crashes: int = 0  # how often a worker died while it held the lease
    not_before: float = 0

    state: UrlState = UrlState.PENDING
    error: FetchError | None = None  # known without asking the host
    skip: SkipReason | None = None  # likewise
    sends: int = 0
    sent_at: float = 0
    at_once: int = 0  # the most requests that were in flight to its host with the last one, itself included
    allowed: int = 0  # how many might be, when it was sent
    seconds: float | None = None  # until the last response began, if one came from the network
    lag: float = 0  # as much of that as our own busy CPU may have caused
    refusal: int | None = None  # the status of its last error that may have been a refusal; 0 for no response
    retries_403: bool = False  # its last response is a 403 that may be for the pace, so it is retried like a 503
    failures: int = 0
    throttles: int = 0  # how often it was answered with Retry-After
    retry_after: float | None = None  # of the last response
    order: int = 0  # of the last response, among those of its host
    recoveries: int = 0  # how often its host had come back from an outage when it was sent
    size: int = 0  # of the last response, in bytes
    lease_lost: bool = False

    @property
    def goes_out(self) -> bool:
        """Whether a request reaches the network. If not, Scrapy only passes on the outcome that is known."""
        return self.needs_request and self.error is None and self.skip is None


class Census:
    """How many URLs are in each state. Each host has one, which also counts towards the whole crawl's."""

    def __init__(self, whole: "Census | None" = None) -> None:
        self.counts = [0] * len(UrlState)
        self._whole = whole.counts if whole else [0] * len(UrlState)

    def move(self, fetch: Fetch, new: UrlState) -> None:
        old = fetch.state
        if new not in URL_MOVES.get(old, ()):
            raise IllegalMoveError(fetch.url, old, new)
        fetch.state = new
        for counts in (self.counts, self._whole):
            counts[old] -= 1
            counts[new] += 1

    @property
    def in_hand(self) -> int:
        """How many leased URLs have no outcome yet."""
        return sum(self.counts[_QUEUED:_UNCOMMITTED])

    @property
    def in_flight(self) -> int:
        """Requests, and pages in the browser, whose scripts talk to the host too."""
        return self.counts[_FETCHING] + self.counts[_RENDERING]

    @property
    def fetching(self) -> int:
        return self.counts[_FETCHING]

    @property
    def arriving(self) -> int:
        """How many responses are being downloaded or parsed, and so will soon be held."""
        return self.counts[_FETCHING] + self.counts[_PARSING]

    @property
    def at_risk(self) -> int:
        """The pages that a crash would make us fetch again, apart from those in flight."""
        counts = self.counts
        return counts[_PARSING] + counts[_HELD] + counts[_TRUSTED] + counts[_IN_SPIDER] + counts[_UNCOMMITTED]


# Looking a member up on its enum is slow, and these are read several times for each page.
_QUEUED, _FETCHING, _PARSING, _HELD = UrlState.QUEUED, UrlState.FETCHING, UrlState.PARSING, UrlState.HELD
_TRUSTED, _RENDERING = UrlState.TRUSTED, UrlState.RENDERING
_IN_SPIDER, _UNCOMMITTED = UrlState.IN_SPIDER, UrlState.UNCOMMITTED
