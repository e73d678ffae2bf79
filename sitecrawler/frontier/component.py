"""The base of the Scrapy components that work with the frontier."""

from typing import Any, Self

from scrapy.crawler import Crawler

from sitecrawler.frontier.frontier import Frontier


class FrontierComponent:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        return cls(spider.frontier)
