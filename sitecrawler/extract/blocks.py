"""A page as a list of blocks. Every text mode is a choice of these blocks and a way to write them."""

import re
from collections.abc import Sequence
from enum import IntEnum, auto
from functools import lru_cache
from itertools import filterfalse
from zlib import crc32

from selectolax.lexbor import LexborNode

# A block's flags: what it is or lies inside. Jobs store them, so a value never changes its meaning.
# They are plain integers because `IntFlag` takes a microsecond for each operation.
HEADING = 1 << 0
TOP_HEADING = 1 << 1  # h1
ITEM = 1 << 2  # li, dt or dd
ROW = 1 << 3  # a whole row of a table of data
CODE = 1 << 4
QUOTE = 1 << 5
IMAGE = 1 << 6  # it has an image, a video or audio, and perhaps no text
CONTROL = 1 << 7  # an option, a text area, or mostly buttons and labels
NAV = 1 << 8
HEADER = 1 << 9
FOOTER = 1 << 10
ASIDE = 1 << 11
MAIN = 1 << 12
ARTICLE = 1 << 13
FORM = 1 << 14
DIALOG = 1 << 15
CALLOUT = 1 << 16  # a note or a warning in a box of its own
DATED = 1 << 17  # it has a `time` element
POPUP = 1 << 18  # its class, and not its role, says that it is a dialog
TAB_LIST = 1 << 19  # a row of tabs; the boxes inside it do not inherit this
MARGINS = NAV | HEADER | FOOTER | ASIDE | DIALOG  # the landmarks around the content

_INHERITED = ~TAB_LIST

HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_FLAGS_OF_TAG = {
    **dict.fromkeys(HEADING_TAGS, HEADING),
    "h1": HEADING | TOP_HEADING,
    **dict.fromkeys(("li", "dt", "dd"), ITEM),
    **dict.fromkeys(("option", "optgroup", "textarea"), CONTROL),
    "blockquote": QUOTE,
    "nav": NAV,
    "header": HEADER,
    "footer": FOOTER,
    "aside": ASIDE,
    "main": MAIN,
    "article": ARTICLE,
    "form": FORM,
    "dialog": DIALOG,
}
_FLAGS_OF_ROLE: dict[str | None, int] = {
    "navigation": NAV,
    "menu": NAV,
    "menubar": NAV,
    "banner": HEADER,
    "contentinfo": FOOTER,
    "complementary": ASIDE,
    "main": MAIN,
    "article": ARTICLE,
    "search": FORM,
    "dialog": DIALOG,
    "alertdialog": DIALOG,
    "tablist": TAB_LIST,
}
_LONGEST_CALLOUT = 40  # blocks
_CALLOUT_TAGS = ("div", "aside", "section", "details", "p")
_FLAGS_OF_CLASS = {
    **dict.fromkeys(
        "admonition admonitionblock theme-admonition callout alert markdown-alert custom-block notecard notices note "
        "tip warning caution important danger starlight-aside confluence-information-macro".split(),
        CALLOUT,
    ),
    **dict.fromkeys("modal modal-dialog modal-content modal-body popup ui-dialog layui-layer".split(), POPUP),
    **dict.fromkeys("tabs nav-tabs tabbed-labels tablist tab-list tab-nav tab-hd tab-title".split(), TAB_LIST),
}
# On these an id is usually an anchor made from the text, which would give each page places of its own.
_TAGS_WITH_LASTING_IDS = frozenset("div li ul nav header footer aside main form table td p".split())
_STATE_CLASS = re.compile(r"active|current|selected|open|expanded|collapsed|first|last|odd|even|^(?:is|has)-|^alt$")
_NUMBER = re.compile(r"[0-9][0-9a-z]*")


class Style(IntEnum):
    """What a stretch of a block's text is."""

    LINK = auto()
    PICTURE = auto()
    MEDIA = auto()
    STRONG = auto()
    EMPHASIS = auto()
    MONOSPACE = auto()
    STRUCK = auto()
    FORMULA = auto()
    CHECKBOX = auto()


# The first of a block's `parts` that a style covers, the one after the last, the style, and its element.
Span = tuple[int, int, Style, LexborNode]


class Box:
    """An element that starts a new line. It holds the page's blocks from `start` up to `end`.

    Its `place` is a hash of its path from the body, such as `div#page > ul.menu > li`. Similar siblings share a place,
    and so do the same parts of a site's template on different pages.
    """

    __slots__ = ("attributes", "end", "flags", "is_numbered", "marker", "node", "parent", "place", "start", "tag")

    def __init__(self, node: LexborNode, tag: str, parent: "Box | None", start: int) -> None:
        self.node = node
        self.tag = tag
        self.parent = parent
        self.start = self.end = start
        self.marker = ""  # the number or letter of an item in an ordered list
        self.attributes = attributes = node.attributes
        if parent is None:
            # The classes of `body` often name the page, so they are no part of a place.
            self.place = self.flags = 0
            self.is_numbered = False  # it is or lies in an item with a marker
            return
        if attributes:
            name, flags = _describe(tag, attributes.get("class"), attributes.get("id"), attributes.get("role"))
        else:
            name, flags = _describe(tag)
        self.place = crc32(name, parent.place)
        self.flags = flags | parent.flags & _INHERITED
        self.is_numbered = parent.is_numbered


class Block:
    """A heading, a paragraph, a line before `<br>`, a row of a table or a piece of code."""

    __slots__ = ("box", "cells", "flags", "follows_break", "images", "link_length", "links", "parts", "spans", "text")

    def __init__(self, box: Box, text: str, follows_break: bool = False) -> None:
        self.box = box
        self.text = text  # white space is folded, except in code
        self.follows_break = follows_break  # a single `<br>` separates it from the block before
        self.flags = box.flags
        self.link_length = 0
        self.links: Sequence[tuple[LexborNode, str]] = ()  # each `a` element, with its text in this block
        self.images: Sequence[str] = ()  # absolute URLs, of video and audio too
        self.parts: Sequence[str] = ()  # the text as the page has it, if there are `spans`
        self.spans: Sequence[Span] = ()
        self.cells: Sequence[Sequence[Block]] = ()  # of a row, one for each column

    @property
    def holder(self) -> Box:
        """Its box, or for a row the table's box, since the boxes inside a data table are dropped from the layout."""
        box = self.box
        while self.cells and box.tag != "table" and box.parent is not None:
            box = box.parent
        return box


def is_callout(box: Box) -> bool:
    """Whether the box is a whole note or warning. Some sites give the same classes to all of a page's content."""
    if not box.flags & CALLOUT or box.parent is None or box.parent.flags & CALLOUT:
        return False
    return box.end - box.start <= _LONGEST_CALLOUT and box.node.css_first("h1") is None


@lru_cache(maxsize=8192)
def _describe(
    tag: str, classes: str | None = None, identifier: str | None = None, role: str | None = None
) -> tuple[bytes, int]:
    """Return an element's step in a `place`, without what varies between a site's pages, and its flags."""
    names = classes.lower().split() if classes else []
    flags = _FLAGS_OF_TAG.get(tag, 0) | _FLAGS_OF_ROLE.get(role, 0)
    for known in _FLAGS_OF_CLASS.keys() & names:
        flags |= _FLAGS_OF_CLASS[known] & (~0 if tag in _CALLOUT_TAGS else ~CALLOUT)
    # Later classes tend to name the page's category, author or state.
    first = next(filterfalse(_STATE_CLASS.search, names), "")
    lasting = identifier if identifier and tag in _TAGS_WITH_LASTING_IDS and first != "section" else ""
    name = _NUMBER.sub("", f"#{lasting}.{first}") if lasting or first else "#."
    return f"/{tag}{name}".encode(), flags
