"""Fetching the style sheets that pages link to, each once in a job, and reading those pages again with them."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from scrapy.http import Request, Response, TextResponse

from sitecrawler.crawling.errands import Errands, is_kin
from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.crawling.parsing import READ_AGAIN_SECONDS, ResponseParser
from sitecrawler.extract.downloaded import START_BYTES
from sitecrawler.extract.page import UnreadableError, pack, unpack
from sitecrawler.extract.styles.linked import pack_sheet, reduce_sheet, sheet_key
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.job import notes
from sitecrawler.metakeys import FETCH, WANTS_BODY
from sitecrawler.net.headers import header, next_url, retry_after
from sitecrawler.recent import Recent
from sitecrawler.run import Run
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.parts import site_of
from sitecrawler.urls.responses import GONE_STATUSES, ErrorCode, FetchError, media_type

_MOST_SHEETS = 100  # of a site; some have one for each page
_MOST_FAILURES = 3  # of a site, since pages wait for each
_MOST_REQUESTS = 4  # for one sheet, with its redirects and a second try
_LARGEST = 3_000_000
_LARGEST_REDUCED = 500_000
_LARGEST_KEPT = 500_000  # for the mirror, when it is packed
_META = {
    "dont_cache": False,
    WANTS_BODY: lambda status, headers: media_type(headers.get("Content-Type", "")) == "text/css",
}


@dataclass
class _Site:
    sheets: dict[int, bytes | None] = field(default_factory=dict)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    failures: int = 0


class SheetFetcher:
    def __init__(self, run: Run, errands: Errands, parser: ResponseParser, outbox: Outbox) -> None:
        self._run = run
        self._errands = errands
        self._parser = parser
        self._outbox = outbox
        self._sites: Recent[str, _Site] = Recent(500)
        self._for_the_mirror: Recent[str, Response] = Recent(_MOST_SHEETS)  # with their bodies packed
        self._fresh_since = time.time() if run.config.options.refresh else 0

    async def apply(self, facts: ResponseFacts) -> ResponseFacts:
        """Return the facts with the page as it reads with all its sheets. Raises `StoppedError`."""
        while (page := facts.page) and page.missing_sheets and (response := facts.response):
            name = site_of(response.url)
            site = self._sites[name] = self._sites.get(name) or _Site()
            async with site.turn:
                for url in page.missing_sheets:
                    if sheet_key(url) not in site.sheets and len(site.sheets) < _MOST_SHEETS:
                        # It is a new dict, since calls that wait for a reader still hold the old one.
                        site.sheets = site.sheets | {sheet_key(url): await self._sheet(url, response.url, site)}
            self._parser.sheets[name] = site.sheets
            if not any(site.sheets.get(sheet_key(url)) for url in page.missing_sheets):
                break
            again = await self._parser.parse(response.replace(status=200))
            if again.page is None:
                break
            # No style changes the links, and a browser may have added some.
            page = again.page._replace(links=page.links, labels=page.labels | again.page.labels)
            facts = facts._replace(page=page, extraction=again.extraction)
        return facts

    def answer_to(self, request: Request) -> Response | None:
        """Answer the mirror's request for a sheet that this run has fetched already, as the download handler would."""
        if request.meta[FETCH].lease.kind is not Kind.ASSET or not (response := self._for_the_mirror.pop(request.url)):
            return None
        body, flags = unpack(response.body), []
        headers = {name: header(response, name) for name in ("Content-Type", "Content-Disposition")}
        wanted = request.meta[WANTS_BODY](response.status, headers)
        if callable(wanted) and isinstance(draft := wanted(body[:START_BYTES]), Path):
            draft.write_bytes(body)
            body, flags = b"", ["saved_to_file"]
        return response.replace(body=body, flags=flags, request=request)

    def _keep_for_the_mirror(self, response: Response) -> None:
        is_whole = _css_of(response) is not None or next_url(response)
        if self._run.config.options.mirror and is_whole and len(packed := pack(response.body)) <= _LARGEST_KEPT:
            kept = Response(response.url, response.status, response.headers, packed, protocol=response.protocol)
            kept.headers.pop("Set-Cookie", None)  # it would replace a newer cookie
            self._for_the_mirror[response.url] = kept

    async def _sheet(self, url: str, page: str, site: _Site) -> bytes | None:
        """A refresh asks for a sheet again, and keeps the stored one if that fails."""
        note = notes.sheet(sheet_key(url))
        fetched_at, css = await self._run.in_job_thread(self._run.job.db.recall, note) or (-1, None)
        if fetched_at < self._fresh_since and (text := await self._download(url, page, site)) is not None:
            with suppress(UnreadableError):
                reduced = await self._run.readers.call(READ_AGAIN_SECONDS, reduce_sheet, text)
                css = reduced if len(reduced) <= _LARGEST_REDUCED else None
                self._outbox.note(note, (time.time(), css))
        return None if css is None else pack_sheet(css)

    async def _download(self, url: str, page: str, site: _Site) -> str | None:
        """Return None if it is not known what a browser gets. Other parties' hosts are not asked."""
        if not (is_kin(url, page) or self._run.scope.was_named(url)):
            return None
        has_failed = False
        for _ in range(_MOST_REQUESTS):
            if site.failures >= _MOST_FAILURES or (answer := await self._errands.get(url, page, _META)) is None:
                break
            if isinstance(answer, Response):
                self._keep_for_the_mirror(answer)
            if isinstance(answer, Response) and (target := next_url(answer)):
                if not is_kin(target, url):
                    break
                url = target
            elif isinstance(answer, Response) and answer.status < 500 and answer.status != 429:
                return _css_of(answer)
            elif has_failed or _is_hopeless(answer):
                site.failures += 1
                break
            else:
                has_failed = True
                await asyncio.sleep(1)
        return None


def _is_hopeless(answer: Response | FetchError) -> bool:
    if isinstance(answer, FetchError):
        return answer.code is ErrorCode.TIMEOUT or not answer.transient
    return answer.status == 429 or retry_after(answer) is not None


def _css_of(response: Response) -> str | None:
    if response.status in GONE_STATUSES:
        return ""
    is_css = media_type(header(response, "Content-Type")) == "text/css" and isinstance(response, TextResponse)
    return response.text if is_css and response.status == 200 and len(response.body) <= _LARGEST else None
