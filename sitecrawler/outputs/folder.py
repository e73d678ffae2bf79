"""Deriving the files of the job folder from the database."""

from sqlalchemy import select

from sitecrawler.config.saved import SavedConfig
from sitecrawler.extract.page import unpack
from sitecrawler.job.job import Job
from sitecrawler.job.progress import Progress
from sitecrawler.outputs.lists import write_lists
from sitecrawler.outputs.pagefiles import read_text_file, text_file_size, write_text_file
from sitecrawler.outputs.reread import reread_pages


def update_folder(job: Job, progress: Progress, notes: list[str]) -> None:
    write_lists(job, progress, notes)
    # From the job, because `export` may have changed the arguments while a crawl ran.
    reread_pages(job, SavedConfig.load(job.db).extraction(), progress, notes)
    crashed = bool(job.db.recall("crashed"))
    # A worker's folder may hold the text of a page whose lease it lost.
    restore_text_files(job, progress, thorough=crashed or job.db.shared)
    if crashed:
        job.db.remember("crashed", None)


def restore_text_files(job: Job, progress: Progress, *, thorough: bool) -> None:
    """Write again the files that are missing or cut short.

    A power cut can also leave a file of the right size with the wrong bytes; `thorough` compares them all.
    """
    db, folder = job.db, str(job.folder)
    results, bodies = db.schema.results, db.schema.bodies
    total = db.last_id(results)
    files = select(results.c.url_key, results.c.text_file, results.c.text_size).where(results.c.text_file.is_not(None))
    for rows in db.pages(files, results.c.id, size=200):
        doubtful = {key: name for key, name, size, _ in rows if thorough or text_file_size(folder, name) < size}
        if doubtful:
            for key, packed in db.rows(select(bodies.c.url_key, bodies.c.text).where(bodies.c.url_key.in_(doubtful))):
                if read_text_file(folder, doubtful[key]) != (text := unpack(packed)):
                    write_text_file(folder, doubtful[key], text)
        progress("Checking the text files", rows[-1].position, total)
