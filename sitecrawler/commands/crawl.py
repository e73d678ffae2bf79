"""`scrapy crawl`, with stopping on any signal, a summary and exit statuses."""

import asyncio
import gc
import signal
import sys
from argparse import Namespace
from typing import Any

from scrapy import signals
from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess, Crawler

from sitecrawler.commands._base import reporting_errors
from sitecrawler.errors import INTERRUPTED, ArgumentError, suggest
from sitecrawler.extract import processes

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
_SECONDS_TO_LAND = 1  # for the requests in flight; the rest are fetched again by the next run


class Command(crawl.Command):
    def process_options(self, args: list[str], opts: Namespace) -> None:
        super().process_options(args, opts)
        signal.signal(signal.SIGINT, lambda *_: sys.exit(INTERRUPTED))  # nothing has begun yet
        gc.disable()  # while the modules load: collections find nothing there, and cost a tenth of the start
        processes.start_spares()

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.spiders.site import SiteSpider

        process = self.crawler_process
        assert isinstance(process, AsyncCrawlerProcess)
        if len(args) != 1 or args[0] not in process.spider_loader.list():
            raise _wrong_words(args, process.spider_loader.list())
        if issubclass(process.spider_loader.load(args[0]), SiteSpider):
            self.exitcode = self._crawl(process, args[0], opts)
        else:
            gc.enable()
            processes.end_spares()
            super().run(args, opts)

    def _crawl(self, process: AsyncCrawlerProcess, spider: str, opts: Namespace) -> int:
        from sitecrawler.run.summary import conclude

        crawler = self._create_crawler(spider)
        crawling = process.crawl(crawler, **opts.spargs)
        stopper = _Stopper(crawler, crawling.get_loop())
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # as under nohup
                signal.signal(number, stopper.on_signal)
        crawler.signals.connect(_tune_interpreter, signals.engine_started)
        process.start(install_signal_handlers=False)
        crawling.result()
        site: Any = crawler.spider
        try:
            return conclude(site.run) or int(bool(crawler.stats.get_value("finish_reason_error")))
        finally:
            site.run.close()


def _tune_interpreter() -> None:
    sys.setswitchinterval(0.0005)  # the job's thread needs the GIL often, and briefly
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)
    gc.enable()


class _Stopper:
    def __init__(self, crawler: Crawler, loop: asyncio.AbstractEventLoop) -> None:
        self._crawler = crawler
        self._loop = loop
        self._count = 0

    def on_signal(self, number: int, _: object) -> None:
        self._count += 1
        spider: Any = self._crawler.spider
        # Closing a terminal sends SIGHUP twice, which is not a user's second Ctrl-C.
        if self._count > 1 and number == signal.SIGINT and spider is not None:
            spider.run.terminal.abandoned = True
            signal.signal(signal.SIGINT, signal.SIG_DFL if self._count > 2 else self.on_signal)
        self._loop.call_soon_threadsafe(self._stop)

    def _stop(self) -> None:
        spider: Any = self._crawler.spider
        if spider is None:
            return
        run, frontier = spider.run, spider.frontier
        if not run.interrupted:
            run.interrupted = True
            run.job.db.patience = min(run.job.db.patience, 1)
            run.terminal.say("Stopping. Press Ctrl-C again to leave the lists and feeds to the next run.")
            frontier.stop()
            frontier.spawn(self._crawler.stop_async())
        wait = 0 if run.terminal.abandoned else _SECONDS_TO_LAND
        self._loop.call_later(wait, lambda: frontier.spawn(self._crawler.stop_async(mode="fast")))


def _wrong_words(args: list[str], spiders: list[str]) -> ArgumentError:
    if not args:
        return ArgumentError("Name the spider.", fix="For example: scrapy crawl site -a seed=https://example.com")
    if args[0] not in spiders and "." not in args[0]:
        return ArgumentError(f"There is no spider named {args[0]}.", fix=suggest(args[0], spiders))
    return ArgumentError(
        "The command has words that are no options.",
        fix="Write: scrapy crawl site -a seed=URL -s NAME=VALUE. Put quotes round a value that has spaces.",
    )
