"""What leads to each URL now.

A job keeps every URL that it ever found, with the page where it found it. After a refresh that page may have lost
the link, or be gone. So the report goes by the pages as they are now stored.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable

# For a query that joins `referrers` on the left: what the column "Linked from" says.
LINKED_FROM = "CASE WHEN referrers.key IS NULL THEN 'no longer linked' ELSE coalesce(source, origin) END"

_MOST_WAITING = 20_000
_TABLES = """
CREATE TABLE referrers (key INTEGER PRIMARY KEY, inlinks, source_key, source, origin);
CREATE TABLE other_links (source_key, key);
CREATE INDEX other_links_source ON other_links (source_key);
CREATE INDEX urls_key ON urls (key);
"""
_ADD_LINKED = """
INSERT INTO referrers VALUES (?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE SET inlinks = inlinks + excluded.inlinks
"""
# `parent` is where the crawl found the URL. A sitemap has no row, and a log-in form that was skipped has no links.
_ADD_STARTS = """
INSERT OR IGNORE INTO referrers
SELECT url.key, 0, NULL, CASE WHEN parent.key IS NULL OR NOT url.is_listed THEN url.referrer END,
    CASE WHEN url.depth = 0 THEN 'seed' WHEN url.is_listed THEN 'sitemap' END
FROM (SELECT * FROM urls WHERE key NOT IN (SELECT key FROM referrers)) AS url
    LEFT JOIN urls AS parent ON parent.key = url.referrer_key
WHERE url.is_listed OR url.referrer_key IS NULL OR parent.outcome IN ('skipped', 'pending')
    OR (url.depth = 0 AND parent.depth IS NOT 0)
"""
_ADD_REACHED = """
WITH RECURSIVE reached AS (
    SELECT * FROM other_links WHERE source_key IN (SELECT key FROM referrers)
    UNION SELECT other_links.* FROM reached JOIN other_links ON other_links.source_key = reached.key
)
INSERT OR IGNORE INTO referrers
SELECT reached.key, 0, parent.key, parent.url, CASE WHEN parent.redirect_to IS NOT NULL THEN 'redirect' END
FROM reached CROSS JOIN urls AS parent ON parent.key = reached.source_key
"""


class Referrers:
    """Fills the table `referrers`, which has a row for each URL that something still leads to.

    `source` is the first of the `inlinks` saved pages that refer to the URL. If none does, `origin` may say what
    leads to it: `seed`, `sitemap` or `redirect`.
    """

    def __init__(self, scratch: sqlite3.Connection) -> None:
        scratch.executescript(_TABLES)
        self._scratch = scratch
        self._counts: Counter[int] = Counter()
        self._sources: dict[int, tuple[int, str]] = {}

    def add_page(self, key: int, url: str, target_keys: set[int]) -> None:
        targets = target_keys - {key}
        self._counts.update(targets)
        self._sources |= dict.fromkeys(targets.difference(self._sources), (key, url))
        if len(self._sources) >= _MOST_WAITING:
            self._store()

    def finish(self, other_links: Iterable[tuple[int, int]]) -> None:
        """Call this after the last page. `other_links` are the pairs of `AuditReader.other_links`."""
        self._store()
        self._scratch.execute(_ADD_STARTS)
        self._scratch.executemany("INSERT INTO other_links VALUES (?, ?)", other_links)
        self._scratch.execute(_ADD_REACHED)

    def _store(self) -> None:
        rows = ((key, self._counts[key], *source) for key, source in self._sources.items())
        self._scratch.executemany(_ADD_LINKED, rows)
        self._counts.clear()
        self._sources.clear()
