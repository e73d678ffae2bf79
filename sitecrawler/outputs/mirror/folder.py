"""Bringing `mirror/` up to date with the job."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from html import escape

from sitecrawler import __version__
from sitecrawler.errors import cannot_write
from sitecrawler.extract.reader import Call
from sitecrawler.invocation import Fix
from sitecrawler.job import notes
from sitecrawler.job.database import chunks, scratch_database
from sitecrawler.job.downloads import size_on_disk
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.files import replacing
from sitecrawler.outputs.mirror.copies import write_download, write_page
from sitecrawler.outputs.mirror.index import Copy, MirrorIndex
from sitecrawler.outputs.mirror.places import INDEX_FILE
from sitecrawler.outputs.parsing import answers_in_order
from sitecrawler.outputs.plurals import counted
from sitecrawler.reporter import Reporter
from sitecrawler.urls.filenames import path_in
from sitecrawler.urls.responses import Outcome
from sitecrawler.urls.scope import SkipReason

_SECONDS = 120  # for one file. A page has been read in time before, but a video may have to be copied.
_START = '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
_INDEX, _CONTENTS = "mirror/index.html", "mirror/contents.html"


def update_mirror(job: JobReader, reporter: Reporter) -> None:
    """Write the files that are missing or out of date, delete those of removed pages, and say what the copy lacks."""
    path = job.folder / INDEX_FILE
    try:
        try:
            _update(job, reporter)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            path.unlink()
            _update(job, reporter)
    except sqlite3.OperationalError as error:
        raise cannot_write(path, OSError(str(error))) from None


def _update(job: JobReader, reporter: Reporter) -> None:
    with scratch_database() as scratch:
        index = MirrorIndex(scratch, job.folder / INDEX_FILE)
        index.plan(
            job.contents.mirrored_urls(), f"{__version__} {job.note(notes.IDENTITY)} {job.extraction().encoding}"
        )
        removed = 0
        for path in index.unwanted():
            _remove(str(job.folder), path)
            removed += 1
        index.publish()
        pages, seeds, downloads = index.counts()
        if not pages:
            return
        try:
            is_changed = _write_copies(job, index, pages + downloads, reporter) or removed
            if is_changed or min(size_on_disk(job.folder, name) for name in (_INDEX, _CONTENTS)) < 0:
                _write_front_pages(job, index, reporter, has_one_seed=seeds == 1)
        finally:
            index.store_written()
        reporter.note(
            f"Offline copy: {job.folder / _INDEX} ({counted(pages, 'page')}, {counted(downloads, 'other file')})"
        )
        for line in _describe_lacking(index):
            reporter.note(line)


def _write_copies(job: JobReader, index: MirrorIndex, total: int, reporter: Reporter) -> int:
    """Return how many files were due."""

    def outdated() -> Iterator[Copy]:
        for done, copy in enumerate(index.copies()):
            reporter.progress("Writing the offline copy", done, total)
            if copy.size is None or copy.size != size_on_disk(job.folder, copy.path):
                yield copy

    calls = (pair for copies in chunks(outdated(), 20) for pair in _calls_for(job, copies))
    due = unwritten = 0
    for (copy, _), written in answers_in_order(calls, lambda pair: pair[1]):
        due += 1
        if written:
            index.note(copy, written)
        elif size_on_disk(job.folder, copy.path) < 0:
            unwritten, example = unwritten + 1, copy.url
    if unwritten:
        reporter.note(f"The copy lacks {counted(unwritten, 'file')} that could not be read, such as {example}")
    return due


def _calls_for(job: JobReader, copies: list[Copy]) -> Iterator[tuple[Copy, Call | None]]:
    folder = os.path.abspath(job.folder)
    pages = job.pages_at([copy.key for copy in copies if not copy.download], html=True)
    for copy in copies:
        if copy.download:
            encoding = job.contents.encoding_of(copy.key) if copy.path.endswith((".css", ".js")) else ""
            yield copy, Call(_SECONDS, write_download, (copy.url, folder, copy.path, copy.download, encoding))
        elif (page := pages.get(copy.key)) and (source := page.source):
            yield copy, Call(_SECONDS, write_page, (source, folder, copy.path, page.rendered))
        else:  # a running crawl has just found it gone
            yield copy, None


def _write_front_pages(job: JobReader, index: MirrorIndex, reporter: Reporter, *, has_one_seed: bool) -> None:
    """`contents.html` lists all pages, since no link may lead to some. `index.html` leads to the seed, or there."""
    try:
        (job.folder / "mirror").mkdir(exist_ok=True)
    except OSError as error:
        raise cannot_write(job.folder / "mirror", error) from None
    first = _href(next(index.pages())[0] if has_one_seed else _CONTENTS)
    with replacing(job.folder / _CONTENTS, reporter.notes) as file:
        file.write(f"{_START}<title>All pages</title><h1>All pages</h1><ol>\n".encode())
        for path, url, title in index.pages():
            file.write(
                f'<li><a href="{_href(path)}">{escape(title or url)}</a> <small>{escape(url)}</small>\n'.encode()
            )
    with replacing(job.folder / _INDEX, reporter.notes) as file:
        refresh = f'<meta http-equiv="refresh" content="0; url={first}">'
        file.write(f'{_START}{refresh}<title>Offline copy</title><a href="{first}">Open the copy</a>\n'.encode())


def _href(path: str) -> str:
    return escape(path.removeprefix("mirror/"))


def _remove(folder: str, path: str) -> None:
    """Delete a file, and the folders that this leaves empty."""
    with suppress(OSError):
        os.remove(path_in(folder, path))
        while (path := path.rpartition("/")[0]) != "mirror":
            os.rmdir(path_in(folder, path))


def _describe_lacking(index: MirrorIndex) -> Iterator[str]:
    lacking = index.lacking()
    del lacking[Outcome.SAVED]  # the site itself shows no picture at a page's address
    if forbidden := lacking.pop(SkipReason.ROBOTS, 0):
        yield (
            f"The copy lacks {counted(forbidden, 'file')} that robots.txt forbids."
            f" If the site is yours or its owner agrees, add {Fix('ROBOTSTXT_OBEY', 'False')}"
        )
    if failed := lacking.pop(Outcome.FAILED, 0):
        yield f"The copy lacks {counted(failed, 'file')} that failed (see failed.txt)."
    if skipped := sum(lacking.pop(reason, 0) for reason in SkipReason):
        yield f"The copy lacks {counted(skipped, 'skipped file')} (see skipped.csv)."
    if lacking:
        yield f"The copy lacks {counted(lacking.total(), 'file')} with no response yet."
