"""A job's results, with their text and HTML.

They are read in the order in which their URLs were found. A result that a running crawl replaces keeps its place
in that order, so it is neither missed nor read twice.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, null, or_, select

from sitecrawler.columns import COLUMNS
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.fields import Fields
from sitecrawler.extract.page import Source, decode_stored, unpack
from sitecrawler.job.database import Database, Query
from sitecrawler.job.records import unpack_keys
from sitecrawler.job.schema import Schema, final_encoding
from sitecrawler.urls.responses import Outcome


@dataclass
class FieldLayout:
    """What the fields and items of a whole job look like. A feed needs this before its first row."""

    fields: list[str]
    matched: set[str] = field(default_factory=set)  # fields that matched on some page
    page_lists: set[str] = field(default_factory=set)  # fields with several matches on at least half of their pages
    row_lists: set[str] = field(default_factory=set)  # fields that matched more than once in some row of `each`
    has_rows: bool = False  # `each` matched on some page
    added_columns: dict[str, None] = field(default_factory=dict)  # by pipelines, in order

    def shape(self, matches: Fields, lists: set[str]) -> dict[str, Any]:
        """Make a field a list if it is among `lists` or has several matches, and else a value or None."""
        shaped: dict[str, Any] = {}
        for name in self.fields:
            values = matches.get(name, [])
            shaped[name] = values if name in lists or len(values) > 1 else values[0] if values else None
        return shaped


def survey_layout(db: Database, fields: list[str]) -> FieldLayout:
    results, layout = db.schema.results, FieldLayout(fields)
    query = select(results.c.fields, results.c.elements, results.c.edits)
    query = query.where(or_(results.c.fields.is_not(None), results.c.edits.is_not(None)))
    lead: Counter[str] = Counter()  # of the pages with several matches over those with one
    for matches, elements, edits in db.stream(query, results.c.id):
        for name, values in json.loads(matches).items() if matches else ():
            if values:
                layout.matched.add(name)
                lead[name] += 1 if len(values) > 1 else -1
        for element in json.loads(elements) if elements else ():
            layout.has_rows = True
            layout.row_lists.update(name for name, values in element.items() if len(values) > 1)
        if edits and (changes := json.loads(edits)):
            layout.added_columns |= dict.fromkeys(changes["set"])
    layout.page_lists = {name for name, count in lead.items() if count >= 0}
    return layout


@dataclass(slots=True, repr=False)
class StoredPage:
    """What became of one URL. The attributes that are named like columns hold what those do."""

    url: str
    outcome: str
    status: int | None
    depth: int | None
    referrer: str | None
    title: str | None
    content_type: str | None
    text_file: str | None
    rendered: bool
    redirect_to: str | None
    duplicate_of: str | None
    error: str | None
    fetched_at: str
    file: str | None
    bytes: int | None
    seconds: float | None
    changed_at: str | None
    change: str | None  # what the last refresh found: `added`, `changed` or `removed`
    key: int  # of the URL
    number: int  # of the result. A URL that is fetched again gets a higher one.
    extraction: int | None  # the hash of the arguments that its text and fields were made with
    was_original: bool  # it had content and was no duplicate when the last refresh began
    _fields: str | None
    _elements: str | None
    _edits: str | None
    _links: Any
    packed_text: Any
    _body: Any
    _encoding: str | None
    _layout: Callable[[], FieldLayout] = field(compare=False)

    def __repr__(self) -> str:
        return f"<StoredPage {self.outcome} {self.url}>"

    @property
    def has_content(self) -> bool:
        return self.outcome == Outcome.SAVED or self.file is not None

    @property
    def text(self) -> str:
        """The text in the job's mode. A page that a refresh found removed keeps its last text."""
        return unpack(self.packed_text).decode() if self.packed_text else ""

    @property
    def source(self) -> Source | None:
        """A saved page with its body still packed, for a reader process."""
        if not self._body or self.outcome != Outcome.SAVED:
            return None
        return Source(self.url, self._body, self._encoding or "utf-8", self.content_type or "")

    @property
    def html(self) -> str | None:
        """A saved page as the server sent it, or as the browser rendered it."""
        source = self.source
        return decode_stored(source) if source else None

    @property
    def fields(self) -> dict[str, Any]:
        """Each field's match, its list of matches, or None."""
        layout = self._layout()
        return layout.shape(self.matches, layout.page_lists)

    @property
    def matches(self) -> Fields:
        """The matches of its fields and details, as they are stored."""
        return dict(json.loads(self._fields or "{}"))

    @property
    def elements(self) -> list[Fields]:
        """The matches in each element that `each` matches, as they are stored."""
        return list(json.loads(self._elements or "[]"))

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The fields of each element that `each` matches."""
        layout, elements = self._layout(), self.elements
        # A pipeline sees the matches of all rows in one list. If it has kept their number, each goes back to its row.
        for name, values in (self.edited({}) or {}).items():
            if isinstance(values, list) and len(values) == sum(len(element.get(name, ())) for element in elements):
                rest = iter(values)
                for element in elements:
                    element[name] = [next(rest) for _ in element.get(name, ())]
        return [layout.shape(element, layout.row_lists) for element in elements]

    @property
    def link_keys(self) -> tuple[int, ...]:
        """The keys of the URLs that it links or redirects to."""
        return unpack_keys(self._links)

    def packed_text_for(self, extraction: Extraction) -> Any:
        """Return the packed text if it is the one that `extraction` would give, and else None."""
        return self.packed_text if self.extraction and extraction.has_the_text_of(self.extraction) else None

    def edited(self, item: dict[str, Any]) -> dict[str, Any] | None:
        """Repeat on an item what the pipelines did to this page's. Returns None if they dropped it."""
        if not self._edits:
            return item
        if not (changes := json.loads(self._edits)):
            return None
        return {name: value for name, value in item.items() if name not in changes["removed"]} | dict(changes["set"])


def item_query(schema: Schema, *, past: bool = False) -> Query:
    """Select the columns of every URL's item, or with `past` those of its earlier versions."""
    urls, results = schema.urls, schema.versions if past else schema.results
    sources = {
        "url": urls.c.url,
        "depth": schema.clicks(),
        "referrer": schema.url_of(urls.c.referrer),
        "duplicate_of": schema.url_of(results.c.original),
    }
    columns = ((sources[name] if name in sources else results.c[name]).label(name) for name in COLUMNS)
    return select(*columns).select_from(urls.join(results, urls.c.url_key == results.c.url_key))


class PageQuery:
    """`text` and `html` say whether to load those. `encoding` overrides what the pages declare.

    With `past` it reads the versions that refreshes have replaced.
    """

    def __init__(
        self,
        db: Database,
        layout: Callable[[], FieldLayout],
        encoding: str,
        *,
        text: bool,
        html: bool,
        past: bool = False,
    ) -> None:
        schema = db.schema
        results, bodies = (schema.versions, schema.versions) if past else (schema.results, schema.bodies)
        self._db = db
        self._layout = layout
        self._batch = 50 if html else 200 if text else 1000
        names = ("file", "size", "seconds", "changed_at", "difference", "url_key", "id", "extraction", "was_original")
        self._query = item_query(schema, past=past).add_columns(
            *results.c[*names, "fields", "elements", "edits", "links"],
            bodies.c.text if text else null(),
            (bodies.c.body if past else schema.final_body()) if html else null(),
            final_encoding(results, bodies, encoding) if html else null(),
        )
        if (text or html) and not past:
            self._query = self._query.outerjoin(bodies, bodies.c.url_key == results.c.url_key)

    def stream(self, *conditions: ColumnElement[bool]) -> Iterator[StoredPage]:
        return map(self._page, self._db.stream(self._query.where(*conditions), self._db.schema.urls.c.id, self._batch))

    def among(
        self, column: ColumnElement[int], values: Collection[int], *conditions: ColumnElement[bool]
    ) -> list[StoredPage]:
        return [self._page(row) for row in self._db.rows(self._query.where(column.in_(values), *conditions))]

    def _page(self, row: Any) -> StoredPage:
        values: list[Any] = [*row, self._layout]
        return StoredPage(*values)
