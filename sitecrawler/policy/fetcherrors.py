"""Why a URL gave no page. Code decides by an error's `code`; its text is for people."""

from dataclasses import dataclass
from enum import StrEnum
from http import HTTPStatus

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class ErrorCode(StrEnum):
    """The values are stored in jobs."""

    NAME = "name"  # the host name was not found
    CONNECTION = "connection"
    CERTIFICATE = "certificate"
    PROXY = "proxy"
    TIMEOUT = "timeout"
    BROKEN = "broken"  # the response was cut short or malformed
    STATUS = "status"  # an HTTP status that is no success
    ROBOTS = "robots"  # the host hangs up on robots.txt
    REDIRECT = "redirect"  # a loop, too many in a row, or no target
    TOO_LARGE = "too_large"
    UNREADABLE = "unreadable"
    BROWSER = "browser"
    NOT_FOUND = "not_found"  # a page that says so, whatever its status
    WALL = "wall"  # a log-in form or a captcha stood in the page's place
    REFUSED = "refused"  # the host of a checked link does not answer robots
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

    @property
    def is_unreachable(self) -> bool:
        """Whether the request never got an answer from the host."""
        return self.code in _UNREACHABLE


def error_of_status(status: int) -> FetchError:
    text = f"HTTP {status} {_PHRASES.get(status, '')}".strip()
    return FetchError(ErrorCode.STATUS, text, transient=status in (408, 429) or status >= 500)
