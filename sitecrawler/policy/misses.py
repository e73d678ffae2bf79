"""Telling the missing IDs of a walk on a site that answers them with a page."""

import re

from sitecrawler.policy.recent import Recent
from sitecrawler.policy.responses import SHORT_PAGE
from sitecrawler.policy.traps import without_volatile_parts
from sitecrawler.policy.urls import digest, path_of

_NOT_FOUND = r"not found|does(?: not|n.t) exist|no longer (?:exists|available)|不存在|未找到|找不到|見つかりません"
_ERROR_TITLE = re.compile(
    rf"(?:^|[|:–—_-])\W*(?:(?:error|404|page|the|this|页面|内容)\W*)*(?:{_NOT_FOUND})\W*(?:$|[|:–—_-])", re.I
)
_ERROR_TEXT = re.compile(rf"{_NOT_FOUND}|no such", re.I)
_APOLOGY = re.compile(r"\b(?:no|not|nothing|sorry|error|invalid|unknown|missing|deleted)\b|没有|抱歉|错误|删除", re.I)
_ONE_SENTENCE = 100


def says_not_found(title: str, text: str) -> bool:
    """Strict, because such a page is not saved: a bug report may well be titled "File not found"."""
    if len(text) <= _ONE_SENTENCE and _ERROR_TEXT.search(text):
        return True
    return len(text) < SHORT_PAGE and bool(_ERROR_TITLE.search(title))


def keeps_id(target: str, number: int) -> bool:
    """Whether a redirect leads to the ID's own page, as from `/5` to `/5/its-title`."""
    return bool(re.search(_id_pattern(number), path_of(target)))


def _id_pattern(number: int) -> str:
    return rf"(?<!\d)0*{number}(?!\d)"


class Misses:
    """An answer that another ID got before is no hit."""

    def __init__(self) -> None:
        self._first_to_get: Recent[int, int] = Recent(10_000)
        self._first_gist: int | None = None

    def is_new_page(self, number: int, text: str, pictures: str) -> bool:
        if not self.is_new(number, text + pictures):
            return False
        if len(text) > SHORT_PAGE:
            return True
        gist = re.sub(_id_pattern(number), "", without_volatile_parts(text)) + pictures
        self._first_gist = self._first_gist or digest(gist)
        # "Nothing under 77" is an error page, unless real pages say no more than their number either.
        return (digest(gist) == self._first_gist and not _APOLOGY.search(text)) or self.is_new(number, f"gist {gist}")

    def is_new(self, number: int, answer: str) -> bool:
        first = self._first_to_get.get(key := digest(answer))
        if first is None:
            first = self._first_to_get[key] = number
        return first == number
