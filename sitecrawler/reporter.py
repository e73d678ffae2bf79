"""What a run has to tell the user: at once, or in its summary."""

from collections.abc import Iterator
from contextlib import contextmanager

from sitecrawler.errors import UserError
from sitecrawler.job.progress import AbandonedError
from sitecrawler.terminal import Terminal


class Reporter:
    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.notes: list[str] = []
        self.problems: list[UserError] = []  # each makes the exit status 1
        self.feeds: list[str] = []  # where they were written
        self.kept = 0  # stored pages that a failure was not allowed to replace
        self.interrupted = False
        self.job_is_broken = False  # its database can no longer be written

    def note(self, message: str) -> None:
        """Say something in the summary, once."""
        if message not in self.notes:
            self.notes.append(message)

    def problem(self, error: UserError) -> None:
        if not any(str(error) == str(problem) for problem in self.problems):
            self.problems.append(error)

    def progress(self, step: str, done: int, total: int) -> None:
        """A `job.progress.Progress`."""
        self.terminal.progress(step, done, total)

    @contextmanager
    def writing_outputs(self) -> Iterator[None]:
        """Record a `UserError` raised inside instead of passing it on, so that the other outputs are still written."""
        try:
            yield
        except UserError as error:
            self.problem(error)
        except AbandonedError:
            pass
