"""Turning a lease from the job into the request that goes to Scrapy's downloader."""

import re
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.settings import BaseSettings

from sitecrawler.crawling.files import FileSaver
from sitecrawler.crawling.kinds.base import kind_of
from sitecrawler.frontier.context import LeasedRequest, RuleSpider
from sitecrawler.frontier.intake import Intake
from sitecrawler.frontier.referers import Referers
from sitecrawler.job.records import Lease
from sitecrawler.job.writer import JobWriter
from sitecrawler.metakeys import ANONYMOUS, FETCH, FOUND_ON, WANTS_BODY
from sitecrawler.net.robotsfile import NAMED_IN
from sitecrawler.net.slots import DownloadSlots
from sitecrawler.run import Run
from sitecrawler.scheduling.states import Fetch
from sitecrawler.scheduling.throttle import MOST_CRASHES
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.responses import REDIRECT_STATUSES, ErrorCode, FetchError, is_page_type, media_type

_COMPRESSED_TAG = re.compile(r'-(?:gzip|br|zstd|deflate)(?="$)')
_DELAY = "_delay_deadline"  # Scrapy turns the meta key `delay` into this: the seconds, and the time when they end
_REPEATED = Hint.REPEATED.value


class Outgoing:
    def __init__(
        self,
        run: Run,
        spider: RuleSpider,
        intake: Intake,
        files: FileSaver,
        writer: JobWriter,
        callback: Callable[..., Any],
        errback: Callable[..., Any],
    ) -> None:
        settings = run.settings
        self._spider, self._intake, self._files = spider, intake, files
        self._callback, self._errback = callback, errback
        self._writer, self._scope = writer, run.scope
        self._slots, self._referers = DownloadSlots(settings), Referers(settings)
        self._retry_times = retry_times(settings)

    def take(self, lease: Lease) -> LeasedRequest | None:
        """None for a request that cannot be sent in this run, because its password was not stored."""
        request = self._intake.codec.decode(lease)
        if request is None:
            return None
        meta, kind = request.meta, kind_of(lease)
        if NAMED_IN in meta and not lease.referrer:  # the guard against private addresses needs to know what led here
            lease = lease._replace(referrer=meta[NAMED_IN])
        fetch = Fetch(
            lease.key,
            lease.url,
            lease.host,
            lease.priority,
            lease.referrer,
            linked=not lease.distance.unlinked,
            needs_request=kind.needs_request,
            obeys_robots=not meta.get("dont_obey_robotstxt"),
            has_errback=self._spider.has_errback(request),
            patient=kind.is_patient,
            is_offsite=not kind.is_rendered and not self._scope.was_named(lease.url),
            retries=0 if meta.get("dont_retry") else meta.get("max_retry_times", self._retry_times),
            crashes=lease.crashes,
        )
        if _DELAY in meta:
            fetch.not_before = time.monotonic() + max(meta.pop(_DELAY)[1] - time.time(), 0)
        if lease.crashes >= MOST_CRASHES:
            fetch.error = FetchError(ErrorCode.CRASH, "the crawler died each time that it fetched this page")
        if kind.method:
            request = request.replace(method=kind.method)
        page_key = self._intake.key_of(request) if lease.hints & _REPEATED else lease.key
        pages_only = not kind.reaches_spider or not self._spider.wants_any_body(request)
        return LeasedRequest(lease, fetch, request, pages_only, None if page_key == lease.key else page_key)

    def request_for(self, leased: LeasedRequest) -> Request:
        """The spider's request, with our callbacks in place of its own."""
        leased.is_leaving = True
        if leased.rewritten:
            request, leased.rewritten = leased.rewritten, None
            return request
        own, lease, kind = leased.request, leased.lease, kind_of(leased.lease)
        meta = {"download_slot": self._slots.name_of(lease.url), **own.meta, "depth": lease.distance.depth}
        meta |= {FETCH: leased, FOUND_ON: lease.referrer, WANTS_BODY: partial(self._wants_body, leased)}
        if kind.is_anonymous:
            meta[ANONYMOUS] = True
        if not kind.is_cached:
            meta["dont_cache"] = True
        if lease.request is None:  # `replace` takes twice as long, and a plain link has nothing more to copy
            request = Request(
                own.url, self._callback, own.method, meta=meta, errback=self._errback, priority=own.priority
            )
        else:
            request = own.replace(callback=self._callback, errback=self._errback, meta=meta, cb_kwargs=None)
        if lease.referrer and (referer := self._referers.referer(own, lease.referrer)):
            request.headers.setdefault("Referer", referer)
        # A rendered page is always fetched whole: its HTML may be unchanged though its scripts load new data.
        lacks_file = kind.is_download and lease.previous and not lease.previous.has_content  # a 304 would bring none
        if (previous := lease.previous) and self._writer.refreshing and not (previous.rendered or lacks_file):
            # A second fetch looks for noise, and a page that keeps its ETag has none.
            etag = previous.etag if leased.etag is None else leased.etag
            for name, value in (
                ("If-None-Match", etag and _with_plain_tag(etag)),
                ("If-Modified-Since", previous.modified),
            ):
                if value:
                    request.headers[name] = value
        return request

    def _wants_body(
        self, leased: LeasedRequest, status: int, headers: Mapping[str, str]
    ) -> bool | Callable[[bytes], bool | Path]:
        lease = leased.lease
        if not leased.pages_only:
            return True
        # A redirect's body is often cut short or wrongly compressed, since no browser reads it.
        if status in REDIRECT_STATUSES:
            return False
        media = media_type(headers.get("Content-Type", ""))
        if (is_wanted := kind_of(lease).wants_body(lease, media)) is not None:
            return is_wanted
        if not 200 <= status < 300:
            return True
        is_page = is_page_type(media) and not headers.get("Content-Disposition", "").lower().startswith("attachment")
        if status == 200 and self._files.may_keep(lease):
            return lambda start: self._files.destination(leased, headers, start) or is_page
        return is_page


def _with_plain_tag(etag: str) -> str:
    """Apache adds `-gzip` or `-br` to the tag of what it compresses, but compares the plain one. So both are sent."""
    plain = _COMPRESSED_TAG.sub("", etag)
    return etag if plain == etag else f"{plain}, {etag}"


def retry_times(settings: BaseSettings) -> int:
    return settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
