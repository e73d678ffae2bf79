"""Feeds, written from the job when a run ends, so that each holds the whole job exactly once."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, BinaryIO, Self

from itemadapter import ItemAdapter
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter

from sitecrawler.errors import ArgumentError, UserError, cannot_write
from sitecrawler.job.job import Job
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.feeds.contents import FeedContents, Subject
from sitecrawler.outputs.feeds.exporters import DocumentExporter, TableExporter
from sitecrawler.outputs.feeds.files import FeedFiles, FileFormat, is_device
from sitecrawler.outputs.feeds.options import NamedColumns, local_path
from sitecrawler.outputs.feeds.sitemap import write_sitemap
from sitecrawler.outputs.feeds.spreadsheet import LongCells
from sitecrawler.outputs.files import sync, writing_in
from sitecrawler.reporter import Reporter


class DraftStorage:
    """The feed storage for local files. It writes a hidden draft, which `JobFeedExporter` moves into place."""

    supported_modes = frozenset({"append", "create", "overwrite"})

    def __init__(self, uri: str, *, feed_options: dict[str, Any]) -> None:
        self.path = local_path(uri) or Path(uri)
        self.options = feed_options
        self.draft = self.path if is_device(self.path) else feed_options["draft_of"](self.path)
        self.file: IO[bytes] | None = None
        self.whole = False

    def open(self, spider: Spider) -> IO[bytes]:
        self.draft.parent.mkdir(parents=True, exist_ok=True)
        self.file = self.draft.open("wb")
        self.options["drafts"].append(self)
        return self.file

    def store(self, file: Any) -> None:
        if self.draft != self.path:
            sync(file)
        file.close()
        self.whole = True

    def discard(self) -> None:
        with suppress(OSError):
            if self.file:
                self.file.close()
        if self.draft != self.path:
            self.draft.unlink(missing_ok=True)


class JobFeedExporter(FeedExporter):
    """Scrapy's exporter, with all its feed options and storages, fed from the job instead of by signals."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        exporter = cls(crawler)
        crawler.signals.connect(exporter.spider_closed, signals.spider_closed)
        return exporter

    async def spider_closed(self, spider: Spider) -> None:
        from sitecrawler.crawling.wiring import crawl_of  # `export` has no crawl, and need not load its parts

        run = crawl_of(self.crawler).run
        with run.reporter.writing_outputs():
            if not run.reporter.job_is_broken:
                await self.write(spider, run.job, run.reporter)

    async def write(self, spider: Spider, job: Job, reporter: Reporter, subject: Subject = Subject.JOB) -> None:
        """Write each feed in turn, and tell the reporter where it went. One that fails does not stop the others."""
        feeds = self.feeds
        self.storages |= {"": DraftStorage, "file": DraftStorage}
        with writing_in(job.folder, reporter):
            reader, files = JobReader(job), FeedFiles(job, reporter, subject=subject)
            contents = FeedContents(reader, subject, reporter)
            for uri, options in feeds.items():
                self.feeds, self.slots = {uri: options}, []
                options.update(drafts=[], draft_of=files.draft_of)
                if local_path(uri) is None and options["mode"] == "append" and not uri.startswith("gs:"):
                    options["mode"] = "overwrite"
                try:
                    failures = self._storage_failures()
                    if issubclass(self.exporters[options["format"]], DocumentExporter):
                        await self._write_document(spider, uri, reader, reporter)
                    else:
                        await self._write_items(spider, uri, contents, reader.contents.last_number(), reporter)
                    if self._storage_failures() > failures and local_path(uri) is None:
                        raise UserError("A feed could not be stored; the error is above.", fix="Run the command again.")
                    reporter.feeds += self._publish(uri, files)
                except UserError as error:
                    reporter.problem(error)
                except BrokenPipeError:
                    raise
                except OSError as error:
                    reporter.problem(cannot_write(_without_password(uri), error))
                finally:
                    self.feeds = feeds
                    for storage in options["drafts"]:
                        storage.discard()
        await self.crawler.signals.send_catch_log_async(signals.feed_exporter_closed)

    async def _write_document(self, spider: Spider, uri: str, job: JobReader, reporter: Reporter) -> None:
        """Write a book, a sitemap or an archive. These are made from the whole job, not item by item."""
        options = self.feeds[uri]
        options.update(batch_item_count=0, store_empty=True)
        self.open_spider(spider)
        for slot in self.slots:
            write = partial(_write_in_format, job, options, slot.uri, reporter)
            options["item_export_kwargs"] = {"write": write}
            await slot.start_exporting()
        await self._close_slots(spider)

    async def _write_items(
        self, spider: Spider, uri: str, source: FeedContents, total: int, reporter: Reporter
    ) -> None:
        options, long_cells = self.feeds[uri], LongCells()
        contents, named = source.of(options), NamedColumns.of(options["fields"])
        is_for_excel = issubclass(self.exporters[options["format"]], TableExporter)
        if is_for_excel:
            options["item_export_kwargs"] = {**options["item_export_kwargs"], "long_cells": long_cells}
        if not options.get("item_processor"):
            try:
                named.check(contents.known_columns)
            except ArgumentError as error:  # the user's code might have added it, so the crawl was not refused
                reporter.note(" ".join(str(error).splitlines()))
        is_table = (is_for_excel or options["format"] == "csv") and not options.get("item_processor")
        is_renamed = any(name != heading for name, heading in named.headings.items())
        has_fixed_columns = is_table or is_renamed or not named.are_added
        options["fields"] = named.applied_to(contents.usual_columns) if has_fixed_columns else None
        self.open_spider(spider)
        await self._export_all(spider, uri, contents.items, total, reporter)
        await self._close_slots(spider)
        if long_cells.count:
            reporter.note(long_cells.describe(_without_password(uri)))

    async def _export_all(self, spider: Spider, uri: str, items: Iterator[Any], total: int, reporter: Reporter) -> None:
        failed, first = 0, ""
        for count, item in enumerate(items):
            try:
                await self.item_scraped(item, spider)
            except OSError:
                raise
            except Exception as error:  # from an exporter, a serializer or a processor, which may be the user's
                failed += 1
                url = ItemAdapter(item).get("url") or f"item {count + 1}"
                first = first or f"{url} ({type(error).__name__}: {str(error)[:200]})"
            if count % 100 == 0:
                reporter.progress("Writing the feeds", count, total)
                await asyncio.sleep(0)  # lets full batches close, and Ctrl-C be noticed
        if failed:
            lost = (
                f"1 item, which could not be written: {first}"
                if failed == 1
                else f"{failed:,} items that could not be written. The first is {first}"
            )
            fix = "The job has every item. Put that right, or choose another format, and run the export command."
            reporter.problem(UserError(f"{_without_password(uri)} lacks {lost}.", fix=fix))

    async def _close_slots(self, spider: Spider) -> None:
        """Unlike `close_spider`, this raises the error of an exporter that cannot finish."""
        for slot in self.slots:
            await self._close_slot(slot, spider)
        await asyncio.gather(*[task for task in self._pending_close_tasks if isinstance(task, asyncio.Task)])

    def _storage_failures(self) -> int:
        return sum(
            count for name, count in self.crawler.stats.get_stats().items() if name.startswith("feedexport/failed")
        )

    def _publish(self, uri: str, files: FeedFiles) -> list[str]:
        """Move a local feed's drafts to their places, and return those."""
        if local_path(uri) is None:
            return [_without_password(uri)]
        places, options = [], self.feeds[uri]
        for storage in options["drafts"]:
            if not storage.whole:
                raise cannot_write(storage.path, OSError("the feed could not be finished"))
            is_draft = storage.draft != storage.path
            places.append(
                files.publish(storage.draft, storage.path, FileFormat.of(options), uri) if is_draft else storage.path
            )
        if "%(" in uri:
            files.remove_leftovers(uri)
        return [f"{places[0]} to {places[-1].name}"] if len(places) > 1 else list(map(str, places))


def _write_in_format(job: JobReader, options: dict[str, Any], uri: str, reporter: Reporter, file: BinaryIO) -> None:
    """Writers that are slow to import are imported here, since most crawls need none of them."""
    name = options["format"]
    if name == "epub":
        from sitecrawler.outputs.feeds.epub import write_epub

        write_epub(job, file, reporter)
    elif name in ("txt", "md"):
        from sitecrawler.outputs.feeds.book import write_book

        write_book(job, file, reporter, markdown=name == "md", encoding=options["encoding"] or "utf-8")
    elif name == "sitemap":
        write_sitemap(job, file, local_path(uri), reporter)
    else:
        from sitecrawler.outputs.feeds.warc import write_warc

        write_warc(job, file, reporter, compressed=uri.lower().endswith(".gz") and not options.get("postprocessing"))


def _without_password(uri: str) -> str:
    return uri if local_path(uri) else uri.rpartition("@")[2]
