"""Writing each saved page's text file."""

import asyncio
import os
from typing import Any

from itemadapter import ItemAdapter

from sitecrawler.extract.page import pack
from sitecrawler.frontier.component import FrontierComponent
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.task import current_visit
from sitecrawler.outputs.pagefiles import write_text_files

_FILES_PER_CALL = 32
_LONGEST_WAIT = 0.1
_TIME_LIMIT = 600


class TextFilePipeline(FrontierComponent):
    """Files are written in small batches by a reader process. One that a crash cuts off is restored later.

    A pipeline that comes before this one may change `text`. The job then keeps the changed text.
    """

    def __init__(self, frontier: Frontier) -> None:
        super().__init__(frontier)
        self._waiting: list[tuple[str, bytes]] = []
        self._writing: set[asyncio.Task[None]] = set()

    def process_item(self, item: Any) -> Any:
        visit = current_visit()
        if not (visit and visit.page and visit.result and visit.result.body and visit.is_page_item(item)):
            return item
        result, body, text = visit.result, visit.result.body, ItemAdapter(item).get("text")
        size = visit.page.text_size
        if isinstance(text, str) and text is not visit.page.text:
            data = text.encode(errors="replace")
            body, size = body._replace(packed_text=pack(data)), len(data)
            result.body = body
        if name := visit.offered and visit.offered["text_file"]:
            result.text_file, result.text_size = name, size
            self._waiting.append((name, body.packed_text))
            if len(self._waiting) >= _FILES_PER_CALL:
                self._flush()
            elif len(self._waiting) == 1:
                asyncio.get_running_loop().call_later(_LONGEST_WAIT, self._flush)
        return item

    async def close_spider(self) -> None:
        self._flush()
        await asyncio.gather(*self._writing, return_exceptions=True)

    def _flush(self) -> None:
        if self._waiting:
            writing = self._frontier.spawn(self._write(self._waiting))
            self._waiting = []
            self._writing.add(writing)
            writing.add_done_callback(self._writing.discard)

    async def _write(self, texts: list[tuple[str, bytes]]) -> None:
        run = self._frontier.run
        await run.readers.call(_TIME_LIMIT, write_text_files, os.path.abspath(run.job.folder), texts)
