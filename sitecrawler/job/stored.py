"""One saved page's body, as the crawl reads it back to compare a new response with it."""

from sqlalchemy import select

from sitecrawler.extract.page import Source
from sitecrawler.job.database import Database
from sitecrawler.urls.parts import url_key


def stored_source(db: Database, key_or_url: int | str) -> Source | None:
    """Its body is packed, and is the rendered one where there is one."""
    urls, results, bodies = db.schema.urls, db.schema.results, db.schema.bodies
    key = url_key(key_or_url) if isinstance(key_or_url, str) else key_or_url
    query = select(urls.c.url, results.c.content_type, bodies.c.encoding, bodies.c.body, bodies.c.rendered_body)
    query = query.where(urls.c.url_key == key, results.c.url_key == urls.c.url_key, bodies.c.url_key == urls.c.url_key)
    for url, media_type, encoding, body, rendered in db.rows(query):
        if rendered or body:
            return Source(url, rendered or body, "utf-8" if rendered else encoding, media_type or "")
    return None
