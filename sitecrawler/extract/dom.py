"""A parsed page, with its elements sorted by tag. One parse serves links, text, fields and scripts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

COMMENT_ID = 4  # the `tag_id` of a comment

_BARE_PSEUDO_CLASS = re.compile(r"""("[^"]*"|'[^']*'|\[[^\]"']*\])|(?<![^\s,>+~(])(?=:(?:is|where|not|has)\()""")
_EMPTY_PAGE = LexborHTMLParser("")


class Dom:
    def __init__(self, html: str, sheets: Mapping[int, bytes | None] | None = None) -> None:
        self.sheets = sheets or {}  # those that it may link to; see `styles.linked`
        self.tree = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS, scripting=True)
        self._by_tag: dict[int, list[LexborNode]] = defaultdict(list)
        by_tag = self._by_tag
        for element in self.tree.root.traverse() if self.tree.root else ():
            by_tag[element.tag_id].append(element)

    def elements(self, *tags: str) -> Iterator[LexborNode]:
        """Return the elements with these standard tags: tag by tag, each in the order of the page."""
        return chain.from_iterable(map(self._by_tag.__getitem__, map(tag_id, tags)))


def for_lexbor(selector: str) -> str:
    """Return the same CSS in a form that lexbor gets right: it tries `:is(ul) a` only on a link's parent."""
    return _BARE_PSEUDO_CLASS.sub(lambda match: match[1] or "*", selector)


@cache
def tag_id(tag: str) -> int:
    """Return lexbor's number for a tag of HTML, which is quicker to compare than its name."""
    return _EMPTY_PAGE.create_node(tag).tag_id
