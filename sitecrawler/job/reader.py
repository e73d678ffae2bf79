"""Reading a job. It takes no lock, so a crawl may be running. Whatever can be large is streamed."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from sqlalchemy import Connection, func, select

from sitecrawler.columns import default_columns, detail_names, field_names, with_found
from sitecrawler.extract.extraction import Extraction, extraction_of
from sitecrawler.job import notes
from sitecrawler.job.cuts import CutRule, largest_cuts
from sitecrawler.job.database import chunks
from sitecrawler.job.downloads import size_on_disk
from sitecrawler.job.job import Job
from sitecrawler.job.notes import Note, T
from sitecrawler.job.reading import urls as url_queries
from sitecrawler.job.reading.contents import ContentReader, StoredResponse, stored_responses
from sitecrawler.job.reading.details import Details
from sitecrawler.job.reading.items import InlinkCounts, ItemRequest, OwnItem, own_items, page_items
from sitecrawler.job.reading.pages import FieldLayout, PageQuery, StoredPage, survey_layout
from sitecrawler.job.reading.rows import pages_with_rows
from sitecrawler.job.reading.urls import AuditReader, StoredUrl, UrlHistory
from sitecrawler.job.reading.versions import VersionReader
from sitecrawler.urls.responses import Outcome


class JobReader:
    def __init__(self, job: Job) -> None:
        self.folder = job.folder
        self.shared = job.db.shared  # whether the job is kept in a database server
        self.audit = AuditReader(job.db)
        self.contents = ContentReader(job.db)
        self.versions = VersionReader(job.db, partial(self._pages, True, True))
        self._db = job.db

    def pages(
        self, *, changed_since: int | None = None, with_files: bool = False, text: bool = True, html: bool = True
    ) -> Iterator[StoredPage]:
        """Yield the saved pages, in the order in which they were found.

        `changed_since` is the number of a run, as `last_run` gives it: only what later runs added or changed is
        yielded. `with_files` adds the downloaded files. It is faster to switch off `text` or `html` if unused.
        """
        schema = self._db.schema
        conditions = [schema.has_content() if with_files else schema.is_saved()]
        if changed_since is not None:
            conditions.append(schema.results.c.changed_run > changed_since)
        pages = self._pages(text, html).stream(*conditions)
        return (replace(page, file=self._if_present(page.file)) if page.file else page for page in pages)

    def results(self) -> Iterator[StoredPage]:
        """Yield every URL that has an outcome, without its text or HTML."""
        return self._pages(False, False).stream()

    def pages_at(self, keys: Collection[int], *, text: bool = False, html: bool = False) -> dict[int, StoredPage]:
        """Return the results of up to 900 URLs by their keys."""
        return {page.key: page for page in self._pages(text, html).among(self._db.schema.urls.c.url_key, keys)}

    def pages_numbered(self, numbers: Collection[int]) -> dict[int, StoredPage]:
        """Return up to 900 results by their numbers, with their text. Those that were since replaced are missing."""
        return {page.number: page for page in self._pages(True, False).among(self._db.schema.results.c.id, numbers)}

    def urls(self) -> Iterator[StoredUrl]:
        """Yield every URL that has an outcome, was skipped or is pending."""
        return url_queries.stored_urls(self._db)

    def items(self) -> Iterator[dict[str, Any]]:
        """Yield the spider's own items. If it has none, yield each URL's item, or with `each` the rows."""
        if self.has_own_items():
            return (item.values for item in self.own_items())
        arguments = self.arguments()
        return self.page_items(ItemRequest([*default_columns(arguments), *([] if arguments.get("each") else ["text"])]))

    def page_items(self, request: ItemRequest, layout: FieldLayout | None = None) -> Iterator[dict[str, Any]]:
        """Yield each URL's item as the pipelines left it, or with `each` the rows."""
        layout, encoding = layout or self.layout(), self.extraction().encoding
        return page_items(self._db, self.arguments(), layout, request, encoding, self._if_present)

    def pages_with_rows(self) -> Iterator[StoredPage]:
        return pages_with_rows(self._db, self._pages(False, False))

    def details(self) -> Details:
        return Details(self._db, detail_names(self.arguments()))

    def inlinks(self) -> InlinkCounts:
        return InlinkCounts(self._db)

    def own_items(self) -> Iterator[OwnItem]:
        return own_items(self._db)

    def has_own_items(self) -> bool:
        return bool(self._db.last_id(self._db.schema.items))

    def responses(self) -> Iterator[StoredResponse]:
        """Yield the last response to each URL, without cookies or credentials."""
        return stored_responses(self._db, self.folder)

    def downloaded_files(self, keys: Collection[int]) -> dict[int, str]:
        """Return where these URLs were downloaded to, after any redirects."""
        return url_queries.downloaded_files(self._db, keys)

    def aliases(self) -> Iterator[tuple[int, int]]:
        """Yield the key of each redirect or duplicate, with the key of its target or its original."""
        return url_queries.aliases(self._db)

    def note(self, name: Note[T]) -> T | None:
        """Return a value that the job keeps under a name, or None."""
        return self._db.recall(name)

    def arguments(self) -> dict[str, str]:
        """Return the arguments that the job remembers, with the selectors that were found for `each=auto`."""
        return with_found(self.given_arguments(), self.note(notes.FOUND_SELECTORS))

    def given_arguments(self) -> dict[str, str]:
        return dict((self.note(notes.RECIPE) or {}).get("arguments", {}))

    def extraction(self) -> Extraction:
        extraction = extraction_of(self.arguments())
        if not extraction.is_main:
            return extraction
        return replace(extraction, template=frozenset(self.note(notes.TEMPLATE) or ()))

    def layout(self) -> FieldLayout:
        return survey_layout(self._db, field_names(self.arguments()))

    def last_run(self, *, refresh: bool = False) -> int:
        """Return the number of the job's latest run, or of the latest that was part of a refresh."""
        runs = self._db.schema.runs
        return self._db.number(select(func.max(runs.c.number)).where(*([runs.c.refresh] if refresh else [])))

    def counts(self) -> dict[str, int]:
        """Count the URLs that have each outcome, and those that are pending."""
        results, pending = self._db.schema.results, select(func.count()).where(self._db.schema.is_pending())

        def count(connection: Connection) -> dict[str, int]:
            counts = dict.fromkeys((outcome.value for outcome in Outcome), 0)
            counts |= connection.execute(select(results.c.outcome, func.count()).group_by(results.c.outcome)).all()
            return counts | {"pending": connection.execute(pending).scalar_one()}

        return self._db.read(count)

    def skip_counts(self) -> dict[str, int]:
        schema = self._db.schema
        urls = schema.urls
        query = select(urls.c.reason, func.count()).where(schema.is_skipped_link())
        return {row[0]: row[1] for row in self._db.rows(query.group_by(urls.c.reason))}

    def skipped_urls(self, reason: str, most: int) -> list[str]:
        urls = self._db.schema.urls
        query = select(urls.c.url).where(self._db.schema.is_skipped_link(), urls.c.reason == reason)
        return [row[0] for row in self._db.rows(query.limit(most))]

    def change_counts(self) -> dict[str, int]:
        """Count what the last refresh found."""
        difference = self._db.schema.results.c.difference
        found = {row[0]: row[1] for row in self._db.rows(select(difference, func.count()).group_by(difference))}
        return {name: found.get(name, 0) for name in ("added", "changed", "removed")}

    def cuts(self, most: int) -> list[CutRule]:
        """Return the rules that have skipped the most variants and traps."""
        return largest_cuts(self._db, most)

    def url_count(self) -> int:
        """Return about how many URLs the job knows, without counting them."""
        return self._db.last_id(self._db.schema.urls)

    def unselected_count(self) -> int:
        """Count the pages on which `select` matched nothing."""
        return self._db.count(self._db.schema.results.c.unselected)

    def has_work(self) -> bool:
        schema = self._db.schema
        return bool(self._db.rows(select(schema.urls.c.id).where(schema.is_pending()).limit(1)))

    def answered(self, keys: list[int]) -> set[int]:
        """Return those of the URLs that the job has, and has not failed to connect to."""
        schema = self._db.schema
        query = select(schema.urls.c.url_key).where(~schema.has_result(schema.results.c.status.is_(None)))
        return {row[0] for some in chunks(keys) for row in self._db.rows(query.where(schema.urls.c.url_key.in_(some)))}

    def history(self, url: str) -> UrlHistory | None:
        """Return what became of one URL, and the way to it."""
        return url_queries.history_of(self._db, url)

    def seed_histories(self, most: int = 50) -> list[UrlHistory]:
        """Return the histories of the first seeds, and of where their redirects led."""
        urls = self._db.schema.urls
        first = self._db.rows(select(urls.c.url, urls.c.unlinked, urls.c.depth).order_by(urls.c.id).limit(most))
        return [history for url, *distance in first if not any(distance) and (history := self.history(url))]

    def _if_present(self, download: str | None) -> str | None:
        return download if download and size_on_disk(self.folder, download) >= 0 else None

    def _pages(self, text: bool, html: bool, *, past: bool = False) -> PageQuery:
        encoding = self.extraction().encoding if html else ""
        return PageQuery(self._db, cache(self.layout), encoding, text=text, html=html, past=past)
