"""`scrapy export`."""

from argparse import ArgumentParser, Namespace

from scrapy.commands import BaseRunSpiderCommand

from sitecrawler.commands._base import job_named, reporting_errors


class Command(BaseRunSpiderCommand):
    requires_crawler_process = False

    def syntax(self) -> str:
        return "JOB [-o FEED] [-a text=MODE] [-a field.NAME=SELECTOR] [--changed | --links]"

    def short_desc(self) -> str:
        return "Write a job's feeds, lists and text files again, with no network"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--changed", action="store_true", help="only what the last refresh found changed")
        parser.add_argument("--links", action="store_true", help="one row for each link")

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.extensions.export import export_job

        assert self.settings is not None
        with job_named(self, args) as (job, reporter):
            lines = export_job(job, self.settings, opts.spargs, reporter, changed=opts.changed, links=opts.links)
        reporter.terminal.say("\n".join(lines))
        for problem in reporter.problems:
            reporter.terminal.error(problem)
            self.exitcode = 1
