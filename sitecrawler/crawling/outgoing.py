"""The request that goes to Scrapy's downloader for a lease."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from scrapy import Request

from sitecrawler.crawling.files import FileSaver
from sitecrawler.crawling.slots import DownloadSlots
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.frontier.referers import Referers
from sitecrawler.metakeys import ANONYMOUS, FETCH, FOUND_ON, WANTS_BODY
from sitecrawler.net.headers import header
from sitecrawler.urls.kinds import SEED, Kind
from sitecrawler.urls.responses import REDIRECT_STATUSES, is_page_type, may_hold_sitemap, media_type

_ADDED_ON_THE_WAY = (FETCH, FOUND_ON, WANTS_BODY, ANONYMOUS, "download_slot", "download_timeout")
_COMPRESSED_TAG = re.compile(r'-(?:gzip|br|zstd|deflate)(?="$)')


class Outgoing:
    def __init__(
        self,
        slots: DownloadSlots,
        referers: Referers,
        files: FileSaver,
        callback: Callable[..., Any],
        errback: Callable[..., Any],
        is_refreshing: Callable[[], bool],
    ) -> None:
        self._slots = slots
        self._referers = referers
        self._files = files
        self._callback = callback
        self._errback = errback
        self._is_refreshing = is_refreshing

    def request_for(self, leased: LeasedRequest) -> Request:
        """The spider's request, with our callbacks in place of its own."""
        leased.is_leaving = True
        if leased.rewritten:
            request, leased.rewritten = leased.rewritten, None
            return request
        own, lease = leased.request, leased.lease
        meta = {"download_slot": self._slots.name_of(lease.url), **own.meta, "depth": lease.distance.depth}
        meta |= {FETCH: leased, FOUND_ON: lease.referrer, WANTS_BODY: partial(self._wants_body, leased)}
        if lease.kind is Kind.CHECK:
            meta[ANONYMOUS] = True
        if lease.kind in (Kind.CHECK, Kind.DOWNLOAD):  # their bodies are not in the response
            meta["dont_cache"] = True
        if lease.request is None:  # `replace` takes twice as long, and a plain link has nothing more to copy
            request = Request(
                own.url, self._callback, own.method, meta=meta, errback=self._errback, priority=own.priority
            )
        else:
            request = own.replace(callback=self._callback, errback=self._errback, meta=meta, cb_kwargs=None)
        if lease.referrer and (referer := self._referers.referer(own, lease.referrer)):
            request.headers.setdefault("Referer", referer)
        # A shell's validators say nothing of what its scripts load.
        if (previous := lease.previous) and self._is_refreshing() and not previous.rendered:
            etag = previous.etag
            # A second fetch looks for noise, and a page that keeps its ETag has none.
            if leased.first_look and (first := leased.first_look.response) is not None:
                etag = header(first, "ETag")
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
        if status in REDIRECT_STATUSES or lease.kind is Kind.CHECK:
            return False
        if lease.kind is Kind.SITEMAP or not 200 <= status < 300:
            return True
        media = media_type(headers.get("Content-Type", ""))
        if lease.distance == SEED and lease.kind is Kind.PAGE and may_hold_sitemap(media, lease.url):
            return True
        is_page = is_page_type(media) and not headers.get("Content-Disposition", "").lower().startswith("attachment")
        if status == 200 and self._files.may_keep(lease):
            return lambda start: self._files.destination(leased, headers, start) or is_page
        return is_page


def _with_plain_tag(etag: str) -> str:
    """Apache adds `-gzip` or `-br` to the tag of what it compresses, but compares the plain one. So both are sent."""
    plain = _COMPRESSED_TAG.sub("", etag)
    return etag if plain == etag else f"{plain}, {etag}"


def restore(sent: Request, own: Request) -> None:
    """Make the request look as the spider made it, for code that copies it or its meta."""
    sent.callback, sent.errback = own.callback, own.errback
    sent.cb_kwargs.update(own.cb_kwargs)
    for name in _ADDED_ON_THE_WAY:
        if name not in own.meta:
            sent.meta.pop(name, None)
