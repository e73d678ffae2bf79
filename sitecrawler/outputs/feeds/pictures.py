"""Putting the pictures that a job has downloaded into an EPUB."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from itertools import chain
from sqlite3 import Connection
from zipfile import ZipFile, ZipInfo

from sitecrawler.invocation import Fix
from sitecrawler.job.downloads import read_file, size_on_disk
from sitecrawler.job.reader import JobReader
from sitecrawler.urls.parts import resolve, url_key

# The formats of EPUB 3.3, by their first bytes: a server's word for the type may be wrong.
_FORMAT = re.compile(
    rb"(?P<jpeg>\xff\xd8\xff)|(?P<png>\x89PNG)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)|(?P<svg>.{0,2000}?<svg\b)",
    re.DOTALL,
)
_LARGEST_DRAWING = 1_000_000  # bytes
_BLANK_GIF = b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


class Pictures:
    def __init__(self, scratch: Connection, job: JobReader, archive: ZipFile) -> None:
        scratch.execute("CREATE TABLE pictures(key INTEGER PRIMARY KEY, format, is_in_job, source)")
        self._scratch = scratch
        self._job = job
        self._archive = archive
        self._has_downloads = next(job.contents.downloads(), None) is not None

    def source_of(self, address: str) -> str | None:
        """Return a picture's `src` in the book, adding it the first time. None if the book cannot have it."""
        if not (url := resolve(address)):
            return None
        key = url_key(url)
        if row := self._scratch.execute("SELECT source FROM pictures WHERE key = ?", [key]).fetchone():
            return row[0] and str(row[0])
        file = self._job.downloaded_files([key]).get(key) if self._has_downloads else None
        is_in_job = file is not None and size_on_disk(self._job.folder, file) > 0
        kind, source = self._add(key, file) if file and is_in_job else (None, None)
        self._scratch.execute("INSERT INTO pictures VALUES (?, ?, ?, ?)", (key, kind, is_in_job, source))
        return source

    def finish(self) -> None:
        """Add the fallback that a WebP picture needs, since readers of EPUB 3.2 may not know that format."""
        if self._scratch.execute("SELECT 1 FROM pictures WHERE format = 'webp'").fetchone():
            self._archive.writestr("book/pictures/blank.gif", _BLANK_GIF)
            self._scratch.execute("INSERT INTO pictures VALUES (0, 'gif', 1, 'pictures/blank.gif')")

    def manifest_items(self) -> Iterator[str]:
        for key, kind, name in self._scratch.execute("SELECT key, format, source FROM pictures WHERE format != 'svg'"):
            fallback = ' fallback="p0"' * (kind == "webp")
            yield f'<item id="p{key}" href="{name}" media-type="image/{kind}"{fallback}/>\n'

    def describe_missing(self) -> str:
        counts = self._scratch.execute("SELECT is_in_job, count(*) FROM pictures WHERE source IS NULL GROUP BY 1")
        advice = "" if self._job.arguments().get("mirror") else f" To get them, crawl with {Fix('mirror', True)}"
        lines = {
            False: "The book lacks the pictures that the job has not downloaded: {:,}." + advice,
            True: "The book lacks the pictures that an EPUB cannot hold: {:,}.",
        }
        return "\n".join(lines[is_in_job].format(count) for is_in_job, count in counts)

    def _add(self, key: int, file: str) -> tuple[str | None, str | None]:
        """Return the picture's format and its `src`."""
        pieces = read_file(self._job.folder, file)
        start = next(pieces, b"")
        kind = match.lastgroup if (match := _FORMAT.match(start)) else None
        if kind is None or (kind == "svg" and len(start) > _LARGEST_DRAWING):
            return None, None
        if kind == "svg":
            # As a file it would be a document of the book, which has to be valid SVG 1.1 and could run scripts.
            return kind, f"data:image/svg+xml;base64,{b64encode(b''.join([start, *pieces])).decode()}"
        name = f"pictures/{key % 2**64:016x}.{kind}"
        with self._archive.open(ZipInfo(f"book/{name}"), "w") as member:  # not compressed again
            member.writelines(chain([start], pieces))
        return kind, name
