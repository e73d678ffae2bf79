"""Every link, frame, image, script and style sheet of a stored page, each with its text."""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.inline import image_source
from sitecrawler.extract.links import find_forwards, find_links
from sitecrawler.extract.page import _LONGEST_FORWARDING_PAGE, Source
from sitecrawler.extract.stored import decode_stored, parse_stored
from sitecrawler.extract.text import fold
from sitecrawler.urls.parts import origin_of, resolve

# HTML Standard, "parse a srcset attribute": a URL may hold commas, but does not end with one.
_CANDIDATE = re.compile(r"[\s,]*(\S*[^\s,])(?:,+(?=\s|$)|[^,]*)")
_BACKGROUND = re.compile(r"""background(?:-image)?\s*:[^;]*?url\(\s*(?:"([^"]*)"|'([^']*)'|([^\s"')]+))""", re.I)
_SOURCE_SETS = ("srcset", "data-srcset", "data-lazy-srcset")
_LONGEST_TEXT = _LONGEST_CACHED = 300

_resolve_cached = lru_cache(maxsize=5000)(resolve)


class ReferenceKind(StrEnum):
    LINK = "link"
    FRAME = "frame"
    IMAGE = "image"
    SCRIPT = "script"
    STYLE = "style"


ASSET_KINDS = frozenset({ReferenceKind.IMAGE, ReferenceKind.SCRIPT, ReferenceKind.STYLE})

_KIND_OF_RELATION = {
    "stylesheet": ReferenceKind.STYLE,
    "modulepreload": ReferenceKind.SCRIPT,
    "icon": ReferenceKind.IMAGE,
    "apple-touch-icon": ReferenceKind.IMAGE,
}


class Reference(NamedTuple):
    target: str  # as the crawl resolves it, so `url_key` finds it in the job
    text: str
    rel: str
    kind: ReferenceKind


def references_of(source: Source) -> list[Reference]:
    """Return the references of a page whose body is packed: links and frames first, and then its assets."""
    parsed = parse_stored(source)
    return references_in(source, *parsed) if parsed else []


def references_in(source: Source, dom: Dom, base: str) -> list[Reference]:
    """Do the same for a page that is parsed already. The crawl's own rules decide what is a link."""
    followed = find_links(dom, base, source.encoding)
    if not followed and len(decode_stored(source)) < _LONGEST_FORWARDING_PAGE:
        followed = find_forwards(dom, base, source.encoding)
    target_of = cache(lambda href: _target_of(href, base, source.encoding))
    references, seen = [], set()
    for element in dom.elements("a", "area", "frame", "iframe", "link"):
        kind = ReferenceKind.FRAME if element.tag in ("frame", "iframe") else ReferenceKind.LINK
        href = element.attrs.get("src" if kind is ReferenceKind.FRAME else "href")
        if href is None or (target := target_of(href)) not in followed:
            continue
        is_place_on_page = href.lstrip()[:1] in ("#", "") and "#" not in target
        if not is_place_on_page and (element.tag != "link" or target not in seen):
            references.append(_reference(target, element, kind))
        seen.add(target)
    references += [Reference(target, "", "", ReferenceKind.LINK) for target in followed if target not in seen]
    for element, kind, addresses in _assets(dom):
        targets = dict.fromkeys(target_of(address) for address in addresses if address and address.strip())
        references += [_reference(target, element, kind) for target in targets if target]
    return references


def _target_of(href: str, base: str, encoding: str) -> str | None:
    """Most links mean the same on every page of a site, and are resolved once for all."""
    if href.startswith(("/", "https://", "http://")) and len(href) < _LONGEST_CACHED:
        return _resolve_cached(href, origin_of(base), encoding)
    return resolve(href, base, encoding)


def _assets(dom: Dom) -> Iterator[tuple[LexborNode, ReferenceKind, list[str | None]]]:
    """Yield each element that makes a browser load something, with the addresses that it may load."""
    for element in dom.elements("img"):
        yield element, ReferenceKind.IMAGE, [image_source(element), *_candidates(element)]
    for element in dom.elements("source"):
        yield element, ReferenceKind.IMAGE, [*_candidates(element)]
    for element in dom.tree.css("video[poster], input[type=image i]"):
        yield element, ReferenceKind.IMAGE, [element.attrs.get("poster" if element.tag == "video" else "src")]
    for element in dom.tree.css("[style*='url(' i]"):
        backgrounds = _BACKGROUND.findall(element.attrs.get("style") or "")
        yield element, ReferenceKind.IMAGE, ["".join(spellings) for spellings in backgrounds]
    for element in dom.elements("script"):
        yield element, ReferenceKind.SCRIPT, [element.attrs.get("src")]
    for element in dom.elements("link"):
        relations = (element.attrs.get("rel") or "").lower().split()
        if kind := next(filter(None, map(_KIND_OF_RELATION.get, relations)), None):
            yield element, kind, [element.attrs.get("href")]


def _candidates(image: LexborNode) -> Iterator[str]:
    for name in _SOURCE_SETS:
        yield from _CANDIDATE.findall(image.attrs.get(name) or "")


def _reference(target: str, element: LexborNode, kind: ReferenceKind) -> Reference:
    return Reference(target, _text_of(element)[:_LONGEST_TEXT], fold(element.attrs.get("rel") or ""), kind)


def _text_of(element: LexborNode) -> str:
    """Return the words that a reader knows the element by. A link around a picture has the picture's."""
    if element.tag == "a":
        if text := fold(element.text()):
            return text
        if (image := element.css_first("img[alt]")) and (text := fold(image.attrs.get("alt") or "")):
            return text
    attributes = element.attrs
    return fold(attributes.get("alt") or attributes.get("aria-label") or attributes.get("title") or "")
