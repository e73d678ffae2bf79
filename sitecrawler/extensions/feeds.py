"""Feeds, written from the job when a run ends, so that each holds the whole job exactly once."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self

from itemadapter import ItemAdapter
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter

from sitecrawler.config.saved import SavedConfig
from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.errors import UserError, cannot_write
from sitecrawler.items import PageItem
from sitecrawler.job.items import Layout, Stored, replay_items, survey_items
from sitecrawler.job.progress import Progress
from sitecrawler.outputs.feedcheck import form_of, local_path
from sitecrawler.outputs.feedfiles import FeedFiles
from sitecrawler.outputs.files import draft_of, seal


class DraftStorage:
    """A local feed is written beside its place. `JobFeedExporter` moves it there once it is whole."""

    supported_modes = frozenset({"append", "create", "overwrite"})

    def __init__(self, uri: str, *, feed_options: dict[str, Any]) -> None:
        self.path = local_path(uri) or Path(uri)
        self.options = feed_options
        self.draft = self.path if FeedFiles.is_device(self.path) else draft_of(self.path.resolve())
        self.file: IO[bytes] | None = None
        self.whole = False

    def open(self, spider: Spider) -> IO[bytes]:
        self.draft.parent.mkdir(parents=True, exist_ok=True)
        self.file = self.draft.open("wb")
        self.options["drafts"].append(self)
        return self.file

    def store(self, file: Any) -> None:
        if self.draft != self.path:
            seal(file)
        file.close()
        self.whole = True

    def discard(self) -> None:
        with suppress(OSError):
            if self.file:
                self.file.close()
        if self.draft != self.path:
            self.draft.unlink(missing_ok=True)


class JobFeedExporter(FeedExporter):
    """Scrapy's exporter, with all its feed options and storages, fed by a replay instead of by signals."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        exporter = cls(crawler)
        crawler.signals.connect(exporter.spider_closed, signals.spider_closed)
        return exporter

    async def spider_closed(self, spider: Spider) -> None:
        run = crawl_of(self.crawler).run
        reporter = run.reporter
        with reporter.writing_outputs():
            if not reporter.job_is_broken:
                reporter.feeds += await self.write(spider, FeedFiles(run.job, reporter.notes), reporter.progress)

    async def write(self, spider: Spider, files: FeedFiles, progress: Progress) -> list[str]:
        """Returns where the feeds went."""
        db = files.job.db
        layout = survey_items(db, list(SavedConfig.load(db).extraction().fields))
        with_text = any("text" in (options["fields"] or ()) for options in self.feeds.values())
        self.storages |= {"": DraftStorage, "file": DraftStorage}
        self._configure(layout, with_text=with_text)
        try:
            self.open_spider(spider)
            for count, stored in enumerate(replay_items(db, layout, progress, with_text=with_text)):
                await self.item_scraped(_rebuild(stored), spider)
                if count % 100 == 0:
                    await asyncio.sleep(0)  # lets full batches close, and signals in
            await self.close_spider(spider)
            return [place for uri, options in self.feeds.items() for place in self._publish(uri, options, files)]
        except OSError as error:
            raise cannot_write(Path(error.filename or next(iter(self.feeds))), error) from None
        finally:
            for options in self.feeds.values():
                for storage in options["drafts"]:
                    storage.discard()

    def _configure(self, layout: Layout, *, with_text: bool) -> None:
        for uri, options in self.feeds.items():
            options["drafts"] = []
            if local_path(uri) is None and options["mode"] == "append":
                options["mode"] = "overwrite" if not uri.startswith("gs:") else options["mode"]
            if options["fields"]:
                continue
            if options["format"] == "csv" and not (options.get("item_classes") or options.get("item_processor")):
                options["fields"] = layout.columns
            elif with_text:
                self.processors[uri] = _without_text(self.processors[uri])

    def _publish(self, uri: str, options: dict[str, Any], files: FeedFiles) -> list[str]:
        if local_path(uri) is None:
            failed = any(name.startswith("feedexport/failed") for name in self.crawler.stats.get_stats())
            if failed:
                raise UserError("A feed could not be stored; the error is above.", fix="Run the same command again.")
            return [uri.rpartition("@")[2]]
        places = []
        for storage in options["drafts"]:
            if not storage.whole:
                raise cannot_write(storage.path, OSError("the feed could not be finished"))
            is_draft = storage.draft != storage.path
            places.append(
                files.publish(storage.draft, storage.path, form_of(options), uri) if is_draft else storage.path
            )
        if "%(" in uri:
            files.remove_leftovers(uri)
        return [f"{places[0]} to {places[-1].name}"] if len(places) > 1 else list(map(str, places))


def _rebuild(stored: Stored) -> Any:
    """The item in its own class, for `item_classes` and field serializers. A job cannot make us import one."""
    if stored.item_class is None:
        return PageItem(stored.values)
    module, _, name = stored.item_class.partition(":")
    kind = getattr(sys.modules.get(module), name, None)
    if isinstance(kind, type) and ItemAdapter.is_item_class(kind):
        with suppress(TypeError, ValueError, KeyError):
            return kind(**stored.values)
    return stored.values


def _without_text(processor: Callable[[Any], Any] | None) -> Callable[[Any], Any]:
    """For a feed that does not name `text`, beside one that does."""

    def process(item: Any) -> Any:
        if isinstance(item, PageItem):
            item = PageItem({name: value for name, value in item.items() if name != "text"})
        return processor(item) if processor else [item]

    return process
