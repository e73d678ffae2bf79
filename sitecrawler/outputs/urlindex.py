"""A temporary copy of a job's URLs, for looking up where a link ends. It is on disk, so memory stays flat."""

import sqlite3
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sitecrawler.extract.references import header_refresh_of, may_have_meta_refresh, meta_refresh_of
from sitecrawler.job.database import chunks
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.urls import AuditedUrl
from sitecrawler.outputs.parsing import parse_pages
from sitecrawler.urls.parts import url_key
from sitecrawler.urls.responses import Outcome

_LONGEST_CHAIN = 30
_COLUMNS = ", ".join(AuditedUrl._fields)


class RedirectChain(NamedTuple):
    """A link's way through zero or more redirects. `first` and `last` are None for a URL that the job does not have."""

    first: AuditedUrl | None
    hops: tuple[str, ...]  # the target of each redirect
    last: AuditedUrl | None

    @property
    def is_broken(self) -> bool:
        return self.last is not None and self.last.outcome == Outcome.FAILED and not self.last.is_unreadable


class UrlIndex:
    """Fills the table `urls` of `scratch`, whose columns are those of `AuditedUrl`.

    `follow(url)` returns the redirect chain that starts at a URL. A saved page with a meta refresh or a `Refresh`
    header counts as a redirect here, and has a `redirect_to`.
    """

    def __init__(self, scratch: sqlite3.Connection, job: JobReader) -> None:
        self._scratch = scratch
        # A link is looked up by `link_key`, the key of its URL. `key` is the request's fingerprint, which differs from
        # that if the request has another method or a body, or if the user has a fingerprinter of their own.
        scratch.execute(f"CREATE TABLE urls (link_key, {_COLUMNS})")
        insert = f"INSERT INTO urls VALUES (?{', ?' * len(AuditedUrl._fields)})"
        scratch.executemany(insert, ((url_key(each.url), *each) for each in job.audit.urls()))
        scratch.execute("CREATE INDEX urls_link ON urls (link_key)")
        scratch.executemany(
            f"UPDATE urls SET redirect_to = ? WHERE link_key = ? AND outcome = '{Outcome.SAVED}'",
            ((to, url_key(url)) for url, to in _refreshes(job) if to and url_key(to) != url_key(url)),
        )
        self.follow = lru_cache(maxsize=10_000)(lambda url: self._chain_from(self._find(url)))

    def chains(self, condition: str) -> Iterator[tuple[AuditedUrl, RedirectChain]]:
        """Yield each URL that meets an SQL condition, with the redirect chain that starts at it."""
        for row in self._scratch.execute(f"SELECT {_COLUMNS} FROM urls WHERE {condition}"):
            first = AuditedUrl(*row)
            yield first, self._chain_from(first)

    def _chain_from(self, first: AuditedUrl | None) -> RedirectChain:
        last = first
        hops: list[str] = []
        while last and last.outcome != Outcome.FAILED and last.redirect_to and len(hops) < _LONGEST_CHAIN:
            if last.redirect_to in hops:
                break
            hops.append(last.redirect_to)
            last = self._find(last.redirect_to)
        return RedirectChain(first, tuple(hops), last)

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
