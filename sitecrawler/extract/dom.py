"""A parsed page, with its elements sorted by tag. One walk serves links, text and scripts."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode


class Dom:
    def __init__(self, html: str) -> None:
        self.tree = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS, scripting=True)
        self._by_tag: dict[str | None, list[LexborNode]] = defaultdict(list)
        # Half of a typical page is these four, and nothing asks for them.
        for element in self.tree.css(":not(span, code, em, b)"):
            self._by_tag[element.tag].append(element)

    def elements(self, *tags: str) -> Iterator[LexborNode]:
        """Tag by tag, each in the order of the page. Elements that were since removed are included."""
        return chain.from_iterable(self._by_tag[tag] for tag in tags if tag in self._by_tag)
