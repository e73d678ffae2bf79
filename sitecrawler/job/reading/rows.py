"""The pages that give rows with `each`, in the order of the list that they make up."""

import re
from collections.abc import Iterator

from sqlalchemy import ColumnElement, select

from sitecrawler.job.database import Database, chunks
from sitecrawler.job.reading.pages import PageQuery, StoredPage
from sitecrawler.job.reading.scratch import scratch_database

_PAGE_NUMBER = re.compile(
    r"(?:[?&;](?:\w*page\w*|p|pg|pn|start|offset|from|skip)=|[/_-](?:page|pg|p)[/_-]?|(?<=index)[_-]?|(?<=list)[_-])"
    r"(\d{1,15})(?![^/&;.#])",
    re.I,
)
_EMPTY_PARAMETER = re.compile(r"[?&][^=&]*=(?![^&])")


def place_in_list(url: str) -> tuple[str, int]:
    """Return what the pages of one list have in common, and this page's number. A first page often has none."""
    url = _EMPTY_PARAMETER.sub("", url)
    *_, last = None, *_PAGE_NUMBER.finditer(url)
    rest = url[: last.start()] + url[last.end() :] if last else url
    return re.sub(r"(?:index)?\.html?$|\W", "", rest), int(last[1]) if last else -1


def pages_with_rows(db: Database, pages: PageQuery, *conditions: ColumnElement[bool]) -> Iterator[StoredPage]:
    """A pager such as "1 2 3 … 50" has its last page found early, so the pages of a list are sorted by their numbers.

    A copy of another page, as `?page=1` often is, is left out, because it would double that page's rows.
    """
    urls, results = db.schema.urls, db.schema.results
    original = results.alias("original")
    is_copy = select(original.c.id).where(
        original.c.url_key == results.c.original, original.c.elements == results.c.elements
    )
    query = select(urls.c.url_key, urls.c.url).where(
        urls.c.url_key == results.c.url_key, results.c.elements.is_not(None), ~is_copy.exists(), *conditions
    )
    with scratch_database("CREATE TABLE pages(key, found, list, number)") as scratch:
        for rows in db.pages(query, urls.c.id):
            places = [(key, found, *place_in_list(url)) for key, url, found in rows]
            scratch.executemany("INSERT INTO pages VALUES (?, ?, ?, ?)", places)
        ordered = scratch.execute("SELECT key FROM pages ORDER BY min(found) OVER (PARTITION BY list), number, found")
        for keys in chunks((key for (key,) in ordered), 100):
            found = {page.key: page for page in pages.among(urls.c.url_key, keys)}
            yield from (found[key] for key in keys if key in found)
