"""What a table of the report consists of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from sitecrawler.outputs.report.advice import Advice

MOST_ROWS = 20_000


class CellType(StrEnum):
    """How `cells.js` shows a value."""

    URL = "url"
    URLS = "urls"  # separated by spaces
    LINKS = "links"  # a list, with the page, the text and the kind of each link
    REFERRER = "referrer"  # a URL, or the number of the row that starts with it. Filters pass it over.
    WORDS = "words"
    DIFF = "diff"  # lines, of which some begin with "- " or "+ "
    LABEL = "label"  # a word or two
    NUMBER = "number"
    BYTES = "bytes"
    SECONDS = "seconds"
    TEXT = "text"  # a link to the saved text of the URL in the first column


class Column(NamedTuple):
    title: str
    type: CellType
    has_menu: bool = False  # it can be filtered by exact value


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    about: str
    columns: Sequence[Column]
    rows: Iterable[Sequence[Any]]
    total: int
    export: Advice  # how to get all rows, if there are more than `most`
    most: int = MOST_ROWS
    advice: Advice | None = None
    is_fault: bool = False
    when_empty: str = "none"

    @property
    def count(self) -> str:
        return f"{self.total:,}" if self.total else self.when_empty


URL = Column("URL", CellType.URL)
TEXT = Column("Text", CellType.TEXT)
TITLE = Column("Title", CellType.WORDS)
STATUS = Column("Status", CellType.LABEL, has_menu=True)
SOURCE = Column("Linked from", CellType.URL)
