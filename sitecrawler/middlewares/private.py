"""Refusing a public page's links to private addresses."""

from collections.abc import Callable
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.frontier.context import SkippedError
from sitecrawler.metakeys import FOUND_ON
from sitecrawler.net.names import addresses_of
from sitecrawler.recent import Recent
from sitecrawler.urls.addresses import may_follow
from sitecrawler.urls.parts import hostname_of, site_of
from sitecrawler.urls.scope import SkipReason


class PrivateNetworkMiddleware:
    """Checks every request that a page led to, also robots.txt's redirects and sitemaps, which may leave any scope."""

    def __init__(self, was_named: Callable[[str], bool]) -> None:
        """`was_named` says whether the user chose a URL's site."""
        self._was_named = was_named
        self._addresses: Recent[str, list[str]] = Recent(5000)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawl_of(crawler).run.scope.was_named)

    async def process_request(self, request: Request) -> None:
        if source := self._source(request):
            target = await self._look_up(request.url, request)
            if not may_follow(await self._look_up(source, request), target):
                raise SkippedError(SkipReason.OFFSITE)

    async def process_response(self, request: Request, response: Response) -> Response:
        """A name can resolve differently the second time, so the address that answered is checked too."""
        source = self._source(request) if response.ip_address and not request.meta.get("proxy") else None
        if source and not may_follow(await self._look_up(source, request), [str(response.ip_address)]):
            raise SkippedError(SkipReason.OFFSITE)
        return response

    def _source(self, request: Request) -> str | None:
        """The page that led here, unless the user named this site."""
        source: str | None = request.meta.get(FOUND_ON)
        return source if source and not self._was_named(request.url) else None

    async def _look_up(self, url: str, request: Request) -> list[str]:
        name = hostname_of(url)
        if request.meta.get("proxy"):
            return [name]  # the proxy resolves it, and a look-up here would leak it
        if (addresses := self._addresses.get(name)) is None:
            try:
                addresses = self._addresses[name] = await addresses_of(name)
            except (OSError, UnicodeError):
                return [name]
        return addresses


class SurveyPrivateNetworkMiddleware(PrivateNetworkMiddleware):
    """A survey has no scope, only its seed."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        return cls(lambda url: site_of(url) == site_of(spider.seed.url))
