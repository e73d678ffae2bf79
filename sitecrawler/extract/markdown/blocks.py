"""Writing blocks as Markdown: headings, code, tables, and the lists and quotations around them."""

import re
from collections.abc import Sequence
from itertools import groupby

from sitecrawler.extract.blocks import (
    CALLOUT,
    CODE,
    HEADING,
    HEADING_TAGS,
    ITEM,
    QUOTE,
    ROW,
    Block,
    Box,
    is_callout,
)
from sitecrawler.extract.markdown.inline import InlineWriter, fence_for
from sitecrawler.extract.preformatted import language_of

_DEEPEST = 20  # lists and quotes inside this many others are not indented further
_CONTAINED = ITEM | QUOTE | CALLOUT

Containers = tuple[Box, ...]  # the list items, definitions, quotes and callouts around a block, from the outside in

_LINE_START = re.compile(r"#{1,6}(?= |$)|[-+*:](?= |$)|>|[-=|:][-=|: ]*$|(\d{1,9})(?=[.)](?: |$))")


def write_markdown(blocks: Sequence[Block], base: str, encoding: str) -> str:
    writer = _BlockWriter(base, encoding)
    for table, group in groupby(blocks, key=_table_of):
        if table is None:
            for block in group:
                writer.add_block(block)
        else:
            writer.add_table(table, list(group))
    return "".join(writer.pieces)


class _BlockWriter:
    def __init__(self, base: str, encoding: str) -> None:
        self.pieces: list[str] = []
        self._inline = InlineWriter(base, encoding)
        self._containers_of: dict[Box, Containers] = {}
        self._indents: dict[Box, str] = {}  # for the lines of each container that has started
        self._last: Box | None = None  # the box of what was written last
        self._last_containers: Containers = ()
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
            self.pieces.append(f"  \n{self._last_indent}{_escape_start(text)}")
        else:
            self._add(box, _escape_start(text), is_paragraph=True)

    def add_table(self, table: Box, rows: list[Block]) -> None:
        cells = [[self._cell(cell) for cell in row.cells] for row in rows]
        if len(rows) == 1:
            self._add(table, _escape_start(" ".join(filter(None, cells[0]))))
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
        containers = self._containers(box) if box.flags & _CONTAINED else ()
        depth = len(containers)  # of those that have started already
        while depth and containers[depth - 1] not in self._indents:
            depth -= 1
        indent = opening = outer = self._indents[containers[depth - 1]] if depth else ""
        for level, container in enumerate(containers[depth:], depth):
            if container.tag == "dd":
                # Where definitions are not known, four spaces make code, and only a paragraph may follow the colon.
                step = "" if level and containers[level - 1].tag == "dd" else "  "
                opening += ": " if is_paragraph and container is containers[-1] else step
            else:
                opening += (mark := _opening(container))
                step = " " * (mark.index(" ") + 1) if container.tag == "li" else mark
            self._indents[container] = indent = indent + step
        if self.pieces:
            is_tight = depth < len(containers) and self._continues_list(containers[depth], opening)
            self.pieces.append("\n" if is_tight else f"\n{outer.rstrip()}\n")
        if indent and "\n" in text:
            first, *others = text.split("\n")
            text = "\n".join([first, *[indent + line if line else indent.rstrip() for line in others]])
        self.pieces.append(opening + text)
        self._last, self._last_containers, self._last_indent = box, containers, indent

    def _continues_list(self, container: Box, opening: str) -> bool:
        """Whether the block that starts this container needs no empty line before it."""
        if self._last is None or container.tag not in ("li", "dd"):
            return False
        if container.tag == "dd":
            return self._last.tag == "dt" and opening.endswith(": ")
        if container.parent in [each.parent for each in self._last_containers]:
            return True
        # A list may interrupt the paragraph of its parent item only with a bullet or the number 1.
        return self._last.tag == "li" and self._last in self._containers(container) and container.marker in ("", "1.")

    def _containers(self, box: Box) -> Containers:
        unknown = []
        ancestor: Box | None = box
        while ancestor is not None and ancestor.flags & _CONTAINED and ancestor not in self._containers_of:
            unknown.append(ancestor)
            ancestor = ancestor.parent
        containers = self._containers_of.get(ancestor, ()) if ancestor else ()
        for inner in reversed(unknown):
            if (inner.tag in ("li", "dd", "blockquote") or is_callout(inner)) and len(containers) < _DEEPEST:
                containers = (*containers, inner)
            self._containers_of[inner] = containers
        return containers


def _opening(container: Box) -> str:
    if container.tag != "li":
        return "> "
    if container.marker[:1].isdigit():
        return f"{container.marker} "
    # Markdown numbers its lists only with digits, so a letter follows a bullet.
    return f"- {container.marker} " if container.marker else "- "


def _table_of(block: Block) -> Box | None:
    return block.holder if block.flags & ROW else None


def _heading_around(box: Box) -> Box:
    while box.tag not in HEADING_TAGS and box.parent is not None:
        box = box.parent
    return box


def _escape_start(line: str) -> str:
    """Keep the start of a line from being read as a heading, a list, a quote or a rule."""
    if (match := _LINE_START.match(line)) is None:
        return line
    number = match[1] or ""
    return f"{number}\\{line[len(number) :]}"
