"""What is read from a downloaded file: its digest, its format and its text."""

import hashlib
import mmap
import os
import re
from contextlib import suppress

from sitecrawler.extract.documents import DocumentText, has_text, read_document
from sitecrawler.extract.signatures import START_BYTES, formats_starting
from sitecrawler.urls.parts import digest

# The member or the stream that only this one of Office's formats has. Both containers list them uncompressed.
_MAIN_PARTS = {
    "docx": rb"PK\x01\x02.{42}word/",
    "xlsx": rb"PK\x01\x02.{42}xl/",
    "pptx": rb"PK\x01\x02.{42}ppt/",
    "doc": "WordDocument\0".encode("utf-16-le"),
    "xls": "Workbook\0".encode("utf-16-le"),
    "ppt": "PowerPoint Document\0".encode("utf-16-le"),
}


def digest_of_file(path: str) -> int | None:
    """None if there is no file to read."""
    with suppress(OSError), open(path, "rb") as file:
        return digest(hashlib.file_digest(file, "sha256").digest())
    return None


def format_of_file(path: str) -> str:
    """The extension that the content calls for, or "" if it does not tell."""
    with open(path, "rb") as file:
        possible = formats_starting(file.read(START_BYTES))
        if len(possible) < 2:
            return "".join(possible)
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            # A document's own parts are listed before those of one that is embedded in it.
            places = {
                match.start(): name for name in possible if (match := re.search(_MAIN_PARTS[name], content, re.S))
            }
    return places[min(places)] if places else ""


def text_of_file(path: str, extension: str) -> DocumentText:
    """The title, the text, and why there is none where there should be."""
    return read_document(path, extension) if has_text(extension) else DocumentText("", "", "")


def put_on_disk(draft: str, path: str, name: str) -> None:
    """Move a whole file to `path`, where it may already be, to outlast a power cut. `name` is the path in the job."""
    with open(draft, "rb+" if os.name == "nt" else "rb") as file:
        os.fsync(file.fileno())
    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.replace(draft, path)
    # The name is in its folder, which may be new as well. Windows and some file systems cannot sync a folder.
    for _ in name.split("/"):
        path = os.path.dirname(path)
        with suppress(OSError):
            folder = os.open(path, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
