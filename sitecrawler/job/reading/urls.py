"""The URLs that a job knows, whether it fetched them or not."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, case, select

from sitecrawler.job.cuts import CutRule, rule_that_cut
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.reading.pages import described
from sitecrawler.job.records import unpack_keys
from sitecrawler.job.schema import Schema, State
from sitecrawler.urls.kinds import Distance, Kind
from sitecrawler.urls.parts import url_key
from sitecrawler.urls.responses import Outcome
from sitecrawler.urls.scope import GUESSES

_MOST_REDIRECTS = 30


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


def is_pending(schema: Schema) -> ColumnElement[bool]:
    """For a query on `urls`, as users count it: sitemaps are left out."""
    waiting = [State.PENDING.value, State.LEASED.value, State.DEFERRED.value]
    return schema.urls.c.state.in_(waiting) & (schema.urls.c.kind != Kind.SITEMAP.value)


def stored_urls(db: Database) -> Iterator[StoredUrl]:
    schema = db.schema
    urls, results = schema.urls, schema.results.alias("result")
    query = select(
        *(urls.c.url_key, urls.c.url, results.c.outcome, results.c.status),
        case((schema.is_skipped_link(), urls.c.reason)),
        is_pending(schema),
        case((~urls.c.unlinked, urls.c.depth)),
        schema.url_of(urls.c.referrer),
        results.c.difference,
    ).outerjoin_from(urls, results, urls.c.url_key == results.c.url_key)
    for rows in db.pages(query, urls.c.id, size=1000):
        for row in rows:
            url = StoredUrl._make(row[:-1])
            if url.outcome or url.reason or url.pending:
                yield url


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
    query = described(db.schema).add_columns(db.schema.results.c.error_code)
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
    for rows in db.pages(query, results.c.id):
        yield from ((key, original or unpack_keys(links)[0]) for key, original, links, _ in rows if original or links)


def downloaded_files(db: Database, keys: Collection[int]) -> dict[int, str]:
    """Return where these URLs were downloaded to, after any redirects."""
    results = db.schema.results
    query = select(
        results.c.url_key, results.c.file, case((results.c.outcome == Outcome.REDIRECT.value, results.c.links))
    )
    files: dict[int, str] = {}
    reached = {key: key for key in keys}
    for _ in range(_MOST_REDIRECTS):
        batches = chunks(set(reached.values()))
        found = {row[0]: row for some in batches for row in db.rows(query.where(results.c.url_key.in_(some)))}
        rows = {key: found[target] for key, target in reached.items() if target in found}
        files |= {key: row[1] for key, row in rows.items() if row[1]}
        reached = {key: unpack_keys(row[2])[0] for key, row in rows.items() if row[2]}
    return files
