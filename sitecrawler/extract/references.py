"""The URLs that a stored page or style sheet refers to, with their texts. Also a page's anchors and its refresh."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from sitecrawler.extract.assets import ASSET_KINDS, Asset, Parts, ReferenceKind, asset_attributes, css_parts
from sitecrawler.extract.css import decode_asset
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.links import (
    anchors_in,
    find_links,
    find_script_redirects,
    link_resolver,
    meta_refreshes,
    refresh_target,
)
from sitecrawler.extract.page import Source, decode_stored, parse_stored, unpack
from sitecrawler.extract.text import fold
from sitecrawler.urls.files import SHEET_TYPE
from sitecrawler.urls.parts import resolve

_LONGEST_TEXT = 300
# Every page has a top. The others are routes, or values for a script or a viewer, as in `#page=2`.
_NAMES_NO_ANCHOR = re.compile(r"top$|[/!?]|.*=", re.I)
_RUNS_A_SCRIPT = frozenset({"onclick", "role", "aria-controls", "data-toggle", "data-bs-toggle"})

# At most 99 seconds, as with Scrapy's METAREFRESH_MAXDELAY. A longer wait is a session's time-out, not a move.
SHORT_DELAY = re.compile(r"\s*\d{0,2}(?!\d)")
_HEADER = re.compile(r"^refresh: (.*)", re.I | re.M)
_ATTRIBUTE_VALUE = re.compile(rb"""refresh(?<=["'=\s]refresh)["'\s/>]""")


class Reference(NamedTuple):
    target: str  # as the crawl resolves it, so `url_key` finds it in the job
    text: str
    rel: str
    kind: ReferenceKind
    anchor: str = ""  # that the link's fragment asks for, percent-decoded

    @property
    def address(self) -> str:
        return f"{self.target}#{self.anchor}" if self.anchor else self.target


class PageLinks(NamedTuple):
    references: list[Reference]  # links and frames first, and then the assets
    anchors: set[str] | None = None  # None if it is no HTML


def references_of(source: Source) -> PageLinks:
    """Read a page or a style sheet whose body is packed."""
    if source.media_type == SHEET_TYPE:
        return PageLinks([Reference(url, "", "", kind) for url, kind in assets_of(source).items()])
    parsed = parse_stored(source)
    return references_in(source, *parsed) if parsed else PageLinks([])


def assets_of(source: Source) -> dict[str, ReferenceKind]:
    """Return the URLs of the files that a browser loads with a page or a style sheet whose body is packed."""
    if source.media_type == SHEET_TYPE:
        parts = css_parts(decode_asset(unpack(source.body), source.encoding))
        return dict(_resolved(parts, link_resolver(source.url, "utf-8")))
    dom, base = parse_stored(source) or (None, "")
    parts = [part for each in asset_attributes(dom.tree.root) for part in each.parts] if dom and dom.tree.root else []
    return dict(_resolved(parts, link_resolver(base, source.encoding)))


def seconds_for_css(packed: Source) -> float:
    """The CPU time for reading a style sheet, or a page that may be mostly one. CSS takes far longer than HTML."""
    return 10 + len(packed.body) / 10_000


def references_in(source: Source, dom: Dom, base: str) -> PageLinks:
    """Like `references_of`, for a page that is parsed already. The crawl's own rules decide what is a link.

    A link to a place on the same page is left out, unless the page lacks that place.
    """
    followed = find_links(dom, base, source.encoding)
    followed = followed or find_script_redirects(dom, decode_stored(source), base, source.encoding)
    target_of, anchors = cache(link_resolver(base, source.encoding)), anchors_in(dom)
    links, seen = [], set()
    for element in dom.elements("a", "area", "frame", "iframe", "link"):
        kind = ReferenceKind.FRAME if element.tag in ("frame", "iframe") else ReferenceKind.LINK
        href = element.attrs.get("src" if kind is ReferenceKind.FRAME else "href")
        if href is None or (target := target_of(href)) not in followed:
            continue
        anchor = "" if "#" in target else _anchor_named_by(href, element)
        is_place_on_page = href.lstrip()[:1] in ("#", "") and "#" not in target and (not anchor or anchor in anchors)
        if not is_place_on_page and (element.tag != "link" or target not in seen):
            links.append(_reference(target, element, kind, anchor))
        seen.add(target)
    assets = _asset_references(dom, target_of)
    seen.update(asset.target for asset in assets)
    links += [Reference(target, "", "", ReferenceKind.LINK) for target in followed if target not in seen]
    return PageLinks(links + assets, anchors)


def _asset_references(dom: Dom, target_of: Callable[[str], str | None]) -> list[Reference]:
    """An element that names one URL twice, as in `src` and `srcset`, gives one reference."""
    found = {
        (element.mem_id, target): _reference(target, element, kind)
        for element, _, parts in (asset_attributes(dom.tree.root) if dom.tree.root else ())
        if element.tag not in ("frame", "iframe")
        for target, kind in _resolved(parts, target_of)
    }
    return list(found.values())


def _resolved(parts: Parts, target_of: Callable[[str], str | None]) -> Iterator[tuple[str, ReferenceKind]]:
    for part in parts:
        if isinstance(part, Asset) and part.kind in ASSET_KINDS and (target := target_of(part.address)):
            yield target, part.kind


def _anchor_named_by(href: str, link: LexborNode) -> str:
    """Return "" if a browser would not look for the link's fragment in the page, or a script handles the click."""
    fragment = href.strip().partition("#")[2].partition(":~:")[0]
    if not fragment or _NAMES_NO_ANCHOR.match(fragment):
        return ""
    return "" if href[0] == "#" and not _RUNS_A_SCRIPT.isdisjoint(link.attributes) else unquote(fragment)


def _reference(target: str, element: LexborNode, kind: ReferenceKind, anchor: str = "") -> Reference:
    return Reference(target, _text_of(element)[:_LONGEST_TEXT], fold(element.attrs.get("rel") or ""), kind, anchor)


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
    href = refresh_target(content) if SHORT_DELAY.match(content) else None
    return resolve(href, base, encoding) if href else None
