"""What the report, the list of links and the sitemap need to know of a job's URLs."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, FromClause, case, func, or_, select

from sitecrawler.job.database import Database
from sitecrawler.job.reading.pages import is_saved
from sitecrawler.job.reading.urls import is_pending
from sitecrawler.job.records import unpack_keys
from sitecrawler.job.schema import Schema, State
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.responses import ErrorCode, Outcome

_OWN_LIMITS = (ErrorCode.UNREADABLE, ErrorCode.TOO_LARGE, ErrorCode.BROWSER, ErrorCode.CRASH)


class AuditedUrl(NamedTuple):
    """A URL and what became of it. One that is to be fetched again is pending, and still has its last outcome."""

    key: int
    url: str
    outcome: str  # an `Outcome`, `skipped` or `pending`
    is_pending: bool
    kind: int  # a `Kind`
    status: int | None
    reason: str | None  # its error, or why it was skipped
    error_code: str | None
    is_unreadable: bool  # it failed at one of the crawler's limits, and may work for a visitor
    is_listed: bool  # a sitemap or a feed names it
    depth: int | None
    referrer_key: int | None  # where the crawl found it. That page may have changed since.
    referrer: str | None
    title: str | None
    content_type: str | None
    size: int | None
    seconds: float | None
    redirect_to: str | None
    duplicate_of: str | None
    change: str | None
    text_file: str | None


class AuditReader:
    def __init__(self, db: Database) -> None:
        self._db = db

    def urls(self) -> Iterator[AuditedUrl]:
        """Yield every URL that `status` counts, in the order in which they were found."""
        schema = self._db.schema
        urls, results = schema.urls, schema.results.alias("own")  # `is_skipped_link` has a subquery on `results`
        is_skipped = urls.c.state == State.SKIPPED.value
        pending = is_pending(schema)
        has_result = results.c.id.is_not(None)
        query = select(
            urls.c.url_key,
            urls.c.url,
            case((has_result, results.c.outcome), (is_skipped, "skipped"), else_="pending"),
            pending,
            urls.c.kind,
            results.c.status,
            case((has_result, results.c.error), else_=urls.c.reason),
            results.c.error_code,
            _is_unreadable(results),
            is_listed(schema),
            case((~urls.c.unlinked, urls.c.depth)),
            urls.c.referrer,
            schema.url_of(urls.c.referrer),
            *(results.c[name] for name in ("title", "content_type", "size", "seconds", "redirect_to")),
            schema.url_of(results.c.original),
            results.c.difference,
            results.c.text_file,
        )
        query = query.select_from(urls.outerjoin(results, results.c.url_key == urls.c.url_key))
        for rows in self._db.pages(query.where(or_(has_result, pending, schema.is_skipped_link())), urls.c.id):
            yield from (AuditedUrl(*row[:-1]) for row in rows)

    def unreadable_count(self) -> int:
        return int(self._db.rows(select(func.count()).where(_is_unreadable(self._db.schema.results)))[0][0])

    def other_links(self) -> Iterator[tuple[int, int]]:
        """Yield pairs of keys: a URL that is no saved page, and its redirect's target or a request made from it."""
        results = self._db.schema.results
        query = select(results.c.url_key, results.c.links).where(~is_saved(self._db.schema))
        for rows in self._db.pages(query, results.c.id):
            yield from ((key, target) for key, links, _ in rows for target in unpack_keys(links))

    def bodies(self) -> Iterator[tuple[int, bytes]]:
        """Yield the key and the packed body of each page that has one."""
        bodies = self._db.schema.bodies
        query = select(bodies.c.url_key, func.coalesce(bodies.c.rendered_body, bodies.c.body))
        for rows in self._db.pages(query, bodies.c.id, size=50):
            yield from ((key, body) for key, body, _ in rows if body)

    def refresh_headers(self) -> Iterator[tuple[str, str]]:
        """Yield the URL and the header lines of each response that may have a `Refresh` header."""
        responses = self._db.schema.responses
        query = select(self._db.schema.url_of(responses.c.url_key), responses.c.headers)
        for rows in self._db.pages(query.where(responses.c.headers.contains("Refresh: ")), responses.c.id):
            yield from ((url, lines) for url, lines, _ in rows)

    def exchanges(self, keys: list[int]) -> dict[int, tuple[str, str]]:
        """Return the request's method and the response's header lines, for up to 900 URLs that have them stored."""
        responses = self._db.schema.responses
        query = select(responses.c.url_key, responses.c.method, responses.c.headers)
        return {
            key: (method, lines) for key, method, lines in self._db.rows(query.where(responses.c.url_key.in_(keys)))
        }


def is_listed(schema: Schema) -> ColumnElement[bool]:
    """For a query on `urls`: a sitemap or a feed named it when they were last read."""
    urls = schema.urls
    was_listed = (urls.c.hints.bitwise_and(Hint.LISTED.value) != 0) | (urls.c.unlinked & (urls.c.depth == 0))
    return was_listed & (urls.c.hints.bitwise_and(Hint.DELISTED.value) == 0)


def _is_unreadable(results: FromClause) -> ColumnElement[bool]:
    code, status = results.c.error_code, results.c.status
    is_at_limit = code.in_([each.value for each in _OWN_LIMITS]) & (func.coalesce(status, 0) < 400)
    is_upgraded = (code == ErrorCode.OTHER.value) & status.between(200, 299)  # format 1 stored no codes
    return (results.c.outcome == Outcome.FAILED.value) & (is_at_limit | is_upgraded)
