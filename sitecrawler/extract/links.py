"""The URLs that a page leads to, with what each link says and where it stands."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from urllib.parse import unquote

from ada_url import join_url
from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import CONTROL, Block
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.embedded import add_files
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.parts import folder_of, resolve

# HTML Standard, "shared declarative refresh steps".
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.I | re.S)
_SCRIPT_REDIRECT = re.compile(
    r"""\blocation(?:(?:\.href)?\s*=|\.(?:replace|assign)\()\s*\\?["']([^"'\\\s]+)\\?["'](?!\s*\+)"""
)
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
# A URL gets these hints if any of the page's links to it has them. It gets the others only if all do.
_HINTS_OF_ANY_LINK = (Hint.FEED | Hint.REFRESH).value
_LONGEST_CACHED = 300
_LONGEST_HANDLER = 2500
_LONGEST_REDIRECTING_PAGE = 10_000
_DEEPEST_NESTING = 2

_LONGEST_NAME = 100
# A link's name (its text, or else its title or its picture), and the place and the flags of its block.
# A link that looks like a button has the flag `CONTROL`.
# It is a plain tuple because a page has hundreds, and they travel between processes.
Label = tuple[str, int, int]
NO_LABEL: Label = ("", 0, 0)
_NEXT_PAGE: Label = ("›", 0, 0)
_Link = tuple[str | None, int, Label]  # an address as the page wrote it, its hints and its label

_resolve_cached = lru_cache(maxsize=5000)(resolve)


def base_url(dom: Dom, url: str) -> str:
    for element in dom.elements("base"):
        if "href" in element.attrs:
            return resolve(element.attrs.get("href") or "", url) or url
    return url


def link_resolver(base: str, encoding: str) -> Callable[[str], str | None]:
    """Return `resolve` for one page. It caches by as little of `base` as a link needs, since pages share links."""
    page, folder, origin = base.partition("#")[0], folder_of(base), "/".join(base.split("/", 3)[:3])

    def url_of(href: str) -> str | None:
        if len(href) < _LONGEST_CACHED:
            if href.startswith(("/", "https://", "http://")):
                return _resolve_cached(href, origin, encoding)
            # A relative path, unlike `?page=2` or `http:`, means the same on every page of a folder.
            if (href[:1].isalnum() and (":" not in href or "://" in href)) or href.startswith("."):
                return _resolve_cached(href, folder, encoding)
        return resolve(href, page, encoding)

    return url_of


def absolute(href: str, base: str, encoding: str) -> str:
    """Make `href` absolute for output. Unlike `resolve`, this keeps fragments and other schemes."""
    try:
        joined: str = join_url(base, href)
    except ValueError:
        return href
    url = resolve(href, base, encoding)
    return joined if url is None else "".join((url.partition("#")[0], *joined.partition("#")[1:]))


def anchors_in(dom: Dom) -> set[str]:
    """The places that a link's fragment can name, percent-decoded.

    Code hosts put `user-content-` before an author's IDs, and a script then finds them without it.
    """
    names = [element.id for element in dom.tree.css("[id]")] + [link.attrs.get("name") for link in dom.elements("a")]
    return {each for name in names if name for each in (unquote(name), unquote(name).removeprefix("user-content-"))}


def meta_refreshes(dom: Dom) -> Iterator[str]:
    for element in dom.elements("meta"):
        if (element.attrs.get("http-equiv") or "").strip().lower() == "refresh":
            yield element.attrs.get("content") or ""


def refresh_target(content: str) -> str | None:
    match = _REFRESH.match(content)
    return match[match.lastindex] if match and match.lastindex else None


def header_links(link_header: str, refresh_header: str, url: str) -> dict[str, int]:
    """The URLs that a response's `Link` and `Refresh` headers lead to, each with its `Hint`s."""
    found: list[_Link] = []
    for href, parameters in _HEADER_LINK.findall(link_header):
        attributes = {name.lower(): quoted or bare for name, quoted, bare in _HEADER_PARAMETER.findall(parameters)}
        if (hints := _relation_hints(attributes)) is not None:
            found.append((href, hints, NO_LABEL))
    found.append((refresh_target(refresh_header), Hint.REFRESH.value, NO_LABEL))
    return _resolve_all(found, url, "utf-8")[0]


def find_links(dom: Dom, base: str, encoding: str) -> dict[str, int]:
    """Each http(s) URL once, with its `Hint`s. Anchors come first, in the order of the page."""
    return find_labelled_links(dom, base, encoding, ())[0]


def find_labelled_links(
    dom: Dom, base: str, encoding: str, blocks: Sequence[Block]
) -> tuple[dict[str, int], dict[str, Label]]:
    """Return what `find_links` does, and for each URL the label of its link with the longest text.

    `blocks` are the page's, and give each label its place and flags.
    """
    laid_out = {
        link.mem_id: (text[:_LONGEST_NAME], block.box.place, block.flags)
        for block in reversed(blocks)
        for link, text in block.links
    }
    found = _links_in(dom, laid_out)
    if any("docsify" in (element.attrs.get("src") or "") for element in dom.elements("script")):
        # Docsify links to a heading as `#/guide?id=heading`. In other apps that `id` picks the page.
        found = [(link[0].partition("?id=")[0], *link[1:]) if (link[0] or "")[:2] == "#/" else link for link in found]  # type: ignore[union-attr]
    if anchors := {link[0] for link in found if (link[0] or "")[:2] == "#/"}:  # an element's ID may look like a route
        anchors &= {f"#{element.id}" for element in dom.tree.css("[id^='/']")}
        found = [link for link in found if link[0] not in anchors]
    links, labels = _resolve_all(found, base, encoding)
    add_files(links, dom, base, encoding, {url: label[0] for url, label in labels.items() if "." in label[0]})
    return links, labels


def _links_in(dom: Dom, laid_out: Mapping[int, Label], nesting: int = 0) -> list[_Link]:
    found: list[_Link] = []
    for element in dom.elements("a", "area"):
        attributes = element.attributes
        href = attributes.get("href", attributes.get("xlink:href"))
        if href and href[0] in "jJ" and href[:11].lower() == "javascript:":
            href = _location_set_by(unquote(href[11:]))
        if href is not None:
            label = laid_out.get(element.mem_id, NO_LABEL)
            hints = 0 if _TELLING_ATTRIBUTES.isdisjoint(attributes) else _anchor_hints(attributes)
            if "btn" in (classes := attributes.get("class") or "") or "button" in classes or "role" in attributes:
                label = (label[0], label[1], label[2] | CONTROL * (attributes.get("role", "button") == "button"))
            found.append((href, hints, label if label[0] else (_name_of(element), label[1], label[2])))
    for element in dom.elements("frame", "iframe"):
        found.append((element.attrs.get("src"), 0, NO_LABEL))
        if nesting < _DEEPEST_NESTING and (document := element.attrs.get("srcdoc")):
            found += _links_in(Dom(document), {}, nesting + 1)
    for element in dom.elements("noscript"):
        # To a browser with scripts it is text, not elements. Its refresh leads to a page about enabling them.
        if nesting < _DEEPEST_NESTING and "href" in (fallback := element.text()):
            found += [link for link in _links_in(Dom(fallback), {}, nesting + 1) if link[1] != Hint.REFRESH]
    found += [(refresh_target(content), Hint.REFRESH.value, NO_LABEL) for content in meta_refreshes(dom)]
    for element in dom.elements("link"):
        if (relation := _relation_hints(element.attributes)) is not None:
            is_neighbour = not relation and "hreflang" not in element.attrs
            found.append((element.attrs.get("href"), relation, _NEXT_PAGE if is_neighbour else NO_LABEL))
    for element in dom.tree.css("[onclick]"):
        if href := _location_set_by(element.attrs.get("onclick") or ""):
            found.append((href, _anchor_hints(element.attributes), (_name_of(element), 0, 0)))
    for element in dom.elements("select"):
        jumps = bool(_JUMP.search(element.attrs.get("onchange") or ""))
        for option in element.css("option"):
            if _ADDRESS.match(value := option.attrs.get("value") or "") or (jumps and value.strip("#-0")):
                found.append((value, 0, (_name_of(option), 0, 0)))
    return found


def _name_of(element: LexborNode) -> str:
    """Return what a visitor knows a link by: its text, its label, or its picture."""
    if text := element.text().strip():
        return text[:_LONGEST_NAME]
    image = element.css_first("img")
    holders = [element.attributes, *([image.attributes] if image else [])]
    names = (holder.get(name) for holder in holders for name in ("aria-label", "title", "alt", "value", "src"))
    return next(filter(None, names), "")[-_LONGEST_NAME:]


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


def _resolve_all(found: list[_Link], base: str, encoding: str) -> tuple[dict[str, int], dict[str, Label]]:
    # Most links of a large page differ only in their fragment.
    distinct: dict[tuple[str, int], Label] = {}
    for href, hints, label in found:
        if href is None:
            continue
        if "#" in href and "#/" not in href and "#!" not in href:
            distinct.setdefault((href.partition("#")[0], hints), label)
        elif len(label[0]) >= len(distinct.get((href, hints), label)[0]):
            distinct[href, hints] = label
    url_of = link_resolver(base, encoding)
    links: dict[str, int] = {}
    labels: dict[str, Label] = {}
    for (href, hints), label in distinct.items():
        if url := url_of(href):
            if (earlier := links.get(url)) is None:
                links[url], labels[url] = hints, label
            else:
                links[url] = earlier & hints | (earlier | hints) & _HINTS_OF_ANY_LINK
                labels[url] = max(labels[url], label, key=lambda each: len(each[0]))
    return links, labels


def find_script_redirects(dom: Dom, html: str, base: str, encoding: str) -> dict[str, int]:
    """Return where a short page redirects by script, as in "redirecting in 5 seconds". For pages with no links."""
    if len(html) >= _LONGEST_REDIRECTING_PAGE:
        return {}
    code = [element.text() for element in dom.elements("script")]
    code += [element.attrs.get("onload") or "" for element in dom.elements("body")]
    urls = (resolve(href, base, encoding) for href in _SCRIPT_REDIRECT.findall("\n".join(code))[:10])
    return dict.fromkeys(filter(None, urls), 0)
