"""Writing a job's feeds and files again with no network, for the `export` command and for Python."""

import asyncio
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings, Settings
from scrapy.spiderloader import get_spider_loader
from scrapy.statscollectors import MemoryStatsCollector

from sitecrawler.columns import finds_selectors, is_auto
from sitecrawler.config.arguments import ARGUMENTS
from sitecrawler.config.options import chunk_size_of, follows_pager_only
from sitecrawler.config.remembering import SavedConfig, merge_settings
from sitecrawler.config.seeds import parse_seed
from sitecrawler.config.settingcheck import check_settings
from sitecrawler.errors import ArgumentError, suggest
from sitecrawler.extensions.feeds import JobFeedExporter
from sitecrawler.invocation import COLUMN_PREFIXES, Fix
from sitecrawler.job import notes
from sitecrawler.job.job import Job
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.feeds.contents import FeedContents, Subject
from sitecrawler.outputs.feeds.files import FeedFiles
from sitecrawler.outputs.feeds.options import DOCUMENT_FORMATS, NamedColumns, check_feeds, feeds_of, known_columns
from sitecrawler.outputs.fields import describe_fields
from sitecrawler.outputs.folder import update_folder
from sitecrawler.outputs.status import describe_counts, describe_places
from sitecrawler.reporter import Reporter
from sitecrawler.spiders.site import SiteSpider

_SUBJECTS = {
    "--changed": Subject.CHANGES,
    "--history": Subject.HISTORY,
    "--chunks": Subject.CHUNKS,
    "--chunks --changed": Subject.CHUNK_CHANGES,
    "--links": Subject.LINKS,
}


def export_job(
    job: Job, settings: Settings, arguments: Mapping[str, str], reporter: Reporter, flags: Collection[str] = ()
) -> list[str]:
    """Write the job's folder and feeds, and return the lines of the summary. `flags` are such as `--changed`.

    The job remembers the arguments, but no feed or setting that is given here. A wrong one raises `UserError` before
    anything is written. A feed that fails later is added to `reporter.problems`.
    """
    subject, reader = _subject(settings, flags), JobReader(job)
    saved = _with_arguments(SavedConfig.load(job.db), arguments)
    crawler, spider = _idle_crawler(saved.spider, settings)
    check_settings(crawler.settings)
    remembered = SavedConfig.load(job.db)
    if not subject.has_page_columns:
        remembered.settings.pop("FEED_EXPORT_FIELDS", None)
    merge_settings(remembered, crawler.settings, job.folder)
    _check_columns(crawler.settings, FeedContents(reader, subject, reporter), saved.arguments, subject)
    check_feeds(crawler.settings, FeedFiles(job, reporter, subject=subject), saved.arguments, extended=True)
    if reader.shared:
        job.check_folder_is_free()
        job.mark_shared()
    if arguments:
        saved.save(job.db)
    update_folder(job, reporter)
    if not {"--changed", "--history"}.isdisjoint(flags) and not reader.note(notes.REFRESH):
        reporter.note(
            f"The job has had no refresh, so nothing has changed. To refresh it, crawl with {Fix('refresh', True)}"
        )
    if crawler.settings.getdict("FEEDS"):
        _run(JobFeedExporter(crawler).write(spider, job, reporter, subject))
    return [
        f"Exported from a job with {describe_counts(reader)[1][0]}",
        *describe_fields(reader),
        *reporter.notes,
        *describe_places(job.folder, reporter.feeds, has_text=bool(saved.extraction().extension)),
    ]


def _subject(settings: BaseSettings, flags: Collection[str]) -> Subject:
    if not flags:
        return Subject.JOB
    if (subject := _SUBJECTS.get(option := " ".join(sorted(flags, reverse=True)))) is None:
        raise ArgumentError(f"{' and '.join(flags)} do not go together.", fix="Run export once for each.")
    if not (feeds := feeds_of(settings)):
        example = f"{option.rpartition('-')[2]}.{'jsonl' if '--chunks' in flags else 'csv'}"
        raise ArgumentError(f"{option} needs a feed of its own.", fix=f"Name one: {option} -O {example}")
    for uri, options in feeds.items():
        if options["format"] in DOCUMENT_FORMATS:
            raise ArgumentError(f"{option} gives rows, which {uri} cannot hold.", fix="Use .csv, .xlsx or .jsonl.")
    return subject


def _with_arguments(saved: SavedConfig, arguments: Mapping[str, str]) -> SavedConfig:
    known = [name for name, argument in ARGUMENTS.items() if argument.exports]
    for name in arguments:
        if name in ARGUMENTS and name not in known:
            raise ArgumentError(
                f"{name} is an argument of a crawl, and export makes no requests.",
                fix="Give it to the command that crawls. A finished job goes on from what it has.",
            )
        if name not in known and not name.startswith(COLUMN_PREFIXES):
            raise ArgumentError(
                f"export has no argument named {name}.", fix=suggest(name, [*known, "field.NAME", "detail.NAME"])
            )
    both = {**saved.arguments, **arguments}
    if follows_pager_only(both) and not (both.get("follow") or is_auto(saved.arguments)):
        # `each=auto` in an export must not narrow the job's later crawls.
        seeds = map(parse_seed, filter(None, [saved.seed, *saved.seeds]))
        arguments = {**arguments, "follow": str(not all(each.walk for each in seeds))}
    saved.update_arguments(arguments)
    saved.extraction()  # raises if an argument has a wrong value
    chunk_size_of(saved.arguments)
    return saved


def _check_columns(settings: BaseSettings, contents: FeedContents, arguments: dict[str, str], subject: Subject) -> None:
    """Refuse unknown columns. Unlike a crawl, an export knows which ones the user's code has added."""
    if finds_selectors(arguments) and subject.has_page_columns:
        return  # its columns may not be known yet, so a wrong one is named when the feed is written
    ours = known_columns(arguments) if subject.has_page_columns else []
    for options in feeds_of(settings).values():
        named = NamedColumns.of(options["fields"])
        is_exempt = options["format"] in DOCUMENT_FORMATS or options.get("item_processor")
        if set(named.headings).difference(ours) and not is_exempt:
            named.check(list(dict.fromkeys([*ours, *contents.of(options).known_columns])))


def _idle_crawler(name: str, settings: Settings) -> tuple[Crawler, Spider]:
    """Make what Scrapy's feed exporter needs, with the settings and the item classes of the job's spider."""
    loader = get_spider_loader(settings)
    kind: Any = loader.load(name) if name in loader.list() else SiteSpider
    crawler = Crawler(kind, settings)
    crawler.stats = MemoryStatsCollector(crawler)
    crawler.spider = Spider.from_crawler(crawler, name=name)
    return crawler, crawler.spider


def _run(work: Any) -> None:
    """Run a coroutine, even if this thread already has a running event loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        asyncio.run(work)
    else:  # as in a notebook
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, work).result()
