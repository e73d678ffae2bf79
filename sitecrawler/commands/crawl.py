"""`scrapy crawl`, with clear errors and exit statuses."""

import gc
import os
import signal
import sys
from argparse import ArgumentParser, Namespace

from scrapy.commands import crawl
from scrapy.exceptions import UsageError
from scrapy.utils.reactor import set_asyncio_event_loop

from sitecrawler.browser.spare import spare_driver
from sitecrawler.commandlines.invocation import invocation
from sitecrawler.commands._base import reporting_errors
from sitecrawler.commands._running import run_site_spider
from sitecrawler.commands.short.help import arguments_help
from sitecrawler.errors import INTERRUPTED, ArgumentError, suggest
from sitecrawler.extract import processes
from sitecrawler.terminal import Terminal


class Command(crawl.Command):
    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        options_help = parser.format_help
        parser.format_help = lambda: f"{options_help()}\n{arguments_help()}\n"  # type: ignore[method-assign]

    def process_options(self, args: list[str], opts: Namespace) -> None:
        try:
            super().process_options(args, opts)
        except UsageError as error:  # Scrapy would add the usage of `scrapy crawl`, which the user may not have typed
            Terminal().error(ArgumentError(str(error)))
            sys.exit(ArgumentError.exit_status)
        signal.signal(signal.SIGINT, lambda *_: sys.exit(INTERRUPTED))  # nothing has begun yet
        gc.disable()  # while the modules load: collections find nothing there, and cost a tenth of the start
        if not opts.spargs.get("login"):  # they would inherit the password, which is still in the environment
            processes.start_spares()
            if self._will_likely_sample(opts.spargs):
                spare_driver.start(set_asyncio_event_loop(None))

    def _will_likely_sample(self, arguments: dict[str, str]) -> bool:
        """Whether this run begins a site, as far as that is known before the job is opened."""
        assert self.settings is not None
        folder = self.settings.get("JOBDIR")
        is_resumed = folder and os.path.exists(folder)
        is_shared = self.settings.get("JOB_DATABASE") or os.environ.get("JOB_DATABASE")
        return not (is_resumed or is_shared) and arguments.get("render") != "never"

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.spiders.site import SiteSpider

        process = self.crawler_process
        assert process is not None
        if len(args) != 1 or args[0] not in process.spider_loader.list():
            raise _wrong_words(args, process.spider_loader.list())
        if issubclass(process.spider_loader.load(args[0]), SiteSpider):
            invocation.crawl_words = ["crawl", *args]
            self.exitcode = run_site_spider(process, self._create_crawler(args[0]), opts.spargs)
        else:
            gc.enable()
            processes.end_spares()
            spare_driver.discard()
            super().run(args, opts)


def _wrong_words(args: list[str], spiders: list[str]) -> ArgumentError:
    if not args:
        return ArgumentError("Name the spider.", fix="For example: scrapy crawl site -a seed=https://example.com")
    if args[0] not in spiders and "." not in args[0]:
        return ArgumentError(f"There is no spider named {args[0]}.", fix=suggest(args[0], spiders))
    return ArgumentError(
        "The command has words that are no options.",
        fix="Write: scrapy crawl site -a seed=URL -s NAME=VALUE. Put quotes round a value that has spaces.",
    )
