"""Turning one of Scrapy's responses into what it means for the crawl."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from scrapy.http import Response, TextResponse
from scrapy.settings import BaseSettings

from sitecrawler.content.judge import Judge
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.links import header_links
from sitecrawler.extract.page import Page, Source, UnreadableError, read_page
from sitecrawler.extract.pool import ReaderDiedError, ReaderPool, time_limit
from sitecrawler.extract.reader import ParserError
from sitecrawler.extract.signatures import formats_starting
from sitecrawler.extract.signs import Gate
from sitecrawler.extract.sitemaps import Sitemap, is_sitemap, read_sitemap
from sitecrawler.net.headers import escaped_header, header, redirect_target
from sitecrawler.scheduling.walls import ERROR, Signature
from sitecrawler.urls import responses
from sitecrawler.urls.fetcherrors import ErrorCode, FetchError, error_of_status
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.parts import digest

_SHELL, _LOG_IN = 1, 2
_LARGEST_SHELL = 200_000


@dataclass(slots=True)
class ParsedResponse:
    """At most one of `error`, `redirect`, `page` and `sitemap` is set. With none, it is a file or a 304."""

    response: Response | None = None  # the rendered one, where the page came from the browser
    media_type: str | None = None
    error: FetchError | None = None
    redirect: str | None = None
    page: Page | None = None
    sitemap: Sitemap | None = None
    before_rendering: "ParsedResponse | None" = None
    session_ended: bool = False  # it is the form that `login` names, or a redirect to it
    shell: Page | None = None  # of an app, in a response that says 404
    extraction: Extraction | None = None  # with which the page was read
    fingerprint: int | None = None  # of the page's own content
    has_changed: bool | None = None  # from the stored version, if the two were compared

    @property
    def status(self) -> int | None:
        return self.response.status if self.response is not None else None

    @property
    def rendered(self) -> bool:
        return self.before_rendering is not None

    def source(self) -> Source:
        """The page with its packed body."""
        assert self.page is not None and isinstance(self.response, TextResponse)
        return Source(self.response.url, self.page.packed_body, self.response.encoding, self.media_type or "")

    def gate(self, url: str) -> Gate | None:
        """What the response asks of a visitor instead of showing the page."""
        if self.redirect and responses.looks_like_log_in(self.redirect) and not responses.looks_like_log_in(url):
            return Gate.CAPTCHA if "captcha" in self.redirect.lower() else Gate.LOG_IN
        return self.page.signs.gate if self.page else None

    def signature(self, url: str) -> Signature:
        if self.session_ended:
            return Signature(_LOG_IN, alarming=True, log_in=True, is_gate=True)
        if self.page or self.redirect:
            # All shells count as one, or an app's new release would look like a wall before every URL.
            page, gate = self.page, self.gate(url)
            if page:
                value = _SHELL if page.scripts and page.scripts.shell and not gate else page.signs.signature
            else:
                value = digest((self.redirect or "").partition("?")[0])
            return Signature(value, bool(gate), log_in=gate is Gate.LOG_IN, is_gate=bool(gate))
        error = self.error
        if error and (error.transient or error.is_unreachable or self.status in responses.REFUSAL_STATUSES):
            return Signature(ERROR.value, alarming=True, log_in=self.status in (401, 403))
        return Signature(digest(url))


class ResponseParser:
    def __init__(
        self,
        settings: BaseSettings,
        readers: ReaderPool,
        extraction: Extraction,
        judge: Judge,
        shows_log_in: Callable[[Response], bool] | None,
    ) -> None:
        self._shows_log_in = shows_log_in
        self._readers = readers
        self._judge = judge
        self.extraction = extraction
        self._follows_refresh = settings.getbool("METAREFRESH_ENABLED")
        self._redirect_statuses = frozenset(map(int, settings.getlist("REDIRECT_HTTP_CODES")))
        self._retry_statuses: frozenset[int] | None = None
        if settings.getpriority("RETRY_HTTP_CODES"):
            self._retry_statuses = frozenset(map(int, settings.getlist("RETRY_HTTP_CODES")))

    async def parse(
        self,
        response: Response,
        *,
        may_be_sitemap: bool = False,
        finds_shells: bool = False,
        redirect_statuses: Container[int] | None = None,
    ) -> ParsedResponse:
        parsed, status = (
            ParsedResponse(response, responses.media_type(header(response, "Content-Type"))),
            response.status,
        )
        parsed.session_ended = self._shows_log_in is not None and self._shows_log_in(response)
        if status in (self._redirect_statuses if redirect_statuses is None else redirect_statuses):
            parsed.redirect = redirect_target(response)
            if not parsed.redirect:
                parsed.error = FetchError(ErrorCode.REDIRECT, f"HTTP {status} without an http(s) Location")
        elif not 200 <= status < 300:
            parsed.error = None if status == 304 else error_of_status(status)
            if parsed.error and self._retry_statuses is not None:
                parsed.error = replace(parsed.error, transient=status in self._retry_statuses)
            if status == 404 and finds_shells and b"<script" in response.body[:_LARGEST_SHELL]:
                parsed.shell = await self._shell_of(parsed.media_type, response)
        elif "download_stopped" not in response.flags and "saved_to_file" not in response.flags:
            try:
                await self._read(parsed, response, may_be_sitemap)
            except UnreadableError as error:
                may_pass = isinstance(error, ReaderDiedError | ParserError)
                parsed.error = FetchError(ErrorCode.UNREADABLE, str(error), retry_next_run=may_pass)
        return parsed

    async def _read(self, parsed: ParsedResponse, response: Response, may_be_sitemap: bool) -> None:
        body, media = response.body, parsed.media_type or ""
        seconds = time_limit(len(body), self.extraction)
        with _parsing_here(response.url):
            has_sitemap = may_be_sitemap and is_sitemap(body, media)
            source = None if has_sitemap else _source_of(response, media)
        if has_sitemap:
            parsed.sitemap = await self._readers.call(seconds * 6, read_sitemap, response.url, body)
        elif source and not formats_starting(body):  # a document may be served as a page
            parsed.extraction = self.extraction
            page = await self._readers.call(
                seconds, read_page, source, parsed.extraction, self._judge.noise.blocks(source.url)
            )
            with _parsing_here(response.url):
                self._add_header_links(page.links, response)
            if page.signs.forms:
                page = page._replace(signs=self._judge.stand_ins.without_template(source.url, page.signs))
            parsed.page = page

    async def _shell_of(self, media_type: str | None, response: Response) -> Page | None:
        """A static host answers an app's routes with 404 and the app."""
        error_page = ParsedResponse(response, media_type)
        if len(response.body) <= _LARGEST_SHELL:
            with suppress(UnreadableError):
                await self._read(error_page, response, may_be_sitemap=False)
        page = error_page.page
        return page if page and page.scripts and page.scripts.shell else None

    def _add_header_links(self, links: dict[str, int], response: Response) -> None:
        if b"Link" in response.headers or b"Refresh" in response.headers:
            link = b", ".join(response.headers.getlist("Link")).decode("utf-8", "replace")
            for url, hints in header_links(link, escaped_header(response, "Refresh"), response.url).items():
                links.setdefault(url, hints)
        if not self._follows_refresh:
            for url in [url for url, hints in links.items() if hints & Hint.REFRESH]:
                del links[url]


def _source_of(response: Response, media: str) -> Source | None:
    """None if the response is no page."""
    if not (responses.is_page_type(media) and isinstance(response, TextResponse)):
        return None
    if media != "text/html" and b"\0" in response.body[:1024] and not response.encoding.startswith("utf-16"):
        return None  # a binary file that is served as text
    return Source(response.url, response.body, response.encoding, media)


@contextmanager
def _parsing_here(url: str) -> Iterator[None]:
    """Have an exception cost only this URL, as it does in a reader process."""
    try:
        yield
    except Exception as error:
        failure = ParserError.of(error)
        failure.log(url)
        raise failure from None
