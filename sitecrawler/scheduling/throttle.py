"""How soon, and how many at a time, requests may be sent: by the settings, and by what each host asks for."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from sitecrawler.scheduling.pace import MOST_AT_ONCE, Pace
from sitecrawler.urls.parts import path_of

# From this many crashes on, a URL is fetched alone, so that a page which kills the crawler is told from the others.
SUSPECT = 2
MOST_CRASHES = 6
_SECONDS_PER_BOOKING = 0.5
SHORT_WAIT = 5  # seconds; obeying a Retry-After this short costs less than a probe to see what it applies to

_MOST_FOLDERS_IN_A_ROW = 3


@dataclass(frozen=True)
class Limits:
    """The settings that scheduling keeps to."""

    total: float = math.inf  # requests at a time
    per_host: int = MOST_AT_ONCE
    is_fixed: bool = False  # the user chose `per_host`, so each host starts with that many
    delay: float = 0
    # By host name: a delay of its own, and perhaps a concurrency, as in Scrapy's DOWNLOAD_SLOTS.
    slots: Mapping[str, tuple[int | None, float]] = field(default_factory=dict)
    retries: int = 2  # for robots.txt; each URL has a count of its own
    patience: float = 600  # seconds to wait for a host that is down
    # Sending stops while this many fetched pages are uncommitted, which bounds what a crash fetches again.
    at_risk: int = 46
    held_bytes: float = math.inf  # Scrapy stops sending when responses fill its memory, so those held must not
    shared: bool = False  # other workers crawl the same hosts
    can_log_in: bool = False

    def of_site(self, site: str) -> tuple[int, bool, float]:
        """One host's most requests at a time, whether the user chose that number, and its delay."""
        hostname = site.partition(":")[0]
        own, delay = self.slots.get(hostname) or self.slots.get("www." + hostname) or (None, self.delay)
        return own or self.per_host, self.is_fixed or own is not None, delay


class Throttle:
    """When one host may get its next request. Workers of a shared job keep its delay by booking turns."""

    def __init__(self, pace: Pace, delay: float, *, shared: bool) -> None:
        self.pace = pace
        self.delay = delay  # from the settings or robots.txt
        self.paused_until = 0.0
        self._shared = shared
        self._last_sent = -math.inf
        self._turns: deque[float] = deque()  # with other workers, when this one may send

    @property
    def spacing(self) -> float:
        """The least seconds between two of this worker's requests."""
        return max(self.delay, self.pace.interval)

    def ready_at(self) -> float:
        return max(self.paused_until, self._last_sent + self.spacing)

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
        # A timer rings a little late, which must not add up. But no gap may be shorter than the delay.
        credit = max(min(self.pace.interval / 5, self.pace.interval - self.delay), 0)
        self._last_sent = max(min(now, self.ready_at()), now - credit)
        if self._turns:
            self._turns.popleft()

    def charge(self, requests: int, now: float) -> None:
        """Make up for requests that did not wait for a turn, so that the rate which the host accepts is kept."""
        if requests and self.pace.interval:
            self._last_sent = max(self._last_sent, now - self.pace.interval) + requests * self.pace.interval

    def seconds_to_book(self, waiting: int) -> float:
        """How much of the host's time to book in the job, for this many queued URLs."""
        if not (self._shared and self.delay and waiting) or self._turns:
            return 0
        return self.delay * min(waiting, math.ceil(_SECONDS_PER_BOOKING / self.delay))

    def booked(self, start: float, seconds: float) -> None:
        self._turns.extend(start + n * self.delay for n in range(round(seconds / self.delay)))

    def pause(self, until: float) -> None:
        self.paused_until = max(self.paused_until, until)


def back_off(failures: int) -> float:
    """Seconds to wait after this many failures in a row."""
    return float(min(2 ** min(failures - 1, 5), 30))


class ClosedFolders:
    """The top-level folders of one host that answer with Retry-After while its other pages work.

    Only their URLs wait. A rate limit on the whole host can look the same, when the probe URL comes from a cache.
    So a folder is closed only after two of its URLs, and several folders with no page in between pause the host.
    """

    def __init__(self) -> None:
        self._closed: dict[str, float] = {}  # by folder: until when
        self._first_refused: dict[str, str] = {}  # by folder: the URL
        self._in_a_row: set[str] = set()

    def may_be_closed(self, url: str) -> bool:
        """Whether this URL's Retry-After may apply to its folder alone."""
        return len(self._in_a_row | {_folder_of(url) or url}) <= _MOST_FOLDERS_IN_A_ROW

    def close(self, url: str, until: float) -> None:
        """Note that the URL answered with Retry-After, while the probe URL answered as usual."""
        folder = _folder_of(url)
        self._in_a_row.add(folder or url)
        if folder and self._first_refused.setdefault(folder, url) != url:
            self._closed[folder] = until

    def page_answered(self) -> None:
        self._in_a_row.clear()

    def closed_until(self, url: str) -> float:
        return self._closed.get(_folder_of(url), 0) if self._closed else 0


def _folder_of(url: str) -> str:
    """The first segment of the path, or nothing for a page at the top."""
    first, slash, _ = path_of(url)[1:].partition("/")
    return first if slash else ""
