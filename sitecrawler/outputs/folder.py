"""Deriving the files of the job folder from the database."""

import os

from sitecrawler.extract.page import unpack
from sitecrawler.job import notes
from sitecrawler.job.database import chunks
from sitecrawler.job.job import Job
from sitecrawler.job.reader import JobReader
from sitecrawler.job.revising import JobReviser
from sitecrawler.outputs import pagefiles
from sitecrawler.outputs.downloads import check_downloads
from sitecrawler.outputs.files import writing_in
from sitecrawler.outputs.lists import write_lists
from sitecrawler.outputs.reread import reread_pages
from sitecrawler.reporter import Reporter
from sitecrawler.urls.filenames import text_file_name


def update_folder(job: Job, reporter: Reporter) -> None:
    """Bring the lists, the text files and the downloads up to date. Called when a run ends, and by `export`."""
    reader, reviser = JobReader(job), JobReviser(job)
    with writing_in(job.folder, reporter):
        write_lists(reader, reporter)
        crashed = bool(reader.note(notes.CRASHED))
        # From the job, because `export` may have changed the arguments while a crawl ran.
        reread_pages(reviser, job.folder, reader.extraction(), reporter)
        remove_retired_text_files(reader)
        _restore_text_files(reader, reporter, crashed=crashed)
        check_downloads(reader, reporter)
        if reader.note(notes.CRASHED):
            reviser.keep_note(notes.CRASHED, None)


def remove_retired_text_files(job: JobReader) -> None:
    """Delete the text files of removed pages and of an earlier mode, unless they were edited.

    Only the stored text shows that a file is unedited, so this is also called before a crawl can replace that text.
    """
    folder = os.path.abspath(job.folder)
    for key, url, text_file, packed in job.contents.retired_texts(job.extraction().extension):
        for name in [text_file] if text_file else [text_file_name(url, key, ending) for ending in (".txt", ".md")]:
            if pagefiles.file_size(folder, name) >= 0:
                pagefiles.remove_text_file(folder, name, unpack(packed))


def _restore_text_files(job: JobReader, reporter: Reporter, *, crashed: bool) -> None:
    """Write again the files that are missing or cut short.

    A power cut can also leave a file of the right size with the wrong bytes, and a worker's folder may hold the
    text of a page whose lease it lost. Then all files are compared.
    """
    thorough = crashed or job.shared
    folder, done, total = os.path.abspath(job.folder), 0, job.contents.last_number()
    for files in chunks(job.contents.text_files(), 200):
        doubtful = {key: name for key, name, size in files if thorough or pagefiles.file_size(folder, name) < size}
        for key, packed in job.contents.packed_texts(doubtful).items():
            found, text = pagefiles.read_text_file(folder, doubtful[key]), unpack(packed)
            is_remnant = pagefiles.is_remnant(found, text)
            if crashed and not is_remnant:
                pagefiles.set_aside(folder, doubtful[key])
                reporter.note(
                    "After the crash some text files differed from the job, and were written again. In case you had"
                    f" edited them, they are kept in {job.folder / pagefiles.SET_ASIDE}"
                )
            if found != text and (thorough or is_remnant):
                pagefiles.write_text_file(folder, doubtful[key], text)
        reporter.progress("Checking the text files", done := done + len(files), total)
