"""The responses that a job keeps for an archive."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import case, func, select

from sitecrawler.extract.page import unpack
from sitecrawler.job.database import Database
from sitecrawler.job.downloads import is_as_downloaded, is_in_chunks, read_chunks, read_file
from sitecrawler.job.reading.pages import is_saved


@dataclass(frozen=True, slots=True)
class StoredResponse:
    url: str
    status: int | None
    fetched_at: str
    content_type: str | None
    size: int | None  # of the body that the server had to send, if known
    method: str | None
    protocol: str | None
    address: str | None  # of the server
    headers: list[tuple[str, str]] | None  # in Latin-1. None for a page from a job of format 1, which kept none.
    encoding: str | None  # of a saved page
    body: Callable[[], Iterator[bytes]] | None  # yields it with any compression undone. None if it was not kept.
    is_lost: bool = False  # it is a download whose file was deleted or edited


def stored_responses(db: Database, folder: Path) -> Iterator[StoredResponse]:
    urls, results, bodies, responses = db.schema.urls, db.schema.results, db.schema.bodies, db.schema.responses
    page = is_saved(db.schema)
    query = (
        select(
            *(urls.c.url, results.c.status, results.c.fetched_at, results.c.content_type, results.c.size),
            *(responses.c.method, responses.c.protocol, responses.c.address, responses.c.headers),
            case((page, bodies.c.encoding)).label("encoding"),
            func.coalesce(case((page, bodies.c.body)), responses.c.body).label("body"),
            *(results.c.file, results.c.url_key, results.c.digest, is_in_chunks(db).label("is_in_job")),
        )
        .join_from(urls, results, urls.c.url_key == results.c.url_key)
        .outerjoin(responses, responses.c.url_key == urls.c.url_key)
        .outerjoin(bodies, bodies.c.url_key == urls.c.url_key)
        .where(page | responses.c.id.is_not(None))
    )
    for rows in db.pages(query, urls.c.id, size=50):
        for row in rows:
            body = partial(_unpacked, row.body) if row.body else None
            if row.file and row.is_in_job:
                body = partial(read_chunks, db, row.url_key)
            elif row.file and is_as_downloaded(folder, row.file, row.size, row.digest):
                body = partial(read_file, folder, row.file)
            yield StoredResponse(
                *(row.url, row.status, row.fetched_at, row.content_type, row.size),
                *(row.method, row.protocol, row.address),
                headers=None if row.headers is None else _headers(row.headers),
                encoding=row.encoding,
                body=body,
                is_lost=bool(row.file) and body is None,
            )


def _headers(lines: str) -> list[tuple[str, str]]:
    return [(name, value) for name, colon, value in (line.partition(": ") for line in lines.split("\n")) if colon]


def _unpacked(packed: bytes) -> Iterator[bytes]:
    yield unpack(packed)
