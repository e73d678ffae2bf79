"""The text of Excel files: each sheet's name, then a line for each row with tabs between its cells."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from typing import Any

from sitecrawler.extract.documents.archives import Archive
from sitecrawler.extract.documents.limits import MOST_CELLS, NoTextError
from sitecrawler.extract.text import fold

Sheet = tuple[str, Iterable[Sequence[object]]]


def read_workbook(path: str) -> Iterator[str]:
    """Yield the title, then the lines. A formula gives the value that was saved with it."""
    from openpyxl import load_workbook

    with Archive(path) as archive:
        yield archive.office_title()
        for name in archive.namelist():
            if "/media/" not in name:
                archive.part(name)  # openpyxl has no limits of its own
    # Given a name, openpyxl would judge the file by its extension. It warns of each feature that it drops.
    with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # many programs state a wrong size
            yield from _lines((sheet.title, sheet.values) for sheet in book.worksheets)


def read_old_workbook(path: str) -> Iterator[str]:
    """The same for the `.xls` format of Excel 2003."""
    import xlrd

    def value_of(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_957_000:  # up to the year 9999
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment if cell.value >= 1 else moment.time()
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value)
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    yield ""
    with xlrd.open_workbook(path, logfile=io.StringIO(), on_demand=True, ragged_rows=True, use_mmap=False) as book:
        yield from _lines((sheet.name, ([*map(value_of, row)] for row in sheet.get_rows())) for sheet in book)


def _lines(sheets: Iterable[Sheet]) -> Iterator[str]:
    cells = 0
    for name, rows in sheets:
        is_named = False
        for row in rows:
            cells += len(row) or 1
            if cells > MOST_CELLS:
                raise NoTextError(f"too large: more than {MOST_CELLS:,} cells")
            if line := "\t".join(["" if value is None else _written(value) for value in row]).rstrip():
                if not is_named:
                    yield name
                    is_named = True
                yield line


def _written(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that Excel shows
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return fold(str(value))
