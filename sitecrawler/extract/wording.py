"""A block's text without the parts that a server writes anew for each request or each address."""

import re
from functools import lru_cache
from urllib.parse import unquote_plus

from sitecrawler.policy.urls import target_of

LONGEST_LINE = 300  # a longer block is prose, which no server generates

_CALENDAR_WORDS = (
    "january february march april may june july august september october november december "
    "monday tuesday wednesday thursday friday saturday sunday "
    "januar februar märz mai juni juli oktober dezember janvier février mars avril juin juillet août septembre "
    "octobre novembre décembre enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
).split()
_CALENDAR = frozenset([*_CALENDAR_WORDS, *(word[:3] for word in _CALENDAR_WORDS), "年", "月", "日", "week"])
_TOKEN = (
    r"\b(?=[a-f-]{0,20}\d)(?=[\d-]{0,40}[a-f])[\da-f-]{10,64}\b"
    r"|\b(?=[\da-z]{20})(?=[a-z]{0,64}\d)(?=\d{0,64}[a-z])[\da-z]{20,64}\b|\b[a-z]{32,64}\b"
)
_AGE = r"\d+ ?(?:sec|min|hour|day|week|month|year)\w* ago|\d+ ?(?:秒|分钟|小时|天)前"
_DURATION = r"\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds?|milliseconds?|秒|毫秒)\b"
_DATE = r"\d{4}-\d\d?(?:-\d\d?)?\b|\d{1,4}([/.-])\d\d?\1\d{2,4}\b|\d\d?/\d{4}\b"
_VOLATILE = re.compile(rf"{_TOKEN}|{_DATE}|{_AGE}|{_DURATION}")
_TIME = re.compile(r"t?\d\d?:\d\d(?::\d\d)?(?: ?[ap]m\b)?")
_TALLY = (
    rf"{_AGE}"
    r"|\d[\d,.]* (?:views|visits|visitors|hits|queries)\b|(?:views|visits|visitors|hits|浏览|阅读|点击)\w*\W{1,2}[\d,]+"
)
_TALLIES = re.compile(_TALLY, re.I)
_CLOCK = r"(?:\d{4}-\d\d-\d\d[ t])?\d\d?:\d\d:\d\d|\d+\.\d+ ?(?:ms|s|secs?|seconds?|秒)\b"
_RESTLESS = re.compile(f"{_CLOCK}|{_TALLY}|{_TOKEN}", re.I)
# It is tried first, since it takes a tenth of the time.
_MAY_BE_RESTLESS = re.compile(r"\d(?::\d| ?[A-Za-z秒分小天]|(?<=[:：] \d)|(?<=[:：]\d))")
_YEAR = re.compile(r"1[5-9]\d\d|2\d\d\d")
_SENTENCE_END = re.compile(r"[.!?]\s|[\n\t。！？]")
_LETTERS = re.compile(r"[^\W\d_]+")
_PHRASE = 40  # letters
_FIRST_IDEOGRAPH = "\u2e80"
_MAY_BE_VOLATILE = re.compile(r"\d|[a-z]{32}")
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"[^\W\d_]+|\d+")


def echoes_of(url: str) -> frozenset[str]:
    """The words and numbers of the address, which a generated page often repeats."""
    words = _WORD.findall(unquote_plus(target_of(url)).lower())
    return frozenset(words + [word.lstrip("0") for word in words])


def steady(text: str) -> str:
    """The text without what is plainly a clock, an age, a count of visits or a token. Dates and prices stay."""
    return _steady_line(text) if len(text) <= LONGEST_LINE else text


@lru_cache(maxsize=2000)  # most of the lines are those of menus
def _steady_line(line: str) -> str:
    return _RESTLESS.sub("", line) if _MAY_BE_RESTLESS.search(line) else line


def without_tallies(text: str) -> str:
    """The text without ages and counts of visits, which change while the page stays as it is."""
    return _TALLIES.sub("", text) if len(text) <= LONGEST_LINE and _DIGIT.search(text) else text


def phrases(text: str) -> list[str]:
    """The end of each sentence, which stays the same when a diff or a listing puts something before it."""
    ends = ("".join(_LETTERS.findall(sentence[-2 * _PHRASE :]))[-_PHRASE:] for sentence in _SENTENCE_END.split(text))
    return [end for end in ends if len(end) == _PHRASE or (len(end) >= _PHRASE // 4 and end >= _FIRST_IDEOGRAPH)]


def has_time(text: str) -> bool:
    return ":" in text and bool(_TIME.search(text))


@lru_cache(maxsize=2000)
def words_and_numbers(line: str, keep_times: bool) -> tuple[tuple[str, ...], tuple[str, ...], bool]:
    """A line's words and its numbers, each sorted, and whether it had a date.

    Dates, durations and tokens are left out, so that one empty month reads like another.
    """
    line = line.lower()
    masked = _VOLATILE.sub(" ", line) if _MAY_BE_VOLATILE.search(line) else line
    if masked != line or not keep_times:
        masked = _TIME.sub(" ", masked)
    found = _WORD.findall(masked)
    words = [word for word in found if not word.isdecimal()]
    numbers = [word for word in found if word.isdecimal()]
    has_year = len(numbers) <= 4 and any(map(_YEAR.fullmatch, numbers))
    is_date = len(found) < 16 and (has_year or not _CALENDAR.isdisjoint(words) or _are_days(numbers))
    if is_date:
        words, numbers = [word for word in words if word not in _CALENDAR], []
    return tuple(sorted(words)), tuple(sorted(numbers)), is_date or masked != line


def _are_days(numbers: list[str]) -> bool:
    """Whether this is a week in a month's grid."""
    if not 1 < len(numbers) <= 7 or any(len(number) > 2 for number in numbers):
        return False
    first = int(numbers[0])
    return list(map(int, numbers)) == list(range(first, first + len(numbers))) and int(numbers[-1]) <= 31
