"""Room on disk for sorting and counting a whole job, so that memory stays flat."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sitecrawler.errors import cannot_write


@contextmanager
def scratch_database(tables: str = "") -> Iterator[sqlite3.Connection]:
    """Give an empty database with these tables. SQLite deletes it when it is closed, or when the process dies."""
    with closing(sqlite3.connect("", check_same_thread=False)) as scratch:
        scratch.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; {tables}")
        try:
            yield scratch
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
                raise cannot_write(tempfile.gettempdir(), OSError(str(error))) from None
            raise
