"""Where a page or a style sheet names what a browser loads with it. The link audit and the mirror both go by this."""

import re
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.css import CssUrl, names_another_file, split_css
from sitecrawler.extract.images import own_source
from sitecrawler.urls.files import is_file_name


class ReferenceKind(StrEnum):
    LINK = "link"
    FRAME = "frame"
    IMAGE = "image"
    MEDIA = "media"  # video, audio, subtitles and embedded files
    SCRIPT = "script"
    STYLE = "style"  # style sheets and fonts


ASSET_KINDS = frozenset(ReferenceKind) - {ReferenceKind.LINK, ReferenceKind.FRAME}
LAZY_SOURCE_SETS = ("data-srcset", "data-lazy-srcset")
# On a rendered page, the rules that scripts added to a style sheet. They are not in its element's text.
ADDED_RULES = "data-sitecrawler-rules"

# HTML Standard, "parse a srcset attribute": a URL may hold commas, but does not end with one.
_CANDIDATE = re.compile(r"([\s,]*)(\S*[^\s,])(,+(?=\s|$)|[^,]*)")
_END_OF_PATH = re.compile("[?#]")
_SOURCE_SETS = ("srcset", *LAZY_SOURCE_SETS, "imagesrcset")
_BACKGROUNDS = ("background", "data-bg", "data-background", "data-background-image")
_PLAYED = {"src": ReferenceKind.MEDIA, "data-src": ReferenceKind.MEDIA}
_DRAWN = {"href": ReferenceKind.IMAGE, "xlink:href": ReferenceKind.IMAGE}
_SOURCES = {
    "video": {**_PLAYED, "poster": ReferenceKind.IMAGE},
    "audio": _PLAYED,
    "source": _PLAYED,
    "track": _PLAYED,
    "script": {"src": ReferenceKind.SCRIPT},
    "image": _DRAWN,
    "use": _DRAWN,
}
_EMBEDDED = {"embed": "src", "object": "data", "iframe": "src", "frame": "src"}
_RELATIONS = {
    "stylesheet": ReferenceKind.STYLE,
    "modulepreload": ReferenceKind.SCRIPT,
    "icon": ReferenceKind.IMAGE,
    "apple-touch-icon": ReferenceKind.IMAGE,
}
_PRELOADED = {"style": ReferenceKind.STYLE, "font": ReferenceKind.STYLE, "script": ReferenceKind.SCRIPT}
_SELECTOR = ", ".join(
    ["img, input[type=image i], link, style, [style*='(']", *_SOURCES, *_EMBEDDED]
    + [f"[{name}]" for name in (*_BACKGROUNDS, ADDED_RULES)]
)


class Asset(NamedTuple):
    address: str  # as it is written
    kind: ReferenceKind  # `FRAME` for an embedded page
    statement: str = ""  # in CSS, the name of its property


Parts = list[str | Asset]


class AssetAttribute(NamedTuple):
    """An attribute that holds addresses, or the text of a `<style>`. Its `parts` make up its value."""

    element: LexborNode
    attribute: str  # empty for the element's text
    parts: Parts


def asset_attributes(root: LexborNode) -> Iterator[AssetAttribute]:
    """Yield those under `root`, in the order of the page."""
    for element in root.css(_SELECTOR):
        for attribute, parts in _values_of(element):
            if any(isinstance(part, Asset) for part in parts):
                yield AssetAttribute(element, attribute, parts)


def css_parts(css: str) -> Parts:
    return [_css_asset(part) if isinstance(part, CssUrl) else part for part in split_css(css)]


def kind_of_link(attributes: Mapping[str, str | None]) -> ReferenceKind | None:
    """Return what a `<link>` makes the browser load, or None if it only names a related document."""
    relations = (attributes.get("rel") or "").lower().split()
    if "preload" in relations and (kind := _PRELOADED.get((attributes.get("as") or "").lower())):
        return kind
    return next(filter(None, map(_RELATIONS.get, relations)), None)


def _css_asset(url: CssUrl) -> Asset:
    return Asset(
        url.address, ReferenceKind.STYLE if url.statement in ("@import", "src") else ReferenceKind.IMAGE, url.statement
    )


def _values_of(element: LexborNode) -> Iterator[tuple[str, Parts]]:
    attributes = {name: value for name, value in element.attributes.items() if value}
    sources = _sources_of(element, attributes)
    for name, value in attributes.items():
        if name in _SOURCE_SETS:
            yield name, [part for candidate in _CANDIDATE.findall(value) for part in _candidate_parts(*candidate)]
        elif name in sources:
            yield name, [_asset(value, sources[name])]
        elif name in ("style", ADDED_RULES) or (name in _BACKGROUNDS and "url(" in value):
            yield name, css_parts(value)
        elif name in _BACKGROUNDS and ("/" in value or _names_a_file(value)):  # and not a colour
            yield name, [_asset(value, ReferenceKind.IMAGE)]
    if element.tag == "style":
        yield "", css_parts(element.text())


def _sources_of(element: LexborNode, attributes: dict[str, str]) -> Mapping[str, ReferenceKind]:
    """Return the element's attributes that may hold one address each."""
    tag = element.tag or ""
    if tag == "img":
        shown = own_source(element)  # a lazy image has it in an attribute of its own, and a tracking pixel has none
        names = [name for name, value in attributes.items() if name not in ("alt", "title") and value.strip() == shown]
        return dict.fromkeys([*names, "src"] if shown else [], ReferenceKind.IMAGE)
    if tag == "input":
        return {"src": ReferenceKind.IMAGE}
    if tag == "link":
        return {"href": kind} if (kind := kind_of_link(attributes)) else {}
    if name := _EMBEDDED.get(tag):
        is_file = _names_a_file(attributes.get(name, "")) or "html" not in attributes.get("type", "html")
        return {name: ReferenceKind.MEDIA if is_file else ReferenceKind.FRAME}
    return _SOURCES.get(tag, {})


def _candidate_parts(before: str, address: str, descriptor: str) -> Parts:
    return [before, _asset(address, ReferenceKind.IMAGE), descriptor]


def _asset(address: str, kind: ReferenceKind) -> str | Asset:
    return Asset(address.strip(), kind) if names_another_file(address) else address


def _names_a_file(address: str) -> bool:
    return is_file_name(_END_OF_PATH.split(address, maxsplit=1)[0])
