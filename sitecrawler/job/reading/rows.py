"""The rows of `each` across a job's pages: in the order of their list, each once, and with their details."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, select

from sitecrawler.extract.fields import DETAIL_LINK, MAIN_LINK, Fields
from sitecrawler.invocation import DETAIL_PREFIX
from sitecrawler.job.database import Database, chunks, scratch_database
from sitecrawler.job.reading.pages import FieldLayout, PageQuery, StoredPage
from sitecrawler.job.records import unpack_keys
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.lists import place_in_list
from sitecrawler.urls.parts import digest, resolve, url_key
from sitecrawler.urls.responses import Outcome

_MOST_REDIRECTS = 20
_FIELD_COLUMNS = ("url_key", "extraction", "fields", "elements")


def may_have_rows(db: Database) -> ColumnElement[bool]:
    """For a query on `urls` and `results`. A page that was fetched only as a detail is no page of the list."""
    urls, results = db.schema.urls, db.schema.results
    return (urls.c.url_key == results.c.url_key) & db.schema.is_saved() & (urls.c.kind != Kind.DETAIL.value)


def pages_with_rows(db: Database, pages: PageQuery, *conditions: ColumnElement[bool]) -> Iterator[StoredPage]:
    """Yield the pages on which `each` matched, with those of one list in the order of their page numbers.

    The order of discovery will not do, as a pager such as "1 2 3 … 50" has its last page found early.
    A copy of another page, as `?page=1` often is, is left out, because it would double that page's rows.
    """
    urls, results = db.schema.urls, db.schema.results
    original = results.alias("original")
    is_copy = select(original.c.id).where(
        original.c.url_key == results.c.original, original.c.elements == results.c.elements
    )
    query = select(urls.c.url_key, urls.c.url).where(
        may_have_rows(db), results.c.elements.is_not(None), ~is_copy.exists(), *conditions
    )
    with scratch_database("CREATE TABLE pages(key, found, list, number)") as scratch:
        for rows in db.pages(query, urls.c.id):
            places = [(key, found, *place_in_list(url)) for key, url, found in rows]
            scratch.executemany("INSERT INTO pages VALUES (?, ?, ?, ?)", places)
        ordered = scratch.execute("SELECT key FROM pages ORDER BY min(found) OVER (PARTITION BY list), number, found")
        for keys in chunks((key for (key,) in ordered), 100):
            found = {page.key: page for page in pages.among(urls.c.url_key, keys)}
            yield from (found[key] for key in keys if key in found)


@contextmanager
def telling_new_rows() -> Iterator[Callable[[str, list[Fields]], list[bool]]]:
    """Give a function that takes each page's URL and rows in turn, and says which rows no earlier page had.

    Rows with no link may be alike and yet be different records, so those stay on the later pages of one list.
    """
    with scratch_database("CREATE TABLE seen(row INTEGER PRIMARY KEY, list)") as scratch:

        def are_new(url: str, rows: list[Fields]) -> list[bool]:
            name, number = place_in_list(url)
            identities = [digest(repr(sorted(row.items()))) for row in rows]
            earlier: dict[int, str] = {}
            for some in chunks(identities):
                earlier.update(scratch.execute(f"SELECT * FROM seen WHERE row IN ({','.join('?' * len(some))})", some))
            scratch.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", [(each, name) for each in identities])
            goes_on = number > 1 and not earlier.keys() >= set(identities)
            return [
                any(row.values())
                and (key not in earlier or (goes_on and earlier[key] == name and MAIN_LINK not in row))
                for row, key in zip(rows, identities, strict=True)
            ]

        yield are_new


def detail_url(row: Fields) -> str | None:
    links = row.get(DETAIL_LINK, row.get(MAIN_LINK))
    return resolve(links[0]) if links else None


def stored_fields(db: Database, key: int) -> Any:
    """Return a page's `url_key`, `extraction`, `fields` and `elements`, or None if it may have no rows."""
    results = db.schema.results
    query = select(*results.c[_FIELD_COLUMNS]).where(may_have_rows(db), results.c.url_key == key)
    return next(iter(db.rows(query)), None)


def saved_pages_behind(db: Database, urls: Collection[str]) -> dict[str, Any]:
    """Return for each URL what `stored_fields` does, of the saved page that it is or redirects to."""
    results = db.schema.results
    query = select(*results.c[*_FIELD_COLUMNS, "outcome", "links"])
    keys, pages = {url: url_key(url) for url in urls}, dict[str, Any]()
    for _ in range(_MOST_REDIRECTS):
        batches = (db.rows(query.where(results.c.url_key.in_(some))) for some in chunks(set(keys.values())))
        found = {row.url_key: row for batch in batches for row in batch}
        reached = [(url, found[key]) for url, key in keys.items() if key in found]
        pages |= {url: row for url, row in reached if row.outcome == Outcome.SAVED}
        keys = {url: unpack_keys(row.links)[0] for url, row in reached if row.outcome == Outcome.REDIRECT and row.links}
    return pages


class Details:
    """The `detail` columns. Each saved page has matches for them, and a row takes those of the page it links to."""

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
        if not self.layout.fields:
            return [{}] * len(rows)
        return [self.layout.shape(matches, self.layout.row_lists) for matches in self.matches(rows)]

    def matches(self, rows: list[Fields]) -> list[Fields]:
        """Return each row's matches. They are empty if the job lacks its page."""
        urls = list(map(detail_url, rows))
        pages = saved_pages_behind(self._db, set(filter(None, urls)))
        stored = {url: json.loads(page.fields or "{}") for url, page in pages.items()}
        return [
            {name: stored[url].get(DETAIL_PREFIX + name, []) for name in self.layout.fields} if url in stored else {}
            for url in urls
        ]


def list_sources(db: Database, *, seeds_only: bool) -> Iterator[int]:
    """Yield the keys of the pages that rows may be looked for on, in the order in which they were found."""
    urls = db.schema.urls
    query = select(urls.c.url_key).where(may_have_rows(db), *([urls.c.depth == 0] if seeds_only else []))
    return (key for (key,) in db.stream(query, urls.c.id, size=100))


def pages_of_list(db: Database, url: str, most: int) -> list[int]:
    """Return the keys of this page and of the first others of its list, as far as the job's first URLs have them."""
    urls, name = db.schema.urls, place_in_list(url)[0]
    query = select(urls.c.url_key, urls.c.url).where(may_have_rows(db))
    rows = sorted(next(db.pages(query, urls.c.id), ()), key=lambda row: (row.url != url, place_in_list(row.url)[1]))
    return [row.url_key for row in rows if place_in_list(row.url)[0] == name][:most]
