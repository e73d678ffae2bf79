"""`scrapy export`."""

from argparse import ArgumentParser, Namespace

from scrapy.commands import BaseRunSpiderCommand

from sitecrawler.commands._base import open_job, reporting_errors
from sitecrawler.invocation import Fix


class Command(BaseRunSpiderCommand):
    requires_crawler_process = False

    def syntax(self) -> str:
        return f"JOB [-o FEED] [{Fix('text', 'MODE')}] [{Fix('field.NAME', 'SELECTOR')}] [--changed | --links]"

    def short_desc(self) -> str:
        return "Write a job's feeds, lists and text files again, with no network"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--changed", action="store_true", help="only what the last refresh found changed")
        parser.add_argument("--links", action="store_true", help="one row for each link")

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.extensions.export import export_job
        from sitecrawler.reporter import Reporter

        assert self.settings is not None
        with open_job(self, args) as (job, terminal):
            reporter = Reporter(terminal)
            lines = export_job(job, self.settings, opts.spargs, reporter, changed=opts.changed, links=opts.links)
        terminal.say("\n".join(lines))
        for problem in reporter.problems:
            terminal.error(problem)
            self.exitcode = 1
