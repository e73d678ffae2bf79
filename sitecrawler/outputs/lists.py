"""The URL lists in the job folder."""

import csv
import io
import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, BinaryIO

from sqlalchemy import case, select

from sitecrawler.job.job import Job
from sitecrawler.job.progress import Progress
from sitecrawler.job.schema import State
from sitecrawler.outputs.files import replacing
from sitecrawler.policy.kinds import Kind
from sitecrawler.policy.responses import Outcome


def write_lists(job: Job, progress: Progress, notes: list[str]) -> None:
    db = job.db
    urls, results = db.schema.urls, db.schema.results
    last_url, last_result = db.last_id(urls), db.last_id(results)
    with ExitStack() as stack:

        def start(name: str, *header: str) -> BinaryIO:
            file = stack.enter_context(replacing(job.folder / name, notes))
            if header:
                file.write(BOM_UTF8)
                _write_rows(file, [header])
            return file

        saved, failed, pending = start("urls.txt"), start("failed.txt"), start("pending.txt")
        skipped = start("skipped.csv", "url", "reason", "referrer")
        changes = start("changes.csv", "url", "change") if db.recall("refresh") else None

        reached = select(urls.c.url, results.c.outcome, results.c.difference).where(urls.c.url_key == results.c.url_key)
        for rows in db.pages(reached, results.c.id, size=10_000):
            _write_lines(saved, [row[0] for row in rows if row[1] == Outcome.SAVED])
            _write_lines(failed, [row[0] for row in rows if row[1] == Outcome.FAILED])
            if changes:
                _write_rows(changes, [(row[0], row[2]) for row in rows if row[2]])
            progress("Writing the lists", rows[-1].position, last_result + last_url)

        referrer = db.schema.url_of(urls.c.referrer)
        is_skipped = urls.c.state == State.SKIPPED.value
        waiting = select(urls.c.url, urls.c.reason, case((is_skipped, referrer))).where(
            urls.c.state != State.DONE.value,
            case((is_skipped, db.schema.is_skipped_link()), else_=urls.c.kind != Kind.SITEMAP.value),
        )
        for rows in db.pages(waiting, urls.c.id, size=10_000):
            _write_lines(pending, [row[0] for row in rows if not row[1]])
            _write_rows(skipped, [row[:3] for row in rows if row[1]])
            progress("Writing the lists", last_result + rows[-1].position, last_result + last_url)


def _write_lines(file: BinaryIO, lines: list[str]) -> None:
    if lines:
        file.write((os.linesep.join(lines) + os.linesep).encode())


def _write_rows(file: BinaryIO, rows: Iterable[Sequence[Any]]) -> None:
    """The cells are URLs and our own words, none of which can start a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    file.write(text.getvalue().encode())
