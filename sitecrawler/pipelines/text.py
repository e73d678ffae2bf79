"""Writing each saved page's text file."""

import asyncio
import os
from contextlib import suppress
from functools import partial
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler

from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.extract.page import pack, unpack
from sitecrawler.extract.pool import ReaderDiedError
from sitecrawler.frontier.context import current_context
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.pagefiles import is_remnant, read_text_file, write_text_files

_FILES_PER_CALL = 32
_LONGEST_WAIT = 0.1
_TIME_LIMIT = 600


class TextFilePipeline:
    """Writes each saved page's text under `pages/`, in small batches and in a reader process.

    A file that a crash cuts short is restored when the next run ends. If an earlier pipeline changes `text`, the
    job keeps the changed text.
    """

    def __init__(self, crawler: Crawler) -> None:
        crawl = crawl_of(crawler)
        self._folder = os.path.abspath(crawl.run.job.folder)
        self._readers = crawl.run.readers
        self._background = crawl.run.background
        self._stored_text = partial(crawl.run.in_job_thread, JobReader(crawl.run.job).contents.text)
        self._reporter = crawl.run.reporter
        self._waiting: list[tuple[str, bytes]] = []
        self._writing: set[asyncio.Task[None]] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_item(self, item: Any) -> Any:
        context = current_context()
        if not (
            context and context.page_item and context.result and context.result.body and context.is_page_item(item)
        ):
            return item
        result, body, text = context.result, context.result.body, ItemAdapter(item).get("text")
        if isinstance(text, str) and text is not context.page_item["text"]:
            data = text.encode(errors="replace")
            result.body = body = body._replace(text=pack(data))
            result.text_size = len(data)
        if name := context.page_item["text_file"]:
            result.text_file = name
            lease = context.leased.lease
            if lease.previous and not await self._may_replace(name, lease.key, unpack(body.text)):
                return item
            self._waiting.append((name, body.text))
            if len(self._waiting) >= _FILES_PER_CALL:
                self._flush()
            elif len(self._waiting) == 1:
                asyncio.get_running_loop().call_later(_LONGEST_WAIT, self._flush)
        return item

    async def _may_replace(self, name: str, key: int, text: bytes) -> bool:
        """Whether the file of a page that was fetched again is out of date, and has not been edited."""
        found = read_text_file(self._folder, name)
        if is_remnant(found, text) or is_remnant(found, await self._stored_text(key)):
            return found != text
        self._reporter.note("Text files that were edited keep their text. Delete one to have it written again.")
        return False

    async def close_spider(self) -> None:
        self._flush()
        await asyncio.gather(*self._writing, return_exceptions=True)

    def _flush(self) -> None:
        if self._waiting:
            writing = self._background.spawn(self._write(self._waiting))
            self._waiting = []
            self._writing.add(writing)
            writing.add_done_callback(self._writing.discard)

    async def _write(self, texts: list[tuple[str, bytes]]) -> None:
        # If the readers die, the files are restored when the run ends.
        with suppress(ReaderDiedError):
            await self._readers.call(_TIME_LIMIT, write_text_files, self._folder, texts)
