"""One run of a crawl: what it was asked to do, its job, and the services that all of its parts share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.background import Background
from sitecrawler.config.crawlconfig import CrawlConfig
from sitecrawler.extract.page import Source
from sitecrawler.extract.pool import ReaderPool
from sitecrawler.job.job import Job
from sitecrawler.job.reading.contents import stored_source
from sitecrawler.net.access import Access
from sitecrawler.reporter import Reporter
from sitecrawler.urls.scope import Scope

T = TypeVar("T")

_MOST_READERS = 4


class Run:
    def __init__(
        self, crawler: Crawler, config: CrawlConfig, job: Job, access: Access, reporter: Reporter, password: str
    ) -> None:
        self.crawler, self.settings = crawler, crawler.settings
        self.config = config
        self.job = job
        self.access = access
        self.reporter = reporter
        self.password = password  # for `login`
        length_limit = self.settings.getint("URLLENGTH_LIMIT")
        self.scope = Scope(
            config.options, length_limit=length_limit, logged_in=access.logged_in, domains=config.domains
        )
        self.background = Background(crawler, reporter)
        self.readers = ReaderPool(_MOST_READERS)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="job")

    def in_job_thread(self, work: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        """Run something on the job's thread, after the transactions before it."""
        return asyncio.wrap_future(self._thread.submit(work, *arguments))

    def stored_page(self, key_or_url: int | str) -> asyncio.Future[Source | None]:
        """Return the job's version of a page, with its body packed."""
        return self.in_job_thread(stored_source, self.job.db, key_or_url, self.config.extraction.encoding)

    async def download(self, request: Request) -> Response:
        """Send a request through Scrapy's downloader, past the scheduler."""
        return await self.crawler.engine.download_async(request)
