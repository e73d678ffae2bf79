"""What the commands share: reporting errors, and opening a job."""

from __future__ import annotations

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError

from sitecrawler.errors import INTERRUPTED, ArgumentError, UserError
from sitecrawler.invocation import command_line, find_program, invocation
from sitecrawler.reporter import Reporter
from sitecrawler.terminal import Terminal

if TYPE_CHECKING:
    from sitecrawler.job.job import Job

_Run = Callable[[Any, list[str], Namespace], None]


def reporting_errors(run: _Run) -> _Run:
    """Decorate a command's `run`, so that a user's error becomes a message and an exit status."""

    def guarded(command: ScrapyCommand, args: list[str], opts: Namespace) -> None:
        invocation.program = find_program()  # not sooner: outside this project, `scrapy` lacks our commands
        try:
            run(command, args, opts)
        except UsageError as error:
            usage = f"{command_line(type(command).__module__.rpartition('.')[2])} {command.syntax()}"
            problem = str(error).strip() or "The command needs other arguments."
            Terminal().error(ArgumentError(problem, fix=f"Usage: {usage}"))
            command.exitcode = ArgumentError.exit_status
        except UserError as error:
            Terminal().error(error)
            command.exitcode = error.exit_status
        except KeyboardInterrupt:
            command.exitcode = INTERRUPTED
        except BrokenPipeError:  # as after `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    return guarded


@contextmanager
def checking_options(command: ScrapyCommand, opts: Namespace) -> Iterator[None]:
    """Wrap Scrapy's `process_options`, whose errors have a usage line that the user may not have typed.

    A feed's extension may be in capitals, as it often is on Windows.
    """
    assert command.settings is not None
    feeds = opts.output or opts.overwrite_output or []
    for index, feed in enumerate(feeds):
        extension = Path(feed).suffix[1:]
        if not extension.islower() and extension.lower() in command.settings.getwithbase("FEED_EXPORTERS"):
            feeds[index] = f"{feed}:{extension.lower()}"
    try:
        yield
    except UsageError as error:
        from sitecrawler.outputs.feeds.options import unknown_format

        name = re.match("Unrecognized output format '(.*?)'", str(error))
        wrong = name and next((feed for feed in feeds if Path(feed).suffix[1:] == name[1]), None)
        Terminal().error(unknown_format(wrong) if wrong else ArgumentError(str(error)))
        sys.exit(ArgumentError.exit_status)


@contextmanager
def job_named(command: ScrapyCommand, args: list[str], least: int = 1, most: int = 1) -> Iterator[tuple[Job, Reporter]]:
    """Open the job that the first of `least` to `most` words names. It takes no lock, so the job may be running."""
    from sitecrawler.config.remembering import server_of
    from sitecrawler.job.job import Job

    if not least <= len(args) <= most:
        raise UsageError
    assert command.settings is not None
    job, terminal = Job(Path(args[0]), server_of(command.settings)), Terminal()
    try:
        job.require()
        yield job, Reporter(terminal)
    finally:
        terminal.clear()
        job.close()
