"""What a response's status, media type or redirect means, and why a request can fail."""

import re
from dataclasses import dataclass
from enum import StrEnum
from http import HTTPStatus
from urllib.parse import unquote

from sitecrawler.urls.parts import path_of, target_of

REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
REFUSAL_STATUSES = frozenset({401, 403, 407})
REFUSES_ROBOTS = frozenset({401, 403, 429, 999})  # these say nothing about whether a checked link works
GONE_STATUSES = frozenset({404, 410})
SHORT_PAGE = 2000  # characters; error, log-in and captcha pages have fewer

_MEDIA_TYPE = re.compile(r"\s*([\w.+-]+/[\w.+-]+)")
_PAGE_TYPES = frozenset({"text/html", "application/xhtml+xml", "text/plain", "text/markdown", ""})

# These match a whole part of a URL, once `_parts` has put spaces between its words.
_LOG_IN_WORD = r"(?:[a-z]*(?:login|captcha)|log in|log ?on|sign ?[io]n|sso)"
_WHOSE = r"(?:wp|user|member|customer|client|account|admin|staff|auth|do)s?"
_LOG_IN = re.compile(rf"(?:{_WHOSE} )?{_LOG_IN_WORD}(?: ?(?:page|form|required))?")
# These may also be an article's subject, so they count only in a URL that says where to return to.
_LOG_IN_OR_SUBJECT = re.compile(
    rf"\b(?:{_LOG_IN_WORD}|o?auth2?|authori[sz]e|authenticat(?:e|ion)|passport|challenge|verify)\b"
)
_RETURN_ADDRESS = re.compile(r"[?&][^=&]+=(?:/|https?:/)")
_BARE_LOG_IN = re.compile(r"/auth/?$|.*/sessions?/new/?$", re.I)
_PART = re.compile(r"(?:^|[/=:])([\w-]+)(?:\.\w+)?(?=[/?&;#:]|$)")
_WORD_BREAK = re.compile(r"[-_]+|(?<=[a-z])(?=[A-Z])")

_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_OTHER_VERSION = (426, 505)
# These say what the server cannot do, not that it is in trouble, so waiting does not help.
_LASTING_SERVER_ERRORS = (501, 505, 506, 510)
_HOST_IS_DOWN = (502, 503, 504)  # from a proxy that works
_NETWORK_WANTS_LOG_IN = (407, 511)


class Outcome(StrEnum):
    """How a URL's request ended. The values are stored in jobs."""

    SAVED = "saved"
    REDIRECT = "redirect"
    FILE = "file"
    CHECKED = "checked"
    FAILED = "failed"


def media_type(content_type: str) -> str:
    """Empty if the header names no type, so that the content decides."""
    match = _MEDIA_TYPE.match(content_type.lower())
    return match[1] if match and "unknown" not in match[1] else ""


def is_page_type(media: str) -> bool:
    return media in _PAGE_TYPES


def may_hold_sitemap(media: str, url: str) -> bool:
    return media.endswith(("/xml", "rss+xml", "atom+xml", "rdf+xml", "gzip")) or bool(
        re.search(r"sitemap|\.(?:xml|gz|txt)$", target_of(url), re.I)
    )


def looks_like_log_in(url: str) -> bool:
    """Whether this is the usual address of a log-in page or a captcha: not `/author/ann` or `/login-troubles`."""
    target = unquote(target_of(url))
    if _BARE_LOG_IN.match(path_of(url)) or any(map(_LOG_IN.fullmatch, _parts(target))):
        return True
    return bool(_RETURN_ADDRESS.search(target)) and any(map(_LOG_IN_OR_SUBJECT.search, _parts(path_of(url))))


def _parts(target: str) -> list[str]:
    """The words of each segment of a path or a route, and of each parameter's value, without extensions."""
    return [_WORD_BREAK.sub(" ", part).strip().lower() for part in _PART.findall(target)]


class ErrorCode(StrEnum):
    """The values are stored in jobs."""

    NAME = "name"  # the host name was not found
    CONNECTION = "connection"
    CERTIFICATE = "certificate"
    PROXY = "proxy"
    TIMEOUT = "timeout"
    BROKEN = "broken"  # the response was cut short or malformed
    STATUS = "status"  # an HTTP status that is no success
    HTTP_VERSION = "http_version"  # the host does not take HTTP/1.1
    ROBOTS = "robots"  # the host hangs up on robots.txt, or will never serve it
    REDIRECT = "redirect"  # a loop, too many in a row, or no target
    TOO_LARGE = "too_large"
    UNREADABLE = "unreadable"
    BROWSER = "browser"
    NOT_FOUND = "not_found"  # a page that says so, whatever its status
    WALL = "wall"  # a log-in form or a captcha stood in the page's place
    REFUSED = "refused"  # a checked link's status is unknown, as when its host turns crawlers away
    CRASH = "crash"
    OTHER = "other"


_UNREACHABLE = frozenset(
    {ErrorCode.NAME, ErrorCode.CONNECTION, ErrorCode.CERTIFICATE, ErrorCode.PROXY, ErrorCode.TIMEOUT}
)


@dataclass(frozen=True)
class FetchError:
    """Why a URL gave no page. Code decides by `code`; `text` is for people."""

    code: ErrorCode
    text: str
    transient: bool = False  # worth retrying in this run
    retry_next_run: bool = False  # not retried now, but the next run tries again
    status: int | None = None  # the HTTP status, if the host or a proxy gave one

    @property
    def is_unreachable(self) -> bool:
        """Whether the request never got an answer from the host."""
        return self.code in _UNREACHABLE

    @property
    def is_on_our_side(self) -> bool:
        """Whether our proxy or network has failed, which says nothing about the URL."""
        return self.status in _NETWORK_WANTS_LOG_IN or (
            self.code is ErrorCode.PROXY and self.status not in _HOST_IS_DOWN
        )


def error_of_status(status: int) -> FetchError:
    text = f"HTTP {status} {_PHRASES.get(status, '')}".strip()
    code = ErrorCode.HTTP_VERSION if status in _OTHER_VERSION else ErrorCode.STATUS
    may_pass = status in (408, 429) or (status >= 500 and status not in _LASTING_SERVER_ERRORS)
    return FetchError(code, text, transient=may_pass, status=status)
