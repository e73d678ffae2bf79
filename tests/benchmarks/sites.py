"""Real sites behind nginx, beside stock Scrapy, Crawlee and wget2.

Arguments: the rounds, then any of the contenders to run beside sitecrawler.
"""

import sys
from functools import partial

from tests.benchmarks import runs
from tests.benchmarks.servers import DOCS, OTHER_DOCS, nginx

PEERS = {
    "stock": runs.stock,
    "crawlee": runs.crawlee,
    "wget2": runs.wget2,
    "never": partial(runs.ours, render="never"),
}


def main(rounds=3, *names):
    commands = {"sitecrawler": runs.ours} | {name: PEERS[name] for name in names or PEERS}
    for site, root in (DOCS | OTHER_DOCS).items():
        with nginx(root) as seed:
            runs.report(site, runs.in_turns({n: partial(c, seed) for n, c in commands.items()}, int(rounds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
