"""The URLs that a page leads to."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote

from ada_url import join_url

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.embedded import add_files
from sitecrawler.policy.hints import Hint
from sitecrawler.policy.urls import resolve

# HTML Standard, "shared declarative refresh steps".
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.I | re.S)
_FORWARD = re.compile(r"""\blocation(?:(?:\.href)?\s*=|\.(?:replace|assign)\()\s*\\?["']([^"'\\\s]+)\\?["'](?!\s*\+)""")
_ONLY_NAVIGATES = re.compile(
    r"\s*(?:javascript:\s*)?(?:void[ (]\s*)?(?:(?:window|document|self|top|parent)\.)*"
    r"(?:location(?:\.href)?\s*=|(?:location\.(?:assign|replace)|open)\s*\()\s*"
    r"""(?P<quote>["'])(?P<href>[^"']+)(?P=quote)(?:\s*,\s*["'][^"']*["'])*[\s);]*(?:return\s*(?:false|!1)[\s;]*)?"""
)
# A menu's handler that goes to the chosen value as it is.
_JUMP = re.compile(r"(?:location(?:\.href)?\s*=|(?:assign|replace|open)\()\s*[\w.\[\]]*value\b(?!\s*\+)|jumpMenu")
_ADDRESS = re.compile(r"https?://\S|\.{0,2}/[^\s/]|\?\w+=|[\w/-]+\.(?:html?|php|aspx?|jsp)(?:[?#]|$)")
_ASKS_OR_SUBMITS = re.compile(r"\bconfirm\w*\s*\(|\.submit\s*\(")
# RFC 8288, section 3.
_HEADER_LINK = re.compile(r'<([^<>]*)>((?:[^",<]|"[^"]*")*)')
_HEADER_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^;\s]*))')

_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
_UNSAFE_METHODS = ("post", "put", "patch", "delete")
_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method", "data-ajax-method", "data-request-method", "up-method")
_ACTION_ATTRIBUTES = frozenset(
    [f"{prefix}-confirm" for prefix in ("data", "data-turbo", "data-ajax", "data-modal", "hx", "up")]
    + [f"{prefix}-{method}" for prefix in ("hx", "data-hx") for method in _UNSAFE_METHODS]
)
_TELLING_ATTRIBUTES = _ACTION_ATTRIBUTES | {*_METHOD_ATTRIBUTES, "rel", "onclick", "type"}
# One link on a page is enough to show these. The other hints need all of the page's links to the URL.
_FACTS = (Hint.FEED | Hint.REFRESH).value
_LONGEST_CACHED = 300
_LONGEST_HANDLER = 2500
_DEEPEST_NESTING = 2

_Link = tuple[str | None, int]  # an address as the page wrote it, and its hints

_resolve_cached = lru_cache(maxsize=5000)(resolve)


def base_url(dom: Dom, url: str) -> str:
    for element in dom.elements("base"):
        if "href" in element.attrs:
            return resolve(element.attrs.get("href") or "", url) or url
    return url


def absolute(href: str, base: str, encoding: str) -> str:
    """`href` made absolute for a reader: other schemes and fragments are kept."""
    try:
        joined: str = join_url(base, href)
    except ValueError:
        return href
    url = resolve(href, base, encoding)
    return joined if url is None else "".join((url.partition("#")[0], *joined.partition("#")[1:]))


def refresh_target(content: str) -> str | None:
    match = _REFRESH.match(content)
    return match[match.lastindex] if match and match.lastindex else None


def header_links(link_header: str, refresh_header: str, url: str) -> dict[str, int]:
    """The URLs that a response's `Link` and `Refresh` headers lead to, each with its `Hint`s."""
    found: list[_Link] = []
    for href, parameters in _HEADER_LINK.findall(link_header):
        attributes = {name.lower(): quoted or bare for name, quoted, bare in _HEADER_PARAMETER.findall(parameters)}
        if (hints := _relation_hints(attributes)) is not None:
            found.append((href, hints))
    found.append((refresh_target(refresh_header), Hint.REFRESH.value))
    return _resolve_all(found, url, "utf-8")


def find_links(dom: Dom, base: str, encoding: str) -> dict[str, int]:
    """Each http(s) URL once, with its `Hint`s. Anchors come first, in the order of the page."""
    found = _links_in(dom)
    if any("docsify" in (element.attrs.get("src") or "") for element in dom.elements("script")):
        # It writes a heading as `#/guide?id=heading`. In other apps that `id` picks the page.
        found = [(href.partition("?id=")[0] if href and href[:2] == "#/" else href, hints) for href, hints in found]
    links = _resolve_all(found, base, encoding)
    add_files(links, dom, base, encoding)
    return links


def _links_in(dom: Dom, nesting: int = 0) -> list[_Link]:
    found: list[_Link] = []
    for element in dom.elements("a", "area"):
        attributes = element.attributes
        href = attributes.get("href", attributes.get("xlink:href"))
        if href and href[0] in "jJ" and href[:11].lower() == "javascript:":
            href = _location_set_by(unquote(href[11:]))
        found.append((href, 0 if _TELLING_ATTRIBUTES.isdisjoint(attributes) else _anchor_hints(attributes)))
    for element in dom.elements("frame", "iframe"):
        found.append((element.attrs.get("src"), 0))
        if nesting < _DEEPEST_NESTING and (document := element.attrs.get("srcdoc")):
            found += _links_in(Dom(document), nesting + 1)
    for element in dom.elements("noscript"):
        # To a browser with scripts it is text, not elements. Its refresh leads to a page about enabling them.
        if nesting < _DEEPEST_NESTING and "href" in (fallback := element.text()):
            found += [link for link in _links_in(Dom(fallback), nesting + 1) if link[1] != Hint.REFRESH]
    for element in dom.elements("meta"):
        if (element.attrs.get("http-equiv") or "").strip().lower() == "refresh":
            found.append((refresh_target(element.attrs.get("content") or ""), Hint.REFRESH.value))
    for element in dom.elements("link"):
        if (hints := _relation_hints(element.attributes)) is not None:
            found.append((element.attrs.get("href"), hints))
    for element in dom.tree.css("[onclick]"):
        found.append((_location_set_by(element.attrs.get("onclick") or ""), _anchor_hints(element.attributes)))
    for element in dom.elements("select"):
        jumps = bool(_JUMP.search(element.attrs.get("onchange") or ""))
        values = (option.attrs.get("value") or "" for option in element.css("option"))
        found += [(value, 0) for value in values if _ADDRESS.match(value) or (jumps and value.strip("#-0"))]
    return found


def _anchor_hints(attributes: Mapping[str, str | None]) -> int:
    hints = Hint.NOFOLLOW if "nofollow" in (attributes.get("rel") or "").lower() else Hint.NONE
    if (
        any((attributes.get(name) or "get").lower() in _UNSAFE_METHODS for name in _METHOD_ATTRIBUTES)
        or not _ACTION_ATTRIBUTES.isdisjoint(attributes)
        or _ASKS_OR_SUBMITS.search(attributes.get("onclick") or "")
    ):
        hints |= Hint.ACTION
    if (attributes.get("type") or "").lower() in _FEED_TYPES:
        hints |= Hint.FEED
    return hints.value


def _relation_hints(attributes: Mapping[str, str | None]) -> int | None:
    """The hints of a `<link>` or of a `Link` header. None if it leads to no page and no feed."""
    relations = (attributes.get("rel") or "").lower().split()
    media_type = (attributes.get("type") or "").partition(";")[0].strip().lower()
    if media_type in _FEED_TYPES:
        return Hint.FEED.value if {"alternate", "feed"}.intersection(relations) else None
    is_translation = "alternate" in relations and "hreflang" in attributes
    is_neighbour = not {"next", "prev", "previous"}.isdisjoint(relations)
    return 0 if (is_translation or is_neighbour) and (not media_type or "html" in media_type) else None


def _location_set_by(code: str) -> str | None:
    """The address that a script goes to, if it does nothing else."""
    match = _ONLY_NAVIGATES.fullmatch(code) if len(code) < _LONGEST_HANDLER else None
    return match["href"].replace("\\/", "/") if match else None


def _resolve_all(found: list[_Link], base: str, encoding: str) -> dict[str, int]:
    # Most links of a large page differ only in their fragment, and pages in one folder share their links.
    distinct = dict.fromkeys(
        [
            (href if "#" not in href or "#/" in href or "#!" in href else href.partition("#")[0], hints)
            for href, hints in found
            if href is not None
        ]
    )
    page = base.partition("#")[0]
    folder = page.partition("?")[0].rpartition("/")[0] + "/"
    links: dict[str, int] = {}
    for href, hints in distinct:
        shared = _names_a_path(href) and len(href) < _LONGEST_CACHED
        if url := _resolve_cached(href, folder, encoding) if shared else resolve(href, page, encoding):
            earlier = links.get(url, hints)
            links[url] = earlier & hints | (earlier | hints) & _FACTS
    return links


def find_forwards(dom: Dom, base: str, encoding: str) -> dict[str, int]:
    """Where a page with no links sends its reader by script, as a "redirecting in 5 seconds" page does."""
    code = [element.text() for element in dom.elements("script")]
    code += [element.attrs.get("onload") or "" for element in dom.elements("body")]
    urls = (resolve(href, base, encoding) for href in _FORWARD.findall("\n".join(code))[:10])
    return dict.fromkeys(filter(None, urls), 0)


def _names_a_path(href: str) -> bool:
    """Whether the link means the same on every page of a folder, unlike `?page=2` or `http:`."""
    return (href[:1].isalnum() and (":" not in href or "://" in href)) or href.startswith(("/", "."))
