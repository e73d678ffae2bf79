"""Real sites behind nginx, beside stock Scrapy, Crawlee and wget2.

Arguments: the rounds, then any of the contenders to run beside sitecrawler and any of the sites. The contender
`baseline` is the checkout that the environment variable BASELINE names.
"""

import sys
from functools import partial

from tests.benchmarks import runs
from tests.benchmarks.servers import nginx, real_sites

PEERS = {
    "stock": runs.stock,
    "crawlee": runs.crawlee,
    "wget2": runs.wget2,
    "baseline": runs.baseline,
    "never": partial(runs.ours, render="never"),
}


def main(rounds=3, *names):
    peers = [name for name in names if name in PEERS] or ["stock", "crawlee", "wget2"]
    commands = {"sitecrawler": runs.ours} | {name: PEERS[name] for name in peers}
    for site, root in real_sites(names):
        with nginx(root) as seed:
            runs.report(site, runs.in_turns({n: partial(c, seed) for n, c in commands.items()}, int(rounds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
