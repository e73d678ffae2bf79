"""Queuing what stored pages refer to besides their links: the URLs in `download`'s fields, embedded files, assets.

They are read from the job, after the pages are stored. So the same code serves a new crawl and a finished job.
"""

import asyncio

from scrapy import Request

from sitecrawler.extract.page import Source, UnreadableError, embedded_in_stored
from sitecrawler.extract.pool import time_limit
from sitecrawler.frontier.assets import find_assets
from sitecrawler.frontier.committer import Committer
from sitecrawler.frontier.fieldlinks import FieldLinks
from sitecrawler.frontier.intake import Intake, found_as
from sitecrawler.job import notes
from sitecrawler.job.reading.contents import SavedPage, saved_pages_after
from sitecrawler.metakeys import HINTS
from sitecrawler.recent import Recent
from sitecrawler.run import Run
from sitecrawler.urls.files import SHEET_TYPE, names_a_file
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Distance, Kind
from sitecrawler.urls.parts import digest

_LIKELY_RATIO = 10  # of a body to its packed size

_Reference = tuple[str, Kind, int]  # a URL, what it is found as, and its hints


class FollowUps:
    def __init__(self, run: Run, intake: Intake, fields: FieldLinks, committer: Committer) -> None:
        config = run.config
        self._extraction, self._fields = config.extraction, fields
        self._wants_files = bool(config.options.files)
        checks_assets = "assets" in config.options.check
        self._asset_kind = Kind.ASSET if config.options.mirror else Kind.CHECK if checks_assets else None
        self._run = run
        self._readers = run.readers
        self._intake = intake
        self._outbox = intake.outbox
        selectors = fields.asked if fields.are_wanted else ()
        self._asked = digest(repr((selectors, self._asset_kind or False, config.options.files.describe())))
        self._position = -1  # of the last page that was read, once the job has told
        self._queued: Recent[_Reference, Distance] = Recent(10_000)
        self._committer, self._background = committer, run.background
        self._started_at = -1  # the committer's count of pages at the time
        self._task: asyncio.Task[None] | None = None
        run.background.on_stop(lambda: self._task and self._task.cancel())

    def start(self) -> bool:
        """Start reading in the background, if pages were committed since the last time. Returns whether it did."""
        are_wanted = self._fields.are_wanted or self._wants_files or self._asset_kind
        if not are_wanted or self._started_at == self._committer.committed:
            return False
        self._started_at = self._committer.committed
        self._background.work += 1
        self._task = self._background.spawn(self._work())
        return True

    def start_early(self) -> None:
        """A mirror's files do not wait for the last page: their addresses may expire, and the crawl may be stopped."""
        is_free = self._committer.committed and not (self._background.work or self._background.stopping)
        # Details must wait: a page that is fetched as one before the crawl comes to it would lose its links.
        if self._asset_kind is Kind.ASSET and not self._extraction.details and is_free:
            self.start()

    async def _work(self) -> None:
        try:
            await self._catch_up()
        finally:
            self._background.work -= 1
        self._committer.tick()

    async def _catch_up(self) -> None:
        """Read the pages that were saved since the last call."""
        job, in_thread = self._run.job, self._run.in_job_thread
        if self._fields.need_every_page:
            self._position = 0
        elif self._position < 0:
            asked, position = await in_thread(job.db.recall, notes.FOLLOW_UPS) or (None, 0)
            self._position = position if asked == self._asked else 0
        newest = await in_thread(job.db.last_id, job.db.schema.results)
        sheets_in = job.folder if self._asset_kind else None
        while pages := await in_thread(saved_pages_after, job.db, self._position, sheets_in, self._extraction.encoding):
            for page, urls in zip(pages, await asyncio.gather(*map(self._urls_of, pages)), strict=True):
                await self._outbox.reserve(0)
                for reference in urls:
                    self._queue(reference, page)
            self._position = pages[-1].position
            self._outbox.note(notes.FOLLOW_UPS, [self._asked, self._position])
        self._position = max(self._position, newest)  # or each call would go through the downloads again

    async def _urls_of(self, page: SavedPage) -> list[_Reference]:
        source = Source(page.url, page.body, page.encoding, page.content_type or "")
        seconds = time_limit(len(page.body) * _LIKELY_RATIO, self._extraction)
        urls: list[_Reference] = []
        try:
            if self._asset_kind:
                assets = await find_assets(self._readers, source)
                urls += [(url, self._asset_kind, hints) for url, hints in assets.items()]
            if source.media_type == SHEET_TYPE:
                return urls
            if self._fields.are_wanted:
                found = await self._fields.of(page.url, page.key)
                urls += [(url, kind, Hint.OFF_LIST.value * (kind == Kind.DETAIL)) for url, kind in found]
            if self._wants_files:  # these are among a page's links, unless an earlier release saved it
                embedded = await self._readers.call(seconds, embedded_in_stored, source)
                urls += [(url, Kind.PAGE, hints) for url, hints in embedded.items() if hints or names_a_file(url)]
        except UnreadableError:
            pass  # it was read once, when it was saved, so only an overloaded machine gets here
        return urls

    def _queue(self, reference: _Reference, page: SavedPage) -> None:
        url, kind, hints = reference
        distance, queued = page.distance.one_click_on(), self._queued.get(reference)
        if queued is None or distance < queued:
            self._queued[reference] = distance
            meta = {**found_as(url, distance, kind), HINTS: hints | Hint.ASSET.value}
            self._intake.add(Request(url, meta=meta), None, page.key)
