"""The one adjustment of the interpreter, for the crawl's process and for its readers.

Python's collector scans every loaded module again and again, and finds no garbage there. So it is off while the
modules load, and then leaves them out. That saves a tenth of a crawl of 1,000 pages.
"""

import gc


def pause_collector() -> None:
    gc.disable()


def resume_collector() -> None:
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
