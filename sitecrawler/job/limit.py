"""The argument `limit`. No more pages are leased than may still be saved, so it is exact with any number of workers."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select, update

from sitecrawler.job import notes
from sitecrawler.job.cuts import set_samples_aside
from sitecrawler.job.database import Database
from sitecrawler.job.graph import Admit
from sitecrawler.job.reading.rows import may_have_rows
from sitecrawler.job.schema import State
from sitecrawler.urls.kinds import Distance, Kind
from sitecrawler.urls.responses import Outcome


class PageLimit:
    def __init__(self, db: Database, most: int, *, traps: bool) -> None:
        self._db, self._most, self._traps = db, most, traps
        self._room = 0  # for so many new pages at least
        urls, results = db.schema.urls, db.schema.results
        is_saved = results.c.outcome == Outcome.SAVED.value
        # For a query on `urls`: fetching it may add a saved page.
        self.is_new_page: ColumnElement[bool] = (urls.c.kind == Kind.PAGE.value) & ~db.schema.has_result(is_saved)
        self._count_leased = select(func.count()).where(urls.c.state == State.LEASED.value, self.is_new_page)
        self._defer = update(urls).where(urls.c.state == State.PENDING.value, self.is_new_page)

    def prepare(self, connection: Connection, wanted: int) -> None:
        """Call this before leasing up to so many URLs. Once the limit is reached, it leaves the other pages pending."""
        if self._room >= wanted and not self._db.shared:
            return
        room = self._most - _count_saved(self._db, connection)
        if room <= 0:  # the end of the run takes these out of the saved pages
            set_samples_aside(self._db, connection, traps=self._traps)
            room = self._most - _count_saved(self._db, connection)
        if room <= 0:
            connection.execute(self._defer.values(state=State.DEFERRED.value))
        self._room = max(room - (connection.scalar(self._count_leased) or 0), 0)

    def within(self, rows: Sequence[Any]) -> list[Any]:
        """Return the picked rows that may be leased. The last value of each is `is_new_page`."""
        kept = []
        for row in rows:
            if self._room or not row[-1]:
                kept.append(row)
                self._room -= row[-1]
        return kept


def turn_details_into_pages(db: Database, admit: Admit, limit: int | None) -> None:
    """Queue again, for their links, the detail pages that the crawl now takes for itself.

    A saved one counts towards the limit from then on, so those past the limit stay details.
    """
    urls, results = db.schema.urls, db.schema.results
    room = limit - db.read(partial(_count_saved, db)) if limit else math.inf
    query = select(*urls.c["url_key", "url", "unlinked", "depth", "hints"], db.schema.has_result(db.schema.is_saved()))

    def queue(connection: Connection, keys: list[int]) -> None:
        again = db.schema.requeue(urls.c.url_key.in_(keys), urls.c.worker.is_(None))
        connection.execute(again.values(kind=Kind.PAGE.value))
        # Without validators, since a 304 would bring no links.
        connection.execute(update(results).where(results.c.url_key.in_(keys)).values(etag=None, modified=None))
        db.put(connection, notes.FOLLOW_UPS, None)  # the limit may leave one pending, and its row must ask again

    for rows in db.pages(query.where(urls.c.kind == Kind.DETAIL.value), urls.c.id, size=900):
        keys = []
        for key, url, unlinked, depth, hints, is_saved, _ in rows:
            if room > 0 and admit(url, Distance(unlinked, depth), Kind.PAGE, hints) == (Kind.PAGE, None):
                keys.append(key)
                room -= is_saved
        if keys:
            db.write(partial(queue, keys=keys))


def _count_saved(db: Database, connection: Connection) -> int:
    """Count the saved pages, less those that were fetched only as details."""
    return connection.scalar(select(func.count()).where(may_have_rows(db))) or 0
