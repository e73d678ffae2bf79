"""A job's pages as one book in plain text or Markdown."""

from codecs import getincrementalencoder, lookup
from typing import IO

from sitecrawler.extract.markdown import escape
from sitecrawler.job.database import scratch_database
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.feeds.chapters import Book
from sitecrawler.reporter import Reporter


def write_book(job: JobReader, file: IO[bytes], reporter: Reporter, *, markdown: bool, encoding: str) -> None:
    # Without a BOM, many e-book readers take UTF-8 text for the local character set.
    with_bom = not markdown and lookup(encoding).name == "utf-8" and getattr(file, "name", "") != "<stdout>"
    encoder = getincrementalencoder("utf-8-sig" if with_bom else encoding)("backslashreplace")
    with scratch_database() as scratch:
        for chapter in Book(scratch, job, reporter, markdown=markdown).chapters():
            heading = f"# {escape(chapter.title)}" if markdown else chapter.title
            text = f"{heading}\n\n{chapter.text}".rstrip()
            file.write(encoder.encode(f"\n\n{text}\n" if chapter.number else f"{text}\n"))
