"""A job's pages as the chapters of one book. Each page is read once, and waits in a scratch database for its turn."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from sqlite3 import Connection
from typing import NamedTuple

from sitecrawler.extract.bookpages import BookPage, read_book_page
from sitecrawler.extract.page import pack, unpack
from sitecrawler.extract.reader import Call
from sitecrawler.extract.splitting import letters_of
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.pages import StoredPage
from sitecrawler.outputs.feeds import chaptertext
from sitecrawler.outputs.feeds.readingorder import ReadingOrder
from sitecrawler.outputs.feeds.titles import Names, Titles, place_among_parts, without_page_mark, without_part_mark
from sitecrawler.outputs.parsing import answers_in_order, reader_call
from sitecrawler.reporter import Reporter
from sitecrawler.urls.parts import digest, readable

_MOST_PARTS = 50  # a longer run, such as the pages of a list, goes on in another chapter
_SAMPLED_TITLES, _SAMPLED_CHAPTERS = 300, 60
_DEEPEST_LEVEL = 4
_SENTENCES_SHOWN, _LONGEST_SHOWN = 3, 70

_TABLES = """
    CREATE TABLE texts(key INTEGER PRIMARY KEY, packed BLOB);
    CREATE TABLE names(
        key INTEGER PRIMARY KEY, url, title, headings, language,
        content INTEGER UNIQUE,  -- a hash of its title and text
        name, own, base, number, is_named,  -- see `Names.of_all_parts` and `place_among_parts`
        first  -- the key of its chapter's first part, if its URL shows that it is a later one
    );
    CREATE TABLE chapters(number INTEGER PRIMARY KEY, title, level);
    CREATE TABLE parts(chapter, key, title);
"""
_ADD_NAMES = "INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)"
_ADD_COPY = "INSERT OR IGNORE INTO aliases SELECT ?, key FROM names WHERE content = ?"
# Pages that have neither a heading nor a page number in their title may only share a title that the whole site has.
_FIND_PARTS = """
    CREATE INDEX namesakes ON names(own, name, number);
    UPDATE names SET first = (
        SELECT key FROM names AS other
        WHERE other.own = names.base AND other.name = names.name AND (names.is_named OR other.base IS NULL)
        ORDER BY other.number LIMIT 1
    ) WHERE base IS NOT NULL;
    UPDATE names SET first = NULL WHERE first = key;
    UPDATE names SET first = NULL WHERE first IN (SELECT key FROM names WHERE first IS NOT NULL);
    CREATE INDEX later_parts ON names(first, number);
"""
_WITH_PARTS = """
    SELECT key, url, title, headings, next, parent, first_parent FROM names JOIN pages USING (key)
    WHERE key = :key AND first IS NULL OR first = :key ORDER BY first IS NOT NULL, number
"""
_PARTS = """
    SELECT parts.title, names.title, url, language, packed FROM parts JOIN names USING (key) JOIN texts USING (key)
    WHERE chapter = ? ORDER BY parts.rowid
"""
_CHAPTER_OF = "SELECT chapter FROM parts WHERE key = coalesce((SELECT target FROM aliases WHERE key = :key), :key)"


class Chapter(NamedTuple):
    number: int  # from 0
    title: str
    url: str  # of its first page
    language: str  # as that page declares it
    text: str  # without the title


class Book:
    def __init__(self, scratch: Connection, job: JobReader, reporter: Reporter, *, markdown: bool) -> None:
        self._scratch = scratch
        self._reporter = reporter
        self._markdown = markdown
        self.title = ""
        self.count = 0  # of chapters
        self.chapter_of = lru_cache(maxsize=5000)(self._chapter_of)
        order = ReadingOrder(scratch, job)
        scratch.executescript(_TABLES)
        self._read_pages(job, order)
        scratch.executescript(_FIND_PARTS)
        self._make_chapters(order.keys())
        scratch.executescript("CREATE INDEX of_chapter ON parts(chapter); CREATE INDEX of_page ON parts(key);")

    def chapters(self) -> Iterator[Chapter]:
        markdown, removed = self._markdown, set[str]()
        sample = map(self._parts, range(0, self.count, self.count // _SAMPLED_CHAPTERS + 1))
        sentences = chaptertext.site_sentences(([part[-1] for part in parts] for parts in sample), markdown)
        for number, title in self._scratch.execute("SELECT number, title FROM chapters"):
            self._reporter.progress("Writing the book", number, self.count)
            parts, texts = self._parts(number), []
            for *titles, _, _, text in parts:
                blocks = chaptertext.without_title(chaptertext.blocks_of(text, markdown), titles, markdown)
                is_affected = any(each in text for each in sentences)
                texts.append(chaptertext.without_sentences(blocks, sentences, removed) if is_affected else blocks)
            _, _, url, language, _ = parts[0]
            yield Chapter(number, title, url, language, chaptertext.join_parts(texts, markdown))
        if removed:
            shown = [f'  "{each[:_LONGEST_SHOWN]}{"..." * (len(each) > _LONGEST_SHOWN)}"' for each in sorted(removed)]
            more = [f"  and {len(shown) - _SENTENCES_SHOWN:,} more"] * (len(shown) > _SENTENCES_SHOWN)
            lines = ["The book leaves out what the site repeats in its chapters:", *shown[:_SENTENCES_SHOWN], *more]
            self._reporter.note("\n".join(lines))

    def contents(self) -> Iterator[tuple[int, str, int]]:
        """Yield each chapter's number, title and level. The first level is 0, and none is skipped on the way down."""
        return self._scratch.execute("SELECT number, title, level FROM chapters")

    def _chapter_of(self, key: int) -> int | None:
        """Return the number of the chapter that a URL leads to."""
        row = self._scratch.execute(_CHAPTER_OF, {"key": key}).fetchone()
        return row[0] if row else None

    def _parts(self, number: int) -> list[tuple[str, ...]]:
        """Return each page's chosen title, `<title>`, URL, language and text."""
        return [(*row[:4], unpack(row[4]).decode()) for row in self._scratch.execute(_PARTS, [number])]

    def _read_pages(self, job: JobReader, order: ReadingOrder) -> None:
        """A page's text is extracted again if the job has it in the other format."""
        kept, total = job.extraction(), job.contents.count()
        modes = ("main", "main-markdown") if kept.is_main else ("all", "markdown")
        wanted = replace(kept, text=modes[self._markdown])

        def call_for(page: StoredPage) -> Call | None:
            return page.source and reader_call(read_book_page, page.source, wanted, kept.is_markdown != self._markdown)

        read: BookPage | None
        pages = (page for page in job.pages() if not page.duplicate_of)
        for done, (page, read) in enumerate(answers_in_order(pages, call_for)):
            self._reporter.progress("Finding the reading order", done, total)
            packed = (read and read.packed_text) or page.packed_text or pack(b"")
            if read:
                order.add(page, read.navigation)
            elif self._markdown and page.content_type == "text/plain":
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", page.text))])
                packed = pack(f"{fence}\n{page.text}{fence}".encode())
            names = Names(page.title or "", read.headings if read else [])
            own, base, number = place_among_parts(page.url)
            row = (
                *(page.key, page.url, names.title, json.dumps(names.headings), read.language if read else ""),
                content := digest((names.title or page.url).encode() + packed),
                *(digest(names.of_all_parts()), digest(own), base and digest(base), number),
                bool(names.headings) or names.has_page_mark,
            )
            if self._scratch.execute(_ADD_NAMES, row).rowcount:
                self._scratch.execute("INSERT INTO texts VALUES (?, ?)", (page.key, packed))
            else:  # it differs from an earlier page only in what the text leaves out
                self._scratch.execute(_ADD_COPY, (page.key, content))

    def _make_chapters(self, keys: Iterator[int]) -> None:
        """A page also goes on with the chapter before it, if that calls it its next page and has the same title."""
        scratch, outline = self._scratch, _Outline()
        sample = scratch.execute("SELECT title, headings FROM names WHERE first IS NULL LIMIT ?", [_SAMPLED_TITLES])
        titles = Titles(Names(title, json.loads(headings)) for title, headings in sample)
        last_name, last_next, length = list[str](), 0, 0
        for first in keys:
            rows = scratch.execute(_WITH_PARTS, {"key": first}).fetchall()
            for key, url, title, headings, following, *parents in rows:
                names = Names(title, json.loads(headings))
                chosen, is_heading = titles.of(names)
                name = [letters_of(without_page_mark(each)) for each in (title, chosen)]
                goes_on = (name, key) == (last_name, last_next) and (is_heading or names.has_page_mark)
                if length == _MOST_PARTS or not (goes_on or key != first):
                    shown = without_part_mark(chosen) if len(rows) > 1 else without_page_mark(chosen)
                    shown = (chosen if length == _MOST_PARTS else shown) or readable(url)
                    row = (self.count, shown, outline.add(key, parents))
                    scratch.execute("INSERT INTO chapters VALUES (?, ?, ?)", row)
                    self.title = self.title or (shown if letters_of(shown) in letters_of(title) else title or shown)
                    self.count, length = self.count + 1, 0
                scratch.execute("INSERT INTO parts VALUES (?, ?, ?)", (self.count - 1, key, chosen))
                last_name, last_next, length = name, following, length + 1


class _Outline:
    """Gives each chapter its level in the table of contents. What the start page lists is not indented under it."""

    def __init__(self) -> None:
        self._path: list[int] = []  # from a page that nothing lists down to the last chapter

    def add(self, key: int, parents: list[int | None]) -> int:
        """A chapter that none of those above it lists stands beside the last one."""
        path = self._path
        parent = next((each for each in parents if each in path), None)
        kept = path.index(parent) + 1 if parent is not None else max(len(path) - 1, 1) if any(parents) else 0
        self._path = [*path[: min(kept, _DEEPEST_LEVEL + 1)], key]
        return max(len(self._path) - 2, 0)
