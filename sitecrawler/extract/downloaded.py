"""A downloaded file: its digest, its real format whatever the server says, and saving it durably."""

import hashlib
import mmap
import os
import re
from contextlib import suppress

from sitecrawler.urls.parts import digest

START_BYTES = 128  # enough for each signature

_ZIP = rb"PK\x03\x04.{26}"  # then comes the name of the first member
_FORMATS = {
    rb"\s*(?:\xef\xbb\xbf\s*)*%PDF-\d": ("pdf",),  # a script may have printed a blank line first
    _ZIP + rb"mimetypeapplication/epub": ("epub",),
    _ZIP + rb"mimetypeapplication/vnd.oasis.opendocument.text": ("odt",),
    _ZIP + rb"mimetypeapplication/vnd.oasis.opendocument.spreadsheet": ("ods",),
    _ZIP + rb"mimetypeapplication/vnd.oasis.opendocument.presentation": ("odp",),
    _ZIP + rb"(?:\[Content_Types]|(?:_rels|docProps|customXml|word|xl|ppt)/)": ("docx", "xlsx", "pptx"),
    _ZIP: ("zip",),
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": ("doc", "xls", "ppt"),
}
_SIGNATURES = [(re.compile(signature, re.S), extensions) for signature, extensions in _FORMATS.items()]

# The member or the stream that only this one of Office's formats has. Both containers list them uncompressed.
_MAIN_PARTS = {
    "docx": rb"PK\x01\x02.{42}word/",
    "xlsx": rb"PK\x01\x02.{42}xl/",
    "pptx": rb"PK\x01\x02.{42}ppt/",
    "doc": "WordDocument\0".encode("utf-16-le"),
    "xls": "Workbook\0".encode("utf-16-le"),
    "ppt": "PowerPoint Document\0".encode("utf-16-le"),
}


def formats_starting(start: bytes) -> tuple[str, ...]:
    """The extensions that a file with this start may have. Office's formats differ only further on."""
    return next((extensions for signature, extensions in _SIGNATURES if signature.match(start)), ())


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
            found = [(at.start(), name) for name in possible if (at := re.search(_MAIN_PARTS[name], content, re.S))]
    return min(found)[1] if found else ""


def put_on_disk(draft: str, path: str, name: str) -> None:
    """Move a complete file to `path` and sync it, so that it outlasts a power cut. `name` is its path in the job.

    `draft` may be `path` itself.
    """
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
