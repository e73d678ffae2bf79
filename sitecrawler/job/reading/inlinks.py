"""How many pages link to each URL."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import select

from sitecrawler.job.database import Database
from sitecrawler.job.reading.pages import is_saved
from sitecrawler.job.reading.scratch import scratch_database
from sitecrawler.job.records import unpack_keys

_ADD = "INSERT INTO counts VALUES (?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count"


@contextmanager
def counting_inlinks(db: Database) -> Iterator[Callable[[int], int]]:
    """Give a function from a URL's key to the number of other saved pages that link to it."""
    results = db.schema.results
    query = select(results.c.url_key, results.c.links).where(is_saved(db.schema))
    with scratch_database("CREATE TABLE counts(key INTEGER PRIMARY KEY, count)") as scratch:
        for rows in db.pages(query, results.c.id, size=500):
            counts: Counter[int] = Counter()
            for key, links, _ in rows:
                counts.update(set(unpack_keys(links)) - {key})
            scratch.executemany(_ADD, counts.items())
        yield lambda key: (scratch.execute("SELECT count FROM counts WHERE key = ?", [key]).fetchone() or [0])[0]
