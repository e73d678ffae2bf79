"""What a chapter is called, and which pages are parts of one chapter."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sitecrawler.extract.splitting import letters_of
from sitecrawler.urls.lists import place_in_list

_FEWEST_PAGES = 3  # that show what is the site's name
_SEPARATOR = re.compile(r"( [-–—·»:/]{1,2} | ?[|｜_] ?|(?<=[\u4e00-\u9fff])[-–—]+|[-–—]+(?=[\u4e00-\u9fff]))")
_NUMBER = r"(?:\d{1,3}|[一二三四五六七八九十]{1,3})"
_PAGE = (
    rf"第 ?{_NUMBER}(?: ?/ ?\d+)? ?[页頁](?:[ ,，/]*共 ?\d+ ?[页頁])?|\d{{1,3}} ?ページ目?"
    r"|\b(?:page|seite|p[áa]gina|страница) \d{1,3}(?: ?(?:/|of|von|sur|de|di|из) ?\d+)?\b"
)
_BEFORE = r"[ _|｜,，:：·–—-]{0,3}"
_AT_AN_END = r"(?= ?(?:$|[_|｜·–—-]))"  # of the title, or of what stands before the site's name
_PAGE_MARK = re.compile(
    rf"{_BEFORE}(?:[(（\[【] ?(?:{_PAGE}|\d{{1,3}} ?(?:/|of) ?\d{{1,3}} ?[页頁]?) ?[)）\]】]"
    rf"|(?:{_PAGE}){_AT_AN_END})",
    re.I,
)
# These also number chapters that have names of their own, so they count only beside a numbered URL.
_PART_MARK = re.compile(
    rf"{_BEFORE}(?:[(（\[【](?:part )?{_NUMBER}[)）\]】]|\bpart \d{{1,3}}|\b\d{{1,3}}/\d{{1,3}}"
    rf"|(?:(?<=_)|(?<=- ))\d{{1,3}}){_AT_AN_END}",
    re.I,
)
_NUMBERED_PATH = re.compile(r"[_-]p?(\d{1,3})(?=(?:\.\w+|/)?$)|/(\d{1,3})(?=/?$)")


class Names(NamedTuple):
    """What a page calls itself."""

    title: str
    headings: Sequence[tuple[int, str]]  # each with its level, highest first

    @property
    def has_page_mark(self) -> bool:
        return any(_PAGE_MARK.search(text) for text in (self.title, *(text for _, text in self.headings[:1])))

    def of_all_parts(self) -> str:
        """Return what is the same on all parts of one chapter."""
        title = letters_of(without_part_mark(self.title))
        heading = letters_of(without_part_mark(self.headings[0][1])) if self.headings else ""
        return title if heading in title else f"{title} {heading}"


def without_page_mark(title: str) -> str:
    """Remove what only numbers a page, as "(2/3)" and "Page 2" do."""
    return _PAGE_MARK.sub("", title).strip() or title


def without_part_mark(title: str) -> str:
    """Also remove "(2)" and "Part 2"."""
    return _PART_MARK.sub("", without_page_mark(title)).strip() or title


def place_among_parts(url: str) -> tuple[str, str | None, int]:
    """Return a name for the URL, the name that its first part would have if it is a later one, and its number."""
    own, number = place_in_list(url)
    if number >= 0:
        return own, own, number
    if match := _NUMBERED_PATH.search(url):
        return own, place_in_list(url[: match.start()] + url[match.end() :])[0], int(match[1] or match[2])
    return own, None, number


class Titles:
    """Chooses titles, without the headings and the ends of `<title>` that most pages of a sample have."""

    def __init__(self, sample: Iterable[Names]) -> None:
        pages = {(names.of_all_parts(), *(_key(text) for _, text in names.headings)): names for names in sample}
        segments, headings = Counter[str](), Counter[str]()
        for title, own in pages.values():
            segments.update({_key(each) for each in _SEPARATOR.split(title)[::2]})
            headings.update({_key(text) for _, text in own})
        fewest = max(_FEWEST_PAGES, len(pages) // 2 + 1)
        self._segments, self._headings = (
            {text for text, count in counts.items() if count >= fewest} for counts in (segments, headings)
        )

    def of(self, names: Names) -> tuple[str, bool]:
        """Return the page's title, and whether that is one of its headings."""
        headings = [(level, text) for level, text in names.headings if _key(text) not in self._headings]
        own, whole = self._without_site_name(names.title), _key(names.title)
        segments = {_key(each) for each in _SEPARATOR.split(names.title)[::2]}
        for level, text in headings:
            key = _key(text)
            if key in whole and (level == 1 or key in segments or 3 * len(key) > 2 * len(_key(own))):
                return text, True
        tops = [text for level, text in headings if level == 1]
        if len(tops) == 1 or (headings and not own):
            return headings[0][1], True
        return own or names.title, False

    def _without_site_name(self, title: str) -> str:
        parts = _SEPARATOR.split(title)
        own = [at for at in range(0, len(parts), 2) if (key := _key(parts[at])) and key not in self._segments]
        return "".join(parts[own[0] : own[-1] + 1]).strip() if own else ""


def _key(text: str) -> str:
    return letters_of(without_page_mark(text))
