"""Storing links so that every URL has the depth of its shortest path.

Pages are fetched roughly breadth first, but a slow reply can bring a shorter path late. The shorter depth
is then handed down through the stored links of finished pages, with nothing fetched again.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select, update

from sitecrawler.job.database import Database, chunks
from sitecrawler.job.records import Found, unpack_keys
from sitecrawler.job.schema import QUEUED, State
from sitecrawler.policy.responses import Outcome
from sitecrawler.policy.scope import SITEMAP_DEPTH, Skip

Judge = Callable[[str, int], Skip | None]

_PENDING, _SKIPPED = State.PENDING.value, State.SKIPPED.value  # `.value` is slow, and each link needs one


class Graph:
    def __init__(self, db: Database, judge: Judge) -> None:
        self._db = db
        self._judge = judge
        urls, results = db.schema.urls, db.schema.results
        among = urls.c.url_key.in_(bindparam("keys", expanding=True))
        columns = ("url_key", "host", "state", "depth", "referrer", "reason", "barren")
        self._known = select(*(urls.c[name] for name in columns)).where(among)
        self._deeper = self._known.add_columns(urls.c.url).where(urls.c.depth > bindparam("limit"))
        self._links = select(urls.c.url_key, urls.c.depth, results.c.outcome, results.c.links).where(
            among, results.c.url_key == urls.c.url_key
        )
        self._update = update(urls).where(urls.c.url_key == bindparam("key"))

    def add(self, connection: Connection, found: Sequence[Found]) -> set[int]:
        """Returns the hosts that now have more to fetch."""
        woken = {link.host for link in found if not link.skip}
        lowered: list[int] = []
        for links in chunks(found, 512):
            if self._db.insert(connection, self._db.schema.urls, [_row(link) for link in links]) < len(links):
                lowered += self._merge(connection, links)
        return woken | self.hand_down(connection, lowered)

    def _merge(self, connection: Connection, links: list[Found]) -> list[int]:
        """Give known URLs the better of what they have and what was found. Returns those that came closer."""
        keys = [link.key for link in links]
        known = {row.url_key: row._asdict() for row in connection.execute(self._known, {"keys": keys})}
        lowered = []
        for link in links:
            row = known[link.key]
            changes: dict[str, Any] = {}
            if link.depth < row["depth"]:
                changes |= {"depth": link.depth, "referrer": link.referrer}
                lowered.append(link.key)
            if row["barren"] and not link.barren:
                changes["barren"] = False
            if row["state"] == State.SKIPPED and not link.skip:
                still_cut = row["reason"] == Skip.TRAP and link.barren
                if not still_cut and (row["reason"] != Skip.ROBOTS or link.depth == 0):
                    changes |= QUEUED
            if changes:
                row |= changes
                connection.execute(self._update, {"key": link.key, **changes})
        return lowered

    def hand_down(self, connection: Connection, keys: Iterable[int]) -> set[int]:
        """Pass the depths of these pages on to all that they lead to. Returns the hosts with more to fetch."""
        woken: set[int] = set()
        level = set(keys)
        while level:
            parents, level = level, set()
            for some in chunks(parents, 100):
                for parent in connection.execute(self._links, {"keys": some}).all():
                    if parent.depth == SITEMAP_DEPTH:
                        continue
                    depth = parent.depth + (parent.outcome != Outcome.REDIRECT)
                    for children in chunks(unpack_keys(parent.links)):
                        for child in connection.execute(self._deeper, {"keys": children, "limit": depth}).all():
                            changes = {"key": child.url_key, "depth": depth, "referrer": parent.url_key}
                            if child.reason in (Skip.DEPTH, Skip.FILTERED) and not self._judge(child.url, depth):
                                changes |= QUEUED
                                woken.add(child.host)
                            connection.execute(self._update, changes)
                            level.add(child.url_key)
        return woken


def _row(link: Found) -> dict[str, Any]:
    key, url, host, depth, referrer, skip, barren, request = link
    return {
        "url_key": key,
        "url": url,
        "host": host,
        "state": _SKIPPED if skip else _PENDING,
        "depth": depth,
        "referrer": referrer,
        "reason": skip and skip.value,
        "barren": barren,
        "request": request,
    }
