"""What belongs to one leased request, and to the handling of one response to it."""

import asyncio
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from sitecrawler.content.judge import Verdict
from sitecrawler.content.links import Link
from sitecrawler.content.sampling import Sample
from sitecrawler.extract.page import Page
from sitecrawler.items import PageItem
from sitecrawler.job.records import Lease, Result
from sitecrawler.metakeys import ANONYMOUS, FETCH, FOUND_ON, WANTS_BODY
from sitecrawler.recent import Recent
from sitecrawler.scheduling.states import Fetch
from sitecrawler.urls.kinds import Distance
from sitecrawler.urls.scope import SkipReason

_ADDED_ON_THE_WAY = (FETCH, FOUND_ON, WANTS_BODY, ANONYMOUS, "download_slot", "download_timeout")


class RuleSpider(Protocol):
    """What a crawl asks of its spider. `SiteSpider` explains each."""

    state: dict[str, Any]

    def wants_any_body(self, request: Request) -> bool: ...
    def has_errback(self, request: Request) -> bool: ...
    def request_for_listed(self, url: str, sitemap: Response) -> Request | None: ...
    def _parse(self, response: Response, **kwargs: Any) -> Any: ...


class KnownUrl(NamedTuple):
    """The best link to a URL that was handed to the job."""

    key: int
    distance: Distance
    hints: int

    def covers(self, distance: Distance, hints: int) -> bool:
        """Whether another link to the URL would tell the job nothing new."""
        return self.distance <= distance and not self.hints & ~hints


KnownUrls = Recent[str, KnownUrl]


@dataclass(eq=False, slots=True, weakref_slot=True)
class LeasedRequest:
    lease: Lease
    fetch: Fetch
    request: Request  # as the spider made it
    pages_only: bool  # no callback of the user's wants the body of a file
    page_key: int | None = None  # the key of its URL, if `dont_filter` gave the lease another
    rewritten: Request | None = None  # what a downloader middleware wants sent in its place
    is_leaving: bool = False  # between the scheduler and the first downloader middleware
    sample: Sample | None = None  # if its link has no name of its own, from when its turn came
    is_anonymous: bool = False  # it went without the credentials, since it may act
    etag: str | None = None  # of the first response, while it is fetched a second time
    bounces: int = 0  # redirects to itself

    def restore(self, sent: Request) -> None:
        """Make the request that was sent look as the spider made it, for code that copies it or its meta."""
        own = self.request
        sent.callback, sent.errback = own.callback, own.errback
        sent.cb_kwargs.update(own.cb_kwargs)
        for name in _ADDED_ON_THE_WAY:
            if name not in own.meta:
                sent.meta.pop(name, None)


@dataclass(eq=False, slots=True)
class ResponseContext:
    """What one response yields. It is committed as a whole when Scrapy has finished with the response."""

    leased: LeasedRequest
    known: KnownUrls
    is_final: bool = False  # False while the response may still be thrown away
    is_open: bool = True
    result: Result | None = None
    skip: SkipReason | None = None  # in place of a result
    page: Page | None = None
    referrer_policy: str = ""  # the response's header
    ends_here: bool = False  # its redirect is not followed
    verdict: Verdict | None = None  # on its page
    is_logged_in: bool = False
    hints: int = 0  # for a redirect's target, or for a feed's entries
    style: int = 0  # likewise
    judged: dict[str, Link] = field(default_factory=dict)
    links: list[int] = field(default_factory=list)
    page_item: dict[str, Any] | None = None  # as it was before the pipelines
    items: list[str] = field(default_factory=list)  # the spider's own
    reserved_links: int = 0
    unfiltered: int = 0  # how many requests with `dont_filter` it has yielded

    def link(self, url: str) -> Link:
        """The verdict on a URL that the response leads to."""
        if self.verdict is None or self.page is None or (hints := self.page.links.get(url)) is None:
            return Link(self.hints, self.style)
        if (link := self.judged.get(url)) is None:
            link = self.judged[url] = self.verdict.link(url, hints, is_logged_in=self.is_logged_in)
        return link

    def unknown(self, links: Iterable[tuple[str, int]]) -> list[str]:
        """Return the links that may tell the job something new. The others only count as links of this page."""
        distance, recall, unknown = self.leased.lease.distance.one_click_on(), self.known.get, []
        for url, hints in links:
            known = recall(url)
            if known is not None and (known.covers(distance, hints) or known.covers(distance, self.link(url).hints)):
                self.links.append(known[0])
            else:
                unknown.append(url)
        return unknown

    def is_page_item(self, item: Any) -> bool:
        """Whether the item is the URL's own, also after a pipeline has made a dict of it."""
        own = self.page_item
        if own is None or not isinstance(item, dict):
            return False
        return isinstance(item, PageItem) or all(item.get(name) == own[name] for name in ("url", "fetched_at"))


class NotRequestedError(IgnoreRequest):
    """The outcome is known without a request: the host cannot be reached, or the URL names a file."""


class SkippedError(IgnoreRequest):
    def __init__(self, reason: SkipReason) -> None:
        super().__init__("Forbidden by robots.txt" if reason is SkipReason.ROBOTS else f"Skipped: {reason}")
        self.reason = reason


# Scrapy handles one response in one asyncio task, whose children queue its requests and run the pipelines.
# So this variable reaches all of them, and the end of that task is the end of the request.
_context: ContextVar[ResponseContext | None] = ContextVar("response context", default=None)


def begin_context(context: ResponseContext, on_end: Callable[[ResponseContext], None]) -> None:
    handling = asyncio.current_task()
    assert handling is not None
    _context.set(context)

    def end(handled: asyncio.Task[Any]) -> None:
        context.is_open = False
        if not handled.cancelled():
            on_end(context)
        # Timers and connections that were made meanwhile keep a copy of the variable, perhaps for long.
        context.result = context.page = context.page_item = context.verdict = None
        context.judged.clear()

    handling.add_done_callback(end)


def leave_context() -> None:
    """Drop the context that a callback of the event loop has inherited from the response that scheduled it."""
    _context.set(None)


def current_context() -> ResponseContext | None:
    context = _context.get()
    return context if context is not None and context.is_open else None
