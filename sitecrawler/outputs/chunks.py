"""The rows of `export --chunks`: the main content of a job's pages and documents, in pieces for a search index."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from sitecrawler.config.options import chunk_size_of
from sitecrawler.extract.chunking import Chunk, chunk_page, chunk_plain_text
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.pool import time_limit
from sitecrawler.extract.reader import Call
from sitecrawler.job import notes
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.pages import StoredPage
from sitecrawler.outputs.parsing import answers_in_order, reader_call
from sitecrawler.reporter import Reporter

CHUNK_COLUMNS = ("id", "url", "title", "headings", "text")

Row = dict[str, Any]


def chunk_rows(job: JobReader, reporter: Reporter, *, changed: bool, size: int | None = None) -> Iterator[Row]:
    """`size` takes the place of the job's `chunk_size`."""
    size = chunk_size_of(job.arguments() if size is None else {"chunk_size": str(size)})
    return (_changed_rows if changed else _all_rows)(job, size, reporter)


def _all_rows(job: JobReader, size: int, reporter: Reporter) -> Iterator[Row]:
    """Yield the chunks of each page and document that is no duplicate."""
    extraction, total = _main_markdown(job, notes.TEMPLATE), job.contents.count()
    pages = ((page, extraction) for page in job.pages(with_files=True) if not page.duplicate_of)
    for done, rows in enumerate(_rows_of(pages, size, reporter)):
        reporter.progress("Cutting the pages into chunks", done, total)
        yield from rows


def _changed_rows(job: JobReader, size: int, reporter: Reporter) -> Iterator[Row]:
    """Yield what turns the chunks from before the last refresh into the present ones."""
    if not job.note(notes.REFRESH):
        return
    then, now = _main_markdown(job, notes.TEMPLATE_BEFORE_REFRESH), _main_markdown(job, notes.TEMPLATE)

    def both_versions() -> Iterator[tuple[StoredPage | None, Extraction]]:
        # While a job has few pages it is still learning the site's template, which can change the text of all.
        keys = job.versions.touched_keys(all_originals=then.template != now.template)
        for before, after in job.versions.of_last_refresh(keys):
            before, is_original = before or after, after.has_content and not after.duplicate_of
            text = before.packed_text_for(then)
            is_same = text and (text, before.edited({})) == (after.packed_text_for(now), after.edited({}))
            if after.was_original and is_original and is_same:
                continue
            yield before if after.was_original else None, then
            yield after if is_original else None, now
        for page in job.versions.set_aside():
            yield from ((page, then), (None, now))

    versions = _rows_of(both_versions(), size, reporter)
    for old, new in zip(versions, versions, strict=True):
        for change, rows, others in (("removed", old, new), ("added", new, old)):
            kept = {row["id"] for row in others}
            yield from ({"id": row["id"], "change": change} | row for row in rows if row["id"] not in kept)


def _main_markdown(job: JobReader, template: notes.Note[list[int]]) -> Extraction:
    return replace(job.extraction(), text="main-markdown", template=frozenset(job.note(template) or ()))


def _rows_of(
    pages: Iterable[tuple[StoredPage | None, Extraction]], size: int, reporter: Reporter
) -> Iterator[list[Row]]:
    def call_for(entry: tuple[StoredPage | None, Extraction]) -> Call | None:
        page, extraction = entry
        if page is None or page.edited({}) is None:  # a pipeline has dropped it
            return None
        if source := page.source:
            return reader_call(chunk_page, source, extraction, size, page.packed_text_for(extraction))
        text = page.text
        return Call(time_limit(len(text), extraction), chunk_plain_text, (page.url, text, size)) if text else None

    chunks: list[Chunk] | None
    for (page, _), chunks in answers_in_order(pages, call_for):
        if chunks is None and page and page.source and page.edited({}) is not None:
            reporter.note("Some pages were too complex to read again, so they have no chunks.")
        title = page and page.title
        yield [dict(zip(CHUNK_COLUMNS, (name, url, title, *rest), strict=True)) for name, url, *rest in chunks or ()]
