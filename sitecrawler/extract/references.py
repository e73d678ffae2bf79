"""The URLs that a stored page refers to: its links, frames and assets with their texts, and its refresh."""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.line import image_source
from sitecrawler.extract.links import find_links, find_script_redirects, link_resolver, meta_refreshes, refresh_target
from sitecrawler.extract.page import Source, decode_stored, parse_stored, unpack
from sitecrawler.extract.text import fold
from sitecrawler.urls.parts import resolve

# HTML Standard, "parse a srcset attribute": a URL may hold commas, but does not end with one.
_CANDIDATE = re.compile(r"[\s,]*(\S*[^\s,])(?:,+(?=\s|$)|[^,]*)")
_BACKGROUND = re.compile(r"""background(?:-image)?\s*:[^;]*?url\(\s*(?:"([^"]*)"|'([^']*)'|([^\s"')]+))""", re.I)
_SOURCE_SETS = ("srcset", "data-srcset", "data-lazy-srcset")
_LONGEST_TEXT = 300


# At most 99 seconds, as with Scrapy's METAREFRESH_MAXDELAY. A longer wait is a session's time-out, not a move.
_SHORT_DELAY = re.compile(r"\s*\d{0,2}(?!\d)")
_HEADER = re.compile(r"^refresh: (.*)", re.I | re.M)
_ATTRIBUTE_VALUE = re.compile(rb"""refresh(?<=["'=\s]refresh)["'\s/>]""")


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
    """Like `references_of`, for a page that is parsed already. The crawl's own rules decide what is a link."""
    followed = find_links(dom, base, source.encoding)
    followed = followed or find_script_redirects(dom, decode_stored(source), base, source.encoding)
    target_of = cache(link_resolver(base, source.encoding))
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


def may_have_meta_refresh(packed_body: bytes) -> bool:
    """Rule out most pages without parsing them. Dropping the zero bytes lets UTF-16 match too."""
    body = unpack(packed_body).lower().replace(b"\0", b"")
    return any(b"<meta" in body[body.rfind(b"<", 0, at.start()) : at.start()] for at in _ATTRIBUTE_VALUE.finditer(body))


def meta_refresh_of(source: Source) -> str | None:
    """Return the target of the page's meta refresh."""
    if parsed := parse_stored(source):
        dom, base = parsed
        return _refresh_url(next(meta_refreshes(dom), ""), base, source.encoding)
    return None


def header_refresh_of(header_lines: str, url: str) -> str | None:
    """Return the target of the response's `Refresh` header. The lines are its bytes, read as Latin-1."""
    header = _HEADER.search(header_lines)
    return header and _refresh_url(header[1].encode("latin-1").decode("utf-8", "replace"), url, "utf-8")


def _refresh_url(content: str, base: str, encoding: str) -> str | None:
    href = refresh_target(content) if _SHORT_DELAY.match(content) else None
    return resolve(href, base, encoding) if href else None
