"""A page's text as the user asked for it: which blocks, written how."""

from functools import cached_property
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.hidden import find_hidden
from sitecrawler.extract.layout import Layout
from sitecrawler.extract.text import main_text, write_text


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
        extraction, tree = self._extraction, self._dom.tree
        excluded = {element.mem_id: element for element in tree.css(extraction.exclude)} if extraction.exclude else {}
        selected = _outside(tree.css(extraction.select), self.hidden) if extraction.select else []
        if selected or excluded:
            roots = _outermost(selected) or self._body
            layout = self._lay_out(_outside(roots, excluded), self.hidden | excluded)
        elif extraction.is_main or extraction.is_markdown:
            layout = self.whole
        else:
            return Text(self.visible, False)
        blocks = layout.blocks
        if extraction.text == "main" and not selected:
            return Text(main_text(tree.html or "", self._base) or self.visible, False)
        if extraction.is_markdown:
            from sitecrawler.extract.markdown import write_markdown

            return Text(write_markdown(blocks, self._base, self._encoding), bool(selected))
        return Text(write_text(blocks), bool(selected))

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
