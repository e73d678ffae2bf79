"""Writing blocks as Markdown: CommonMark, with GitHub's tables and struck text."""

import re
from collections.abc import Sequence
from itertools import groupby

from sitecrawler.extract.blocks import CODE, HEADING, ITEM, QUOTE, ROW, Block, Box
from sitecrawler.extract.markup import InlineWriter, escape_start, fence_for
from sitecrawler.extract.preformatted import language_of

_DEEPEST = 20  # lists and quotes inside this many others are not indented further
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")

Frames = tuple[Box, ...]  # the list items, definitions and quotes around a block, from the outside in


def write_markdown(blocks: Sequence[Block], base: str, encoding: str) -> str:
    writer = _Writer(InlineWriter(base, encoding))
    for table, group in groupby(blocks, key=_table_of):
        if table is None:
            for block in group:
                writer.add_block(block)
        else:
            writer.add_table(table, list(group))
    return "".join(writer.pieces)


class _Writer:
    def __init__(self, inline: InlineWriter) -> None:
        self.pieces: list[str] = []
        self._inline = inline
        self._frames_of: dict[Box, Frames] = {}
        self._started: set[Box] = set()
        self._last: Box | None = None  # the box of what was written last
        self._last_frames: Frames = ()

    def add_block(self, block: Block) -> None:
        box = block.box
        if block.flags & CODE:
            if block.text:
                fence = fence_for(block.text, 3)
                self._add(box, f"{fence}{language_of(box)}\n{block.text}\n{fence}")
        elif not (text := self._inline.write(block)):
            return
        elif block.flags & HEADING:
            heading = _heading_around(box)
            text = re.sub(r"(?<= )(?=#+$)", r"\\", text)
            if heading is self._last:
                self.pieces.append(f" {text}")
            else:
                self._add(heading, f"{'#' * int(heading.tag[1])} {text}")
        elif block.follows_break and box is self._last:
            self.pieces.append(f"  \n{_indent(self._last_frames)}{escape_start(text)}")
        else:
            self._add(box, escape_start(text))

    def add_table(self, table: Box, rows: list[Block]) -> None:
        cells = [[self._cell(cell) for cell in row.cells] for row in rows]
        if len(rows) == 1:
            self._add(table, escape_start(" ".join(filter(None, cells[0]))))
            return
        width = max(map(len, cells))
        cells[0] += [""] * (width - len(cells[0]))
        cells.insert(1, ["---"] * width)
        # Only the head must have every column. Filling up short rows is tidy, but a huge span would multiply the text.
        lines = [row + [""] * min(width - len(row), _DEEPEST) for row in cells]
        self._add(table, "\n".join(f"| {' | '.join(line)} |" for line in lines))

    def _cell(self, blocks: Sequence[Block]) -> str:
        lines = []
        for block in blocks:
            if text := self._inline.write(block):
                is_item = block.box.tag == "li" and not block.follows_break
                lines.append(f"{block.box.marker or '-'} {text}" if is_item else text)
        return "<br>".join(lines).replace("|", "\\|")

    def _add(self, box: Box, text: str) -> None:
        frames = self._frames(box)
        new = [frame for frame in frames if frame not in self._started]
        outer = frames[: len(frames) - len(new)]
        self._started.update(new)
        if self.pieces:
            self.pieces.append("\n" if self._continues_list(new) else f"\n{_indent(outer).rstrip()}\n")
        if frames:
            indent = _indent(frames)
            text = re.sub(r"\n(?=(.?))", lambda line: "\n" + (indent if line[1] else indent.rstrip()), text)
            text = _indent(outer) + "".join(map(_opening, new)) + text
        self.pieces.append(text)
        self._last, self._last_frames = box, frames

    def _continues_list(self, new: list[Box]) -> bool:
        """Whether a block that starts these frames needs no empty line before it."""
        if not new or self._last is None:
            return False
        if new[0].tag == "dd":
            return self._last.tag == "dt"
        if new[0].tag != "li":
            return False
        if any(frame.parent is new[0].parent for frame in self._last_frames):
            return True
        # A list may interrupt the paragraph of its parent item only with a bullet or the number 1.
        return self._last.tag == "li" and self._last in self._frames(new[0]) and new[0].marker in ("", "1.")

    def _frames(self, box: Box) -> Frames:
        unknown = []
        ancestor: Box | None = box
        while ancestor is not None and ancestor.flags & (ITEM | QUOTE) and ancestor not in self._frames_of:
            unknown.append(ancestor)
            ancestor = ancestor.parent
        frames = self._frames_of.get(ancestor, ()) if ancestor else ()
        for inner in reversed(unknown):
            if inner.tag in ("li", "dd", "blockquote") and len(frames) < _DEEPEST:
                frames = (*frames, inner)
            self._frames_of[inner] = frames
        return frames


def _opening(frame: Box) -> str:
    if frame.tag != "li":
        return ": " if frame.tag == "dd" else "> "
    # Markdown numbers its lists only with digits, so a letter follows a bullet.
    return f"{frame.marker} " if frame.marker[:1].isdigit() else f"- {frame.marker} ".replace("  ", " ")


def _indent(frames: Frames) -> str:
    return "".join(
        "> " if frame.tag == "blockquote" else " " * (len(frame.marker) + 1 if frame.marker[:1].isdigit() else 2)
        for frame in frames
    )


def _table_of(block: Block) -> Box | None:
    return block.holder if block.flags & ROW else None


def _heading_around(box: Box) -> Box:
    while box.tag not in _HEADING_TAGS and box.parent is not None:
        box = box.parent
    return box
