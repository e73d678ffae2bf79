"""Each crawler with no setting, on real sites at a real network's latency.

Arguments: the milliseconds that each response takes, then any of the peers and any of the sites.
"""

import sys
from functools import partial

from tests.benchmarks import runs
from tests.benchmarks.servers import nginx, real_sites, slowed

PEERS = {"stock": runs.stock, "crawlee": runs.crawlee}


def main(milliseconds=150, *names):
    commands = {"sitecrawler": runs.ours} | ({name: PEERS[name] for name in names if name in PEERS} or PEERS)
    for site, root in real_sites(names):
        with nginx(root) as near, slowed(near, int(milliseconds) / 1000) as seed:
            runs.report(site, runs.in_turns({n: partial(c, seed, number=None) for n, c in commands.items()}, 1))


if __name__ == "__main__":
    main(*sys.argv[1:])
