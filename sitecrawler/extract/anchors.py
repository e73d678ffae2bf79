"""The fragment that leads to each of a page's headings."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import HEADING_TAGS
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.nodes import siblings
from sitecrawler.extract.splitting import letters_of

_NEAR = 10  # headings
_MOST_WRAPPERS = 6


class Anchors:
    """Finds the headings of a page's text among its elements. Ask for them in the order of the text."""

    def __init__(self, dom: Dom) -> None:
        self._headings = [(letters_of(each.text()), each) for each in dom.tree.css(", ".join(HEADING_TAGS))]
        self._positions: dict[tuple[str | None, str], deque[int]] = defaultdict(deque)
        for position, (letters, element) in enumerate(self._headings):
            self._positions[element.tag, letters].append(position)
        self._next = 0

    def of(self, level: int, text: str) -> str:
        """Return the fragment, or nothing if there is none."""
        tag, letters = f"h{level}", letters_of(text)
        equal = self._positions[tag, letters]
        while equal and equal[0] < self._next:
            equal.popleft()
        # The element may have more text, such as a link to edit it.
        near = enumerate(self._headings[self._next : self._next + _NEAR], self._next)
        similar = (position for position, (own, element) in near if element.tag == tag and letters in own)
        if (position := equal[0] if equal else next(similar, None)) is None:
            return ""
        is_top, self._next = level == 1 or not self._next, position + 1
        return _anchor_of(self._headings[position][1], is_top=is_top)


def _anchor_of(heading: LexborNode, *, is_top: bool) -> str:
    """Return the ID of the heading, of a link in it, of its section, or of an empty anchor just before it.

    Any other element that begins with the heading counts too, but not for the top one, where that is the whole page.
    """
    if name := _name_of(heading):
        return name
    inside = heading.css("[id], a[name]")
    for element in inside:
        if any(map(str.isalnum, element.text())) or _before(element) is None:
            return _name_of(element)
    wrappers = list(islice(_begun_by(heading), _MOST_WRAPPERS))
    sections = [each for each in wrappers if each.tag == "section" or "sect" in (each.attrs.get("class") or "")]
    empty = [before for each in (heading, *wrappers) if (before := _before(each)) and not before.text().strip()]
    anchors = [each for before in empty for each in (before, *before.css("a")) if each.tag in ("a", "span")]
    return next(filter(None, map(_name_of, [*sections, *anchors, *inside, *([] if is_top else wrappers)])), "")


def _begun_by(element: LexborNode) -> Iterator[LexborNode]:
    """Yield the elements around it that have no text before it, from the inside out."""
    while (parent := element.parent) is not None and parent.tag != "body":
        if any(each.text().strip() for each in siblings(element, "prev")):
            return
        yield (element := parent)


def _name_of(element: LexborNode) -> str:
    attributes = element.attrs
    return attributes.get("id") or (element.tag == "a" and attributes.get("name")) or ""


def _before(element: LexborNode) -> LexborNode | None:
    return next(siblings(element, "prev"), None)
