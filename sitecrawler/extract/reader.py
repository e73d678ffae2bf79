"""The program that a reader process runs: it answers the calls of `extract.pool` until its input ends."""

import faulthandler
import gc
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from sitecrawler.errors import UserError
from sitecrawler.extract.page import UnreadableError

TIMED_OUT = 1  # the exit status with which faulthandler ends the process


class Call(NamedTuple):
    seconds: float
    function: Callable[..., Any]  # of a module that needs neither Scrapy nor a database
    arguments: tuple[Any, ...]


def serve() -> None:
    calls, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    discard = os.open(os.devnull, os.O_WRONLY)
    os.dup2(discard, 1)  # so that a library's print cannot get into the answers
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    while True:
        try:
            batch: list[Call] = pickle.load(calls)
        except (EOFError, pickle.UnpicklingError):
            return
        # This watchdog needs no signal and no GIL, so it also ends a parser that is stuck in C.
        faulthandler.dump_traceback_later(max(call.seconds for call in batch), exit=True, file=discard)
        results = [_answer(call) for call in batch]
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
    except Exception:
        return RuntimeError(traceback.format_exc())
