"""What a site's answer to a log-in shows."""

import re
from dataclasses import dataclass

from sitecrawler.urls.actions import is_action
from sitecrawler.urls.parts import path_of
from sitecrawler.urls.responses import looks_like_log_in

_STEP = re.compile(r"/(?:o?auth2?|token|sessions?|callback)(?:/|$)", re.I)


@dataclass(frozen=True)
class Answer:
    """Where sending the form led."""

    status: int  # that of the answer to the form itself
    seems_refused: bool = False  # the form is shown again, or the page says that the log-in failed
    asks_for_code: bool = False


def is_log_in_step(url: str) -> bool:
    """Whether a request for this URL may be a part of logging in."""
    return looks_like_log_in(url) or bool(_STEP.search(path_of(url)))


def ends_log_in(url: str) -> bool:
    """Whether a log-in must stop short of this URL. Many lead to an admin area, where a visit alone changes things.

    The query is not looked at, since a log-in's own steps pass tokens in it.
    """
    return is_action(url.partition("?")[0]) and not is_log_in_step(url)
