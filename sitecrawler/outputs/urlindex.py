"""A temporary copy of a job's URLs, for looking up where a link ends. It is on disk, so memory stays flat."""

import sqlite3
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sitecrawler.extract.refreshes import header_refresh_of, may_have_meta_refresh, meta_refresh_of
from sitecrawler.job.database import chunks
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.audit import AuditedUrl
from sitecrawler.outputs.parsing import parse_pages
from sitecrawler.urls.parts import url_key
from sitecrawler.urls.responses import Outcome

_LONGEST_CHAIN = 30
_COLUMNS = ", ".join(AuditedUrl._fields)


class Route(NamedTuple):
    """Where a link leads. `first` and `last` are None for a URL that the job does not have."""

    first: AuditedUrl | None
    hops: tuple[str, ...]  # the target of each redirect
    last: AuditedUrl | None

    @property
    def is_broken(self) -> bool:
        return self.last is not None and self.last.outcome == Outcome.FAILED and not self.last.is_unreadable


class UrlIndex:
    """Fills the table `urls` of `scratch`, whose columns are those of `AuditedUrl`.

    The crawl saves a page that refreshes to another URL. Here it is also a redirect, and has a `redirect_to`.
    """

    def __init__(self, scratch: sqlite3.Connection, job: JobReader) -> None:
        self._scratch = scratch
        # `key` is the request's, which a method, a body or the user's own fingerprinter can set apart from the link's.
        scratch.execute(f"CREATE TABLE urls (link_key, {_COLUMNS})")
        insert = f"INSERT INTO urls VALUES (?{', ?' * len(AuditedUrl._fields)})"
        scratch.executemany(insert, ((url_key(each.url), *each) for each in job.audit.urls()))
        scratch.execute("CREATE INDEX urls_link ON urls (link_key)")
        scratch.executemany(
            f"UPDATE urls SET redirect_to = ? WHERE link_key = ? AND outcome = '{Outcome.SAVED}'",
            ((to, url_key(url)) for url, to in _refreshes(job) if to and url_key(to) != url_key(url)),
        )
        self.route = lru_cache(maxsize=10_000)(self._route)

    def routes(self, condition: str) -> Iterator[tuple[AuditedUrl, Route]]:
        """Yield each URL that meets an SQL condition, with the route that starts at it."""
        for row in self._scratch.execute(f"SELECT {_COLUMNS} FROM urls WHERE {condition}"):
            first = AuditedUrl(*row)
            yield first, self._route_from(first)

    def _route(self, url: str) -> Route:
        return self._route_from(self._find(url))

    def _route_from(self, first: AuditedUrl | None) -> Route:
        last = first
        hops: list[str] = []
        while last and last.outcome != Outcome.FAILED and last.redirect_to and len(hops) < _LONGEST_CHAIN:
            if last.redirect_to in hops:
                break
            hops.append(last.redirect_to)
            last = self._find(last.redirect_to)
        return Route(first, tuple(hops), last)

    def _find(self, url: str) -> AuditedUrl | None:
        query = f"SELECT {_COLUMNS} FROM urls WHERE link_key = ? ORDER BY key = link_key DESC LIMIT 1"
        row = self._scratch.execute(query, (url_key(url),)).fetchone()
        return AuditedUrl(*row) if row else None


def _refreshes(job: JobReader) -> Iterator[tuple[str, str | None]]:
    """Yield the URL of each saved page that may refresh to another, with that target or None."""
    for url, header_lines in job.audit.refresh_headers():
        yield url, header_refresh_of(header_lines, url)
    keys = (key for key, body in job.audit.bodies() if may_have_meta_refresh(body))
    pages = (page for some in chunks(keys, 50) for page in job.pages_at(some, html=True).values())
    for page, target in parse_pages(pages, meta_refresh_of):
        yield page.url, target
