"""The program that a reader process runs: it answers the calls of `extract.pool` until its input ends."""

import faulthandler
import gc
import os
import pickle
import sys
import traceback

from sitecrawler.errors import UserError
from sitecrawler.extract.page import UnreadableError


def serve() -> None:
    calls, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    discard = os.open(os.devnull, os.O_WRONLY)
    os.dup2(discard, 1)  # so that a library's print cannot get into the answers
    if hasattr(os, "nice"):
        os.nice(5)  # the crawl's one thread is the bottleneck, and must not wait for a core
    gc.freeze()
    gc.set_threshold(50_000)
    while True:
        try:
            function, arguments, seconds = pickle.load(calls)
        except (EOFError, pickle.UnpicklingError):
            return
        # This watchdog needs no signal and no GIL, so it also ends a parser that is stuck in C.
        faulthandler.dump_traceback_later(seconds, exit=True, file=discard)
        try:
            answer = function(*arguments)
        except (UnreadableError, UserError) as error:
            answer = error
        except (MemoryError, RecursionError):
            answer = UnreadableError("too complex to read")
        except Exception:
            answer = RuntimeError(traceback.format_exc())
        faulthandler.cancel_dump_traceback_later()
        try:
            answers.write(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
            answers.flush()
        except OSError:
            os._exit(0)
