"""The values that pass between a crawl and its job."""

import time
from dataclasses import dataclass, field
from struct import pack, unpack
from typing import Any, NamedTuple

from sitecrawler.policy.rendering import Verdict
from sitecrawler.policy.responses import Outcome
from sitecrawler.policy.scope import Skip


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
    depth: int
    referrer: int | None
    skip: Skip | None
    barren: bool
    request: str | None


class Earlier(NamedTuple):
    """What the job already has for a URL that is fetched again."""

    outcome: str
    digest: int | None
    etag: str | None
    modified: str | None
    rendered: bool


class Lease(NamedTuple):
    """A URL that this worker is to fetch."""

    key: int
    url: str
    host: int
    depth: int
    referrer: str | None
    barren: bool
    request: str | None
    crashes: int
    earlier: Earlier | None


class Body(NamedTuple):
    encoding: str
    packed_body: bytes
    packed_text: bytes


@dataclass(slots=True)
class Result:
    """A row of the `results` table, and the page's body."""

    outcome: Outcome
    status: int | None = None
    title: str | None = None
    content_type: str | None = None
    rendered: bool = False
    redirect_to: str | None = None
    error: str | None = None
    fetched_at: str = field(default_factory=timestamp)
    transient: bool = False
    text_file: str | None = None
    text_size: int | None = None
    digest: int | None = None
    pattern: int | None = None
    etag: str | None = None
    modified: str | None = None
    edition: int | None = None
    fields: str | None = None
    edits: str | None = None
    extra_items: str | None = None
    body: Body | None = None


class Finished(NamedTuple):
    """A lease that is done. With no result, the job keeps the one it has, if any."""

    lease: Lease
    result: Result | None
    links: list[int]


@dataclass
class Batch:
    """Changes that are committed together."""

    found: list[Found] = field(default_factory=list)
    finished: list[Finished] = field(default_factory=list)
    skipped: dict[int, Skip] = field(default_factory=dict)
    parked: list[int] = field(default_factory=list)
    unpark: bool = False
    withdrawn: list[int] = field(default_factory=list)
    crashes: dict[int, int] = field(default_factory=dict)
    released: list[int] = field(default_factory=list)
    robots: dict[int, int] = field(default_factory=dict)  # host: the digest of its rules
    witnesses: dict[int, tuple[str, int]] = field(default_factory=dict)
    pauses: dict[int, float] = field(default_factory=dict)  # host: seconds from now
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(vars(self).values())
