"""Questions about a job: its counts, and what became of one URL."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, select

from sitecrawler.job.database import Database, chunks
from sitecrawler.job.items import described
from sitecrawler.job.schema import State
from sitecrawler.policy.responses import Outcome
from sitecrawler.policy.scope import SITEMAP_DEPTH, clicks
from sitecrawler.policy.urls import url_key


def _is_pending(urls: Table) -> ColumnElement[bool]:
    """As users count it: sitemaps are left out."""
    waiting = [State.PENDING.value, State.LEASED.value, State.PARKED.value]
    return urls.c.state.in_(waiting) & (urls.c.depth != SITEMAP_DEPTH)


def count_results(db: Database) -> dict[str, int]:
    """How many URLs have each outcome, and how many are pending."""
    urls, results = db.schema.urls, db.schema.results

    def count(connection: Connection) -> dict[str, int]:
        counts = dict.fromkeys((outcome.value for outcome in Outcome), 0)
        counts |= connection.execute(select(results.c.outcome, func.count()).group_by(results.c.outcome)).all()
        pending = select(func.count()).where(_is_pending(urls))
        return counts | {"pending": connection.execute(pending).scalar_one()}

    return db.read(count)


def count_skipped(db: Database) -> dict[str, int]:
    urls = db.schema.urls
    query = select(urls.c.reason, func.count()).where(urls.c.state == State.SKIPPED.value, ~db.schema.has_result())
    return {row[0]: row[1] for row in db.rows(query.group_by(urls.c.reason))}


def count_changes(db: Database) -> dict[str, int]:
    difference = db.schema.results.c.difference
    found = {row[0]: row[1] for row in db.rows(select(difference, func.count()).group_by(difference))}
    return {name: found.get(name, 0) for name in ("added", "changed", "removed")}


def has_work(db: Database) -> bool:
    urls = db.schema.urls
    return bool(db.rows(select(urls.c.id).where(_is_pending(urls)).limit(1)))


def answered(db: Database, keys: list[int]) -> set[int]:
    """Those of the URLs that the job has, and has not failed to connect to."""
    urls, results = db.schema.urls, db.schema.results
    unreached = db.schema.has_result(results.c.status.is_(None))
    query = select(urls.c.url_key).where(~unreached)
    return {row[0] for some in chunks(keys) for row in db.rows(query.where(urls.c.url_key.in_(some)))}


@dataclass(frozen=True)
class Story:
    url: str
    state: str  # an outcome, `skipped`, `pending` or `done`
    reason: str | None
    depth: int | None
    item: dict[str, Any] | None
    path: list[str]  # from a seed or a sitemap, ending with the URL


def story_of(db: Database, url: str) -> Story | None:
    urls = db.schema.urls
    rows = db.rows(select(urls).where(urls.c.url_key == url_key(url)))
    # A job with its own fingerprinter has other keys.
    rows = rows or db.rows(select(urls).where(urls.c.url == url).limit(1))
    if not rows:
        return None
    row = step = rows[0]
    path = {row.url_key: row.url}
    while step.referrer is not None and step.referrer not in path:
        step = db.rows(select(urls).where(urls.c.url_key == step.referrer))[0]
        path[step.url_key] = step.url
    results = db.rows(described(db).where(urls.c.url_key == row.url_key))
    item: dict[str, Any] | None = results[0]._asdict() | {"depth": clicks(row.depth)} if results else None
    states = {State.SKIPPED: "skipped", State.DONE: "done"}
    return Story(
        url=row.url,
        state=item["outcome"] if item else states.get(row.state, "pending"),
        reason=item["error"] if item else row.reason,
        depth=clicks(row.depth),
        item=item,
        path=list(reversed(path.values())),
    )


def seed_stories(db: Database, most: int = 50) -> list[Story]:
    """The first seeds, and where their redirects led."""
    urls = db.schema.urls
    first = db.rows(select(urls.c.url, urls.c.depth).order_by(urls.c.id).limit(most))
    return [story for url, depth in first if depth == 0 and (story := story_of(db, url))]
