"""`sitecrawler.open_job`, and the job that it returns."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sitecrawler.api.parent import run_command
from sitecrawler.api.words import StrPath, Value, argument_texts, feed_options
from sitecrawler.commands.short.options import CommandLine
from sitecrawler.config.seeds import parse_seed
from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import invocation
from sitecrawler.job import job as storage
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.pages import StoredPage
from sitecrawler.job.reading.urls import StoredUrl, UrlHistory
from sitecrawler.outputs.search import Hit, search
from sitecrawler.outputs.status import describe_counts
from sitecrawler.reporter import Reporter
from sitecrawler.terminal import Terminal
from sitecrawler.urls.parts import over_http


class Job:
    """The results of a crawl, which may still be running. It keeps nothing open between calls."""

    def __init__(self, folder: Path, database: str | None) -> None:
        self.folder = folder  #: absolute; a page's `text_file` and `file` are relative to it
        self._database = database

    def __repr__(self) -> str:
        return f"<Job {self.folder}>"

    def pages(self, *, with_files: bool = False) -> Iterator[StoredPage]:
        """Yield the saved pages, in the order in which they were found. `with_files` adds the downloaded files."""
        with self._reading() as reader:
            yield from reader.pages(with_files=with_files)

    def items(self) -> Iterator[dict[str, Any]]:
        """Yield what a JSON feed has: an item for each URL, the rows of `each`, or the spider's own items."""
        with self._reading() as reader:
            yield from reader.items()

    def urls(self) -> Iterator[StoredUrl]:
        """Yield every URL that the job knows, with the failed, skipped and pending ones."""
        with self._reading() as reader:
            yield from reader.urls()

    def counts(self) -> dict[str, int]:
        """Return how many URLs have each outcome, were skipped and are pending."""
        with self._reading() as reader:
            return describe_counts(reader)[0]

    def history(self, url: str) -> UrlHistory | None:
        """Return what became of one URL and the way to it, or None if the job has not come across it."""
        with self._reading() as reader:
            return find_history(reader, url)

    def search(self, words: str, limit: int = 10) -> list[Hit]:
        """Return the best pages that have all the words, each with its `url`, `title` and `snippet`."""
        if limit < 1:
            raise ArgumentError(f"limit cannot be {limit}.", fix="Give 1 or more.")
        with self._reading() as reader:
            return search(reader, words, limit, Reporter(Terminal(quiet=True)))

    def export(
        self,
        output: StrPath | Iterable[StrPath] | None = None,
        *,
        fields: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
        links: bool = False,
        changed: bool = False,
        quiet: bool = False,
        **arguments: Value,
    ) -> None:
        """Write feeds from the stored pages, with no request, as the command `export` does with `-O`.

        The job keeps `fields` and arguments such as `text`, so `pages` has them afterwards.
        """
        flags = [flag for flag, is_set in (("--links", links), ("--changed", changed)) if is_set]
        others = [*feed_options("--overwrite-output", output), *flags]
        line = CommandLine(arguments=argument_texts(arguments, fields), others=others)
        settings = {"JOB_DATABASE": self._database, **(settings or {})}
        run_command(["export", str(self.folder), *line.scrapy_options()], settings, quiet=quiet)

    def _server(self) -> storage.Server | None:
        address = self._database or os.environ.get("JOB_DATABASE")
        return storage.Server(address, os.environ.get("JOB_DATABASE_PASSWORD"), lease=60) if address else None

    @contextmanager
    def _reading(self) -> Iterator[JobReader]:
        with python_call(), closing(storage.Job(self.folder, self._server())) as job:
            job.require()
            yield JobReader(job)


def open_job(folder: StrPath, *, database: str | None = None) -> Job:
    """Return the job in a folder. `database` is the `JOB_DATABASE` of a job that is kept in a server.

    Raises:
        UserError: There is no job, or it cannot be read.
    """
    job = Job(Path(os.path.abspath(os.path.expanduser(folder))), database)
    with job._reading():
        return job


def find_history(reader: JobReader, typed: str) -> UrlHistory | None:
    """Look up a URL as a user types it: without a scheme, it may be either."""
    seed = parse_seed(typed, "URL")
    return reader.history(seed.url) or (reader.history(over_http(seed.url)) if seed.may_use_http else None)


@contextmanager
def python_call() -> Iterator[None]:
    """Meanwhile an error's advice speaks of Python's arguments, not of a command's options."""
    invocation.python_calls += 1
    try:
        yield
    finally:
        invocation.python_calls -= 1
