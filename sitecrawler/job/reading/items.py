"""A feed's items: one for each URL, or with `each` one for each element, or else those that the spider yielded."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, compress
from operator import attrgetter, or_
from typing import Any, NamedTuple
from weakref import finalize

from sqlalchemy import select

from sitecrawler.columns import METADATA_COLUMNS, detail_names, file_columns
from sitecrawler.job.database import Database, chunks, scratch_database
from sitecrawler.job.reading.details import Details
from sitecrawler.job.reading.pages import FieldLayout, PageQuery, StoredPage
from sitecrawler.job.reading.rows import new_row_filter, pages_with_rows
from sitecrawler.job.reading.urls import downloaded_files
from sitecrawler.job.records import unpack_keys
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.parts import resolve, url_key
from sitecrawler.urls.responses import Outcome

Item = dict[str, Any]
Described = Iterable[tuple[StoredPage, Item | None]]  # each page with its metadata
IfPresent = Callable[[str | None], str | None]  # gives a download's name back, unless the file was deleted
_ADD_COUNT = "INSERT INTO counts VALUES (?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count"


def _words(page: StoredPage) -> int | None:
    from sitecrawler.extract.words import count_words  # its patterns are slow to compile

    return count_words(page.text) if page.has_content else None


COMPUTED: dict[str, Callable[[StoredPage], Any]] = {
    "text": lambda page: page.text if page.has_content and page.packed_text else None,
    "words": _words,
    "seconds": lambda page: page.seconds and round(page.seconds, 3),
    "outlinks": lambda page: len(set(page.link_keys) - {page.key}) if page.outcome == Outcome.SAVED else None,
}


@dataclass(frozen=True)
class ItemRequest:
    columns: list[str]
    changed: bool = False  # only what the last refresh added, changed or removed
    history: bool = False  # a page may come in several versions, so equal rows are no repeats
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
    own = {*layout.fields, *detail_names(arguments), *files}
    built_in = {name for name in request.columns if name not in own}
    read_metadata = request.read_metadata if built_in.intersection(METADATA_COLUMNS) else None
    text, html = not built_in.isdisjoint(("text", "words")), "html" in built_in or bool(read_metadata)
    query = PageQuery(db, lambda: layout, encoding, text=text, html=html)
    pages = _pages(db, query, each=each, changed=request.changed)
    pages = request.compare(pages) if request.compare else pages
    described = read_metadata(pages) if read_metadata else ((page, None) for page in pages)
    with ExitStack() as stack:
        getters: dict[str, Callable[[StoredPage], Any]] = {
            name: COMPUTED.get(name) or (attrgetter(name) if hasattr(StoredPage, name) else _nothing)
            if name in built_in
            else _nothing
            for name in request.columns
        }
        if "file" in built_in:
            getters["file"] = lambda page: if_present(page.file)
        if "inlinks" in built_in:
            stack.callback((inlinks := InlinkCounts(db)).close)
            getters["inlinks"] = lambda page: inlinks.of(page.key)
        if "text" in built_in and request.removed_text:
            getters["text"] = lambda page: page.text if page.packed_text else None
        edited = _page_items(described, getters, built_in.intersection(METADATA_COLUMNS))
        if each:
            details = Details(db, [] if request.compare else detail_names(arguments))  # a change brings its own
            items = _rows(edited, details, each_once=not request.history)
        else:
            items = ((page.url, item) for page, item in edited)
        yield from _with_files(db, items, files, if_present) if files else (item for _, item in items)


def _nothing(page: StoredPage) -> None:
    return None


def _pages(db: Database, query: PageQuery, *, each: bool, changed: bool) -> Iterator[StoredPage]:
    results = db.schema.results
    conditions = [results.c.difference.is_not(None)] if changed else []
    if not each:
        return query.stream(*conditions)
    # A page that has no rows any more still needs one, which tells the reader to drop its old ones.
    is_emptied = results.c.elements.is_(None) & results.c.difference.in_(["changed", "removed"])
    emptied = query.stream(is_emptied, db.schema.urls.c.kind != Kind.DETAIL.value)
    return chain(pages_with_rows(db, query, *conditions), emptied if changed else ())


def _page_items(
    described: Described, getters: dict[str, Callable[[StoredPage], Any]], metadata_columns: set[str]
) -> Iterator[tuple[StoredPage, Item]]:
    """Yield each page with its item, unless a pipeline dropped that."""
    for page, metadata in described:
        item = {name: get(page) for name, get in getters.items()}
        if metadata:
            item |= {name: metadata[name] for name in metadata_columns}
        if (edited := page.edited(item | page.fields)) is not None:
            yield page, edited


def _rows(pages: Iterator[tuple[StoredPage, Item]], details: Details, *, each_once: bool) -> Iterator[tuple[str, Item]]:
    """Yield each row with the URL of its page."""
    with new_row_filter() as are_new:
        for page, item in pages:
            elements = page.elements
            rows = map(or_, page.rows, details.of(elements))
            are_kept = are_new(page.url, elements) if each_once else [any(row.values()) for row in elements]
            for row in compress(rows, are_kept) if elements else page.rows or [{}]:
                yield page.url, item | {name: value for name, value in row.items() if name in item}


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


class InlinkCounts:
    """How many other saved pages link to each URL. It needs the job only while it is made."""

    def __init__(self, db: Database) -> None:
        results = db.schema.results
        query = select(results.c.url_key, results.c.links).where(db.schema.is_saved())
        with ExitStack() as stack:
            self._scratch = stack.enter_context(scratch_database("CREATE TABLE counts(key INTEGER PRIMARY KEY, count)"))
            for rows in db.pages(query, results.c.id, size=500):
                counts: Counter[int] = Counter()
                for key, links, _ in rows:
                    counts.update(set(unpack_keys(links)) - {key})
                self._scratch.executemany(_ADD_COUNT, counts.items())
            self.close = finalize(self, stack.pop_all().close)

    def of(self, key: int) -> int:
        return int((self._scratch.execute("SELECT count FROM counts WHERE key = ?", [key]).fetchone() or [0])[0])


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
