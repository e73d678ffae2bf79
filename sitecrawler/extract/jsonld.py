"""The JSON-LD of a page."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.text import fold

Node = dict[str, Any]

# These describe the site or its owner, whichever page they are on.
_NOT_THE_PAGE = frozenset({"WebSite", "Organization", "Person", "BreadcrumbList", "ImageObject", "Comment"})
_WRAPPING = re.compile(
    r"^\s*(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)|(?:-->|(?://|/\*)?\s*\]\]>(?:\s*\*/)?|;)\s*$"
)


def read_json_ld(dom: Dom) -> Iterator[Any]:
    for element in dom.elements("script"):
        if "ld+json" in (element.attrs.get("type") or "").lower():
            try:
                data = json.loads(_WRAPPING.sub("", element.text()), strict=False, parse_constant=lambda _: None)
                json.dumps(data, allow_nan=False)  # 1e999 is read as infinity, which no feed can hold
            except (ValueError, RecursionError):
                continue
            yield from as_list(data)


def nodes_in(data: Any, inside: tuple[str, ...] = ("@graph", "mainEntity")) -> Iterator[Node]:
    """Yield the objects at the top, and those under the keys `inside`."""
    for node in as_list(data):
        if isinstance(node, dict):
            yield node
            for key in inside:
                yield from nodes_in(node.get(key), inside)


def describes_the_page(node: Node) -> bool:
    return _NOT_THE_PAGE.isdisjoint(map(str, as_list(node.get("@type"))))


def records_by_url(dom: Dom, url_of: Callable[[str], str]) -> dict[str, Node]:
    """Return the things that a page lists, each under its URL without a query."""
    lists = [node for node in nodes_in(list(read_json_ld(dom))) if node.get("@type") != "BreadcrumbList"]
    records: dict[str, Node] = {}
    for node in nodes_in(lists, ("itemListElement", "item", "blogPost", "hasPart")):
        if isinstance(address := node.get("url") or node.get("@id") or node.get("item"), str):
            records.setdefault(url_of(address).partition("?")[0], {}).update(node)
    return records


def values_at(node: Any, path: str) -> list[str]:
    """Return the values at a path such as `offers.price`. An object gives its name."""
    found = [node]
    for key in path.split("."):
        found = [value for each in found if isinstance(each, dict) for value in as_list(each.get(key))]
    named = (value.get("name") if isinstance(value, dict) else value for value in found)
    return [fold(str(value)) for value in named if isinstance(value, str | int | float)]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
