"""Recognising the parts of a request that log it in: headers, meta keys and passwords. They are never stored."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote, unquote_plus, urlsplit

from scrapy import Request

SECRET_META = ("proxy", "proxy_headers", "http_user", "http_pass", "playwright_context_kwargs")

_SECRET_HEADER = re.compile(
    r"cookie|auth(?!ority)|token|secret|passw|session|credential|jwt|[cx]srf|signature|[-_]key$|apikey", re.I
)
_NAME = rb"(?:pass(?:word|wd|phrase|code)|pwd|(?<![a-z])(?:pass|pw)(?![a-z]))"
# A field of a form, of JSON or of a multipart body. The group is all but its value.
_PASSWORD_FIELD = re.compile(
    rb"(" + _NAME + rb"[\w%\]]{0,20}=)[^&]+"
    rb"|(" + _NAME + rb'\w{0,20}"\s*:\s*)"(?:[^"\\]|\\.)+"'
    rb"|(" + _NAME + rb'[\w\]]{0,20}"\r\n\r\n)[^\r]+',
    re.I,
)


@lru_cache(maxsize=500)
def is_secret_header(name: bytes | str) -> bool:
    """Whether a request header of this name logs the request in."""
    return bool(_SECRET_HEADER.search(name if isinstance(name, str) else name.decode("latin-1")))


def has_password(body: bytes) -> bool:
    return bool(body and _PASSWORD_FIELD.search(body))


def passwords_in(body: bytes) -> Iterator[tuple[str, str]]:
    """Yield the name and the decoded value of each password field."""
    for field in _PASSWORD_FIELD.finditer(body):
        kind = field.lastindex or 0
        with suppress(ValueError):
            value = field[0].removeprefix(field[kind]).decode()
            yield field[kind].decode(), unquote_plus(value) if kind == 1 else json.loads(value) if kind == 2 else value


def without_password(body: bytes) -> bytes:
    """The body to fingerprint. A short hash of a body that holds the password could be cracked."""
    return _PASSWORD_FIELD.sub(lambda field: field[field.lastindex or 0], body)


def may_log_in(request: Request) -> bool:
    """Whether the crawl must count as logged in once this request is sent."""
    return request.method not in ("GET", "HEAD") or has_credentials(request)


def has_credentials(request: Request) -> bool:
    if request.cookies or "http_user" in request.meta:
        return True
    return any(is_secret_header(name) and name != b"Proxy-Authorization" for name in request.headers)


def user_info(url: str) -> dict[str, str]:
    """The meta keys for the `user:password@` in a URL, as Scrapy's UriUserInfoMiddleware sets them."""
    parts = urlsplit(url)
    if parts.username is None:
        return {}
    return {"http_user": unquote(parts.username), "http_pass": unquote(parts.password or "")}
