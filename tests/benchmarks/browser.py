"""Rendering, beside stock scrapy-playwright waiting for `networkidle` on the same browser."""

import sys
import time
from contextlib import suppress
from functools import partial
from operator import itemgetter

import psutil

from tests.benchmarks import runs
from tests.benchmarks.servers import made_up


def speed(rounds=3):
    for title, shape in {"80-page app": (80, 1), "200 pages, one in ten a shell": (200, 10)}.items():
        with made_up(pages=shape[0], app_every=shape[1]) as (origin,):
            commands = {"sitecrawler": runs.ours, "stock": runs.stock_with_browser}
            contenders = {
                name: partial(command, origin + "/p/0", **runs.at_once(8)) for name, command in commands.items()
            }
            runs.report(title, runs.in_turns(contenders, rounds))


def memory(pages=6000):
    """The peak of the crawl's process and of all processes together, in each tenth of the run."""
    with made_up(pages=pages, app_every=1) as (origin,), runs.scratch() as folder:
        process, samples = runs.start(runs.ours(origin + "/p/0", folder, **runs.at_once(4)), folder), []
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
                samples.append([each.memory_full_info().pss / 1e6 for each in family])
            time.sleep(1)
    tenth = len(samples) // 10
    for title, size in {"the crawl's process": itemgetter(0), "all processes": sum}.items():
        peaks = [round(max(map(size, samples[n * tenth : (n + 1) * tenth]))) for n in range(10)]
        print(f"MB of {title} over {pages} rendered pages: {peaks}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("speed", "memory"):
        globals()[name]()
