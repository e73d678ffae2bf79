"""Saved pages as the crawl reads them back."""

from typing import NamedTuple

from sqlalchemy import case, func, select

from sitecrawler.job.database import Database
from sitecrawler.urls.kinds import Distance
from sitecrawler.urls.responses import Outcome


class SavedPage(NamedTuple):
    distance: Distance
    key: int
    url: str
    content_type: str | None
    extraction: int | None
    fields: str | None
    encoding: str
    body: bytes  # packed; the rendered one where there is one
    position: int  # a page that is saved later, or again, has a higher one


def saved_pages_after(db: Database, position: int, most: int = 50) -> list[SavedPage]:
    urls, results, bodies = db.schema.urls, db.schema.results, db.schema.bodies
    query = select(
        *(urls.c[name] for name in ("unlinked", "depth", "url_key", "url")),
        *(results.c[name] for name in ("content_type", "extraction", "fields")),
        case((bodies.c.rendered_body.is_(None), bodies.c.encoding), else_="utf-8"),
        func.coalesce(bodies.c.rendered_body, bodies.c.body),
    ).where(
        results.c.outcome.concat("") == Outcome.SAVED.value,  # so that the index on `outcome` is not chosen
        urls.c.url_key == results.c.url_key,
        bodies.c.url_key == results.c.url_key,
    )
    rows = next(db.pages(query, results.c.id, size=most, after=position), ())
    return [SavedPage(Distance(row[0], row[1]), *row[2:]) for row in rows]
