"""Ending endless URL spaces by their lack of new content.

A page is barren when it has no line that the crawl has not seen. A link is cut when only barren pages
lead to it and its family of URLs has been barren for a long run. Honest pages, however many, end the run.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote_plus
from zlib import crc32

from sitecrawler.policy.recent import Recent
from sitecrawler.policy.urls import path_of, site_of, target_of

BARREN_RUN = 60
MOST_REPEATS = 4

# A page where only a number or two changed (a hit counter, say) counts as this part of a barren page.
_NEARLY_BARREN = 0.05
_LONGEST_COMPARED_TEXT = 60_000
_NUMBER = re.compile(r"\d(?![\da-zA-Z])")
_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d]+|\d+")
_ROW_OF_FIGURES = re.compile(rb"\d+ \d+ \d|[\d ]+$")
_SEPARATOR = re.compile(r"[/?&#]")
_CALENDAR_WORDS = (
    "january february march april may june july august september october november december "
    "monday tuesday wednesday thursday friday saturday sunday "
    "januar februar märz mai juni juli oktober dezember janvier février mars avril juin juillet août septembre "
    "octobre novembre décembre enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
).split()
_CALENDAR = frozenset([*_CALENDAR_WORDS, *(word[:3] for word in _CALENDAR_WORDS), "年", "月", "日", "week"])
_VOLATILE = re.compile(
    r"\d(?:\d{0,3}-\d\d?(?:-\d{1,4})?\b|\d{0,3}[/.]\d\d?[/.]\d{1,4}\b|\d?/\d{4}\b|\d?:\d\d(?::\d\d)?"
    r"|\d{0,9}(?:\.\d{1,20})? ?(?:ms|s|secs?|seconds?|秒)\b)"
    r"|\b(?=[a-f-]{0,20}\d)(?=[\d-]{0,40}[a-f])[\da-f-]{12,64}\b"
    r"|\b(?=[\da-z]{20})(?=[a-z]{0,64}\d)(?=\d{0,64}[a-z])[\da-z]{20,64}\b"
)


class Marks(NamedTuple):
    content: list[int]  # wordings, rows of figures and pictures: any new one is new content
    numbers: list[int]  # lines with their numbers: one or two new ones may be only a counter


def repeats_itself(url: str) -> bool:
    """Whether a wrong relative link, or a link that wraps the current URL, has been applied again and again."""
    if url.count("/") + url.count("&") + url.count("?") + url.count("%25") <= MOST_REPEATS + 2:
        return False
    target = target_of(url)
    if "%" + "25" * MOST_REPEATS in target or target.count("?") > MOST_REPEATS:
        return True
    parts = [part for part in _SEPARATOR.split(target) if part and not part.isdecimal()]
    return len(parts) - len(set(parts)) >= MOST_REPEATS and max(Counter(parts).values()) > MOST_REPEATS


def families_of(url: str) -> tuple[str, str]:
    """The URLs that differ from this one only in numbers or in the query, and those of its section."""
    path, question_mark, _ = target_of(url).partition("?")
    shape, site = _DIGITS.sub("0", path), site_of(url)
    section = shape.split("/", 2)[1] if shape.count("/") > 1 else ""
    return f"{site}{shape}{question_mark}", f"{site} {section}"


def _section_run(url: str) -> int:
    """A finite copy of a section, such as an untranslated language, is barren too. So the less a path looks
    generated, the longer its section must have been barren."""
    segments = [segment for segment in path_of(url).split("/") if segment]
    if len(set(segments)) < len(segments):
        return BARREN_RUN
    return BARREN_RUN * (10 if len(segments) > 3 and "." not in segments[-1] else 100)


def without_volatile_parts(text: str) -> str:
    """Lower-case text without dates, clock times, durations and random tokens."""
    return _VOLATILE.sub(" ", text.lower())


def content_marks(url: str, text: str, images: Sequence[str] = ()) -> Marks:
    """Hashes of what a page says, line by line.

    Word order, dates and words that echo the URL do not count, so another sort order or another empty
    month gives the marks of the first.
    """
    target = target_of(url)
    may_be_generated = "?" in target or target.count("/") > 2 or _NUMBER.search(target)
    if not may_be_generated or len(text) > _LONGEST_COMPARED_TEXT:
        return Marks([crc32("".join([text, *images]).encode())], [])
    echoes = set(_WORD.findall(unquote_plus(target).lower()))
    echoes |= {word.lstrip("0") for word in echoes}
    lines = set()
    for line in set(without_volatile_parts(text).splitlines()):
        words = _WORD.findall(line)
        if len(words) < 12 and not _CALENDAR.isdisjoint(words):
            words = [word for word in words if not word.isdecimal() and word not in _CALENDAR]
        lines.add(" ".join(sorted([word for word in words if word not in echoes])).encode())
    with_numbers = [line for line in lines if line[:1].isdigit()]  # numbers sort first
    content = {line.translate(None, b"0123456789 ") for line in lines}
    content |= {line for line in with_numbers if _ROW_OF_FIGURES.match(line)}
    content |= {image.partition("?")[0].encode() for image in images}
    return Marks(list(map(crc32, content)), list(map(crc32, with_numbers)))


class TrapWatch:
    def __init__(self) -> None:
        self._seen: Recent[int, bool] = Recent(60_000)
        self._barren_runs: Recent[str, float] = Recent(5_000)

    def is_barren(self, url: str, marks: Marks, referrer: str | None) -> bool:
        """Take note of a page, and say whether it brought nothing new."""
        seen, runs = self._seen, self._barren_runs
        content, numbers = ([mark for mark in kind if not seen.get(mark)] for kind in marks)
        for mark in content + numbers:
            seen[mark] = True
        if content or len(numbers) > 2:
            # A list whose pages all read alike is still worth following while it leads to new content.
            for family in (*families_of(url), *families_of(referrer or url)):
                if runs.get(family):
                    runs[family] = 0
            return False
        for family in families_of(url):
            runs[family] = (runs.get(family) or 0) + (_NEARLY_BARREN if numbers else 1)
        return True

    def is_exhausted(self, url: str) -> bool:
        alike, section = (self._barren_runs.get(family) or 0 for family in families_of(url))
        return alike >= BARREN_RUN or section >= _section_run(url)
