"""A page's blocks as hashes, from which `content.model` finds what is the page's own."""

import re
from array import array
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from sitecrawler.extract import wording
from sitecrawler.extract.blocks import (
    ARTICLE,
    ASIDE,
    CONTROL,
    DIALOG,
    FOOTER,
    HEADER,
    MAIN,
    NAV,
    TOP_HEADING,
    Block,
    Box,
)
from sitecrawler.policy.urls import target_of

IMAGE_SIZE = 100  # an image weighs as much as this many characters

_LANDMARKS = NAV | HEADER | FOOTER | ASIDE | DIALOG
_MARGIN_NAME = re.compile(
    r"(?:(?:site|page|main|left|right)[-_]?)?(?:footer|foot|sidebar|navbar|navigation|nav|breadcrumbs?)", re.I
)
_GENERATED = re.compile(r"\?|\d(?![\da-zA-Z])|(?:/[^/]*){3}")
_STATIC_FILE = re.compile(r"[^?]*(?:[^\d/]|[a-z]\d|[a-z]-\d{1,2}(?:[.-]\d{1,2})*)\.html?")
_CACHE_BUSTER = re.compile(r"(?<=[?&])(?:(?:_|t|ts|r|rnd|rand|time)=)?(?:1\d{9,12}|0\.\d+)(?=&|$)")
_LONGEST_FACT = 40
_SHORTEST_SENTENCE = 12
_LONGEST_COMPARED_TEXT = 60_000
_EDGE = 8  # clocks and counters stand among a page's first or last blocks
_FEWEST_TIMES_IN_A_TIMETABLE = 3
_NO_DIGITS = str.maketrans("", "", "0123456789")


class Marks(NamedTuple):
    """One value in each column for each block. Blocks in the margins, such as menus and footers, are left out."""

    places: Sequence[int]  # of the block's ancestors; like siblings share a place
    texts: Sequence[int]  # of its text and images, less any clock
    figures: Sequence[int]  # of its words and numbers in any order, less dates and echoes of the address
    wordings: Sequence[int]  # the same without the numbers
    phrases: Sequence[Sequence[int]]  # of its sentences, which other views of the text set in other blocks
    sizes: Sequence[int]  # its characters outside links and controls, and its images
    margin: Sequence[int]  # the `key_of` of each block that was left out
    margin_places: Sequence[int]
    dated: bool  # a line is a date, as on a calendar


def text_hash(text: str, images: Sequence[str] = ()) -> int:
    return crc32(("\n".join([text, *images]) if images else text).encode())


def pictures_of(block: Block) -> Sequence[str]:
    """The block's images, less the timestamps that defeat caches."""
    return block.images and [_CACHE_BUSTER.sub("", image) if "?" in image else image for image in block.images]


def key_of(block: Block) -> int:
    """Names a text in its place, as a site's template is made of."""
    return block.box.place ^ text_hash(wording.steady(block.text), pictures_of(block))


def is_template(block: Block, template: Collection[int]) -> bool:
    """Whether to leave a block out of the main text. A short line, such as "In stock", may be a fact of each page."""
    may_be_a_fact = 0 < len(block.text) <= _LONGEST_FACT and not block.link_length
    return not may_be_a_fact and key_of(block) in template


def size_of(block: Block) -> int:
    if block.flags & CONTROL:
        return 0
    size = len(block.text) - block.link_length
    return (size if size > 0 else 0) + IMAGE_SIZE * len(block.images)


def split_margins(blocks: Sequence[Block]) -> tuple[list[Block], list[Block]]:
    """The blocks of the page's body, and those that its markup puts in a menu, a sidebar or a footer."""
    known: dict[int, bool] = {}
    body: list[Block] = []
    margin: list[Block] = []
    for block in blocks:
        in_margin = known.get(block.box.place)
        if in_margin is None:
            in_margin = _in_margin(block.box, known)
        (margin if in_margin and not block.flags & TOP_HEADING else body).append(block)
    # A missing end tag can put a whole page inside its header.
    return (body, margin) if any(map(size_of, body)) else (list(blocks), [])


def _in_margin(start: Box, known: dict[int, bool]) -> bool:
    unknown: list[Box] = []
    box: Box | None = start
    while box is not None and box.place not in known:
        unknown.append(box)
        box = box.parent
    in_margin = box is not None and known[box.place]
    for box in reversed(unknown):
        flags = box.flags & ~box.parent.flags if box.parent else 0
        if flags & MAIN:
            in_margin = False
        elif flags & _LANDMARKS:
            in_margin = in_margin or not (flags & HEADER and box.flags & (MAIN | ARTICLE))
        elif box.parent and box.attributes and not in_margin:
            in_margin = _names_a_margin(box.attributes.get("id"), box.attributes.get("class")) and box.tag != "section"
        known[box.place] = in_margin
    return in_margin


@lru_cache(maxsize=2048)
def _names_a_margin(*names: str | None) -> bool:
    return any(name and _MARGIN_NAME.fullmatch(name) for name in names)


def marks_of(url: str, body: Sequence[Block], margin: Sequence[Block]) -> Marks:
    lines = [block.text for block in body]
    images = [block.images and pictures_of(block) for block in body]
    texts = list(map(text_hash, lines, images) if any(images) else map(crc32, map(str.encode, lines)))
    for index in {*range(min(_EDGE, len(body))), *range(max(len(body) - _EDGE, 0), len(body))}:
        texts[index] = text_hash(wording.steady(lines[index]), images[index])
    places, sizes = [block.box.place for block in body], list(map(size_of, body))
    return _marks(url, lines, images, places, texts, sizes, margin)


def marks_of_text(url: str, text: str) -> Marks:
    """The marks of a plain text file, whose blocks are its lines."""
    lines = [line for line in (" ".join(line.split()) for line in text.split("\n")) if line]
    texts = list(map(text_hash, lines))
    return _marks(url, lines, [()] * len(lines), [0] * len(lines), texts, list(map(len, lines)), ())


def _marks(
    url: str,
    lines: list[str],
    images: Sequence[Sequence[str]],
    places: list[int],
    texts: list[int],
    sizes: list[int],
    margin: Sequence[Block],
) -> Marks:
    target, dated = target_of(url), False
    figures = wordings = packed = array("I", texts)
    may_be_generated = _GENERATED.search(target) and not _STATIC_FILE.fullmatch(target)
    if may_be_generated and sum(sizes) <= _LONGEST_COMPARED_TEXT:
        figures, wordings, echoes = array("I"), array("I"), wording.echoes_of(url)
        keep_times = sum(map(wording.has_time, lines)) >= _FEWEST_TIMES_IN_A_TIMETABLE
        for line, pictures, text in zip(lines, images, texts, strict=True):
            if len(line) > wording.LONGEST_LINE:
                figures.append(text)
                wordings.append(text_hash(line.translate(_NO_DIGITS), pictures))
                continue
            words, numbers, is_date = wording.words_and_numbers(line, keep_times)
            if dated and not words and len(numbers) == 1 and len(numbers[0]) <= 2:
                numbers = ()  # a week of a month's grid with one day in it
            said = text_hash(" ".join([word for word in words if word not in echoes]), pictures)
            wordings.append(said)
            figures.append(crc32(" ".join([number for number in numbers if number not in echoes]).encode(), said))
            dated = dated or is_date
    phrases: list[Sequence[int]] = [()] * len(lines)
    if not _STATIC_FILE.fullmatch(target.partition("?")[0]):
        budget = _LONGEST_COMPARED_TEXT // 4
        for index, size in enumerate(sizes):
            if size >= _SHORTEST_SENTENCE and budget > 0 and not images[index]:
                phrases[index] = tuple(map(text_hash, wording.phrases(lines[index][:budget])))
                budget -= size
    keys, margin_places = array("I", map(key_of, margin)), array("I", [block.box.place for block in margin])
    return Marks(array("I", places), packed, figures, wordings, phrases, array("I", sizes), keys, margin_places, dated)
