"""Files that are ZIP archives of XML parts, and the text of Word, PowerPoint and EPUB files.

Word and PowerPoint have the same tags for paragraphs, runs and tables. A book's chapters are read as pages are.
"""

import posixpath
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree
from w3lib.encoding import html_to_unicode

from sitecrawler.extract.documents import MOST_TAGS, MOST_UNPACKED_BYTES, NoTextError
from sitecrawler.extract.downloaded import START_BYTES, formats_starting
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, read_page

Element = Any  # lxml has no type hints


_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A text box's copy for old programs, tracked deletions, reading aids above characters, and tab stops.
_LEFT_OUT = ("Fallback", "del", "moveFrom", "rt", "pPr")

_ENCRYPTION = "META-INF/encryption.xml"


class Archive(ZipFile):
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            # Office keeps an encrypted file in the container of its old formats, whatever its extension.
            if "doc" in formats_starting(file.read(START_BYTES)):
                raise NoTextError("encrypted, or in the format of Office 2003 under a newer extension")
        super().__init__(path)
        self.names = frozenset(self.namelist())
        self._unpacked = self._tags = 0

    def part(self, name: str) -> bytes:
        """Return a part's content. Raises `NoTextError` once the parts read so far are too large to parse."""
        size = self.getinfo(name).file_size
        self._unpacked += size
        if self._unpacked > MOST_UNPACKED_BYTES:
            raise NoTextError(f"too large: its text unpacks to more than {MOST_UNPACKED_BYTES // 10**6} MB")
        with self.open(name) as file:
            content = file.read(size)  # no more is unpacked than the size that was stated
        self._tags += content.count(b"<") - content.count(b"</") + content.count(b"=")
        if self._tags > MOST_TAGS:
            raise NoTextError(f"too large: more than {MOST_TAGS:,} tags and attributes")
        return content

    def xml(self, name: str) -> Element:
        return etree.fromstring(self.part(name), etree.XMLParser(resolve_entities=False, remove_comments=True))

    def related(self, name: str, kind: str) -> dict[str, str]:
        """Return the Office parts of one kind that a part refers to, by their IDs. The whole file's name is ""."""
        folder, base = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{base}.rels")
        if listing not in self.names:
            return {}
        return {
            link.get("Id"): _part_name(name, link.get("Target"))
            for link in self.xml(listing).iter("{*}Relationship")
            if link.get("Type", "").endswith(f"/{kind}") and link.get("TargetMode") != "External"
        }

    def office_title(self) -> str:
        names = [name for name in self.related("", "core-properties").values() if name in self.names]
        return self.xml(names[0]).findtext("{*}title", "") if names else ""


def _part_name(name: str, reference: str) -> str:
    """Return the name of the part that a reference in the part `name` points to."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(name), unquote(reference))).lstrip("/")


def read_word(path: str) -> Iterator[str]:
    """Yield the title, then the lines of the body and of the notes. Page headers and footers are left out."""
    with Archive(path) as archive:
        yield archive.office_title()
        [body] = archive.related("", "officeDocument").values()
        notes = [name for kind in ("footnotes", "endnotes") for name in archive.related(body, kind).values()]
        for name in (body, *notes):
            yield from _lines(archive.xml(name))


def read_slides(path: str) -> Iterator[str]:
    """Yield the title, then the lines of each slide, its diagrams and its speaker's notes, in the order of the show."""
    with Archive(path) as archive:
        yield archive.office_title()
        [show] = archive.related("", "officeDocument").values()
        slides = archive.related(show, "slide")
        for entry in archive.xml(show).iterfind("{*}sldIdLst/{*}sldId"):
            [slide] = [slides[value] for key, value in entry.items() if key.endswith("}id")]
            more = [name for kind in ("diagramData", "notesSlide") for name in archive.related(slide, kind).values()]
            for name in (slide, *more):
                yield from _lines(archive.xml(name))


def _lines(parent: Element) -> Iterator[str]:
    """Yield a line for each paragraph, and one for each row of a table with tabs between its cells."""
    for element in parent.iterchildren("{*}*"):
        name = _name_of(element)
        if name == "p":
            yield "".join(_runs(element))
        elif name == "tr":
            yield "\t".join(" ".join(" ".join(_lines(cell)).split()) for cell in _cells(element))
        elif name not in _LEFT_OUT:
            yield from _lines(element)


def _cells(row: Element) -> Iterator[Element]:
    for element in row.iterchildren("{*}*"):
        yield from [element] if _name_of(element) == "tc" else _cells(element)


def _runs(parent: Element) -> Iterator[str]:
    for element in parent.iterchildren("{*}*"):
        name = _name_of(element)
        if name == "t":
            yield element.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "txbxContent":
            yield "\n".join([*_lines(element), ""])
        elif name not in _LEFT_OUT and element.get("type") != "slidenum":
            yield from _runs(element)


def _name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def read_epub(path: str) -> Iterator[str]:
    """Yield the title, then the text of each chapter in reading order."""
    with Archive(path) as archive:
        name = archive.xml("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
        package = archive.xml(name)
        yield package.findtext(".//{*}title", "")
        items = {item.get("id"): item for item in package.iter("{*}item")}
        spine = [items.get(entry.get("idref")) for entry in package.iter("{*}itemref")]
        chapters = [
            _part_name(name, item.get("href"))
            for item in spine
            if item is not None and "html" in item.get("media-type")
        ]
        if not _encrypted_parts(archive).isdisjoint(chapters):
            raise NoTextError("encrypted: it is protected against copying")
        for chapter in chapters:
            body = archive.part(chapter)
            encoding = html_to_unicode(None, body)[0]
            yield read_page(Source("http://book.invalid/", body, encoding, "application/xhtml+xml"), Extraction()).text


def _encrypted_parts(archive: Archive) -> set[str]:
    """Return the names of the encrypted parts. Many books that are free to read encrypt only their fonts."""
    if _ENCRYPTION not in archive.names:
        return set()
    return {_part_name("", part.get("URI", "")) for part in archive.xml(_ENCRYPTION).iter("{*}CipherReference")}
