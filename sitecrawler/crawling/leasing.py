"""Turning a lease from the job back into the spider's request, and into what scheduling needs to know of it."""

import time
from collections.abc import Callable
from typing import Protocol

from scrapy import Request
from scrapy.settings import BaseSettings

from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.frontier.requests import RequestCodec
from sitecrawler.job.records import Lease
from sitecrawler.net.robotsfile import NAMED_IN
from sitecrawler.scheduling.fetch import Fetch
from sitecrawler.scheduling.limits import MOST_CRASHES
from sitecrawler.urls.fetcherrors import ErrorCode, FetchError
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Kind

_DELAY = "_delay_deadline"  # Scrapy turns the meta key `delay` into this: the seconds, and the time when they end
_REPEATED = Hint.REPEATED.value


class Callbacks(Protocol):
    """What the spider knows of a request's callbacks."""

    def wants_any_body(self, request: Request) -> bool: ...
    def has_errback(self, request: Request) -> bool: ...


def retry_times(settings: BaseSettings) -> int:
    return settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0


class Leasing:
    def __init__(
        self, settings: BaseSettings, codec: RequestCodec, spider: Callbacks, key_of: Callable[[Request], int]
    ) -> None:
        self._codec = codec
        self._spider = spider
        self._key_of = key_of
        self._retry_times = retry_times(settings)

    def take(self, lease: Lease) -> LeasedRequest | None:
        """None for a request that cannot be sent in this run, because its password was not stored."""
        request = self._codec.decode(lease)
        if request is None:
            return None
        meta, is_check = request.meta, lease.kind is Kind.CHECK
        if NAMED_IN in meta and not lease.referrer:  # the guard against private addresses needs to know what led here
            lease = lease._replace(referrer=meta[NAMED_IN])
        fetch = Fetch(
            lease.key,
            lease.url,
            lease.host,
            lease.priority,
            lease.referrer,
            linked=not lease.distance.unlinked,
            needs_request=lease.kind is not Kind.FILE,
            obeys_robots=not meta.get("dont_obey_robotstxt"),
            has_errback=self._spider.has_errback(request),
            patient=not is_check,
            retries=0 if meta.get("dont_retry") else meta.get("max_retry_times", self._retry_times),
            crashes=lease.crashes,
        )
        if _DELAY in meta:
            fetch.not_before = time.monotonic() + max(meta.pop(_DELAY)[1] - time.time(), 0)
        if lease.crashes >= MOST_CRASHES:
            fetch.error = FetchError(ErrorCode.CRASH, "the crawler died each time that it fetched this page")
        if is_check:
            request = request.replace(method="HEAD")
        page_key = self._key_of(request) if lease.hints & _REPEATED else lease.key
        pages_only = is_check or not self._spider.wants_any_body(request)
        return LeasedRequest(lease, fetch, request, pages_only, None if page_key == lease.key else page_key)
