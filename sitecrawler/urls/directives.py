"""The directives of robots meta tags and `X-Robots-Tag` headers."""

import re
from collections.abc import Iterable

_SEARCH_ENGINES = ("", "googlebot", "bingbot")  # "" stands for all robots
# Their colon follows no robot's name, and the value "none" is no directive.
_WITH_A_VALUE = re.compile(r"\bmax-[a-z-]{1,20}\s*[:=]\s*[\w-]*|\bunavailable_after\s*:")
_WORD = re.compile(r"(?<![\w-])([a-z][\w-]*)(\s*:)?")


def forbids_indexing(values: Iterable[str]) -> bool:
    """Whether the contents of a page's robots meta tags, or its headers, keep it out of search engines.

    A robot's name and a colon give the rest of that value to that robot: `otherbot: nofollow, noindex`.
    """
    for value in values:
        robot = ""
        for word, colon in _WORD.findall(_WITH_A_VALUE.sub("", value.lower())):
            if colon:
                robot = word
            elif word in ("noindex", "none") and robot in _SEARCH_ENGINES:
                return True
    return False
