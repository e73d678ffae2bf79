"""A page's text as the user asked for it: which blocks, written how."""

from functools import cached_property
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.hidden import find_hidden
from sitecrawler.extract.layout import Layout
from sitecrawler.extract.text import write_text

# The model chooses whole blocks, so it cannot take a wiki's edit link out of a heading. The others are for paper.
_NEVER_MAIN = "[class*=editsection], .printfooter, .print-only"
_SHORTEST_FALLBACK = 500  # characters; less is only a plea to turn scripts on


class Text(NamedTuple):
    text: str
    select_matched: bool


class PageText:
    """The blocks of one parsed page, and its text in any mode."""

    def __init__(self, dom: Dom, base: str, encoding: str, extraction: Extraction) -> None:
        self._dom, self._base, self._encoding, self._extraction = dom, base, encoding, extraction
        self.hidden = find_hidden(dom)
        self._body = [] if dom.tree.body is None else [dom.tree.body]

    @cached_property
    def whole(self) -> Layout:
        """All that a reader can see or reveal, whatever the arguments are."""
        return self._lay_out(self._body, self.hidden)

    @cached_property
    def visible(self) -> str:
        return write_text(self.whole.blocks)

    def chosen(self) -> Text:
        extraction = self._extraction
        layout, is_selected = self.narrowed()
        if not (extraction.is_main or extraction.is_markdown or is_selected) and layout is self.whole:
            return Text(self.visible, False)
        blocks = layout.blocks
        if extraction.is_main and not is_selected:
            from sitecrawler.extract.maintext.choice import main_blocks

            blocks = main_blocks(layout, self._dom, self._base, extraction.template)
        if extraction.is_markdown:
            from sitecrawler.extract.markdown import write_markdown

            return Text(write_markdown(blocks, self._base, self._encoding), is_selected)
        return Text(write_text(blocks), is_selected)

    def narrowed(self) -> tuple[Layout, bool]:
        """Return the blocks that `select` and `exclude` leave, and whether `select` matched."""
        fallback = self._without_scripts()
        tree, hidden = (fallback.tree, find_hidden(fallback)) if fallback else (self._dom.tree, self.hidden)
        select, exclude = self._extraction.select, self._extraction.exclude
        excluded = {element.mem_id: element for element in tree.css(exclude)} if exclude else {}
        selected = _outside(tree.css(select), hidden) if select else []
        if self._extraction.is_main and not selected:
            excluded |= {element.mem_id: element for element in tree.css(_NEVER_MAIN)}
        if not (selected or excluded or fallback):
            return self.whole, False
        roots = _outermost(selected) or tree.tags("body")[:1]
        return self._lay_out(_outside(roots, excluded), hidden | excluded), bool(selected)

    def _without_scripts(self) -> Dom | None:
        """Return what `noscript` offers, if the page is an empty shell and that is its content."""
        html = "".join([element.text() for element in self._dom.elements("noscript")])
        if len(html) < _SHORTEST_FALLBACK or len(self.visible) > _SHORTEST_FALLBACK:
            return None
        dom = Dom(html)
        text = write_text(self._lay_out(dom.tree.tags("body")[:1], find_hidden(dom)).blocks)
        return dom if len(text) > max(_SHORTEST_FALLBACK, 2 * len(self.visible)) else None

    def _lay_out(self, roots: list[LexborNode], left_out: dict[int, LexborNode]) -> Layout:
        return Layout(left_out, self._base, styled=self._extraction.is_markdown).add(roots)


def _outermost(elements: list[LexborNode]) -> list[LexborNode]:
    """Return each element once, without those that lie inside another."""
    distinct = {element.mem_id: element for element in elements}
    return [element for element in distinct.values() if not _is_within(element.parent, distinct)]


def _outside(elements: list[LexborNode], others: dict[int, LexborNode]) -> list[LexborNode]:
    return [element for element in elements if not (others and _is_within(element, others))]


def _is_within(element: LexborNode | None, others: dict[int, LexborNode]) -> bool:
    while element is not None and element.mem_id not in others:
        element = element.parent
    return element is not None
