"""Putting the pictures that a job has downloaded into an EPUB."""

import re
from collections.abc import Iterator
from itertools import chain
from sqlite3 import Connection
from zipfile import ZIP_STORED, ZipFile, ZipInfo

from lxml import etree

from sitecrawler.invocation import Fix
from sitecrawler.job.downloads import read_file, size_on_disk
from sitecrawler.job.reader import JobReader
from sitecrawler.urls.parts import resolve, url_key

# The formats that every reader of EPUB 3.3 shows, by their first bytes: a server's word for the type may be wrong.
_FORMAT = re.compile(
    rb"(?P<jpeg>\xff\xd8\xff)|(?P<png>\x89PNG)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)|(?P<svg>.{0,1000}?<svg\b)",
    re.DOTALL,
)
_SVG = "{http://www.w3.org/2000/svg}"
_LARGEST_DRAWING = 2_000_000  # bytes
_OUTSIDE_REFERENCE = re.compile(rb"""(?:href="|url\(["' ]*+)(?!#|data:image/)|@import""")


class Pictures:
    def __init__(self, scratch: Connection, job: JobReader, archive: ZipFile) -> None:
        scratch.execute("CREATE TABLE pictures(key INTEGER PRIMARY KEY, name, media_type, is_in_job)")
        self._scratch = scratch
        self._job = job
        self._archive = archive
        self._has_downloads = next(job.contents.downloads(), None) is not None

    def name_of(self, source: str) -> str | None:
        """Return where the picture is in the book, adding it the first time. None if the book cannot have it."""
        if not (url := resolve(source)):
            return None
        key = url_key(url)
        if row := self._scratch.execute("SELECT name FROM pictures WHERE key = ?", [key]).fetchone():
            return row[0] and str(row[0])
        file = self._job.downloaded_files([key]).get(key) if self._has_downloads else None
        is_in_job = file is not None and size_on_disk(self._job.folder, file) > 0
        name, media_type = self._add(key, file) if file and is_in_job else (None, None)
        self._scratch.execute("INSERT INTO pictures VALUES (?, ?, ?, ?)", (key, name, media_type, is_in_job))
        return name

    def added(self) -> Iterator[tuple[str, str]]:
        """Yield the name and the media type of each picture in the book."""
        return self._scratch.execute("SELECT name, media_type FROM pictures WHERE name IS NOT NULL")

    def describe_missing(self) -> str:
        counts = dict(self._scratch.execute("SELECT is_in_job, count(*) FROM pictures WHERE name IS NULL GROUP BY 1"))
        advice = "" if self._job.arguments().get("mirror") else f" To get them, crawl with {Fix('mirror', True)}"
        lines = {
            False: "The book lacks the pictures that the job has not downloaded: {:,}." + advice,
            True: "The book lacks the pictures whose format an EPUB cannot hold: {:,}.",
        }
        return "\n".join(lines[is_in_job].format(count) for is_in_job, count in counts.items())

    def _add(self, key: int, file: str) -> tuple[str | None, str | None]:
        pieces = read_file(self._job.folder, file)
        start = next(pieces, b"")
        if not (kind := (match := _FORMAT.match(start)) and match.lastgroup):
            return None, None
        if kind == "svg":
            is_small = size_on_disk(self._job.folder, file) <= _LARGEST_DRAWING
            if not (start := _still_drawing(b"".join([start, *pieces])) if is_small else b""):
                return None, None
        name = f"pictures/{key % 2**64:016x}.{kind}"
        entry = ZipInfo(f"book/{name}")
        entry.compress_type = self._archive.compression if kind == "svg" else ZIP_STORED
        with self._archive.open(entry, "w") as member:
            member.writelines(chain([start], pieces))
        return name, "image/svg+xml" if kind == "svg" else f"image/{kind}"


def _still_drawing(svg: bytes) -> bytes:
    """Return the SVG without scripts, links and editors' markup, or nothing if it needs other files."""
    try:
        root = etree.fromstring(svg, etree.XMLParser(remove_comments=True, remove_pis=True, no_network=True))
    except etree.XMLSyntaxError:
        return b""
    if root.tag != f"{_SVG}svg":
        return b""
    unwanted = {each.tag for each in root.iter(etree.Element) if not each.tag.startswith(_SVG)}
    etree.strip_elements(root, *unwanted, f"{_SVG}script", f"{_SVG}foreignObject", with_tail=False)
    etree.strip_tags(root, f"{_SVG}a")
    for element in root.iter(etree.Element):
        for name in element.attrib:
            if name.startswith(("on", "data-")) or (name[0] == "{" and not name.startswith("{http://www.w3.org/")):
                del element.attrib[name]
    root.set("version", "1.1")
    drawing: bytes = etree.tostring(root, encoding="utf-8")
    return b"" if _OUTSIDE_REFERENCE.search(drawing) else drawing
