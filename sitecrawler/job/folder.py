"""Deriving the files of the job folder from the database."""

from sitecrawler.job.job import Job
from sitecrawler.job.lists import write_lists
from sitecrawler.job.progress import Progress
from sitecrawler.job.recipe import Recipe
from sitecrawler.job.reread import reread_pages
from sitecrawler.job.textfiles import restore_text_files


def update_folder(job: Job, progress: Progress, notes: list[str], *, thorough: bool = False) -> None:
    write_lists(job, progress, notes)
    # From the job, because `export` may have changed the recipe while a crawl ran.
    reread_pages(job, Recipe.load(job.db).extraction(), progress, notes)
    crashed = bool(job.db.recall("crashed"))
    # A worker's folder may hold the text of a page whose lease it lost.
    restore_text_files(job, progress, thorough=thorough or crashed or job.db.shared)
    if crashed:
        job.db.remember("crashed", None)
