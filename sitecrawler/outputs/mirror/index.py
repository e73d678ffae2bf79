"""The mirror's index, `mirror.sqlite`: which copy each URL leads to, and what each file was last written from.

With it a run writes only the files that are out of date. Without it, as after it was deleted, all are.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sitecrawler.job.reading.contents import MirroredUrl
from sitecrawler.job.records import pack_keys, unpack_keys
from sitecrawler.outputs.mirror.copies import Written, extension_of_copy
from sitecrawler.urls.filenames import caseless, mirror_names
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.parts import url_key
from sitecrawler.urls.responses import Outcome
from sitecrawler.urls.scope import SkipReason

_MOST_MOVED = 50_000  # past this many changed places, all files that refer to any are written again
_PLACE = "key INTEGER PRIMARY KEY, path, download, content_type, size, digest, has_routes"
_TABLES = f"""
CREATE TABLE IF NOT EXISTS kept.places ({_PLACE});
CREATE TABLE IF NOT EXISTS kept.files (path PRIMARY KEY, version, size, used, lacking);
CREATE TABLE urls (key INTEGER PRIMARY KEY, target, fate);
CREATE INDEX urls_target ON urls (target) WHERE target IS NOT NULL;
CREATE TABLE copies (caseless UNIQUE, path, key, url, download, version, title, is_seed);
CREATE TABLE new_places ({_PLACE});
CREATE TABLE written (path, version, size, used, lacking);
CREATE TABLE lacking (key INTEGER PRIMARY KEY);
"""
_FOLLOW_REDIRECTS = """
WITH RECURSIVE reached AS (
    SELECT * FROM new_places WHERE path IS NOT NULL
    UNION SELECT urls.key, path, download, content_type, size, digest, has_routes
    FROM reached JOIN urls ON urls.target = reached.key
)
INSERT OR REPLACE INTO new_places SELECT * FROM reached
"""
_MOVED = f"""
SELECT key FROM (SELECT * FROM new_places EXCEPT SELECT * FROM places)
UNION SELECT key FROM places WHERE key NOT IN (SELECT key FROM new_places) LIMIT {_MOST_MOVED}
"""
_FATE = """
WITH RECURSIVE way AS (
    SELECT key FROM lacking UNION SELECT target FROM way JOIN urls USING (key) WHERE target IS NOT NULL
)
SELECT coalesce(fate, 'pending'), count(*) FROM way LEFT JOIN urls USING (key) WHERE fate IS NOT 'redirect' GROUP BY 1
"""


class Copy(NamedTuple):
    """A file that the mirror is to have."""

    path: str
    key: int
    url: str
    download: str | None  # None for a saved page
    version: str  # of what it is made from
    size: int | None  # None unless this version has been written, with its addresses as they are now


class MirrorIndex:
    """Works in `scratch`, so that memory stays flat. Each change to the file is one transaction."""

    def __init__(self, scratch: sqlite3.Connection, path: Path) -> None:
        self._scratch = scratch
        scratch.execute("ATTACH ? AS kept", (str(path),))
        scratch.executescript(_TABLES)

    def plan(self, urls: Iterable[MirroredUrl], edition: str) -> None:
        """Give each saved page and download a path. `edition` stands for all else that the copies depend on."""
        run = self._scratch.execute
        for url in urls:
            key = url_key(url.url)  # a request with a body, or a fingerprinter of the user's, gives the URL another
            insert = "INSERT OR REPLACE" if key == url.key else "INSERT OR IGNORE"
            target = url.redirect_to and url_key(url.redirect_to)
            run(f"{insert} INTO urls VALUES (?, ?, ?)", (key, target, url.outcome or url.reason))
            # What scripts asked for is only for the archive: they cannot read it from a folder.
            is_data = url.hints & Hint.ASSET and (url.file or "").endswith(".json")
            if (url.file and not is_data) or url.outcome == Outcome.SAVED:
                path = self._add_copy(url, f"{edition} {url.digest if url.file else url.number}")
                about = (url.file, url.content_type, url.size, url.digest) if url.file else (None,) * 4
                run(f"{insert} INTO new_places VALUES (?, ?, ?, ?, ?, ?, 0)", (key, path, *about))
            elif url.reason == SkipReason.ACTION or url.hints & Hint.ACTION:
                run("INSERT OR IGNORE INTO new_places (key) VALUES (?)", (key,))
        routes = run("SELECT url FROM copies WHERE instr(url, '#')")
        apps = ((url_key(url.partition("#")[0]),) for (url,) in routes)
        self._scratch.executemany("UPDATE new_places SET has_routes = 1 WHERE key = ?", apps)
        run(_FOLLOW_REDIRECTS)
        run("CREATE INDEX copies_path ON copies (path)")

    def unwanted(self) -> Iterator[str]:
        """Yield the files of earlier runs that are to be deleted. Do that before `publish`."""
        return (path for (path,) in self._scratch.execute("SELECT path FROM files EXCEPT SELECT path FROM copies"))

    def publish(self) -> None:
        """Store the plan for the readers to look up, and mark the files whose links it changes as out of date."""
        run = self._scratch.execute
        if moved := {key for (key,) in run(_MOVED)}:
            is_all = len(moved) == _MOST_MOVED
            self._scratch.create_function("is_moved", 1, lambda keys: is_all or not moved.isdisjoint(unpack_keys(keys)))
            run("UPDATE files SET version = NULL WHERE length(used) AND is_moved(used)")
            run("DELETE FROM places")
            run("INSERT INTO places SELECT * FROM new_places")
        run("DELETE FROM files WHERE path NOT IN (SELECT path FROM copies)")
        run("INSERT OR IGNORE INTO files (path) SELECT path FROM copies")
        self._scratch.commit()

    def copies(self) -> Iterator[Copy]:
        query = """
            SELECT path, key, url, download, copies.version, iif(files.version = copies.version, size, NULL)
            FROM copies CROSS JOIN files USING (path) ORDER BY copies.rowid
        """
        return map(Copy._make, self._scratch.execute(query))

    def note(self, copy: Copy, written: Written) -> None:
        """Note a file for `store_written`. Storing it at once would make the readers wait."""
        values = (copy.path, copy.version, written.size, pack_keys([*written.used]), pack_keys([*written.lacking]))
        self._scratch.execute("INSERT INTO written VALUES (?, ?, ?, ?, ?)", values)

    def store_written(self) -> None:
        self._scratch.execute("INSERT OR REPLACE INTO files SELECT * FROM written")
        self._scratch.commit()

    def pages(self) -> Iterator[tuple[str, str, str | None]]:
        """Yield each page's path, URL and title, with the seeds first."""
        query = "SELECT path, url, title FROM copies WHERE download IS NULL ORDER BY is_seed DESC, rowid"
        return self._scratch.execute(query)

    def counts(self) -> tuple[int, int, int]:
        """Count the pages, the seeds among them, and the other files."""
        query = "SELECT count(*) - count(download), total(is_seed AND download IS NULL), count(download) FROM copies"
        pages, seeds, downloads = self._scratch.execute(query).fetchone()
        return pages, int(seeds), downloads

    def lacking(self) -> Counter[str]:
        """Count the assets that have no copy, by their outcome or the reason why they were skipped."""
        rows = self._scratch.execute("SELECT lacking FROM files WHERE length(lacking)")
        keys = ((key,) for (packed,) in rows for key in unpack_keys(packed))
        self._scratch.executemany("INSERT OR IGNORE INTO lacking VALUES (?)", keys)
        return Counter(dict(self._scratch.execute(_FATE)))

    def _add_copy(self, url: MirroredUrl, version: str) -> str:
        """Of the URLs that would have one name, the first that was found gets it."""
        extension = extension_of_copy(url.url, url.content_type or "", url.file)
        for path in mirror_names(url.url, url.key, extension):
            row = (caseless(path), path, url.key, url.url, url.file, version, url.title, bool(url.is_seed))
            if self._scratch.execute("INSERT OR IGNORE INTO copies VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row).rowcount:
                break
        return path
