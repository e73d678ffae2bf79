"""The elements of a page that a reader can see, each with a count of what it holds."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import HEADING_TAGS, Box
from sitecrawler.extract.text import fold

INLINE_TAGS = frozenset("a span b strong i em small time font abbr code sup sub u label bdi data mark img cite".split())
_UNSEEN = frozenset("script style template noscript iframe svg select textarea datalist canvas br hr -comment".split())
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
# These say what state an element is in, or which record it is, so they differ between the pages of a list.
_PASSING_NAME = re.compile(
    r"\d{3}|^(?:is|has|js|no|not|tag|category|status|ng)[-_]|template|^lazy|^(?:in|outof)-?stock$"
    r"|(?:^|[-_])(?:active|current|selected|first|last|odd|even|alt|sticky|visible|(?:lazy)?loaded|animated?)$",
    re.I,
)
_DEEPEST = 200


class Part:
    """An element. Its counts include its descendants."""

    def __init__(self, node: LexborNode, parent: "Part | None") -> None:
        self.node, self.parent, self.tag = node, parent, node.tag or ""
        self.box: Box = Box(node, self.tag, parent.box if parent else None, 0)
        self.attributes = self.box.attributes
        self.children: list[Part] = []
        self.own_text = ""  # that lies in no child
        self.length = 0  # of its text, where a Chinese character counts as three
        self.texts = 0  # how many elements have text of their own
        self.links = int(self.tag == "a" and "href" in self.attributes)
        self.listed = 0  # how much of its text lies in the linked items of lists within it
        self.images = int(self.tag == "img")
        self.headings = int(self.tag in HEADING_TAGS)

    @cached_property
    def classes(self) -> list[str]:
        """Those that can stand in a selector for every page of a list."""
        return list(filter(is_lasting_name, dict.fromkeys((self.attributes.get("class") or "").split())))

    @property
    def names(self) -> str:
        return f"{self.attributes.get('id') or ''} {self.attributes.get('class') or ''}"

    def wrapped(self) -> list["Part"]:
        """Return it, and the elements within it that each hold all that it does."""
        filled = [child for child in self.children if child.length or child.images]
        return [self, *filled[0].wrapped()] if len(filled) == 1 and not self.own_text else [self]

    def ancestors(self) -> Iterator["Part"]:
        part = self
        while part.parent is not None:
            yield (part := part.parent)

    def walk(self) -> Iterator["Part"]:
        """Yield it and its descendants, in the order of the page."""
        stack = [self]
        while stack:
            yield (part := stack.pop())
            stack += reversed(part.children)


def is_lasting_name(name: str) -> bool:
    return bool(_PLAIN_NAME.fullmatch(name)) and not _PASSING_NAME.search(name)


def parts_of(node: LexborNode, hidden: Mapping[int, LexborNode], parent: Part | None = None, depth: int = 0) -> Part:
    part, texts = Part(node, parent), []
    for child in node.iter(include_text=True):
        if (text := child.text_content) is not None:
            texts.append(text)
        elif child.is_element_node and child.tag not in _UNSEEN and child.mem_id not in hidden and depth < _DEEPEST:
            part.children.append(inner := parts_of(child, hidden, part, depth + 1))
            part.length += inner.length
            part.texts += inner.texts
            part.links += inner.links
            part.listed += inner.length if inner.tag == "li" and inner.links else inner.listed
            part.images += inner.images
            part.headings += inner.headings
    if re.search(r"\w|[$€£¥★]", text := fold(" ".join(texts))):
        part.own_text = text
        part.length += len(text.encode(errors="replace"))
        part.texts += 1
    return part
