"""The links in a row, and which of them leads to the row's own page."""

import re
from collections import Counter
from collections.abc import Sequence

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import HEADING_TAGS

_NO_PAGE = re.compile(r"\s*(?:$|#(?![/!])|javascript:|mailto:|tel:)", re.I)
_TITLE_CLASS = re.compile("title|headline|subject|summary|(?<!user)(?<!author-)name", re.I)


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
