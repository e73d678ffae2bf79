"""A job's pages as an EPUB 3 book, with the pictures that the job has downloaded."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from html import escape, unescape
from itertools import chain, groupby
from typing import IO
from urllib.parse import quote
from uuid import NAMESPACE_URL, uuid5
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from sitecrawler.job.database import scratch_database
from sitecrawler.job.reader import JobReader
from sitecrawler.job.records import timestamp
from sitecrawler.outputs.feeds.chapters import Book, Chapter
from sitecrawler.outputs.feeds.pictures import Pictures
from sitecrawler.outputs.feeds.xhtml import text_for_xml, to_xhtml
from sitecrawler.reporter import Reporter
from sitecrawler.urls.parts import resolve, url_key

_MOST_DOCUMENTS = 5000  # a ZIP file's list of members is held in memory, so a larger book has several chapters in each
_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[a-z]{4})?(?:-(?:[a-z]{2}|\d{3}))?", re.I | re.A)
_SCRIPTS = {"ja": "[\u3041-\u30ff]", "ko": "[\uac00-\ud7a3]", "zh": "[\u4e00-\u9fff]"}
_RIGHT_TO_LEFT = ("ar", "fa", "he", "ur")
_OUTSIDE_LINK = re.compile(r"https?://[a-z\d]+(?:[.-]+[a-z\d]+)*(?::\d+)?/|mailto:[\w.+-]+@", re.A)
_LONE_PERCENT = re.compile(r"%(?![\da-fA-F]{2})")

_XML = '<?xml version="1.0" encoding="utf-8"?>\n'
_CONTAINER = """<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>
<rootfile full-path="book/package.opf" media-type="application/oebps-package+xml"/>
</rootfiles></container>"""
_PACKAGE = """<package version="3.0" unique-identifier="id" xmlns="http://www.idpf.org/2007/opf">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:identifier id="id">{identifier}</dc:identifier>
<dc:title>{title}</dc:title>
<dc:language>{language}</dc:language>
<meta property="dcterms:modified">{modified}</meta>
</metadata>
<manifest>
<item id="contents" href="contents.xhtml" media-type="application/xhtml+xml" properties="nav"/>
<item id="style" href="style.css" media-type="text/css"/>
"""
_HEAD = """<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops" lang="{0}" xml:lang="{0}"{2}>
<head><title>{1}</title><link rel="stylesheet" type="text/css" href="style.css"/></head>
<body>
"""
_END = "</body>\n</html>\n"
_STYLE = """section + section { page-break-before: always; }
img { max-width: 100%; }
pre { white-space: pre-wrap; overflow-wrap: break-word; font-size: 0.85em; }
table { border-collapse: collapse; }
th, td { border: 1px solid #999; padding: 0.2em 0.4em; text-align: left; vertical-align: top; }
blockquote { margin: 1em 0; padding-left: 1em; border-left: 3px solid #999; }
dd { margin-left: 1.5em; }
nav ol { list-style: none; }
"""


def write_epub(job: JobReader, file: IO[bytes], reporter: Reporter) -> None:
    # Compressing is done by one core, so it has the lowest level.
    with scratch_database() as scratch, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("mimetype", "application/epub+zip", ZIP_STORED)
        writer = _Writer(archive, Book(scratch, job, reporter, markdown=True), Pictures(scratch, job, archive))
        writer.write()
        if note := writer.pictures.describe_missing():
            reporter.note(note)


class _Writer:
    def __init__(self, archive: ZipFile, book: Book, pictures: Pictures) -> None:
        self.pictures = pictures
        self._archive = archive
        self._book = book
        self._per_document = book.count // _MOST_DOCUMENTS + 1
        self._languages = Counter[str]()
        self._first_url = ""
        self._target_of = lru_cache(maxsize=5000)(self._target)

    def write(self) -> None:
        book, documents = self._book, 0
        title = text_for_xml(book.title).strip() or "No pages"
        self._add("META-INF/container.xml", [_CONTAINER])
        self._archive.writestr("book/style.css", _STYLE)
        for _, group in groupby(book.chapters(), lambda chapter: chapter.number // self._per_document):
            chapters = list(group)
            self._first_url = self._first_url or chapters[0].url
            self._languages[language := _language_of(chapters[0])] += 1
            sections = list(map(self._section, chapters))  # before the document is opened, as pictures are added too
            self._add(f"book/{documents}.xhtml", [_head(language, _label(chapters[0].title)), *sections, _END])
            documents += 1
        if not documents:  # an EPUB must have one
            self._add("book/0.xhtml", [_head("en", title), f'<section id="c0"><h1>{title}</h1></section>', _END])
        language = max(self._languages, key=lambda name: (name != "und", self._languages[name]), default="en")
        self._add("book/contents.xhtml", chain([_head(language, title)], self._contents(title), [_END]))
        self.pictures.finish()
        self._add("book/package.opf", self._package(title, language, documents or 1))

    def _add(self, name: str, pieces: Iterable[str]) -> None:
        with self._archive.open(name, "w") as member:
            member.writelines(piece.encode() for piece in chain([_XML], pieces))

    def _section(self, chapter: Chapter) -> str:
        body = to_xhtml(chapter.text, partial(self._link, chapter.number), self.pictures.source_of)
        return f'<section id="c{chapter.number}">\n<h1>{_label(chapter.title)}</h1>\n{body}</section>\n'

    def _link(self, source: int, href: str) -> str | None:
        """A link to a page of the book leads to its chapter. One within a chapter would only lead back to its start."""
        page, _, fragment = href.partition("#")
        target = self._target_of(href if fragment.startswith(("/", "!")) else page)
        if isinstance(target, int):
            return None if target == source else self._address(target)
        return target and f"{target}#{_quoted(fragment)}" if fragment and "#" not in (target or "") else target

    def _target(self, href: str) -> int | str | None:
        """Return a chapter's number, an address outside the book, or None for one that a reader cannot open."""
        url = resolve(unescape(href))
        if url and (number := self._book.chapter_of(url_key(url))) is not None:
            return number
        page, mark, route = href.partition("#")
        return _quoted(page) + mark + _quoted(route) if _OUTSIDE_LINK.match(href) else None

    def _address(self, chapter: int) -> str:
        document, place = divmod(chapter, self._per_document)
        return f"{document}.xhtml#c{chapter}" if place else f"{document}.xhtml"

    def _contents(self, title: str) -> Iterator[str]:
        yield f'<nav epub:type="toc">\n<h1>{title}</h1>\n'
        depth = -1
        for number, name, level in self._book.contents() if self._book.count else [(0, title, 0)]:
            yield "<ol>\n" if level > depth else "</li>\n" + "</ol></li>\n" * (depth - level)
            yield f'<li><a href="{self._address(number)}">{_label(name)}</a>'
            depth = level
        yield "</li></ol>\n" * (depth + 1) + "</nav>\n"

    def _package(self, title: str, language: str, documents: int) -> Iterator[str]:
        identifier = uuid5(NAMESPACE_URL, self._first_url).urn  # a reader keeps its bookmarks in a later edition
        yield _PACKAGE.format(identifier=identifier, title=title, language=language, modified=timestamp())
        for number in range(documents):
            yield f'<item id="d{number}" href="{number}.xhtml" media-type="application/xhtml+xml"/>\n'
        yield from self.pictures.manifest_items()
        yield "</manifest>\n<spine>\n"
        yield from (f'<itemref idref="d{number}"/>\n' for number in range(documents))
        yield "</spine>\n</package>\n"


def _label(title: str) -> str:
    return text_for_xml(title).strip() or "Untitled"


def _head(language: str, title: str) -> str:
    return _HEAD.format(language, title, ' dir="rtl"' * (language.partition("-")[0] in _RIGHT_TO_LEFT))


def _quoted(part: str) -> str:
    return escape(quote(_LONE_PERCENT.sub("%25", unescape(part)), safe="/:?@!$&'()*+,;=%"))


def _language_of(chapter: Chapter) -> str:
    """A reader chooses its fonts by this. Many Chinese sites declare no language, or English."""
    declared = match[0] if (match := _LANGUAGE.fullmatch(chapter.language.replace("_", "-"))) else "und"
    opening = chapter.title + chapter.text[:300]
    if declared.lower().startswith(("und", "en")) and not opening.isascii():
        for language, letters in _SCRIPTS.items():
            if 6 * len(re.findall(letters, opening)) > len(opening):
                return language
    return declared
