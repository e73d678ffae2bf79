"""A job's items, replayed from the database for the feeds."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Select, case, or_, select

from sitecrawler.extract.page import unpack
from sitecrawler.job.database import Database
from sitecrawler.job.progress import Progress
from sitecrawler.policy.columns import COLUMNS


class Stored(NamedTuple):
    item_class: str | None  # None for a page's item
    values: dict[str, Any]


@dataclass
class Layout:
    """What the items of a job look like, taken together."""

    fields: list[str]
    matched: set[str] = field(default_factory=set)
    lists: set[str] = field(default_factory=set)  # fields that matched more than once on some page
    extra_columns: dict[str, None] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*COLUMNS, *self.fields, *self.extra_columns]))


def survey_items(db: Database, fields: list[str]) -> Layout:
    results, layout = db.schema.results, Layout(fields)
    for stored in _own_items(db):
        layout.extra_columns |= dict.fromkeys(stored.values)
    columns = (results.c.fields, results.c.edits)
    for rows in db.pages(select(*columns).where(or_(*(column.is_not(None) for column in columns))), results.c.id):
        for matches, edits, _ in rows:
            for name, values in json.loads(matches).items() if matches else ():
                if values:
                    layout.matched.add(name)
                if len(values) > 1:
                    layout.lists.add(name)
            if edits and (changes := json.loads(edits)):
                layout.extra_columns |= dict.fromkeys(changes["set"])
    return layout


def _own_items(db: Database) -> Iterator[Stored]:
    items = db.schema.items
    for rows in db.pages(select(items.c.item), items.c.id, size=100):
        yield from (Stored(*json.loads(row.item)) for row in rows)


def described(db: Database) -> Select[Any, *tuple[Any, ...]]:
    """The results, with the item's columns first."""
    urls, results = db.schema.urls, db.schema.results
    sources = {
        "url": urls.c.url,
        "depth": case((~urls.c.unlinked, urls.c.depth)),
        "referrer": db.schema.url_of(urls.c.referrer),
        "duplicate_of": db.schema.url_of(results.c.original),
    }
    columns = ((sources[name] if name in sources else results.c[name]).label(name) for name in COLUMNS)
    return select(*columns).select_from(results.join(urls, urls.c.url_key == results.c.url_key))


def replay_items(db: Database, layout: Layout, progress: Progress, *, with_text: bool) -> Iterator[Stored]:
    results, bodies = db.schema.results, db.schema.bodies
    total = db.last_id(results)
    query = described(db).add_columns(results.c.fields, results.c.edits)
    if with_text:
        query = query.add_columns(select(bodies.c.text).where(bodies.c.url_key == results.c.url_key).label("text"))
    for rows in db.pages(query, results.c.id, size=100 if with_text else 2000):
        for row in rows:
            item = dict(zip(COLUMNS, row, strict=False))
            matches, edits = row[len(COLUMNS) : len(COLUMNS) + 2]
            fields = json.loads(matches) if matches else {}
            for name in layout.fields:
                values = fields.get(name, [])
                item[name] = values if name in layout.lists else next(iter(values), None)
            if with_text:
                item["text"] = unpack(row.text).decode() if row.text else None
            changes = json.loads(edits) if edits else None
            if changes:
                item = {name: value for name, value in item.items() if name not in changes["removed"]} | changes["set"]
            if changes is not False:
                yield Stored(None, item)
        progress("Writing the feeds", rows[-1].position, total)
    yield from _own_items(db)
