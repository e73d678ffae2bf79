"""Splitting Markdown into its blocks, and into pieces of a limited size that are each valid Markdown."""

import re
from collections.abc import Iterator
from textwrap import dedent, indent
from typing import NamedTuple
from zlib import crc32

_ITEM = r"(?:[-*+]|\d{1,9}[.)])[ ]"
# Whatever is indented belongs to the block above, so only a fence or a heading at the margin counts.
_BLOCK = re.compile(
    rf"""(\n*) (
        (`{{3,}}|~{{3,}}) [^`\n]* \n (?:.*\n)*? \3 [ ]* $
      | \#{{1,6}} [ ] .*
      | .+ (?: \n+ [ \t] .* | \n (?! {_ITEM} | \#{{1,6}}[ ] | `{{3,}}[^`\n]*$ ) .+ )*
    )""",
    re.VERBOSE | re.MULTILINE,
)
_HEADING = re.compile(r"(#{1,6}) (.*)")
_CODE = re.compile(r"((`{3,}|~{3,})[^`\n]*)\n(.*)\n\2 *", re.DOTALL)
_TABLE = re.compile(r"(\|[^\n]*\n\|[-:| ]+)\n(.*)", re.DOTALL)
_CONTAINER = re.compile(rf"({_ITEM}|(?:(?:.+\n)+?)??: )(.*)((?s:.*))")  # an item, or terms with their definition
_PIPE = re.compile(r"(?<!\\)\|")
_URL = r"\]\([^\s()]*\)"
# Where prose may be cut, from the best place to the worst. The first group matches what must not be cut.
_CUTS = (
    re.compile(r"(?!)()| *\n"),
    re.compile(
        rf"(\[[^\[\]]*{_URL}|`[^`]*`)|(?:(?<=[.!?])|(?<=[.!?][\"'”’)*])) +(?![a-z])"
        r"|(?:(?<=[。！？])|(?<=[。！？][”’」』）]))(?![。！？”’」』）]) *"
    ),
    re.compile(rf"(\[[^\[\]]*{_URL}|`[^`]*`)| +|(?<=[，；、])"),
    re.compile(r"(?!)()| +"),
)
_INLINE = re.compile(
    rf"\\(\W|_)|(`+) ?(.+?) ?\2(?!`)|!\[(?:\\.|[^\]\\])*{_URL}|\[|{_URL}|(?<!\s)(?:\*+|~~)|(?:\*+|~~)(?!\s)"
)


class Piece(NamedTuple):
    gap: str  # the white space that parts it from the piece before
    text: str


def blocks_in(markdown: str) -> list[Piece]:
    """Return the headings, paragraphs, tables, code, quotes and list items that are inside no other block."""
    return [Piece(gap, text) for gap, text, _ in _BLOCK.findall(markdown) if not text.isspace()]


def heading_in(block: str) -> tuple[int, str] | None:
    """Return the level and the plain text of a block that is a heading."""
    match = _HEADING.match(block) if block[0] == "#" else None
    return (len(match[1]), without_markup(match[2])) if match else None


def without_markup(line: str) -> str:
    return " ".join(_INLINE.sub(lambda match: match[1] or match[3] or "", line).split())


def letters_of(text: str) -> str:
    """Return what two spellings of a title have in common."""
    return "".join(filter(str.isalnum, text)).casefold()


def joined(pieces: list[Piece]) -> str:
    return "".join([part for piece in pieces for part in piece][1:])


def split_blocks(blocks: list[Piece], size: int) -> list[str]:
    """Gather blocks into texts of at most `size` characters. Only a block that is longer is itself split."""
    return [text for _, text in _gather(_fitted(blocks, size), size)]


def split_plain_text(text: str, size: int) -> list[str]:
    return [piece for _, each in _split_prose(text.strip(), size) if (piece := each.strip())]


def _gather(pieces: list[Piece], size: int) -> list[Piece]:
    """Join neighbours, up to the size.

    Of the places at which a text is at least half full, it ends at the one with the lowest hash. Filling each text to
    the brim would move all later ends whenever a paragraph is added, and an index would have to embed them all again.
    """
    gathered, start = [], 0
    while start < len(pieces):
        end, length, ends = start + 1, len(pieces[start].text), []
        while end < len(pieces):
            if 2 * length >= size:
                leads_in = pieces[end - 1].text.endswith((":", "：", "**"))  # "For example:", or a bold caption
                ends.append((leads_in, crc32(pieces[end].text.encode()), -end))
            length += len(pieces[end].gap) + len(pieces[end].text)
            if length > size:
                end = -min(ends)[2] if ends else end
                break
            end += 1
        gathered.append(Piece(pieces[start].gap, joined(pieces[start:end])))
        start = end
    return gathered


def _fitted(blocks: list[Piece], size: int) -> list[Piece]:
    pieces = []
    for gap, text in blocks:
        if len(text) <= size:
            pieces.append(Piece(gap, text))
        elif parts := _split_block(text, size):
            pieces += [Piece(gap, parts[0].text), *parts[1:]]
    return pieces


def _split_block(block: str, size: int) -> list[Piece]:
    """What has to be repeated in each piece must leave a quarter of the size, or the block is split as prose."""
    least = size // 4 + 1
    if (code := _CODE.fullmatch(block)) and (room := size - len(code[1]) - len(code[2]) - 2) >= least:
        lines = [Piece("\n" * (not at), part) for line in code[3].split("\n") for at, part in _slices(line, room)]
        return [Piece("\n\n", f"{code[1]}\n{text}\n{code[2]}") for _, text in _gather(lines, room)]
    if (table := _TABLE.fullmatch(block)) and (room := size - len(table[1]) - 1) >= least:
        rows = [Piece("\n", part) for row in table[2].split("\n") for part in _split_row(row, room)]
        return [Piece("\n\n", f"{table[1]}\n{text}") for _, text in _gather(rows, room)]
    if block[0] == ">":
        inner = _fitted(blocks_in(re.sub(r"(?m)^> ?", "", block)), max(size * 7 // 8, 1))
        quoted = [indent(text, "> ", lambda _: True) for _, text in inner]
        return [Piece("\n\n", new if len(new) <= size else old.text) for old, new in zip(inner, quoted, strict=True)]
    if not code and (container := _CONTAINER.match(block)) and (room := size - len(container[1]) - 2) >= least:
        return _split_container(container[1], container[2] + dedent(container[3]), room)
    if (margin := re.search(r"\n\n+(?=[ \t])", block)) and not code:  # a term, and a definition that is no paragraph
        return _fitted(blocks_in(block[: margin.end()] + dedent(block[margin.end() :]).lstrip()), size)
    if block[0].isspace():
        return _fitted(blocks_in(dedent(block).lstrip()), size)
    return _split_prose(block, size)


def _split_container(opening: str, content: str, room: int) -> list[Piece]:
    """The content moves to the margin, since a piece that began with an indent would be read as code."""
    (gap, first), *others = _fitted(blocks_in(content), room) or [Piece("", "")]
    needs_own_line = first.startswith(("```", "~~~", "|"))
    return [Piece(gap, f"{opening.rstrip()}\n\n{first}" if needs_own_line else opening + first), *others]


def _split_row(row: str, room: int) -> Iterator[str]:
    """Spread a long row over several, in which the text stays in its columns."""
    if len(row) <= room:
        yield row
        return
    pipes = 0
    for _, text in _split_prose(row, max(room - len(_PIPE.findall(row)) - 1, room // 2 + 1)):
        lead = "|" * pipes + " " * bool(pipes)
        yield lead + text if len(lead + text) <= room else text
        pipes += len(_PIPE.findall(text))


def _split_prose(text: str, size: int, level: int = 0) -> list[Piece]:
    """Split at lines, then at sentences, then at words, and last anywhere."""
    if len(text) <= size:
        return [Piece("", text)]
    if level == len(_CUTS):
        return [Piece("", part) for _, part in _slices(text, size)]
    cuts = [match.span() for match in _CUTS[level].finditer(text) if match[1] is None]
    pieces, start, gap = [], 0, ""
    for end, following in [*cuts, (len(text), len(text))]:
        if end > start:
            first, *others = _split_prose(text[start:end], size, level + 1) or [Piece("", "")]
            pieces += [Piece(gap, first.text), *others]
            gap = ""
        start, gap = following, gap + text[end:following]
    return _gather(pieces, size)


def _slices(text: str, size: int) -> Iterator[tuple[int, str]]:
    return ((start, text[start : start + size]) for start in range(0, len(text) or 1, size))
