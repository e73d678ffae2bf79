"""Putting a job's feeds on disk without harming what others wrote there.

The job keeps a ledger of the block of bytes that it wrote in each file. A later run finds that block,
wherever other jobs' rows have pushed it, and swaps it for the new one. A file in which the block is no
longer found has been edited, so it is left alone and the feed goes beside it.
"""

import csv
import mmap
import platform
from codecs import BOM_UTF8, getincrementaldecoder
from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO

from sitecrawler.errors import ArgumentError, cannot_write
from sitecrawler.job.job import Job
from sitecrawler.job.paths import found_from, relative_to
from sitecrawler.outputs.files import beside, draft_of, put_in_place, seal
from sitecrawler.policy.urls import digest

_CHUNK = 1 << 20
_OPENING = 512

Block = list[Any]  # its first bytes in hex, its length and its digest
Span = tuple[int, int]


@dataclass(frozen=True)
class FeedForm:
    mode: str  # Scrapy's: append, overwrite or create
    by_line: bool  # rows from several sources can share a file
    has_header: bool
    delimiter: str
    encoding: str


class _UnusableError(Exception):
    """The file holds something that the feed can neither replace nor be added to."""


class _EditedError(_UnusableError):
    pass


class FeedFiles:
    def __init__(self, job: Job, notes: list[str], *, exists: bool = True) -> None:
        self.job = job
        self._notes = notes
        # Each worker of a shared job has feeds of its own.
        place = f"{platform.node()} {job.folder.resolve()}" if job.db.shared else ""
        self._name = f"feeds {digest(place)}"
        self._ledger: dict[str, dict[str, Any]] = (job.db.recall(self._name) if exists else None) or {}
        self._written: set[str] = set()

    @staticmethod
    def is_device(path: Path) -> bool:
        return path.exists() and not path.is_file() and not path.is_dir()

    def check(self, path: Path, form: FeedForm, columns: list[str], *, more_may_come: bool) -> None:
        """`more_may_come` says that the user's own code may add columns after these."""
        try:
            if not self.is_device(path) and self._foreign_spans(path, form) and form.has_header:
                found = _columns(_header(path, form), form)
                if (found[: len(columns)] if more_may_come else found) != columns:
                    raise _UnusableError("has other columns")
        except _EditedError:
            pass
        except _UnusableError as why:
            raise ArgumentError(
                f"Cannot add this job to {path}: the file {why}.", fix="Use -O to replace it, or name another file."
            ) from None
        except PermissionError:
            pass

    def publish(self, draft: Path, path: Path, form: FeedForm, feed: str) -> Path:
        """Move a finished feed to `path` or beside it, and return where. `feed` is the URI as it was given."""
        why = ""
        try:
            for target in beside(path):
                try:
                    if self._merge(draft, target.resolve(), form, feed, may_overwrite=target == path):
                        if why:
                            self._notes.append(f"{path} {why}, so the feed went to {target}.")
                        return target
                    raise PermissionError
                except PermissionError:
                    why = why or "could not be replaced (is it open in another program?)"
                except _UnusableError as error:
                    why = why or str(error)
            raise PermissionError(why)
        except OSError as error:
            raise cannot_write(path, error) from None
        finally:
            draft.unlink(missing_ok=True)

    def remove_leftovers(self, feed: str) -> None:
        """Delete batches that an earlier run wrote under names that this run did not use, if untouched."""
        for name, entry in list(self._ledger.items()):
            if entry["feed"] == relative_to(self.job.folder, feed) and name not in self._written:
                path = Path(found_from(self.job.folder, name))
                if path.is_file() and _find(path, entry["blocks"]) == (entry["header"], path.stat().st_size):
                    path.unlink()
                del self._ledger[name]
        self.job.db.remember(self._name, self._ledger)

    def _merge(self, draft: Path, path: Path, form: FeedForm, feed: str, *, may_overwrite: bool) -> bool:
        if form.mode == "overwrite" and not may_overwrite:
            form = replace(form, mode="create")
        spans = self._foreign_spans(path, form)
        header = _header(draft, form)
        if spans and _columns(_header(path, form), form) != _columns(header, form):
            raise _UnusableError("has other columns")
        own = (len(header), draft.stat().st_size)
        merged = draft_of(draft)
        try:
            if spans:
                with merged.open("wb") as file:
                    file.write(header)
                    for source, span in ((path, spans[0]), (draft, own), (path, spans[1])):
                        _copy_lines(source, span, file)
                    seal(file)
            # Noted first, with the block before it, so that a crash leaves a known block either way.
            name, block = relative_to(self.job.folder, path), _describe(draft, own)
            earlier = [b for b in self._ledger.get(name, {}).get("blocks", ()) if path.exists() and _find(path, [b])]
            self._ledger[name] = {
                "feed": relative_to(self.job.folder, feed),
                "header": len(header),
                "blocks": [block, *earlier[:1]],
            }
            self.job.db.remember(self._name, self._ledger)
            self._written.add(name)
            return put_in_place(merged if spans else draft, path)
        finally:
            merged.unlink(missing_ok=True)

    def _foreign_spans(self, path: Path, form: FeedForm) -> tuple[Span, Span] | None:
        """What others wrote before and after this job's block, if anything."""
        size = path.stat().st_size if path.exists() else 0
        if not size or form.mode == "overwrite":
            return None
        start = len(_header(path, form))
        entry = self._ledger.get(relative_to(self.job.folder, path))
        # A job that was moved apart from its feed still knows the block.
        entries = [entry] if entry else [e for name, e in self._ledger.items() if Path(name).name == path.name]
        own = _find(path, [block for each in entries for block in each["blocks"]])
        if own == (start, size) or (entry and start == size):
            return None
        if own is None and entry and all(block[1] for block in entry["blocks"]):
            raise _EditedError("was changed by another program")
        if not form.by_line or form.mode == "create":
            raise _UnusableError("already holds other data, and cannot be appended to")
        decoder = getincrementaldecoder(form.encoding)()
        try:
            for chunk in _read(path, (0, size)):
                decoder.decode(chunk)
        except UnicodeError:
            raise _UnusableError(f"is not {form.encoding} text") from None
        return ((start, own[0]), (own[1], size)) if own else ((start, size), (size, size))


def _header(path: Path, form: FeedForm) -> bytes:
    with path.open("rb") as file:
        return file.readline(_CHUNK) if form.has_header else b""


def _columns(header: bytes, form: FeedForm) -> list[str]:
    line = header.removeprefix(BOM_UTF8).decode(form.encoding, "replace").splitlines()[:1]
    return next(csv.reader(line, delimiter=form.delimiter), [])


def _read(path: Path, span: Span) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(span[0])
        for start in range(*span, _CHUNK):
            yield file.read(min(_CHUNK, span[1] - start))


def _copy_lines(path: Path, span: Span, file: BinaryIO) -> None:
    chunk = b"\n"
    for chunk in _read(path, span):
        file.write(chunk)
    if not chunk.endswith(b"\n"):
        file.write(b"\r\n")


def _describe(path: Path, span: Span) -> Block:
    whole, opening = sha256(), b""
    for chunk in _read(path, span):
        whole.update(chunk)
        opening = opening or chunk[:_OPENING]
    return [opening.hex(), span[1] - span[0], whole.hexdigest()]


def _find(path: Path, blocks: list[Block]) -> Span | None:
    """Where one of the blocks stands in the file. The longest goes first, as a shorter may be its start."""
    if not path.stat().st_size:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for block in sorted(blocks, key=lambda block: -int(block[1])):
            opening, length = bytes.fromhex(block[0]), block[1]
            start = data.find(opening, 0, len(data) - length + len(opening)) if length else -1
            while start >= 0:
                if _describe(path, (start, start + length)) == block:
                    return start, start + length
                start = data.find(opening, start + 1, len(data) - length + len(opening))
    return None
