"""A leased URL on its way from the job, through Scrapy, and back."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from sitecrawler.extract.page import Page
from sitecrawler.items import PageItem
from sitecrawler.job.records import Lease, Result
from sitecrawler.policy.fetcherrors import FetchError
from sitecrawler.policy.recent import Recent
from sitecrawler.policy.responses import names_a_file
from sitecrawler.policy.scope import SITEMAP_DEPTH, Skip

if TYPE_CHECKING:
    from sitecrawler.frontier.lane import Lane

# Keys of `Request.meta`. None is stored in the job.
TASK = "sitecrawler_task"  # on a request that is being fetched
KEY = "sitecrawler_key"
RESOLVED = "sitecrawler_resolved"  # on a new request: its URL, if that came from `policy.urls.resolve`
DEPTH = "sitecrawler_depth"  # on a new request that is not one click from its page
FOUND_ON = "sitecrawler_found_on"

# URL: its key, and the least depth at which it was handed to the job
KnownUrls = Recent[str, tuple[int, int]]


def new_meta(url: str, depth: int) -> dict[str, Any]:
    """For a request whose URL is resolved and whose depth is given."""
    return {"verbatim_url": True, RESOLVED: url, DEPTH: depth}


class RuleFollower(Protocol):
    """What the frontier asks of the spider."""

    outage_patience: float

    def seed_urls(self) -> Iterator[str]: ...
    def key_of(self, url: str) -> int: ...
    def wants_any_body(self, request: Request) -> bool: ...
    def request_for_listed(self, url: str, sitemap: Response) -> Request | None: ...
    def _parse(self, response: Response, **kwargs: Any) -> Any: ...


@dataclass(eq=False, slots=True)
class Task:
    lease: Lease
    lane: Lane
    request: Request = field(init=False)  # as the spider made it
    pages_only: bool = True  # no callback of the user's wants the body of a file
    rewritten: Request | None = None  # what a downloader middleware wants sent in its place
    sent: Request | None = None  # while the downloader has it
    fault: FetchError | None = None  # known without asking the host
    missed: int = 0  # rounds in which the downloader did not have `sent`
    order: int = 0  # of its last reply, among its host's
    sends: int = 0
    failures: int = 0
    will_retry: bool = False
    throttles: int = 0
    bounces: int = 0
    not_before: float = 0
    fetching: bool = False
    unsaved: bool = False
    verdict: asyncio.Future[bool] | None = None
    visit: Visit | None = None

    @property
    def is_known_file(self) -> bool:
        """Seeds are requested whatever their names: one may be a `sitemap.xml.gz`."""
        return self.pages_only and self.lease.depth not in (0, SITEMAP_DEPTH) and names_a_file(self.lease.url)

    @property
    def is_sitemap(self) -> bool:
        return self.lease.depth == SITEMAP_DEPTH


@dataclass(eq=False, slots=True)
class Visit:
    """What one reply to a task yields. It is committed when Scrapy has finished with the reply."""

    task: Task
    known: KnownUrls
    result: Result | None = None
    page: Page | None = None
    barren: bool = False
    links: list[int] = field(default_factory=list)
    offered: dict[str, Any] | None = None  # the page's item, before the pipelines
    extra_items: list[str] = field(default_factory=list)
    expected: int = 0  # links that it has made room for
    unfiltered: int = 0
    instead: Callable[[Task], None] | None = None  # called in place of the commit, to retry or skip the task

    def unknown(self, urls: list[str]) -> list[str]:
        """Those of the page's links that the job may not have at their depth. The others are only noted."""
        depth, recall, unknown = self.task.lease.depth + 1, self.known.get, []
        for url in urls:
            known = recall(url)
            if known is not None and known[1] <= depth:
                self.links.append(known[0])
            else:
                unknown.append(url)
        return unknown

    def is_page_item(self, item: Any) -> bool:
        """Also after a pipeline has made a dict of it."""
        offered = self.offered
        if offered is None or not isinstance(item, dict):
            return False
        return isinstance(item, PageItem) or all(item.get(name) == offered[name] for name in ("url", "fetched_at"))


class NotRequestedError(IgnoreRequest):
    """The outcome is known without a request: the task has a fault, or else its URL names a file."""


class SkippedError(IgnoreRequest):
    def __init__(self, reason: Skip) -> None:
        super().__init__(reason)
        self.reason = reason


# Scrapy handles one reply in one asyncio task, whose children queue its requests and run the pipelines.
# So this variable reaches all of them, and the end of that task is the end of the request.
_visit: ContextVar[Visit] = ContextVar("visit")


def begin_visit(task: Task, known: KnownUrls, on_end: Callable[[Visit], None]) -> Visit:
    visit = task.visit = Visit(task, known)
    _visit.set(visit)
    handling = asyncio.current_task()
    assert handling is not None

    def end(handled: asyncio.Task[Any]) -> None:
        task.visit = None
        if not handled.cancelled():
            on_end(visit)

    handling.add_done_callback(end)
    return visit


def current_visit() -> Visit | None:
    visit = _visit.get(None)
    return visit if visit is not None and visit.task.visit is visit else None
