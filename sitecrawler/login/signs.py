"""What a site's answer to a log-in shows."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from sitecrawler.policy.actions import is_action
from sitecrawler.policy.urls import path_of, target_of

# A whole part of a path, or a route or parameter's whole value: not `/authors` or `/login-troubles`.
_LOG_IN_PAGE = re.compile(
    r"[/=:](?:wp-|user[-_]?|member[-_]?)?(?:log[-_]?[io]n|sign[-_]?in|sso|sessions?/new)(?:\.\w+)?(?:[/?&;]|$)", re.I
)
_STEP = re.compile(r"/(?:o?auth2?|token|sessions?|callback)(?:/|$)", re.I)


@dataclass(frozen=True)
class Answer:
    """Where sending the form led."""

    status: int  # that of the answer to the form itself
    seems_refused: bool = False  # the form is shown again, or the page says that the log-in failed
    asks_for_code: bool = False


def names_log_in(url: str) -> bool:
    """Whether this is the usual address of a log-in page."""
    return bool(_LOG_IN_PAGE.search(unquote(target_of(url))))


def is_log_in_step(url: str) -> bool:
    """Whether a request for this URL may be a part of logging in."""
    return names_log_in(url) or bool(_STEP.search(path_of(url)))


def ends_log_in(url: str) -> bool:
    """Whether a log-in must stop short of this URL. Many lead to an admin area, where a visit alone changes things.

    The query is not looked at, since a log-in's own steps pass tokens in it.
    """
    return is_action(url.partition("?")[0]) and not is_log_in_step(url)
