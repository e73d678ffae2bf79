"""What the report, the list of links and the sitemap need to know of a job's URLs."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import case, or_, select

from sitecrawler.job.database import Database
from sitecrawler.job.reading.urls import is_pending
from sitecrawler.job.schema import State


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
    depth: int | None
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
            case((~urls.c.unlinked, urls.c.depth)),
            schema.url_of(urls.c.referrer),
            *(results.c[name] for name in ("title", "content_type", "size", "seconds", "redirect_to")),
            schema.url_of(results.c.original),
            results.c.difference,
            results.c.text_file,
        )
        query = query.select_from(urls.outerjoin(results, results.c.url_key == urls.c.url_key))
        for rows in self._db.pages(query.where(or_(has_result, pending, schema.is_skipped_link())), urls.c.id):
            yield from (AuditedUrl(*row[:-1]) for row in rows)

    def exchanges(self, keys: list[int]) -> dict[int, tuple[str, str]]:
        """Return the request's method and the response's header lines, for up to 900 URLs that have them stored."""
        responses = self._db.schema.responses
        query = select(responses.c.url_key, responses.c.method, responses.c.headers)
        return {
            key: (method, lines) for key, method, lines in self._db.rows(query.where(responses.c.url_key.in_(keys)))
        }
