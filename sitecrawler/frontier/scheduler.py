"""Scrapy's scheduler interface, in front of the frontier."""

from typing import Any, Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.utils.misc import build_from_crawler, load_object

from sitecrawler.errors import UserError
from sitecrawler.frontier.dupefilter import job_key
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.task import DEPTH, KEY, RESOLVED, TASK, current_visit
from sitecrawler.job.records import Found
from sitecrawler.policy.scope import SITEMAP_DEPTH
from sitecrawler.policy.urls import digest, resolve, site_of


class JobScheduler(BaseScheduler):
    supports_skip_dupefilter_once = True

    def __init__(self, crawler: Crawler, frontier: Frontier, dupefilter: BaseDupeFilter) -> None:
        self._crawler = crawler
        self._frontier = frontier
        self._dupefilter = dupefilter
        self._fingerprint = crawler.request_fingerprinter.fingerprint

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        return cls(
            crawler, spider.frontier, build_from_crawler(load_object(crawler.settings["DUPEFILTER_CLASS"]), crawler)
        )

    def open(self, spider: Spider) -> Any:
        self._frontier.open()
        return self._dupefilter.open()

    def close(self, reason: str) -> Any:
        return self._dupefilter.close(reason)

    def has_pending_requests(self) -> bool:
        return not self._frontier.is_finished()

    def next_request(self) -> Request | None:
        try:
            return self._frontier.dispatch.next_request()
        except Exception as error:  # Scrapy would call again, for ever
            self._frontier.fail(error)
            return None

    def enqueue_request(self, request: Request) -> bool:
        task = request.meta.get(TASK)
        if task is not None and task.sent is not None:
            self._frontier.leases.send_again(task, request)
            return True
        try:
            return self._add(request)
        except UserError as error:
            self._frontier.fail(error)
            return False

    def _add(self, request: Request) -> bool:
        frontier, visit = self._frontier, current_visit()
        if request.meta.pop(RESOLVED, None) != request.url:
            url = resolve(request.url)
            if url is None:
                return False
            request = request.replace(url=url, meta={**request.meta, "verbatim_url": True})
        url, meta = request.url, request.meta
        if visit is None or meta.get("depth_reset"):
            meta.setdefault(DEPTH, 0)
        if visit is None and meta[DEPTH] == 0 and not frontier.scope.covers(url):
            frontier.scope.add_seed(url)  # from a spider's own `start`
            frontier.run.own_starts.append(url)
            frontier.batch.notes["starts"] = list(frontier.run.own_starts)
        depth = meta["depth"] = meta[DEPTH] if DEPTH in meta or visit is None else visit.task.lease.depth + 1
        key = job_key(self._fingerprint(request))
        unfiltered = meta.pop("skip_dupefilter_once", False) or request.dont_filter
        if depth == SITEMAP_DEPTH:
            key = digest(f"sitemap {key}")
        elif unfiltered and visit is not None:
            # The same again if the page is fetched again, so that a crash does not double it.
            visit.unfiltered += 1
            key = digest(f"{key} {visit.task.lease.key} {visit.unfiltered}")
        meta[KEY] = key
        if visit is not None and visit.result and depth - visit.task.lease.depth in (0, 1):
            visit.links.append(key)
        if not unfiltered and self._dupefilter.request_seen(request):
            self._dupefilter.log(request, self._crawler.spider)  # type: ignore[arg-type]
            return False
        found = Found(
            key,
            url,
            frontier.host_key(site_of(url)),
            depth,
            visit.task.lease.key if visit else None,
            frontier.scope.skip_reason(url, depth),
            visit is not None and visit.barren,
            frontier.codec.encode(request, key),
        )
        frontier.add(found, visit)
        return True
