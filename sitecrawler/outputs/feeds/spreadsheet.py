"""What Excel needs of a feed: cells that show as the text they are, its size limits, and .xlsx files."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from math import isfinite
from tempfile import TemporaryDirectory
from typing import IO, Any
from urllib.parse import quote

LONGEST_CELL = 32_767
MOST_ROWS = 1_048_576  # of a sheet, with its header
CUT_MARK = " [cut]"

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(?:\d[\d,]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?%?")
# Excel drops leading zeros, shows twelve digits as 1.23457E+11, and keeps only fifteen.
_EXACT_NUMBER = re.compile(r"(?!-0$)-?(?:0|[1-9][0-9]{0,10})(?:\.([0-9]{1,14}))?")
_MOST_DIGITS = 15
# Excel has no zones, and no days before 1900.
_DATE = re.compile(
    r"((?:19|2[01])[0-9]{2})([-/年])([0-9]{1,2})([-/月])([0-9]{1,2})(日?)"
    r"(?:[T ]([0-9]{2}:[0-9]{2})(:[0-9]{2})?(?:\.[0-9]+)?(?:Z|[+-][0-9]{2}:?[0-9]{2})?)?"
)
_LINK = re.compile(r"https?://[!#-;=?-~]+")
_MOST_LINKS, _LONGEST_LINK = 65_530, 2_079  # Excel's limits, for a sheet and for an escaped address
_ALWAYS_TEXT = frozenset({"title", "text", "h1"})
_MEASURED_ROWS = 100
_NARROWEST, _WIDEST = 8, 60


def escape_formula(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def flatten(value: Any, separator: str = "; ") -> Any:
    """Return a list of strings joined, any other list or dictionary as JSON, and other values as they are."""
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        return separator.join(value)
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | tuple | dict) else value


def is_too_long(cell: str) -> bool:
    """Excel counts a character outside the Basic Multilingual Plane, such as an emoji, as two."""
    return len(cell) > LONGEST_CELL // 2 and len(cell.encode("utf-16-le", "replace")) > 2 * LONGEST_CELL


@dataclass
class LongCells:
    """The cells of one feed that are longer than Excel allows."""

    count: int = 0
    first: str = ""
    cut: bool = False

    def add(self, column: str, url: object) -> None:
        self.count += 1
        self.first = self.first or (f"{column} of {url}" if url else column)

    def describe(self, feed: str) -> str:
        cells = f"1 cell ({self.first})" if self.count == 1 else f"{self.count:,} cells (first: {self.first})"
        effect = "Such a cell is cut, with a mark" if self.cut else "Excel will break such a row"
        advice = "A .jsonl feed holds any length" + ("" if self.cut else ", and an .xlsx feed cuts the cell")
        return f"{feed} has {cells} over Excel's limit of {LONGEST_CELL:,} characters. {effect}. {advice}."


class WorkbookWriter:
    """Writes rows to an .xlsx file in constant memory, and starts another sheet when one is full."""

    def __init__(self, file: IO[bytes], header: Sequence[str]) -> None:
        from xlsxwriter import Workbook  # slow to import

        self._folder = TemporaryDirectory(prefix="sitecrawler-", ignore_cleanup_errors=True)
        self._book = Workbook(file, {"constant_memory": True, "tmpdir": self._folder.name, "use_zip64": True})
        self._header = header
        self._reads_numbers = [name not in _ALWAYS_TEXT for name in header]
        self._widths = [len(name) + 4 for name in header]
        self._bold = self._book.add_format({"bold": True})
        self._number_format = cache(lambda code: self._book.add_format({"num_format": code}))
        self._start_sheet()

    def add_row(self, values: Sequence[Any]) -> list[str]:
        """Return the columns whose cells had to be cut."""
        if self._row + 1 == MOST_ROWS:
            self._finish_sheet()
            self._start_sheet()
        self._row += 1
        cut = []
        for column, value in enumerate(values):
            if value is None or value == "":
                continue
            if isinstance(value, bool):
                self._sheet.write_boolean(self._row, column, value)
            elif isinstance(value, int | float) and abs(value) < 1e11 and isfinite(value):
                self._sheet.write_number(self._row, column, value)
            elif not self._write_typed(column, text := str(value)):
                if is_too_long(text):
                    cut.append(self._header[column])
                    kept = text.encode("utf-16-le", "replace")[: 2 * (LONGEST_CELL - len(CUT_MARK))]
                    text = kept.decode("utf-16-le", "ignore") + CUT_MARK
                self._write_text(column, text)
        return cut

    def close(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        self._finish_sheet()
        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            self._folder.cleanup()

    def _write_typed(self, column: int, text: str) -> bool:
        """Write text as a link, a number or a date, if it is one and nothing else."""
        if text.startswith("http"):
            return self._write_link(column, text)
        return self._reads_numbers[column] and (self._write_number(column, text) or self._write_date(column, text))

    def _write_link(self, column: int, text: str) -> bool:
        if self._links == _MOST_LINKS or not _LINK.fullmatch(text) or len(quote(text, safe="/%")) > _LONGEST_LINK:
            return False
        self._links += 1
        self._measure(column, text)
        self._sheet.write_url(self._row, column, text, string=text)
        return True

    def _write_date(self, column: int, text: str) -> bool:
        """The cell shows the date as the text has it, and the time as it was in the text's own zone."""
        if not (found := _DATE.fullmatch(text)):
            return False
        year, after_year, month, after_month, day, after_day, minutes, seconds = found.groups("")
        try:
            moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{minutes or '00:00'}{seconds}")
        except ValueError:
            return False
        code = f"yyyy\\{after_year}{'m' * len(month)}\\{after_month}{'d' * len(day)}" + (after_day and f"\\{after_day}")
        self._measure(column, text[:19])
        code += (minutes and " hh:mm") + (seconds and ":ss")
        self._sheet.write_datetime(self._row, column, moment, self._number_format(code))
        return True

    def _write_number(self, column: int, text: str) -> bool:
        """Write text as a number if Excel then shows the same characters."""
        number = len(text) <= _MOST_DIGITS + 1 and _EXACT_NUMBER.fullmatch(text)
        if not number:
            return False
        places = len(number[1] or "")
        self._sheet.write_number(
            self._row, column, float(text), self._number_format("0." + "0" * places) if places else None
        )
        return True

    def _write_text(self, column: int, text: str, *style: Any) -> None:
        if not text.isascii():
            text = text.encode(errors="replace").decode()  # half of a surrogate pair would spoil the file
        self._measure(column, text)
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this string for XML of its own, and write it unescaped.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:], *style)
        else:
            self._sheet.write_string(self._row, column, text, *style)

    def _measure(self, column: int, text: str) -> None:
        if self._row <= _MEASURED_ROWS:
            width = len(text[:_WIDEST].encode("gb18030"))  # a Chinese character is two columns wide, and two bytes
            self._widths[column] = max(self._widths[column], width + 2)

    def _start_sheet(self) -> None:
        self._sheet, self._row, self._links = self._book.add_worksheet(), 0, 0
        self._sheet.freeze_panes(1, 0)
        for column, name in enumerate(self._header):
            self._write_text(column, name, self._bold)

    def _finish_sheet(self) -> None:
        for column, width in enumerate(self._widths):
            self._sheet.set_column(column, column, min(max(width, _NARROWEST), _WIDEST))
        if self._header:
            self._sheet.autofilter(0, 0, self._row, len(self._header) - 1)
