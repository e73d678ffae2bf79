"""`scrapy report`."""

from argparse import Namespace

from scrapy.commands import ScrapyCommand

from sitecrawler.commands._base import job_named, reporting_errors
from sitecrawler.terminal import show


class Command(ScrapyCommand):
    requires_crawler_process = False

    def syntax(self) -> str:
        return "JOB"

    def short_desc(self) -> str:
        return "Write a job's report as one HTML page"

    def long_desc(self) -> str:
        return (
            "Write JOB/report.html, one file with the crawl's broken links, redirects, duplicates, changes and"
            " all of its URLs. JOB is the crawl's folder."
        )

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.outputs.report.page import write_report

        with job_named(self, args) as (job, reporter):
            path = write_report(job, reporter)
        show("\n".join(reporter.notes) or f"Report: {path}")
