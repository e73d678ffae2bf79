"""The line that shows how the crawl is going."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.errors import UserError
from sitecrawler.job.reader import JobReader

# Counting a large job takes a while, so it gets at most this share of one core.
_SHARE = 0.03
_GIL_WAIT = 0.1  # seconds of each count that may be spent waiting for the GIL, and so cost nothing


class ProgressDisplay:
    def __init__(self, crawler: Crawler) -> None:
        crawl = crawl_of(crawler)
        self._job, self._terminal = JobReader(crawl.run.job), crawl.run.reporter.terminal
        self._background, self._finisher = crawl.run.background, crawl.finisher
        crawler.signals.connect(self.spider_opened, signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def spider_opened(self) -> None:
        self._background.spawn(self._show())

    async def _show(self) -> None:
        terminal = self._terminal
        history = deque([(time.monotonic(), 0)], maxlen=10)
        await asyncio.sleep(0.3 if terminal.interactive else 5)
        while not self._background.stopping:
            started = time.monotonic()
            with suppress(UserError):  # the crawl's own transactions report it
                counts = await asyncio.to_thread(self._job.counts)
                history.append((time.monotonic(), self._finisher.finished))
                rate = (history[-1][1] - history[0][1]) / (history[-1][0] - history[0][0])
                depth = self._finisher.distance.clicks
                if not self._background.stopping:
                    terminal.status(
                        f"saved {counts['saved']:,}  failed {counts['failed']:,}  pending {counts['pending']:,}"
                        f"  {rate:,.1f} pages/s  {'sitemap' if depth is None else f'depth {depth}'}"
                    )
            cost = time.monotonic() - started - _GIL_WAIT
            await asyncio.sleep(max(0.5 if terminal.interactive else 5, cost / _SHARE))
