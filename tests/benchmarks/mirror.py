"""An offline copy of real sites, beside `wget -mkEp`, at 50 ms of latency. Arguments: the sites."""

import sys
from functools import partial

from tests.benchmarks import runs
from tests.benchmarks.servers import nginx, real_sites, slowed


def main(*names):
    for site, root in real_sites(names):
        with nginx(root) as near, slowed(near, 0.05) as seed:
            ours = partial(runs.ours, seed, number=None, mirror="true")
            wget = ["wget", "-q", "-mkEp", seed]
            runs.report(site, runs.in_turns({"sitecrawler": ours, "wget": lambda folder, wget=wget: wget}, 1))


if __name__ == "__main__":
    main(*sys.argv[1:])
