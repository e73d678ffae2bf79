"""Full-text search. The index is a file of its own, built on first use, so crawls do not pay for it."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass

from sqlalchemy import func, select

from sitecrawler.errors import ArgumentError, cannot_write
from sitecrawler.extract import words
from sitecrawler.extract.page import unpack
from sitecrawler.job.job import Job
from sitecrawler.job.progress import Progress
from sitecrawler.policy.responses import Outcome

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


def search(job: Job, query: str, limit: int, progress: Progress) -> list[Hit]:
    terms = words.terms_of(query)
    if not terms:
        raise ArgumentError("There are no words to search for.", fix="Give letters or digits.")
    path = job.folder / INDEX_FILE
    job.folder.mkdir(parents=True, exist_ok=True)
    try:
        try:
            return _search(job, terms, limit, progress)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            path.unlink()
            return _search(job, terms, limit, progress)
    except sqlite3.OperationalError as error:
        raise cannot_write(path, OSError(str(error))) from None


def _search(job: Job, terms: list[str], limit: int, progress: Progress) -> list[Hit]:
    db = job.db
    urls, results, bodies = db.schema.urls, db.schema.results, db.schema.bodies
    pages = select(results.c.id, urls.c.url, results.c.title, bodies.c.text).where(
        urls.c.url_key == results.c.url_key, bodies.c.url_key == results.c.url_key
    )
    hits: list[Hit] = []
    with closing(sqlite3.connect(job.folder / INDEX_FILE, timeout=600, isolation_level=None)) as index:
        _catch_up(job, index, progress)
        ranked = index.execute(
            "SELECT rowid FROM pages WHERE pages MATCH ? ORDER BY rank", [words.match_expression(terms)]
        )
        while len(hits) < limit and (numbers := [row[0] for row in ranked.fetchmany(min(limit, 100))]):
            # A page that was fetched again has a new id. Its old one stays in the index and drops out here.
            current = {row.id: row for row in db.rows(pages.where(results.c.id.in_(numbers)))}
            for row in (current[number] for number in numbers if number in current):
                hits.append(Hit(row.url, row.title, words.snippet(unpack(row.text).decode(), terms)))
    return hits[:limit]


def _catch_up(job: Job, index: sqlite3.Connection, progress: Progress) -> None:
    db = job.db
    results, bodies = db.schema.results, db.schema.bodies
    newest = db.last_id(results)
    saved = results.c.outcome == Outcome.SAVED.value
    edition = f"{db.recall('identity')} {db.recall('rereads')}"
    has_state = index.execute("SELECT 1 FROM sqlite_master WHERE name = 'state'").fetchone()
    state = has_state and index.execute("SELECT last, indexed FROM state WHERE edition = ?", [edition]).fetchone()
    if state and state[0] == newest:
        return
    mostly_stale = state and state[1] > 2 * db.rows(select(func.count()).where(saved))[0][0]
    if not state or state[0] > newest or mostly_stale:
        index.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} INSERT INTO state VALUES ('{edition}', 0, 0); COMMIT;")
    query = select(results.c.id, results.c.title, bodies.c.text).where(
        bodies.c.url_key == results.c.url_key, results.c.extraction.is_not(None), results.c.id <= newest
    )
    index.execute("BEGIN IMMEDIATE")
    last = index.execute("SELECT last FROM state").fetchone()[0]
    for rows in db.pages(query, results.c.id, size=200, after=last):
        index.executemany(
            "INSERT INTO pages(rowid, title, text) VALUES (?, ?, ?)", words.searchable_pages([row[:3] for row in rows])
        )
        index.execute("UPDATE state SET indexed = indexed + ?", [len(rows)])
        progress("Indexing", rows[-1].id - last, newest - last)
    index.execute("UPDATE state SET last = max(last, ?)", [newest])
    index.execute("COMMIT")
