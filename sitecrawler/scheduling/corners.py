"""Telling a closed corner of a site from a host that wants a pause. Both answer with Retry-After."""

from sitecrawler.urls.parts import path_of

SHORT_WAIT = 5  # seconds; a pause this short costs less than finding out

_MOST_CORNERS_IN_A_ROW = 3


class Corners:
    """The folders of one host that ask us to wait while its other pages answer.

    A rate limit can look the same, when the probe URL comes from a cache. So a folder is closed as a
    whole after two of its URLs, and several corners with no page in between mean the whole host.
    """

    def __init__(self) -> None:
        self._closed: dict[str, float] = {}  # by folder: until when
        self._first_refused: dict[str, str] = {}  # by folder: the URL
        self._in_a_row: set[str] = set()

    def may_be_corner(self, url: str) -> bool:
        return len(self._in_a_row | {_folder_of(url) or url}) <= _MOST_CORNERS_IN_A_ROW

    def close(self, url: str, until: float) -> None:
        """The URL asks us to wait, and the probe URL has answered."""
        folder = _folder_of(url)
        self._in_a_row.add(folder or url)
        if folder and self._first_refused.setdefault(folder, url) != url:
            self._closed[folder] = until

    def page_answered(self) -> None:
        self._in_a_row.clear()

    def closed_until(self, url: str) -> float:
        return self._closed.get(_folder_of(url), 0) if self._closed else 0


def _folder_of(url: str) -> str:
    """The first segment of the path, or nothing for a page at the top."""
    first, slash, _ = path_of(url)[1:].partition("/")
    return first if slash else ""
