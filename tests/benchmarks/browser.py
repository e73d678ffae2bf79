"""Rendering, beside stock scrapy-playwright waiting for `networkidle` on the same browser."""

import sys
import time
from contextlib import suppress
from functools import partial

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


def memory(pages=1500):
    """The peak of all processes together, in each tenth of the run."""
    with made_up(pages=pages, app_every=1) as (origin,), runs.scratch() as folder:
        process, samples = runs.start(runs.ours(origin + "/p/0", folder, **runs.at_once(4)), folder), []
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
                samples.append(sum(each.memory_full_info().pss for each in family) // 10**6)
            time.sleep(1)
    tenth = len(samples) // 10
    print(f"MB over {pages} rendered pages:", [max(samples[n * tenth : (n + 1) * tenth]) for n in range(10)])


if __name__ == "__main__":
    for name in sys.argv[1:] or ("speed", "memory"):
        globals()[name]()
