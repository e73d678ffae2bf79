"""Finding the entries in a text that is either a plain list or a saved spreadsheet.

URLs and passwords may hold commas and semicolons, so these part columns only when something else shows that they do.
Both functions take two patterns: `heading` is the name of the wanted column, and `entry` the start of a value in it.
"""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

_DELIMITERS = "\t,;|"
_SAMPLE = 200  # rows
_COMMENT = re.compile(r"\s#(?:\s|$|[^\W\d]).*")
_TOTAL = re.compile(r"(?:grand )?total:?|summe?|合计|总计", re.I)
_GAP = re.compile(r"\s{2,}")


class Row(NamedTuple):
    line: int
    cells: list[str]


def rows_of(text: str, heading: re.Pattern[str], entry: re.Pattern[str], *, is_sheet: bool) -> list[Row]:
    """Return the rows that are neither blank nor comments. `is_sheet` says that the file is named as a table."""
    lines = ["\n" if _is_comment(line, heading) else line.strip(" ") + "\n" for line in text.split("\n")]
    sample = [line for line in lines if line.strip()][:_SAMPLE]
    evidence = {each: _evidence(sample, each, heading, entry, is_sheet) for each in _DELIMITERS}
    delimiter = max(evidence, key=evidence.__getitem__)
    if evidence[delimiter]:
        rows = list(_split(lines, delimiter))
    else:
        plain = (_COMMENT.sub("", line).strip().strip(",;\t ") for line in lines)
        rows = [Row(number, [_clean(cell) for cell in _GAP.split(line)]) for number, line in enumerate(plain, 1)]
    return [row for row in rows if any(row.cells)]


def column_of(rows: list[Row], heading: re.Pattern[str], entry: re.Pattern[str]) -> list[tuple[int, str]]:
    """Return the line numbers and values of the column that holds the entries, less its titles and empty cells."""

    def cells_of(index: int, some: list[Row]) -> list[tuple[int, str]]:
        return [(row.line, row.cells[index]) for row in some if index < len(row.cells) and row.cells[index]]

    def merit(index: int) -> tuple[bool, bool, bool]:
        cells = [cell for _, cell in cells_of(index, rows[:_SAMPLE])]
        entries = [cell for cell in cells if entry.match(cell)]
        is_named = any(map(heading.fullmatch, cells))
        return (
            bool(entries) and (is_named or 2 * len(entries) >= len(cells)),
            is_named,
            any("://" in each for each in entries),
        )

    width = max((len(row.cells) for row in rows[:_SAMPLE]), default=1)
    column = cells_of(max(range(width), key=merit), rows)
    first = next((position for position, (_, cell) in enumerate(column) if entry.match(cell)), 0)
    titles = [cell for _, cell in column[:first]]
    # Without a heading, only a line that is plainly no entry is taken for a title.
    if not any(map(heading.fullmatch, titles)) and any(re.search(r"^\S*[./:]\S*$", title) for title in titles):
        first = 0
    return [(line, cell) for line, cell in column[first:] if not (heading.fullmatch(cell) or _TOTAL.fullmatch(cell))]


def _is_comment(line: str, heading: re.Pattern[str]) -> bool:
    """A table's first column is often headed `#`."""
    start = line.lstrip(' \t"')
    is_heading_row = re.match(r'#"?[\t,;]', start) and heading.search(start)
    return (start.startswith("#") and not is_heading_row) or bool(re.fullmatch(r'sep=.["\s]*', start))


def _clean(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "\"'" else cell


def _split(lines: list[str], delimiter: str) -> Iterator[Row]:
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield Row(line, [_clean(_COMMENT.sub("", cell)) for cell in cells])
            line = reader.line_num + 1
    except csv.Error:  # a quote that never closes; the rest is passed on as it is, to be refused by its line
        yield Row(line, [lines[line - 1]])


def _evidence(
    lines: list[str], delimiter: str, heading: re.Pattern[str], entry: re.Pattern[str], is_sheet: bool
) -> int:
    """Return how strongly the lines show that `delimiter` parts their columns, or 0 if they do not."""
    rows = [row.cells for row in _split(lines, delimiter) if any(row.cells)]
    wide = [cells for cells in rows if len(cells) > 1]
    if any(heading.fullmatch(cell) for cells in wide for cell in cells):
        return 3 * _SAMPLE
    if any(heading.fullmatch(cells[0]) for cells in rows) and delimiter != "\t":
        return 0  # the heading stands alone, so there is one column
    filled = [cells for cells in wide if sum(map(bool, cells)) > 1 and any(map(entry.match, cells))]
    is_plain = delimiter == "\t" or any(f'"{delimiter}' in line or f'{delimiter}"' in line for line in lines)
    if filled and is_plain:
        return _SAMPLE + len(filled)
    # No URL has a comma in its host, starts with words, or goes on with words or another URL after a comma.
    telling = [
        cells
        for cells in filled
        if not entry.match(cells[0])
        or not re.search(r"[^/]/(?!/)|@|:\d+:", cells[0])
        or any(" " in cell or cell.startswith(("http://", "https://")) for cell in cells[1:])
    ]
    is_regular = len({len(cells) for cells in rows if any(map(entry.match, cells))}) == 1
    return len(filled) + len(telling) if (telling and is_regular) or (is_sheet and (telling or is_regular)) else 0
