"""A table as a grid: its headings, and the cell of each row under each heading."""

import re
from collections.abc import Callable, Iterable
from itertools import takewhile

from selectolax.lexbor import LexborNode

_WIDEST = 200  # columns
_MOST_COPIES = 200_000  # of cells, on one page
_NOT_IN_A_NAME = re.compile(r"\^?\[\w{1,3}\]|[^\w ()%#&/.+$€£¥°（）-]")  # a footnote's mark, a sort arrow, a quote
_BALANCED = re.compile(r"(?:[^()]|\([^()]*\))*")


def tidy_name(text: str) -> str:
    """Return a heading or a label as it can stand in a selector and on a command line."""
    name = _NOT_IN_A_NAME.sub(" ", text[:80])
    return " ".join((name if _BALANCED.fullmatch(name) else re.sub("[()]", " ", name)).split())


def name_key(name: str) -> str:
    """Return what two spellings of a heading or a label have in common."""
    return re.sub("[ _]", "", tidy_name(name)).casefold()


def unique_name(name: str, taken: Iterable[str]) -> str:
    keys, candidate, number = set(map(name_key, taken)), name, 1
    while name_key(candidate) in keys:
        candidate = f"{name} {(number := number + 1)}"
    return candidate


def table_of(row: LexborNode) -> LexborNode | None:
    section = row.parent if row.tag == "tr" else None
    return section and section.parent


def cells_of(row: LexborNode) -> list[LexborNode]:
    return [child for child in row.iter() if child.tag in ("td", "th")]


def repeat_spanning_cells(sections: Iterable[LexborNode]) -> None:
    """Copy each cell with a `rowspan` into the rows that it covers. `sections` are `tbody` and `thead` elements."""
    room = _MOST_COPIES
    for section in sections:
        above: dict[int, tuple[LexborNode, int]] = {}  # by column: a cell, and the last row that it covers
        for number, row in enumerate(child for child in section.iter() if child.tag == "tr"):
            column, own = 0, cells_of(row)
            while column < _WIDEST and room > 0:
                cell, last = above.get(column, (row, -1))
                if last >= number:
                    own[0].insert_before(cell) if own else row.insert_child(cell)
                    room -= 1 + len(cell.html or "") // 200
                elif own:
                    cell = own.pop(0)
                    if (rows := _span(cell, "rowspan")) != 1 and not cell.css_first("table"):  # that is only layout
                        above[column] = (cell, number + rows - 1 if rows else _MOST_COPIES)  # 0 means all
                else:
                    break
                column += _span(cell, "colspan") or 1


def _span(cell: LexborNode, name: str) -> int:
    value = (cell.attrs.get(name) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 6 else 1


def columns_of(row: LexborNode) -> list[LexborNode | None]:
    """Return a row's cells by column. A wide cell is in its first one."""
    columns: list[LexborNode | None] = []
    for cell in cells_of(row):
        columns += [cell, *[None] * (min(_span(cell, "colspan"), _WIDEST) - 1)]
    return columns[:_WIDEST]


def is_banner(row: LexborNode) -> bool:
    """Whether a row is one wide cell, as the title of a group of rows is."""
    cells = cells_of(row)
    return len(cells) == 1 and _span(cells[0], "colspan") > 1


class Grid:
    """The headings of one table, whose spanning cells have been repeated. With no `th`, they are its first row."""

    def __init__(self, table: LexborNode, text_of: Callable[[LexborNode], str]) -> None:
        self._text_of = text_of
        rows = [row for section in table.iter() for row in section.iter() if row.tag == "tr" and not is_banner(row)]
        self.rows = [row for row in rows if cells_of(row)]
        marked = list(takewhile(self._is_heading, self.rows))
        self.has_marked_headings = 0 < len(marked) < len(self.rows)
        self.heading_rows = marked if self.has_marked_headings else self.rows[:1]
        self.headings = self._read_headings()
        self._columns = {name_key(heading): column for column, heading in self.headings.items()}

    def column(self, name: str) -> int | None:
        """Return the index of the column with this heading, or else with this number."""
        if (column := self._columns.get(name_key(name))) is None and re.fullmatch("[1-9][0-9]?", name):
            return int(name) - 1
        return column

    def data_rows(self, names: Iterable[str]) -> list[LexborNode]:
        """Return the rows that have values for these columns: none if the table is another one, with other headings."""
        headings = [name for name in names if not name.isdecimal() or name in self._columns]
        if 4 * sum(name_key(name) not in self._columns for name in headings) > len(headings):
            return []
        if not (headings or self.has_marked_headings):
            return self.rows
        repeated = {row.text(strip=True) for row in self.heading_rows}
        return [
            row
            for row in self.rows[len(self.heading_rows) :]
            if row.parent and row.parent.tag == "tbody" and row.text(strip=True) not in repeated
        ]

    def _is_heading(self, row: LexborNode) -> bool:
        in_head = row.parent is not None and row.parent.tag == "thead"
        return in_head or {cell.tag for cell in cells_of(row) if cell.text(strip=True)} == {"th"}

    def _read_headings(self) -> dict[int, str]:
        """A heading over several columns is put before each of theirs."""
        width = max((len(cells_of(row)) for row in self.rows), default=0)
        words: dict[int, dict[str, None]] = {}
        for row in self.heading_rows:
            text = ""
            for column, cell in enumerate(columns_of(row)):
                if cell is not None:
                    text = "" if cell.css_first("select") else tidy_name(self._text_of(cell))
                if text and (cell is not None or column < width):
                    words.setdefault(column, {})[text] = None
        headings: dict[int, str] = {}
        for column in sorted(words):
            headings[column] = unique_name(tidy_name(" ".join(words[column])), headings.values())
        return headings
