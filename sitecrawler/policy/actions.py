"""Telling the links that change a site from those that show it."""

import re
from urllib.parse import unquote

from sitecrawler.policy.urls import target_of

_LOG_OUT = re.compile(r"(?<![a-z])(?:log|sign)[-_]?(?:out|off)(?![a-z])|abmelden|deconnexion|退出|注销|登出", re.I)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")


def is_action(url: str) -> bool:
    """Whether a logged-in request for this URL may change the site or end the session."""
    return bool(_LOG_OUT.search(_CAMEL_CASE.sub("_", unquote(target_of(url)))))
