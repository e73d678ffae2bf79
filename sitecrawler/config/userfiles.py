"""Reading the text files that users name, each a plain list or a saved spreadsheet. No message repeats a secret in one.

URLs and passwords may hold commas and semicolons, so these separate columns only when something else shows that they
do. Two patterns say what to look for: `heading` is the wanted column's name, and `entry` the start of a value in it.
"""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scrapy.http import TextResponse

from sitecrawler.config.seeds import Seed, hide_password, parse_seed
from sitecrawler.errors import ArgumentError

_LARGEST_FILE = 256 * 1024 * 1024
_DELIMITERS = "\t,;|"
_SAMPLE = 200  # rows
_COMMENT = re.compile(r"\s#(?:\s|$|[^\W\d]).*")
_FENCE = re.compile(r"^ *```\w* *$", re.M)  # as copied from a chat or a README
_TOTAL = re.compile(r"(?:grand )?total:?|summe?|合计|总计", re.I)
_GAP = re.compile(r"\s{2,}")

_SEED_HEADING = re.compile(
    r"(?:(?:start|seed|page|site|web|full)[ _-]?)?(?:urls?|address(?:es)?)|seeds?|links?|(?:web ?)?sites?|domains?"
    r"|home ?pages?|网址|链接|域名",
    re.I,
)
# It also matches a mistyped URL, which must be refused rather than taken for a title.
_ADDRESS = re.compile(
    r"\S*//|(?:\S+:\S*@)?(?:(?:[\w-]+\.)+[^\W\d][\w-]+\.?|\d+(?:\.\d+){3}|localhost|\[[\w:]+\])(?:[:/?#]|$)", re.I
)


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_seeds(name: str) -> list[Seed]:
    """Return the seeds in a file with one URL a line, or in the URL column of a spreadsheet."""
    seeds = []
    for line, entry in column_of(read_rows("seeds", name, _SEED_HEADING, _ADDRESS), _SEED_HEADING, _ADDRESS):
        place = f"seeds: {name}, line {line}"
        seed = parse_seed(entry, place)
        if seed.may_use_http and not re.search(r"[.:]|^localhost", seed.text.partition("/")[0]):
            raise ArgumentError(f"{place}: {entry!r} is not a web address.", fix="Start a comment with #.")
        seeds.append(seed)
    if not seeds:
        raise ArgumentError(f"seeds: {name} has no URLs.", fix="Write one URL a line.")
    return seeds


def read_text(argument: str, name: str) -> str:
    """Return the text of the file that an argument names, with `\\n` between its lines."""
    path = Path(name.strip("'\"")).expanduser()
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise ArgumentError(f"{argument}: cannot read {hide_password(name)}: {error.strerror}.") from None
    text = "\0" if len(data) > _LARGEST_FILE else TextResponse("about:blank", body=data).text
    if "\0" in text:
        raise ArgumentError(
            f"{argument}: {name} is not a text file of at most 256 MiB.", fix="Save it as plain text or as CSV."
        )
    return _FENCE.sub("", re.sub("[\ufeff\u200b\x1a]", "", "\n".join(text.splitlines())))


def read_rows(argument: str, name: str, heading: re.Pattern[str], entry: re.Pattern[str]) -> list[Row]:
    """Return the rows that are neither blank nor comments, from the file that an argument names."""
    text, is_sheet = read_text(argument, name), name.strip("'\"").lower().endswith(".csv")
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

    def likelihood(index: int) -> tuple[bool, bool, bool]:
        cells = [cell for _, cell in cells_of(index, rows[:_SAMPLE])]
        entries = [cell for cell in cells if entry.match(cell)]
        is_named = any(map(heading.fullmatch, cells))
        return (
            bool(entries) and (is_named or 2 * len(entries) >= len(cells)),
            is_named,
            any("://" in each for each in entries),
        )

    width = max((len(row.cells) for row in rows[:_SAMPLE]), default=1)
    column = cells_of(max(range(width), key=likelihood), rows)
    first = next((position for position, (_, cell) in enumerate(column) if entry.match(cell)), 0)
    titles = [cell for _, cell in column[:first]]
    # Without a heading, only a line that is plainly no entry is taken for a title.
    if not any(map(heading.fullmatch, titles)) and any(re.search(r"^\S*[./:]\S*$", title) for title in titles):
        first = 0
    return [(line, cell) for line, cell in column[first:] if not (heading.fullmatch(cell) or _TOTAL.fullmatch(cell))]


def _is_comment(line: str, heading: re.Pattern[str]) -> bool:
    """A line that starts with `#` is one, unless it is the heading row of a table whose first column is named `#`."""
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
    """Return how strongly the lines show that `delimiter` separates their columns, or 0 if they do not."""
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
