"""The two adjustments of the interpreter that measure 5% or more: the collector's, and the heap's.

Python's collector scans every loaded module again and again, and finds no garbage there. So it is off while the
modules load, and then leaves them out. That saves a tenth of a crawl of 1,000 pages.
"""

import gc
import sys
from contextlib import suppress

_M_ARENA_MAX = -8  # from malloc.h


def pause_collector() -> None:
    gc.disable()


def resume_collector() -> None:
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


def share_one_heap() -> None:
    """Stop glibc from giving each thread a heap of its own. That saves a fifth of the peak memory on large pages."""
    if sys.platform == "linux":
        with suppress(ImportError, AttributeError):  # as with musl
            from ctypes import CDLL

            CDLL(None).mallopt(_M_ARENA_MAX, 1)
