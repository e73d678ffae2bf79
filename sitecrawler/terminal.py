"""All that the commands print. A site's text passes through `printable` on its way to a terminal."""

import re
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

from sitecrawler.errors import UserError
from sitecrawler.invocation import Form, invocation
from sitecrawler.job.progress import AbandonedError

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live
    from rich.progress import Progress

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PLAIN_LINE_EVERY = 5
_NOTICES_A_MINUTE = 10


def printable(text: str, stream: TextIO) -> str:
    """Replace control characters, and escape those that the stream cannot encode."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return _UNPRINTABLE.sub("\ufffd", text).encode(encoding, "backslashreplace").decode(encoding)


def show(text: str) -> None:
    """Print a command's answer."""
    print(printable(text, sys.stdout))


class Terminal:
    """Messages and one line of status, on stderr. The status is redrawn on a terminal and logged elsewhere."""

    def __init__(self, *, quiet: bool = False) -> None:
        self.interactive = sys.stderr.isatty() and not quiet
        self.abandoned = False  # after a second Ctrl-C; `progress` then ends the work that calls it
        self._quiet = quiet
        self._notices: deque[float] = deque(maxlen=_NOTICES_A_MINUTE)
        self._live: Live | None = None
        self._bar: Progress | None = None
        self._shown_at = time.monotonic()

    def say(self, message: str) -> None:
        message = printable(message, sys.stderr)
        # After SIGHUP there is no terminal to write to, and the job must still be saved.
        with suppress(OSError):
            if self._live:
                self._live.console.print(message, markup=False, highlight=False, soft_wrap=True)
            else:
                print(message, file=sys.stderr, flush=True)

    def error(self, error: UserError) -> None:
        """Report why the command fails, once. A caller in Python gets it as an exception instead."""
        if error in invocation.errors:
            return
        invocation.errors.append(error)
        if invocation.typed_form is not Form.PYTHON:
            self.say(f"Error: {error}")

    def notice(self, message: str) -> None:
        """Print a message about one host, unless many came in the last minute: a crawl may have a thousand hosts."""
        now = time.monotonic()
        if len(self._notices) < _NOTICES_A_MINUTE or now - self._notices[0] > 60:
            self._notices.append(now)
            self.say(message)

    def status(self, line: str) -> None:
        if not self._is_due():
            return
        if self.interactive:
            from rich.text import Text

            self._draw(Text(printable(line, sys.stderr), no_wrap=True, overflow="ellipsis"))
        else:
            self.say(line)

    def progress(self, step: str, done: int, total: int) -> None:
        """Show how far a long step has come. It is a `job.progress.Progress`."""
        if self.abandoned:
            raise AbandonedError
        if not self._is_due():
            return
        step, total = printable(step, sys.stderr), max(total, done, 1)
        if not self.interactive:
            self.say(f"{step}: {done / total:.0%}")
            return
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

        if self._bar is None or self._bar.tasks[0].description != step:
            name = TextColumn("{task.description}", markup=False)
            self._bar = Progress(name, BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
            self._bar.add_task(step, completed=done)
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        self._draw(self._bar)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hide the status, while the user is asked a question."""
        self.clear()
        self._quiet, quiet = True, self._quiet
        try:
            yield
        finally:
            self._quiet = quiet

    def clear(self) -> None:
        live, self._live = self._live, None
        if live:
            with suppress(OSError):
                live.stop()

    def _is_due(self) -> bool:
        now = time.monotonic()
        if self._quiet or now - self._shown_at < (0.1 if self.interactive else _PLAIN_LINE_EVERY):
            return False
        self._shown_at = now
        return True

    def _draw(self, status: "RenderableType") -> None:
        from rich.console import Console
        from rich.live import Live

        with suppress(OSError):
            if self._live is None:
                console = Console(stderr=True)
                self._live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
                self._live.start()
                console.show_cursor()  # a crawl that is killed would leave it hidden
            self._live.update(status, refresh=True)
