"""The addresses in a row: its main link, and where a lazy image really is."""

import re
from collections import Counter
from collections.abc import Sequence
from html import unescape

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import HEADING_TAGS
from sitecrawler.extract.line import image_source

_PLACEHOLDER = re.compile(
    r"^$|^data:|\{\w+\}|(?:blank|placeholder|spacer|load(?:ing|er)|lazy|pixel|gr[ae]y|transparent|1x1)[^/]{0,12}$", re.I
)
_IMAGE_ADDRESS = re.compile(r"[^\s{}]+\.(?:jpe?g|png|webp|avif|gif)(?![^?#\s,@!])[^\s{}]*|(?:https?:)?//[^\s{}]+", re.I)
_NO_PAGE = re.compile(r"\s*(?:$|#(?![/!])|javascript:|mailto:|tel:)", re.I)
_TITLE_CLASS = re.compile("title|headline|subject|summary|(?<!user)(?<!author-)name", re.I)


def is_placeholder(source: str) -> bool:
    return bool(_PLACEHOLDER.search(source))


def real_source(image: LexborNode) -> str:
    """Return the address that an image has once it has loaded, as the page writes it."""
    source, attributes, parent = image_source(image), image.attributes, image.parent
    if not is_placeholder(source):
        return source
    others = [value for name, value in attributes.items() if re.search("src|lazy|orig|im(?:ag|g)|url|file", name)]
    if parent is not None and parent.tag == "picture":
        others += [each.attrs.get(name) for each in parent.css("source") for name in ("data-srcset", "srcset")]
    if (after := image.next) is not None and after.tag == "noscript":
        others += re.findall(r"""\ssrc=["']([^"']+)""", unescape(after.text()))
    found = (match[0].rstrip(",") for value in others if (match := _IMAGE_ADDRESS.match((value or "").strip())))
    return next((each for each in found if not is_placeholder(each)), source or attributes.get("src") or "")


def links_in(row: LexborNode) -> dict[str, list[LexborNode]]:
    """Return the links of a row that lead to pages, by their address. A row may lie inside its link."""
    anchors, parent = row.css("a[href]"), row.parent
    if not anchors and parent is not None and parent.tag == "a":
        anchors = [parent]
    links: dict[str, list[LexborNode]] = {}
    for anchor in anchors:
        if not _NO_PAGE.match(href := anchor.attrs.get("href") or ""):
            links.setdefault(href.strip(), []).append(anchor)
    return links


def main_links(rows: Sequence[LexborNode]) -> list[LexborNode | None]:
    """Return the link of each row to its own page: one that the other rows lack, in its title, or given twice."""
    links = [links_in(row) for row in rows]
    sharing = Counter(href for each in links for href in each)

    def main(own: dict[str, list[LexborNode]]) -> LexborNode | None:
        if len(own) < 2:
            return next((max(anchors, key=_prominence) for anchors in own.values()), None)
        ranks = {href: max(map(_prominence, anchors)) for href, anchors in own.items()}
        href = max(own, key=lambda href: (sharing[href] < 3, ranks[href][0], len(own[href]) > 1, ranks[href][1]))
        return max(own[href], key=_prominence)

    return [main(own) for own in links]


def _prominence(anchor: LexborNode) -> tuple[int, int]:
    """Return how surely a link is a title, and the length of its text."""
    parent = anchor.parent or anchor
    around = (anchor, parent, parent.parent or parent)
    if not (length := len(anchor.text(strip=True))):
        return 0, 0
    if any(each.tag in HEADING_TAGS for each in around) or anchor.css_first("h1, h2, h3, h4, h5"):
        return 2, length
    return any(_TITLE_CLASS.search(each.attrs.get("class") or "") for each in around[:2]), length
