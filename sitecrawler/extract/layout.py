"""The walk that turns a parsed page, or some of its elements, into blocks. It leaves the tree as it is."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, cached_property, partial
from itertools import groupby
from typing import Any

from selectolax.lexbor import LexborNode

from sitecrawler.extract import preformatted
from sitecrawler.extract.blocks import CODE, TAB_LIST, Block, Box, Style
from sitecrawler.extract.dom import COMMENT_ID, tag_id
from sitecrawler.extract.line import Leave, Line
from sitecrawler.extract.numbering import number_items
from sitecrawler.extract.tables import rows_of
from sitecrawler.extract.tabs import tabs_with_panels
from sitecrawler.extract.text import plain

_UNSEEN_TAGS = "style template noscript iframe noembed noframes datalist canvas title rp head".split()
_BOX_TAGS = (
    "address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav optgroup option p search section summary "
    "tbody td textarea tfoot th thead tr ul"
).split()
_STYLES = {
    **dict.fromkeys(("b", "strong"), Style.STRONG),
    **dict.fromkeys(("i", "em"), Style.EMPHASIS),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), Style.MONOSPACE),
}
_MAY_TOUCH = frozenset(map(tag_id, "a span b strong i em small time ins cite abbr font".split()))
_LAST_STANDARD_TAG = 1000  # a custom element's id is far larger

_SETS_APART = re.compile(r"line-through|display\s*:\s*(?:block|flex)", re.I)
_FIRST_UNSPACED = "\u2e80"  # from here on, scripts put no spaces between words


class TextLayout:
    """Lays out elements as `blocks`.

    `left_out` has the elements to pass over, by their `mem_id`. With `styled`, blocks also say where their
    links and styles are, which changes no block's text. `with_lines` has the text nodes whose line breaks show,
    and the elements to read as `pre`.
    """

    def __init__(
        self, left_out: Mapping[int, LexborNode], base: str, styled: bool = False, with_lines: Collection[int] = ()
    ) -> None:
        self._with_lines = with_lines
        self.blocks: list[Block] = []
        self.boxes: list[Box] = []  # parents come before their children; the inside of a table of data is left out
        self.styled = styled
        self._left_out, self._line = left_out, Line(base, styled)
        self._breaks = 0  # `<br>` elements since the last block
        # For boxes that are still to come, by their `mem_id`: an item's number, or a panel's tab.
        self._labels: dict[int, str | LexborNode] = {}
        self._box: Box  # the innermost one that is open

    def add(self, roots: Iterable[LexborNode]) -> "TextLayout":
        """Lay out each element, even if it is itself left out."""
        for table, group in groupby(roots, key=_table_of_rows):
            for together in [list(group)] if table else [[root] for root in group]:
                self._add_together(together, bool(table))
        return self

    def _add_together(self, roots: list[LexborNode], are_rows: bool) -> None:
        self._box = outer = Box(roots[0], "table" if are_rows else "", None, len(self.blocks))
        self.boxes.append(outer)
        first_inside = len(self.boxes)
        for root in roots:
            if root.parent is not None and root.parent.tag == "pre":
                self._add_code(root)
            else:
                self._walk(root)
        self._end_block()
        for tab in self._labels.values():
            if not isinstance(tab, str):  # its panel is left out
                self._add_tab(tab)
        self._labels.clear()
        if are_rows:
            self._leave_table(first_inside)
        outer.end = len(self.blocks)

    def _walk(self, root: LexborNode) -> None:
        # This loop runs for every node of every page, so it makes few calls. It has a stack of its own,
        # since pages nest without limit.
        line, left_out, labels, with_lines = self._line, self._left_out, self._labels, self._with_lines
        parts, take, blocks, boxes = line.parts, line.take, self.blocks, self.boxes
        handlers = _handlers(self.styled)
        stack: list[tuple[LexborNode, Any]] = []
        node: LexborNode | None = root
        closed: Any = None  # the element that ended just before `node`
        leave: Any  # the element's box, or else what to call when it ends
        while True:
            if node is None:
                closed, leave = stack.pop()
                if leave is self._box:
                    if parts and (block := take(leave, self._breaks == 1)) is not None:
                        blocks.append(block)
                    leave.end, self._box, self._breaks = len(blocks), leave.parent or leave, 0
                elif leave is not None:
                    leave()
                if not stack:
                    return
                node = closed.next
            elif (text := node.text_content) is not None:
                if with_lines and node.mem_id in with_lines:
                    *lines, text = text.split("\n")
                    for each in lines:
                        parts.append(each)
                        self._add_break(node)
                if parts or not text.isspace():
                    parts.append(text)
                node, closed = node.next, None
            elif left_out and node.mem_id in left_out and stack:
                node = node.next
            elif with_lines and node.mem_id in with_lines:
                self._add_code(node)
                if not stack:
                    return
                node = node.next
            else:
                tag = node.tag_id
                handler: Any = handlers.get(tag)
                if handler.__class__ is str:
                    if parts:
                        self._end_block()
                    leave = self._box = box = Box(node, handler, self._box, len(blocks))
                    boxes.append(box)
                    self._breaks = 0
                    if labels and node.mem_id in labels:
                        self._add_label(node.mem_id)
                    if box.flags & TAB_LIST and self._hold_tabs(node):
                        stack.append((node, box))
                        node = None
                        continue
                else:
                    touches = closed is not None and parts and (tag in _MAY_TOUCH or tag > _LAST_STANDARD_TAG)
                    if touches and _are_separate_words(closed, node, parts[-1]):
                        parts.append(" ")
                    if handler is None:
                        leave = None
                    elif (leave := handler[0](self if handler[1] else line, node)) is None:
                        if not stack:
                            return
                        node = node.next
                        continue
                stack.append((node, leave))
                node, closed = node.first_child, None

    def _end_block(self) -> None:
        if (block := self._line.take(self._box, self._breaks == 1)) is not None:
            self.blocks.append(block)
            self._breaks = 0

    def _enter_box(self, node: LexborNode, tag: str) -> Box:
        if self._line.parts:
            self._end_block()
        self._box = box = Box(node, tag, self._box, len(self.blocks))
        self.boxes.append(box)
        self._breaks = 0
        return box

    def _leave_box(self) -> None:
        box: Any = self._box
        self._end_block()
        box.end, self._box, self._breaks = len(self.blocks), box.parent, 0

    def _hold_tabs(self, tab_list: LexborNode) -> bool:
        """Keep each tab for the top of its panel. Return False if the tabs must stay where they are."""
        pairs = tabs_with_panels(tab_list)
        if not pairs or any(element.mem_id in self._left_out for pair in pairs for element in pair):
            return False
        if any(panel.mem_id in self._labels for _, panel in pairs):
            return False
        self._labels.update({panel.mem_id: tab for tab, panel in pairs})
        return True

    def _add_label(self, element: int) -> None:
        if isinstance(label := self._labels.pop(element), str):
            self._box.marker, self._box.is_numbered = label, True
        else:
            self._add_tab(label)

    def _add_tab(self, tab: LexborNode) -> None:
        """A tab names its panel as a `summary` names its `details`, so it is laid out as one."""
        self._enter_box(tab, "summary")
        self._line.parts += [f" {block.text}" for block in TextLayout(self._left_out, "").add([tab]).blocks]
        self._leave_box()

    def _enter_ordered_list(self, node: LexborNode) -> Leave:
        self._labels.update(number_items(self._enter_box(node, "ol")))
        return self._leave_box

    def _enter_table(self, node: LexborNode) -> Leave | None:
        if preformatted.is_listing(node):
            self._add_code(node)
            return None
        self._enter_box(node, "table")
        return partial(self._leave_table, len(self.boxes))

    def _leave_table(self, first_inside: int) -> None:
        if (rows := rows_of(self._box, self.boxes[first_inside:], self.blocks)) is not None:
            self.blocks[self._box.start :] = rows
            del self.boxes[first_inside:]
        self._leave_box()

    def _add_code(self, node: LexborNode) -> None:
        box = self._enter_box(node, "pre")
        text, linked = preformatted.code_text(node, self._left_out, self._around_left_out)
        if text := plain(text).rstrip():
            last = self.blocks[-1] if self.blocks else None
            if last and last.flags & CODE and preformatted.numbers_the_lines(last.text, text):
                last.text, last.link_length = "", 0
            block = Block(box, text)
            block.flags |= CODE
            block.link_length = min(linked, len(text))
            self.blocks.append(block)
        self._leave_box()

    @cached_property
    def _around_left_out(self) -> set[int]:
        return preformatted.ancestors_of(list(self._left_out.values()))

    def _add_break(self, node: LexborNode) -> None:
        self._end_block()
        self._breaks += 1


def _table_of_rows(element: LexborNode) -> int | None:
    """Return the parent's `mem_id` for a row or a group of rows. Selected without their table, they still form one."""
    return element.parent.mem_id if element.parent and element.tag in ("tr", "tbody", "thead", "tfoot") else None


@cache
def _handlers(styled: bool) -> dict[int, Any]:
    """Return for each tag ID the tag's name if it is a plain box, or else `(method, whether it is TextLayout's)`.

    The other methods are `Line`'s. An element that is not listed adds only its children.
    """
    of_layout: dict[str, Callable[[TextLayout, LexborNode], Leave | None]] = {
        **dict.fromkeys(("pre", "xmp", "listing", "plaintext"), TextLayout._add_code),
        "br": TextLayout._add_break,
        "ol": TextLayout._enter_ordered_list,
        "table": TextLayout._enter_table,
    }
    of_line: dict[str, Callable[[Line, LexborNode], Leave | None]] = {
        **dict.fromkeys(_UNSEEN_TAGS, Line.pass_over),
        **{tag: partial(Line.enter_style, style=style) for tag, style in _STYLES.items() if styled},
        **dict.fromkeys(("sup", "sub"), Line.enter_shifted),
        **dict.fromkeys(("del", "s", "strike"), Line.enter_struck),
        **dict.fromkeys(("button", "label"), Line.enter_button),
        **dict.fromkeys(("audio", "video", "embed"), Line.add_media),
        "a": Line.enter_link,
        "img": Line.add_image,
        "input": Line.add_input,
        "math": Line.add_formula,
        "rt": Line.add_reading,
        "ruby": Line.enter_ruby,
        "script": Line.add_script,
        "select": Line.add_select,
        "svg": Line.add_drawing,
        "time": Line.enter_time,
    }
    return {
        COMMENT_ID: (Line.pass_over, False),
        **{tag_id(tag): tag for tag in _BOX_TAGS},
        **{tag_id(tag): (method, True) for tag, method in of_layout.items()},
        **{tag_id(tag): (method, False) for tag, method in of_line.items()},
    }


def _are_separate_words(left: LexborNode, right: LexborNode, before: str) -> bool:
    """Whether two elements with no space between them are shown apart, presumably by a style sheet.

    Editors also split a word or a number over several elements, but those elements are alike.
    `before` is the text that ends the left one.
    """
    last = before[-1:]
    if not (last.isalnum() or last in ":%") or not (first := right.text()[:1]):
        return False
    if not (first.isalnum() or first in "$€£¥"):
        return False
    ours, theirs = left.attributes, right.attributes
    if "-" in (right.tag or "") or _SETS_APART.search(f"{ours.get('style')} {theirs.get('style')}"):
        return True
    if last >= _FIRST_UNSPACED or first >= _FIRST_UNSPACED or (len(before) == 1 and before.isalpha()):
        return False  # a single letter is an initial or a shortcut key
    if last.isalpha() and first.isalpha():
        return last.islower() and first.isupper()
    # An editor's spans carry a style or a language, and a counter has one for each digit.
    is_plain = left.tag == "span" and len(before) > 1 and "style" not in ours and "lang" not in ours
    return is_plain or ours.get("class") != theirs.get("class")
