"""Pages beside their earlier versions. `job.versions` says how those are kept."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import select

from sitecrawler.content.memory import MemoryEntry, SiteMemory, Topic
from sitecrawler.content.template import Noise
from sitecrawler.job import notes
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.reading.pages import PageQuery, StoredPage

_BATCH = 50


class Versions(NamedTuple):
    """A URL before and after a refresh, with text and HTML."""

    before: StoredPage | None  # None if the job has no other version
    after: StoredPage


class VersionReader:
    def __init__(self, db: Database, query: Callable[..., PageQuery]) -> None:
        self._db = db
        self._query = query

    def of_last_refresh(self, keys: Iterable[int]) -> Iterator[Versions]:
        """Yield these URLs' results, each with what the last refresh replaced."""
        urls, versions = self._db.schema.urls, self._db.schema.versions
        present, past, is_last = self._query(), self._query(past=True), versions.c.refresh == self._last_refresh()
        for some in chunks(keys, _BATCH):
            # In this order, a page that a running refresh replaces meanwhile does not lose its earlier version.
            after = {page.key: page for page in present.among(urls.c.url_key, some)}
            before = {page.key: page for page in past.among(versions.c.url_key, some, is_last)}
            yield from (Versions(before.get(key), after[key]) for key in some if key in after)

    def history(self) -> Iterator[Versions]:
        """Yield every change that a refresh has found, oldest first. `after` has its `change` and `changed_at`."""
        schema = self._db.schema
        urls, results, versions, other = schema.urls, schema.results, schema.versions, schema.versions.alias("other")
        later = select(other.c.id).where(other.c.url_key == versions.c.url_key, other.c.refresh > versions.c.refresh)
        query = select(
            *versions.c["url_key", "found", "found_at"], later.order_by(other.c.refresh).limit(1).scalar_subquery()
        ).where(versions.c.found.is_not(None), results.c.url_key == versions.c.url_key)
        present, past = self._query(), self._query(past=True)
        for rows in self._db.pages(query, versions.c.id, size=_BATCH):
            now = {page.key: page for page in present.among(urls.c.url_key, {row[0] for row in rows if not row[3]})}
            numbers = {number for row in rows for number in row[3:] if number}
            then = {page.number: page for page in past.among(versions.c.id, numbers)}
            for key, change, at, following, number in rows:
                if after := then.get(following) or now.get(key):
                    yield Versions(then[number], replace(after, change=change, changed_at=at))

    def changed_keys(self, *changes: str) -> Iterator[int]:
        """Yield the URLs in which the last refresh found one of these changes."""
        results = self._db.schema.results
        query = select(results.c.url_key).where(results.c.difference.in_(changes))
        return (key for (key,) in self._db.stream(query, results.c.id))

    def touched_keys(self, *, all_originals: bool) -> Iterator[int]:
        """Yield the URLs that the last refresh replaced, even for noise, or that became or ceased to be duplicates."""
        schema = self._db.schema
        urls, results, versions = schema.urls, schema.results, schema.versions
        replaced = select(versions.c.id).where(
            versions.c.url_key == results.c.url_key, versions.c.refresh == self._last_refresh()
        )
        query = select(urls.c.url_key).where(
            urls.c.url_key == results.c.url_key, results.c.was_original | schema.is_original()
        )
        if not all_originals:
            query = query.where(replaced.exists() | (results.c.was_original != schema.is_original()))
        return (key for (key,) in self._db.stream(query, urls.c.id))

    def set_aside(self) -> Iterator[StoredPage]:
        """Yield the originals that the job had when the last refresh began, and has since set aside as samples."""
        schema, versions = self._db.schema, self._db.schema.versions
        conditions = (versions.c.refresh == self._last_refresh(), versions.c.was_original, ~schema.has_result())
        return self._query(past=True).stream(*conditions)

    def noise(self) -> Noise:
        """Return what the crawls have found to differ between two fetches of a page."""
        lessons, memory = self._db.schema.lessons, SiteMemory()
        query = select(*lessons.c["lesson_key", "progress", "value"])
        rows = self._db.stream(query.where(lessons.c.value.startswith(f'["{Topic.NOISE}"')), lessons.c.id)
        memory.load(map(MemoryEntry._make, rows), ())
        return Noise(memory)

    def _last_refresh(self) -> int:
        return self._db.recall(notes.REFRESHES) or 0
