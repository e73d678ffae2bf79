"""The bytes of downloaded files.

A local job has them only in `files/`. A shared job also keeps them in chunks, so that every worker can have every file.
"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, delete, select, true, update

from sitecrawler.errors import UserError, cannot_write
from sitecrawler.extract.downloaded import digest_of_file, put_on_disk
from sitecrawler.job.database import Database
from sitecrawler.job.records import unpack_keys
from sitecrawler.job.schema import State
from sitecrawler.urls.filenames import long_path, path_in
from sitecrawler.urls.files import redirect_hints
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.responses import Outcome
from sitecrawler.urls.scope import SkipReason

_CHUNK = 1 << 20  # so that no statement has to hold a whole file
_MOST_REDIRECTS = 10


def store_download(db: Database, connection: Connection, key: int, path: Path) -> None:
    table = db.schema.chunks
    db.delete(connection, table, [key])
    for data in _pieces(long_path(str(path)), min(_CHUNK, db.largest_row)) if db.shared else ():
        db.insert(connection, table, [{"url_key": key, "data": data}])


def is_in_chunks(db: Database) -> ColumnElement[bool]:
    """For a query on `results`. In a local job this is true only of a file that `move_downloads_to_files` kept."""
    chunks, results = db.schema.chunks, db.schema.results
    return true() if db.shared else select(chunks.c.id).where(chunks.c.url_key == results.c.url_key).exists()


def read_chunks(db: Database, key: int, connection: Connection | None = None) -> Iterator[bytes]:
    table = db.schema.chunks
    for rows in db.pages(select(table.c.data).where(table.c.url_key == key), table.c.id, 4, connection=connection):
        yield from (row.data for row in rows)


def read_file(folder: Path, name: str) -> Iterator[bytes]:
    return _pieces(path_in(str(folder), name), _CHUNK)


def size_on_disk(folder: Path, name: str) -> int:
    """-1 if the file is missing."""
    try:
        return os.stat(path_in(str(folder), name)).st_size
    except OSError:
        return -1


def is_as_downloaded(folder: Path, name: str, size: int, digest: int | None) -> bool:
    return size_on_disk(folder, name) == size and digest in (None, digest_of_file(path_in(str(folder), name)))


def queue_missing_downloads(db: Database, folder: Path) -> None:
    """Fetch again the files that were deleted or cut short, unless the job has their bytes."""
    results = db.schema.results
    query = select(results.c.url_key, results.c.file, results.c.size)
    for rows in db.pages(query.where(results.c.file.is_not(None), ~is_in_chunks(db)), results.c.id, size=900):
        if keys := [key for key, name, size, _ in rows if size_on_disk(folder, name) < size]:
            db.write(partial(_queue, db, keys=keys))


def queue_download_links(db: Database) -> None:
    """Follow again the redirects that seem to lead to a file outside the scope, for when `files` is added to a job.

    Their skipped targets are forgotten, because a storage host's URL expires.
    """
    urls, results = db.schema.urls, db.schema.results
    query = select(urls.c.url_key, urls.c.url, urls.c.kind, urls.c.hints, results.c.redirect_to, results.c.links)

    def queue(connection: Connection, targets: dict[int, int]) -> None:
        is_skipped = urls.c.url_key.in_(targets.values()) & (urls.c.reason == SkipReason.OFFSITE.value)
        skipped = set(connection.scalars(select(urls.c.url_key).where(is_skipped)))
        connection.execute(delete(urls).where(is_skipped))
        _queue(db, connection, [key for key, target in targets.items() if target in skipped])

    redirects = query.where(urls.c.url_key == results.c.url_key, results.c.outcome == Outcome.REDIRECT.value)
    for rows in db.pages(redirects, results.c.id, size=900):
        if targets := {
            key: unpack_keys(links)[0]
            for key, url, kind, hints, target, links, _ in rows
            if links and redirect_hints(url, target, Kind(kind), hints)
        }:
            db.write(partial(queue, targets=targets))


def _queue(db: Database, connection: Connection, keys: list[int]) -> None:
    urls, results = db.schema.urls, db.schema.results
    connection.execute(db.schema.requeue(urls.c.url_key.in_(keys), urls.c.state == State.DONE.value))
    # Without validators, since a 304 would bring no file.
    connection.execute(update(results).where(results.c.url_key.in_(keys)).values(etag=None, modified=None))


def linking_encoding(db: Database, key: int) -> str | None:
    """The encoding of the page that led to this URL, through any redirects."""
    urls, bodies = db.schema.urls, db.schema.bodies
    query = select(urls.c.referrer, bodies.c.encoding).outerjoin(bodies, bodies.c.url_key == urls.c.referrer)
    for _ in range(_MOST_REDIRECTS):
        rows = db.rows(query.where(urls.c.url_key == key, urls.c.referrer.is_not(None)))
        if not rows or rows[0].encoding:
            break
        key = rows[0].referrer
    return rows[0].encoding if rows else None


def move_downloads_to_files(db: Database, connection: Connection, folder: Path) -> bool:
    """The step to format 3: drop a local job's chunks, once each file is safely in `files/`.

    A file that differs from its chunks is left as it is, and they stay, since they are the only original.
    Call this in the transaction that raises the format. Returns whether VACUUM would now shrink the database.
    """
    if db.shared:
        return False
    chunks, results, job_folder = db.schema.chunks, db.schema.results, os.path.abspath(folder)
    downloads = select(results.c.url_key).where(results.c.file.is_not(None))
    dropped = connection.execute(delete(chunks).where(chunks.c.url_key.not_in(downloads))).rowcount
    query = downloads.add_columns(results.c.file, results.c.size, results.c.digest)
    for rows in db.pages(query, results.c.id, connection=connection):
        for key, name, size, digest, _ in rows:
            if size and connection.scalar(select(chunks.c.id).where(chunks.c.url_key == key).limit(1)) is None:
                continue
            try:
                draft = path = path_in(job_folder, name)
                if not os.path.lexists(path):
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    with open(draft := os.path.join(os.path.dirname(path), ".part"), "wb") as file:
                        file.writelines(read_chunks(db, key, connection))
                elif not is_as_downloaded(folder, name, size, digest):
                    continue
                put_on_disk(draft, path, name)
            except OSError as error:
                raise cannot_write(folder / name, error) from None
            dropped += connection.execute(delete(chunks).where(chunks.c.url_key == key)).rowcount
    return dropped > 0


def _pieces(path: str, size: int) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            yield from iter(partial(file.read, size), b"")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", fix="Run the same command again.") from None
