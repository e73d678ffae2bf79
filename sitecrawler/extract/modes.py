"""A page's text in the mode that `text=` asks for, narrowed by `select=` and `exclude=`."""

from functools import cached_property

from selectolax.lexbor import LexborNode

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.hidden import find_hidden
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.nodes import outwards
from sitecrawler.extract.styles.page import PageStyles
from sitecrawler.extract.text import write_text

# The model chooses whole blocks, so it cannot take a wiki's edit link out of a heading. The others are for paper.
_NEVER_MAIN = "[class*=editsection], .printfooter, .print-only"
_SHORTEST_FALLBACK = 500  # characters; less is only a plea to turn scripts on


class PageText:
    """The blocks of one parsed page, and its text in any mode."""

    def __init__(self, dom: Dom, base: str, encoding: str, extraction: Extraction) -> None:
        self.dom, self.base, self.encoding, self.extraction = dom, base, encoding, extraction
        self.styles = PageStyles(dom, base, encoding)
        self.hidden = find_hidden(dom) | self.styles.hidden

    @cached_property
    def whole(self) -> TextLayout:
        """All that a reader can see or reveal, whatever the arguments are."""
        return self._lay_out([] if (body := self.dom.tree.body) is None else [body], self.hidden)

    @cached_property
    def visible(self) -> str:
        return write_text(self.whole.blocks)

    def chosen(self) -> tuple[str, bool]:
        """Return the text that the arguments ask for, and whether `select` matched."""
        extraction = self.extraction
        layout, is_selected = self.narrowed()
        if not (extraction.is_main or extraction.is_markdown or is_selected) and layout is self.whole:
            return self.visible, False
        blocks = layout.blocks
        if extraction.is_main and not is_selected:
            from sitecrawler.extract.maintext.choice import main_blocks  # only these modes need the model

            blocks = main_blocks(layout, self.dom, self.base, extraction.template)
        if extraction.is_markdown:
            from sitecrawler.extract.markdown import write_markdown

            return write_markdown(blocks, self.base, self.encoding), is_selected
        return write_text(blocks), is_selected

    def narrowed(self) -> tuple[TextLayout, bool]:
        """Return the blocks that `select` and `exclude` leave, and whether `select` matched."""
        fallback = self._without_scripts()
        tree, hidden = (fallback.tree, find_hidden(fallback)) if fallback else (self.dom.tree, self.hidden)
        select, exclude = self.extraction.select, self.extraction.exclude
        excluded = {element.mem_id: element for element in tree.css(exclude)} if exclude else {}
        selected = _outside(tree.css(select), hidden) if select else []
        if self.extraction.is_main and not selected:
            excluded |= {element.mem_id: element for element in tree.css(_NEVER_MAIN)}
        if not (selected or excluded or fallback):
            return self.whole, False
        roots = _outermost(selected) or tree.tags("body")[:1]
        return self._lay_out(_outside(roots, excluded), hidden | excluded), bool(selected)

    def _without_scripts(self) -> Dom | None:
        """Return what `noscript` offers, if the page is an empty shell and that is its content."""
        html = "".join([element.text() for element in self.dom.elements("noscript")])
        if len(html) < _SHORTEST_FALLBACK or len(self.visible) > _SHORTEST_FALLBACK:
            return None
        dom = Dom(html)
        text = write_text(self._lay_out(dom.tree.tags("body")[:1], find_hidden(dom)).blocks)
        return dom if len(text) > max(_SHORTEST_FALLBACK, 2 * len(self.visible)) else None

    def _lay_out(self, roots: list[LexborNode], left_out: dict[int, LexborNode]) -> TextLayout:
        return TextLayout(left_out, self.base, self.extraction.is_markdown, self.styles.with_lines).add(roots)


def _outermost(elements: list[LexborNode]) -> list[LexborNode]:
    """Return each element once, without those that lie inside another."""
    distinct = {element.mem_id: element for element in elements}
    return [element for element in distinct.values() if not _is_within(element.parent, distinct)]


def _outside(elements: list[LexborNode], others: dict[int, LexborNode]) -> list[LexborNode]:
    return [element for element in elements if not (others and _is_within(element, others))]


def _is_within(element: LexborNode | None, others: dict[int, LexborNode]) -> bool:
    return any(each.mem_id in others for each in outwards(element))
