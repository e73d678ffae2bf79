"""Putting a job's feeds on disk without harming what others wrote there.

The job keeps a ledger of the block of bytes that it wrote in each file. A later run finds that block,
wherever other jobs' rows have pushed it, and swaps it for the new one. A file in which the block is no
longer found has been edited, so it is left alone and the feed goes beside it.
"""

import csv
import mmap
import os
import platform
import re
from codecs import BOM_UTF8, getincrementaldecoder
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from tempfile import gettempdir
from typing import Any, BinaryIO, Self

from sitecrawler.errors import ArgumentError, cannot_write
from sitecrawler.job.job import Job, found_from, relative_to
from sitecrawler.job.notes import Note
from sitecrawler.job.reader import JobReader
from sitecrawler.job.revising import JobReviser
from sitecrawler.outputs.files import draft_of, locked, put_in_place, sync, with_fallbacks
from sitecrawler.reporter import Reporter
from sitecrawler.urls.parts import digest

_CHUNK = 1 << 20
_LOCKS = 16
_OPENING = 512  # so many of a block's first bytes are kept, to search for it
_OLD_BLOCKS = 8

Block = list[Any]  # its first bytes in hex, its length and its digest
Span = tuple[int, int]


@dataclass(frozen=True)
class FileFormat:
    """Those of a feed's options that decide whether and how it can be added to an existing file."""

    mode: str  # Scrapy's: append, overwrite or create
    by_line: bool  # rows from several sources can share a file
    has_header: bool
    delimiter: str
    encoding: str

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        exporter_options = options["item_export_kwargs"]
        plain = not options.get("postprocessing") and not re.match(r"utf.?(16|32)", options["encoding"] or "", re.I)
        return cls(
            mode=options["mode"] or "append",
            by_line=plain and options["format"] in ("csv", "jsonlines", "jsonl", "jl"),
            has_header=plain and options["format"] == "csv" and exporter_options.get("include_headers_line", True),
            delimiter=exporter_options.get("delimiter", ","),
            encoding=options["encoding"] or "utf-8",
        )


class _UnusableError(Exception):
    """The file holds something that the feed can neither replace nor be added to."""


class _EditedError(_UnusableError):
    """The block that this job wrote is no longer in the file."""


class FeedFiles:
    def __init__(self, job: Job, reporter: Reporter, *, exists: bool = True, subject: str = "job") -> None:
        """Feeds of another `subject`, such as the links, have a ledger of their own."""
        reader = JobReader(job)
        self.folder = job.folder
        self._reviser = JobReviser(job)
        self._reporter = reporter
        self._place = f"{platform.node()} {job.folder.resolve()}"
        # Each worker of a shared job has feeds of its own.
        name = f"{'feeds' if subject == 'job' else subject} {digest(self._place if reader.shared else '')}"
        if subject.endswith("changes"):  # those of a later refresh are added to a file, and do not replace these
            name += f" {reader.last_run(refresh=True)}"
        self._name = Note[dict[str, dict[str, Any]]](name)
        self._ledger = (reader.note(self._name) if exists else None) or {}
        self._written: set[str] = set()

    def draft_of(self, path: Path) -> Path:
        """Return a name that no other job uses, since two may be writing one feed."""
        path = path.resolve()
        return draft_of(path.with_name(f"{path.name}.{digest(self._place) & 0xFFFFFF:06x}"))

    def check(self, path: Path, form: FileFormat, columns: list[str] | None) -> None:
        """Refuse a file that the feed cannot be added to. `columns` is None if they are not known yet."""
        try:
            is_shared = not is_device(path) and self._foreign_spans(path, form)
            if is_shared and form.has_header and columns not in (None, _columns(_header(path, form), form)):
                raise _UnusableError("has other columns")
        except (_EditedError, PermissionError):
            pass  # `publish` will write the feed under another name
        except _UnusableError as why:
            raise ArgumentError(
                f"Cannot add this job to {path}: the file {why}.", fix="Use -O to replace it, or name another file."
            ) from None

    def publish(self, draft: Path, path: Path, form: FileFormat, feed: str) -> Path:
        """Move a finished feed to `path` or beside it, and return where. `feed` is the URI as it was given."""
        why = ""
        try:
            for target in with_fallbacks(path):
                try:
                    with locked(_lock_for(target), self._reporter):
                        is_placed = self._merge(draft, target.resolve(), form, feed, may_overwrite=target == path)
                    if is_placed:
                        if why:
                            self._reporter.note(f"{path} {why}, so the feed went to {target}.")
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
            if entry["feed"] == relative_to(self.folder, feed) and name not in self._written:
                path = Path(found_from(self.folder, name))
                if path.is_file() and _find(path, entry["blocks"]) == (entry["header"], path.stat().st_size):
                    path.unlink()
                del self._ledger[name]
        self._reviser.keep_note(self._name, self._ledger)

    def _merge(self, draft: Path, path: Path, form: FileFormat, feed: str, *, may_overwrite: bool) -> bool:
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
                    sync(file)
            # The ledger is saved first and keeps the previous block, so after a crash it knows either file.
            name, block = relative_to(self.folder, path), _describe(draft, own)
            # Older blocks are kept too, in case the user restores an earlier copy of the file.
            earlier = [each for each in self._ledger.get(name, {}).get("blocks", ()) if each[1] and each != block]
            self._ledger[name] = {
                "feed": relative_to(self.folder, feed),
                "header": len(header),
                "blocks": [block, *earlier[:_OLD_BLOCKS]],
            }
            self._reviser.keep_note(self._name, self._ledger)
            self._written.add(name)
            return put_in_place(merged if spans else draft, path)
        finally:
            merged.unlink(missing_ok=True)

    def _foreign_spans(self, path: Path, form: FileFormat) -> tuple[Span, Span] | None:
        """Return the spans that others wrote before and after this job's block, or None if there are none."""
        size = path.stat().st_size if path.exists() else 0
        if not size or form.mode == "overwrite":
            return None
        start = len(_header(path, form))
        entry = self._ledger.get(relative_to(self.folder, path))
        own = _find(path, entry["blocks"]) if entry else None
        # A feed that was renamed, moved or copied is known by its block alone.
        own = own or _find(path, [block for each in self._ledger.values() for block in each["blocks"]])
        if own == (start, size) or (entry and start == size):
            return None
        if own is None and entry and entry["blocks"][0][1]:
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


def is_device(path: Path) -> bool:
    """Whether the path is a pipe or a device, such as /dev/stdout, which is written directly."""
    return path.exists() and not path.is_file() and not path.is_dir()


def _lock_for(path: Path) -> Path:
    """Return the lock for jobs that share a feed file. It is kept out of the user's folders."""
    user = os.getuid() if hasattr(os, "getuid") else ""
    return Path(gettempdir(), f"sitecrawler-{user}-feed-{digest(os.fsencode(path.resolve())) % _LOCKS}.lock")


def _header(path: Path, form: FileFormat) -> bytes:
    with path.open("rb") as file:
        return file.readline(_CHUNK) if form.has_header else b""


def _columns(header: bytes, form: FileFormat) -> list[str]:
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
    """Find one of the blocks in the file. The longest is tried first, as a shorter one may be its prefix."""
    if not path.stat().st_size:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for block in sorted(blocks, key=lambda block: -int(block[1])):
            opening, length = bytes.fromhex(block[0]), block[1]
            start = data.find(opening, 0, len(data) - length + len(opening)) if length else -1
            while start >= 0:
                starts_a_line = not start or data[start - 1] in b"\r\n"
                if starts_a_line and _describe(path, (start, start + length)) == block:
                    return start, start + length
                start = data.find(opening, start + 1, len(data) - length + len(opening))
    return None
