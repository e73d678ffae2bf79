"""Putting the items that leave the pipelines into their page's transaction."""

from typing import Any

from scrapy import signals
from scrapy.exceptions import CloseSpider
from twisted.python.failure import Failure

from sitecrawler.errors import UserError
from sitecrawler.frontier.component import FrontierComponent
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.results import encode_item, keep_item
from sitecrawler.frontier.task import current_visit


class StorePipeline(FrontierComponent):
    def __init__(self, frontier: Frontier) -> None:
        super().__init__(frontier)
        frontier.crawler.signals.connect(self.user_code_failed, signals.item_error)
        frontier.crawler.signals.connect(self.user_code_failed, signals.spider_error)
        self._loose: list[str] = []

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
