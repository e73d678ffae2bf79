"""Cutting a page's main content into chunks for a search index. This runs in a reader process."""

from collections import Counter
from collections.abc import Callable, Iterator
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import quote

from sitecrawler.extract.anchors import Anchors
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.modes import PageText
from sitecrawler.extract.page import Source, decode_stored, parse_stored, unpack
from sitecrawler.extract.splitting import Piece, blocks_in, heading_in, letters_of, split_blocks, split_plain_text
from sitecrawler.extract.text import plain, title_of


class Chunk(NamedTuple):
    id: str
    url: str
    headings: list[str]
    text: str


class _Heading(NamedTuple):
    level: int
    text: str
    anchor: str  # its own, or else that of the heading above it


def chunk_page(packed: Source, extraction: Extraction, size: int, packed_text: bytes | None = None) -> list[Chunk]:
    """`packed_text` is the page's stored text, if that was made with `extraction`."""
    parsed, text = parse_stored(packed), None if packed_text is None else unpack(packed_text).decode()
    if parsed is None:
        text = plain(decode_stored(packed)) if text is None else text
        if packed.media_type != "text/markdown":
            return chunk_plain_text(packed.url, text, size)
        return chunk_markdown(packed.url, "", text, size, lambda *_: "")
    if text is None:
        text = PageText(*parsed, packed.encoding, extraction).chosen()[0]
    return chunk_markdown(packed.url, title_of(parsed[0]), text, size, Anchors(parsed[0]).of)


def chunk_plain_text(url: str, text: str, size: int) -> list[Chunk]:
    return _named(url, (([], each) for each in split_plain_text(text, size)))


def chunk_markdown(url: str, title: str, text: str, size: int, anchor_of: Callable[[int, str], str]) -> list[Chunk]:
    """`anchor_of` is given the level and the text of each heading."""
    sections = _sections(blocks_in(text), title, anchor_of)
    return _named(url, ((path, each) for path, opening, body in sections for each in _split(opening, body, size)))


def _sections(
    blocks: list[Piece], title: str, anchor_of: Callable[[int, str], str]
) -> Iterator[tuple[list[_Heading], list[Piece], list[Piece]]]:
    """Yield the headings that a section is under, the blocks of those that it opens with, and its other blocks."""
    path: list[_Heading] = []
    opening: list[Piece] = []
    body: list[Piece] = []
    for block in blocks:
        if not (heading := heading_in(block.text)):
            body.append(block)
            continue
        level, text = heading
        anchor = anchor_of(level, text)
        if not path and (letters := letters_of(text)) and letters in letters_of(title):
            level = 0  # it names the page, though its sections may have headings of the same level
        if body or (opening and level <= path[-1].level):
            yield path, opening, body
            opening, body = [], []
        path = [each for each in path if each.level < level]
        path.append(_Heading(level, text, anchor or (path[-1].anchor if path else "")))
        opening.append(block)
    if opening or body:
        yield path, opening, body


def _split(opening: list[Piece], body: list[Piece], size: int) -> list[str]:
    """Headings go with the text below them. If that leaves them no room, they are only in the column `headings`."""
    lead = "".join(f"{text}\n\n" for _, text in opening)
    if not body:
        return split_blocks(opening, size)
    room, first = size - len(lead), len(body[0].text)
    if first <= room:
        return split_blocks([Piece("", lead + body[0].text), *body[1:]], size)
    if first <= size or 4 * len(lead) > size:
        return split_blocks(body, size)
    texts = split_blocks(body[:1], room) or [""]
    texts[0] = lead + texts[0]
    return texts[:-1] + split_blocks([Piece("", texts[-1]), *body[1:]], size)


def _named(url: str, texts: Iterator[tuple[list[_Heading], str]]) -> list[Chunk]:
    """An id is a hash of the page, the headings and the text. It leaves out the anchor, which many sites number."""
    chunks, times = [], Counter[str]()
    for path, text in texts:
        headings = [each.text for each in path if each.text]
        identity = repr((url, headings, text))
        times[identity] += 1
        name = blake2b(f"{times[identity]} {identity}".encode(), digest_size=16).hexdigest()
        anchor = path[-1].anchor if path and "#" not in url else ""
        fragment = quote(anchor, safe="/?:@!$&'()*+,;=%", errors="replace")
        chunks.append(Chunk(name, f"{url}#{fragment}" if fragment else url, headings, text))
    return chunks
