"""Replacing a file whole, so that a crash leaves either the old one or the new one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from sitecrawler.errors import cannot_write
from sitecrawler.reporter import Reporter


@contextmanager
def writing_in(folder: Path, reporter: Reporter) -> Iterator[None]:
    """Take turns with any other command that writes this job's lists, text files or feeds."""
    with taking_turns(folder / "outputs.lock", reporter):
        yield


@contextmanager
def taking_turns(path: Path, reporter: Reporter) -> Iterator[None]:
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


def beside(path: Path) -> Iterator[Path]:
    """`path`, then the names to use when it cannot be."""
    yield path
    for number in range(2, 50):
        yield path.with_name(f"{path.stem}-{number}{path.suffix}")


def seal(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def put_in_place(draft: Path, path: Path) -> bool:
    """False if the file cannot be replaced, as on Windows while Excel has it open."""
    try:
        if path.exists():
            shutil.copymode(path, draft)
        os.replace(draft, path)
    except PermissionError:
        return False
    return True


@contextmanager
def replacing(path: Path, notes: list[str]) -> Iterator[BinaryIO]:
    """Write `path`, or a file beside it with a note that says so."""
    draft = draft_of(path)
    try:
        with draft.open("wb") as file:
            yield file
            seal(file)
        target = next((name for name in beside(path) if put_in_place(draft, name)), None)
        if target is None:
            raise PermissionError(f"neither {path.name} nor a file beside it can be replaced")
        if target != path:
            notes.append(f"{path} could not be replaced (is it open in another program?). See {target} instead.")
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        draft.unlink(missing_ok=True)
