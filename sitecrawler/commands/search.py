"""`scrapy search`."""

from argparse import ArgumentParser, Namespace

from scrapy.commands import ScrapyCommand

from sitecrawler.commands._base import job_named, reporting_errors
from sitecrawler.errors import ArgumentError
from sitecrawler.terminal import show


class Command(ScrapyCommand):
    requires_crawler_process = False

    def syntax(self) -> str:
        return "JOB WORDS [--limit N]"

    def short_desc(self) -> str:
        return "Search the text of a job's pages and files"

    def long_desc(self) -> str:
        return (
            "List the pages and downloaded documents in the folder JOB that have all the WORDS, best first. The"
            " first search builds an index."
        )

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--limit", type=int, default=10, metavar="N", help="show the best N pages (default: 10)")

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.job.reader import JobReader
        from sitecrawler.outputs.search import search

        if opts.limit < 1:
            raise ArgumentError(f"--limit cannot be {opts.limit}.", fix="Give 1 or more.")
        with job_named(self, args, least=2, most=1000) as (job, reporter):
            hits = search(JobReader(job), " ".join(args[1:]), opts.limit, reporter)
        for hit in hits:
            show("\n  ".join(filter(None, (hit.url, hit.title, hit.snippet))) + "\n")
        if not hits:
            reporter.terminal.say("No page has all of these words.")
