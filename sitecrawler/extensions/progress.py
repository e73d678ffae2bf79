"""The line that shows how the crawl is going."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.errors import UserError
from sitecrawler.job.reader import JobReader
from sitecrawler.scheduling.hostqueue import HostQueue
from sitecrawler.scheduling.states import HostState, UrlState

# Counting a large job takes a while, so it gets at most this share of one core.
_SHARE = 0.03
_GIL_WAIT = 0.1  # seconds of each count that may be spent waiting for the GIL, and so cost nothing


class ProgressDisplay:
    def __init__(self, crawler: Crawler) -> None:
        crawl = crawl_of(crawler)
        self._job, self._terminal = JobReader(crawl.run.job), crawl.run.reporter.terminal
        self._background, self._finisher = crawl.run.background, crawl.finisher
        self._dispatcher, self._most = (
            crawl.driver.dispatcher,
            crawler.settings.getint("CONCURRENT_REQUESTS") or math.inf,
        )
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
                depth, is_still = self._finisher.distance.clicks, history[-1][1] == history[-2][1]
                doing = f"{rate:,.1f} pages/s, {self._at_once()} at a time  "
                doing += "sitemap" if depth is None else f"depth {depth}"
                if is_still and (awaited := what_is_awaited(self._dispatcher.hosts(), time.monotonic())):
                    doing = f"waiting for {awaited}"
                if not self._background.stopping:
                    terminal.status(
                        f"saved {counts['saved']:,}  failed {counts['failed']:,}  pending {counts['pending']:,}"
                        f"  {doing}"
                    )
            cost = time.monotonic() - started - _GIL_WAIT
            await asyncio.sleep(max(0.5 if terminal.interactive else 5, cost / _SHARE))

    def _at_once(self) -> int:
        """How many requests the hosts with work may have in flight."""
        allowed = (min(host.throttle.pace.limit, host.census.in_hand) for host in self._dispatcher.hosts())
        return max(int(min(sum(allowed), self._most)), 1)


def what_is_awaited(hosts: Iterable[HostQueue], now: float) -> str:
    """What holds up the first host that has work."""
    host = next((host for host in hosts if host.census.in_hand), None)
    if host is None:
        return ""
    site, state, counts = host.status.site, host.status.state, host.census.counts
    if state is HostState.PAUSED:
        return f"the end of a pause at {site} ({max(host.throttle.paused_until - now, 1):.0f} s)"
    if state in (HostState.ROBOTS_DUE, HostState.READING_ROBOTS):
        return f"robots.txt of {site}"
    if state in (HostState.LOG_IN_DUE, HostState.LOGGING_IN):
        return f"the log-in at {site}"
    if counts[UrlState.RENDERING]:
        return "the browser"
    if counts[UrlState.FETCHING] or state is not HostState.OPEN:
        return f"{site} to answer"
    return f"a retry at {site}" if host.waiting.postponed and not host.waiting.due else ""
