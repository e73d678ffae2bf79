"""Why a URL gave no page. Code decides by an error's `code`; its text is for people."""

from dataclasses import dataclass
from enum import StrEnum
from http import HTTPStatus

_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_OTHER_VERSION = (426, 505)
# These say what the server cannot do, not that it is in trouble, so waiting does not help.
_LASTING_SERVER_ERRORS = (501, 505, 506, 510)
_HOST_IS_DOWN = (502, 503, 504)  # from a proxy that works
_NETWORK_WANTS_LOG_IN = (407, 511)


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
    REFUSED = "refused"  # a checked link's status cannot be had: its host does not answer robots, or the like
    CRASH = "crash"
    OTHER = "other"


_UNREACHABLE = frozenset(
    {ErrorCode.NAME, ErrorCode.CONNECTION, ErrorCode.CERTIFICATE, ErrorCode.PROXY, ErrorCode.TIMEOUT}
)


@dataclass(frozen=True)
class FetchError:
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
