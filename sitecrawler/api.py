"""The Python interface: `sitecrawler.crawl`, `sitecrawler.open_job` and the job that they return.

A crawl or an export is a Scrapy command in a child process, so the caller's process never imports Scrapy.
"""

import getpass
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

from sitecrawler.commands._subprocess import run_command
from sitecrawler.config.folders import default_folder
from sitecrawler.config.seeds import parse_seed
from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import DETAIL_PREFIX, FIELD_PREFIX, Fix, invocation
from sitecrawler.job import job as storage
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.items import InlinkCounts
from sitecrawler.job.reading.urls import StoredUrl, UrlHistory
from sitecrawler.net.login.password import VARIABLE
from sitecrawler.outputs.pages import Page, pages_of
from sitecrawler.outputs.search import Hit, search
from sitecrawler.outputs.status import describe_counts
from sitecrawler.reporter import Reporter
from sitecrawler.terminal import Terminal
from sitecrawler.urls.parts import over_http

StrPath = str | os.PathLike[str]
Value = StrPath | bool | int | re.Pattern[str] | Iterable[str] | None

_PATTERNS = ("allow", "deny")
_INLINE_FLAGS = {re.IGNORECASE: "i", re.VERBOSE: "x", re.ASCII: "a"}


class Job:
    """The results of a crawl, which may still be running. It keeps nothing open between calls."""

    def __init__(self, folder: Path, database: str | None) -> None:
        self.folder = folder  #: absolute; a page's `text_file` and `file` are relative to it
        self._database = database

    def __repr__(self) -> str:
        return f"<Job {self.folder}>"

    def pages(self, *, with_files: bool = False) -> Iterator[Page]:
        """Yield the saved pages, in the order in which they were found. `with_files` adds the downloaded files."""

        @cache
        def inlinks() -> InlinkCounts:
            with self._reading() as reader:
                return reader.inlinks()

        with self._reading() as reader:
            yield from pages_of(reader, lambda key: inlinks().of(key), with_files=with_files)

    def items(self) -> Iterator[dict[str, Any]]:
        """Yield what a JSON feed has: an item for each URL, the rows of `each`, or the spider's own items."""
        with self._reading() as reader:
            yield from reader.items()

    def chunks(self, *, changed: bool = False, chunk_size: int | None = None) -> Iterator[dict[str, Any]]:
        """Yield the rows of `export --chunks`. With `changed`, only those that came or went in the last refresh."""
        from sitecrawler.outputs.chunks import chunk_rows

        with self._reading() as reader:
            yield from chunk_rows(reader, Reporter(Terminal(quiet=True)), changed=changed, size=chunk_size)

    def changes(self, *, history: bool = False) -> Iterator[dict[str, Any]]:
        """Yield the rows of `export --changed`, or with `history` those of every refresh so far."""
        from sitecrawler.outputs.changes import change_items

        with self._reading() as reader:
            yield from change_items(reader, history=history)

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
        details: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
        links: bool = False,
        changed: bool = False,
        history: bool = False,
        chunks: bool = False,
        quiet: bool = False,
        **arguments: Value,
    ) -> None:
        """Write feeds from the stored pages, with no request, as the command `export` does with `-O`.

        The job keeps `fields` and arguments such as `text`, so `pages` has them afterwards.
        """
        given = {"--links": links, "--changed": changed, "--history": history, "--chunks": chunks}
        flags = [flag for flag, is_set in given.items() if is_set]
        texts = argument_texts(arguments, fields, details)
        options = [*_argument_options(texts), *_feed_options("--overwrite-output", output)]
        settings = {"JOB_DATABASE": self._database, **(settings or {})}
        run_command(["export", str(self.folder), *options, *flags], plain_setting(settings), {}, quiet=quiet)

    @contextmanager
    def _reading(self) -> Iterator[JobReader]:
        address = self._database or os.environ.get("JOB_DATABASE")
        server = storage.Server(address, os.environ.get("JOB_DATABASE_PASSWORD"), lease=60) if address else None
        with ExitStack() as stack:
            with _python_call():  # not while the caller has control, as between two pages
                job = stack.enter_context(closing(storage.Job(self.folder, server)))
                job.require()
            yield JobReader(job)


def crawl(
    seed: str | None = None,
    job: StrPath | None = None,
    *,
    depth: int | Literal[""] | None = None,
    delay: float | None = None,
    fields: Mapping[str, str] | None = None,
    details: Mapping[str, str] | None = None,
    output: StrPath | Iterable[StrPath] | None = None,
    settings: Mapping[str, Any] | None = None,
    password: str | None = None,
    spider: str = "site",
    quiet: bool = False,
    **arguments: Value,
) -> Job:
    """Crawl a site, or resume its job, and return the job when the crawl has ended.

    The crawl runs in a process of its own, so this can be called many times, from any thread, and in a notebook.

    Args:
        seed: Where to start. It may be left out to resume `job`.
        job: The job's folder. By default it is named after the site.
        depth: The most clicks from the seed. 0 is the seed only, and "" lifts the limit that the job remembers.
        delay: The least seconds between two requests to a host, which is the setting DOWNLOAD_DELAY.
        fields: A CSS or XPath selector for each column to add.
        details: The same for columns from the page that each row links to. They need `each`.
        output: One or more feeds to write, as `-o` names them.
        settings: Scrapy settings, as `-s` gives them.
        password: For `login` and `user`, in place of the variable SITECRAWLER_PASSWORD.
        spider: The name of a spider in the project that SCRAPY_SETTINGS_MODULE names.
        quiet: Whether to leave out the progress and the summary, which go to standard error.
        **arguments: Any other argument of the crawl, such as `text="main"` or `files=["pdf", "docx"]`.

    Raises:
        UserError: An argument is wrong, or the crawl could not finish. What it saved stays in the job.
        KeyboardInterrupt: After Ctrl-C, once the job is saved.
    """
    settings = {**(settings or {}), **({} if delay is None else {"DOWNLOAD_DELAY": delay})}
    with _python_call():
        if not isinstance(seed, str | None):
            raise ArgumentError(
                "The seed must be one URL.", fix=f"For several, put them in a file: {Fix('seeds', 'FILE')}"
            )
        texts = argument_texts({"seed": seed, "depth": depth, **arguments}, fields, details)
        folder = settings["JOBDIR"] = os.path.expanduser(job or settings.get("JOBDIR") or default_folder(texts))
        # The crawl's own process has no terminal to ask on.
        if texts.get("login") and not (password or os.environ.get(VARIABLE)) and sys.stdin and sys.stdin.isatty():
            password = getpass.getpass()
        words = ["crawl", spider, *_argument_options(texts), *_feed_options("--output", output)]
        secrets = {VARIABLE: password} if password and texts.get("login") else {}
        run_command(words, plain_setting(settings), secrets, quiet=quiet)
    return open_job(folder, database=settings.get("JOB_DATABASE"))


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
def _python_call() -> Iterator[None]:
    """Make the errors raised inside advise Python's arguments instead of a command's options."""
    invocation.python_calls += 1
    try:
        yield
    finally:
        invocation.python_calls -= 1


def argument_texts(
    arguments: Mapping[str, Value], fields: Mapping[str, str] | None, details: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Return the arguments as `-a` takes them. One that is None is left out."""
    given = {**arguments, **{FIELD_PREFIX + name: selector for name, selector in (fields or {}).items()}}
    given |= {DETAIL_PREFIX + name: selector for name, selector in (details or {}).items()}
    return {name: _text(name, value) for name, value in given.items() if value is not None}


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, re.Pattern):
        flags = "".join(letter for flag, letter in _INLINE_FLAGS.items() if value.flags & flag)
        return f"(?{flags}:{value.pattern})" if flags and not value.pattern.startswith("(?") else str(value.pattern)
    if isinstance(value, str | int | float | os.PathLike):
        return str(value)
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes):
        return ("|" if name in _PATTERNS else ",").join(_text(name, each) for each in value)
    raise ArgumentError(
        f"{name} cannot be a {type(value).__name__}.", fix="Give text, a number, True, False or a list."
    )


def _argument_options(texts: Mapping[str, str]) -> list[str]:
    return [word for name, text in texts.items() for word in ("-a", f"{name}={text}")]


def _feed_options(option: str, feeds: StrPath | Iterable[StrPath] | None) -> list[str]:
    several = [feeds] if isinstance(feeds, str | os.PathLike) else feeds or []
    return [f"{option}={os.fspath(feed)}" for feed in several]


def plain_setting(value: Any) -> Any:
    """Return a setting's value as JSON can hold it. A class or a function becomes its import path."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {plain_setting(key): plain_setting(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain_setting(each) for each in value]
    if getattr(value, "__qualname__", "").isidentifier() and value.__module__ != "__main__":
        return f"{value.__module__}.{value.__qualname__}"
    raise ArgumentError(
        f"The crawl runs in a process of its own, which cannot be given {value!r}.",
        fix="Put a class or a function in a module that can be imported, and use plain values for the rest.",
    )
