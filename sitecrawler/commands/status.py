"""`scrapy status`."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from scrapy.commands import ScrapyCommand

from sitecrawler.commands._base import job_named, reporting_errors
from sitecrawler.errors import UserError
from sitecrawler.terminal import show


class Command(ScrapyCommand):
    requires_crawler_process = False

    def syntax(self) -> str:
        return "JOB [URL] [--json]"

    def short_desc(self) -> str:
        return "Show a job's counts, or what became of one URL"

    def long_desc(self) -> str:
        return (
            "Count the saved, failed, skipped and pending URLs of the crawl in the folder JOB. With a URL, show"
            " what became of it, why, and which links lead to it."
        )

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print JSON")

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.api import find_history
        from sitecrawler.config.seeds import hide_password
        from sitecrawler.job.reader import JobReader
        from sitecrawler.outputs.status import describe_counts, describe_history

        with job_named(self, args, most=2) as (job, _):
            if len(args) == 1:
                counts, lines = describe_counts(JobReader(job))
                show(json.dumps(counts) if opts.json else "\n".join(lines))
                return
            history = find_history(JobReader(job), args[1])
            if history is None:
                raise UserError(
                    f"The job has not come across {hide_password(args[1])}.",
                    fix="No page that it has read links there.",
                )
            show(json.dumps(asdict(history)) if opts.json else "\n".join(describe_history(history)))
