"""Full-text search. The index is a file of its own, built on first use, so crawls do not pay for it."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass

from sitecrawler.errors import ArgumentError, cannot_write
from sitecrawler.extract import words
from sitecrawler.job import notes
from sitecrawler.job.reader import JobReader
from sitecrawler.reporter import Reporter

INDEX_FILE = "search.sqlite"

_SCHEMA = """
    DROP TABLE IF EXISTS pages;
    DROP TABLE IF EXISTS state;
    CREATE VIRTUAL TABLE pages USING fts5(title, text, content='', tokenize='porter unicode61 remove_diacritics 2');
    INSERT INTO pages(pages, rank) VALUES ('rank', 'bm25(5, 1)'), ('hashsize', 16000000);
    CREATE TABLE state(edition TEXT, last INTEGER, indexed INTEGER);
"""


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    snippet: str


def search(job: JobReader, query: str, limit: int, reporter: Reporter) -> list[Hit]:
    """Return the pages and downloaded files that have all the words of the query, best first."""
    terms = words.terms_of(query)
    if not terms:
        raise ArgumentError("There are no words to search for.", fix="Give letters or digits.")
    path = job.folder / INDEX_FILE
    job.folder.mkdir(parents=True, exist_ok=True)
    try:
        try:
            return _search(job, terms, limit, reporter)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            path.unlink()
            return _search(job, terms, limit, reporter)
    except sqlite3.OperationalError as error:
        raise cannot_write(path, OSError(str(error))) from None


def _search(job: JobReader, terms: list[str], limit: int, reporter: Reporter) -> list[Hit]:
    hits: list[Hit] = []
    with closing(sqlite3.connect(job.folder / INDEX_FILE, timeout=600, isolation_level=None)) as index:
        _update_index(job, index, reporter)
        ranked = index.execute(
            "SELECT rowid FROM pages WHERE pages MATCH ? ORDER BY rank", [words.match_expression(terms)]
        )
        while len(hits) < limit and (numbers := [row[0] for row in ranked.fetchmany(min(limit, 100))]):
            # A page that was fetched again has a new number. Its old one stays in the index and drops out here.
            current = job.pages_numbered(numbers)
            for page in (current[number] for number in numbers if number in current):
                hits.append(Hit(page.url, page.title or "", words.snippet(page.text, terms)))
    return hits[:limit]


def _update_index(job: JobReader, index: sqlite3.Connection, reporter: Reporter) -> None:
    """Index the pages saved since the last search. Start afresh for another job, or if its texts were remade."""
    newest = job.contents.last_number()
    edition = f"{job.note(notes.IDENTITY)} {job.note(notes.REREADS)}"
    has_state = index.execute("SELECT 1 FROM sqlite_master WHERE name = 'state'").fetchone()
    state = has_state and index.execute("SELECT last, indexed FROM state WHERE edition = ?", [edition]).fetchone()
    if state and state[0] == newest:
        return
    mostly_stale = state and state[1] > 2 * job.contents.count()
    if not state or state[0] > newest or mostly_stale:
        index.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} INSERT INTO state VALUES ('{edition}', 0, 0); COMMIT;")
    index.execute("BEGIN IMMEDIATE")
    last = index.execute("SELECT last FROM state").fetchone()[0]
    for rows in job.contents.texts_between(last, newest):
        index.executemany("INSERT INTO pages(rowid, title, text) VALUES (?, ?, ?)", words.searchable_pages(rows))
        index.execute("UPDATE state SET indexed = indexed + ?", [len(rows)])
        reporter.progress("Indexing", rows[-1][0] - last, newest - last)
    index.execute("UPDATE state SET last = max(last, ?)", [newest])
    index.execute("COMMIT")
