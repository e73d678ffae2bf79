"""The few things that outputs write into a job: their own notes, and what reading the pages again gives."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, select, update

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source
from sitecrawler.job import notes
from sitecrawler.job.job import Job
from sitecrawler.job.notes import Note, T
from sitecrawler.job.schema import final_encoding


class OutdatedPage(NamedTuple):
    number: int  # of its result
    key: int
    text_file: str | None
    packed_text: bytes
    extraction_hash: int
    source: Source  # with its body packed


class Revision(NamedTuple):
    """New values for the columns of `results` that have these names."""

    title: str
    text_file: str | None
    text_size: int
    fields: str | None
    elements: str | None
    unselected: bool
    packed_text: bytes | None  # None if the text is as before


class JobReviser:
    def __init__(self, job: Job) -> None:
        self._db = job.db

    def keep_note(self, name: Note[T], value: T | None) -> None:
        """Store a value for `JobReader.note`. None deletes it."""
        self._db.remember(name, value)

    def count_outdated(self, extraction_hash: int) -> int:
        return self._db.count(self._is_outdated(extraction_hash))

    def outdated_pages(self, extraction: Extraction) -> Iterator[OutdatedPage]:
        """Yield the saved pages whose text and fields were made with other arguments."""
        urls, results, bodies = self._db.schema.urls, self._db.schema.results, self._db.schema.bodies
        query = select(
            *(results.c.id, results.c.url_key, results.c.text_file, bodies.c.text, results.c.extraction, urls.c.url),
            self._db.schema.final_body(),
            final_encoding(results, bodies, extraction.encoding),
            results.c.content_type,
        ).where(
            self._is_outdated(extraction.extraction_hash),
            urls.c.url_key == results.c.url_key,
            bodies.c.url_key == results.c.url_key,
        )
        for *page, url, body, encoding, media_type in self._db.stream(query, results.c.id, size=100):
            source = Source(url, body, encoding, media_type or "")
            yield OutdatedPage._make([*page, source])

    def fits(self, revision: Revision) -> bool:
        """Whether the database server accepts a row of this size."""
        return self._db.fits(revision[:-1]) and self._db.fits(revision[-1:])

    def revise(self, revisions: Sequence[tuple[OutdatedPage, Revision]], extraction_hash: int) -> None:
        """Store the revisions, except of pages that a running crawl has fetched again meanwhile."""
        db, results, bodies = self._db, self._db.schema.results, self._db.schema.bodies

        def store(connection: Connection) -> None:
            numbers = [page.number for page, _ in revisions]
            current = set(connection.scalars(select(results.c.id).where(results.c.id.in_(numbers))))
            changes, texts = [], []
            for page, revision in revisions:
                if page.number in current:
                    changes.append({"number": page.number, "extraction": extraction_hash, **revision._asdict()})
                    if (text := changes[-1].pop("packed_text")) is not None:
                        texts.append({"key": page.key, "text": text})
            if changes:
                connection.execute(update(results).where(results.c.id == bindparam("number")), changes)
            if texts:
                connection.execute(update(bodies).where(bodies.c.url_key == bindparam("key")), texts)
                db.put(connection, notes.REREADS, (db.get(connection, notes.REREADS) or 0) + 1)

        db.write(store)

    def _is_outdated(self, extraction_hash: int) -> ColumnElement[bool]:
        return self._db.schema.is_saved() & (self._db.schema.results.c.extraction != extraction_hash)
