"""Telling a table of data from one that only lays out the page, and turning its cells into rows."""

from collections.abc import Sequence
from itertools import groupby

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import CODE, CONTROL, HEADING, IMAGE, ROW, Block, Box

_WIDEST_SPAN = 100
_MOST_COLUMNS_PER_CELL = 10
_MOST_BLOCKS_IN_A_CELL = {True: 40, False: 6}  # by whether the table has a header
_LONGEST_CELL = 600  # of several blocks, in a table without a header


def rows_of(table: Box, inside: Sequence[Box], blocks: Sequence[Block]) -> list[Block] | None:
    """Return the table's blocks with each row made into one, or None if the table is layout."""
    if any(box.tag == "table" for box in inside):
        return None
    cells = [box for box in inside if box.tag in ("td", "th")]
    if not _holds_data(table, cells, blocks):
        return None
    rows: list[Block] = []
    done = table.start
    covered: dict[int, int] = {}  # for each column, the row up to which a cell from above reaches
    section, room = None, _MOST_COLUMNS_PER_CELL * len(cells) + _WIDEST_SPAN * 10
    for number, (box, own) in enumerate(groupby(cells, key=lambda cell: cell.parent)):
        assert box is not None
        if box.parent is not section:
            section, covered = box.parent, {}
        columns: list[Sequence[Block]] = []
        for cell in own:
            while covered and covered.get(len(columns), 0) > number:
                columns.append(())
            first = len(columns)
            columns.append(blocks[cell.start : cell.end])
            if "colspan" in cell.attributes:
                columns += [()] * (min(_span(cell, "colspan"), _WIDEST_SPAN) - 1)
            if "rowspan" in cell.attributes:
                end = number + (_span(cell, "rowspan") or len(cells))
                covered.update(dict.fromkeys(range(first, len(columns)), end))
        if (room := room - len(columns)) < 0:
            return None  # its spans would multiply the text
        rows += blocks[done : box.start]
        done = box.end
        if box.end > box.start:
            rows.append(_row(box, columns, blocks[box.start : box.end]))
    rows += blocks[done:]
    for block in rows:
        if not block.cells:  # a caption goes to the table, since the boxes inside it are dropped
            block.box, block.flags = table, block.flags & ~HEADING
    return rows


def _holds_data(table: Box, cells: Sequence[Box], blocks: Sequence[Block]) -> bool:
    if table.attributes.get("role") in ("presentation", "none"):
        return False
    filled = [cell for cell in cells if cell.end > cell.start]
    if not filled:
        return False
    first_row = [cell for cell in filled if cell.parent is filled[0].parent]
    has_header = len(first_row) < len(filled) and all(cell.tag == "th" for cell in first_row)
    is_one_column = len({cell.parent for cell in filled}) == len(filled)
    if is_one_column and not has_header:
        return False
    most = 1 if is_one_column or len(first_row) == len(filled) else _MOST_BLOCKS_IN_A_CELL[has_header]
    for cell in filled:
        if cell.end - cell.start == 1 and not blocks[cell.start].flags & (CODE | HEADING):
            continue
        inside = [block for block in blocks[cell.start : cell.end] if not block.flags & CONTROL]
        if len(inside) > most:
            return False
        if not has_header and cell.tag == "td" and _is_page_content(inside):
            return False
        if any(block.flags & CODE and "\n" in block.text for block in inside):
            return False  # a row could not keep its lines
    return True


def _is_page_content(blocks: Sequence[Block]) -> bool:
    return any(block.flags & HEADING for block in blocks) or sum(len(block.text) for block in blocks) > _LONGEST_CELL


def _span(cell: Box, name: str) -> int:
    value = (cell.attributes.get(name) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 6 else 1


def _row(box: Box, columns: list[Sequence[Block]], blocks: Sequence[Block]) -> Block:
    row = Block(box, "\t".join([cell[0].text if len(cell) == 1 else _join(cell) for cell in columns]).rstrip("\t"))
    row.cells = columns
    images: list[str] = []
    links: list[tuple[LexborNode, str]] = []
    linked = 0
    for block in blocks:
        images += block.images
        links += block.links
        linked += block.link_length
    row.images, row.links, row.link_length = images, links, min(linked, len(row.text) or 1)
    row.flags |= ROW | (IMAGE if images else 0)
    return row


def _join(cell: Sequence[Block]) -> str:
    """Put a cell's blocks on one line, with a semicolon where no other punctuation separates them."""
    texts = [block.text for block in cell if block.text]
    return "".join([text + (" " if text[-1] in ".,;:!?。，；：！？" else "; ") for text in texts[:-1]] + texts[-1:])
