"""Turning Scrapy's responses and exceptions into what they mean for the crawl."""

import ssl
import time
from dataclasses import dataclass

from aiohttp import ClientHttpProxyError, ClientProxyConnectionError
from scrapy import exceptions
from scrapy.http import Response, TextResponse

from sitecrawler.extract.links import refresh_target
from sitecrawler.extract.page import Page, Source, UnreadableError, read_page
from sitecrawler.extract.pool import ReaderDiedError, time_limit
from sitecrawler.extract.sitemaps import Sitemap, is_sitemap, read_sitemap
from sitecrawler.policy import pace, replies
from sitecrawler.policy.replies import Cause, Fault
from sitecrawler.policy.urls import digest, resolve
from sitecrawler.policy.vetting import ERROR, Likeness
from sitecrawler.run.run import Run

_SHELL = 1
_BROKEN_TRANSFERS = (
    exceptions.DownloadFailedError,
    exceptions.ResponseDataLossError,
    exceptions.DecompressionError,
    OSError,
)


@dataclass(slots=True)
class Reply:
    """At most one of `fault`, `redirect`, `page` and `sitemap` is set. With none, it is a file or a 304."""

    response: Response | None = None
    media_type: str | None = None
    fault: Fault | None = None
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
            return Likeness(signature, replies.looks_like_challenge(f"{page.title} {page.text[:600]}"))
        if self.redirect:
            alarming = replies.looks_like_log_in(self.redirect) and not replies.looks_like_log_in(url)
            return Likeness(digest(self.redirect.partition("?")[0]), alarming)
        if self.fault and (self.fault.transient or self.fault.cause or self.status in replies.REFUSAL_STATUSES):
            return ERROR
        return Likeness(digest(url))


def header(response: Response, name: str) -> str:
    value = response.headers.get(name)
    return value.decode("utf-8", "replace") if value else ""


def retry_after(response: Response) -> float | None:
    if response.status < 400 or not replies.fault_of_status(response.status).transient:
        return None
    # The host's own clock, since ours may differ from it.
    now = pace.http_date(header(response, "Date")) or time.time()
    return pace.retry_after(header(response, "Retry-After"), now)


def redirect_target(response: Response) -> str | None:
    location = _escaped_header(response, "Location")
    return resolve(location, response.url) if location else None


def _refresh_link(response: Response) -> str | None:
    target = refresh_target(_escaped_header(response, "Refresh"))
    return resolve(target, response.url) if target else None


def _escaped_header(response: Response, name: str) -> str:
    """Bytes that are not UTF-8 go back to the host as they came."""
    return "".join(chr(byte) if byte < 0x80 else f"%{byte:02X}" for byte in response.headers.get(name) or b"")


def fault_of(error: BaseException) -> Fault:
    cause = error.__cause__
    if isinstance(cause, ClientProxyConnectionError | ClientHttpProxyError):
        detail = f"HTTP {cause.status}" if isinstance(cause, ClientHttpProxyError) else _os_reason(cause.os_error)
        return _fault(Cause.PROXY, detail)
    if isinstance(cause, ssl.CertificateError):
        reason = getattr(getattr(cause, "certificate_error", None), "verify_message", "not trusted")
        return Fault(f"{Cause.CERTIFICATE}: {reason}", False, Cause.CERTIFICATE)
    if isinstance(error, exceptions.CannotResolveHostError):
        return _fault(Cause.NAME)
    if isinstance(error, exceptions.DownloadTimeoutError | TimeoutError):
        return _fault(Cause.TIMEOUT)
    if isinstance(error, exceptions.DownloadConnectionRefusedError):
        return _fault(Cause.CONNECTION, _os_reason(getattr(cause, "os_error", None)))
    if "DOWNLOAD_MAXSIZE" in str(error) or "max size" in str(error):
        return Fault("larger than DOWNLOAD_MAXSIZE")
    if isinstance(error, _BROKEN_TRANSFERS):
        # Not the message: aiohttp's can quote a proxy's URL with its password.
        return Fault(f"broken reply: {type(cause or error).__name__}", transient=True)
    return Fault(f"{type(error).__name__}: {error}".removesuffix(": "), not isinstance(error, exceptions.IgnoreRequest))


def _fault(cause: Cause, detail: str = "") -> Fault:
    return Fault(f"{cause}: {detail}" if detail else str(cause), True, cause)


def _os_reason(error: OSError | None) -> str:
    if isinstance(error, ConnectionRefusedError) or "Connect call failed" in str(error):
        return "connection refused" if isinstance(error, ConnectionRefusedError) else "refused or unreachable"
    return "no TLS handshake" if isinstance(error, ssl.SSLError) else (error and error.strerror) or "connection lost"


async def examine(run: Run, response: Response, *, may_be_sitemap: bool = False) -> Reply:
    reply = Reply(response, replies.media_type(header(response, "Content-Type")))
    status = response.status
    if status in replies.REDIRECT_STATUSES:
        reply.redirect = redirect_target(response)
        reply.fault = None if reply.redirect else Fault(f"HTTP {status} without an http(s) Location")
    elif not 200 <= status < 300:
        reply.fault = None if status == 304 else replies.fault_of_status(status)
        if reply.fault and run.settings.getpriority("RETRY_HTTP_CODES"):
            reply.fault = Fault(reply.fault.text, status in map(int, run.settings.getlist("RETRY_HTTP_CODES")))
    elif "download_stopped" not in response.flags:
        try:
            await _read(run, reply, response, may_be_sitemap)
        except UnreadableError as error:
            reply.fault = Fault(str(error), final_for_this_run=isinstance(error, ReaderDiedError))
    return reply


async def _read(run: Run, reply: Reply, response: Response, may_be_sitemap: bool) -> None:
    body, media = response.body, reply.media_type or ""
    seconds = time_limit(len(body), run.extraction)
    if may_be_sitemap and is_sitemap(body, media):
        reply.sitemap = await run.readers.call(seconds * 6, read_sitemap, response.url, body)
    elif replies.is_page_type(media) and isinstance(response, TextResponse):
        if media != "text/html" and b"\0" in body[:1024] and not response.encoding.startswith("utf-16"):
            return  # a binary file that is served as text
        source = Source(response.url, body, response.encoding, media)
        reply.page = await run.readers.call(seconds, read_page, source, run.extraction)
        if (link := _refresh_link(response)) and link not in reply.page.links:
            reply.page.links.append(link)
