"""The plain values that pass between a crawl and its job."""

import time
from dataclasses import dataclass, field
from struct import pack, unpack
from typing import Any, NamedTuple

from sitecrawler.content.memory import MemoryEntry, Seen
from sitecrawler.content.rendering import RenderRule
from sitecrawler.job.notes import Note
from sitecrawler.scheduling.pace import StoredPace
from sitecrawler.urls.kinds import Distance, Kind
from sitecrawler.urls.responses import ErrorCode, Outcome
from sitecrawler.urls.scope import SkipReason


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def pack_keys(keys: list[int]) -> bytes:
    return pack(f"<{len(keys)}q", *keys)


def unpack_keys(data: bytes | None) -> tuple[int, ...]:
    return unpack(f"<{len(data) // 8}q", data) if data else ()


class Found(NamedTuple):
    """A URL that the crawl came across."""

    key: int
    url: str
    host: int
    distance: Distance
    referrer: int | None = None
    skip: SkipReason | None = None
    kind: Kind = Kind.PAGE
    priority: int = 0
    hints: int = 0
    request: str | None = None  # JSON, where the request is more than a link of the first rule
    again: bool = False  # queue it even if the job is done with it
    style: int = 0


class PreviousResult(NamedTuple):
    """What the job already has for a URL that is fetched again."""

    outcome: str
    digest: int | None
    etag: str | None
    modified: str | None
    rendered: bool
    file: str | None
    links_digest: int | None = None

    @property
    def has_content(self) -> bool:
        return self.outcome == Outcome.SAVED or self.file is not None


class Lease(NamedTuple):
    """A URL that this worker is to fetch."""

    key: int
    url: str
    host: int
    distance: Distance
    referrer: str | None
    kind: Kind
    priority: int
    hints: int
    request: str | None
    crashes: int
    previous: PreviousResult | None
    style: int = 0


class Body(NamedTuple):
    """A row of the `bodies` table: a saved page, or the text of a downloaded file."""

    encoding: str
    body: bytes
    text: bytes
    rendered_body: bytes | None = None


class Exchange(NamedTuple):
    """A row of the `responses` table: what an archive needs besides the page."""

    method: str
    protocol: str | None
    headers: str
    address: str | None
    body: bytes | None = None


@dataclass(slots=True)
class Result:
    """A row of the `results` table, and the rows of other tables that go with it."""

    outcome: Outcome
    status: int | None = None
    title: str | None = None
    content_type: str | None = None
    rendered: bool = False
    redirect_to: str | None = None
    error: str | None = None
    error_code: ErrorCode | None = None
    fetched_at: str = field(default_factory=timestamp)
    transient: bool = False
    size: int | None = None
    seconds: float | None = None
    text_file: str | None = None
    text_size: int | None = None
    file: str | None = None
    digest: int | None = None
    links_digest: int | None = None
    fingerprint: int | None = None
    pattern: int | None = None
    etag: str | None = None
    modified: str | None = None
    extraction: int | None = None
    unselected: bool | None = None
    fields: str | None = None
    elements: str | None = None
    edits: str | None = None
    has_changed: bool | None = None  # None if it was not compared with the stored version; then the digests decide
    body: Body | None = None
    exchange: Exchange | None = None


class Finished(NamedTuple):
    """A lease that is done. With no result, the job keeps the one it has, if any."""

    lease: Lease
    result: Result | None
    links: list[int]
    page_key: int | None = None  # the key that the URL has without `dont_filter`, if the lease has another


@dataclass
class Changes:
    """What is committed together."""

    found: list[Found] = field(default_factory=list)
    finished: list[Finished] = field(default_factory=list)
    items: dict[int, list[str]] = field(default_factory=dict)  # by URL: the spider's own, in place of earlier ones
    skipped: dict[int, SkipReason] = field(default_factory=dict)
    deferred: list[int] = field(default_factory=list)
    resume_deferred: bool = False
    withdrawn: list[int] = field(default_factory=list)
    crashes: dict[int, int] = field(default_factory=dict)
    released: list[int] = field(default_factory=list)
    robots: dict[int, int] = field(default_factory=dict)  # by host: the digest of its rules
    probe_urls: dict[int, tuple[str, int]] = field(default_factory=dict)  # by host: a URL and its signature
    pauses: dict[int, float] = field(default_factory=dict)  # by host: seconds from now
    paces: list[tuple[int, StoredPace]] = field(default_factory=list)  # each with its host
    render_rules: dict[int, RenderRule] = field(default_factory=dict)
    lessons: list[MemoryEntry] = field(default_factory=list)
    seen: list[tuple[Seen, bytes]] = field(default_factory=list)
    cuts: dict[int, int] = field(default_factory=dict)  # by URL: its rule (see `job.cuts`), or 0 to keep it after all
    woken: dict[int, int | None] = field(default_factory=dict)  # by rule: how many URLs to queue again, None for all
    notes: dict[Note[Any], Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Learnt(NamedTuple):
    lessons: list[MemoryEntry]
    seen: list[tuple[Seen, bytes]]


class StoredHost(NamedTuple):
    probe_url: tuple[str, int] | None = None
    paused_for: float = 0
    pace: StoredPace = StoredPace()


@dataclass
class Claimed:
    """The job's answer to a `Claim`."""

    leases: list[Lease] = field(default_factory=list)
    woken: set[int] = field(default_factory=set)  # hosts that have pending URLs
    turns: dict[int, float] = field(default_factory=dict)  # by host: seconds until its booking starts
    hosts: dict[int, StoredHost] = field(default_factory=dict)
    workers: int = 1
    leads: bool = True  # no other worker comes before this one
    learnt: Learnt | None = None  # what workers have stored since the last claim
    more_to_scan: bool = False
    finished: bool = False
    lease_lost: bool = False
