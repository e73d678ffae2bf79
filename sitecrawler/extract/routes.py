"""Telling a route, a fragment for which a script shows another page, from an anchor. This runs in a reader process."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from sitecrawler.extract.blocks import MARGINS
from sitecrawler.extract.hashes import pictures_of, words_of
from sitecrawler.extract.links import Label, absolute, anchors_in, find_links
from sitecrawler.extract.page import Source, blocks_of, parse_stored
from sitecrawler.urls.parts import normalise

# The browser itself deals with these, or they are there to lead nowhere.
_NO_ROUTE = re.compile(r"(?:top|none|null|void|undefined|javascript\b.*|:~:.*|[\W\d]?\W*)", re.I)
_OF_A_CONTROL = ("onclick", "aria-controls", "aria-haspopup", "data-toggle", "data-bs-toggle", "data-dismiss")
_MOST_ROUTES = 2000
_LONGEST_NAME = 100


def is_spelled_as_route(fragment: str) -> bool:
    return "/" in fragment or "=" in fragment


def routes_in(packed: Source, is_app: bool) -> dict[str, Label]:
    """Return the page's links to fragments of its own that no element has. `resolve` finds `#/` and `#!` by itself.

    A plain word is more often a broken anchor or a button, so it counts only in an app.
    """
    if (parsed := parse_stored(packed)) is None:
        return {}
    (dom, base), page = parsed, packed.url.partition("#")[0]
    is_app = is_app or any("hashchange" in script.text() for script in dom.elements("script"))
    anchors = anchors_in(dom)
    routes: dict[str, Label] = {}
    for link in dom.elements("a", "area"):
        href = link.attrs.get("href") or ""
        fragment = href.partition("#")[2].strip()
        if fragment[:1] in "/!" or _NO_ROUTE.fullmatch(fragment) or unquote(fragment) in anchors:
            continue
        is_control = any(name in link.attrs for name in _OF_A_CONTROL) or link.attrs.get("role") == "button"
        if is_spelled_as_route(fragment) or (is_app and not is_control):
            target, _, fragment = absolute(href, base, packed.encoding).partition("#")
            if target.startswith("http") and normalise(target) == normalise(page) and len(routes) < _MOST_ROUTES:
                routes[f"{page}#{fragment}"] = (link.text().strip()[:_LONGEST_NAME], 0, 0)
    return routes


def has_anchor(packed: Source, url: str) -> bool:
    parsed, fragment = parse_stored(packed), url.partition("#")[2]
    return parsed is not None and unquote(fragment) in anchors_in(parsed[0])


def shows_more(shown: Source, others: Sequence[Source], fewest_words: int) -> bool:
    """Whether a route's page has a link, a picture or so many words that the other versions of the page lack."""
    words, targets = _content_of(shown)
    for other in others:
        other_words, other_targets = _content_of(other)
        words, targets = words - other_words, targets - other_targets
    # A script that does not know the route may repeat it, as in "No such page: setup".
    echoes = words_of(unquote(shown.url.partition("#")[2]))[0] if fewest_words > 1 else ()
    counted = [word for word in words.difference(echoes) if fewest_words == 1 or not word.isdecimal()]
    return bool(targets) or len(counted) >= fewest_words


def _content_of(packed: Source) -> tuple[set[str], set[str]]:
    blocks, parsed = [block for block in blocks_of(packed) if not block.flags & MARGINS], parse_stored(packed)
    targets = {picture for block in blocks for picture in pictures_of(block)}
    targets.update(find_links(*parsed, packed.encoding) if parsed else ())
    targets -= {packed.url, packed.url.partition("#")[0]}
    return {word for block in blocks for word in words_of(block.text)[0]}, targets
