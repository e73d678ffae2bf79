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
        self._indents: dict[Box, str] = {}  # for the lines of each frame that has started
        self._last: Box | None = None  # the box of what was written last
        self._last_frames: Frames = ()
        self._last_indent = ""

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
            text = re.sub(r"(?<!\S)(?=#+$)", r"\\", text) if text[-1] == "#" else text
            if heading is self._last:
                self.pieces.append(f" {text}")
            else:
                self._add(heading, f"{'#' * int(heading.tag[1])} {text}")
        elif block.follows_break and box is self._last:
            self.pieces.append(f"  \n{self._last_indent}{escape_start(text)}")
        else:
            self._add(box, escape_start(text), is_paragraph=True)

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

    def _add(self, box: Box, text: str, is_paragraph: bool = False) -> None:
        frames = self._frames(box) if box.flags & (ITEM | QUOTE) else ()
        depth = len(frames)  # of those that have started already
        while depth and frames[depth - 1] not in self._indents:
            depth -= 1
        indent = opening = outer = self._indents[frames[depth - 1]] if depth else ""
        for level, frame in enumerate(frames[depth:], depth):
            if frame.tag == "dd":
                # Where definitions are not known, four spaces make code, and only a paragraph may follow the colon.
                step = "" if level and frames[level - 1].tag == "dd" else "  "
                opening += ": " if is_paragraph and frame is frames[-1] else step
            else:
                opening += (mark := _opening(frame))
                step = mark if frame.tag == "blockquote" else " " * (mark.index(" ") + 1)
            self._indents[frame] = indent = indent + step
        if self.pieces:
            is_tight = depth < len(frames) and self._continues_list(frames[depth], opening)
            self.pieces.append("\n" if is_tight else f"\n{outer.rstrip()}\n")
        if indent and "\n" in text:
            first, *others = text.split("\n")
            text = "\n".join([first, *[indent + line if line else indent.rstrip() for line in others]])
        self.pieces.append(opening + text)
        self._last, self._last_frames, self._last_indent = box, frames, indent

    def _continues_list(self, frame: Box, opening: str) -> bool:
        """Whether the block that starts this frame needs no empty line before it."""
        if self._last is None or frame.tag == "blockquote":
            return False
        if frame.tag == "dd":
            return self._last.tag == "dt" and opening.endswith(": ")
        if frame.parent in [each.parent for each in self._last_frames]:
            return True
        # A list may interrupt the paragraph of its parent item only with a bullet or the number 1.
        return self._last.tag == "li" and self._last in self._frames(frame) and frame.marker in ("", "1.")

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
    if frame.tag == "blockquote":
        return "> "
    # Markdown numbers its lists only with digits, so a letter follows a bullet.
    return "- " if not frame.marker else f"{frame.marker} " if frame.marker[0].isdigit() else f"- {frame.marker} "


def _table_of(block: Block) -> Box | None:
    return block.holder if block.flags & ROW else None


def _heading_around(box: Box) -> Box:
    while box.tag not in _HEADING_TAGS and box.parent is not None:
        box = box.parent
    return box
