"""The text of downloaded documents. Each format's module, and its library, is imported when it is first needed."""

from collections.abc import Iterable
from importlib import import_module
from typing import NamedTuple

from sitecrawler.extract.text import LONGEST_TITLE, fold, plain

# How much of a document is read. A small file can unpack to gigabytes.
MOST_CHARACTERS = 30_000_000
MOST_UNPACKED_BYTES = 100_000_000  # of the parts that hold text; pictures and films are not opened
MOST_TAGS = 4_000_000  # with their attributes; each takes over 100 bytes when parsed
MOST_CELLS = 20_000_000  # the empty ones between values count too

# The module, and its function that takes a path and yields the title and then the text, piece by piece.
_READERS = {
    "pdf": ("pdf", "read_pdf"),
    "docx": ("archives", "read_word"),
    "docm": ("archives", "read_word"),
    "pptx": ("archives", "read_slides"),
    "pptm": ("archives", "read_slides"),
    "ppsx": ("archives", "read_slides"),
    "xlsx": ("workbooks", "read_workbook"),
    "xlsm": ("workbooks", "read_workbook"),
    "xls": ("workbooks", "read_old_workbook"),
    "epub": ("archives", "read_epub"),
}
_OLD_FORMATS = {"doc": "Word", "ppt": "PowerPoint"}


class NoTextError(Exception):
    """The file gives no text. The message says why, and is stored in its row."""


class DocumentText(NamedTuple):
    title: str  # empty unless the file states one
    text: str  # it ends with a newline, as a page's does
    problem: str  # why there is no text; empty if there is some


def has_text(extension: str) -> bool:
    """Whether `read_document` has something to say of such a file. The extension is in lower case, with no dot."""
    return extension in _READERS or extension in _OLD_FORMATS


def read_document(path: str, extension: str) -> DocumentText:
    """Return a file's title and text, or the reason that it has none. No content of the file makes this raise."""
    if extension in _OLD_FORMATS:
        return DocumentText("", "", f"the format of {_OLD_FORMATS[extension]} 2003 and earlier is not read")
    module, function = _READERS[extension]
    pieces = getattr(import_module(f"{__name__}.{module}"), function)(path)
    title = ""
    try:
        title = fold(next(pieces))[:LONGEST_TITLE]
        text = _join(pieces)
    except NoTextError as error:
        return DocumentText(title, "", str(error))
    except Exception as error:  # on a damaged file, the libraries raise errors of every class
        return DocumentText(title, "", f"damaged, or not a .{extension} file: {fold(str(error))[:200]}")
    finally:
        pieces.close()
    return DocumentText(title, text, "" if text else "the file has no text")


def _join(pieces: Iterable[str]) -> str:
    kept, length = [], 0
    for piece in pieces:
        length += len(piece)
        if length > MOST_CHARACTERS:
            raise NoTextError(f"too large: more than {MOST_CHARACTERS:,} characters")
        if piece := plain(piece).rstrip():
            kept.append(f"{piece}\n")
    return "".join(kept)
