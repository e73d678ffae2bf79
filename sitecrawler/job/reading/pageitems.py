"""Making a feed's items from a job's results: one for each URL, or with `each` one for each element."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Any

from sitecrawler.columns import METADATA_COLUMNS, file_columns
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.reading.inlinks import counting_inlinks
from sitecrawler.job.reading.layout import Layout
from sitecrawler.job.reading.pages import PageQuery, StoredPage
from sitecrawler.job.reading.rows import pages_with_rows
from sitecrawler.job.reading.urls import downloaded_files
from sitecrawler.urls.parts import resolve, url_key
from sitecrawler.urls.responses import Outcome

Item = dict[str, Any]
Described = Iterable[tuple[StoredPage, Item | None]]  # each page with its metadata
IfPresent = Callable[[str | None], str | None]  # gives a download's name back, unless the file was deleted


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


def page_items(
    db: Database,
    arguments: Mapping[str, str],
    layout: Layout,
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
            inlinks = stack.enter_context(counting_inlinks(db))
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
    return chain(pages_with_rows(db, query, *conditions), emptied if changed else ())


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
