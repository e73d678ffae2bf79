"""Telling requests apart, and remembering which the job has."""

from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter

from sitecrawler.frontier.task import DEPTH, KEY, KnownUrls, current_visit
from sitecrawler.policy.urls import digest, normalise, url_key


class UrlFingerprinter:
    """Two requests are one if their methods, bodies and normalised URLs agree."""

    def fingerprint(self, request: Request) -> bytes:
        if request.method == "GET" and not request.body:
            key = url_key(request.url)
        else:
            key = digest(f"{request.method} {normalise(request.url)} ".encode() + request.body)
        return key.to_bytes(8, signed=True)


def job_key(fingerprint: bytes) -> int:
    return int.from_bytes(fingerprint, signed=True) if len(fingerprint) == 8 else digest(fingerprint)


class JobDupeFilter(BaseDupeFilter):
    """The bounded front of the seen-set. A duplicate that it has forgotten stops at the job's unique index."""

    def __init__(self, known: KnownUrls) -> None:
        self._known = known

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        return cls(spider.frontier.known)

    def request_seen(self, request: Request) -> bool:
        meta = request.meta
        # Seeds, redirects and sitemap entries may be admitted where a link was not, so the job must see them.
        if DEPTH in meta or request.method != "GET":
            return False
        known = self._known.get(request.url)
        if known is not None and known[0] == meta[KEY] and known[1] <= meta["depth"]:
            return True
        visit = current_visit()
        # So must the same link from a page with new content, which lifts the suspicion of a trap.
        if visit is None or not visit.barren:
            self._known[request.url] = (meta[KEY], meta["depth"])
        return False

    def log(self, request: Request, spider: Spider) -> None:
        spider.crawler.stats.inc_value("dupefilter/filtered")
