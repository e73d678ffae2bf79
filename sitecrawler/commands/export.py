"""`scrapy export`."""

import asyncio
from argparse import Namespace
from typing import Any

from scrapy import Spider
from scrapy.commands import BaseRunSpiderCommand
from scrapy.crawler import Crawler
from scrapy.spiderloader import get_spider_loader
from scrapy.statscollectors import MemoryStatsCollector

from sitecrawler.commands._base import open_job, reporting_errors
from sitecrawler.errors import ArgumentError, suggest


class Command(BaseRunSpiderCommand):
    requires_crawler_process = False

    def syntax(self) -> str:
        return "JOB [-o FEED] [-a text=MODE] [-a field.NAME=SELECTOR]"

    def short_desc(self) -> str:
        return "Write a job's feeds, lists and text files again, with no network"

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.config.remembering import merge_settings
        from sitecrawler.config.saved import SavedConfig
        from sitecrawler.config.settingcheck import check_settings
        from sitecrawler.extensions.feeds import JobFeedExporter
        from sitecrawler.job.reader import JobReader
        from sitecrawler.outputs.feedcheck import check_feeds
        from sitecrawler.outputs.feedfiles import FeedFiles
        from sitecrawler.outputs.folder import update_folder
        from sitecrawler.outputs.selectors import unmatched_selectors
        from sitecrawler.outputs.status import describe_counts
        from sitecrawler.policy.arguments import ARGUMENTS, FIELD_PREFIX
        from sitecrawler.reporter import Reporter

        known = [name for name, argument in ARGUMENTS.items() if argument.exports]
        for name in opts.spargs:
            if name not in known and not name.startswith(FIELD_PREFIX):
                raise ArgumentError(f"export has no argument named {name}.", fix=suggest(name, [*known, "field.NAME"]))
        with open_job(self, args) as (job, terminal):
            saved = SavedConfig.load(job.db)
            saved.update_arguments(opts.spargs)
            fields = list(saved.extraction().fields)
            crawler, spider = self._idle_crawler(saved.spider)
            check_settings(crawler.settings)
            # On a copy: a feed or a setting that is given here is for this export only.
            merge_settings(SavedConfig.load(job.db), crawler.settings, job.folder)
            reporter = Reporter(terminal)
            notes = reporter.notes
            files = FeedFiles(job, notes)
            check_feeds(crawler.settings, files, fields, extended=True)
            if job.db.shared:
                job.check_folder_is_free()
                job.mark_shared()
            saved.save(job.db)
            update_folder(job, reporter)
            written = []
            if crawler.settings.getdict("FEEDS"):
                written = asyncio.run(JobFeedExporter(crawler).write(spider, files, terminal.progress))
            lines = [f"Exported: {describe_counts(JobReader(job))[1][0]}", *unmatched_selectors(JobReader(job)), *notes]
            terminal.say("\n".join([*lines, f"Lists and text: {job.folder}", *(f"Feed: {each}" for each in written)]))

    def _idle_crawler(self, name: str) -> tuple[Crawler, Spider]:
        """What Scrapy's feed exporter needs, with the settings and the item classes of the job's spider."""
        from sitecrawler.spiders.site import SiteSpider

        assert self.settings is not None
        loader = get_spider_loader(self.settings)
        kind: Any = loader.load(name) if name in loader.list() else SiteSpider
        crawler = Crawler(kind, self.settings)
        crawler.stats = MemoryStatsCollector(crawler)
        crawler.spider = Spider.from_crawler(crawler, name=name)
        return crawler, crawler.spider
