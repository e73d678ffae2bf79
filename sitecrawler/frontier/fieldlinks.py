"""The URLs that a saved page's fields ask for: its rows' detail pages, and the files that `download` names."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.fields import Fields
from sitecrawler.extract.page import extract_stored
from sitecrawler.invocation import DETAIL_PREFIX
from sitecrawler.job.reading.details import detail_results, detail_url, stored_fields
from sitecrawler.run import Run
from sitecrawler.urls.files import names_a_file
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.parts import resolve
from sitecrawler.urls.responses import Outcome

_SECONDS = 60


class FieldLinks:
    """`extraction` gives the one that pages are read with now, since selectors may be found during the run."""

    def __init__(self, run: Run, extraction: Callable[[], Awaitable[Extraction]]) -> None:
        given, self._downloads = run.config.extraction, run.config.options.download
        self._run, self._extraction = run, extraction
        self._detail_downloads = [
            DETAIL_PREFIX + name for name in given.details if name.replace(" ", "_") in self._downloads
        ]
        self.are_wanted = bool(self._downloads or given.details)
        self.asked = (self._downloads, given.each, given.fields, given.details, given.detail_link)
        # A page's detail pages are saved after it, so to get their files it must be read again.
        self.need_every_page = bool(self._detail_downloads)

    async def of(self, url: str, key: int) -> list[tuple[str, Kind]]:
        """Return the URLs of a saved page, each with what it is fetched as."""
        db, in_thread, extraction = self._run.job.db, self._run.in_job_thread, await self._extraction()
        if (page := await in_thread(stored_fields, db, key)) is None:
            return []
        fields, rows = await self._current(page, extraction)
        names = [name for name in extraction.fields if name.replace(" ", "_") in self._downloads]
        files = [resolve(value, url) for name in names for value in fields.get(name, ())]
        links = list(map(detail_url, rows)) if extraction.details else []
        results = await in_thread(detail_results, db, rows) if self._detail_downloads else []
        for link, result in zip(links, results, strict=False):
            if link and result and result.outcome == Outcome.SAVED:
                matches, _ = await self._current(result, extraction)
                files += [resolve(value, link) for name in self._detail_downloads for value in matches.get(name, ())]
        details = [(link, Kind.DETAIL) for link in links if link and not names_a_file(link)]
        return [(file, Kind.DOWNLOAD) for file in files if file] + details

    async def _current(self, page: Any, extraction: Extraction) -> tuple[Fields, list[Fields]]:
        """Return a page's fields and rows. It is read again if it was stored with other selectors."""
        if page.extraction == extraction.extraction_hash:
            return json.loads(page.fields or "{}"), json.loads(page.elements or "[]")
        source = await self._run.stored_page(page.url_key)
        read = await self._run.readers.call(_SECONDS, extract_stored, source, extraction)
        return read.fields, read.rows
