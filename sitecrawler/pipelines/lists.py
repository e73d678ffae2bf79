"""Bringing the job folder up to date when the crawl stops."""

from typing import Self

from scrapy.crawler import Crawler

from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.folder import remove_retired_text_files, update_folder
from sitecrawler.pipelines.text import TextFilePipeline


class UrlListPipeline:
    """Writes `urls.txt` and the other lists, and checks the text files and downloads, when the spider closes.

    The lists come from the job rather than from the items that pass, so they cover every run.
    """

    def __init__(self, crawler: Crawler) -> None:
        crawl = crawl_of(crawler)
        self._crawler = crawler
        self._job, self._reporter = crawl.run.job, crawl.run.reporter
        self._commit_last, self._in_thread = crawl.lifecycle.commit_last, crawl.run.in_job_thread

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def open_spider(self) -> None:
        await self._in_thread(remove_retired_text_files, JobReader(self._job))

    async def close_spider(self) -> None:
        reporter = self._reporter
        await self._commit_last()
        if text_files := self._crawler.get_item_pipeline(TextFilePipeline):
            await text_files.close_spider()  # Scrapy closes pipelines concurrently
        with reporter.writing_outputs():
            if not reporter.job_is_broken:
                await self._in_thread(update_folder, self._job, reporter)
