"""What goes into a feed of items: the job's results, the spider's own items, changes, chunks, or links."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, partial
from itertools import chain
from typing import Any

from itemadapter import ItemAdapter
from scrapy.utils.misc import load_object

from sitecrawler.columns import default_columns
from sitecrawler.extract.metadata import read_metadata
from sitecrawler.extract.references import references_of
from sitecrawler.items import PageItem
from sitecrawler.job.database import scratch_database
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.items import ItemRequest, OwnItem
from sitecrawler.job.reading.pages import FieldLayout
from sitecrawler.outputs.feeds.options import NamedColumns, known_columns
from sitecrawler.outputs.links import LinkStore
from sitecrawler.outputs.parsing import parse_pages
from sitecrawler.outputs.urlindex import RedirectChain, UrlIndex
from sitecrawler.reporter import Reporter
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.responses import Outcome

_JSON_FORMATS = ("json", "jsonlines", "jsonl", "jl")
_LONGEST_CSV_DIFF = 30_000

_LINK_COLUMNS = ("source", "target", "text", "rel", "kind", "outcome", "status")


class Subject(StrEnum):
    """What a feed lists: the whole job, or what the options of `export` ask for."""

    JOB = "job"
    CHANGES = "changes"
    HISTORY = "history"
    CHUNKS = "chunks"
    CHUNK_CHANGES = "chunk changes"
    LINKS = "links"

    @property
    def has_page_columns(self) -> bool:
        return self in (Subject.JOB, Subject.CHANGES, Subject.HISTORY)


@dataclass(frozen=True)
class FeedItems:
    items: Iterator[Any]
    usual_columns: list[str]  # those that the feed has unless it names its own
    known_columns: list[str]  # all that it may name


class FeedContents:
    def __init__(self, job: JobReader, subject: Subject, reporter: Reporter) -> None:
        self._job = job
        self._subject = subject
        self._reporter = reporter

    def of(self, options: Mapping[str, Any]) -> FeedItems:
        """Return the contents of the feed with these options. The items are read only when they are iterated."""
        if self._subject is Subject.LINKS:
            return FeedItems(_link_rows(self._job, self._reporter), list(_LINK_COLUMNS), list(_LINK_COLUMNS))
        if not self._subject.has_page_columns:
            return self._chunks()
        if self._subject is not Subject.JOB or not self._job.has_own_items():
            return self._pages(options)
        classes = tuple(load_object(each) for each in options.get("item_classes") or ())
        own_columns = [
            name
            for sample, names in self._own_classes.values()
            if not classes or isinstance(sample, classes)
            for name in names
        ]
        own = FeedItems(map(_rebuild, self._job.own_items()), own_columns, own_columns)
        if not (issubclass(PageItem, classes) if classes else options.get("item_filter")):
            return own
        pages = self._pages(options)
        return FeedItems(
            chain(pages.items, own.items), pages.usual_columns + own_columns, pages.known_columns + own_columns
        )

    def _chunks(self) -> FeedItems:
        from sitecrawler.outputs.chunks import CHUNK_COLUMNS, chunk_rows  # a crawl has no use for it

        changed, columns = self._subject is Subject.CHUNK_CHANGES, list(CHUNK_COLUMNS)
        columns[1:1] = ["change"] * changed
        return FeedItems(chunk_rows(self._job, self._reporter, changed=changed), columns, columns)

    def _pages(self, options: Mapping[str, Any]) -> FeedItems:
        arguments, named = self._job.arguments(), NamedColumns.of(options["fields"])
        changed, history = self._subject is not Subject.JOB, self._subject is Subject.HISTORY
        usual, known, compare = default_columns(arguments), known_columns(arguments), None
        if changed:
            from sitecrawler.outputs.changes import change_columns, with_changes

            usual, known = (change_columns(each, arguments, history=history) for each in (usual, known))
            # Excel breaks the row of a CSV file in which a cell is longer than it can hold.
            longest_diff = _LONGEST_CSV_DIFF if options["format"] == "csv" else None
            compare = partial(with_changes, self._job, history=history, longest_diff=longest_diff)
        if options["format"] in _JSON_FORMATS and named.are_added:
            usual += [] if arguments.get("each") or arguments.get("text") == "none" else ["text"]
        wants_dates = not {"published", "modified"}.isdisjoint(named.headings)
        request = ItemRequest(
            [name for name in dict.fromkeys([*usual, *named.headings]) if name in known],
            changed=changed,
            history=history,
            removed_text=changed or "text" in named.headings,
            compare=compare,
            read_metadata=partial(parse_pages, function=partial(read_metadata, datelines=wants_dates)),
        )
        added = list(self._layout.added_columns)
        return FeedItems(map(PageItem, self._job.page_items(request, self._layout)), usual + added, known + added)

    @cached_property
    def _layout(self) -> FieldLayout:
        return self._job.layout()

    @cached_property
    def _own_classes(self) -> dict[str, tuple[Any, dict[str, None]]]:
        """For each class of the spider's items, one such item and the columns of all."""
        classes: dict[str, tuple[Any, dict[str, None]]] = {}
        for item in self._job.own_items():
            if item.item_class not in classes:
                sample = _rebuild(item)
                classes[item.item_class] = (sample, dict.fromkeys(ItemAdapter(sample).field_names()))
            classes[item.item_class][1].update(dict.fromkeys(item.values))
        return classes


def _rebuild(item: OwnItem) -> Any:
    """Return the item in its own class, for `item_classes` and field serializers.

    Only loaded modules are searched, so that opening a job cannot make us import code.
    """
    module, _, name = item.item_class.partition(":")
    kind = getattr(sys.modules.get(module), name, None)
    if isinstance(kind, type) and ItemAdapter.is_item_class(kind):
        with suppress(TypeError, ValueError, KeyError):
            return kind(**item.values)
    return item.values


def _link_rows(job: JobReader, reporter: Reporter) -> Iterator[dict[str, Any]]:
    """Yield a row for each link, frame and asset of each saved page, and of the style sheets that they use."""
    total = job.counts()[Outcome.SAVED]
    with scratch_database() as scratch:
        index = UrlIndex(scratch, job)
        store = LinkStore(scratch, job, index)
        if unreadable := job.audit.unreadable_count():
            reporter.note(f"Links are not listed for the pages that could not be read: {unreadable:,}.")
        for done, (page, links) in enumerate(parse_pages(job.pages(text=False), references_of)):
            reporter.progress("Listing the links", done, total)
            if links is None:
                reporter.note("Some pages were too complex to read again, so their links are not listed.")
            else:
                store.add_page(page.key, page.url, links)
        for _, source, references in chain(store.pages(), store.sheets()):
            for link in references:
                target, (outcome, status) = link.target, _outcome_and_status(index.follow(link.target))
                if store.lacks_anchor(link):
                    target, outcome = link.address, "no_anchor"
                values = (source, target, link.text, link.rel, link.kind.value, outcome, status)
                yield dict(zip(_LINK_COLUMNS, values, strict=True))


def _outcome_and_status(redirects: RedirectChain) -> tuple[str | None, int | None]:
    """Describe the end of the chain if the link is broken or was fetched for `check`, and otherwise its start."""
    first, last = redirects.first, redirects.last
    if first is None:
        return None, None
    was_checked = first.kind in (Kind.CHECK, Kind.ASSET) and last is not None and last.status is not None
    shown = last if last and (redirects.is_broken or was_checked) else first
    if shown.outcome == Outcome.SAVED and shown.redirect_to:
        return Outcome.REDIRECT.value, shown.status
    return "unreadable" if shown.is_unreadable else shown.outcome, shown.status
