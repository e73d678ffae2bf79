"""A job's pages as one book, in plain text or Markdown."""

from codecs import getincrementalencoder, lookup
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from sitecrawler.extract.markup import escape
from sitecrawler.extract.page import extract_stored, unpack
from sitecrawler.extract.reader import Call
from sitecrawler.job.database import chunks
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.pages import StoredPage
from sitecrawler.outputs.feeds.readingorder import reading_order
from sitecrawler.outputs.parsing import answers_in_order, seconds_for
from sitecrawler.reporter import Reporter
from sitecrawler.urls.parts import readable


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
    """Yield the pages in order with their text, which is made anew if the job keeps it in the other notation."""
    kept = job.extraction()
    converts = kept.is_markdown != markdown
    modes = ("main", "main-markdown") if kept.is_main else ("all", "markdown")
    wanted = replace(kept, text=modes[markdown], fields={}, each="")

    def pages() -> Iterator[StoredPage]:
        for keys in chunks(reading_order(job, reporter), 50):
            found = job.pages_at(keys, text=True, html=converts)
            yield from (found[key] for key in keys if key in found)

    def call_for(page: StoredPage) -> Call | None:
        source = page.source
        return Call(seconds_for(source, wanted), extract_stored, (source, wanted)) if source else None

    for page, extracted in answers_in_order(pages(), call_for):
        yield page, unpack(extracted.packed_text).decode() if extracted else page.text
