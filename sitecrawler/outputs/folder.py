"""Bringing the job folder up to date with the database: the URL lists, text files, downloads and mirror."""

import csv
import io
import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any, BinaryIO

from sitecrawler.config.options import parse_options
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import unpack
from sitecrawler.extract.reader import Call
from sitecrawler.job import notes
from sitecrawler.job.database import RAISE_PACKET, chunks
from sitecrawler.job.downloads import size_on_disk
from sitecrawler.job.job import Job
from sitecrawler.job.reader import JobReader
from sitecrawler.job.revising import JobReviser, OutdatedPage, Revision
from sitecrawler.outputs import pagefiles
from sitecrawler.outputs.downloads import check_downloads
from sitecrawler.outputs.files import replacing, writing_in
from sitecrawler.outputs.parsing import answers_in_order, reader_call
from sitecrawler.outputs.plurals import counted
from sitecrawler.outputs.selectors import store_found_selectors
from sitecrawler.reporter import Reporter
from sitecrawler.urls.filenames import text_file_name
from sitecrawler.urls.responses import Outcome

_PAGES_PER_COMMIT = 400


def update_folder(job: Job, reporter: Reporter) -> None:
    """Bring the lists, text files, downloads and mirror up to date. Called when a run ends, and by `export`."""
    reader, reviser = JobReader(job), JobReviser(job)
    with writing_in(job.folder, reporter):
        _write_lists(reader, reporter)
        crashed = bool(reader.note(notes.CRASHED))
        store_found_selectors(job)
        # The arguments are read from the job, because `export` may have changed them while a crawl ran.
        _reread_pages(reviser, os.path.abspath(job.folder), reader.extraction(), reporter)
        remove_retired_text_files(reader)
        _restore_text_files(reader, reporter, crashed=crashed)
        check_downloads(reader, reporter)
        if reader.note(notes.CRASHED):
            reviser.keep_note(notes.CRASHED, None)
        if parse_options({"mirror": reader.arguments().get("mirror", "")}).mirror:
            from sitecrawler.outputs.mirror.folder import update_mirror  # few jobs need it

            update_mirror(reader, reporter)


def remove_retired_text_files(job: JobReader) -> None:
    """Delete the text files of removed pages and those of an earlier `text` mode, unless they were edited.

    Only the stored text shows that a file is unedited, so this is also called before a crawl can replace that text.
    """
    folder = os.path.abspath(job.folder)
    for key, url, text_file, packed in job.contents.retired_texts(job.extraction().extension):
        for name in [text_file] if text_file else [text_file_name(url, key, ending) for ending in (".txt", ".md")]:
            if size_on_disk(job.folder, name) >= 0:
                pagefiles.remove_text_file(folder, name, unpack(packed))


def _restore_text_files(job: JobReader, reporter: Reporter, *, crashed: bool) -> None:
    """Write again the files that are missing or cut short.

    A power cut can also leave a file of the right size with the wrong bytes, and a worker's folder may hold the
    text of a page whose lease it lost. So after a crash, and in a shared job, all files are compared.
    """
    compares_all = crashed or job.shared
    folder, done, total = os.path.abspath(job.folder), 0, job.contents.last_number()
    for files in chunks(job.contents.text_files(), 200):
        to_compare = {key: name for key, name, size in files if compares_all or size_on_disk(job.folder, name) < size}
        for key, packed in job.contents.packed_texts(to_compare).items():
            found, text = pagefiles.read_text_file(folder, to_compare[key]), unpack(packed)
            is_remnant = pagefiles.is_remnant(found, text)
            if crashed and not is_remnant:
                pagefiles.set_aside(folder, to_compare[key])
                reporter.note(
                    "After the crash some text files differed from the job, and were written again. In case you had"
                    f" edited them, they are kept in {job.folder / pagefiles.SET_ASIDE}"
                )
            if found != text and (compares_all or is_remnant):
                pagefiles.write_text_file(folder, to_compare[key], text)
        reporter.progress("Checking the text files", done := done + len(files), total)


def _write_lists(job: JobReader, reporter: Reporter) -> None:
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
    """No cell needs escaping for Excel: URLs and our own words cannot start a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    file.write(text.getvalue().encode())


def _reread_pages(job: JobReviser, folder: str, extraction: Extraction, reporter: Reporter) -> None:
    """Give every saved page the text, text file and fields that `extraction` asks for, on all cores."""
    total = job.count_outdated(extraction.extraction_hash)
    if not total:
        return
    # Files are written before their pages are committed, so they must all be checked if this is cut off.
    job.keep_note(notes.CRASHED, True)
    has_the_text_of = cache(extraction.has_the_text_of)

    def call_for(page: OutdatedPage) -> Call:
        old = pagefiles.OldText(page.text_file, page.packed_text, has_the_text_of(page.extraction_hash))
        return reader_call(pagefiles.read_again, page.source, extraction, folder, page.key, old)

    done = unreadable = too_large = edited = 0
    for some in chunks(answers_in_order(job.outdated_pages(extraction), call_for), _PAGES_PER_COMMIT):
        read = [(page, Revision(*answer[0])) for page, answer in some if answer]
        fitting = [(page, revision) for page, revision in read if job.fits(revision)]
        job.revise(fitting, extraction.extraction_hash)
        done += len(some)
        unreadable += len(some) - len(read)
        too_large += len(read) - len(fitting)
        edited += sum(answer[1] for _, answer in some if answer)
        reporter.progress("Reading the pages again", done, total)
    if unreadable:
        reporter.note(f"{counted(unreadable, 'page')} could not be read again, so the earlier text and fields stay.")
    if too_large:
        reporter.note(
            f"The new text and fields of {counted(too_large, 'page')} are too large, so the old stay. {RAISE_PACKET}"
        )
    if edited:
        reporter.note(
            f"{counted(edited, 'text file was', 'text files were')} edited, and not replaced."
            " Delete one to have it written again."
        )
