"""Keeping secrets on the network's side of the downloader, so that no spider, job or output ever has them."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response, TextResponse

from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.metakeys import ANONYMOUS
from sitecrawler.net.access import Access
from sitecrawler.net.cookies import pairs_of
from sitecrawler.net.credentials import is_secret_header, passwords_in
from sitecrawler.net.redaction import UNREDACTED, Redactor
from sitecrawler.urls.scope import Scope

_REDACTED = "sitecrawler_as_made"  # a request's URL, body and headers, with their placeholders


class RedactMiddleware:
    """Replaces the secrets in a response's headers and text. It comes after decompression."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawl_of(crawler).run.access.redactor)

    def process_response(self, request: Request, response: Response) -> Response:
        if not self._redactor or UNREDACTED in request.meta:
            return response
        redact = self._redactor.redact
        for name, values in dict.items(response.headers):
            if name != b"Set-Cookie":  # it is never stored
                values[:] = map(redact, values)
        if not isinstance(response, TextResponse):
            return response
        if response.encoding.startswith(("utf-16", "utf-32")):
            text = self._redactor.redact_text(response.text)
            return response if text == response.text else response.replace(body=text)
        body = redact(response.body, response.encoding)
        return response if body == response.body else response.replace(body=body)


class RestoreMiddleware:
    """Notes the secrets that come and go, and gives a request its secrets back for as long as it is on the network.

    It comes after the cookies, the log-in and the proxy have been put on.
    """

    def __init__(self, access: Access, scope: Scope) -> None:
        self._access, self._redactor, self._scope = access, access.redactor, scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        crawl = crawl_of(crawler)
        return cls(crawl.run.access, crawl.run.scope)

    def process_request(self, request: Request) -> None:
        redactor, meta = self._redactor, request.meta
        redactor.is_logged_in = self._scope.logged_in
        if not (redactor.is_logged_in or "proxy" in meta):
            return
        self._note_headers(request)
        for name, password in passwords_in(request.body) if UNREDACTED not in meta else ():
            redactor.note_password(f"field {name}", password)
        if redactor and not meta.get(ANONYMOUS) and not self._access.is_downgrade(request.url):
            self._restore(request)

    def process_response(self, request: Request, response: Response) -> Response:
        sent_url = request.url
        _put_placeholders_back(request)
        if self._redactor.is_logged_in:
            self._note_headers(request)  # again, since newer values may have pushed these out meanwhile
            for line in response.headers.getlist("Set-Cookie"):
                self._redactor.note_cookies(request.url, pairs_of(line.decode("latin-1").partition(";")[0]).items())
        return response if request.url == sent_url else response.replace(url=request.url)

    def process_exception(self, request: Request, exception: Exception) -> None:
        _put_placeholders_back(request)

    def _note_headers(self, request: Request) -> None:
        for name, values in dict.items(request.headers):
            for value in values if is_secret_header(name) else ():
                self._redactor.note_header(request.url, name.decode("latin-1"), value.decode("latin-1"))

    def _restore(self, request: Request) -> None:
        restore, headers = self._redactor.restore, dict(dict.items(request.headers))
        redacted = request.url, request.body, headers
        restored = (
            self._redactor.restore_url(request.url),
            restore(request.body, is_form=b"urlencoded" in (request.headers.get("Content-Type") or b"")),
            {name: [restore(value) for value in values] for name, values in headers.items()},
        )
        if restored != redacted:
            request.meta[_REDACTED] = redacted
            _change(request, *restored)


def _put_placeholders_back(request: Request) -> None:
    if _REDACTED in request.meta:
        _change(request, *request.meta.pop(_REDACTED))


def _change(request: Request, url: str, body: bytes, headers: dict[bytes, list[bytes]]) -> None:
    """Change the request in place. A copy would be scheduled, and so stored with its secrets."""
    request._set_url(url)
    request._set_body(body)
    request.headers.update(headers)
