"""The chunks that earlier exports have cut, in `chunks.sqlite`, so that `--changed` reads only a page's new version."""

import json
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from sitecrawler.extract.page import pack, unpack

_TABLE = "CREATE TABLE IF NOT EXISTS chunks(key, version, packed, UNIQUE (key, version))"
_KEEP_TWO_VERSIONS = """
    DELETE FROM chunks WHERE rowid IN (SELECT rowid FROM chunks WHERE key = ? ORDER BY rowid DESC LIMIT -1 OFFSET 2)
"""
_PAGES_PER_COMMIT = 500


class ChunkCache:
    """It only saves time. So a file that is locked, damaged or cannot be written counts as empty."""

    def __init__(self, folder: Path) -> None:
        self._new: list[tuple[int, int, bytes]] = []
        try:
            self._db = sqlite3.connect(folder / "chunks.sqlite", timeout=0, check_same_thread=False)
        except sqlite3.Error:
            self._db = sqlite3.connect(":memory:", check_same_thread=False)
        else:
            with suppress(sqlite3.Error):
                self._db.execute(_TABLE)

    def get(self, key: int, version: int) -> list[Any] | None:
        with suppress(sqlite3.Error):
            query = "SELECT packed FROM chunks WHERE key = ? AND version = ?"
            for (packed,) in self._db.execute(query, (key, version)).fetchall():
                return list(json.loads(unpack(packed)))
        return None

    def add(self, key: int, version: int, chunks: list[Any]) -> None:
        self._new.append((key, version, pack(json.dumps(chunks).encode())))
        if len(self._new) == _PAGES_PER_COMMIT:
            self._commit()

    def close(self) -> None:
        self._commit()
        self._db.close()

    def _commit(self) -> None:
        new, self._new = self._new, []
        with suppress(sqlite3.Error), self._db:
            self._db.executemany("INSERT OR REPLACE INTO chunks VALUES (?, ?, ?)", new)
            self._db.executemany(_KEEP_TWO_VERSIONS, ((key,) for key, _, _ in new))
