"""Reading stored pages again, for another text mode or other fields."""

import json
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, update

from sitecrawler.extract.page import Extraction, Reading, UnreadableError, read_stored, unpack
from sitecrawler.extract.pool import ReaderPool, time_limit
from sitecrawler.job.database import chunks
from sitecrawler.job.job import Job
from sitecrawler.job.pagefiles import write_text_file
from sitecrawler.job.progress import Progress
from sitecrawler.policy.filenames import text_file_name
from sitecrawler.policy.replies import Outcome

_PAGES_PER_CALL = 10
_PAGES_PER_COMMIT = 200


def reread_pages(job: Job, extraction: Extraction, progress: Progress, notes: list[str]) -> None:
    """Bring every saved page to the edition of `extraction`, on all cores."""
    db = job.db
    urls, results, bodies = db.schema.urls, db.schema.results, db.schema.bodies
    outdated = (results.c.outcome == Outcome.SAVED.value) & (results.c.edition != extraction.edition)
    total = db.rows(select(func.count()).where(outdated))[0][0]
    if not total:
        return
    query = select(urls.c.url_key, urls.c.url, results.c.content_type, bodies.c.encoding, bodies.c.body).where(
        results.c.edition != extraction.edition, urls.c.url_key == results.c.url_key, bodies.c.url_key == urls.c.url_key
    )
    pool, done, unreadable = ReaderPool(), 0, 0
    calls: deque[tuple[Sequence[Any], Future[list[Reading]]]] = deque()
    ready: list[tuple[Any, Reading]] = []

    def submit(rows: Sequence[Any]) -> None:
        stored = [(row.url, row.body, row.encoding, row.content_type or "") for row in rows]
        seconds = sum(time_limit(len(row.body) * 10, extraction) for row in rows)
        calls.append((rows, pool.submit(seconds, read_stored, stored, extraction)))

    def collect(leaving: int) -> None:
        nonlocal done, unreadable
        while len(calls) > leaving:
            rows, call = calls.popleft()
            try:
                ready.extend(zip(rows, call.result(), strict=True))
                done += len(rows)
            except UnreadableError:
                unreadable += len(rows) == 1
                for row in rows if len(rows) > 1 else ():
                    submit([row])
            if len(ready) >= _PAGES_PER_COMMIT or not calls:
                _store(job, extraction, ready)
                ready.clear()
            progress("Reading the pages again", done, total)

    try:
        for rows in db.pages(query, results.c.id, size=100):
            for some in chunks(rows, _PAGES_PER_CALL):
                submit(some)
            collect(leaving=pool.size * 10)
        collect(leaving=0)
    finally:
        pool.close()
    if unreadable:
        notes.append(f"{unreadable} pages were too complex to read again, and keep their earlier text and fields.")


def _store(job: Job, extraction: Extraction, readings: list[tuple[Any, Reading]]) -> None:
    results, bodies = job.db.schema.results, job.db.schema.bodies
    changes, texts = [], []
    for row, (packed, fields) in readings:
        text = unpack(packed)
        name = extraction.extension and text_file_name(row.url, row.url_key, extraction.extension)
        if name:
            write_text_file(str(job.folder), name, text)
        values = {"text_file": name, "text_size": len(text), "fields": json.dumps(fields) if fields else None}
        changes.append({"key": row.url_key, "edition": extraction.edition, **values})
        texts.append({"key": row.url_key, "text": packed})

    def store(connection: Connection) -> None:
        connection.execute(update(results).where(results.c.url_key == bindparam("key")), changes)
        connection.execute(update(bodies).where(bodies.c.url_key == bindparam("key")), texts)
        job.db.put(connection, "rereads", (job.db.get(connection, "rereads") or 0) + 1)

    if readings:
        job.db.write(store)
