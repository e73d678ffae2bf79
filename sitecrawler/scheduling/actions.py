"""What the dispatcher asks the crawl to do."""

from dataclasses import dataclass

from sitecrawler.errors import UserError
from sitecrawler.scheduling.pace import StoredPace
from sitecrawler.scheduling.states import Fetch


@dataclass(slots=True)
class Release:
    """Let a held response go on. If it is not trusted it is thrown away, and its URL is queued again."""

    fetch: Fetch
    trusted: bool


@dataclass(slots=True)
class ReadRobots:
    """Answer with `RobotsRead` or `RobotsFailed`."""

    host: int
    origin: str
    found_on: str | None
    first_contact: bool
    delay: float  # to keep between its redirects
    patient: bool  # if not, an error status counts as no rules


@dataclass(slots=True)
class Probe:
    """Request a page that answered before, and answer with `ProbeAnswered`."""

    host: int
    url: str


@dataclass(slots=True)
class LogIn:
    """Answer with `LoggedIn`."""

    host: int


@dataclass(slots=True)
class WakeAt:
    """Send `Woken` at this time, instead of at any time given before for this host."""

    host: int
    when: float


@dataclass(slots=True)
class Record:
    """The worker is done with the URL. Its `state` says how the job is to store that."""

    fetch: Fetch


@dataclass(slots=True)
class RecordCrashes:
    """Store a URL's crash count. It is raised before a suspect is sent, and lowered if the crawler survives."""

    key: int
    crashes: int


@dataclass(slots=True)
class RecordPause:
    host: int
    seconds: float


@dataclass(slots=True)
class RecordPace:
    host: int
    pace: StoredPace  # its parts that are None stay as they are


@dataclass(slots=True)
class RecordProbeUrl:
    host: int
    url: str
    signature: int


@dataclass(slots=True)
class Notice:
    """A message about a host, for the user."""

    text: str


@dataclass(slots=True)
class GiveUp:
    """Tell the user why a host's URLs are left pending for another run."""

    problem: UserError


Action = (
    Release
    | ReadRobots
    | Probe
    | LogIn
    | WakeAt
    | Record
    | RecordCrashes
    | RecordPause
    | RecordPace
    | RecordProbeUrl
    | Notice
    | GiveUp
)
