"""Made-up sites at scale. Arguments: the measurements to make, by the names of the functions here."""

import json
import signal
import sqlite3
import sys
import time
from contextlib import closing, suppress
from functools import partial
from urllib.request import ProxyHandler, build_opener

import psutil

from tests.benchmarks import runs
from tests.benchmarks.servers import free_port, made_up


def request_times(origin):
    with build_opener(ProxyHandler({})).open(origin + "/times") as reply:
        return json.load(reply)


def peak_memory(process):
    """Megabytes at the peak: of the crawl's process, and with its readers."""
    watched, peaks = psutil.Process(process.pid), (0, 0)
    while process.poll() is None:
        with suppress(psutil.Error):
            own = watched.memory_info().rss
            readers = sum(child.memory_full_info().uss for child in watched.children())
            peaks = tuple(map(max, peaks, (own, own + readers)))
        time.sleep(0.2)
    return tuple(round(peak / 1e6) for peak in peaks)


def learning():
    """1,000,000 URLs from 1,000 pages."""
    with made_up(pages=10**9, fan_out=1000, words=15) as (origin,):
        limits = {"CLOSESPIDER_PAGECOUNT": 1000}
        # Depth first, the stock spider would soon be among pages that have no links.
        breadth_first = {"DEPTH_PRIORITY": 1, "SCHEDULER_DISK_QUEUE": "scrapy.squeues.PickleFifoDiskQueue"}
        commands = {"sitecrawler": runs.ours, "stock": partial(runs.stock, **breadth_first)}
        contenders = {name: partial(command, origin + "/p/0", **limits) for name, command in commands.items()}
        runs.report("learning 1,000,000 URLs", runs.in_turns(contenders, 1))


def memory(sizes=(1000, 10_000)):
    """And resuming the largest job, after an orderly stop and after a kill."""
    for pages in sizes:
        with made_up(pages=10**9, fan_out=1000, words=15) as (origin,), runs.scratch() as folder:
            started = time.time()
            peak = peak_memory(runs.start(runs.ours(origin + "/p/0", folder, CLOSESPIDER_PAGECOUNT=pages), folder))
            with closing(sqlite3.connect(folder / "job/job.sqlite")) as database:
                (known,) = database.execute("SELECT max(id) FROM urls").fetchone()
            print(
                f"{known:,} URLs in {time.time() - started:.0f} s: peak MB alone and with readers {peak}",
                flush=True,
            )
            for after in ("a stop", "kill -9"):
                asked, started = len(request_times(origin)), time.time()
                process = runs.start(runs.ours(None, folder), folder)
                time.sleep(8)
                process.send_signal(signal.SIGKILL)
                process.wait()
                print(f"  first request after {after}: {request_times(origin)[asked][0] - started:.2f} s", flush=True)


def steadiness(pages=200_000):
    with made_up(pages=pages) as (origin,), runs.scratch() as folder:
        peak = peak_memory(runs.start(runs.ours(origin + "/p/0", folder), folder))
        times, tenth = [moment for moment, _ in request_times(origin)], pages // 10
    rates = [round(tenth / (times[start + tenth - 1] - times[start])) for start in range(0, pages, tenth)]
    print(f"pages/s in each tenth of {len(times):,}: {rates}; last to first {rates[-1] / rates[0]:.0%}; peak MB {peak}")


def hosts():
    """1,000 hosts of 10 pages, without and with 10 that take 3 s a reply and 10 that are dead."""
    for bad in (0, 10):
        with made_up(pages=10, hosts=990, slow_hosts=bad, latency=0.02) as origins, runs.scratch() as folder:
            dead = [f"http://127.0.0.1:{free_port()}" for _ in range(bad)]
            (folder / "seeds.txt").write_text("\n".join(f"{origin}/p/0" for origin in [*dead, *origins]))
            started = time.time()
            runs.seconds(
                runs.ours(None, folder, seeds="seeds.txt", CONCURRENT_REQUESTS=100, CONCURRENT_REQUESTS_PER_DOMAIN=4),
                folder,
            )
            healthy = [moment for moment, host in request_times(origins[-1]) if host >= 10]
        print(f"{bad} slow and {bad} dead hosts: {len(healthy):,} pages of the others in {healthy[-1] - started:.1f} s")


def latency():
    for concurrency in (4, 32):
        with made_up(pages=concurrency * 150, latency=0.1, fan_out=40) as (origin,), runs.scratch() as folder:
            whole = runs.seconds(runs.ours(origin + "/p/0", folder, **runs.at_once(concurrency)), folder)
            times = request_times(origin)
        crawling = times[-1][0] - times[0][0] + 0.1
        print(f"{concurrency} at a time: {15 / crawling:.0%} of the limit; {15 / whole:.0%} with start-up and lists")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("learning", "memory", "steadiness", "hosts", "latency"):
        globals()[name]()
