"""The text files under `pages/`. Reader processes import this, so it must not import the database."""

import json
import os
from contextlib import suppress
from itertools import count, filterfalse
from typing import Any, NamedTuple

from sitecrawler.errors import cannot_write
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, extract_stored, unpack
from sitecrawler.urls.filenames import long_path, path_in, text_file_name

SET_ASIDE = "replaced"  # the folder for files that the user may have edited, when they have to make way


class OldText(NamedTuple):
    """The text that the job has for a page before the page is read again."""

    name: str | None  # of its file
    packed: bytes
    is_current: bool  # the new arguments change only the fields


def read_again(
    packed: Source, extraction: Extraction, folder: str, key: int, old: OldText
) -> tuple[tuple[Any, ...], bool]:
    """Read a stored page with other arguments, and replace its text file.

    Returns the values of a `job.revising.Revision`, and whether the file was left alone because it was edited.
    """
    page = extract_stored(packed, extraction, old.packed if old.is_current else None)
    text, is_same = unpack(page.packed_text), page.packed_text == old.packed
    name, edited = None, False
    if extension := extraction.extension:
        name = os.path.splitext(old.name)[0] + extension if old.name else text_file_name(packed.url, key, extension)
    old_text = text if is_same else unpack(old.packed)
    if old.name and old.name != name:
        _rename_or_remove(folder, old.name, old_text, name)
    if name and not (is_same and name == old.name):
        found = read_text_file(folder, name)
        edited = not (is_remnant(found, text) or is_remnant(found, old_text))
        if not edited and found != text:
            write_text_file(folder, name, text)
    fields, elements = (json.dumps(value) if value else None for value in (page.fields, page.rows))
    unselected = bool(extraction.select) and not page.select_matched
    return (page.title, name, len(text), fields, elements, unselected, None if is_same else page.packed_text), edited


def _rename_or_remove(folder: str, name: str, text: bytes, new_name: str | None) -> None:
    """Rename an unedited file, or else delete it. On ext4, renaming is much faster than deleting and creating."""
    with suppress(OSError):
        if new_name and not os.path.exists(path_in(folder, new_name)) and read_text_file(folder, name) == text:
            os.rename(path_in(folder, name), path_in(folder, new_name))
            return
    remove_text_file(folder, name, text)


def is_remnant(found: bytes | None, whole: bytes) -> bool:
    """Whether a file is missing, whole, or cut short or zero-filled by a crash. If not, the user has edited it."""
    return found is None or whole.startswith(found.rstrip(b"\0"))


def remove_text_file(folder: str, name: str, text: bytes) -> None:
    """Delete the file if it holds just this text, and the folders that this leaves empty."""
    if read_text_file(folder, name) == text:
        with suppress(OSError):
            os.remove(path_in(folder, name))
            while (name := name.rpartition("/")[0]) != "pages":
                os.rmdir(path_in(folder, name))


def set_aside(folder: str, name: str) -> None:
    """Move a text file or a download to the same place under `SET_ASIDE`, with a number if that name is taken."""
    stem, extension = os.path.splitext(f"{folder}/{SET_ASIDE}/{name.partition('/')[2]}")
    places = (long_path(f"{stem}{f'-{number}' * (number > 1)}{extension}") for number in count(1))
    try:
        source, place = path_in(folder, name), next(filterfalse(os.path.lexists, places))
        os.makedirs(os.path.dirname(place), exist_ok=True)
        os.rename(source, place)
    except OSError as error:
        raise cannot_write(os.path.join(folder, SET_ASIDE), error) from None


def write_text_files(folder: str, texts: list[tuple[str, bytes]]) -> None:
    """Write packed texts under their names."""
    for name, packed in texts:
        write_text_file(folder, name, unpack(packed))


def write_text_file(folder: str, name: str, text: bytes) -> None:
    try:
        path = path_in(folder, name)
        try:
            _write(path, text)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            _write(path, text)
    except OSError as error:
        raise cannot_write(os.path.join(folder, name), error) from None


def read_text_file(folder: str, name: str) -> bytes | None:
    try:
        with open(path_in(folder, name), "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return None


def _write(path: str, text: bytes) -> None:
    # Emptying a file first would make ext4 start writing it to the disk when it is closed.
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags & ~os.O_TRUNC, 0o666)) as file:
        file.write(text)
        file.truncate()
