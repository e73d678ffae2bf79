"""The first downloader middleware, for the requests that the scheduler has leased from the job."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.crawling.sheets import SheetFetcher
from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.frontier.context import NotRequestedError, SkippedError
from sitecrawler.frontier.downloads import DownloadWatch
from sitecrawler.metakeys import FETCH


class FetchStateMiddleware:
    """Reports the start of a download to the crawl, and drops a request whose outcome is already known."""

    def __init__(self, downloads: DownloadWatch, sheets: SheetFetcher) -> None:
        self._downloads, self._sheets = downloads, sheets

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawl_of(crawler).downloads, crawl_of(crawler).sheets)

    def process_request(self, request: Request) -> Response | None:
        if (leased := request.meta.get(FETCH)) is None:
            return None
        fetch = leased.fetch
        if not self._downloads.watch(request, leased):
            del request.meta[FETCH]  # a middleware's own request, made with a copy of the meta of ours
        elif fetch.skip:
            raise SkippedError(fetch.skip)
        elif not fetch.goes_out:
            raise NotRequestedError(fetch.error.text if fetch.error else "a file")
        else:
            return self._sheets.answer_to(request)
        return None
