"""Downloaded files, which the job keeps in chunks so that no statement has to hold a whole one."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, delete, select

from sitecrawler.errors import UserError
from sitecrawler.job.database import Database
from sitecrawler.policy.filenames import long_path

_CHUNK = 1 << 20


def store_download(db: Database, connection: Connection, key: int, path: Path) -> None:
    table = db.schema.chunks
    connection.execute(delete(table).where(table.c.url_key == key))
    try:
        with open(long_path(str(path)), "rb") as file:
            for data in iter(partial(file.read, min(_CHUNK, db.largest_row)), b""):
                db.insert(connection, table, [{"url_key": key, "data": data}])
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", fix="Run the same command again.") from None


def read_download(db: Database, key: int) -> Iterator[bytes]:
    table = db.schema.chunks
    for rows in db.pages(select(table.c.data).where(table.c.url_key == key), table.c.id, size=4):
        yield from (row.data for row in rows)
