"""`scrapy runspider`, which runs a `SiteSpider` as `crawl` does."""

from argparse import Namespace
from pathlib import Path

from scrapy.commands import runspider
from scrapy.utils.spider import iter_spider_classes

from sitecrawler.commandlines.invocation import invocation
from sitecrawler.commands._base import reporting_errors
from sitecrawler.commands._running import run_site_spider


class Command(runspider.Command):
    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.spiders.site import SiteSpider

        is_script = len(args) == 1 and Path(args[0]).is_file() and Path(args[0]).suffix in (".py", ".pyw")
        spiders = list(iter_spider_classes(runspider._import_file(args[0]))) if is_script else []
        if spiders and issubclass(spiders[-1], SiteSpider):
            invocation.spider_file = args[0]
            self.exitcode = run_site_spider(self.crawler_process, self._create_crawler(spiders[-1]), opts.spargs)
        else:
            super().run(args, opts)
