"""What a page says about itself, in its head, in JSON-LD and in microdata."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.page import Source, parse_stored
from sitecrawler.extract.references import Reference, references_in
from sitecrawler.extract.text import fold
from sitecrawler.urls.parts import resolve, url_key

# For each column, the names of the meta tags that may hold it, best first, and then its schema.org properties.
_SOURCES = {
    "description": (("description", "og:description", "twitter:description", "dc.description"), ("description",)),
    "author": (("author", "article:author", "citation_author", "dc.creator", "og:novel:author"), ("author", "creator")),
    "published": (
        ("article:published_time", "citation_publication_date", "dcterms.issued", "pubdate", "publishdate", "dc.date"),
        ("datePublished", "uploadDate"),
    ),
    "modified": (("article:modified_time", "og:updated_time", "dcterms.modified", "last-modified"), ("dateModified",)),
    "image": (("og:image", "og:image:url", "twitter:image"), ("image", "thumbnailUrl")),
}
# These describe the site or its owner, whichever page they are on.
_NOT_THE_PAGE = frozenset({"WebSite", "Organization", "Person", "BreadcrumbList", "ImageObject", "Comment"})
_WRAPPING = re.compile(
    r"^\s*(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)|(?:-->|(?://|/\*)?\s*\]\]>(?:\s*\*/)?|;)\s*$"
)

_LONGEST_DESCRIPTION = 1000


def read_metadata(packed: Source) -> dict[str, Any] | None:
    """Return the metadata of a stored page, or None if it is plain text."""
    parsed = parse_stored(packed)
    return _metadata_of(*parsed, packed.encoding) if parsed else None


def _metadata_of(dom: Dom, base: str, encoding: str) -> dict[str, Any]:
    """Return a value for each of `METADATA_COLUMNS`. It is None where the page says nothing."""
    tags, json_ld = _meta_tags(dom), list(_json_ld(dom))
    nodes = list(_nodes(json_ld))
    found: dict[str, Any] = {}
    for column, (names, properties) in _SOURCES.items():
        values = (tags[name][0] for name in names if name in tags)
        # Open Graph gives an author as the address of a profile, which is no name.
        value = next((each for each in values if column != "author" or "://" not in each), None)
        found[column] = value or _from_json_ld(nodes, properties) or _from_microdata(dom, properties[0])
    root, heading = dom.tree.root, next(filter(None, (fold(each.text()) for each in dom.elements("h1"))), None)
    language = root and (root.attrs.get("lang") or root.attrs.get("xml:lang"))
    canonicals = (link for link in dom.elements("link") if "canonical" in (link.attrs.get("rel") or "").lower())
    canonical = next((href for link in canonicals if (href := link.attrs.get("href"))), None)
    return found | {
        "h1": heading and heading.rstrip(" ¶"),
        "language": fold(language or tags.get("content-language", [""])[0]) or None,
        "canonical": canonical and resolve(canonical, base, encoding),
        "robots": ", ".join(tags.get("robots", ())) or None,
        "image": found["image"] and resolve(found["image"], base, encoding),
        "json_ld": json_ld,
    }


def _meta_tags(dom: Dom) -> dict[str, list[str]]:
    tags: dict[str, list[str]] = {}
    for element in dom.elements("meta"):
        attributes = element.attributes
        if content := fold(attributes.get("content") or ""):
            for name in filter(None, map(attributes.get, ("name", "property", "http-equiv"))):
                tags.setdefault(name.strip().lower(), []).append(content)
    return tags


def _json_ld(dom: Dom) -> Iterator[Any]:
    for element in dom.elements("script"):
        if "ld+json" in (element.attrs.get("type") or "").lower():
            try:
                data = json.loads(_WRAPPING.sub("", element.text()), strict=False, parse_constant=lambda _: None)
                json.dumps(data, allow_nan=False)  # 1e999 is read as infinity, which no feed can hold
            except (ValueError, RecursionError):
                continue
            yield from data if isinstance(data, list) else [data]


def _nodes(data: Any) -> Iterator[dict[str, Any]]:
    for node in _as_list(data):
        if isinstance(node, dict):
            yield node
            yield from _nodes(node.get("@graph"))
            yield from _nodes(node.get("mainEntity"))


def _from_json_ld(nodes: list[dict[str, Any]], properties: tuple[str, ...]) -> str | None:
    for node in nodes:
        if _NOT_THE_PAGE.isdisjoint(map(str, _as_list(node.get("@type")))):
            for name in properties:
                keys = ("name",) if "author" in properties else ("url", "contentUrl", "@value")
                if values := [text for value in _as_list(node.get(name)) if (text := _text_of(value, keys, nodes))]:
                    return "; ".join(values) if "author" in properties else values[0]
    return None


def _text_of(value: Any, keys: tuple[str, ...], nodes: list[dict[str, Any]]) -> str:
    """A value is a string, an object, or the `@id` of an object elsewhere in the graph."""
    if isinstance(value, dict):
        same = [value, *(node for node in nodes if "@id" in value and node.get("@id") == value["@id"])]
        value = next((node[key] for node in same for key in keys if key in node), None)
    return fold(value) if isinstance(value, str) else ""


def _from_microdata(dom: Dom, name: str) -> str | None:
    if (element := dom.tree.css_first(f"[itemprop~={name}]")) is None:
        return None
    element = element.css_first("[itemprop~=name]") or element
    attributes = element.attributes
    return fold(next(filter(None, map(attributes.get, ("content", "datetime", "src"))), "") or element.text()) or None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class PageAudit(NamedTuple):
    is_canonical_html: bool
    description: str
    references: list[Reference]


def audit_page(source: Source) -> PageAudit:
    """Return all that the report needs of a stored page, from one parse."""
    if (parsed := parse_stored(source)) is None:
        return PageAudit(False, "", [])
    metadata = _metadata_of(*parsed, source.encoding)
    description = (metadata["description"] or "")[:_LONGEST_DESCRIPTION]
    return PageAudit(is_canonical(source.url, metadata["canonical"]), description, references_in(source, *parsed))


def is_canonical(url: str, canonical: str | None) -> bool:
    """Whether a page's canonical link, if it has one, names the page itself."""
    return not canonical or url_key(resolve(canonical) or url) == url_key(url)
