"""What the crawl tells the dispatcher."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sitecrawler.errors import UserError
from sitecrawler.scheduling.health import Signature
from sitecrawler.scheduling.pace import StoredPace
from sitecrawler.scheduling.states import Fetch, UrlState
from sitecrawler.urls.responses import FetchError
from sitecrawler.urls.robots import Robots

# About one URL


@dataclass(slots=True)
class UrlEvent:
    fetch: Fetch


@dataclass(slots=True)
class Responded(UrlEvent):
    """The downloader has a response or an error, so the host is free for another request."""

    size: int = 0
    retry_after: float | None = None
    seconds: float | None = None  # until the response began, if it came from the network
    lag: float = 0  # as much of that as our own busy CPU may have caused
    is_error: bool = False


@dataclass(slots=True)
class Parsed(UrlEvent):
    """The response is parsed. A `Release` follows, at once or when the host has answered other URLs."""

    signature: Signature
    failed: bool = False  # with an error that is worth a retry
    status: int = 0  # 0 if there was no response
    can_probe: bool = False  # it is a plain page, which may be requested again to see whether the host is up
    is_asset: bool = False  # a wall or an outage may spare these, so their success is no evidence


@dataclass(slots=True)
class Moved(UrlEvent):
    """The crawl has taken the URL to its next state. QUEUED sends it again without counting a failure."""

    state: UrlState


@dataclass(slots=True)
class Rendered(UrlEvent):
    """The page's scripts have asked its host for data."""

    answers: Sequence[tuple[int, float]]  # each request's status, and the seconds that it took


@dataclass(slots=True)
class Retry(UrlEvent):
    """It failed and has a retry left, which it takes after a back-off."""


@dataclass(slots=True)
class LookAgain(UrlEvent):
    """Fetch it a second time in a moment, to learn which parts of the page change with every request."""


# About one host


@dataclass(slots=True)
class HostEvent:
    host: int


@dataclass(slots=True)
class Woken(HostEvent):
    """The time of a `WakeAt` has come."""


@dataclass(slots=True)
class Leased(HostEvent):
    """The answer to a claim."""

    fetches: Sequence[Fetch]
    more: bool = False  # the job gave all that was asked for, so it may have more


@dataclass(slots=True)
class Recalled(HostEvent):
    """What earlier runs and other workers have stored about the host."""

    probe_url: tuple[str, int] | None
    paused_for: float
    pace: StoredPace
    workers: int = 1
    leads: bool = True  # this worker is the one that raises the pace


@dataclass(slots=True)
class Booked(HostEvent):
    """In a shared job: the host is this worker's for so many seconds, after a wait."""

    wait: float
    seconds: float


@dataclass(slots=True)
class RobotsRead(HostEvent):
    robots: Robots


@dataclass(slots=True)
class RobotsFailed(HostEvent):
    error: FetchError
    retry_after: float | None = None
    final: bool = False  # do not try again: the host may have no https, and http is tried next


@dataclass(slots=True)
class ProbeAnswered(HostEvent):
    signature: Signature
    description: str = ""  # of the answer, for the user
    retry_after: float | None = None


@dataclass(slots=True)
class LoggedIn(HostEvent):
    refusal: UserError | None = None


# About the crawl


@dataclass(slots=True)
class WorkFound:
    """The job has, or is about to get, a pending URL of this host."""

    host: int
    priority: int | None = None


@dataclass(slots=True)
class Claiming:
    """A transaction has begun that asks for these hosts' URLs. `Leased` follows for each."""

    hosts: Collection[int]
    scans: bool = False  # it also looks for other hosts with work


@dataclass(slots=True)
class Committed:
    fetches: Sequence[Fetch]
    crash_counts: Collection[int] = ()  # the keys of the `RecordCrashes` that it held
    found: Mapping[int, int] = field(default_factory=dict)  # by host: how many URLs to request it added
    more_hosts: bool = False  # its scan did not reach the last host with work


class LeasesLost:
    """The worker was taken for dead, and all its URLs have gone to others."""


class Tick:
    """Sent about four times a second."""


class Stop:
    """Send nothing more. Held responses are trusted, except suspected walls, which stay pending."""


Event = UrlEvent | HostEvent | WorkFound | Claiming | Committed | LeasesLost | Tick | Stop
