"""A job's texts, bodies and downloads: for the job folder, the search index, archives, and the crawl itself."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, case, func, select

from sitecrawler.errors import UserError
from sitecrawler.extract.page import Source, pack, unpack
from sitecrawler.job.database import Database
from sitecrawler.job.downloads import is_as_downloaded, is_in_chunks, linking_encoding, read_chunks, read_file
from sitecrawler.job.schema import final_encoding
from sitecrawler.urls.files import SHEET_TYPE
from sitecrawler.urls.kinds import Distance
from sitecrawler.urls.parts import url_key

_LARGEST_SHEET = 16 * 1024 * 1024
_CHARSET = re.compile(r"""^content-type:.*charset=["']?([\w-]+)""", re.I | re.M)


class StoredFile(NamedTuple):
    key: int
    name: str  # relative to the job folder
    size: int


class StoredDownload(NamedTuple):
    key: int
    name: str
    size: int
    is_in_job: bool  # the job has its bytes, which `ContentReader.download` gives


class RetiredText(NamedTuple):
    """A page whose text file is to be deleted or renamed."""

    key: int
    url: str
    text_file: str | None  # None if the page was removed
    packed: bytes


class MirroredUrl(NamedTuple):
    """A URL with what the mirror needs of its result. From `number` on, all is None if it has none."""

    key: int
    url: str
    is_seed: bool
    hints: int
    reason: str | None  # why it was skipped
    number: int | None
    outcome: str | None
    redirect_to: str | None
    title: str | None
    content_type: str | None
    file: str | None
    size: int | None
    digest: int | None


class ContentReader:
    def __init__(self, db: Database) -> None:
        self._db = db

    def count(self) -> int:
        """Count the saved pages and the downloads."""
        return self._db.count(self._db.schema.has_content())

    def last_number(self) -> int:
        """Return the highest `StoredPage.number`."""
        return self._db.last_id(self._db.schema.results)

    def text_files(self) -> Iterator[StoredFile]:
        results = self._db.schema.results
        return map(StoredFile._make, self._files(results.c.text_file, results.c.text_size))

    def downloads(self) -> Iterator[StoredDownload]:
        results = self._db.schema.results
        return map(StoredDownload._make, self._files(results.c.file, results.c.size, is_in_chunks(self._db)))

    def download(self, key: int) -> Iterator[bytes]:
        return read_chunks(self._db, key)

    def mirrored_urls(self) -> Iterator[MirroredUrl]:
        """Yield every URL, in the order in which they were found."""
        urls, results = self._db.schema.urls, self._db.schema.results
        query = select(
            *(urls.c.url_key, urls.c.url, self._db.schema.clicks() == 0, urls.c.hints, urls.c.reason),
            *results.c["id", "outcome", "redirect_to", "title", "content_type", "file", "size", "digest"],
        ).outerjoin_from(urls, results, urls.c.url_key == results.c.url_key)
        return map(MirroredUrl._make, self._db.stream(query, urls.c.id))

    def sheet(self, key: int, folder: Path) -> Source | None:
        return stored_sheet(self._db, folder, key)

    def encoding_of(self, key: int) -> str:
        return _asset_encoding(self._db, key)

    def text(self, key: int) -> bytes:
        """Return a URL's text in UTF-8. It is empty if the job has none."""
        return b"".join(map(unpack, self.packed_texts([key]).values()))

    def packed_texts(self, keys: Collection[int]) -> dict[int, bytes]:
        bodies = self._db.schema.bodies
        rows = self._db.rows(select(bodies.c.url_key, bodies.c.text).where(bodies.c.url_key.in_(keys))) if keys else []
        return {row[0]: row[1] for row in rows}

    def texts_between(self, after: int, last: int) -> Iterator[list[Any]]:
        """Yield batches of a result's number, title and packed text."""
        schema = self._db.schema
        results, bodies = schema.results, schema.bodies
        query = select(results.c.id, results.c.title, bodies.c.text).where(
            bodies.c.url_key == results.c.url_key, schema.has_content(), results.c.id <= last
        )
        for rows in self._db.pages(query, results.c.id, size=200, after=after):
            yield [row[:3] for row in rows]

    def retired_texts(self, extension: str | None) -> Iterator[RetiredText]:
        """Yield the texts of pages that were removed or set aside, or whose files have another extension than this."""
        schema = self._db.schema
        urls, results, bodies = schema.urls, schema.results, schema.bodies
        name = results.c.text_file
        other_mode = schema.is_saved() & (~name.endswith(extension) if extension else name.is_not(None))
        query = select(urls.c.url_key, urls.c.url, name, bodies.c.text).where(
            other_mode | ~schema.has_content(),
            urls.c.url_key == results.c.url_key,
            bodies.c.url_key == results.c.url_key,
        )
        aside = select(urls.c.url_key, urls.c.url, schema.aside.c.text_file, bodies.c.text).where(
            urls.c.url_key == schema.aside.c.url_key, bodies.c.url_key == schema.aside.c.url_key
        )
        for each, position, start in ((query, results.c.id, 0), (aside, schema.aside.c.url_key, -(2**63))):
            yield from map(RetiredText._make, self._db.stream(each, position, size=200, after=start))

    def _files(self, name: Any, size: Any, *more: Any) -> Iterator[Any]:
        results = self._db.schema.results
        query = select(results.c.url_key, name, func.coalesce(size, 0), *more).where(name.is_not(None))
        return self._db.stream(query, results.c.id)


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
    page = db.schema.is_saved()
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


def stored_sheet(db: Database, folder: Path, key: int) -> Source | None:
    """Return a style sheet that was downloaded or checked, with its body packed. None if the job has no such sheet."""
    urls, results, responses = db.schema.urls, db.schema.results, db.schema.responses
    query = select(urls.c.url, results.c.file, responses.c.body, is_in_chunks(db)).where(
        urls.c.url_key == key,
        urls.c.url_key == results.c.url_key,
        responses.c.url_key == results.c.url_key,
        _is_sheet(db),
    )
    for url, file, packed, is_in_job in db.rows(query):
        if file:
            with suppress(UserError):  # it was deleted, and the next run fetches it again
                packed = pack(b"".join(read_chunks(db, key) if is_in_job else read_file(folder, file)))
        if packed:
            return Source(url, packed, _asset_encoding(db, key), SHEET_TYPE)
    return None


def _is_sheet(db: Database) -> ColumnElement[bool]:
    results = db.schema.results
    is_css = (results.c.content_type == SHEET_TYPE) | results.c.file.endswith(".css")
    return is_css & (results.c.status == 200) & (results.c.size <= _LARGEST_SHEET) & ~db.schema.is_saved()


def _asset_encoding(db: Database, key: int) -> str:
    """The encoding that a browser takes a style sheet or a script to have: its header's, or else its page's."""
    responses = db.schema.responses
    for (headers,) in db.rows(select(responses.c.headers).where(responses.c.url_key == key)):
        if declared := _CHARSET.search(headers):
            return declared[1]
    return linking_encoding(db, key) or "utf-8"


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


def saved_pages_after(
    db: Database, position: int, sheets_in: Path | None = None, encoding: str = "", most: int = 50
) -> list[SavedPage]:
    """With `sheets_in`, which is the job's folder, the style sheets count as pages. `encoding` overrides the pages'."""
    urls, results, bodies = db.schema.urls, db.schema.results, db.schema.bodies
    query = select(
        *urls.c["unlinked", "depth", "url_key", "url"],
        *results.c["content_type", "extraction", "fields"],
        final_encoding(results, bodies, encoding),
        db.schema.final_body(),
    ).join_from(results, urls, urls.c.url_key == results.c.url_key)
    query = query.outerjoin(bodies, bodies.c.url_key == results.c.url_key)
    query = query.where(db.schema.is_saved() | _is_sheet(db) if sheets_in else db.schema.is_saved())
    pages = []
    for row in next(db.pages(query, results.c.id, size=most, after=position), ()):
        page = SavedPage(Distance(row[0], row[1]), *row[2:])
        if sheets_in and not page.body:
            sheet = stored_sheet(db, sheets_in, page.key) or Source(page.url, pack(b""), "utf-8", SHEET_TYPE)
            page = page._replace(content_type=SHEET_TYPE, encoding=sheet.encoding, body=sheet.body)
        pages.append(page)
    return pages


def stored_source(db: Database, key_or_url: int | str, encoding: str) -> Source | None:
    """Return a saved page. Its body is packed, and rendered if the page was. `encoding` overrides what it declares."""
    urls, results, bodies = db.schema.urls, db.schema.results, db.schema.bodies
    key = url_key(key_or_url) if isinstance(key_or_url, str) else key_or_url
    query = select(
        urls.c.url, db.schema.final_body(), final_encoding(results, bodies, encoding), results.c.content_type
    )
    query = query.where(urls.c.url_key == key, results.c.url_key == urls.c.url_key, bodies.c.url_key == urls.c.url_key)
    pages = (Source(url, body, final, media_type or "") for url, body, final, media_type in db.rows(query) if body)
    return next(pages, None)
