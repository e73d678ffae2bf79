"""The one kind of trap that a URL shows by itself. `content.variants` learns the others."""

import re
from collections import Counter

from sitecrawler.urls.parts import target_of

MOST_REPEATS = 4

_SEPARATOR = re.compile(r"[/?&#]")


def repeats_itself(url: str) -> bool:
    """Whether a wrong relative link, or a link that wraps the current URL, has been applied again and again."""
    if url.count("/") + url.count("&") + url.count("?") + url.count("%25") <= MOST_REPEATS + 2:
        return False
    target = target_of(url)
    if "%" + "25" * MOST_REPEATS in target or target.count("?") > MOST_REPEATS:
        return True
    parts = [part for part in _SEPARATOR.split(target) if part and not part.isdecimal()]
    return len(parts) - len(set(parts)) >= MOST_REPEATS and max(Counter(parts).values()) > MOST_REPEATS
