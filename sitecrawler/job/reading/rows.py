"""The rows of `each` across a job's pages: in the order of their list, and each once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, select

from sitecrawler.extract.fields import MAIN_LINK, Fields
from sitecrawler.job.database import Database, chunks, scratch_database
from sitecrawler.job.reading.pages import PageQuery, StoredPage
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.lists import place_in_list
from sitecrawler.urls.parts import digest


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
def new_row_filter() -> Iterator[Callable[[str, list[Fields]], list[bool]]]:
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
