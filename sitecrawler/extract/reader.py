"""The program that a reader process runs: it answers the calls of `extract.pool` until its input ends."""

import faulthandler
import logging
import math
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from sitecrawler.errors import UserError
from sitecrawler.extract.page import UnreadableError
from sitecrawler.tuning import resume_collector

# The exit statuses of a reader that ran out of time: faulthandler's and `_WatchedCpu`'s, and the CPU timer's.
TIMED_OUT = (1, -getattr(signal, "SIGPROF", -1))
# A call that is stuck where no CPU limit sees it gets this many times its limit in wall time.
_WALL_TIME_FACTOR = 40

logger = logging.getLogger(__name__)


class Call(NamedTuple):
    seconds: float  # of CPU time, so that neither a busy machine nor the other calls of its batch count
    function: Callable[..., Any]  # of a module that needs neither Scrapy nor a database
    arguments: tuple[Any, ...]


class ParserError(UnreadableError):
    """A parser raised an exception. That is a bug, but it costs only the page that showed it."""

    @classmethod
    def of(cls, error: Exception) -> "ParserError":
        """The exception's own message goes only into the note, since it may quote the page."""
        place = traceback.extract_tb(error.__traceback__)[-1]
        wrapped = cls(f"the parser failed: {type(error).__name__} at {os.path.basename(place.filename)}:{place.lineno}")
        wrapped.add_note("".join(traceback.format_exception(error)))  # unlike a traceback, a note is pickled
        return wrapped

    def log(self, subject: object) -> None:
        logger.warning("Could not read %s: %s. The log level DEBUG shows more.", subject, self)
        logger.debug("%s", *self.__notes__)


class _WatchedCpu:
    """A limit on CPU time for Windows, which has no timer for it."""

    def __init__(self) -> None:
        self._deadline = math.inf
        threading.Thread(target=self._watch, daemon=True).start()

    def limit(self, seconds: float) -> None:
        self._deadline = time.process_time() + seconds if seconds else math.inf

    def _watch(self) -> None:
        while time.process_time() < self._deadline:
            time.sleep(0.2)
        os._exit(TIMED_OUT[0])


def _cpu_limiter() -> Callable[[float], object]:
    """Return a function that has this process end after so many more seconds of CPU time. 0 lifts the limit."""
    if not hasattr(signal, "setitimer"):
        return _WatchedCpu().limit
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # the kernel then ends the process, even inside a parser's C code
    return lambda seconds: signal.setitimer(signal.ITIMER_PROF, seconds)


def serve() -> None:
    calls, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    discard = os.open(os.devnull, os.O_WRONLY)
    os.dup2(discard, 1)  # so that a library's print cannot get into the answers
    limit_cpu = _cpu_limiter()
    resume_collector()
    while True:
        try:
            batch: list[Call] = pickle.load(calls)
        except (EOFError, pickle.UnpicklingError):
            return
        # This watchdog needs no signal and no GIL.
        longest = max(call.seconds for call in batch)
        faulthandler.dump_traceback_later(longest * _WALL_TIME_FACTOR, exit=True, file=discard)
        results = []
        for call in batch:
            limit_cpu(call.seconds)
            results.append(_answer(call))
        limit_cpu(0)
        faulthandler.cancel_dump_traceback_later()
        try:
            answers.write(pickle.dumps(results, pickle.HIGHEST_PROTOCOL))
            answers.flush()
        except OSError:
            os._exit(0)


def _answer(call: Call) -> Any:
    try:
        return call.function(*call.arguments)
    except (UnreadableError, UserError) as error:
        return error
    except (MemoryError, RecursionError):
        return UnreadableError("too complex to read")
    except Exception as error:
        return ParserError.of(error)
