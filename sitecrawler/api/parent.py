"""Running a command in a child process. Twisted's reactor can start only once in a process, and wants its signals."""

import json
import os
import subprocess
import sys
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import IO, Any

from sitecrawler.api.words import plain_setting
from sitecrawler.errors import INTERRUPTED, ArgumentError, UserError

_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from sitecrawler.api.child import serve; serve()"
_WAKE_EVERY = 0.2  # seconds; on Windows, Ctrl-C does not end a wait


def run_command(words: list[str], settings: Mapping[str, Any], *, quiet: bool, password: str | None = None) -> None:
    """Run `scrapy` with these words, and raise what it reports. All of it goes through a pipe, never a command line."""
    last_lines: deque[str] = deque(maxlen=40)
    with TemporaryDirectory(prefix="sitecrawler-", ignore_cleanup_errors=True) as folder:
        report = Path(folder, "errors.json")
        order = {"words": words, "settings": plain_setting(settings), "password": password, "report": str(report)}
        status = _run(json.dumps(order).encode() + b"\n", last_lines, quiet)
        errors = json.loads(report.read_bytes()) if report.exists() else []
    if status == INTERRUPTED:
        raise KeyboardInterrupt
    if errors:
        raise (ArgumentError if status == ArgumentError.exit_status else UserError)("\n".join(errors))
    if status:
        raise RuntimeError(f"The command's process ended with status {status}.\n{''.join(last_lines)}".rstrip())


def _run(order: bytes, last_lines: deque[str], quiet: bool) -> int:
    on_terminal = not quiet and sys.stderr is sys.__stderr__ and sys.stderr is not None and sys.stderr.isatty()
    # In a group of its own, so that it hears of Ctrl-C once, from here, also where a notebook tells only this process.
    with subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *map(os.path.abspath, sys.path)],
        stdin=subprocess.PIPE,
        stderr=None if on_terminal else subprocess.PIPE,
        env=None if on_terminal else os.environ | {"PYTHONIOENCODING": "utf-8"},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    ) as child:
        relay = Thread(target=_relay, args=(child.stderr, last_lines, quiet), daemon=True)
        relay.start()
        try:
            _tell(child, order)
            _wait(child)
        except BaseException:  # Ctrl-C, or what the caller's own signal handler raises
            _stop(child)
            raise
        finally:
            relay.join()
    return child.returncode


def _stop(child: subprocess.Popen[bytes]) -> None:
    """Pass on each Ctrl-C, and wait until the job is saved and free."""
    while child.poll() is None:
        with suppress(KeyboardInterrupt):
            _tell(child, b"!")
            _wait(child)


def _tell(child: subprocess.Popen[bytes], message: bytes) -> None:
    assert child.stdin is not None
    with suppress(OSError):  # it has ended, and its status says why
        while message:
            message = message[os.write(child.stdin.fileno(), message) :]


def _wait(child: subprocess.Popen[bytes]) -> None:
    while child.poll() is None:
        with suppress(subprocess.TimeoutExpired):
            child.wait(_WAKE_EVERY)


def _relay(stream: IO[bytes] | None, last_lines: deque[str], quiet: bool) -> None:
    """A notebook shows what is written to `sys.stderr`, and not what a child writes to the file behind it."""
    for line in stream or ():
        last_lines.append(line.decode(errors="replace").replace("\r\n", "\n"))
        if not quiet and sys.stderr:
            with suppress(OSError, ValueError):
                print(last_lines[-1], end="", file=sys.stderr, flush=True)
