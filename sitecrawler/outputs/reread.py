"""Reading stored pages again, for another text mode or other fields."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from itertools import chain, islice
from typing import Any

from sqlalchemy import Connection, bindparam, case, func, select, update

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Reading, Source, UnreadableError, read_stored, unpack
from sitecrawler.extract.pool import ReaderPool, time_limit
from sitecrawler.extract.reader import Call
from sitecrawler.job.database import chunks
from sitecrawler.job.job import Job
from sitecrawler.job.progress import Progress
from sitecrawler.outputs.pagefiles import write_text_file
from sitecrawler.policy.filenames import text_file_name
from sitecrawler.policy.responses import Outcome

_PAGES_PER_BATCH = 10
_BATCHES_AHEAD = 20
_LIKELY_RATIO = 10  # of a body to its packed size
_PAGES_PER_COMMIT = 200


def reread_pages(job: Job, extraction: Extraction, progress: Progress, notes: list[str]) -> None:
    """Bring every saved page to the edition of `extraction`, on all cores."""
    db = job.db
    urls, results, bodies = db.schema.urls, db.schema.results, db.schema.bodies
    outdated = (results.c.outcome == Outcome.SAVED.value) & (results.c.extraction != extraction.extraction_hash)
    total = db.rows(select(func.count()).where(outdated))[0][0]
    if not total:
        return
    body = func.coalesce(bodies.c.rendered_body, bodies.c.body)
    encoding = case((bodies.c.rendered_body.is_(None), bodies.c.encoding), else_="utf-8")
    query = select(
        urls.c.url_key, urls.c.url, results.c.content_type, encoding.label("encoding"), body.label("body")
    ).where(
        results.c.extraction != extraction.extraction_hash,
        urls.c.url_key == results.c.url_key,
        bodies.c.url_key == urls.c.url_key,
    )
    pool, done, unreadable = ReaderPool(), 0, 0
    try:
        for some in chunks(_read_all(pool, db.pages(query, results.c.id, size=100), extraction), _PAGES_PER_COMMIT):
            readings = [(row, reading) for row, reading in some if not isinstance(reading, UnreadableError)]
            _store(job, extraction, readings)
            done, unreadable = done + len(some), unreadable + len(some) - len(readings)
            progress("Reading the pages again", done, total)
    finally:
        pool.close()
    if unreadable:
        notes.append(f"{unreadable} pages were too complex to read again, and keep their earlier text and fields.")


def _read_all(pool: ReaderPool, pages: Iterator[Sequence[Any]], extraction: Extraction) -> Iterator[tuple[Any, Any]]:
    """Each row with its reading, in order, while the readers work some way ahead."""
    under_way: deque[tuple[list[Any], Future[list[Any]]]] = deque()
    batches = chunks(chain.from_iterable(pages), _PAGES_PER_BATCH)
    while True:
        for rows in islice(batches, pool.size * _BATCHES_AHEAD - len(under_way)):
            under_way.append((rows, pool.submit([_call(row, extraction) for row in rows])))
        if not under_way:
            return
        rows, answers = under_way.popleft()
        for row, answer in zip(rows, answers.result(), strict=True):
            if isinstance(answer, RuntimeError):
                raise answer
            yield row, answer


def _call(row: Any, extraction: Extraction) -> Call:
    seconds = time_limit(len(row.body) * _LIKELY_RATIO, extraction)
    return Call(seconds, read_stored, (Source(row.url, row.body, row.encoding, row.content_type or ""), extraction))


def _store(job: Job, extraction: Extraction, readings: list[tuple[Any, Reading]]) -> None:
    results, bodies = job.db.schema.results, job.db.schema.bodies
    changes, texts = [], []
    for row, (packed, fields) in readings:
        text = unpack(packed)
        name = extraction.extension and text_file_name(row.url, row.url_key, extraction.extension)
        if name:
            write_text_file(str(job.folder), name, text)
        values = {"text_file": name, "text_size": len(text), "fields": json.dumps(fields) if fields else None}
        changes.append({"key": row.url_key, "extraction": extraction.extraction_hash, **values})
        texts.append({"key": row.url_key, "text": packed})

    def store(connection: Connection) -> None:
        connection.execute(update(results).where(results.c.url_key == bindparam("key")), changes)
        connection.execute(update(bodies).where(bodies.c.url_key == bindparam("key")), texts)
        job.db.put(connection, "rereads", (job.db.get(connection, "rereads") or 0) + 1)

    if readings:
        job.db.write(store)
