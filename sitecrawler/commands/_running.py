"""Running a `SiteSpider` from a command: stopping on any signal, and the exit status."""

import asyncio
import signal
from typing import TYPE_CHECKING, Any

from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler

from sitecrawler.errors import ArgumentError
from sitecrawler.tuning import resume_collector, share_one_heap

if TYPE_CHECKING:
    from sitecrawler.crawling.wiring import Crawl

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
_SECONDS_TO_LAND = 1  # for the requests in flight; the rest are fetched again by the next run


def run_site_spider(process: Any, crawler: Crawler, arguments: dict[str, str]) -> int:
    """Run the crawl to its end, and return the exit status."""
    if not isinstance(process, AsyncCrawlerProcess):
        name = "FORCE_CRAWLER_PROCESS" if process.settings.getbool("FORCE_CRAWLER_PROCESS") else "TWISTED_REACTOR"
        raise ArgumentError(f"{name} is not supported: this spider runs on asyncio.", fix=f"Leave out {name}.")
    share_one_heap()
    crawling = process.crawl(crawler, **arguments)
    stopper = _Stopper(crawler, crawling.get_loop())
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # as under nohup
            signal.signal(number, stopper.on_signal)
    crawler.signals.connect(resume_collector, signals.engine_started)
    process.start(install_signal_handlers=False)
    crawling.result()
    lifecycle = _crawl_of(crawler).lifecycle
    lifecycle.close()  # the engine has done so, unless it never started
    return lifecycle.exit_status or int(bool(crawler.stats.get_value("finish_reason_error")))


class _Stopper:
    """The first signal stops the crawl. A second Ctrl-C skips the lists and feeds, and a fourth kills the process."""

    def __init__(self, crawler: Crawler, loop: asyncio.AbstractEventLoop) -> None:
        self._crawler = crawler
        self._loop = loop
        self._count = 0

    def on_signal(self, number: int, _: object) -> None:
        self._count += 1
        # Closing a terminal sends SIGHUP twice, which is not a user's second Ctrl-C.
        if self._count > 1 and number == signal.SIGINT and self._crawler.spider is not None:
            _crawl_of(self._crawler).run.reporter.terminal.abandoned = True
            signal.signal(signal.SIGINT, signal.SIG_DFL if self._count > 2 else self.on_signal)
        self._loop.call_soon_threadsafe(self._stop)

    def _stop(self) -> None:
        if self._crawler.spider is None:
            return
        crawl = _crawl_of(self._crawler)
        reporter, db, background = crawl.run.reporter, crawl.run.job.db, crawl.run.background
        if not reporter.interrupted:
            reporter.interrupted = True
            db.patience = min(db.patience, 1)
            reporter.terminal.say("Stopping. Press Ctrl-C again to leave the lists and feeds to the next run.")
            background.stop()
            background.spawn(self._crawler.stop_async())
        wait = 0 if reporter.terminal.abandoned else _SECONDS_TO_LAND
        self._loop.call_later(wait, lambda: background.spawn(self._crawler.stop_async(mode="fast")))


def _crawl_of(crawler: Crawler) -> "Crawl":
    from sitecrawler.crawling.wiring import crawl_of  # every command imports this module, and few need that one

    return crawl_of(crawler)
