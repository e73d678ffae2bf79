"""Replacing files atomically, and the locks that keep two commands from writing the same ones.

A file is first written as a hidden draft next to it, so a crash leaves either the old file or the new one.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from sitecrawler.errors import cannot_write
from sitecrawler.reporter import Reporter


def writing_in(folder: Path, reporter: Reporter) -> AbstractContextManager[None]:
    """Lock out any other command that writes this job's lists, text files or feeds."""
    return locked(folder / "outputs.lock", reporter)


@contextmanager
def locked(path: Path, reporter: Reporter) -> Iterator[None]:
    lock = FileLock(path)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            reporter.progress("Waiting for another command to finish writing", 0, 1)
        except OSError as error:
            raise cannot_write(path.parent, error) from None
    try:
        yield
    finally:
        lock.release()


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.part")


def with_fallbacks(path: Path) -> Iterator[Path]:
    """Yield `path`, and then `name-2.csv`, `name-3.csv` and so on, to try if it cannot be replaced."""
    yield path
    for number in range(2, 50):
        yield path.with_name(f"{path.stem}-{number}{path.suffix}")


def sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def put_in_place(draft: Path, path: Path) -> bool:
    """Return False if the file cannot be replaced, as on Windows while Excel has it open."""
    try:
        if path.exists():
            shutil.copymode(path, draft)
        os.replace(draft, path)
    except PermissionError:
        return False
    return True


@contextmanager
def replacing(path: Path, notes: list[str]) -> Iterator[BinaryIO]:
    """Open a draft that replaces `path` at the end. If it has to take another name, `notes` is told which."""
    draft = draft_of(path)
    try:
        with draft.open("wb") as file:
            yield file
            sync(file)
        target = next((name for name in with_fallbacks(path) if put_in_place(draft, name)), None)
        if target is None:
            raise PermissionError(f"neither {path.name} nor a file beside it can be replaced")
        if target != path:
            notes.append(f"{path} could not be replaced (is it open in another program?). See {target} instead.")
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        draft.unlink(missing_ok=True)
