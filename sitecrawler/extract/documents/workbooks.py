"""The text of Excel files: each sheet's name, then a line for each row with tabs between its cells."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import date, time, timedelta
from typing import Any

import xlrd

from sitecrawler.extract.documents import MOST_CELLS, NoTextError
from sitecrawler.extract.documents.archives import Archive
from sitecrawler.extract.documents.numberformats import built_in_format, format_number
from sitecrawler.extract.text import fold

Sheet = tuple[str, Iterable[Sequence[str]]]

_FIRST_OWN_FORMAT = 164  # those with lower numbers are built in


def read_workbook(path: str) -> Iterator[str]:
    """Yield the title, then the lines. A formula gives the value that was saved with it."""
    from openpyxl import load_workbook
    from openpyxl.utils.datetime import to_excel

    def shown(cell: Any) -> str:
        value = to_excel(cell.value, book.epoch) if isinstance(cell.value, date | time | timedelta) else cell.value
        if type(value) not in (int, float):
            return "" if value is None else fold(str(value))
        try:
            number = cell.style_array.numFmtId
            code = built_in_format(number) if number < _FIRST_OWN_FORMAT else cell.number_format
        except IndexError:  # the file lacks the style that it names
            code = "General"
        return format_number(value, code or "General", book.epoch)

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
            yield from _lines((sheet.title, ([*map(shown, row)] for row in sheet.rows)) for sheet in book.worksheets)


def read_old_workbook(path: str) -> Iterator[str]:
    """Like `read_workbook`, for the `.xls` format of Excel 2003."""

    def shown(cell: Any) -> str:
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            number = book.xf_list[cell.xf_index].format_key if cell.xf_index < len(book.xf_list) else 0
            code = book.format_map[number].format_str if number in book.format_map else None
            if not code or code == xlrd.formatting.std_format_strings.get(number):  # the file has none of its own
                code = built_in_format(number)
            return format_number(cell.value, code, epoch)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code.get(cell.value, ""))
        return str(bool(cell.value)) if cell.ctype == xlrd.XL_CELL_BOOLEAN else fold(cell.value)

    yield ""
    options = {"on_demand": True, "ragged_rows": True, "use_mmap": False, "formatting_info": True}
    with xlrd.open_workbook(path, logfile=io.StringIO(), **options) as book:
        epoch = xlrd.xldate.epoch_1904 if book.datemode else xlrd.xldate.epoch_1900_minus_1
        yield from _lines((sheet.name, ([*map(shown, row)] for row in sheet.get_rows())) for sheet in book)


def _lines(sheets: Iterable[Sheet]) -> Iterator[str]:
    cells = 0
    for name, rows in sheets:
        is_named = False
        for row in rows:
            cells += len(row) or 1
            if cells > MOST_CELLS:
                raise NoTextError(f"too large: more than {MOST_CELLS:,} cells")
            if line := "\t".join(row).rstrip():
                if not is_named:
                    yield name
                    is_named = True
                yield line
