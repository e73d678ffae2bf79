"""Keeping the results that a refresh replaces, so that the job can say what changed.

A URL gets at most one row of `versions` in each refresh: the page as it was, and what the refresh found in its place.
So the page that a change led to is the URL's next version, or its present result.

A page that differs only in noise has not changed, but the chunks of a search index may have. Its version is kept
until the next refresh, or for good if a change led to it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, literal, select, update

from sitecrawler.job import notes
from sitecrawler.job.database import Database, chunks


class Replacement(NamedTuple):
    key: int
    change: str | None = None  # `added`, `changed` or `removed`; None for noise, or a sample that is set aside
    at: str | None = None


def begin_refresh(db: Database, connection: Connection) -> None:
    """Number the refresh, note what it starts from, and drop the versions that only the last one needed."""
    results, versions = db.schema.results, db.schema.versions
    last, other = db.get(connection, notes.REFRESHES) or 0, versions.alias("other")
    earlier = select(other.c.found).where(other.c.url_key == versions.c.url_key, other.c.refresh < last)
    led_here = earlier.order_by(other.c.refresh.desc()).limit(1).scalar_subquery()
    unused = select(versions.c.id).where(versions.c.refresh == last, versions.c.found.is_(None), led_here.is_(None))
    for rows in db.pages(unused, versions.c.id, size=900, connection=connection):
        connection.execute(delete(versions).where(versions.c.id.in_([row.id for row in rows])))
    is_original = db.schema.is_original()
    connection.execute(update(results).where(results.c.was_original != is_original).values(was_original=is_original))
    db.put(connection, notes.REFRESHES, last + 1)
    db.put(connection, notes.TEMPLATE_BEFORE_REFRESH, db.get(connection, notes.TEMPLATE))


def keep_versions(db: Database, connection: Connection, replacements: Sequence[Replacement]) -> None:
    """Copy what the job has for these URLs. Call it before their new results are stored."""
    schema = db.schema
    urls, results, bodies, versions = schema.urls, schema.results, schema.bodies, schema.versions
    refresh = db.get(connection, notes.REFRESHES) or 0
    sources = {column.name: column for column in results.columns if column.name != "id"}
    values = sources | {
        "url_key": urls.c.url_key,
        "refresh": literal(refresh),
        "encoding": bodies.c.encoding,
        "text": bodies.c.text,
        "body": schema.final_body(),
    }
    query = (
        select(*values.values())
        .outerjoin_from(urls, results, results.c.url_key == urls.c.url_key)
        .outerjoin(bodies, bodies.c.url_key == urls.c.url_key)
        .order_by(urls.c.id)
    )
    kept = select(versions.c.url_key).where(versions.c.refresh == refresh)
    for keys in chunks(each.key for each in replacements):
        # A refresh stores a page twice if it turns out to need a browser.
        new = set(keys).difference(connection.scalars(kept.where(versions.c.url_key.in_(keys))))
        connection.execute(insert(versions).from_select(list(values), query.where(urls.c.url_key.in_(new))))
    if changes := [{"key": key, "found": change, "found_at": at} for key, change, at in replacements if change]:
        its_row = (versions.c.url_key == bindparam("key"), versions.c.refresh == refresh, versions.c.found.is_(None))
        connection.execute(update(versions).where(*its_row), changes)
