"""Running a command in a child process, for `sitecrawler.api`.

Twisted's reactor can start only once in a process, and takes over its signals. The child's standard input brings one
line of JSON with the command, then one byte for each Ctrl-C. If the input ends, the parent has died, and the command
stops as it does on SIGTERM.
"""

import json
import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import IO, Any

from sitecrawler.commands._short import project_settings, run_scrapy
from sitecrawler.errors import INTERRUPTED, ArgumentError, UserError
from sitecrawler.invocation import Form, invocation

_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from sitecrawler.commands._subprocess import serve; serve()"
_WAKE_EVERY = 0.2  # seconds; on Windows, Ctrl-C does not end a wait


def run_command(words: list[str], settings: Mapping[str, Any], secrets: Mapping[str, str], *, quiet: bool) -> None:
    """Run `scrapy` with these words, and raise the errors that it reports. `secrets` are environment variables.

    All of this goes through the pipe, because other processes can read a command line.
    """
    last_lines: deque[str] = deque(maxlen=40)
    with TemporaryDirectory(prefix="sitecrawler-", ignore_cleanup_errors=True) as folder:
        report = Path(folder, "errors.json")
        command = {"words": words, "settings": settings, "secrets": secrets, "report": str(report)}
        status = _run(json.dumps(command).encode() + b"\n", last_lines, quiet)
        errors = json.loads(report.read_bytes()) if report.exists() else []
    if status == INTERRUPTED:
        raise KeyboardInterrupt
    if errors:
        raise (ArgumentError if status == ArgumentError.exit_status else UserError)("\n".join(errors))
    if status:
        raise RuntimeError(f"The command's process ended with status {status}.\n{''.join(last_lines)}".rstrip())


def _run(command: bytes, last_lines: deque[str], quiet: bool) -> int:
    on_terminal = not quiet and sys.stderr is sys.__stderr__ and sys.stderr is not None and sys.stderr.isatty()
    # A terminal sends Ctrl-C to the whole process group, and a notebook to this process only. In a group of its own
    # the child gets it exactly once in both cases, from `_stop`.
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
            _tell(child, command)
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
    """Copy the child's messages to `sys.stderr`. A notebook shows that, but not the file descriptor behind it."""
    for line in stream or ():
        last_lines.append(line.decode(errors="replace").replace("\r\n", "\n"))
        if not quiet and sys.stderr:
            with suppress(OSError, ValueError):
                print(last_lines[-1], end="", file=sys.stderr, flush=True)


def serve() -> None:
    """Run the command. This is the child's main function."""
    # On Windows, a thread that waits on standard input itself blocks the loading of libraries and new processes.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with open(pipe, "rb", buffering=0, closefd=False) as lines:
        command = json.loads(lines.readline())
    invocation.typed_form = Form.PYTHON
    os.environ.update(command["secrets"])
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # it may be inherited as ignored
        Thread(target=_raise_signals, args=(pipe,), daemon=True).start()
        settings = project_settings()
        settings.setdict(command["settings"], "cmdline")
        run_scrapy(command["words"], settings)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        Path(command["report"]).write_text(json.dumps(list(map(str, invocation.errors))))


def _raise_signals(pipe: int) -> None:
    with suppress(OSError):
        while os.read(pipe, 1):
            signal.raise_signal(signal.SIGINT)
    signal.raise_signal(signal.SIGTERM)
