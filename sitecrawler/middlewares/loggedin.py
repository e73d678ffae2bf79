"""Noticing that a user's middleware logs the crawl in."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.net.credentials import has_credentials
from sitecrawler.urls.scope import Scope


class LoggedInMiddleware:
    """Comes after the user's middlewares and before our cookies. It sees robots.txt's request before any page's."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawl_of(crawler).run.scope)

    def process_request(self, request: Request) -> None:
        self._scope.logged_in = self._scope.logged_in or has_credentials(request)
