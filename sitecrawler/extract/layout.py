"""The walk that turns a parsed page, or some of its elements, into blocks. It leaves the tree as it is."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache, partial
from itertools import groupby
from typing import Any

from ada_url import join_url
from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.extract import formulas, preformatted
from sitecrawler.extract.blocks import CODE, CONTROL, IMAGE, Block, Box, Style
from sitecrawler.extract.inline import are_separate_words, image_source, media_source, number_items
from sitecrawler.extract.tables import rows_of
from sitecrawler.extract.text import fold, plain

_UNSEEN_TAGS = "style template noscript iframe noembed noframes datalist canvas title rp head".split()
_BOX_TAGS = (
    "address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend main menu nav optgroup option p search section summary "
    "tbody textarea tfoot thead tr ul"
).split()
_MARKDOWN_STYLES = {
    **dict.fromkeys(("b", "strong"), Style.STRONG),
    **dict.fromkeys(("i", "em"), Style.EMPHASIS),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), Style.MONOSPACE),
}
_PERMALINK_SIGNS = frozenset(("¶", "#", "§", "🔗", "\uf0c1", "\u200b"))
_LONGEST_CACHED = 300

# What to do on reaching an element. It returns None to pass over the children, or what to do after them.
_Leave = Callable[[], object]
_Enter = Callable[["Layout", LexborNode, Any], _Leave | None]


class Layout:
    """Lays out elements as `blocks`.

    `left_out` has the elements to pass over, by their `mem_id`. Only with `styled` are bold, italic and
    monospaced text recorded, which changes no block's text.
    """

    def __init__(self, left_out: Mapping[int, LexborNode], base: str, styled: bool = False) -> None:
        self.blocks: list[Block] = []
        self.boxes: list[Box] = []  # parents come before their children; the inside of a table of data is left out
        self._left_out, self._base, self._handlers = left_out, base, _handlers(styled)
        self._parts: list[str] = []  # of the block that is being read
        self._spans: list[tuple[int, int, Style, LexborNode]] = []
        self._open: dict[Style, tuple[int, LexborNode]] = {}
        self._images: list[str] = []
        self._breaks = 0  # `<br>` elements since the last block
        self._markers: dict[int, str] = {}
        self._tables: list[tuple[int, list[Box]]] = []  # for each open table, its place in `boxes`, and its cells
        self._readings: list[str] = []
        self._box: Box

    def add(self, roots: Iterable[LexborNode]) -> "Layout":
        """Lay out each element, even if it is itself left out."""
        for table, group in groupby(roots, key=_table_of_rows):
            for together in [list(group)] if table else [[root] for root in group]:
                self._add_together(together, bool(table))
        return self

    def _add_together(self, roots: list[LexborNode], are_rows: bool) -> None:
        self._box = outer = Box(roots[0], "table" if are_rows else "", None, len(self.blocks))
        self.boxes.append(outer)
        if are_rows:
            self._tables.append((len(self.boxes), []))
        for root in roots:
            if root.parent is not None and root.parent.tag == "pre":
                self._add_code(root, "pre")
            else:
                self._walk(root)
        self._end_block()
        if are_rows:
            self._leave_table()
        outer.end = len(self.blocks)

    def _walk(self, root: LexborNode) -> None:
        # This loop runs for every node of every page. It has its own stack, since pages nest without limit.
        parts, left_out, handler_of = self._parts, self._left_out, self._handlers.get
        stack: list[tuple[LexborNode, _Leave | None]] = []
        node: LexborNode | None = root
        closed = None  # the element that ended just before `node`
        while True:
            if node is None:
                closed, leave = stack.pop()
                if leave:
                    leave()
                if not stack:
                    return
                node = closed.next
            elif (tag := node.tag_id) == _TEXT:
                text: Any = node.text_content
                if parts or not text.isspace():
                    parts.append(text)
                node, closed = node.next, None
            elif left_out and stack and node.mem_id in left_out:
                node = node.next
            else:
                handler = handler_of(tag)
                if closed and parts and tag in _MAY_TOUCH and are_separate_words(closed, node, parts[-1]):
                    parts.append(" ")
                leave = handler and handler[0](self, node, handler[1])
                if leave or not handler:
                    stack.append((node, leave))
                    node, closed = node.first_child, None
                elif stack:
                    node = node.next
                else:
                    return

    def _end_block(self) -> None:
        parts, spans = self._parts, self._spans
        if self._open:
            for style, (start, node) in reversed(self._open.items()):
                spans.append((start, len(parts), style, node))
                self._open[style] = (0, node)
        text = fold("".join(parts))
        if text or self._images:
            block = Block(self._box, text, self._breaks == 1)
            self.blocks.append(block)
            self._breaks = 0
            if spans:
                self._apply_spans(block)
        parts.clear()
        spans.clear()

    def _apply_spans(self, block: Block) -> None:
        block.parts, block.spans = parts, spans = self._parts[:], self._spans[:]
        linked = controls = 0
        for start, end, style, _ in spans:
            if style is _LINK:
                linked += len("".join(parts[start:end]).strip()) or not block.text
            elif style is _BUTTON:
                controls += len("".join(parts[start:end]).strip())
        block.link_length = min(linked, len(block.text) or 1)
        if 2 * controls > len(block.text):
            block.flags |= CONTROL
        if self._images:
            block.images, self._images = self._images, []
            block.flags |= IMAGE

    def _enter_box(self, node: LexborNode, tag: str) -> _Leave:
        if self._parts:
            self._end_block()
        self._box = box = Box(node, tag, self._box, len(self.blocks))
        self.boxes.append(box)
        self._breaks = 0
        return self._leave_box

    def _leave_box(self) -> None:
        if self._parts:
            self._end_block()
        box: Any = self._box
        box.end, self._box, self._breaks = len(self.blocks), box.parent, 0

    def _enter_list(self, node: LexborNode, tag: str) -> _Leave:
        leave = self._enter_box(node, tag)
        self._markers.update(number_items(self._box))
        return leave

    def _enter_item(self, node: LexborNode, tag: str) -> _Leave:
        leave = self._enter_box(node, tag)
        if self._markers:
            self._box.marker = self._markers.pop(node.mem_id, "")
        return leave

    def _enter_table(self, node: LexborNode, tag: str) -> _Leave | None:
        if preformatted.is_listing(node):
            self._add_code(node, "pre")
            return None
        self._enter_box(node, tag)
        self._tables.append((len(self.boxes), []))
        return self._leave_table

    def _enter_cell(self, node: LexborNode, tag: str) -> _Leave:
        leave = self._enter_box(node, tag)
        if self._tables:
            self._tables[-1][1].append(self._box)
        return leave

    def _leave_table(self) -> None:
        table, (inner_boxes, cells) = self._box, self._tables.pop()
        if (rows := rows_of(table, cells, self.blocks)) is not None:
            self.blocks[table.start :] = rows
            del self.boxes[inner_boxes:]
        self._leave_box()

    def _add_code(self, node: LexborNode, tag: str) -> None:
        self._enter_box(node, tag)
        text, linked = preformatted.code_text(node, self._left_out, self._around_left_out)
        if text := plain(text).rstrip():
            last = self.blocks[-1] if self.blocks else None
            if last and last.flags & CODE and preformatted.numbers_the_lines(last.text, text):
                last.text = ""
            block = Block(self._box, text)
            block.flags |= CODE
            block.link_length = min(linked, len(text))
            self.blocks.append(block)
        self._leave_box()

    @cached_property
    def _around_left_out(self) -> set[int]:
        return preformatted.ancestors_of(list(self._left_out.values()))

    def _add_break(self, node: LexborNode, _: None) -> None:
        self._end_block()
        self._breaks += 1

    def _enter_style(self, node: LexborNode, style: Style) -> _Leave:
        if style in self._open:
            return _nothing
        self._open[style] = (len(self._parts), node)
        return self._leave_style

    def _leave_style(self) -> None:
        style, (start, node) = self._open.popitem()
        if len(self._parts) > start:
            self._spans.append((start, len(self._parts), style, node))

    def _enter_link(self, node: LexborNode, _: None) -> _Leave | None:
        href = node.attrs.get("href")
        if href is None:
            return _nothing
        if href[:1] == "#" and node.text() in _PERMALINK_SIGNS:
            return None
        return self._enter_style(node, _LINK)

    def _enter_apart(self, node: LexborNode, style: Style) -> _Leave:
        """Enter an element that is drawn apart from the words around it."""
        self._parts.append(" ")
        leave_style = self._enter_style(node, style)
        return partial(self._leave_apart, leave_style)

    def _leave_apart(self, leave_style: _Leave) -> None:
        leave_style()
        self._parts.append(" ")

    def _enter_struck(self, node: LexborNode, style: Style) -> _Leave:
        if self._last_character().isalnum():
            self._parts.append(" ")
        leave_style, after = self._enter_style(node, style), node.next
        if after is not None and after.text()[:1] not in ".,;:!?)":
            return partial(self._leave_apart, leave_style)
        return leave_style

    def _add_input(self, node: LexborNode, _: None) -> None:
        attributes = node.attrs
        self._parts.append(" ")
        if attributes.get("type") in ("submit", "button", "reset"):
            self._add_span(f"{attributes.get('value') or ''} ", _BUTTON, node)

    def _add_image(self, node: LexborNode, _: None) -> None:
        self._add_source(image_source(node), Style.PICTURE, node)

    def _add_media(self, node: LexborNode, _: None) -> None:
        self._add_source(media_source(node), Style.MEDIA, node)

    def _add_source(self, source: str, style: Style, node: LexborNode) -> None:
        if source:
            with suppress(ValueError):
                is_short = len(source) < _LONGEST_CACHED
                self._images.append(_join_cached(self._base, source) if is_short else join_url(self._base, source))
                self._add_span("", style, node)

    def _add_drawing(self, node: LexborNode, _: None) -> None:
        """Most drawings are icons, with many elements and no text."""
        if node.text().strip():
            self._parts += [f" {label.text()} " for label in node.css("text, foreignObject") if _is_drawn(label)]

    def _add_formula(self, node: LexborNode, _: None) -> None:
        self._add_span(formulas.formula_text(node), Style.FORMULA, node)

    def _add_script(self, node: LexborNode, _: None) -> None:
        """MathJax 2 keeps a formula in a script, and draws it just before that."""
        if (node.attrs.get("type") or "").startswith("math/tex"):
            before = node.prev
            if before is None or not before.is_element_node or not before.css_matches("math"):
                self._add_span(node.text(), Style.FORMULA, node)

    def _add_span(self, text: str, style: Style, node: LexborNode) -> None:
        self._spans.append((len(self._parts), len(self._parts) + 1, style, node))
        self._parts.append(text)

    def _enter_shifted(self, node: LexborNode, tag: str) -> _Leave:
        """Enter a superscript or a subscript, whose text is rewritten when it ends."""
        parts, before, start, count = self._parts, self._last_character(), len(self._parts), len(self.blocks)
        spans = len(self._spans)

        def leave() -> None:
            if len(self.blocks) != count or not (text := fold(raw := "".join(parts[start:]))):
                return
            is_note = _LINK in self._open or any(span[2] is _LINK for span in self._spans[spans:])
            text = formulas.superscript(text, before, is_note) if tag == "sup" else formulas.subscript(text, before)
            first = next(index for index in range(start, len(parts)) if parts[index].strip())
            parts[start:] = [""] * (len(parts) - start)
            after = node.next
            touches = text[-1].isalnum() and text[0] in "^_" and after is not None and after.text()[:1].isalnum()
            parts[first] = text + " " * (touches or raw[-1].isspace())

        return leave

    def _enter_ruby(self, node: LexborNode, _: None) -> _Leave:
        return self._leave_ruby

    def _add_reading(self, node: LexborNode, _: None) -> None:
        self._readings.append(node.text().strip())

    def _leave_ruby(self) -> None:
        """The readings follow the whole word, so that a search still finds it."""
        if any(self._readings):
            self._parts.append(f"({(' ' if self._readings[0] < chr(0x2E80) else '').join(self._readings)})")
        self._readings.clear()

    def _pass_over(self, node: LexborNode, _: None) -> None:
        return None

    def _last_character(self) -> str:
        return next((part[-1] for part in reversed(self._parts) if part), "")


def _nothing() -> None:
    return None


def _table_of_rows(element: LexborNode) -> int | None:
    """Rows that are laid out without their table still make one. Return what tells it from the next."""
    return element.parent.mem_id if element.parent and element.tag in ("tr", "tbody", "thead", "tfoot") else None


def _is_drawn(label: LexborNode) -> bool:
    """A `switch` shows only its first child; the others say the same in simpler ways."""
    parent = label.parent
    return parent is None or parent.tag != "switch" or next(parent.iter()).mem_id == label.mem_id


def _tag_id(tag: str) -> int:
    return _EMPTY_PAGE.create_node(tag).tag_id


@cache
def _handlers(styled: bool) -> dict[int, tuple[_Enter, Any]]:
    """What to call for each tag, and with what. Any other element adds only its children."""
    by_tag: dict[str, tuple[_Enter, Any]] = {
        **dict.fromkeys(_UNSEEN_TAGS, (Layout._pass_over, None)),
        **{tag: (Layout._enter_box, tag) for tag in _BOX_TAGS},
        **{tag: (Layout._enter_cell, tag) for tag in ("td", "th")},
        **dict.fromkeys(("pre", "xmp", "listing", "plaintext"), (Layout._add_code, "pre")),
        **{tag: (Layout._enter_shifted, tag) for tag in ("sup", "sub")},
        **{tag: (Layout._enter_style, style) for tag, style in _MARKDOWN_STYLES.items() if styled},
        **dict.fromkeys(("del", "s", "strike"), (Layout._enter_struck, Style.STRUCK)),
        **dict.fromkeys(("button", "label"), (Layout._enter_apart, Style.BUTTON)),
        "svg": (Layout._add_drawing, None),
        **dict.fromkeys(("audio", "video", "embed"), (Layout._add_media, None)),
        "a": (Layout._enter_link, None),
        "br": (Layout._add_break, None),
        "img": (Layout._add_image, None),
        "input": (Layout._add_input, None),
        "li": (Layout._enter_item, "li"),
        "math": (Layout._add_formula, None),
        "ol": (Layout._enter_list, "ol"),
        "rt": (Layout._add_reading, None),
        "ruby": (Layout._enter_ruby, None),
        "script": (Layout._add_script, None),
        "table": (Layout._enter_table, "table"),
    }
    return {_tag_id(tag): handler for tag, handler in by_tag.items()} | {_COMMENT: (Layout._pass_over, None)}


_join_cached = lru_cache(maxsize=2000)(join_url)
_EMPTY_PAGE = LexborHTMLParser("")
_TEXT, _COMMENT = 2, 4  # lexbor's ids for these nodes
_MAY_TOUCH = frozenset(map(_tag_id, "a span b strong i em small time ins cite abbr font".split()))
_LINK, _BUTTON = Style.LINK, Style.BUTTON
