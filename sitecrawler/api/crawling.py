"""`sitecrawler.crawl`."""

import getpass
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from sitecrawler.api.jobs import Job, open_job, python_call
from sitecrawler.api.parent import run_command
from sitecrawler.api.words import StrPath, Value, argument_texts, feed_options
from sitecrawler.commands.short.folders import default_folder
from sitecrawler.commands.short.options import CommandLine
from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import Fix
from sitecrawler.net.login.password import VARIABLE


def crawl(
    seed: str | None = None,
    job: StrPath | None = None,
    *,
    depth: int | Literal[""] | None = None,
    delay: float | None = None,
    fields: Mapping[str, str] | None = None,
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
    with python_call():
        if not isinstance(seed, str | None):
            raise ArgumentError(
                "The seed must be one URL.", fix=f"For several, put them in a file: {Fix('seeds', 'FILE')}"
            )
        texts = argument_texts({"seed": seed, "depth": depth, **arguments}, fields)
        folder = settings["JOBDIR"] = os.path.expanduser(job or settings.get("JOBDIR") or default_folder(texts))
        # The crawl's own process has no terminal to ask on.
        if texts.get("login") and not (password or os.environ.get(VARIABLE)) and sys.stdin and sys.stdin.isatty():
            password = getpass.getpass()
        line = CommandLine(arguments=texts, others=feed_options("--output", output))
        run_command(
            ["crawl", spider, *line.scrapy_options()],
            settings,
            quiet=quiet,
            password=password if texts.get("login") else None,
        )
    return open_job(folder, database=settings.get("JOB_DATABASE"))
