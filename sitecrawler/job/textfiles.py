"""The text files under `pages/`."""

import os

from sqlalchemy import func, select

from sitecrawler.extract.page import unpack
from sitecrawler.job.job import Job, cannot_write
from sitecrawler.job.progress import Progress


def write_text_file(job: Job, name: str, text: bytes) -> None:
    path = _path(job, name)
    try:
        try:
            _write(path, text)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            _write(path, text)
    except OSError as error:
        raise cannot_write(job.folder / name, error) from None


def restore_text_files(job: Job, progress: Progress, *, thorough: bool) -> None:
    """Write again the files that are missing or cut short.

    A power cut can also leave a file of the right size with the wrong bytes; `thorough` compares them all.
    """
    db = job.db
    results, bodies = db.schema.results, db.schema.bodies
    total = db.rows(select(func.max(results.c.id)))[0][0] or 0
    files = select(results.c.url_key, results.c.text_file, results.c.text_size).where(results.c.text_file.is_not(None))
    for rows in db.pages(files, results.c.id, size=200):
        doubtful = {key: name for key, name, size, _ in rows if thorough or _size(_path(job, name)) < size}
        if doubtful:
            for key, packed in db.rows(select(bodies.c.url_key, bodies.c.text).where(bodies.c.url_key.in_(doubtful))):
                if _read(_path(job, doubtful[key])) != (text := unpack(packed)):
                    write_text_file(job, doubtful[key], text)
        progress("Checking the text files", rows[-1].position, total)


def _path(job: Job, name: str) -> str:
    if not name.startswith("pages/") or "/../" in name or "\\" in name:
        raise cannot_write(job.folder / name, OSError("the name leads out of the job folder"))
    path = f"{job.folder}/{name}"
    if os.name == "nt" and len(path := os.path.abspath(path)) >= 248 and not path.startswith("\\\\?"):
        # This form lifts the limit of 260 characters.
        return "\\\\?\\UNC" + path[1:] if path.startswith("\\\\") else "\\\\?\\" + path
    return path


def _write(path: str, text: bytes) -> None:
    with open(path, "wb") as file:
        file.write(text)


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return -1
