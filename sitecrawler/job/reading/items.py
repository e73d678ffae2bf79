"""The items that a spider's own callbacks yielded."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import select

from sitecrawler.job.database import Database


class OwnItem(NamedTuple):
    item_class: str  # as `module:name`
    values: dict[str, Any]


def own_items(db: Database) -> Iterator[OwnItem]:
    """Yield those of `start` first, and then those of each URL in the order in which the URLs were found."""
    items, urls = db.schema.items, db.schema.urls
    if not db.last_id(items):
        return
    same_url = urls.c.url_key == items.c.url_key
    for rows in db.pages(select(items.c.item).where(~select(urls.c.id).where(same_url).exists()), items.c.id, size=100):
        yield from (OwnItem(*json.loads(row.item)) for row in rows)
    # One statement reads all the items of a URL, because a running crawl may replace them.
    of_urls = select(items.c.item).where(same_url).order_by(urls.c.id, items.c.id)
    with_items = select(urls.c.url_key).where(select(items.c.id).where(same_url).exists())
    for some in db.pages(with_items, urls.c.id, size=50):
        rows = db.rows(of_urls.where(urls.c.url_key.in_([row.url_key for row in some])))
        yield from (OwnItem(*json.loads(row.item)) for row in rows)
