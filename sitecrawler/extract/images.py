"""Where a lazy image really is, whatever attribute its script takes that from."""

import re
from collections.abc import Iterable
from html import unescape

from selectolax.lexbor import LexborNode

from sitecrawler.extract.line import image_source

_PLACEHOLDER = re.compile(
    r"^$|^data:|\{\w+\}|(?:blank|placeholder|spacer|load(?:ing|er)|lazy|pixel|gr[ae]y|transparent|1x1)[^/]{0,12}$", re.I
)
_MAY_HOLD_SOURCE = re.compile("src|lazy|orig|im(?:ag|g)|url|file")  # an attribute's name
_ADDRESS = re.compile(r"[^\s{}]+\.(?:jpe?g|png|webp|avif|gif|svg)(?![^?#\s,@!])[^\s{}]*|(?:https?:)?//[^\s{}]+", re.I)


def is_placeholder(source: str) -> bool:
    return bool(_PLACEHOLDER.search(source))


def own_source(image: LexborNode) -> str:
    """Return the address that an image has once it has loaded, from its attributes. A tracking pixel has none."""
    if not is_placeholder(source := image_source(image)):
        return source
    names = (name for name in image.attributes if _MAY_HOLD_SOURCE.search(name) and (source or name != "src"))
    return _first_address(map(image.attrs.get, names)) or source


def real_source(image: LexborNode) -> str:
    """Like `own_source`, but also look in the `<picture>` around the image and in the `<noscript>` after it."""
    if not is_placeholder(source := own_source(image)):
        return source
    others: list[str | None] = []
    if (parent := image.parent) is not None and parent.tag == "picture":
        others += [each.attrs.get(name) for each in parent.css("source") for name in ("data-srcset", "srcset")]
    if (after := image.next) is not None and after.tag == "noscript":
        others += re.findall(r"""\ssrc=["']([^"']+)""", unescape(after.text()))
    return _first_address(others) or source or image.attrs.get("src") or ""


def _first_address(values: Iterable[str | None]) -> str:
    found = (match[0].rstrip(",") for value in values if (match := _ADDRESS.match((value or "").strip())))
    return next((each for each in found if not is_placeholder(each)), "")
