"""Queuing what stored pages refer to besides their links: the URLs in `download`'s fields, embedded files, assets.

They are read from the job once its pages are done. So the same code serves a new crawl and a finished job.
"""

import asyncio

from scrapy import Request

from sitecrawler.extract.page import Source, UnreadableError, embedded_in_stored
from sitecrawler.extract.pool import time_limit
from sitecrawler.frontier.fieldlinks import FieldLinks
from sitecrawler.frontier.intake import Intake, found_as
from sitecrawler.job import notes
from sitecrawler.job.reading.contents import SavedPage, saved_pages_after
from sitecrawler.metakeys import HINTS
from sitecrawler.recent import Recent
from sitecrawler.run import Run
from sitecrawler.urls.files import names_a_file
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Distance, Kind
from sitecrawler.urls.parts import digest

_LIKELY_RATIO = 10  # of a body to its packed size

_Reference = tuple[str, Kind, int]  # a URL, what it is found as, and its hints


class FollowUps:
    def __init__(self, run: Run, intake: Intake, fields: FieldLinks) -> None:
        config, stored = run.config, run.job.db.recall(notes.FOLLOW_UPS)
        self._extraction, self._fields = config.extraction, fields
        self._wants_files = bool(config.options.files)
        self._checks_assets = "assets" in config.options.check
        self._run = run
        self._readers = run.readers
        self._intake = intake
        self._outbox = intake.outbox
        selectors = fields.asked if fields.are_wanted else ()
        self._asked = digest(repr((selectors, self._checks_assets, config.options.files.describe())))
        self._position = stored[1] if stored and stored[0] == self._asked else 0
        self._queued: Recent[_Reference, Distance] = Recent(10_000)

    @property
    def are_wanted(self) -> bool:
        return self._fields.are_wanted or self._wants_files or self._checks_assets

    async def catch_up(self) -> None:
        """Read the pages that were saved since the last call."""
        self._position *= not self._fields.need_every_page
        while pages := await self._run.in_job_thread(saved_pages_after, self._run.job.db, self._position):
            for page, urls in zip(pages, await asyncio.gather(*map(self._urls_of, pages)), strict=True):
                await self._outbox.reserve(0)
                for reference in urls:
                    self._queue(reference, page)
            self._position = pages[-1].position
            self._outbox.note(notes.FOLLOW_UPS, [self._asked, self._position])

    async def _urls_of(self, page: SavedPage) -> list[_Reference]:
        source = Source(page.url, page.body, page.encoding, page.content_type or "")
        seconds = time_limit(len(page.body) * _LIKELY_RATIO, self._extraction)
        urls: list[_Reference] = []
        try:
            if self._fields.are_wanted:
                found = await self._fields.of(page.url, page.key)
                urls += [(url, kind, Hint.OFF_LIST.value * (kind == Kind.DETAIL)) for url, kind in found]
            if self._wants_files:  # these are among a page's links, unless an earlier release saved it
                embedded = await self._readers.call(seconds, embedded_in_stored, source)
                urls += [(url, Kind.PAGE, hints) for url, hints in embedded.items() if hints or names_a_file(url)]
            if self._checks_assets:
                from sitecrawler.extract.references import ASSET_KINDS, references_of

                references = await self._readers.call(seconds, references_of, source)
                urls += [(each.target, Kind.CHECK, 0) for each in references if each.kind in ASSET_KINDS]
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
