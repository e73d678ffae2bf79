"""What the fields and items of a job look like, taken together. A feed needs this before its first row."""

import json
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import or_, select

from sitecrawler.extract.fields import Fields
from sitecrawler.job.database import Database


@dataclass
class Layout:
    fields: list[str]
    matched: set[str] = field(default_factory=set)  # fields that matched on some page
    page_lists: set[str] = field(default_factory=set)  # fields that matched more than once on some page
    row_lists: set[str] = field(default_factory=set)  # the same, within one element of `each`
    has_rows: bool = False  # `each` matched on some page
    added_columns: dict[str, None] = field(default_factory=dict)  # by pipelines, in order

    def shape(self, matches: Fields, lists: set[str]) -> dict[str, Any]:
        """Give each field one type in the whole job: a list if it is among `lists`, and else a value or None."""
        shaped: dict[str, Any] = {}
        for name in self.fields:
            values = matches.get(name, [])
            shaped[name] = values if name in lists or len(values) > 1 else values[0] if values else None
        return shaped


def survey_layout(db: Database, fields: list[str]) -> Layout:
    results, layout = db.schema.results, Layout(fields)
    query = select(results.c.fields, results.c.elements, results.c.edits)
    for rows in db.pages(query.where(or_(results.c.fields.is_not(None), results.c.edits.is_not(None))), results.c.id):
        for matches, elements, edits, _ in rows:
            for name, values in json.loads(matches).items() if matches else ():
                if values:
                    layout.matched.add(name)
                if len(values) > 1:
                    layout.page_lists.add(name)
            for element in json.loads(elements) if elements else ():
                layout.has_rows = True
                layout.row_lists.update(name for name, values in element.items() if len(values) > 1)
            if edits and (changes := json.loads(edits)):
                layout.added_columns |= dict.fromkeys(changes["set"])
    return layout
