"""Reading stored pages again, for another text mode or other fields."""

import os
from functools import cache

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.reader import Call
from sitecrawler.job import notes
from sitecrawler.job.database import RAISE_PACKET, chunks
from sitecrawler.job.revising import JobReviser, OutdatedPage, Revision
from sitecrawler.outputs.pagefiles import OldText, read_again
from sitecrawler.outputs.parsing import answers_in_order, seconds_for
from sitecrawler.reporter import Reporter

_PAGES_PER_COMMIT = 400


def reread_pages(job: JobReviser, folder: os.PathLike[str], extraction: Extraction, reporter: Reporter) -> None:
    """Give every saved page the text, text file and fields that `extraction` asks for, on all cores."""
    total = job.count_outdated(extraction.extraction_hash)
    if not total:
        return
    # Files are written before their pages are committed, so they must all be checked if this is cut off.
    job.keep_note(notes.CRASHED, True)
    place, has_the_text_of = os.path.abspath(folder), cache(extraction.has_the_text_of)

    def call_for(page: OutdatedPage) -> Call:
        old = OldText(page.text_file, page.packed_text, has_the_text_of(page.extraction_hash))
        return Call(seconds_for(page.source, extraction), read_again, (page.source, extraction, place, page.key, old))

    done = unreadable = too_large = edited = 0
    for some in chunks(answers_in_order(job.outdated_pages(extraction.extraction_hash), call_for), _PAGES_PER_COMMIT):
        read = [(page, Revision(*answer[0])) for page, answer in some if answer]
        fitting = [(page, revision) for page, revision in read if job.fits(revision)]
        job.revise(fitting, extraction.extraction_hash)
        done += len(some)
        unreadable += len(some) - len(read)
        too_large += len(read) - len(fitting)
        edited += sum(answer[1] for _, answer in some if answer)
        reporter.progress("Reading the pages again", done, total)
    if unreadable:
        reporter.note(f"{unreadable:,} pages could not be read again, and keep their earlier text and fields.")
    if too_large:
        reporter.note(
            f"{too_large:,} pages keep their earlier text and fields: the new ones are too large. {RAISE_PACKET}"
        )
    if edited:
        reporter.note(
            f"{edited:,} text files were edited, so they keep their text. Delete one to have it written again."
        )
