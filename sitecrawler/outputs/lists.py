"""The URL lists in the job folder."""

import csv
import io
import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, BinaryIO

from sitecrawler.job import notes
from sitecrawler.job.database import chunks
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.files import replacing
from sitecrawler.reporter import Reporter
from sitecrawler.urls.responses import Outcome


def write_lists(job: JobReader, reporter: Reporter) -> None:
    with ExitStack() as stack:

        def start(name: str, *header: str) -> BinaryIO:
            file = stack.enter_context(replacing(job.folder / name, reporter.notes))
            if header:
                file.write(BOM_UTF8)
                _write_rows(file, [header])
            return file

        saved, failed, pending = start("urls.txt"), start("failed.txt"), start("pending.txt")
        skipped = start("skipped.csv", "url", "reason", "referrer")
        changes = start("changes.csv", "url", "change") if job.note(notes.REFRESH) else None
        done, total = 0, job.url_count()
        for urls in chunks(job.urls(), 1000):
            _write_lines(saved, [each.url for each in urls if each.outcome == Outcome.SAVED])
            _write_lines(failed, [each.url for each in urls if each.outcome == Outcome.FAILED])
            _write_lines(pending, [each.url for each in urls if each.pending])
            _write_rows(skipped, [(each.url, each.reason, each.referrer) for each in urls if each.reason])
            if changes:
                _write_rows(changes, [(each.url, each.change) for each in urls if each.change])
            reporter.progress("Writing the lists", done := done + len(urls), total)


def _write_lines(file: BinaryIO, lines: list[str]) -> None:
    if lines:
        file.write((os.linesep.join(lines) + os.linesep).encode())


def _write_rows(file: BinaryIO, rows: Iterable[Sequence[Any]]) -> None:
    """The cells are URLs and our own words, none of which can start a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    file.write(text.getvalue().encode())
