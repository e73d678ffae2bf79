"""Putting the items that leave the pipelines into their page's transaction."""

from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from twisted.python.failure import Failure

from sitecrawler.errors import UserError
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.results import encode_item, keep_item
from sitecrawler.frontier.task import current_visit


class StorePipeline:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._loose: list[str] = []

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        pipeline = cls(spider.frontier)
        crawler.signals.connect(pipeline.user_code_failed, signals.item_error)
        crawler.signals.connect(pipeline.user_code_failed, signals.spider_error)
        return pipeline

    def process_item(self, item: Any) -> Any:
        try:
            if visit := current_visit():
                keep_item(visit, item)
            else:
                # `start` yields its items again in every run, so this run's replace the last's.
                self._loose.append(encode_item(item))
                self._frontier.batch.notes["start items"] = list(self._loose)
        except (TypeError, ValueError) as error:
            self._frontier.fail(
                UserError(f"An item cannot be stored: {error}.", fix="Give it values that JSON can hold.")
            )

        return item

    def user_code_failed(self, failure: Failure) -> None:
        """Scrapy has logged the traceback. The next run fetches the page again, so its items are not lost."""
        visit = current_visit()
        if visit and visit.result and not failure.check(CloseSpider):  # type: ignore[no-untyped-call]
            visit.result.transient = True
            self._frontier.run.note(
                "A callback or pipeline raised an error on some pages. The next run fetches those again."
            )
