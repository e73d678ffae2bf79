"""The name that a person would give a column: from its markup, or else from what its values are."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from sitecrawler.extract.dates import iso_date
from sitecrawler.extract.rows.parts import Part
from sitecrawler.extract.rows.values import RELATIVE_DATE

PRICE = re.compile(r"(?:[$€£¥￥₹₩]|USD|EUR|GBP|Rs\.?) ?\d|\d ?(?:[€£元円]|kr\b|zł|USD|EUR)")
RECORD_NAME = re.compile("card|item|product|post|entry|article|result|story|tile|teaser|list|news", re.I)

# Words that name a fact wherever they stand in a class, with the usual word for those that have several.
_FACTS = {
    **{word: word for word in "price rating score stock availability brand sku year rank location address".split()},
    **{word: word for word in "company salary duration badge status genre votes phone source".split()},
    **dict.fromkeys(("author", "authors", "byline", "writer"), "author"),
    **dict.fromkeys(("date", "time", "timestamp", "datetime", "published", "pubdate"), "date"),
    **dict.fromkeys(("description", "desc", "excerpt", "summary", "teaser", "intro", "dek", "abstract"), "description"),
    **dict.fromkeys(("category", "categories", "cat", "topic", "kicker", "eyebrow"), "category"),
    **{word: f"{word.removesuffix('s')}s" for word in "tag tags review reviews comment comments".split()},
    "vendor": "brand",
    "vote": "votes",
    "stars": "rating",
    "subtitle": "subtitle",
    "discount": "discount",
    "money": "price",
}
# Words for how an element looks or is laid out, and for the record as a whole.
_NO_MEANING = frozenset(
    "text txt font color bold small large medium base light dark muted gray grey white black red blue green primary "
    "secondary default normal regular semibold uppercase truncate clamp line left right top bottom center middle "
    "start end float pull flex grid row col column cell block inline hidden visible wrap wrapper container inner outer "
    "box content body main item items list card product post entry article node field view views link links span div "
    "value data info meta element component module widget clearfix clear relative absolute full auto align justify "
    "style styles css root typography heading header footer icon btn button label tile result search group area holder "
    "leading tracking rounded border gap space weight mobile desktop only screen reader non new the and with "
    "underline transform transition tertiary break words nowrap overflow ellipsis italic capitalize shadow".split()
)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


@lru_cache(maxsize=2000)
def name_in_class(name: str) -> str:
    """Return what a class says that its element is, such as `old_price` for `card__old-price`, or ""."""
    words, last = _words(name), name.partition("--")[0].rpartition("__")[2]
    if name == "line-through":
        return "old_price"
    if facts := [_FACTS[word] for word in words if word in _FACTS and not {"font", "text"}.intersection(words[:1])]:
        is_old = facts[-1] == "price" and {"old", "was", "compare", "original"}.intersection(words)
        is_count = words[-1] == "count" and not facts[-1].endswith("s")
        return "old_price" if is_old else facts[-1] + "_count" * is_count
    if re.search(r"\d|^(?:css|jsx|font|text|[a-z]{1,2})-|[A-Z]{2}|[a-z][A-Z][a-z]?[A-Z]", last):
        return ""  # a style's shorthand, or a hash
    telling = [word for word in _words(last) if word not in _NO_MEANING and len(word) > 2]
    return "_".join(telling[-2:]) if all(re.search("[aeiouy]", word) for word in telling) else ""


def name_of(parts: Sequence[Part], row: Part, values: Sequence[str]) -> str:
    """Name the column of these elements, of which the first lies in `row`. Returns "" if nothing tells what it is."""
    chain = [parts[0]]
    for ancestor in parts[0].ancestors():
        if ancestor is row or chain[-1] is row:
            break
        chain.append(ancestor)
    wrappers = [part for part in chain if part.texts <= max(parts[0].texts, 1) + 1]
    properties = (name for part in wrappers for name in (part.attributes.get("itemprop") or "").split()[:1])
    if telling := [name for name in properties if name not in ("name", "url", "value")]:
        return "_".join(_words(telling[0]))
    shared = Counter(name for part in parts for name in part.classes)
    classes = [name for name in parts[0].classes if shared[name] > len(parts) / 2]
    classes += [name for part in wrappers[1:] for name in part.classes]
    classes += [part.attributes.get("data-testid") or "" for part in wrappers]
    names = [name for name in map(name_in_class, classes) if name]
    kind = _kind_of(values)
    with_digits = sum(bool(re.search(r"\d", value)) for value in values)
    names = [name for name in names if "price" not in name or 2 * with_digits >= len(values)]
    names += ["date"] * (parts[0].tag == "time")
    if (kind == "price" or not values) and any(part.tag in ("del", "s", "strike") for part in chain):
        return "old_price"
    fact = next((name for name in names if not set(name.split("_")).isdisjoint(_FACTS.values())), "")
    if kind in ("price", "date", "year") and not (fact and fact in (kind, "old_price", "salary", "discount")):
        return kind
    is_prose = sum(len(value.encode()) for value in values) > 70 * len(values)
    return fact or next(iter(names), "") or kind or ("description" if is_prose else "")


def _kind_of(values: Sequence[str]) -> str:
    """Return what most values are: prices, dates, or counts of one thing, as in "12 comments"."""

    def kind(value: str) -> str:
        if len(value) > 40:
            return ""
        if PRICE.search(value):
            return "price"
        if iso_date(value) or RELATIVE_DATE.search(value) or re.fullmatch(r"\W?\d\d[-/]\d\d\W?", value):
            return "date"
        if re.fullmatch(r"\(?(?:19|20)\d\d\)?", value):
            return "year"
        unit = re.fullmatch(r"\(?\d[\d,.]*[kKM万]? ?([^\W\d]{2,12}(?: [^\W\d]{2,12})?)\)?", value)
        return unit[1].lower() if unit else "number" if re.fullmatch(r"\W?\d[\d,.]*\W?", value) else ""

    name, count = Counter(map(kind, values)).most_common(1)[0] if values else ("", 0)
    return name if count > 0.6 * len(values) else ""
