"""Pages beside their earlier versions. `job.versions` says how those are kept."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from heapq import merge
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import func, select

from sitecrawler.content.memory import MemoryEntry, SiteMemory, Topic
from sitecrawler.content.template import Noise
from sitecrawler.job import notes
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.reading.details import lists_with_changed_details
from sitecrawler.job.reading.pages import PageQuery, StoredPage
from sitecrawler.urls.kinds import Kind

_BATCH = 50


class Versions(NamedTuple):
    """A URL before and after a refresh, with text and HTML."""

    before: StoredPage | None  # None if the job has no other version
    after: StoredPage
    refresh: int  # its number


class VersionReader:
    def __init__(self, db: Database, query: Callable[..., PageQuery]) -> None:
        self._db = db
        self._query = query

    def of_last_refresh(self, keys: Iterable[int]) -> Iterator[Versions]:
        """Yield these URLs' results, each with what the last refresh replaced."""
        urls, versions = self._db.schema.urls, self._db.schema.versions
        present, past, last = self._query(), self._query(past=True), self._last_refresh()
        for some in chunks(keys, _BATCH):
            # In this order, a page that a running refresh replaces meanwhile does not lose its earlier version.
            after = {page.key: page for page in present.among(urls.c.url_key, some)}
            before = {page.key: page for page in past.among(versions.c.url_key, some, versions.c.refresh == last)}
            yield from (Versions(before.get(key), after[key], last) for key in some if key in after)

    def history(self, *, of_rows: bool, with_details: bool) -> Iterator[Versions]:
        """Yield every change that a refresh has found, oldest first. `after` has its `change` and `changed_at`.

        `of_rows` leaves out the pages that were fetched as details. `with_details` adds what `by_details` gives.
        """
        schema = self._db.schema
        urls, versions = schema.urls, schema.versions
        query = select(*versions.c["refresh", "url_key", "found", "found_at"]).where(
            versions.c.found.is_not(None), urls.c.url_key == versions.c.url_key, schema.has_result()
        )
        own = self._db.stream(query.where(urls.c.kind != Kind.DETAIL.value) if of_rows else query, versions.c.id)
        by_details = lists_with_changed_details(self._db, 0) if with_details else ()
        return self._around(merge(own, by_details, key=itemgetter(0)))

    def by_details(self) -> Iterator[Versions]:
        """Yield the pages in which the last refresh found no change, but did in a page that their rows link to."""
        return self._around(lists_with_changed_details(self._db, self._last_refresh()))

    def before_refresh(self, refresh: int, keys: Iterable[int]) -> dict[int, StoredPage]:
        """Return these URLs' results as they were when that refresh began."""
        urls, versions = self._db.schema.urls, self._db.schema.versions
        other, pages = versions.alias("other"), dict[int, StoredPage]()
        since = select(func.min(other.c.refresh)).where(
            other.c.url_key == versions.c.url_key, other.c.refresh >= refresh
        )
        is_first = versions.c.refresh == since.scalar_subquery()
        for some in chunks(keys):
            pages |= {page.key: page for page in self._query(past=True).among(versions.c.url_key, some, is_first)}
            if unchanged := set(some) - pages.keys():
                pages |= {page.key: page for page in self._query().among(urls.c.url_key, unchanged)}
        return pages

    def _around(self, changes: Iterable[tuple[int, int, str | None, str]]) -> Iterator[Versions]:
        """Yield the versions for each refresh's number, URL's key, change and time."""
        for refresh, of_refresh in groupby(changes, itemgetter(0)):
            for some in chunks(of_refresh, _BATCH):
                before, after = (self.before_refresh(refresh + n, map(itemgetter(1), some)) for n in (0, 1))
                for _, key, change, at in some:
                    if key in after:
                        yield Versions(before.get(key), replace(after[key], change=change, changed_at=at), refresh)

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
