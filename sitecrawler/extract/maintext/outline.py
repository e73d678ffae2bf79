"""A page as the model sees it: its blocks of text, the groups that they form, and its title."""

import re
from collections.abc import Sequence
from itertools import accumulate, compress

from sitecrawler.extract.blocks import (
    ARTICLE,
    ASIDE,
    CONTROL,
    DIALOG,
    FOOTER,
    HEADER,
    HEADING,
    MAIN,
    NAV,
    TOP_HEADING,
    Block,
    Box,
)
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.layout import Layout
from sitecrawler.extract.maintext.vocabulary import words_of_page
from sitecrawler.extract.text import title_of

_TERM = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_TITLE_SEPARATOR = re.compile(r" [-–—·»] |[|_]")
_LONGEST_TITLE = 250
_LEAST_BESIDE_MENUS = 200  # characters


class Group:
    """Two or more blocks in one element, from `start` up to `end`. Wrappers around the same blocks are one group."""

    __slots__ = ("box", "end", "number", "parent", "start")

    def __init__(self, number: int, start: int, end: int, box: Box, parent: int) -> None:
        self.number, self.start, self.end, self.box = number, start, end, box
        self.parent = parent  # its number; the whole page is number 0, and its own parent


class Outline:
    """The page must have text. `blocks` has those that may be content, and positions count only these."""

    def __init__(self, layout: Layout, dom: Dom, url: str) -> None:
        boxes, blocks = layout.boxes, layout.blocks
        self.signs = words_of_page(url, dom)
        self.is_judged = _worth_judging(blocks)  # for each block of the layout
        self.blocks = list(compress(blocks, self.is_judged))
        positions = list(accumulate(self.is_judged, initial=0))
        self.after_image = {positions[number] for number, block in enumerate(blocks) if not block.text}
        self.boxes = [box for box in boxes if positions[box.end] > positions[box.start]]
        # In UTF-8 a Chinese character weighs about as much as the part of an English word that says the same.
        self.encoded = [block.text.encode() for block in self.blocks]
        self.sizes = list(map(len, self.encoded))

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
        self.homes = [block.holder if block.cells else block.box for block in self.blocks]
        self.group_of_block = [group_of[box] for box in self.homes]
        title = title_of(dom)
        self.site_name = _site_name(title)
        self.title = _find_title(self.blocks, title.lower(), self.site_name)


def _worth_judging(blocks: Sequence[Block]) -> list[bool]:
    """A third of a page's blocks are options and the links of menus. They are content only if nothing else is."""
    judged = [
        block.link_length < len(block.text) - 1
        if block.flags & (NAV | FOOTER)
        else bool(block.text) and block.box.tag != "option"
        for block in blocks
    ]
    if sum([len(block.text) for block in compress(blocks, judged)]) < _LEAST_BESIDE_MENUS:
        return [bool(block.text) for block in blocks]
    return judged


def _site_name(title: str) -> str:
    """Most titles end with the name of the site."""
    parts = _TITLE_SEPARATOR.split(title.lower())
    return parts[-1].strip() if len(parts) > 1 else ""


def _find_title(blocks: Sequence[Block], title: str, site_name: str) -> int | None:
    """Return the position of the block that names the page: one like its `<title>`, or else its first `h1`."""
    terms = set(_TERM.findall(title))
    best, best_score = None, 0.0
    for position, block in enumerate(blocks):
        text, flags = block.text, block.flags
        if len(text) > _LONGEST_TITLE or flags & CONTROL:
            continue
        if not (flags & HEADING or (3 * len(text) > len(title) and not block.link_length and text.lower() in title)):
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
        if flags & (NAV | FOOTER | ASIDE | DIALOG) or (
            flags & (HEADER | MAIN | ARTICLE) == HEADER and text.lower() == site_name
        ):
            score *= 0.3
        if score > best_score:
            best, best_score = position, score
    return best
