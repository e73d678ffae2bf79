"""Small decisions about what stands within a line: images, list numbers and the gaps between elements."""

import re

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import NAV, Box

# While one of these holds the address, `src` is a placeholder.
_LAZY_SOURCES = ("data-src", "data-original", "data-lazy-src", "data-actualsrc", "data-lazy", "data-echo", "zoomfile")
_SOURCE_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_PIXEL_SIZES = ("0", "1", "2")
_UNNUMBERED_LIST = re.compile(r"crumb|comment|children|pagina|carousel|menu|nav|unstyled|list-none", re.I)
_NO_MARKERS = re.compile(r"list-style(?:-type)?\s*:\s*none", re.I)
_SETS_APART = re.compile(r"line-through|display\s*:\s*(?:block|flex)", re.I)
_ROMAN = tuple(
    zip((1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1), "m cm d cd c xc l xl x ix v iv i".split(), strict=True)
)
_FIRST_UNSPACED = "\u2e80"  # from here on, scripts put no spaces between words


def folder_of(url: str) -> str:
    """A relative path means the same on all pages of a folder, so they can share a cache of addresses."""
    return url.partition("#")[0].partition("?")[0].rpartition("/")[0] + "/"


def image_source(image: LexborNode) -> str:
    """Return the address that the image has once it has loaded, as the page writes it. A tracking pixel has none."""
    attributes = image.attributes
    for name in _LAZY_SOURCES:
        if source := attributes.get(name):
            return source.strip()
    if attributes.get("width") in _PIXEL_SIZES and attributes.get("height") in _PIXEL_SIZES:
        return ""
    source = (attributes.get("src") or "").strip()
    if not source or source.startswith("data:"):
        for name in _SOURCE_SETS:
            if candidates := (attributes.get(name) or "").split():
                return candidates[0].rstrip(",")
    return source


def media_source(player: LexborNode) -> str:
    source = player.css_first("[src]")
    return "" if source is None else (source.attrs.get("src") or "").strip()


def is_drawn(label: LexborNode) -> bool:
    """In SVG a `switch` shows only its first child; the others say the same in simpler ways."""
    parent = label.parent
    return parent is None or parent.tag != "switch" or next(parent.iter()).mem_id == label.mem_id


def are_separate_words(left: LexborNode, right: LexborNode, before: str) -> bool:
    """Whether two elements with no space between them are shown apart, presumably by a style sheet.

    Editors also split a word or a number over several elements, but those elements are alike.
    `before` is the text that ends the left one.
    """
    last = before[-1:]
    if not (last.isalnum() or last in ":%") or not (first := right.text()[:1]):
        return False
    if not (first.isalnum() or first in "$€£¥"):
        return False
    ours, theirs = left.attributes, right.attributes
    if left.tag == "a" and right.tag == "a":
        return ours.get("href") != theirs.get("href") or first.isupper()
    if "-" in (right.tag or "") or _SETS_APART.search(f"{ours.get('style')} {theirs.get('style')}"):
        return True
    if last >= _FIRST_UNSPACED or first >= _FIRST_UNSPACED or (len(before) == 1 and before.isalpha()):
        return False  # a single letter is an initial or a shortcut key
    if last.isalpha() and first.isalpha():
        return last.islower() and first.isupper()
    # An editor's spans carry a style or a language, and a counter has one for each digit.
    is_plain = left.tag == "span" and len(before) > 1 and "style" not in ours and "lang" not in ours
    return is_plain or ours.get("class") != theirs.get("class")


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
