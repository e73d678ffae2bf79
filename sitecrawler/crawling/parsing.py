"""Turning one of Scrapy's responses into what it means for the crawl."""

import errno
from collections.abc import Awaitable, Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import replace

from scrapy.http import Response, TextResponse
from scrapy.utils.misc import load_object

from sitecrawler.content.changes import read_new_version
from sitecrawler.content.judge import Judge
from sitecrawler.crawling.facts import ResponseFacts, encoding_of
from sitecrawler.crawling.kinds.base import kind_of
from sitecrawler.errors import cannot_write
from sitecrawler.extract.downloaded import formats_starting
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.links import header_links
from sitecrawler.extract.page import Page, Source, UnreadableError, read_page
from sitecrawler.extract.pool import ReaderDiedError, time_limit
from sitecrawler.extract.reader import ParserError
from sitecrawler.extract.sitemaps import is_sitemap, read_sitemap
from sitecrawler.extract.styles.linked import LinkedSheets
from sitecrawler.frontier.context import LeasedRequest, NotRequestedError, SkippedError
from sitecrawler.job.records import PreviousResult
from sitecrawler.net.failures import fetch_error_of
from sitecrawler.net.headers import escaped_header, header, redirect_target
from sitecrawler.recent import Recent
from sitecrawler.run import Run
from sitecrawler.urls import responses
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.parts import site_of
from sitecrawler.urls.responses import ErrorCode, FetchError, Outcome, error_of_status

READ_AGAIN_SECONDS = 60  # for a reader, on pages that have been read in time before
_LARGEST_SHELL = 200_000
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


class ResponseParser:
    def __init__(self, run: Run, judge: Judge, shows_log_in: Callable[[Response], bool] | None) -> None:
        settings = run.settings
        self.extraction = run.config.extraction
        self.sheets: Recent[str, LinkedSheets] = Recent(500)  # by site: those that `sheets.py` has fetched
        self._readers = run.readers
        self._judge = judge
        self._shows_log_in = shows_log_in
        self._may_render = run.config.options.render != "never"
        self._follows_refresh = settings.getbool("METAREFRESH_ENABLED")
        self._redirect_statuses = frozenset(map(int, settings.getlist("REDIRECT_HTTP_CODES")))
        # Scrapy's two settings count only where the user gives them.
        self._retry_statuses: frozenset[int] | None = None
        self._retry_exceptions: tuple[type[BaseException], ...] | None = None
        if settings.getpriority("RETRY_HTTP_CODES"):
            self._retry_statuses = frozenset(map(int, settings.getlist("RETRY_HTTP_CODES")))
        if settings.getpriority("RETRY_EXCEPTIONS"):
            self._retry_exceptions = tuple(map(load_object, settings.getlist("RETRY_EXCEPTIONS")))

    async def parse_answer(
        self, leased: LeasedRequest, response: Response | None, exception: BaseException | None
    ) -> ResponseFacts:
        """Parse what a leased request came to: a response, or else an exception."""
        if response is None:
            assert exception is not None
            return self._of_exception(leased, exception)
        kind, statuses = kind_of(leased.lease), leased.request.meta.get("redirect_http_codes")
        facts = await self.parse(
            response,
            previous=leased.lease.previous,
            may_be_sitemap=kind.may_be_sitemap(leased.lease),
            redirect_statuses=None if statuses is None else set(map(int, statuses)),
        )
        if facts.status == 304 and not leased.lease.previous:
            return facts._replace(error=FetchError(ErrorCode.STATUS, "HTTP 304 Not Modified"))
        if facts.status == 404 and facts.error and kind.is_rendered and self._may_render:
            return facts._replace(shell=await self._shell_of(facts, response), extraction=self.extraction)
        return facts

    async def parse(
        self,
        response: Response,
        *,
        previous: PreviousResult | None = None,
        may_be_sitemap: bool = False,
        redirect_statuses: Container[int] | None = None,
    ) -> ResponseFacts:
        status, media_type = response.status, responses.media_type(header(response, "Content-Type"))
        facts = ResponseFacts(
            response, media_type, session_ended=bool(self._shows_log_in and self._shows_log_in(response))
        )
        if status in (self._redirect_statuses if redirect_statuses is None else redirect_statuses):
            if target := redirect_target(response):
                return facts._replace(redirect=target)
            return facts._replace(error=FetchError(ErrorCode.REDIRECT, f"HTTP {status} without an http(s) Location"))
        if not 200 <= status < 300 and status != 304:
            error = error_of_status(status)
            if self._retry_statuses is not None:
                error = replace(error, transient=status in self._retry_statuses)
            return facts._replace(error=error)
        if status == 304 or "download_stopped" in response.flags or "saved_to_file" in response.flags:
            return facts
        return await self._read(facts, response, previous, may_be_sitemap=may_be_sitemap)

    def _of_exception(self, leased: LeasedRequest, exception: BaseException) -> ResponseFacts:
        if isinstance(exception, SkippedError):
            return ResponseFacts(skip=exception.reason)
        if isinstance(exception, NotRequestedError):
            return ResponseFacts(error=leased.fetch.error)
        if isinstance(exception, OSError) and exception.errno in _DISK_ERRORS:
            raise cannot_write(exception.filename or "a download", exception)
        error = fetch_error_of(exception)
        if self._retry_exceptions is not None:
            error = replace(error, transient=isinstance(exception, self._retry_exceptions))
        return ResponseFacts(error=error)

    async def _read(
        self, facts: ResponseFacts, response: Response, previous: PreviousResult | None, *, may_be_sitemap: bool
    ) -> ResponseFacts:
        body, media, extraction = response.body, facts.media_type or "", self.extraction
        seconds = time_limit(len(body), extraction)
        try:
            with _parsing_here(response.url):
                has_sitemap = may_be_sitemap and is_sitemap(body, media)
                source = None if has_sitemap else _source_of(response, media, extraction)
            if has_sitemap:
                return facts._replace(sitemap=await self._readers.call(seconds * 6, read_sitemap, response.url, body))
            if source is None or formats_starting(body):  # a document may be served as a page
                return facts
            page = await self._read_page(seconds, source, extraction, previous)
            with _parsing_here(response.url):
                self._add_header_links(page.links, response)
        except UnreadableError as error:
            may_pass = isinstance(error, ReaderDiedError | ParserError)
            return facts._replace(error=FetchError(ErrorCode.UNREADABLE, str(error), retry_next_run=may_pass))
        if page.traits.forms:
            page = page._replace(traits=self._judge.stand_ins.without_template(source.url, page.traits))
        return facts._replace(page=page, extraction=extraction)

    def _read_page(
        self, seconds: float, source: Source, extraction: Extraction, previous: PreviousResult | None
    ) -> Awaitable[Page]:
        arguments = source, extraction, self._judge.noise.blocks(source.url), self.sheets.get(site_of(source.url))
        if previous is None or previous.outcome != Outcome.SAVED or previous.rendered:
            return self._readers.call(seconds, read_page, *arguments)
        digests, template = (previous.digest, previous.links_digest), self._judge.templates.of(source.url)
        return self._readers.call(seconds, read_new_version, *arguments, digests, template)

    async def _shell_of(self, facts: ResponseFacts, response: Response) -> Page | None:
        """A static host answers an app's routes with 404 and the app."""
        if len(response.body) > _LARGEST_SHELL or b"<script" not in response.body:
            return None
        page = (await self._read(facts, response, None, may_be_sitemap=False)).page
        return page if page and page.scripts and page.scripts.shell else None

    def _add_header_links(self, links: dict[str, int], response: Response) -> None:
        if b"Link" in response.headers or b"Refresh" in response.headers:
            link = b", ".join(response.headers.getlist("Link")).decode("utf-8", "replace")
            for url, hints in header_links(link, escaped_header(response, "Refresh"), response.url).items():
                links.setdefault(url, hints)
        if not self._follows_refresh:
            for url in [url for url, hints in links.items() if hints & Hint.REFRESH]:
                del links[url]


def _source_of(response: Response, media: str, extraction: Extraction) -> Source | None:
    """None if the response is no page."""
    if not (responses.is_page_type(media) and isinstance(response, TextResponse)):
        return None
    if media != "text/html" and b"\0" in response.body[:1024] and not response.encoding.startswith("utf-16"):
        return None  # a binary file that is served as text
    return Source(response.url, response.body, encoding_of(response, extraction), media)


@contextmanager
def _parsing_here(url: str) -> Iterator[None]:
    """Have an exception cost only this URL, as it does in a reader process."""
    try:
        yield
    except Exception as error:
        failure = ParserError.of(error)
        failure.log(url)
        raise failure from None
