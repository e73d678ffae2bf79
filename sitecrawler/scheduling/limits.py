"""The settings that scheduling keeps to."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

# From this many crashes on, a URL is fetched alone, so that a page which kills the crawler is told from the others.
SUSPECT = 2
MOST_CRASHES = 6


@dataclass(frozen=True)
class Limits:
    total: float = math.inf  # requests at a time
    per_host: int = 4
    delay: float = 0
    # By host name: a concurrency and a delay of its own, as in Scrapy's DOWNLOAD_SLOTS.
    slots: Mapping[str, tuple[int, float]] = field(default_factory=dict)
    retries: int = 2  # for robots.txt; each URL has a count of its own
    patience: float = 600  # seconds to wait for a host that is down
    # Sending stops while this many fetched pages are uncommitted, which bounds what a crash fetches again.
    at_risk: int = 46
    held_bytes: float = math.inf  # Scrapy stops sending when responses fill its memory, so those held must not
    shared: bool = False  # other workers crawl the same hosts
    can_log_in: bool = False

    def of_site(self, site: str) -> tuple[int, float]:
        """The concurrency and the delay of one host."""
        hostname = site.partition(":")[0]
        return self.slots.get(hostname) or self.slots.get("www." + hostname) or (self.per_host, self.delay)
