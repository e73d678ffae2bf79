"""What a URL is fetched for, and how far it is from a seed."""

from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple


class Kind(IntEnum):
    """The values are stored in jobs. A URL that is found as two kinds becomes the higher one."""

    SITEMAP = 0  # read for the URLs that it lists; it has a key of its own, apart from the page at that URL
    FILE = 1  # known by its name to be no page, so it is listed without a request
    CHECK = 2  # only its status is asked for
    PAGE = 3
    DOWNLOAD = 4  # its body is kept even if it is no page
    DETAIL = 6  # a page that only a row's details need; it takes no URL from a kind that has fetched it
    ASSET = 7  # a download that the mirror needs to show a page

    @classmethod
    def _missing_(cls, value: Any) -> Any:
        """Any other number is a kind too, so that a file in `crawling/kinds` can add one."""
        kind = int.__new__(cls, value)
        kind._name_, kind._value_ = f"KIND_{value}", value
        return cls._value2member_map_.setdefault(value, kind)


class Distance(NamedTuple):
    """Distances compare as tuples, so any path of links is shorter than one that starts at a sitemap."""

    unlinked: bool
    depth: int  # clicks from a seed, or else from a page that a sitemap lists

    @lru_cache(maxsize=100)  # noqa: B019  (every link needs one, and this way they share it)
    def one_click_on(self) -> "Distance":
        return Distance(self.unlinked, self.depth + 1)

    @property
    def clicks(self) -> int | None:
        """The depth as users see it."""
        return None if self.unlinked else self.depth


SEED = Distance(False, 0)
LISTED = Distance(True, 0)  # of sitemaps, and of the pages that they list
