"""A feed's items: one for each URL, or with `each` one for each element, or else those that the spider yielded."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, select

from sitecrawler.columns import METADATA_COLUMNS, file_columns
from sitecrawler.job.database import Database, chunks, scratch_database
from sitecrawler.job.reading.pages import FieldLayout, PageQuery, StoredPage
from sitecrawler.job.reading.urls import downloaded_files
from sitecrawler.job.records import unpack_keys
from sitecrawler.urls.parts import resolve, url_key
from sitecrawler.urls.responses import Outcome

Item = dict[str, Any]
Described = Iterable[tuple[StoredPage, Item | None]]  # each page with its metadata
IfPresent = Callable[[str | None], str | None]  # gives a download's name back, unless the file was deleted
_ADD_COUNT = "INSERT INTO counts VALUES (?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count"
_PAGE_NUMBER = re.compile(
    r"(?:[?&;](?:\w*page\w*|p|pg|pn|start|offset|from|skip)=|[/_-](?:page|pg|p)[/_-]?|(?<=index)[_-]?|(?<=list)[_-])"
    r"(\d{1,15})(?![^/&;.#])",
    re.I,
)
_EMPTY_PARAMETER = re.compile(r"[?&][^=&]*=(?![^&])")


def _words(page: StoredPage) -> int | None:
    from sitecrawler.extract.words import count_words  # its patterns are slow to compile

    return count_words(page.text) if page.has_content else None


_COMPUTED: dict[str, Callable[[StoredPage], Any]] = {
    "text": lambda page: page.text if page.has_content and page.packed_text else None,
    "words": _words,
    "seconds": lambda page: page.seconds and round(page.seconds, 3),
    "outlinks": lambda page: len(set(page.link_keys) - {page.key}) if page.outcome == Outcome.SAVED else None,
}


@dataclass(frozen=True)
class ItemRequest:
    columns: list[str]
    changed: bool = False  # only what the last refresh added, changed or removed
    removed_text: bool = False  # `text` also has the last text of a removed page
    read_metadata: Callable[[Iterator[StoredPage]], Described] | None = None  # needed for the metadata columns
    compare: Callable[[Iterator[StoredPage]], Iterator[StoredPage]] | None = None  # adds what the pages were before


def page_items(
    db: Database,
    arguments: Mapping[str, str],
    layout: FieldLayout,
    request: ItemRequest,
    encoding: str,
    if_present: IfPresent,
) -> Iterator[Item]:
    files, each = file_columns(arguments), bool(arguments.get("each"))
    own = {*layout.fields, *files}
    built_in = {name for name in request.columns if name not in own}
    read_metadata = request.read_metadata if built_in.intersection(METADATA_COLUMNS) else None
    text, html = not built_in.isdisjoint(("text", "words")), "html" in built_in or bool(read_metadata)
    query = PageQuery(db, lambda: layout, encoding, text=text, html=html)
    pages = _pages(db, query, each=each, changed=request.changed)
    pages = request.compare(pages) if request.compare else pages
    described = read_metadata(pages) if read_metadata else ((page, None) for page in pages)
    with ExitStack() as stack:
        getters: dict[str, Callable[[StoredPage], Any]] = {
            name: _COMPUTED.get(name) or (attrgetter(name) if hasattr(StoredPage, name) else _nothing)
            if name in built_in
            else _nothing
            for name in request.columns
        }
        if "file" in built_in:
            getters["file"] = lambda page: if_present(page.file)
        if "inlinks" in built_in:
            inlinks = stack.enter_context(_counting_inlinks(db))
            getters["inlinks"] = lambda page: inlinks(page.key)
        if "text" in built_in and request.removed_text:
            getters["text"] = lambda page: page.text if page.packed_text else None
        items = _items(described, getters, built_in.intersection(METADATA_COLUMNS), each=each)
        yield from _with_files(db, items, files, if_present) if files else (item for _, item in items)


def _nothing(page: StoredPage) -> None:
    return None


def _pages(db: Database, query: PageQuery, *, each: bool, changed: bool) -> Iterator[StoredPage]:
    results = db.schema.results
    conditions = [results.c.difference.is_not(None)] if changed else []
    if not each:
        return query.stream(*conditions)
    # A page that has no rows any more still needs one, which tells the reader to drop its old ones.
    emptied = query.stream(results.c.elements.is_(None), results.c.difference.in_(["changed", "removed"]))
    return chain(_pages_with_rows(db, query, *conditions), emptied if changed else ())


def _items(
    described: Described, getters: dict[str, Callable[[StoredPage], Any]], metadata_columns: set[str], *, each: bool
) -> Iterator[tuple[str, Item]]:
    """Yield each item with the URL of its page."""
    for page, metadata in described:
        item = {name: get(page) for name, get in getters.items()}
        if metadata:
            item |= {name: metadata[name] for name in metadata_columns}
        if (edited := page.edited(item | page.fields)) is None:
            continue
        if each:
            for row in page.rows or [{}]:
                yield page.url, edited | {name: value for name, value in row.items() if name in edited}
        else:
            yield page.url, edited


def _with_files(
    db: Database, items: Iterator[tuple[str, Item]], files: dict[str, str], if_present: IfPresent
) -> Iterator[Item]:
    """Fill in the `FIELD_file` columns. A list of URLs gives a list of paths, with "" where a download failed."""

    def keys_of(value: Any, base: str) -> list[int]:
        values = value if isinstance(value, list) else [value]
        return [url_key(url) if isinstance(each, str) and (url := resolve(each, base)) else 0 for each in values]

    for some in chunks(items, 200):
        wanted = [(item, column, keys_of(item.get(name), url)) for url, item in some for column, name in files.items()]
        paths = downloaded_files(db, {key for _, _, keys in wanted for key in keys})
        for item, column, keys in wanted:
            is_list = isinstance(item.get(files[column]), list)
            item[column] = (
                [if_present(paths.get(key)) or "" for key in keys] if is_list else if_present(paths.get(keys[0]))
            )
        yield from (item for _, item in some)


@contextmanager
def _counting_inlinks(db: Database) -> Iterator[Callable[[int], int]]:
    """Give a function from a URL's key to the number of other saved pages that link to it."""
    results = db.schema.results
    query = select(results.c.url_key, results.c.links).where(db.schema.is_saved())
    with scratch_database("CREATE TABLE counts(key INTEGER PRIMARY KEY, count)") as scratch:
        for rows in db.pages(query, results.c.id, size=500):
            counts: Counter[int] = Counter()
            for key, links, _ in rows:
                counts.update(set(unpack_keys(links)) - {key})
            scratch.executemany(_ADD_COUNT, counts.items())
        yield lambda key: (scratch.execute("SELECT count FROM counts WHERE key = ?", [key]).fetchone() or [0])[0]


def place_in_list(url: str) -> tuple[str, int]:
    """Return what the pages of one list have in common, and this page's number. A first page often has none."""
    url = _EMPTY_PARAMETER.sub("", url)
    *_, last = None, *_PAGE_NUMBER.finditer(url)
    rest = url[: last.start()] + url[last.end() :] if last else url
    return re.sub(r"(?:index)?\.html?$|\W", "", rest), int(last[1]) if last else -1


def _pages_with_rows(db: Database, pages: PageQuery, *conditions: ColumnElement[bool]) -> Iterator[StoredPage]:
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


class OwnItem(NamedTuple):
    item_class: str  # as `module:name`
    values: dict[str, Any]


def own_items(db: Database) -> Iterator[OwnItem]:
    """Yield those of `start` first, and then those of each URL in the order in which the URLs were found."""
    items, urls = db.schema.items, db.schema.urls
    if not db.last_id(items):
        return
    same_url = urls.c.url_key == items.c.url_key
    of_start = select(items.c.item).where(~select(urls.c.id).where(same_url).exists())
    yield from (OwnItem(*json.loads(item)) for (item,) in db.stream(of_start, items.c.id, size=100))
    # One statement reads all the items of a URL, because a running crawl may replace them.
    of_urls = select(items.c.item).where(same_url).order_by(urls.c.id, items.c.id)
    with_items = select(urls.c.url_key).where(select(items.c.id).where(same_url).exists())
    for some in db.pages(with_items, urls.c.id, size=50):
        rows = db.rows(of_urls.where(urls.c.url_key.in_([row.url_key for row in some])))
        yield from (OwnItem(*json.loads(row.item)) for row in rows)
