"""Turning Scrapy's responses and exceptions into what they mean for the crawl."""

from dataclasses import dataclass

from scrapy.http import Response, TextResponse

from sitecrawler.access.headers import escaped_header, header, redirect_target
from sitecrawler.extract.links import refresh_target
from sitecrawler.extract.page import Page, Source, UnreadableError, read_page
from sitecrawler.extract.pool import ReaderDiedError, time_limit
from sitecrawler.extract.sitemaps import Sitemap, is_sitemap, read_sitemap
from sitecrawler.policy import responses
from sitecrawler.policy.fetcherrors import ErrorCode, FetchError, error_of_status
from sitecrawler.policy.urls import digest, resolve
from sitecrawler.policy.vetting import ERROR, Likeness
from sitecrawler.run.run import Run

_SHELL = 1


@dataclass(slots=True)
class Reply:
    """At most one of `fault`, `redirect`, `page` and `sitemap` is set. With none, it is a file or a 304."""

    response: Response | None = None
    media_type: str | None = None
    fault: FetchError | None = None
    redirect: str | None = None
    page: Page | None = None
    sitemap: Sitemap | None = None
    rendered: bool = False

    @property
    def status(self) -> int | None:
        return self.response.status if self.response is not None else None

    def likeness(self, url: str) -> Likeness:
        if page := self.page:
            # All shells count as one, or an app's new release would look like a block of every URL.
            signature = _SHELL if page.scripts and page.scripts.shell else page.signature
            return Likeness(signature, responses.looks_like_challenge(f"{page.title} {page.text[:600]}"))
        if self.redirect:
            alarming = responses.looks_like_log_in(self.redirect) and not responses.looks_like_log_in(url)
            return Likeness(digest(self.redirect.partition("?")[0]), alarming)
        if self.fault and (
            self.fault.transient or self.fault.is_unreachable or self.status in responses.REFUSAL_STATUSES
        ):
            return ERROR
        return Likeness(digest(url))


def _refresh_link(response: Response) -> str | None:
    target = refresh_target(escaped_header(response, "Refresh"))
    return resolve(target, response.url) if target else None


async def examine(run: Run, response: Response, *, may_be_sitemap: bool = False) -> Reply:
    reply = Reply(response, responses.media_type(header(response, "Content-Type")))
    status = response.status
    if status in responses.REDIRECT_STATUSES:
        reply.redirect = redirect_target(response)
        reply.fault = (
            None if reply.redirect else FetchError(ErrorCode.REDIRECT, f"HTTP {status} without an http(s) Location")
        )
    elif not 200 <= status < 300:
        reply.fault = None if status == 304 else error_of_status(status)
        if reply.fault and run.settings.getpriority("RETRY_HTTP_CODES"):
            reply.fault = FetchError(
                ErrorCode.STATUS, reply.fault.text, status in map(int, run.settings.getlist("RETRY_HTTP_CODES"))
            )
    elif "download_stopped" not in response.flags:
        try:
            await _read(run, reply, response, may_be_sitemap)
        except UnreadableError as error:
            reply.fault = FetchError(
                ErrorCode.UNREADABLE, str(error), retry_next_run=isinstance(error, ReaderDiedError)
            )
    return reply


async def _read(run: Run, reply: Reply, response: Response, may_be_sitemap: bool) -> None:
    body, media = response.body, reply.media_type or ""
    seconds = time_limit(len(body), run.extraction)
    if may_be_sitemap and is_sitemap(body, media):
        reply.sitemap = await run.readers.call(seconds * 6, read_sitemap, response.url, body)
    elif responses.is_page_type(media) and isinstance(response, TextResponse):
        if media != "text/html" and b"\0" in body[:1024] and not response.encoding.startswith("utf-16"):
            return  # a binary file that is served as text
        source = Source(response.url, body, response.encoding, media)
        reply.page = await run.readers.call(seconds, read_page, source, run.extraction)
        if (link := _refresh_link(response)) and link not in reply.page.links:
            reply.page.links[link] = 0
