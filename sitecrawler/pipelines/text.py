"""Writing each saved page's text file."""

from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler

from sitecrawler.errors import UserError
from sitecrawler.extract.page import pack
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.task import current_visit
from sitecrawler.job.textfiles import write_text_file


class TextFilePipeline:
    """A pipeline that comes before this one may change `text`. The job then keeps the changed text."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        return cls(spider.frontier)

    def process_item(self, item: Any) -> Any:
        visit = current_visit()
        if visit is None or visit.page is None or visit.result is None or not visit.is_page_item(item):
            return item
        result, text = visit.result, ItemAdapter(item).get("text")
        if not isinstance(text, str):
            text = visit.page.text
        data = text.encode(errors="replace")
        if text is not visit.page.text and result.body:
            result.body = result.body._replace(packed_text=pack(data))
        if name := visit.offered and visit.offered["text_file"]:
            try:
                write_text_file(self._frontier.run.job, name, data)
            except UserError as error:
                self._frontier.fail(error)
            result.text_file, result.text_size = name, len(data)
        return item
