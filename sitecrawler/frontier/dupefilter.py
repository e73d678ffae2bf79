"""Telling requests apart, and remembering which the job has."""

import logging
from typing import Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter

from sitecrawler.frontier.context import KnownUrl, KnownUrls
from sitecrawler.metakeys import KNOWN
from sitecrawler.urls.parts import digest, normalise, url_key

logger = logging.getLogger(__name__)


class UrlFingerprinter:
    """Two requests are one if their methods, bodies and normalised URLs agree."""

    def fingerprint(self, request: Request) -> bytes:
        if request.method == "GET" and not request.body:
            key = url_key(request.url)
        else:
            key = digest(f"{request.method} {normalise(request.url)} ".encode() + request.body)
        return key.to_bytes(8, signed=True)


class JobDupeFilter(BaseDupeFilter):
    """The bounded front of the seen-set. A duplicate that it has forgotten stops at the job's unique index."""

    def __init__(self, known: KnownUrls) -> None:
        self._known = known
        self._debug = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        dupefilter = cls(crawler.spider._crawl.intake.outbox.known)  # type: ignore[union-attr]
        dupefilter._debug = crawler.settings.getbool("DUPEFILTER_DEBUG")
        return dupefilter

    def request_seen(self, request: Request) -> bool:
        link: KnownUrl | None = request.meta.get(KNOWN)
        if link is None:
            return False
        known = self._known.get(request.url)
        if known is not None and known.key == link.key:
            if known.covers(link.distance, link.hints):
                return True
            link = KnownUrl(link.key, min(known.distance, link.distance), known.hints & link.hints)
        self._known[request.url] = link
        return False

    def log(self, request: Request, spider: Spider) -> None:
        spider.crawler.stats.inc_value("dupefilter/filtered")
        if self._debug:
            logger.debug("Filtered duplicate request: %s", request)
