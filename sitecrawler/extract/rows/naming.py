"""The name that a person would give a column: from its markup, its label, its links, or what its values are."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from sitecrawler.extract.dates import iso_date
from sitecrawler.extract.rows.parts import Part
from sitecrawler.extract.rows.values import is_relative_date

PRICE = re.compile(r"(?:[$€£¥￥₹₩]|USD|EUR|GBP|Rs\.?) ?\d|\d ?(?:[€£元円]|kr\b|zł|USD|EUR)")
RECORD_NAME = re.compile("card|item|product|post|entry|article|result|story|tile|teaser|list|news", re.I)

# Words that name a fact wherever they stand in a class. The first of each group is its name.
_FACTS = {
    word: words[0]
    for words in map(
        str.split,
        """price money, rating stars, score, stock, availability, brand vendor manufacturer, sku, year, rank, location,
        address, company, salary, duration, badge, status, genre, phone, source, subtitle, discount, shipping delivery,
        author authors byline writer, date time timestamp datetime published pubdate, votes vote, views, likes,
        description desc excerpt summary teaser intro dek abstract snippet, tags tag, reviews review, comments comment,
        category categories cat topic kicker eyebrow""".split(","),
    )
    for word in words
}
_LINKED = ("author", "brand", "category", "comments", "genre", "reviews", "tags")
# What a word in a link's address or in an icon's class says of the text beside it.
_HINTS = {word: name for word, name in _FACTS.items() if name in _LINKED}
_HINTS |= {"user": "author", "eye": "views", "heart": "likes", "marker": "location", "stargazers": "stars"}
_WITH_DIGITS = ("price", "old_price", "rating", "date")
# What a whole value looks like. The first that fits counts.
_KINDS = {
    "discount": r"\(?[-−](?:[$€£¥][\d,.]+|[\d,.]+ ?[%€£])\)?|save \W?\d.*|\(?\d+ ?% (?:off|\w* ?savings).*|[\d.]+折",
    "price": rf".*(?-i:{PRICE.pattern}).*",
    "date": r"\W?\d\d[-/]\d\d\W?|(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|tomorrow),? .*\d.*",
    "year": r"\(?(?:19|20)\d\d\)?",
    "rating": r"(?:rated )?\d(?:[.,]\d+)? ?(?:/ ?(?:5|10)\b|out of|stars?\b|分(?!钟)|★).*|[★☆]+",
    "rank": r"#\d+|\d+\.|no\. ?\d+",
    "duration": r"(?:\d+ ?(?:h|hrs?|hours?|min(?:ute)?s?|小时|分钟) ?)+(?:\d+m|read)?",
    "author": r"by \D+",
    "availability": r".*(?:(?:in|out of|low) stock|sold out|[有缺现无]货).*",
    "email": r"[\w.+-]+@[\w.-]+",
    "phone": r"(?=(?:\D*\d){9})\+?[\d()]+(?:[ -][\d()]+)+|1[3-9]\d{9}",
    "size": r"[\d.,]+ ?[kmg]i?b",
    "percent": r"[+-]?[\d.,]+ ?%",
    "count": r"\(\d[\d,.]*[km万]?\)",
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
    "underline transform transition tertiary break words nowrap overflow ellipsis italic capitalize shadow self "
    "whitespace notranslate".split()
)
_NUMBER = re.compile(r"\W?\d[\d,.]*[kKM万]?\W?")
_MODULE_CLASS = re.compile(r"^[^_]+_([^_]+)__(?=.*[\dA-Z_])[\w-]{5}$")
_STYLE = re.compile(r"(?:css|jsx|font|text|leading|tracking|transition|[a-z]{1,2})-")
_HASH = re.compile(r"\d|[A-Z]{2}|[a-z][A-Z][a-z]?(?:[A-Z]|$)|^[a-z]{1,2}[A-Z]")


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


@lru_cache(maxsize=2000)
def name_in_class(name: str) -> str:
    """Return what a class says that its element is, such as `old_price` for `card__old-price`, or ""."""
    words = _words(name.removeprefix("views-"))  # Drupal's word for a list
    if name == "line-through":
        return "old_price"
    if facts := [_FACTS[word] for word in words if word in _FACTS and words[0] not in ("font", "text")]:
        is_old = facts[-1] == "price" and {"old", "was", "compare", "original"}.intersection(words)
        is_count = words[-1] in ("count", "num") and not facts[-1].endswith("s")
        return "old_price" if is_old else facts[-1] + "_count" * is_count
    last = name.partition("--")[0].rpartition("__")[2]
    telling = [word for word in _words(last) if word not in _NO_MEANING and len(word) > 2]
    is_code = _STYLE.match(last) or _HASH.search(last) or not all(re.search("[aeiouy]", word) for word in telling)
    return "" if is_code else "_".join(telling[-2:])


def names_for(parts: Sequence[Part], chain: Sequence[Part], values: Sequence[str]) -> list[str]:
    """Return the names that suit the column of these elements, the best first.

    `chain` is the first element and its ancestors within its record. Without `values`, only the markup counts.
    """
    wrappers = [part for part in chain[: max(len(chain) - 1, 1)] if part.texts <= max(parts[0].texts, 1) + 1]
    properties = (name for part in wrappers for name in (part.attributes.get("itemprop") or "").split()[:1])
    declared = ["_".join(_words(name)) for name in properties if name not in ("name", "url", "value")]
    shared = Counter(name for part in parts for name in part.classes)
    classes = [name for name in parts[0].classes if shared[name] > len(parts) / 2]
    classes += [name for part in wrappers[1:] for name in part.classes]
    classes += [part.attributes.get("data-testid") or "" for part in wrappers]
    facts = [name for name in map(name_in_class, classes) if not set(name.split("_")).isdisjoint(_FACTS.values())]

    kind = _usual(map(_kind_of, values))
    if (kind == "price" or not values) and any(part.tag in ("del", "s", "strike") for part in chain):
        facts.insert(0, "old_price")
    facts += ["date"] * (parts[0].tag == "time")
    if 2 * sum(bool(re.search(r"\d", value)) for value in values) < len(values) and kind not in ("date", "rating"):
        facts = [name for name in facts if name not in _WITH_DIGITS]
    if kind in ("price", "date", "year", "discount") and facts[:1] not in (["old_price"], ["salary"], ["shipping"]):
        facts.insert(0, kind)
    names = [*declared, *facts]
    is_prose = sum(len(value.encode()) for value in values) > 70 * len(values)
    if values and not is_prose:
        label = _label_of(parts, is_number=bool(_usual(map(_number_in, values))))
        names.insert(len(declared) if label in _FACTS else len(names), _FACTS.get(label, label))
        names += [*_hints_around(parts), kind, _usual(map(_unit_of, values))]
    if any(names):
        return list(filter(None, names))
    guess = _other_name(wrappers, classes) or ("description" if is_prose else _usual(map(_number_in, values)))
    return [guess] if guess else []


def _other_name(elements: Sequence[Part], classes: Sequence[str]) -> str:
    """Return the words of a class that names no known fact, if they seem to be the site's own name for the thing."""
    looks = {name for part in elements if len(part.classes) > 3 for name in part.classes if "__" not in name}
    # CSS modules write `Card_colour__8R7vq`. A design system's class ends in a look, as `puis-bold-text` does.
    own = (_MODULE_CLASS.sub(r"\1", name) for name in classes if name not in looks)
    names = (name_in_class(name) for name in own if not _NO_MEANING.issuperset(_words(name)[-1:]))
    return next((name for name in names if name and name not in _WITH_DIGITS), "")


def _number_in(value: str) -> str:
    """Name a value that is a bare number."""
    return "rating" if re.fullmatch(r"[1-9][.,]\d", value) else "number" if _NUMBER.fullmatch(value) else ""


def _usual(names: Iterable[str]) -> str:
    """Return the name that most of them are, or ""."""
    counts = Counter(names)
    return next((name for name, count in counts.most_common(1) if count > 0.6 * counts.total()), "")


def _kind_of(value: str) -> str:
    if len(value) > 40:
        return ""
    kind = next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, value, re.I)), "")
    return "date" if kind != "price" and (iso_date(value) or is_relative_date(value)) else kind


def _unit_of(value: str) -> str:
    """Return the words beside a number, as in "12 comments" or "score: 40"."""
    found = re.fullmatch(r"\W*(?:([^\W\d]{2,12}):? ?)?\d[\d,.]*[kKM万]?\+?\W?((?: ?[^\W\d]{1,12}){0,3})\W*", value[:40])
    words = (found[2].strip() or found[1] or "").lower() if found else ""
    return words if len(words.encode()) > 1 else ""


def _label_of(parts: Sequence[Part], *, is_number: bool) -> str:
    """Return the few words that stand before the value in each record, with no colon. A number's may follow it."""

    def beside(part: Part) -> str:
        while (parent := part.parent) and parent.texts == part.texts:
            part = parent
        if parent is None or parent.texts > part.texts + 1:
            return ""
        siblings = parent.children if is_number else parent.children[: parent.children.index(part)]
        others = (each for each in siblings if each is not part and not each.links and each.tag != "button")
        return parent.own_text or "".join(inner.own_text for each in others for inner in each.walk())

    def tooltip(part: Part) -> str:
        return (is_number and (part.attributes.get("title") or part.attributes.get("aria-label"))) or ""

    for source in (beside, tooltip) if len(parts) > 2 else ():
        label = _usual(map(source, parts)).lower().rstrip(":：")
        if re.fullmatch(r"[^\W\d]{2,15}(?: [^\W\d]{1,15}){0,2}", label) and label not in _NO_MEANING:
            return {"by": "author", "in": "category", "on": "", "at": "", "from": ""}.get(label.split()[-1], label)
    return ""


def _hints_around(parts: Sequence[Part]) -> Iterator[str]:
    """Yield what the elements' links lead to, as with `/author/ann`, and what the icon beside them shows."""

    def in_link(part: Part) -> str:
        link = next((each for each in (part, part.parent) if each and each.tag == "a"), part)
        words = re.split(r"[/?&=.:]", (link.attributes.get("href") or "").lower())
        return next(filter(None, map(_HINTS.get, reversed(words))), "")

    def on_icon(part: Part) -> str:
        alone = [part.parent] if part.parent and part.parent.texts == part.texts else []
        icons = (child for each in (part, *alone) for child in each.children if not child.length)
        words = (word for icon in icons for word in _words(icon.names))
        return next(filter(None, map(_HINTS.get, words)), "")

    return (_usual(map(hint, parts)) for hint in (in_link, on_icon))
