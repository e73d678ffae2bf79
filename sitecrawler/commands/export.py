"""`scrapy export`."""

from argparse import ArgumentParser, Namespace

from scrapy.commands import BaseRunSpiderCommand

from sitecrawler.commands._base import checking_options, job_named, reporting_errors
from sitecrawler.commands._help import EXPORT_FLAGS, export_help


class Command(BaseRunSpiderCommand):
    requires_crawler_process = False

    def syntax(self) -> str:
        return "JOB [-O FILE] [options]"

    def short_desc(self) -> str:
        return "Write a file from the pages that a job has stored, with no request"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        for flag in EXPORT_FLAGS:
            parser.add_argument(flag, action="append_const", const=flag, dest="flags", default=[])
        parser.format_help = lambda: export_help(self.syntax(), self.short_desc())  # type: ignore[method-assign]

    def process_options(self, args: list[str], opts: Namespace) -> None:
        with checking_options(self, opts):
            super().process_options(args, opts)

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.extensions.export import export_job

        assert self.settings is not None
        with job_named(self, args) as (job, reporter):
            lines = export_job(job, self.settings, opts.spargs, reporter, list(dict.fromkeys(opts.flags)))
        reporter.terminal.say("\n".join(lines))
        for problem in reporter.problems:
            reporter.terminal.error(problem)
            self.exitcode = 1
