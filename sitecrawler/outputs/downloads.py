"""The files under `files/`: putting a download in its place, and checking them when a run ends."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from sitecrawler.errors import cannot_write
from sitecrawler.extract.downloaded import digest_of_file, put_on_disk
from sitecrawler.job.downloads import size_on_disk
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs import pagefiles
from sitecrawler.outputs.files import replacing
from sitecrawler.reporter import Reporter
from sitecrawler.urls.filenames import path_in


def place_download(draft: Path, folder: Path, name: str, previous_digest: int | None, reporter: Reporter) -> int | None:
    """Move a finished download to its name, and return its digest. Call this before its result is committed.

    If the user has edited the file, it stays as long as the site's copy is unchanged. A new version sets it aside.
    """
    path, digest = path_in(str(folder), name), digest_of_file(str(draft))
    if digest_of_file(path) not in (None, digest, previous_digest):
        with draft.open("rb") as whole:
            is_edited = not _is_cut_short(path, iter(partial(whole.read, 1 << 20), b""))
        if is_edited and digest == previous_digest:
            draft.unlink()
            return digest
        if is_edited:
            pagefiles.set_aside(str(folder), name)
            reporter.note(
                "Some files that differed from what was downloaded have a new version. In case you had edited them,"
                f" they are kept in {folder / pagefiles.SET_ASIDE}"
            )
    put_on_disk(str(draft), path, name)
    return digest


def check_downloads(job: JobReader, reporter: Reporter) -> None:
    """Write again the downloads that are missing or cut short, if the job has their bytes. Report the others."""
    folder, total = os.path.abspath(job.folder), job.contents.last_number()
    missing, example = 0, ""
    for done, (key, name, size, is_in_job) in enumerate(job.contents.downloads()):
        found = size_on_disk(job.folder, name)
        if found < 0 and not is_in_job:
            missing, example = missing + 1, example or name
        elif found < size and is_in_job:
            try:
                path = Path(path_in(folder, name))
                if found >= 0 and not _is_cut_short(str(path), job.contents.download(key)):
                    continue
                path.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise cannot_write(job.folder / name, error) from None
            with replacing(path, reporter.notes) as file:
                file.writelines(job.contents.download(key))
        reporter.progress("Checking the downloads", done, total)
    if missing:
        reporter.note(
            f"Missing downloads: {missing:,}, such as {job.folder / example}. The next crawl of this job tries to fetch"
            " them again."
        )


def _is_cut_short(path: str, whole: Iterable[bytes]) -> bool:
    with open(path, "rb") as file:
        return all(pagefiles.is_remnant(file.read(len(piece)), piece) for piece in whole) and not file.read(1)
