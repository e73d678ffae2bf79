"""Plain text: tidying a string, and writing blocks one to a line."""

import re
from collections.abc import Iterable

from sitecrawler.extract.blocks import Block, Box
from sitecrawler.extract.dom import Dom

# A soft hyphen would split its word.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\ufeff\ufffe\uffff]")
_ICON = re.compile(
    r"[\ue000-\uf8ff](?<!\S.)(?![\ue000-\uf8ff])"
)  # a private character, which only the site's font draws
_TO_SPACE = bytes.maketrans(b"\t\n\x0b\x0c\r", b"     ")
_ASCII_CONTROLS = bytes([*range(9), *range(14, 32), 127])
_SPACES = re.compile(rb"  +")


def fold(text: str) -> str:
    """Return the text on one line, with single spaces and no control characters."""
    # Bytes are several times as fast as `str.split`, and ASCII has nearly all the white space of a page.
    data = text.encode("utf-8", "replace").translate(_TO_SPACE, _ASCII_CONTROLS).strip()
    text = (_SPACES.sub(b" ", data) if data.find(b"  ") > 0 else data).decode()
    if text.isascii() or text.isprintable():
        return text
    return " ".join(_ICON.sub("", _CONTROL.sub("", text)).split()).strip("\u200b ")


def plain(text: str) -> str:
    return _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def title_of(dom: Dom) -> str:
    for element in dom.elements("title"):
        if element.parent is not None and element.parent.tag in ("head", "body"):
            return fold(element.text())
    return ""


def write_text(blocks: Iterable[Block]) -> str:
    """Write one line for each block, with tabs between the cells of a row and numbers before numbered items."""
    seen: set[Box] = set()
    return "\n".join(
        [_numbers(block, seen) + block.text if block.box.is_numbered else block.text for block in blocks if block.text]
    )


def _numbers(block: Block, seen: set[Box]) -> str:
    """Return the markers of the items that start with this block."""
    markers = ""
    box: Box | None = block.box
    while box is not None and box.is_numbered and box not in seen:
        seen.add(box)
        if box.marker:
            markers = f"{box.marker} {markers}"
        box = box.parent
    return markers
