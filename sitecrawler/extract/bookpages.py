"""All that a book needs of a stored page, from one parse. This runs in a reader process."""

from typing import NamedTuple

from sitecrawler.extract.blocks import HEADING_TAGS
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.metadata import declared_language
from sitecrawler.extract.modes import PageText
from sitecrawler.extract.navigation import Navigation, read_navigation
from sitecrawler.extract.page import Source, pack, parse_stored
from sitecrawler.extract.splitting import letters_of
from sitecrawler.extract.text import title_of

_FIRST_HEADINGS = 3
_MOST_HEADINGS = 8
_LONGEST_HEADING = 250


class BookPage(NamedTuple):
    navigation: Navigation
    headings: list[tuple[int, str]]  # the level and the text of those that may name the page
    language: str
    packed_text: bytes | None  # if it was asked for


def read_book_page(packed: Source, extraction: Extraction, with_text: bool) -> BookPage | None:
    """Return None for a page of plain text."""
    if not (parsed := parse_stored(packed)):
        return None
    dom, base = parsed
    text = pack(PageText(dom, base, packed.encoding, extraction).chosen()[0].encode()) if with_text else None
    return BookPage(read_navigation(packed, dom, base), _headings(dom, base), declared_language(dom), text)


def _headings(dom: Dom, base: str) -> list[tuple[int, str]]:
    """Return the highest few, and others that the page's `<title>` repeats."""
    title, headings = letters_of(title_of(dom)), list[tuple[int, str]]()
    for element in dom.elements(*HEADING_TAGS):
        letters = letters_of(element.text())
        if 0 < len(letters) <= _LONGEST_HEADING and (len(headings) < _FIRST_HEADINGS or letters in title):
            blocks = TextLayout({}, base).add([element]).blocks
            if text := " ".join(block.text for block in blocks if block.text):
                headings.append((int((element.tag or "")[1]), text))
            if len(headings) == _MOST_HEADINGS:
                break
    return headings
