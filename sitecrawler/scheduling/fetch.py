"""A leased URL, as scheduling sees it."""

from dataclasses import dataclass

from sitecrawler.scheduling.states import URL_MOVES, IllegalMoveError, UrlState
from sitecrawler.urls.responses import FetchError
from sitecrawler.urls.scope import Skip


@dataclass(eq=False, slots=True)
class Fetch:
    """The first fields describe the URL. The others are changed by `scheduling` alone."""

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
    retries: int = 0  # how many it may have
    crashes: int = 0  # how often a worker died while it held the lease
    not_before: float = 0

    state: UrlState = UrlState.PENDING
    error: FetchError | None = None  # known without asking the host
    skip: Skip | None = None  # likewise
    sends: int = 0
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
        """The URLs whose outcome is still open."""
        return sum(self.counts[_QUEUED:_UNCOMMITTED])

    @property
    def in_flight(self) -> int:
        """Requests, and pages in the browser, whose scripts talk to the host too."""
        return self.counts[_FETCHING] + self.counts[_RENDERING]

    @property
    def arriving(self) -> int:
        """The responses that are on their way to being held."""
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
