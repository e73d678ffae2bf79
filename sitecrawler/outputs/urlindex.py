"""A temporary copy of a job's URLs, for looking up where a link ends. It is on disk, so memory stays flat."""

import sqlite3
from functools import lru_cache
from typing import NamedTuple

from sitecrawler.job.reading.audit import AuditedUrl, AuditReader
from sitecrawler.policy.responses import Outcome
from sitecrawler.policy.urls import url_key

_LONGEST_CHAIN = 30
_COLUMNS = ", ".join(AuditedUrl._fields)


class Route(NamedTuple):
    """Where a link leads. `first` and `last` are None for a URL that the job does not have."""

    first: AuditedUrl | None
    hops: tuple[str, ...]  # the target of each redirect
    last: AuditedUrl | None

    @property
    def is_broken(self) -> bool:
        return self.last is not None and self.last.outcome == Outcome.FAILED


class UrlIndex:
    """Fills the table `urls` of `scratch`, whose columns are those of `AuditedUrl`."""

    def __init__(self, scratch: sqlite3.Connection, job: AuditReader) -> None:
        self._scratch = scratch
        # `key` is the request's, which a method, a body or the user's own fingerprinter can set apart from the link's.
        scratch.execute(f"CREATE TABLE urls (link_key, {_COLUMNS})")
        insert = f"INSERT INTO urls VALUES (?{', ?' * len(AuditedUrl._fields)})"
        scratch.executemany(insert, ((url_key(each.url), *each) for each in job.urls()))
        scratch.execute("CREATE INDEX urls_link ON urls (link_key)")
        self.route = lru_cache(maxsize=10_000)(self._route)

    def _route(self, url: str) -> Route:
        first = last = self._find(url)
        hops: list[str] = []
        while last and last.outcome == Outcome.REDIRECT and last.redirect_to and len(hops) < _LONGEST_CHAIN:
            if last.redirect_to in hops:
                break
            hops.append(last.redirect_to)
            last = self._find(last.redirect_to)
        return Route(first, tuple(hops), last)

    def _find(self, url: str) -> AuditedUrl | None:
        query = f"SELECT {_COLUMNS} FROM urls WHERE link_key = ? ORDER BY key = link_key DESC LIMIT 1"
        row = self._scratch.execute(query, (url_key(url),)).fetchone()
        return AuditedUrl(*row) if row else None
