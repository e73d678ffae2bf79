"""Checks that take too long for the test suite. Arguments: the names of the functions here."""

import csv
import random
import subprocess
import sys
import time
from collections import Counter
from urllib.parse import unquote

from tests.benchmarks import runs
from tests.benchmarks.servers import DOCS, OTHER_DOCS, made_up, nginx


def result(folder):
    """Each row without what may differ between runs, with its text."""
    with (folder / "urls.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    texts = (row["text_file"] and (folder / "job" / row["text_file"]).read_bytes() for row in rows)
    return sorted((row["url"], row["outcome"], row["depth"], text) for row, text in zip(rows, texts, strict=True))


def differences(one, other):
    """The URL and outcome of each row that one crawl has more often than the other."""
    ours, theirs = Counter(result(one)), Counter(result(other))
    return sorted(row[:2] for row in (ours - theirs) + (theirs - ours))


def crawl_with_kills(seed, folder, moments, **options):
    """Returns how many of the kills found the crawl still running."""
    kills = 0
    for moment in moments:
        process = runs.start(runs.ours(seed, folder, **options), folder)
        time.sleep(moment)
        kills += process.poll() is None
        process.kill()
        process.wait()
    runs.seconds(runs.ours(seed, folder, **options), folder)
    return kills


def wget():
    """The same HTML pages as wget finds, also when killed three times on the way."""
    for name, root in (DOCS | OTHER_DOCS).items():
        with nginx(root) as seed, runs.scratch() as calm, runs.scratch() as killed:
            subprocess.run(["wget", "-q", "--no-proxy", "-r", "-l", "inf", "-nH", "-P", calm / "wget", seed])
            theirs = {path.relative_to(calm / "wget").as_posix() for path in (calm / "wget").rglob("*.html")}
            crawl_with_kills(seed, calm, [])
            kills = crawl_with_kills(seed, killed, [1.5] * 3)
            paths = (unquote(url.removeprefix(seed)) for url, outcome, *_ in result(calm) if outcome == "saved")
            ours = {path + "index.html" if path[-1:] in "/" else path for path in paths}
            ours = {path for path in ours if path.endswith(".html")}
            print(f"{name}: wget {len(theirs)}, only wget {sorted(theirs - ours)}, only ours {sorted(ours - theirs)}")
            print(f"  rows that differ after {kills} kills: {differences(calm, killed)}", flush=True)


def kills(count=200):
    rng = random.Random(0)
    with made_up(pages=25_000, latency=0.03, words=30) as (origin,), runs.scratch() as calm, runs.scratch() as killed:
        crawl_with_kills(origin + "/p/0", calm, [], **runs.at_once(100))
        landed = crawl_with_kills(
            origin + "/p/0", killed, [rng.uniform(0.6, 1.6) for _ in range(count)], **runs.at_once(16)
        )
        print(f"of {len(result(calm)):,} rows, these differ after {landed} kills: {differences(calm, killed)}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("wget", "kills"):
        globals()[name]()
