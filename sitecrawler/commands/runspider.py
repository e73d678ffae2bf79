"""`scrapy runspider`, which runs a `SiteSpider` as `crawl` does."""

from argparse import Namespace

from scrapy import Spider
from scrapy.commands import runspider

from sitecrawler.commands._base import checking_options, reporting_errors
from sitecrawler.commands._running import run_site_spider
from sitecrawler.invocation import invocation


class Command(runspider.Command):
    def process_options(self, args: list[str], opts: Namespace) -> None:
        with checking_options(self, opts):
            super().process_options(args, opts)

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        invocation.crawl_words = ["runspider", *args]
        super().run(args, opts)

    def _run_crawler(self, spidercls: type[Spider] | str, opts: Namespace) -> None:
        from sitecrawler.spiders.site import SiteSpider

        if isinstance(spidercls, type) and issubclass(spidercls, SiteSpider):
            self.exitcode = run_site_spider(self.crawler_process, self._create_crawler(spidercls), opts.spargs)
        else:
            super()._run_crawler(spidercls, opts)
