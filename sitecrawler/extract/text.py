"""Plain text: tidying a string, and writing blocks one to a line."""

import re
from collections.abc import Iterable

from sitecrawler.extract.blocks import Block, Box
from sitecrawler.extract.dom import Dom

LONGEST_TITLE = 1000

# A soft hyphen would split its word.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\ufeff\ufffe\uffff]")
# A lone private-use character, which only the site's icon font draws.
_ICON = re.compile(r"[\ue000-\uf8ff](?<!\S.)(?![\ue000-\uf8ff])")


def fold(text: str) -> str:
    """Return the text on one line, with single spaces and no control characters."""
    text = text.strip()
    if "  " not in text and text.isprintable():
        return text
    if (text := " ".join(text.split())).isprintable():
        return text
    text = _CONTROL.sub("", text.encode("utf-8", "replace").decode())
    return " ".join(_ICON.sub("", text).split()).strip("\u200b ")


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
