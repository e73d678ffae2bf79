"""The numbers and letters of an ordered list's items."""

import re

from sitecrawler.extract.blocks import NAV, Box

_UNNUMBERED_LIST = re.compile(r"crumb|comment|children|pagina|carousel|menu|nav|unstyled|list-none", re.I)
_NO_MARKERS = re.compile(r"list-style(?:-type)?\s*:\s*none", re.I)
_ROMAN = tuple(
    zip((1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1), "m cm d cd c xc l xl x ix v iv i".split(), strict=True)
)


def number_items(box: Box) -> dict[int, str]:
    """Return the marker of each item of an ordered list, by the item's `mem_id`."""
    attributes = box.attributes
    names = f"{attributes.get('class')} {attributes.get('id')}"
    if box.flags & NAV or _UNNUMBERED_LIST.search(names) or _NO_MARKERS.search(attributes.get("style") or ""):
        return {}
    items = [child for child in box.node.iter() if child.tag == "li"]
    step = -1 if "reversed" in attributes else 1
    number = _integer(attributes.get("start"), len(items) if step < 0 else 1)
    markers = {}
    for item in items:
        number = _integer(item.attrs.get("value"), number)
        markers[item.mem_id] = _numeral(number, attributes.get("type") or "1") + "."
        number += step
    return markers


def _integer(value: str | None, default: int) -> int:
    return int(value) if value and re.fullmatch(r"\s*-?[0-9]{1,9}\s*", value) else default


def _numeral(number: int, kind: str) -> str:
    if kind not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number)
    numeral = ""
    if kind in "aA":
        while number:
            number, letter = divmod(number - 1, 26)
            numeral = chr(ord("a") + letter) + numeral
    for value, letters in _ROMAN:
        count, number = divmod(number, value)
        numeral += letters * count
    return numeral.upper() if kind.isupper() else numeral
