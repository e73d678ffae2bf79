"""The pages' saved texts, packed into the report so that they can be read wherever it is opened."""

import gzip
import json
import sqlite3
from base64 import b64encode
from collections.abc import Iterator

MOST_BYTES = 12_000_000  # of all bundles; the texts past it are linked to as files
_BUNDLE_CHARACTERS = 300_000


class Texts:
    """Groups texts into bundles, each a JSON object from URL to text in gzip and Base64. The browser unpacks one."""

    def __init__(self, scratch: sqlite3.Connection) -> None:
        scratch.execute("CREATE TABLE bundles (data)")
        self._scratch = scratch
        self._waiting: dict[str, str] = {}
        self._characters = self._number = self._size = 0

    @property
    def is_full(self) -> bool:
        return self._size >= MOST_BYTES

    def add(self, url: str, text: str) -> int:
        """Return the number of the bundle that holds the text."""
        number = self._number
        self._waiting[url] = text
        self._characters += len(text)
        if self._characters >= _BUNDLE_CHARACTERS:
            self._pack()
        return number

    def bundles(self) -> Iterator[str]:
        if self._waiting:
            self._pack()
        return (data for (data,) in self._scratch.execute("SELECT data FROM bundles ORDER BY rowid"))

    def _pack(self) -> None:
        data = b64encode(gzip.compress(json.dumps(self._waiting, ensure_ascii=False).encode(), 6, mtime=0)).decode()
        self._scratch.execute("INSERT INTO bundles VALUES (?)", (data,))
        self._waiting, self._characters = {}, 0
        self._number, self._size = self._number + 1, self._size + len(data)
