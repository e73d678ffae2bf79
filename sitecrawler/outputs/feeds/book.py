"""A job's pages as one book, in plain text or Markdown, in the order in which the site means them to be read.

To find that order, each page is put under the page that lists it, which gives a table of contents for the whole site.
Walking down that table, a page that is part of a chain of next-page links brings in its whole chain, from the start.
"""

from codecs import getincrementalencoder, lookup
from collections.abc import Iterator
from dataclasses import replace
from sqlite3 import Connection
from typing import IO

from sitecrawler.extract.markdown import escape
from sitecrawler.extract.navigation import read_navigation
from sitecrawler.extract.page import extract_stored, unpack
from sitecrawler.job.database import chunks, scratch_database
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.pages import StoredPage
from sitecrawler.outputs.parsing import parse_pages
from sitecrawler.reporter import Reporter
from sitecrawler.urls.parts import readable

_UNLINKED = 1 << 40  # the depth of a page that only a sitemap leads to
_MOST_REMEMBERED = 50_000
_LONGEST_ALIAS_CHAIN = 20

_TABLES = """
    CREATE TABLE pages(
        key INTEGER PRIMARY KEY, found INTEGER, depth INTEGER, parent INTEGER, place INTEGER,
        list_length INTEGER DEFAULT 0, next INTEGER, has_previous INTEGER, done INTEGER DEFAULT 0
    );
    CREATE TABLE aliases(key INTEGER PRIMARY KEY, target INTEGER);  -- redirects and duplicates
"""
_SHORTEN_ALIASES = """
    UPDATE aliases SET target = (SELECT target FROM aliases AS other WHERE other.key = aliases.target)
    WHERE target IN (SELECT key FROM aliases)
"""
# The first page to list another is its parent, unless a much longer list that is no deeper has it too.
_SET_PARENT = """
    UPDATE pages SET parent = coalesce((SELECT key FROM pages WHERE key = :above AND key != :key), :parent),
        place = :place, list_length = :length
    WHERE key = coalesce((SELECT target FROM aliases WHERE key = :key), :key)
        AND key != :parent AND depth >= max(:depth, 1) AND :length > 2 * list_length
"""
_SET_NEXT = """
    UPDATE pages SET next = coalesce((SELECT target FROM aliases WHERE key = :next), :next), has_previous = :previous
    WHERE key = :key
"""
# The last chapter's "next" often leads back to the table of contents.
_DROP_LINKS_BACK = """
    UPDATE pages SET next = NULL WHERE EXISTS (
        SELECT 1 FROM pages AS target WHERE target.key = pages.next AND NOT target.has_previous AND target.key IN (
            pages.parent, (SELECT parent FROM pages AS above WHERE above.key = pages.parent)
        )
    )
"""
_CONTENTS = """
    CREATE TABLE contents AS WITH RECURSIVE tree(key, level, place) AS (
        SELECT key, 0, found FROM pages WHERE parent IS NULL
        UNION ALL
        SELECT pages.key, level + 1, pages.place FROM pages JOIN tree ON pages.parent = tree.key ORDER BY 2 DESC, 3
    ) SELECT key FROM tree;
    -- Pages that list each other are under no other page.
    INSERT INTO contents SELECT key FROM pages WHERE key NOT IN (SELECT key FROM contents) ORDER BY found;
"""


def write_book(job: JobReader, file: IO[bytes], reporter: Reporter, *, markdown: bool, encoding: str) -> None:
    # Without a BOM, many e-book readers take UTF-8 text for the local character set.
    with_bom = not markdown and lookup(encoding).name == "utf-8" and getattr(file, "name", "") != "<stdout>"
    encoder = getincrementalencoder("utf-8-sig" if with_bom else encoding)("backslashreplace")
    total = job.contents.count()
    for done, (page, text) in enumerate(_texts(job, reporter, markdown=markdown)):
        file.write(encoder.encode(("\n\n" if done else "") + chapter(page.title or "", page.url, text, markdown)))
        if done % 100 == 0:
            reporter.progress("Writing the book", done, total)


def chapter(title: str, url: str, text: str, markdown: bool) -> str:
    """Put the title above the text, unless the text starts with it."""
    heading = title or readable(url)
    heading = f"# {escape(heading)}" if markdown else heading
    first_line, _, rest = text.partition("\n")
    if first_line.lstrip("# ").split() == heading.lstrip("# ").split():
        text = rest.lstrip("\n")
    return f"{heading}\n\n{text}"


def _texts(job: JobReader, reporter: Reporter, *, markdown: bool) -> Iterator[tuple[StoredPage, str]]:
    """Yield the pages in order with their text. It is extracted again if the job has it in the other format."""
    kept = job.extraction()
    converts = kept.is_markdown != markdown
    modes = ("main", "main-markdown") if kept.is_main else ("all", "markdown")
    wanted = replace(kept, text=modes[markdown], fields={}, each="")

    def pages() -> Iterator[StoredPage]:
        for keys in chunks(_reading_order(job, reporter), 50):
            found = job.pages_at(keys, text=True, html=converts)
            yield from (found[key] for key in keys if key in found)

    for page, extracted in parse_pages(pages(), extract_stored, wanted):
        yield page, unpack(extracted.packed_text).decode() if extracted else page.text


def _reading_order(job: JobReader, reporter: Reporter) -> Iterator[int]:
    """Yield the key of each saved page that is no duplicate."""
    with scratch_database(_TABLES) as scratch:
        _add_pages(job, scratch)
        _add_links(job, scratch, reporter)
        scratch.executescript(
            f"{_DROP_LINKS_BACK}; CREATE INDEX children ON pages(parent); CREATE INDEX chains ON pages(next, found);"
            + _CONTENTS
        )
        for (key,) in scratch.execute("SELECT key FROM contents ORDER BY rowid"):
            yield from _chain_through(key, scratch)


def _add_pages(job: JobReader, scratch: Connection) -> None:
    scratch.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", job.aliases())
    for _ in range(_LONGEST_ALIAS_CHAIN):
        if not scratch.execute(_SHORTEN_ALIASES).rowcount:
            break
    pages = (page for page in job.pages(text=False, html=False) if not page.duplicate_of)
    rows = ((page.key, found, _UNLINKED if page.depth is None else page.depth) for found, page in enumerate(pages))
    scratch.executemany("INSERT INTO pages(key, found, depth) VALUES (?, ?, ?)", rows)


def _add_links(job: JobReader, scratch: Connection, reporter: Reporter) -> None:
    total, done = job.contents.count(), 0
    tried: dict[int, tuple[int, int]] = {}  # most links are in a menu that every page repeats
    pages = (page for page in job.pages(text=False) if not page.duplicate_of)
    for some in chunks(parse_pages(pages, read_navigation), 100):
        parents, nexts = [], []
        for page, signposts in some:
            if signposts is None:
                continue
            depth = _UNLINKED if page.depth is None else page.depth
            nexts.append({"key": page.key, "next": signposts.next, "previous": signposts.has_previous})
            for place, (key, length, above) in enumerate(signposts.listed):
                longest, least_depth = tried.get(key, (0, _UNLINKED))
                if length > longest or depth < least_depth:
                    tried[key] = (length, depth)
                    entry = {"key": key, "place": place, "length": length, "above": above}
                    parents.append(entry | {"parent": page.key, "depth": depth})
        scratch.executemany(_SET_PARENT, parents)
        scratch.executemany(_SET_NEXT, nexts)
        if len(tried) > _MOST_REMEMBERED:
            tried.clear()
        reporter.progress("Finding the reading order", done := done + len(some), total)


def _chain_through(key: int, scratch: Connection) -> Iterator[int]:
    """Yield those pages of this page's chain that were not yielded before."""
    start = key
    before = "SELECT key FROM pages WHERE next = ? AND NOT done ORDER BY found LIMIT 1"
    while row := scratch.execute(before, [start]).fetchone():
        start = row[0]
        if start == key:  # the chain is a ring
            break
    while row := scratch.execute("SELECT next FROM pages WHERE key = ? AND NOT done", [start]).fetchone():
        scratch.execute("UPDATE pages SET done = 1 WHERE key = ?", [start])
        yield start
        start = row[0]
