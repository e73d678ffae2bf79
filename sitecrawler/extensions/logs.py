"""Scrapy's log lines for each page."""

from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.logformatter import LogFormatter

from sitecrawler.items import PageItem


class PageLogFormatter(LogFormatter):
    """Builds no record that LOG_LEVEL would discard, and keeps whole pages of text out of the log."""

    _debug = True

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        formatter = cls()
        formatter._debug = str(crawler.settings["LOG_LEVEL"]).upper() in ("DEBUG", "10", "NOTSET", "0")
        return formatter

    def crawled(self, request: Request, response: Response, spider: Spider) -> Any:
        return super().crawled(request, response, spider) if self._debug else None

    def scraped(self, item: Any, response: Any, spider: Spider) -> Any:
        return super().scraped(_brief(item), response, spider) if self._debug else None

    def dropped(self, item: Any, exception: BaseException, response: Any, spider: Spider) -> Any:
        return super().dropped(_brief(item), exception, response, spider)

    def item_error(self, item: Any, exception: BaseException, response: Any, spider: Spider) -> Any:
        return super().item_error(_brief(item), exception, response, spider)


def _brief(item: Any) -> Any:
    return {name: value for name, value in item.items() if name != "text"} if isinstance(item, PageItem) else item
