"""Where two versions of a page differ. This runs in a reader process.

It serves twice: what differs between two fetches is noise, and a page has changed if it differs anywhere else.
"""

import pickle
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from sitecrawler.content.addresses import address_of
from sitecrawler.extract.blocks import MARGINS, TOP_HEADING, Block, Box
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.hashes import EMBEDDED, TITLE, embedded_in, key_of, pictures_of, positions, size_of, text_hash
from sitecrawler.extract.links import link_resolver
from sitecrawler.extract.modes import PageText
from sitecrawler.extract.page import Page, Source, decode_stored, parse_stored, read_with_blocks
from sitecrawler.extract.styles.linked import LinkedSheets, sheets_frame
from sitecrawler.extract.text import title_of

# An age is a clock that moves too slowly for two fetches to show it. Within a sentence it is a fact like any other.
_AGE = re.compile(
    r"\b(?:\d+|an?) ?(?:sec|min|h|d|w|mo|y)\w*\.?(?:,? \d+ \w+)? ago\b|just now"
    r"|\d+ ?(?:秒|分钟|小时|天|周|个月|年)前|刚刚|\b(?:vor|il y a|hace) \d+ \w+"
)
_NUMBER = re.compile(r"(\d[\d,.:]*)")
_ORDER = 3  # the spot of a page whose paragraphs have changed places
_LARGEST_ROTATING_TEXT = 600


class Differences(NamedTuple):
    spots: set[int]  # each names a number within a line, a line, or a list of links, in the same way on similar pages
    shared: set[int]  # those of the spots that a page's views have too: numbers, and the lines of its margins
    blocks: set[int]  # the `positions` of the lines that differ
    is_other_page: bool  # most of the text differs, as on a page that is drawn at random
    in_numbers_of_a_list: bool  # only numbers beside links differ, as those of visits to the linked pages would


class _Line(NamedTuple):
    place: int
    position: int
    text: str
    targets: tuple[str, ...]  # its pictures, and where its links lead
    size: int  # outside links
    in_margin: bool = False
    in_core: bool = True  # it is beside the page's own heading and text
    is_furniture: bool = False  # it is template, and cannot be a fact about the page, such as "In stock"

    @property
    def says(self) -> tuple[str, tuple[str, ...]]:
        return self.text, self.targets

    @property
    def spot(self) -> int:
        return self.position if self.size else self.place


def read_new_version(
    source: Source,
    extraction: Extraction,
    noise: Collection[int],
    sheets: LinkedSheets | None,
    stored_digests: tuple[int | None, int | None],
    template: Collection[int],
) -> Page:
    """Read a page that the job has. If it may have changed, add the `lines` that spare `compare` a second parse."""
    page, parsed = read_with_blocks(source, extraction, noise, sheets)
    if parsed is None or (page.digest, page.links_digest) == stored_digests:
        return page
    return page._replace(lines=pickle.dumps(_lines_in(parsed, template)))


def compare(old: Source, new: Source, template: Collection[int], new_lines: bytes | None = None) -> Differences:
    """Both bodies are packed. Changes to the site's template, such as to a box of recent posts, are left out."""
    if not sheets_frame(old.body):  # it may have been saved without its style sheets, which is no change
        old = old._replace(body=sheets_frame(new.body) + old.body)
    before, after = _lines_of(old, template), pickle.loads(new_lines) if new_lines else _lines_of(new, template)
    furniture = _furniture(before) | _furniture(after)
    gone, come = _lacking(before, after, furniture), _lacking(after, before, furniture)
    counters: dict[tuple[int, str], list[_Line]] = {}
    for line in gone:
        counters.setdefault((line.place, _NUMBER.sub("0", line.text)), []).append(line)
    spots, others = set(), []
    for line in come:
        if twins := counters.get((line.place, _NUMBER.sub("0", line.text))):
            spots |= _spots_between(twins.pop(0), line)
        else:
            others.append(line)
    others += [line for lines in counters.values() for line in lines]
    shared = spots | {line.spot for line in others if line.in_margin}
    spots |= {line.spot for line in others}
    # A site shuffles its lists of links at will, but not its paragraphs.
    if not spots and _paragraphs(before, furniture) != _paragraphs(after, furniture):
        spots = {_ORDER}
    rotating, whole = (sum(line.size for line in lines if not line.in_margin) for lines in (others, before + after))
    is_other_page = rotating > 2 * _LARGEST_ROTATING_TEXT and 2 * rotating > whole
    is_list = not others and sum(bool(line.targets) and not line.in_margin for line in after) > 2
    return Differences(spots, shared, {line.position for line in gone + come}, is_other_page, is_list)


def _paragraphs(lines: list[_Line], furniture: set[int]) -> list[str]:
    return [line.text for line in lines if line.size and line.place not in furniture]


def _lacking(lines: list[_Line], others: list[_Line], furniture: set[int]) -> list[_Line]:
    """The lines that the others lack. A link that every page has, such as "Price list", may still lead elsewhere."""
    left, texts, lacking = Counter(line.says for line in others), {line.text for line in others}, []
    for line in lines:
        left[line.says] -= 1
        if left[line.says] < 0 and (line.place not in furniture or (line.in_core and line.text in texts)):
            lacking.append(line)
    return lacking


def is_noise(old: str, new: str, position: int, noise: Collection[int]) -> bool:
    """Whether two texts of the block at one of a page's `positions` differ only in noisy spots."""
    if _NUMBER.sub("0", old) != _NUMBER.sub("0", new):
        return position in noise
    return _spots_between(*(_Line(position % 2**32, position, text, (), 0) for text in (old, new))) <= set(noise)


def _spots_between(old: _Line, new: _Line) -> set[int]:
    """Name each number that differs by its cell and by the words on both sides."""
    spots = {text_hash("targets") ^ new.place} if old.targets != new.targets else set()
    for column, cells in enumerate(zip(old.text.split("\t"), new.text.split("\t"), strict=True)):
        before, after = map(_NUMBER.split, cells)
        for n in range(1, len(after), 2):
            if before[n] != after[n]:
                spots.add(text_hash(f"{column} {after[n - 1].split()[-1:]} {after[n + 1].split()[:1]}") ^ new.place)
    return spots


def _lines_of(source: Source, template: Collection[int]) -> list[_Line]:
    if (parsed := parse_stored(source)) is None:
        texts = decode_stored(source).splitlines()
        return [_Line(0, number << 32, text, (), len(text)) for number, text in enumerate(texts)]
    return _lines_in(PageText(*parsed, source.encoding, Extraction()), template)


def _lines_in(page: PageText, template: Collection[int]) -> list[_Line]:
    blocks, embedded, url_of = page.whole.blocks, embedded_in(page.dom), link_resolver(page.base, page.encoding)
    named, core = positions([block.box.place for block in blocks] + [EMBEDDED] * len(embedded)), _core(blocks, template)
    lines = [_Line(TITLE, TITLE, title_of(page.dom), (), 1)]
    for n, block in enumerate(blocks):
        text = block.text if block.text.endswith((".", "。", "!", "?")) and size_of(block) else _AGE.sub("", block.text)
        links = (url_of(link.attrs.get("href") or "") for link, _ in block.links)
        targets = (*pictures_of(block), *map(_without_tokens, filter(None, links)))
        in_margin = bool(block.flags & MARGINS)
        in_core = n in core and not in_margin
        is_furniture = key_of(block) in template and (not in_core or bool(block.links))
        lines.append(_Line(block.box.place, named[n], text, targets, size_of(block), in_margin, in_core, is_furniture))
    return lines + [
        _Line(EMBEDDED, name, "", (each,), 1) for name, each in zip(named[len(blocks) :], embedded, strict=True)
    ]


@lru_cache(maxsize=2000)  # most links are those of menus
def _without_tokens(url: str) -> str:
    """A token in a query belongs to a session or to a form, and outlasts two fetches."""
    address = address_of(url)
    kept = [pair for pair in address.parameters.items() if pair[1] not in address.tokens]
    return f"{address.site} {address.segments} {kept}"


def _furniture(lines: list[_Line]) -> set[int]:
    """The places in which two thirds of the lines are furniture."""
    some = Counter(line.place for line in lines if line.is_furniture)
    return {place for place, count in Counter(line.place for line in lines).items() if 3 * some[place] >= 2 * count}


def _core(blocks: Sequence[Block], template: Collection[int]) -> range:
    """The blocks within the smallest element that holds the page's top heading and its longest own block."""
    own = [n for n, block in enumerate(blocks) if key_of(block) not in template and not block.flags & MARGINS]
    if not own:
        return range(len(blocks))
    longest = max(own, key=lambda n: size_of(blocks[n]))
    heading = next((n for n in own if blocks[n].flags & TOP_HEADING), longest)
    box: Box = blocks[longest].holder.parent or blocks[longest].holder
    while box.parent is not None and not box.start <= heading < box.end:
        box = box.parent
    return range(box.start, box.end)
