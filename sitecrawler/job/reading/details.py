"""The `detail` columns. Each saved page has matches for them, and a row takes those of the page that it links to."""

import json
from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from sitecrawler.extract.fields import DETAIL_LINK, MAIN_LINK, Fields
from sitecrawler.invocation import DETAIL_PREFIX
from sitecrawler.job.database import Database, scratch_database
from sitecrawler.job.reading.pages import FieldLayout
from sitecrawler.job.reading.rows import may_have_rows
from sitecrawler.job.reading.urls import results_after_redirects
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.parts import resolve, url_key
from sitecrawler.urls.responses import Outcome

_FIELD_COLUMNS = ("extraction", "fields", "elements")
_LISTS_WITH_CHANGED_DETAILS = """
    SELECT refresh, list, NULL, max(at) FROM links JOIN changes ON key = detail
    WHERE (refresh, list) NOT IN (SELECT refresh, key FROM changes)
    GROUP BY refresh, list ORDER BY refresh, min(links.rowid)
"""


def detail_url(row: Fields) -> str | None:
    links = row.get(DETAIL_LINK, row.get(MAIN_LINK))
    return resolve(links[0]) if links else None


def stored_fields(db: Database, key: int) -> Any:
    """Return a page's `url_key`, `extraction`, `fields` and `elements`, or None if it may have no rows."""
    results = db.schema.results
    query = select(*results.c["url_key", *_FIELD_COLUMNS]).where(may_have_rows(db), results.c.url_key == key)
    return next(iter(db.rows(query)), None)


def detail_results(db: Database, rows: list[Fields]) -> list[Any]:
    """Return the result of each row's page, with its `outcome` and what `stored_fields` gives. None if it has none."""
    keys = [url_key(url) if (url := detail_url(row)) else 0 for row in rows]
    return list(map(results_after_redirects(db, keys, *_FIELD_COLUMNS).get, keys))


def lists_with_changed_details(db: Database, first_refresh: int) -> Iterator[tuple[int, int, None, str]]:
    """Yield the pages that did not change in a refresh, but have a row whose own page did.

    Each comes as the refresh's number, the page's key, None for its own change, and the time. The oldest is first.
    """
    urls, results, versions = db.schema.urls, db.schema.results, db.schema.versions
    tables = "CREATE TABLE links(list, detail, UNIQUE (detail, list)); CREATE TABLE changes(refresh, key, at)"
    is_recent = versions.c.refresh >= first_refresh
    changes = select(*versions.c["refresh", "url_key", "found_at"]).where(is_recent, versions.c.found.is_not(None))
    with scratch_database(tables) as scratch:
        scratch.executemany("INSERT INTO changes VALUES (?, ?, ?)", db.stream(changes, versions.c.id))
        for table, conditions in ((results, []), (versions, [is_recent])):  # a row may have moved to another page
            lists = select(table.c.url_key, table.c.elements).where(
                table.c.elements.is_not(None), table.c.url_key == urls.c.url_key, urls.c.kind != Kind.DETAIL.value
            )
            for key, elements in db.stream(lists.where(*conditions), table.c.id, size=20):
                links = [(key, result.url_key) for result in detail_results(db, json.loads(elements)) if result]
                scratch.executemany("INSERT OR IGNORE INTO links VALUES (?, ?)", links)
        yield from scratch.execute(_LISTS_WITH_CHANGED_DETAILS)


class Details:
    """Making one goes through all rows, to count them and to see which of the details are lists."""

    def __init__(self, db: Database, names: list[str]) -> None:
        self.layout = FieldLayout(names)
        self.reached = self.unreached = self.linkless = 0  # rows whose page the job has, or lacks, or that name none
        self._db = db
        results = db.schema.results
        query = select(results.c.elements).where(may_have_rows(db), results.c.elements.is_not(None))
        for pages in db.pages(query, results.c.id, size=20) if names else ():
            rows = [row for page in pages for row in json.loads(page.elements)]
            linked = list(filter(detail_url, rows))
            self.linkless += len(rows) - len(linked)
            for matches in self.matches(linked):
                self.reached, self.unreached = self.reached + bool(matches), self.unreached + (not matches)
                self.layout.matched.update(name for name, values in matches.items() if values)
                self.layout.row_lists.update(name for name, values in matches.items() if len(values) > 1)

    def of(self, rows: list[Fields]) -> list[dict[str, Any]]:
        """Return each row's cells."""
        return list(map(self.cells, self.matches(rows))) if self.layout.fields else [{}] * len(rows)

    def matches(self, rows: list[Fields]) -> list[Fields]:
        """Return each row's matches. They are empty if the job lacks its page."""
        return [
            self.among(json.loads(result.fields or "{}")) if result and result.outcome == Outcome.SAVED else {}
            for result in detail_results(self._db, rows)
        ]

    def keys_of(self, rows: list[Fields]) -> list[int]:
        """Return the key of each row's page, after any redirects, or 0."""
        return [result.url_key if result else 0 for result in detail_results(self._db, rows)]

    def among(self, fields: Fields) -> Fields:
        """Return the details' matches among those that a page has stored."""
        return {name: fields.get(DETAIL_PREFIX + name, []) for name in self.layout.fields}

    def cells(self, matches: Fields) -> dict[str, Any]:
        return self.layout.shape(matches, self.layout.row_lists)
