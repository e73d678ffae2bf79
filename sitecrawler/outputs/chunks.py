"""The rows of `export --chunks`: the main content of a job's pages and documents, in pieces for a search index."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import starmap
from operator import attrgetter
from typing import Any, NamedTuple

from sitecrawler import __version__
from sitecrawler.config.options import chunk_size_of
from sitecrawler.extract.chunking import Chunk, chunk_page, chunk_plain_text
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.pool import time_limit
from sitecrawler.extract.reader import Call
from sitecrawler.job import notes
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.pages import StoredPage
from sitecrawler.outputs.chunkcache import ChunkCache
from sitecrawler.outputs.parsing import answers_in_order, reader_call
from sitecrawler.reporter import Reporter
from sitecrawler.urls.parts import digest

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
    for done, rows in enumerate(_rows_of(job, pages, size, reporter)):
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
        for before, after, _ in job.versions.of_last_refresh(keys):
            before, is_original = before or after, after.has_content and not after.duplicate_of
            text = before.packed_text_for(then)
            is_same = text and (text, before.edited({})) == (after.packed_text_for(now), after.edited({}))
            if after.was_original and is_original and is_same:
                continue
            yield before if after.was_original else None, then
            yield after if is_original else None, now
        for page in job.versions.set_aside():
            yield from ((page, then), (None, now))

    versions = _rows_of(job, both_versions(), size, reporter)
    for old, new in zip(versions, versions, strict=True):
        for change, rows, others in (("removed", old, new), ("added", new, old)):
            kept = {row["id"] for row in others}
            yield from ({"id": row["id"], "change": change} | row for row in rows if row["id"] not in kept)


def _main_markdown(job: JobReader, template: notes.Note[list[int]]) -> Extraction:
    return replace(job.extraction(), text="main-markdown", template=frozenset(job.note(template) or ()), fields={})


class _Task(NamedTuple):
    """A page whose chunks are cached, or else the call that cuts them. It has neither if it has no text."""

    page: StoredPage | None
    cached: list[Chunk] | None = None
    call: Call | None = None
    version: int | None = None  # a hash of all that its chunks depend on, if they are worth caching


def _rows_of(
    job: JobReader, pages: Iterable[tuple[StoredPage | None, Extraction]], size: int, reporter: Reporter
) -> Iterator[list[Row]]:
    def task_for(page: StoredPage | None, extraction: Extraction) -> _Task:
        if page is None or page.edited({}) is None:  # a pipeline has dropped it
            return _Task(page)
        if not (source := page.source):
            call = Call(time_limit(len(text := page.text), extraction), chunk_plain_text, (page.url, text, size))
            return _Task(page, call=call if text else None)
        if packed_text := page.packed_text_for(extraction):
            return _Task(page, call=reader_call(chunk_page, source, extraction, size, packed_text))
        version = digest(f"{__version__} {extraction.extraction_hash} {size} {source.encoding}".encode() + source.body)
        if (cached := cache.get(page.key, version)) is not None:
            return _Task(page, cached)
        return _Task(page, call=reader_call(chunk_page, source, extraction, size), version=version)

    with closing(ChunkCache(job.folder)) as cache:
        for (page, cached, call, version), cut in answers_in_order(starmap(task_for, pages), attrgetter("call")):
            if call and cut is None:
                reporter.note("Some pages were too complex to read again, so they have no chunks.")
            elif page and version:
                cache.add(page.key, version, cut)
            chunks, title = cached or cut or (), page and page.title
            yield [dict(zip(CHUNK_COLUMNS, (name, url, title, *rest), strict=True)) for name, url, *rest in chunks]
