"""Scrapy's scheduler interface. New requests go to the job, and the dispatcher says which is sent next."""

from typing import Any, Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.utils.defer import deferred_from_coro, ensure_awaitable
from scrapy.utils.misc import build_from_crawler, load_object

from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.errors import UserError
from sitecrawler.frontier.context import current_context, leave_context


class JobScheduler(BaseScheduler):
    supports_skip_dupefilter_once = True

    def __init__(self, crawler: Crawler, dupefilter: BaseDupeFilter) -> None:
        crawl = crawl_of(crawler)
        self._dupefilter = dupefilter
        self._intake, self._downloads = crawl.intake, crawl.downloads
        self._driver, self._outgoing = crawl.driver, crawl.outgoing
        self._lifecycle, self._fail = crawl.lifecycle, crawl.run.background.fail

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, build_from_crawler(load_object(crawler.settings["DUPEFILTER_CLASS"]), crawler))

    def open(self, spider: Spider) -> Any:
        self._spider = spider
        self._lifecycle.open()
        return self._dupefilter.open()

    def close(self, reason: str) -> Any:
        async def close() -> None:
            await self._lifecycle.commit_last()
            await ensure_awaitable(self._dupefilter.close(reason))

        return deferred_from_coro(close())

    def has_pending_requests(self) -> bool:
        return not self._lifecycle.is_finished()

    def next_request(self) -> Request | None:
        leave_context()
        try:
            leased = self._driver.next_leased()
            return self._outgoing.request_for(leased) if leased else None
        except Exception as error:  # Scrapy would call again, for ever
            self._fail(error)
            return None

    def enqueue_request(self, request: Request) -> bool:
        context = current_context()
        try:
            if context is None and self._downloads.take_replacement(request):
                return True
            return self._intake.add(request, context, is_duplicate=self._is_duplicate)
        except UserError as error:
            self._fail(error)
            return False

    def _is_duplicate(self, request: Request) -> bool:
        if seen := self._dupefilter.request_seen(request):
            self._dupefilter.log(request, self._spider)
        return seen
