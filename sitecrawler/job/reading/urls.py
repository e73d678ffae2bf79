"""The URLs that a job knows, whether it fetched them or not."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, FromClause, case, func, or_, select

from sitecrawler.job.cuts import CutRule, rule_that_cut
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.reading.pages import item_query
from sitecrawler.job.records import unpack_keys
from sitecrawler.job.schema import State
from sitecrawler.urls.kinds import Distance
from sitecrawler.urls.parts import url_key
from sitecrawler.urls.responses import ErrorCode, Outcome
from sitecrawler.urls.scope import GUESSES

_MOST_REDIRECTS = 30
_OWN_LIMITS = (ErrorCode.UNREADABLE, ErrorCode.TOO_LARGE, ErrorCode.BROWSER, ErrorCode.CRASH)


class StoredUrl(NamedTuple):
    key: int
    url: str
    outcome: str | None
    status: int | None
    reason: str | None  # why it was skipped
    pending: bool  # during a refresh, a URL that has an outcome is pending too
    depth: int | None
    referrer: str | None
    change: str | None

    @property
    def state(self) -> str:
        return self.outcome or ("skipped" if self.reason else "pending")


@dataclass(frozen=True)
class UrlHistory:
    url: str
    state: str  # an outcome, `skipped`, `pending` or `done`
    reason: str | None
    error_code: str | None
    depth: int | None
    item: dict[str, Any] | None
    path: list[str]  # from a seed or a sitemap, ending with the URL
    cut: CutRule | None = None  # the rule by which it is a variant or a trap


def stored_urls(db: Database) -> Iterator[StoredUrl]:
    schema = db.schema
    urls, results = schema.urls, schema.results.alias("result")
    query = select(
        *(urls.c.url_key, urls.c.url, results.c.outcome, results.c.status),
        case((schema.is_skipped_link(), urls.c.reason)),
        schema.is_pending(),
        schema.clicks(),
        schema.url_of(urls.c.referrer),
        results.c.difference,
    ).outerjoin_from(urls, results, urls.c.url_key == results.c.url_key)
    every_url = map(StoredUrl._make, db.stream(query, urls.c.id, size=1000))
    return (url for url in every_url if url.outcome or url.reason or url.pending)


def history_of(db: Database, url: str) -> UrlHistory | None:
    urls = db.schema.urls
    rows = db.rows(select(urls).where(urls.c.url_key == url_key(url)))
    # A job with its own fingerprinter has other keys.
    rows = rows or db.rows(select(urls).where(urls.c.url == url).limit(1))
    if not rows:
        return None
    row = rows[0]
    path, referrer = {row.url_key: row.url}, row.referrer
    while referrer not in (None, *path) and (steps := db.rows(select(urls).where(urls.c.url_key == referrer))):
        path[referrer], referrer = steps[0].url, steps[0].referrer
    query = item_query(db.schema).add_columns(db.schema.results.c.error_code)
    results = db.rows(query.where(urls.c.url_key == row.url_key))
    item: dict[str, Any] | None = results[0]._asdict() if results else None
    states = {State.SKIPPED: "skipped", State.DONE: "done"}
    return UrlHistory(
        url=row.url,
        state=item["outcome"] if item else states.get(row.state, "pending"),
        reason=item["error"] if item else row.reason,
        error_code=item.pop("error_code") if item else None,
        depth=Distance(row.unlinked, row.depth).clicks,
        item=item,
        path=list(reversed(path.values())),
        cut=rule_that_cut(db, row.url_key) if row.reason in GUESSES else None,
    )


def aliases(db: Database) -> Iterator[tuple[int, int]]:
    results = db.schema.results
    query = select(results.c.url_key, results.c.original, results.c.links).where(
        results.c.redirect_to.is_not(None) | results.c.original.is_not(None)
    )
    rows = db.stream(query, results.c.id)
    return ((key, original or unpack_keys(links)[0]) for key, original, links in rows if original or links)


def results_after_redirects(db: Database, keys: Iterable[int], *columns: str) -> dict[int, Any]:
    """Return for each key the result that its redirects end at, with `url_key`, `outcome` and these columns."""
    results = db.schema.results
    target = case((results.c.outcome == Outcome.REDIRECT.value, results.c.links)).label("target")
    query = select(target, *results.c["url_key", "outcome", *columns])
    reached, ends = {key: key for key in keys}, dict[int, Any]()
    for _ in range(_MOST_REDIRECTS):
        batches = (db.rows(query.where(results.c.url_key.in_(some))) for some in chunks(set(reached.values())))
        found = {row.url_key: row for batch in batches for row in batch}
        rows = {key: found[last] for key, last in reached.items() if last in found}
        ends |= rows
        if not (reached := {key: unpack_keys(row.target)[0] for key, row in rows.items() if row.target}):
            break
    return ends


def downloaded_files(db: Database, keys: Iterable[int]) -> dict[int, str]:
    """Return where these URLs were downloaded to, after any redirects."""
    return {key: row.file for key, row in results_after_redirects(db, keys, "file").items() if row.file}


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
    """What the report, the list of links and the sitemap need to know of a job's URLs."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def urls(self) -> Iterator[AuditedUrl]:
        """Yield every URL that `status` counts, in the order in which they were found."""
        schema = self._db.schema
        urls, results = schema.urls, schema.results.alias("own")  # `is_skipped_link` has a subquery on `results`
        is_skipped = urls.c.state == State.SKIPPED.value
        pending = schema.is_pending()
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
            schema.is_listed(),
            schema.clicks(),
            urls.c.referrer,
            schema.url_of(urls.c.referrer),
            *results.c["title", "content_type", "size", "seconds", "redirect_to"],
            schema.url_of(results.c.original),
            results.c.difference,
            results.c.text_file,
        )
        query = query.select_from(urls.outerjoin(results, results.c.url_key == urls.c.url_key))
        query = query.where(or_(has_result, pending, schema.is_skipped_link()))
        return map(AuditedUrl._make, self._db.stream(query, urls.c.id))

    def unreadable_count(self) -> int:
        return self._db.count(_is_unreadable(self._db.schema.results))

    def other_links(self) -> Iterator[tuple[int, int]]:
        """Yield pairs of keys: a URL that is no saved page, and its redirect's target or a request made from it."""
        results = self._db.schema.results
        query = select(results.c.url_key, results.c.links).where(~self._db.schema.is_saved())
        return ((key, target) for key, links in self._db.stream(query, results.c.id) for target in unpack_keys(links))

    def bodies(self) -> Iterator[tuple[int, bytes]]:
        """Yield the key and the packed body of each page that has one."""
        bodies = self._db.schema.bodies
        query = select(bodies.c.url_key, self._db.schema.final_body())
        return ((key, body) for key, body in self._db.stream(query, bodies.c.id, size=50) if body)

    def refresh_headers(self) -> Iterator[tuple[str, str]]:
        """Yield the URL and the header lines of each response that may have a `Refresh` header."""
        responses = self._db.schema.responses
        query = select(self._db.schema.url_of(responses.c.url_key), responses.c.headers)
        return self._db.stream(query.where(responses.c.headers.contains("Refresh: ")), responses.c.id)

    def exchanges(self, keys: list[int]) -> dict[int, tuple[str, str]]:
        """Return the request's method and the response's header lines, for up to 900 URLs that have them stored."""
        responses = self._db.schema.responses
        query = select(responses.c.url_key, responses.c.method, responses.c.headers)
        rows = self._db.rows(query.where(responses.c.url_key.in_(keys)))
        return {key: (method, lines) for key, method, lines in rows}


def _is_unreadable(results: FromClause) -> ColumnElement[bool]:
    code, status = results.c.error_code, results.c.status
    is_at_limit = code.in_([each.value for each in _OWN_LIMITS]) & (func.coalesce(status, 0) < 400)
    is_upgraded = (code == ErrorCode.OTHER.value) & status.between(200, 299)  # format 1 stored no codes
    return (results.c.outcome == Outcome.FAILED.value) & (is_at_limit | is_upgraded)
