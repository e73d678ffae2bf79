"""Reading pages in other processes.

That puts the other cores to work, and a page that hangs or crashes a parser costs that page only.
`multiprocessing` would import all of Scrapy again in each process, and cannot end one stuck call.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, LifoQueue
from typing import Any, TypeVar

from sitecrawler.extract.page import Extraction, UnreadableError

T = TypeVar("T")

_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from sitecrawler.extract.reader import serve; serve()"
_SECONDS, _SECONDS_PER_MEGABYTE = 5, 1
_SLOW_MODES_FACTOR = 6


class ReaderDiedError(UnreadableError):
    """Out of time, most likely. An overloaded machine can cause it too, so it is worth another try later."""


def time_limit(size: int, extraction: Extraction) -> float:
    seconds = _SECONDS + _SECONDS_PER_MEGABYTE * size / 1e6
    return seconds * _SLOW_MODES_FACTOR if extraction.text in ("main", "markdown") or extraction.fields else seconds


class ReaderPool:
    def __init__(self, most: int | None = None) -> None:
        self.size = min(os.cpu_count() or 1, most or 61)
        self._threads = ThreadPoolExecutor(self.size, thread_name_prefix="reader")
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._idle: LifoQueue[subprocess.Popen[bytes]] = LifoQueue()
        self._closed = False

    def warm_up(self) -> None:
        """Start a process now, so that it loads while the caller does."""
        self._idle.put(self._start())

    def submit(self, seconds: float, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Call a module-level function in a reader process."""
        return self._threads.submit(self._call, pickle.dumps((function, arguments, seconds), pickle.HIGHEST_PROTOCOL))

    def close(self) -> None:
        self._closed = True
        for process in list(self._processes):
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in list(self._processes):
            self._discard(process)

    def _call(self, call: bytes, *, first_try: bool = True) -> Any:
        try:
            process = self._idle.get_nowait()
        except Empty:
            process = self._start()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(call)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._discard(process)
            # The watchdog exits with 1. After any other end the page may be innocent.
            if process.returncode != 1 and first_try and not self._closed:
                return self._call(call, first_try=False)
            raise ReaderDiedError("too complex to read in time") from None
        self._idle.put(process)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        # Out of the terminal's process group, where Ctrl-C would reach it. It ends when its input does.
        process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=256 * 1024,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._processes.add(process)
        return process

    def _discard(self, process: subprocess.Popen[bytes]) -> None:
        self._processes.discard(process)
        process.kill()
        with suppress(OSError, ValueError):
            process.communicate()
        process.wait()
