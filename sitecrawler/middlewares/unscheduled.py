"""Middlewares for the requests that bypass the scheduler, such as those of Scrapy's FilesPipeline.

For its own requests the crawler does the same work where the job can record it.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.downloadermiddlewares.retry import RetryMiddleware
from scrapy.http import Response

from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.frontier.context import SkippedError
from sitecrawler.metakeys import FETCH
from sitecrawler.recent import Recent
from sitecrawler.urls.parts import origin_of, resolve
from sitecrawler.urls.robots import Robots
from sitecrawler.urls.scope import Scope, SkipReason


class UnscheduledRulesMiddleware:
    """Drops the requests that robots.txt forbids and, in a logged-in crawl, those that may change the site."""

    def __init__(self, scope: Scope, rules_of: Callable[[str], Awaitable[Robots | None]] | None) -> None:
        self._scope = scope
        self._rules_of = rules_of
        self._rules: Recent[str, asyncio.Future[Robots | None]] = Recent(1000)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        crawl = crawl_of(crawler)
        return cls(
            crawl.run.scope, crawl.host_requests.rules_of if crawler.settings.getbool("ROBOTSTXT_OBEY") else None
        )

    def process_request(self, request: Request) -> Any:
        if FETCH in request.meta or request.meta.get("dont_obey_robotstxt") or not (url := resolve(request.url)):
            return None
        if request.method == "GET" and self._scope.would_act(url, 0):
            raise SkippedError(SkipReason.ACTION)
        return self._check_robots(url) if self._rules_of else None

    async def _check_robots(self, url: str) -> None:
        assert self._rules_of is not None
        origin = origin_of(url)
        reading = self._rules.get(origin)
        if reading is None or (reading.done() and reading.result() is None):
            reading = self._rules[origin] = asyncio.ensure_future(self._rules_of(origin))
        rules = await asyncio.shield(reading)
        if rules is None or not rules.allows(url):  # RFC 9309: while it is unreachable, all is forbidden
            raise SkippedError(SkipReason.ROBOTS)


class UnscheduledRetryMiddleware(RetryMiddleware):
    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        return response if FETCH in request.meta else super().process_response(request, response)

    def process_exception(self, request: Request, exception: Exception) -> Request | Response | None:  # type: ignore[override]
        return None if FETCH in request.meta else super().process_exception(request, exception)


class UnscheduledRedirectMiddleware(RedirectMiddleware):
    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        return response if FETCH in request.meta else super().process_response(request, response)
