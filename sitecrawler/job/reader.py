"""Reading a job. It takes no lock, so a crawl may be running."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from sitecrawler.job.database import chunks
from sitecrawler.job.items import described
from sitecrawler.job.job import Job
from sitecrawler.job.schema import State
from sitecrawler.policy.kinds import Distance, Kind
from sitecrawler.policy.responses import Outcome
from sitecrawler.policy.urls import url_key


@dataclass(frozen=True)
class UrlHistory:
    url: str
    state: str  # an outcome, `skipped`, `pending` or `done`
    reason: str | None
    error_code: str | None
    depth: int | None
    item: dict[str, Any] | None
    path: list[str]  # from a seed or a sitemap, ending with the URL


class JobReader:
    def __init__(self, job: Job) -> None:
        self.folder = job.folder
        self._db = job.db

    def note(self, name: str) -> Any:
        """A value that the job keeps under a name, or None."""
        return self._db.recall(name)

    def counts(self) -> dict[str, int]:
        """How many URLs have each outcome, and how many are pending."""
        results = self._db.schema.results

        def count(connection: Connection) -> dict[str, int]:
            counts = dict.fromkeys((outcome.value for outcome in Outcome), 0)
            counts |= connection.execute(select(results.c.outcome, func.count()).group_by(results.c.outcome)).all()
            return counts | {"pending": connection.execute(select(func.count()).where(self._is_pending())).scalar_one()}

        return self._db.read(count)

    def skip_counts(self) -> dict[str, int]:
        schema = self._db.schema
        urls = schema.urls
        query = select(urls.c.reason, func.count()).where(schema.is_skipped_link())
        return {row[0]: row[1] for row in self._db.rows(query.group_by(urls.c.reason))}

    def change_counts(self) -> dict[str, int]:
        """What the last refresh found."""
        difference = self._db.schema.results.c.difference
        found = {row[0]: row[1] for row in self._db.rows(select(difference, func.count()).group_by(difference))}
        return {name: found.get(name, 0) for name in ("added", "changed", "removed")}

    def has_work(self) -> bool:
        return bool(self._db.rows(select(self._db.schema.urls.c.id).where(self._is_pending()).limit(1)))

    def answered(self, keys: list[int]) -> set[int]:
        """Those of the URLs that the job has, and has not failed to connect to."""
        schema = self._db.schema
        query = select(schema.urls.c.url_key).where(~schema.has_result(schema.results.c.status.is_(None)))
        return {row[0] for some in chunks(keys) for row in self._db.rows(query.where(schema.urls.c.url_key.in_(some)))}

    def history(self, url: str) -> UrlHistory | None:
        """What became of one URL, and the way to it."""
        db, urls = self._db, self._db.schema.urls
        rows = db.rows(select(urls).where(urls.c.url_key == url_key(url)))
        # A job with its own fingerprinter has other keys.
        rows = rows or db.rows(select(urls).where(urls.c.url == url).limit(1))
        if not rows:
            return None
        row = rows[0]
        path, referrer = {row.url_key: row.url}, row.referrer
        while referrer not in (None, *path) and (steps := db.rows(select(urls).where(urls.c.url_key == referrer))):
            path[referrer], referrer = steps[0].url, steps[0].referrer
        query = described(db).add_columns(db.schema.results.c.error_code)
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
        )

    def seed_histories(self, most: int = 50) -> list[UrlHistory]:
        """The first seeds, and where their redirects led."""
        urls = self._db.schema.urls
        first = self._db.rows(select(urls.c.url, urls.c.unlinked, urls.c.depth).order_by(urls.c.id).limit(most))
        return [history for url, *distance in first if not any(distance) and (history := self.history(url))]

    def _is_pending(self) -> ColumnElement[bool]:
        """As users count it: sitemaps are left out."""
        urls, waiting = self._db.schema.urls, [State.PENDING.value, State.LEASED.value, State.DEFERRED.value]
        return urls.c.state.in_(waiting) & (urls.c.kind != Kind.SITEMAP.value)
