"""What a page says about itself, in its head, in JSON-LD and in microdata."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from sitecrawler.extract.datelines import dates_shown
from sitecrawler.extract.dates import iso_date
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.jsonld import as_list, describes_the_page, nodes_in, read_json_ld
from sitecrawler.extract.page import Source, parse_stored
from sitecrawler.extract.references import PageLinks, references_in
from sitecrawler.extract.text import fold
from sitecrawler.urls.parts import resolve, url_key

# For each column, the names of the meta tags that may hold it, best first, and then its schema.org properties.
_SOURCES = {
    "description": ("description og:description twitter:description dc.description", ("description",)),
    "author": ("author article:author citation_author dc.creator og:novel:author", ("author", "creator")),
    "published": (
        "article:published_time citation_publication_date citation_date dcterms.issued dc.date.issued "
        "pubdate publishdate og:release_date dc.date date",
        ("datePublished", "uploadDate"),
    ),
    "modified": ("article:modified_time og:updated_time dcterms.modified last-modified", ("dateModified",)),
    "image": ("og:image og:image:url twitter:image", ("image", "thumbnailUrl")),
}
_DATES = ("published", "modified")
_LONGEST_DESCRIPTION = 1000


def read_metadata(packed: Source, *, datelines: bool = True) -> dict[str, Any] | None:
    """Return the metadata of a stored page, or None if it is plain text.

    Without `datelines`, dates come only from its markup, which saves laying out its text.
    """
    if (parsed := parse_stored(packed)) is None:
        return None
    metadata = _metadata_of(*parsed, packed.encoding)
    if datelines and not all(metadata[column] for column in _DATES):
        shown = dates_shown(parsed[0], metadata["language"] or "")
        metadata |= {column: metadata[column] or shown.get(column) for column in _DATES}
    return metadata


def _metadata_of(dom: Dom, base: str, encoding: str) -> dict[str, Any]:
    """Return a value for each of `METADATA_COLUMNS`. It is None where the page says nothing."""
    tags, json_ld = _meta_tags(dom), list(read_json_ld(dom))
    language, nodes = declared_language(dom) or tags.get("content-language", [""])[0], list(nodes_in(json_ld))
    found: dict[str, Any] = {}
    for column, (names, properties) in _SOURCES.items():
        values = chain((tags[name][0] for name in names.split() if name in tags), _from_schema(dom, nodes, properties))
        if column in _DATES:
            found[column] = next(filter(None, (iso_date(each, language) for each in values)), None)
        else:  # Open Graph gives an author as the address of a profile, which is no name
            found[column] = next((each for each in values if column != "author" or "://" not in each), None)
    heading = next(filter(None, (fold(each.text()) for each in dom.elements("h1"))), None)
    canonicals = (link for link in dom.elements("link") if "canonical" in (link.attrs.get("rel") or "").lower())
    canonical = next((href for link in canonicals if (href := link.attrs.get("href"))), None)
    return found | {
        "h1": heading and heading.rstrip(" ¶"),
        "language": language or None,
        "canonical": canonical and resolve(canonical, base, encoding),
        "robots": ", ".join(tags.get("robots", ())) or None,
        "image": found["image"] and resolve(found["image"], base, encoding),
        "json_ld": json_ld,
    }


def declared_language(dom: Dom) -> str:
    root = dom.tree.root
    return fold((root and (root.attrs.get("lang") or root.attrs.get("xml:lang"))) or "")


def _meta_tags(dom: Dom) -> dict[str, list[str]]:
    tags: dict[str, list[str]] = {}
    for element in dom.elements("meta"):
        attributes = element.attributes
        if content := fold(attributes.get("content") or ""):
            for name in filter(None, map(attributes.get, ("name", "property", "http-equiv"))):
                tags.setdefault(name.strip().lower(), []).append(content)
    return tags


def _from_schema(dom: Dom, nodes: list[dict[str, Any]], properties: tuple[str, ...]) -> Iterator[str]:
    if value := _from_json_ld(nodes, properties):
        yield value
    if value := _from_microdata(dom, properties[0]):
        yield value


def _from_json_ld(nodes: list[dict[str, Any]], properties: tuple[str, ...]) -> str | None:
    for node in nodes:
        if describes_the_page(node):
            for name in properties:
                keys = ("name",) if "author" in properties else ("url", "contentUrl", "@value")
                if values := [text for value in as_list(node.get(name)) if (text := _text_of(value, keys, nodes))]:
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


class PageAudit(NamedTuple):
    is_canonical_html: bool
    description: str
    links: PageLinks


def audit_page(source: Source) -> PageAudit:
    """Return all that the report needs of a stored page, from one parse."""
    if (parsed := parse_stored(source)) is None:
        return PageAudit(False, "", PageLinks([]))
    metadata = _metadata_of(*parsed, source.encoding)
    description = (metadata["description"] or "")[:_LONGEST_DESCRIPTION]
    return PageAudit(is_canonical(source.url, metadata["canonical"]), description, references_in(source, *parsed))


def is_canonical(url: str, canonical: str | None) -> bool:
    """Whether a page's canonical link, if it has one, names the page itself."""
    return not canonical or url_key(resolve(canonical) or url) == url_key(url)
