"""Dates as sites write them, in ISO 8601."""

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
_FORMS = (
    rf"{_YEAR}\s*[-/.年년]\s*(?P<month>\d\d?)\s*[-/.月월]\s*{_DAY}(?!\d)(?:\s*[日일号])?",
    rf"\b{_MONTH}\s+{_DAY},?\s+{_YEAR}(?!\d)",
    rf"{_DAY}\.?[\s-]+(?:of\s+)?{_MONTH},?[\s-]+{_YEAR}(?!\d)",
    rf"{_DAY}(?P<mark>[./-])(?P<month>\d\d?)(?P=mark){_YEAR}(?!\d)",
    rf"^{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:$|(?=T))",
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
