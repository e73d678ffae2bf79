"""Dates as sites write them: reading one, noticing one, and taking them out of a line."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = (
    r"(?P<name>(?:jan|febr?)(?:uary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|oct(?:ober)?"
    r"|(?:sept?|nov|dec)(?:ember)?)\.?"
)
_YEAR, _DAY = r"(?P<year>(?:1[89]|2[01])\d\d)", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_TIME = (
    r"(?:(?:T|\s*(?:,|at|-)?\s*)(?P<hour>\d\d?)[:时](?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r"\s*(?:(?P<half>[ap])\.?m\b\.?)?\s*(?P<zone>Z\b|(?:GMT|UTC)?[+-]\d\d:?\d\d\b|GMT|UTC)?)?"
)
# The dates that say which day they are. `re` compiles them when they are first used.
_FORMS = (
    rf"{_YEAR}\s*[-/.年년]\s*(?P<month>\d\d?)\s*[-/.月월]\s*{_DAY}(?!\d)(?:\s*[日일号])?",
    rf"\b{_MONTH}\s+{_DAY},?\s+{_YEAR}(?!\d)",
    rf"{_DAY}\.?[\s-]+(?:of\s+)?{_MONTH},?[\s-]+{_YEAR}(?!\d)",
    rf"{_DAY}(?P<mark>[./-])(?P<month>\d\d?)(?P=mark){_YEAR}(?!\d)",
    rf"^{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:$|(?=T))",
)

# Any sign of a date or a time, whether or not it says which day it was.
_SHORT_MONTH = "(?:[Jj]an|[Ff]eb|[Mm]ar|[Aa]pr|May|[Jj]u[nl]|[Aa]ug|[Ss]ep|[Oo][ck]t|[Nn]ov|[Dd]e[cz])"
_DIGIT = re.compile(r"\d")
_SIGN_OF_A_DATE = re.compile(
    r"\d(?::\d\d(?!\d)|\d{3} ?[-/.年년] ?\d\d? ?[-/.月월]|[-/.]\d\d?[-/.]\d\d| ?月 ?\d"
    r"| ?(?:秒|分钟|分鐘|分|小时|小時|時間|天|日|周|週|个月|個月|ヶ月|月|年)前| ?\w{1,8}\.? (?:ago|назад)"
    rf"|(?:st|nd|rd|th|\.)? {_SHORT_MONTH}[a-zé]{{0,6}}\b)|\b(?:{_SHORT_MONTH}[a-z]{{0,6}}\.?|vor|hace|il y a) \d"
)

# A day, a month or a lone year, as calendars and archives write them in many languages. It is for lower case.
_OTHER_MONTHS = (
    "mär mai okt dez fév avr jui aoû déc ene abr ago dic gen mag giu lug set ott mei out "
    "янв фев мар апр ма[йя] июн июл авг сен окт ноя дек"
)
_ANY_MONTH = rf"\b(?:{'|'.join(_MONTHS + _OTHER_MONTHS.split())})[^\W\d]*"
_ANY_DAY, _ANY_YEAR = r"\b\d\d?[^\W\d]{0,2}", r"\b[12]\d{3}"
_DATE_WITH_A_YEAR = re.compile(
    rf"(?:{_ANY_DAY}\W{{1,2}}(?:de |of )?)?{_ANY_MONTH}\W{{1,2}}(?:de |{_ANY_DAY}\W{{1,2}})?{_ANY_YEAR}\b"
    rf"|{_ANY_YEAR} ?[-/年] ?[01]?\d(?!\d)(?: ?[-/月] ?\d\d?(?!\d))?|{_ANY_YEAR}\.\d\d?\.\d\d?\b"
    rf"|\b(?:\d\d?[-/.]\d\d?[-/.]|[01]?\d[-/])[12]\d{{3}}\b|^\W*{_ANY_YEAR}\W*$"
)
_MAY_BE_A_YEAR = re.compile(r"[12]\d{3}")


def without_dates(line: str) -> tuple[str, int]:
    """Return the line in lower case with a space for each date that has a year, and the number of those."""
    return _DATE_WITH_A_YEAR.subn(" ", line.lower()) if _MAY_BE_A_YEAR.search(line) else (line.lower(), 0)


def has_a_date(text: str) -> bool:
    """Whether a line has a date, a time of day, or an age such as "3 days ago"."""
    return (
        bool(_SIGN_OF_A_DATE.search(text)) if _DIGIT.search(text) else text.endswith((" ago", "昨天", "前天", "刚刚"))
    )


def iso_date(text: str, language: str = "") -> str | None:
    """Return the first date in a text, with its time and zone if it has them.

    `language` is the page's. It decides whether `03/05/2024` is in March, and without one that is no date.
    """
    if re.fullmatch(r"1\d{9}(?:000)?", text):
        return datetime.fromtimestamp(int(text[:10]), UTC).isoformat()
    found = (match for form in _FORMS for match in re.finditer(rf"(?<![\d/]){form}{_TIME}", text[:300], re.I))
    for match in sorted(found, key=lambda match: match.start()):
        with suppress(ValueError):
            return _day_of(match.groupdict(), language.lower()).isoformat() + _time_of(match.groupdict())
    return None


def _day_of(parts: dict[str, str], language: str) -> date:
    month = _MONTHS.index(parts["name"][:3].lower()) + 1 if "name" in parts else int(parts["month"])
    day = int(parts["day"])
    if parts.get("mark", ".") != "." and day <= 12 and month != day:
        if month <= 12 and language in ("", "en"):
            raise ValueError("the month may come first or second")
        if month > 12 or language == "en-us":
            month, day = day, month
    return date(int(parts["year"]), month, day)


def _time_of(parts: dict[str, str]) -> str:
    if not parts["hour"]:
        return ""
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "p")
    zone = parts["zone"] and (parts["zone"].upper().lstrip("GMTUC") or "Z")
    try:
        return "T" + time.fromisoformat(f"{hour:02}:{minute:02}:{second:02}{zone or ''}").isoformat()
    except ValueError:
        return ""
