"""The commands that the report tells its reader to run."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from sitecrawler.config.options import parse_options
from sitecrawler.config.remembering import SavedConfig
from sitecrawler.invocation import Fix, command_line
from sitecrawler.job.job import Job
from sitecrawler.outputs.plurals import counted as counted


class Advice(NamedTuple):
    text: str
    command: str = ""


class Commands:
    """Spells commands for this job. They name it by its full path, since the reader may run them in any folder."""

    def __init__(self, job: Job, saved: SavedConfig) -> None:
        self._folder = os.path.abspath(job.folder)
        self._saved = saved
        self._server = (Fix("JOB_DATABASE", "URL"),) if job.db.shared else ()

    def crawl(self, *options: str | Fix) -> str:
        spider = self._saved.spider or "site"
        return command_line("crawl", spider, Fix("JOBDIR", self._folder), *self._server, *options)

    def check(self, kinds: Iterable[str]) -> str:
        """Return a crawl that checks these kinds of link. `check` replaces the job's value, so it repeats those too."""
        had, every = (
            parse_options({"check": value}).check for value in (self._saved.arguments.get("check", ""), "all")
        )
        wanted = had.union(kinds)
        return self.crawl(Fix("check", "all" if wanted == every else ",".join(sorted(wanted))))

    def export(self, *options: str | Fix) -> str:
        return command_line("export", self._folder, *self._server, *options)
