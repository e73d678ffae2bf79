"""Values that are not an element's whole text, such as the date behind "2 days ago" or a rating drawn as stars."""

import re

from selectolax.lexbor import LexborNode

from sitecrawler.extract.dates import iso_date

_RELATIVE_DATE = re.compile(r"\bago$|^(?:today|yesterday|just now)\b|[秒钟时天周月年]前$|^(?:今天|昨天|刚刚)", re.I)
_ANY_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?:,? \d\d?:\d\d(?::\d\d)?(?: [AP]M)?)?")
_NUMBER_WORDS = "zero one two three four five".split()


def is_relative_date(text: str) -> bool:
    return len(text) < 30 and bool(_RELATIVE_DATE.search(text))


def own_text_of(pieces: list[str]) -> str:
    """Join the texts between an element's children, without the marks that only set those apart."""
    text = " ".join(piece for piece in pieces if re.search(r"\w", piece)).strip(" ,;:|/·•–—，；")
    return text[1:-1] if re.fullmatch(r"[(\[（【][^(\[（【]+[)\]）】]", text) else text


def date_of(element: LexborNode, text: str, language: str) -> str:
    """Return the date in ISO 8601. If day and month could be confused it stays as written, and any other text too."""
    hints = [each.attrs.get(name) or "" for name in ("datetime", "title") for each in element.css(f"[{name}]")]
    for hint in (*hints, text):
        if date := iso_date(hint, language) or ((found := _ANY_DATE.search(hint)) and found[0]):
            return date
    return text


def stars_of(element: LexborNode) -> str:
    """Return the number in `aria-label="4.5 out of 5"`, `class="stars Four"` or `class="allstar45"`, or ""."""
    for name in ("data-rating", "data-score", "aria-label", "title"):
        if number := re.search(r"\d+(?:[.,]\d+)?", element.attrs.get(name) or ""):
            return number[0]
    classes = (element.attrs.get("class") or "").lower()
    if digits := re.search(r"(?:stars?|rating)[_-]?([0-5])[._-]?(\d?)(?!\d)", classes):
        return f"{digits[1]}.{digits[2]}".rstrip(".")
    return next((str(_NUMBER_WORDS.index(word)) for word in re.findall("[a-z]+", classes) if word in _NUMBER_WORDS), "")
