"""The line that shows how the crawl is going."""

import asyncio
import time
from collections import deque
from contextlib import suppress

from scrapy import signals

from sitecrawler.errors import UserError
from sitecrawler.frontier.component import FrontierComponent
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.job.status import count_results
from sitecrawler.policy.scope import clicks

# Counting a large job takes a while, so it gets at most this share of one core.
_SHARE = 0.03
_FREE = 0.1  # seconds; so much may be waiting for the GIL


class ProgressDisplay(FrontierComponent):
    def __init__(self, frontier: Frontier) -> None:
        super().__init__(frontier)
        frontier.crawler.signals.connect(self.spider_opened, signals.spider_opened)

    def spider_opened(self) -> None:
        self._frontier.spawn(self._show())

    async def _show(self) -> None:
        frontier, terminal = self._frontier, self._frontier.run.terminal
        history = deque([(time.monotonic(), 0)], maxlen=10)
        await asyncio.sleep(0.3 if terminal.interactive else 5)
        while not frontier.stopping:
            started = time.monotonic()
            with suppress(UserError):  # the crawl's own transactions report it
                counts = await asyncio.to_thread(count_results, frontier.run.job.db)
                history.append((time.monotonic(), frontier.leases.finished))
                rate = (history[-1][1] - history[0][1]) / (history[-1][0] - history[0][0])
                depth = clicks(frontier.dispatch.depth)
                if not frontier.stopping:
                    terminal.status(
                        f"saved {counts['saved']:,}  failed {counts['failed']:,}  pending {counts['pending']:,}"
                        f"  {rate:,.1f} pages/s  {'sitemap' if depth is None else f'depth {depth}'}"
                    )
            await asyncio.sleep(max(0.5 if terminal.interactive else 5, (time.monotonic() - started - _FREE) / _SHARE))
