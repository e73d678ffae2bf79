"""A job's texts and downloads, as the job folder and the search index need them."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from sqlalchemy import func, select

from sitecrawler.extract.page import unpack
from sitecrawler.job.database import Database
from sitecrawler.job.downloads import is_in_chunks, read_chunks
from sitecrawler.job.reading.pages import has_content, is_saved


class StoredFile(NamedTuple):
    key: int
    name: str  # relative to the job folder
    size: int


class StoredDownload(NamedTuple):
    key: int
    name: str
    size: int
    is_in_job: bool  # the job has its bytes, which `Contents.download` gives


class RetiredText(NamedTuple):
    """A text that should have no file under its present name."""

    key: int
    url: str
    text_file: str | None  # None if the page was removed
    packed: bytes


class Contents:
    def __init__(self, db: Database) -> None:
        self._db = db

    def count(self) -> int:
        """Count the saved pages and the downloads."""
        return self._db.rows(select(func.count()).where(has_content(self._db.schema)))[0][0]  # type: ignore[no-any-return]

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
            bodies.c.url_key == results.c.url_key, has_content(schema), results.c.id <= last
        )
        for rows in self._db.pages(query, results.c.id, size=200, after=after):
            yield [row[:3] for row in rows]

    def retired_texts(self, extension: str | None) -> Iterator[RetiredText]:
        """Yield the texts of pages that were removed or set aside, or whose files have another extension than this."""
        schema = self._db.schema
        urls, results, bodies = schema.urls, schema.results, schema.bodies
        name = results.c.text_file
        other_mode = is_saved(schema) & (~name.endswith(extension) if extension else name.is_not(None))
        query = select(urls.c.url_key, urls.c.url, name, bodies.c.text).where(
            other_mode | ~has_content(schema),
            urls.c.url_key == results.c.url_key,
            bodies.c.url_key == results.c.url_key,
        )
        aside = select(urls.c.url_key, urls.c.url, schema.aside.c.text_file, bodies.c.text).where(
            urls.c.url_key == schema.aside.c.url_key, bodies.c.url_key == schema.aside.c.url_key
        )
        for each, position, start in ((query, results.c.id, 0), (aside, schema.aside.c.url_key, -(2**63))):
            for rows in self._db.pages(each, position, size=200, after=start):
                yield from (RetiredText._make(row[:-1]) for row in rows)

    def _files(self, name: Any, size: Any, *more: Any) -> Iterator[Any]:
        results = self._db.schema.results
        query = select(results.c.url_key, name, func.coalesce(size, 0), *more).where(name.is_not(None))
        for rows in self._db.pages(query, results.c.id):
            yield from (row[:-1] for row in rows)
