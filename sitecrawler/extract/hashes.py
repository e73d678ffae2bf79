"""A page's content as hashes, by which the `content` package compares pages without holding their text."""

import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import compress
from operator import xor
from typing import NamedTuple
from urllib.parse import unquote_plus
from zlib import crc32

from sitecrawler.extract.blocks import CONTROL, DIALOG, FOOTER, NAV, Block
from sitecrawler.extract.dates import without_dates
from sitecrawler.extract.dom import Dom
from sitecrawler.urls.parts import target_of

IMAGE_SIZE = 100  # a picture or a video weighs as much as this many characters
LONGEST_FACT = 200  # characters; a longer block is prose, which no server makes up from the URL
TITLE, EMBEDDED = 1, 2  # the places given to the title and to embedded URLs
_MOST_BLOCKS = 400  # of a longer page, those at both ends are compared
_MOST_PROSE = 50_000  # characters
_SHORT_LINE = 40  # bytes, in which Chinese and English say about as much
_PHRASE_WORDS = 6
_BREAK = "xqzx"  # a word that no text has, which stands between two blocks
_IS_TAKEN = bytes(byte % 4 == 0 for byte in range(256))  # one phrase in four

_TIME = re.compile(r"\d\d?:\d\d(?::\d\d)?")
_DAYS_OF_A_WEEK = re.compile(r"\s*(?:[1-3]?\d(?:\s+|$)){1,8}")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_UNSPACED = re.compile(r"([\u0e00-\u0e7f\u3040-\u9fff])")
_ONLY_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256)).lower()
_BACKGROUND = re.compile(r"url\(([^)]*)\)", re.I)
_CACHE_BUSTER = re.compile(r"(?<=[?&])(?:(?:_|t|ts|r|rnd|rand|time)=)?(?:1\d{9,12}|0\.\d+)(?=&|$)")


class PageHashes(NamedTuple):
    """The hashes of one page.

    The first five have one value for each block. The title and what the page embeds count as blocks too.
    """

    places: Sequence[int]  # see `Box`
    texts: Sequence[int]  # of its text and pictures
    facts: Sequence[int]  # the same without dates and without the words of the page's URL; 0 if nothing is left
    sizes: Sequence[int]  # its characters outside links and controls, and its pictures; negative if it is all links
    in_menu: Sequence[int]  # whether its markup puts it in a menu, a footer or a dialog
    phrases: Sequence[int]  # a sample of its six-word shingles, which are the same in any layout
    echoes: Sequence[int]  # further phrases, which repeat words of the URL
    has_date: bool
    rest: int  # a hash of the blocks in the middle of a long page, which have no values of their own


def text_hash(text: str, images: Sequence[str] = ()) -> int:
    return crc32(("\n".join([text, *images]) if images else text).encode())


def pictures_of(block: Block) -> Sequence[str]:
    """The block's images, less the timestamps that defeat caches."""
    return block.images and [_CACHE_BUSTER.sub("", image) if "?" in image else image for image in block.images]


def embedded_in(dom: Dom) -> list[str]:
    """The frames, objects and background pictures that a page shows, as it writes their addresses."""
    sources = [element.attrs.get("src") or element.attrs.get("data") for element in dom.elements("iframe", "object")]
    styles = (element.attrs.get("style") or "" for element in dom.tree.css("[style*='url(']"))
    return [_CACHE_BUSTER.sub("", each) for each in (*sources, *_BACKGROUND.findall(" ".join(styles))) if each]


def key_of(block: Block) -> int:
    """Hash a block's text together with its place. A site's template is a set of these keys."""
    return block.box.place ^ text_hash(block.text, pictures_of(block))


def is_template(block: Block, template: Collection[int]) -> bool:
    """Whether to leave a block out of the main text. A short line, such as "In stock", may be a fact of each page."""
    may_be_a_fact = 0 < len(block.text.encode()) <= _SHORT_LINE and not block.link_length
    return not may_be_a_fact and key_of(block) in template


def size_of(block: Block) -> int:
    """The characters that a block has outside links and controls, with the weight of its pictures."""
    if block.flags & CONTROL:
        return 0
    size = len(block.text) - block.link_length
    return (size if size > 0 else 0) + IMAGE_SIZE * len(block.images)


def positions(places: Sequence[int]) -> list[int]:
    """Return an ID for each block, made of its place, its rank among the blocks of that place, and their number."""
    counts, ranks, named = Counter(places), Counter[int](), []
    for place in places:
        ranks[place] += 1
        named.append(place + (ranks[place] << 32) + (counts[place] << 48))
    return named


def hash_page(
    url: str, title: str, blocks: Sequence[Block], embedded: Sequence[str], noise: Collection[int]
) -> PageHashes:
    """Hash an HTML page, leaving out the blocks whose `positions` are in `noise`."""
    if noise:
        named = positions([block.box.place for block in blocks] + [EMBEDDED] * len(embedded))
        embedded = [each for each, name in zip(embedded, named[len(blocks) :], strict=True) if name not in noise]
        blocks = [block for block, name in zip(blocks, named, strict=False) if name not in noise]
    prose = [block.text for block in blocks if 3 * block.link_length < len(block.text) and not block.flags & CONTROL]
    middle = "\n".join([block.text for block in blocks[_MOST_BLOCKS // 2 : -_MOST_BLOCKS // 2]])
    if len(blocks) > _MOST_BLOCKS:
        blocks = [*blocks[: _MOST_BLOCKS // 2], *blocks[-_MOST_BLOCKS // 2 :]]
    rows = [
        (
            block.box.place,
            block.text,
            block.images and pictures_of(block),
            -len(block.text) if block.link_length >= len(block.text) > 0 and not block.images else size_of(block),
            bool(block.flags & (NAV | FOOTER | DIALOG)),
        )
        for block in blocks
    ]
    rows += [(EMBEDDED, "", [source], IMAGE_SIZE, False) for source in embedded[:_MOST_BLOCKS]]
    return _hash_rows(url, [(TITLE, title, (), len(title), False), *rows], prose, middle)


def hash_plain_text(url: str, text: str) -> PageHashes:
    """Hash a plain text file, whose blocks are its lines."""
    lines = [" ".join(line.split()) for line in text.split("\n", _MOST_BLOCKS)]
    return _hash_rows(url, [(0, line, (), len(line), False) for line in lines if line], [text], "")


def _hash_rows(
    url: str, rows: list[tuple[int, str, Sequence[str], int, bool]], prose: list[str], rest: str
) -> PageHashes:
    """Each row is a block's place, text, pictures, size, and whether it is in a menu."""
    words = _WORD.findall(unquote_plus(target_of(url)).lower())
    url_words = frozenset(words + [word.lstrip("0") for word in words])
    texts, facts, has_date = array("I"), array("I"), False
    for _, line, pictures, size, _ in rows:
        texts.append(text := text_hash(line, pictures))
        if len(line) > LONGEST_FACT:
            facts.append(text)
            continue
        line_words, is_date = _words_of(line, size < 0)
        has_date |= is_date
        if has_date and _DAYS_OF_A_WEEK.fullmatch(line):
            line_words = ()
        elif not url_words.isdisjoint(line_words):
            line_words = tuple([word for word in line_words if word not in url_words])
        facts.append(text_hash(" ".join(line_words), pictures))
    places, _, _, sizes, in_menu = zip(*rows, strict=True) if rows else [()] * 5
    phrases, echoes = _phrases(prose, words)
    return PageHashes(
        array("I", places), texts, facts, array("i", sizes), bytes(in_menu), phrases, echoes, has_date, text_hash(rest)
    )


def words_of(line: str, is_link: bool = False) -> tuple[tuple[str, ...], bool]:
    """Return a line's words and numbers without its dates, and whether it had a date.

    A link's numbers are dropped too, since they are usually a pager's.
    """
    undated, dates = without_dates(line)
    words = _WORD.findall(_TIME.sub(" ", undated) if dates else undated)
    return tuple([word for word in words if not word.isdecimal()] if is_link else words), bool(dates)


_words_of = lru_cache(maxsize=4000)(words_of)  # most lines are those of menus


def _phrases(prose: Iterable[str], url_words: list[str]) -> tuple[Sequence[int], Sequence[int]]:
    """Return the `phrases` and the `echoes`. No phrase runs from one block or one table cell into the next."""
    text = "\t".join([line for line in prose if len(line) > 2 * _PHRASE_WORDS])[:_MOST_PROSE]
    words, echoed = _word_hashes(text.replace("\t", f" {_BREAK} ")), set(_word_hashes(" ".join(url_words)))
    (end,), phrases, echoes = _word_hashes(_BREAK), array("I"), array("I")
    packed = array("I", words).tobytes()
    # A phrase is taken or left by one byte of each of its first two words, so every page samples the same ones.
    taken = bytes(map(xor, packed[::4], packed[5::4])).translate(_IS_TAKEN)
    for start in compress(range(len(words) - _PHRASE_WORDS + 1), taken):
        if end not in (run := words[start : start + _PHRASE_WORDS]):
            is_echo = not echoed.isdisjoint(run) and len(echoed.intersection(run)) > 1
            (echoes if is_echo else phrases).append(crc32(packed[4 * start : 4 * (start + _PHRASE_WORDS)]))
    return phrases, echoes


def _word_hashes(text: str) -> list[int]:
    """In scripts that have no spaces, each character counts as a word."""
    spaced = text if text.isascii() else " ".join(_UNSPACED.split(text))
    return list(map(crc32, spaced.encode().translate(_ONLY_LETTERS).split()))
