"""Cells that a spreadsheet shows as the text they are."""

import json
import re
from dataclasses import dataclass
from typing import Any

LONGEST_CELL = 32_767

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(?:\d[\d,]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?%?")


def inert(cell: str) -> str:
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
