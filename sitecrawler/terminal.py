"""All that the commands print. A site's text passes through `printable` on its way to a terminal."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from sitecrawler.job.progress import AbandonedError

if TYPE_CHECKING:
    from rich.live import Live

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PLAIN_LINE_EVERY = 5
_BAR_WIDTH = 24
_NOTICES_A_MINUTE = 10


def printable(text: str, stream: TextIO) -> str:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return _UNPRINTABLE.sub("\ufffd", text).encode(encoding, "backslashreplace").decode(encoding)


def show(text: str) -> None:
    """Print a command's answer."""
    print(printable(text, sys.stdout))


def command_line(*words: object) -> str:
    """A command to paste into this system's shell, under the name that the user typed."""
    program = "scrapy" if Path(sys.argv[0]).stem == "scrapy" else "sitecrawler"
    parts = [program, *map(str, words)]
    return subprocess.list2cmdline(parts) if os.name == "nt" else shlex.join(parts)


class Terminal:
    """Messages and one line of status, on stderr. The status is redrawn on a terminal and logged elsewhere."""

    def __init__(self, *, quiet: bool = False) -> None:
        self.interactive = sys.stderr.isatty() and not quiet
        self.abandoned = False
        self._quiet = quiet
        self._notices: deque[float] = deque(maxlen=_NOTICES_A_MINUTE)
        self._live: Live | None = None
        self._shown_at = time.monotonic()

    def say(self, message: str) -> None:
        # After SIGHUP there is no terminal to write to, and the job must still be saved.
        with suppress(OSError):
            if self._live:
                self._live.console.print(printable(message, sys.stderr), markup=False, highlight=False, soft_wrap=True)
            else:
                print(printable(message, sys.stderr), file=sys.stderr, flush=True)

    def notice(self, message: str) -> None:
        """News of one host. A thousand hosts must not fill the screen with it."""
        now = time.monotonic()
        if len(self._notices) < _NOTICES_A_MINUTE or now - self._notices[0] > 60:
            self._notices.append(now)
            self.say(message)

    def status(self, line: str) -> None:
        now = time.monotonic()
        if self._quiet or now - self._shown_at < (0.1 if self.interactive else _PLAIN_LINE_EVERY):
            return
        self._shown_at = now
        if not self.interactive:
            self.say(line)
            return
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        with suppress(OSError):
            if self._live is None:
                self._live = Live(
                    console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
                )
                self._live.start()
            self._live.update(Text(printable(line, sys.stderr), no_wrap=True, overflow="ellipsis"), refresh=True)

    def progress(self, step: str, done: int, total: int) -> None:
        """A `job.progress.Progress`."""
        if self.abandoned:
            raise AbandonedError
        share = min(done / max(total, 1), 1)
        bar = f" [{'#' * round(share * _BAR_WIDTH):-<{_BAR_WIDTH}}]" if self.interactive else ":"
        self.status(f"{step}{bar} {share:.0%}")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No status meanwhile: a question is on the screen."""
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
