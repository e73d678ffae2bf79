"""The text of Word and PowerPoint files. Their XML has the same names for paragraphs, runs and tables."""

from collections.abc import Iterator

from sitecrawler.extract.documents.archives import Archive, Element

_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A text box's copy for old programs, tracked deletions, reading aids above characters, and tab stops.
_LEFT_OUT = ("Fallback", "del", "moveFrom", "rt", "pPr")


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
        elif name in _SIGNS:
            yield _SIGNS[name]
        elif name == "txbxContent":
            yield "\n".join([*_lines(element), ""])
        elif name not in _LEFT_OUT and element.get("type") != "slidenum":
            yield from _runs(element)


def _name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]
