"""`scrapy crawl`, with clear errors and exit statuses."""

import signal
import sys
from argparse import ArgumentParser, Namespace

from scrapy.commands import crawl

from sitecrawler.commands._base import checking_options, reporting_errors
from sitecrawler.commands._help import arguments_help
from sitecrawler.commands._running import run_site_spider
from sitecrawler.errors import INTERRUPTED, ArgumentError, suggest
from sitecrawler.extract import processes
from sitecrawler.invocation import Fix, command_line, invocation
from sitecrawler.tuning import pause_collector, resume_collector


class Command(crawl.Command):
    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        options_help = parser.format_help
        parser.format_help = lambda: f"{options_help()}\n{arguments_help()}\n"  # type: ignore[method-assign]

    def process_options(self, args: list[str], opts: Namespace) -> None:
        with checking_options(self, opts):
            super().process_options(args, opts)
        signal.signal(signal.SIGINT, lambda *_: sys.exit(INTERRUPTED))  # there is nothing to save yet
        pause_collector()
        if not opts.spargs.get("login"):  # the readers would inherit the password, which is still in the environment
            processes.start_spares()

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
            resume_collector()
            processes.end_spares()
            super().run(args, opts)


def _wrong_words(args: list[str], spiders: list[str]) -> ArgumentError:
    if not args:
        return ArgumentError(
            "Name the spider.", fix=f"For example: {command_line('crawl', 'site', Fix('seed', 'https://example.com'))}"
        )
    if args[0] not in spiders and "." not in args[0]:
        return ArgumentError(f"There is no spider named {args[0]}.", fix=suggest(args[0], spiders))
    return ArgumentError(
        "The command has a word that belongs to no option.",
        fix=f"Write: {command_line('crawl', 'site', Fix('seed', 'URL'), Fix('NAME', 'VALUE'))}."
        " Put quotes round a value that has spaces.",
    )
