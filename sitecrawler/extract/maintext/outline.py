"""A page as the model sees it: its blocks of text, their groups, its title, and the words that have weights."""

import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, compress, pairwise
from urllib.parse import urlsplit

from sitecrawler.extract.blocks import (
    ARTICLE,
    CONTROL,
    DATED,
    FOOTER,
    HEADER,
    HEADING,
    MAIN,
    MARGINS,
    NAV,
    TOP_HEADING,
    Block,
    Box,
)
from sitecrawler.extract.dates import has_a_date
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.hashes import key_of
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.maintext.cues import CHINESE_WORD, ENGLISH
from sitecrawler.extract.text import title_of

_TERM = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_TITLE_SEPARATOR = re.compile(r" [-–—·»] |[|_]")
_LONGEST_TITLE = 250
_LONGEST_DATELINE = 120  # characters
SHORTEST_LEAD = 90  # bytes
_SENTENCE_ENDS = frozenset('.。!?！？”")）')
_LEAST_BESIDE_MENUS = 200  # characters

_WORD_OF_A_NAME = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_WORD = re.compile(r"[^\W\d_]+|[©|»>:?$€£%]")
_ASCII_WORD = re.compile(r"[a-z]+|[|>:?$%]")  # the same, in half the time
_LONGEST_NAME = 200
OPENING = 48  # characters


class Group:
    """Two or more blocks in one element, from `start` up to `end`. Wrappers around the same blocks are one group."""

    __slots__ = ("box", "end", "number", "parent", "start")

    def __init__(self, number: int, start: int, end: int, box: Box, parent: int) -> None:
        self.number, self.start, self.end, self.box = number, start, end, box
        self.parent = parent  # its number; the whole page is number 0, and its own parent


class Outline:
    """The page must have text. `blocks` has those that may be content, and positions count only these."""

    def __init__(
        self, layout: TextLayout, dom: Dom, url: str, template: Collection[int] = (), is_candidate: Sequence[bool] = ()
    ) -> None:
        boxes, blocks = layout.boxes, layout.blocks
        self.path = urlsplit(url).path.lower().strip("/")
        self.kind_words = _words_of_page(self.path, dom)
        self.is_candidate = is_candidate or _candidates(blocks)  # for each block of the layout
        self.blocks = list(compress(blocks, self.is_candidate))
        self._positions = positions = running_sums(self.is_candidate)
        self.after_image = {positions[number] for number, block in enumerate(blocks) if not block.text}
        self.boxes = [box for box in boxes if positions[box.end] > positions[box.start]]
        # In UTF-8 a Chinese character weighs about as much as the part of an English word that says the same.
        self.sizes = [len(block.text.encode()) for block in self.blocks]

        self.groups = [Group(0, 0, len(self.blocks), boxes[0], 0)]
        group_of: dict[Box | None, Group] = {None: self.groups[0]}
        for box in self.boxes:
            group, start, end = group_of[box.parent], positions[box.start], positions[box.end]
            if end - start == group.end - group.start:
                group.box = box
            elif end - start > 1:
                group = Group(len(self.groups), start, end, box, group.number)
                self.groups.append(group)
            group_of[box] = group
        self.holders = [block.holder if block.cells else block.box for block in self.blocks]
        self.group_of_block = [group_of[box] for box in self.holders]
        title = title_of(dom)
        self._site_name, self._template = _site_name(title), template
        self.title = _find_title(self, title.lower())
        self.lead = _find_lead(self)

    def is_banner(self, block: Block) -> bool:
        """Whether the block may be the site's name: the `<title>` ends with it, or most pages have this heading."""
        return block.text.lower() == self._site_name or bool(block.flags & HEADING and key_of(block) in self._template)

    def extent(self, box: Box) -> range:
        """Return the positions of the blocks in one of `boxes`."""
        return range(self._positions[box.start], self._positions[box.end])

    @cached_property
    def _starts(self) -> list[int]:
        return [self._positions[box.start] for box in self.boxes]

    def boxes_starting_in(self, extent: range) -> list[Box]:
        return self.boxes[bisect_left(self._starts, extent.start) : bisect_left(self._starts, extent.stop)]


def _candidates(blocks: Sequence[Block]) -> list[bool]:
    """Return whether each block may be content.

    A third of a page's blocks are menu links, which are content only if nothing else is.
    """
    candidates = [
        block.link_length < len(block.text) - 1 if block.flags & (NAV | FOOTER) else bool(block.text)
        for block in blocks
    ]
    if sum([len(block.text) for block in compress(blocks, candidates)]) < _LEAST_BESIDE_MENUS:
        return [bool(block.text) for block in blocks]
    return candidates


def _site_name(title: str) -> str:
    """Most titles end with the name of the site."""
    parts = _TITLE_SEPARATOR.split(title.lower())
    return parts[-1].strip() if len(parts) > 1 else ""


def _find_title(page: Outline, title: str) -> int | None:
    """Return the position of the block that names the page: one like its `<title>`, or else its first `h1`."""
    terms = set(_TERM.findall(title))
    lengths = range(len(title) // 3 + 1, len(title) + 1)  # of a block that is no heading
    best, best_score = None, 0.0
    top_headings = [*{block.box: None for block in page.blocks if block.flags & TOP_HEADING}]
    for position, block in enumerate(page.blocks):
        text, flags = block.text, block.flags
        if not (flags & HEADING or (len(text) in lengths and not block.link_length and text.lower() in title)):
            continue
        if len(text) > _LONGEST_TITLE or flags & CONTROL:
            continue
        own = set(_TERM.findall(text.lower()))
        shared = len(own & terms)
        score = shared * shared / (len(own) * len(terms)) if shared else 0.0
        if flags & TOP_HEADING:
            score += 0.15 if block.link_length else 0.5  # a linked one is often the site's name
        elif 4 * shared < 3 * len(own) or score < 0.2:
            continue
        elif not flags & HEADING:
            score *= 0.6
        is_in_site_header = flags & (HEADER | MAIN | ARTICLE) == HEADER
        has_a_rival = len(top_headings) > 1 and block.box is top_headings[0]
        if flags & MARGINS & ~HEADER or (
            (is_in_site_header or block.link_length or has_a_rival) and page.is_banner(block)
        ):
            score *= 0.3
        if score > best_score:
            best, best_score = position, score
    return best


def _find_lead(page: Outline) -> int:
    """Return the position of the first paragraph of prose below the title, or else of the title."""
    title = page.title or 0
    for position in range(title + 1, len(page.blocks)):
        block = page.blocks[position]
        if page.sizes[position] >= SHORTEST_LEAD and 3 * block.link_length < len(block.text) and is_sentence(block):
            return position
    return title


def is_dateline(block: Block) -> bool:
    return len(block.text) <= _LONGEST_DATELINE and bool(block.flags & DATED or has_a_date(block.text))


def is_sentence(block: Block) -> bool:
    """Whether the block ends as a sentence does, and is not cut short as a teaser is."""
    return block.text[-1] in _SENTENCE_ENDS and block.text[-2:] != ".."


def is_mostly_links(block: Block) -> bool:
    return 2 * block.link_length > len(block.text)


def is_named(box: Box, words: frozenset[str]) -> bool:
    """Whether the box has one of these words in its classes, its ID or its role."""
    return bool(box.attributes) and not words.isdisjoint(words_of_box(box))


def words_of_box(box: Box) -> list[str]:
    get = box.attributes.get
    return words_of_element(box.tag, get("class"), get("id"), get("role"), get("itemprop"))


@lru_cache(maxsize=8192)
def words_of_element(tag: str, *names: str | None) -> list[str]:
    """Return the tag, the words in the values of some attributes, and each pair of those words."""
    text = " ".join([name or "" for name in names])[-_LONGEST_NAME:]
    words = [word.lower() for word in _WORD_OF_A_NAME.findall(text)]
    return list(dict.fromkeys([f"<{tag}>", *words, *map("-".join, pairwise(words))]))


def _words_of_page(path: str, dom: Dom) -> list[str]:
    """Return the words in a page's path and Open Graph type that suggest its kind."""
    metas = [meta.attributes for meta in dom.elements("meta")]
    types = [meta.get("content") for meta in metas if meta.get("property") == "og:type"]
    return [
        *[f"/{word}" for word in re.findall("[a-z]+", path)],
        f"folders:{path.count('/') if path else None}",
        f"hyphens:{min(path.count('-'), 5)}",
        f"type:{types[0] if types else None}",
    ]


def words_of_block(text: str) -> list[str]:
    """Return a block's first few words, which are enough to recognise boilerplate."""
    opening = text[:OPENING]
    if opening.isascii():
        return _ASCII_WORD.findall(opening.lower())
    return _WORD.findall(opening.lower()) + [ENGLISH[chinese] for chinese in CHINESE_WORD.findall(opening)]


def running_sums(values: Sequence[int]) -> list[int]:
    """Return sums such that the values from `start` up to `end` add up to `sums[end] - sums[start]`."""
    return [0, *accumulate(values)]
