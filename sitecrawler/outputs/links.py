"""The parts of the link audit that need all pages first: what their style sheets refer to, and missing anchors."""

import pickle
import sqlite3
from collections.abc import Iterator
from urllib.parse import quote

from sitecrawler.extract.assets import ReferenceKind
from sitecrawler.extract.page import pack, unpack
from sitecrawler.extract.reader import Call
from sitecrawler.extract.references import PageLinks, Reference, references_of, seconds_for_css
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.parsing import answers_in_order
from sitecrawler.outputs.urlindex import UrlIndex
from sitecrawler.urls.parts import digest
from sitecrawler.urls.responses import Outcome

Document = tuple[int, str, list[Reference]]  # its key, its URL and its references

_TABLES = """
CREATE TABLE stored_links (key, url, data);
CREATE TABLE anchors (digest INTEGER PRIMARY KEY);
CREATE TABLE sheets (key UNIQUE, url);
"""


class LinkStore:
    """Keeps the pages' references and anchors in `scratch`, so that memory stays flat."""

    def __init__(self, scratch: sqlite3.Connection, job: JobReader, index: UrlIndex) -> None:
        scratch.executescript(_TABLES)
        self._scratch = scratch
        self._job = job
        self._index = index

    def add_page(self, key: int, url: str, links: PageLinks) -> None:
        data = pack(pickle.dumps(links.references))
        self._scratch.execute("INSERT INTO stored_links VALUES (?, ?, ?)", (key, url, data))
        self._note_sheets(links.references)
        if links.anchors is not None:  # the empty one shows that the page's anchors are known
            digests = ((digest(f"{key}#{anchor}"),) for anchor in ("", *links.anchors))
            self._scratch.executemany("INSERT OR IGNORE INTO anchors VALUES (?)", digests)

    def pages(self) -> Iterator[Document]:
        for key, url, data in self._scratch.execute("SELECT key, url, data FROM stored_links"):
            yield key, url, pickle.loads(unpack(data))

    def sheets(self) -> Iterator[Document]:
        """Read the style sheets that the pages use, and those that these import, where the job has them."""
        done = 0
        while (known := self._scratch.execute("SELECT count(*) FROM sheets").fetchone()[0]) > done:
            sheets = self._scratch.execute("SELECT key, url FROM sheets WHERE rowid > ? AND rowid <= ?", (done, known))
            done = known
            for (key, url), links in answers_in_order(sheets, self._call_for):
                if links:
                    self._note_sheets(links.references)
                    yield key, url, links.references

    def lacks_anchor(self, link: Reference) -> bool:
        """Whether the link ends at a saved page that has neither a place nor a route of its fragment's name."""
        page = self._index.follow(link.target).last if link.anchor else None
        if page is None or self._has(page.key, link.anchor) or not self._has(page.key, ""):
            return False
        route = self._index.follow(f"{link.target}#{quote(link.anchor, safe='/=&?')}").last
        return route is None or route.key == page.key or route.outcome != Outcome.SAVED

    def _note_sheets(self, references: list[Reference]) -> None:
        ends = (self._index.follow(each.target).last for each in references if each.kind is ReferenceKind.STYLE)
        sheets = [(end.key, end.url) for end in ends if end and end.status == 200]
        self._scratch.executemany("INSERT OR IGNORE INTO sheets VALUES (?, ?)", sheets)

    def _has(self, key: int, anchor: str) -> bool:
        found = self._scratch.execute("SELECT 1 FROM anchors WHERE digest = ?", (digest(f"{key}#{anchor}"),))
        return found.fetchone() is not None

    def _call_for(self, row: tuple[int, str]) -> Call | None:
        sheet = self._job.contents.sheet(row[0], self._job.folder)
        return sheet and Call(seconds_for_css(sheet), references_of, (sheet,))
