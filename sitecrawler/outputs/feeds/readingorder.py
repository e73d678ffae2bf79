"""The order in which a site means its pages to be read.

Each page is put under the page that lists it, which gives a table of contents for the whole site. Walking down that
table, a page that is part of a chain of next-page links brings in its whole chain, from the start.
"""

from collections.abc import Iterator
from sqlite3 import Connection

from sitecrawler.extract.navigation import Navigation
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.pages import StoredPage

_UNLINKED = 1 << 40  # the depth of a page that only a sitemap leads to
_MOST_REMEMBERED = 50_000
_LONGEST_ALIAS_CHAIN = 20

_TABLES = """
    CREATE TABLE pages(
        key INTEGER PRIMARY KEY, found INTEGER, depth INTEGER, parent INTEGER, place INTEGER,
        list_length INTEGER DEFAULT 0, next INTEGER, has_previous INTEGER, done INTEGER DEFAULT 0,
        first_parent INTEGER  -- the `parent` that it had before a longer list took it over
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
        first_parent = coalesce(first_parent, parent), place = :place, list_length = :length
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
        SELECT 1 FROM pages AS target WHERE target.key = pages.next AND NOT target.has_previous AND (
            target.key IN (pages.parent, (SELECT parent FROM pages AS above WHERE above.key = pages.parent))
            OR target.depth = 0 AND target.next IS NULL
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


class ReadingOrder:
    """Fills the tables `pages` and `aliases` of a scratch database. Duplicates are left out."""

    def __init__(self, scratch: Connection, job: JobReader) -> None:
        self._scratch = scratch
        self._tried: dict[int, tuple[int, int]] = {}  # most links are in a menu that every page repeats
        scratch.executescript(_TABLES)
        scratch.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", job.aliases())
        for _ in range(_LONGEST_ALIAS_CHAIN):
            if not scratch.execute(_SHORTEN_ALIASES).rowcount:
                break
        pages = (page for page in job.pages(text=False, html=False) if not page.duplicate_of)
        rows = ((page.key, found, _depth_of(page)) for found, page in enumerate(pages))
        scratch.executemany("INSERT INTO pages(key, found, depth) VALUES (?, ?, ?)", rows)

    def add(self, page: StoredPage, navigation: Navigation) -> None:
        depth, parents = _depth_of(page), []
        for place, (key, length, above) in enumerate(navigation.listed):
            longest, least_depth = self._tried.get(key, (0, _UNLINKED))
            if length > longest or depth < least_depth:
                self._tried[key] = (length, depth)
                entry = {"key": key, "place": place, "length": length, "above": above}
                parents.append(entry | {"parent": page.key, "depth": depth})
        self._scratch.executemany(_SET_PARENT, parents)
        self._scratch.execute(
            _SET_NEXT, {"key": page.key, "next": navigation.next, "previous": navigation.has_previous}
        )
        if len(self._tried) > _MOST_REMEMBERED:
            self._tried.clear()

    def keys(self) -> Iterator[int]:
        """Yield the key of each page. Call it once, after the last `add`."""
        self._scratch.executescript(
            f"{_DROP_LINKS_BACK}; CREATE INDEX children ON pages(parent); CREATE INDEX chains ON pages(next, found);"
            + _CONTENTS
        )
        for (key,) in self._scratch.execute("SELECT key FROM contents ORDER BY rowid"):
            yield from _chain_through(key, self._scratch)


def _depth_of(page: StoredPage) -> int:
    return _UNLINKED if page.depth is None else page.depth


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
