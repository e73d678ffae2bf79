"""The block that is being read: its text so far, and what the elements within a line add to it."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

from ada_url import join_url
from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import CONTROL, DATED, IMAGE, Block, Box, Span, Style
from sitecrawler.extract.controls import shown_options, shows_a_state
from sitecrawler.extract.formulas import formula_text, subscript, superscript
from sitecrawler.extract.text import fold
from sitecrawler.urls.parts import folder_of

# What to do after an element's children. A handler returns None instead if the children are to be skipped.
Leave = Callable[[], object]

_PERMALINK_TEXTS = frozenset(("¶", "#", "§", "🔗", "\uf0c1"))
_CHECKBOXES = ("[ ]", "[x]")
_LONGEST_CACHED = 300

_join_cached = lru_cache(maxsize=2000)(join_url)
# While one of these holds the address, `src` is a placeholder.
_LAZY_SOURCES = ("data-src", "data-original", "data-lazy-src", "data-actualsrc", "data-lazy", "data-echo", "zoomfile")
_SOURCE_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_PIXEL_SIZES = ("0", "1", "2")


class Line:
    """Collects `parts` until `take` makes a block of them. Only if `styled` does the block get `spans`."""

    def __init__(self, base: str, styled: bool) -> None:
        self.parts: list[str] = []
        self._base, self._styled = base, styled
        self._folder = folder_of(base)
        self._spans: list[Span] = []
        self._open: dict[Style, tuple[int, LexborNode]] = {}
        self._images: list[str] = []
        self._readings: list[str] = []
        self._links: list[tuple[LexborNode, str]] = []
        self._link: LexborNode | None = None  # the one that is open
        self._link_start = self._link_end = 0  # its first part, and the part after the last link that ended
        self._flags = 0
        self._linked = self._in_controls = 0  # characters
        self._taken = 0  # blocks

    def take(self, box: Box, follows_break: bool) -> Block | None:
        """Return the block, unless it is empty. A link or a style that is open goes on in the next one."""
        parts = self.parts
        if self._link is not None:
            self._add_link(self._link, "".join(parts[self._link_start :]).strip())
            self._link_start = 0
        text = fold("".join(parts))
        block = Block(box, text, follows_break) if text or self._images else None
        if self._styled:
            self._hand_over_spans(block)
        if block is not None:
            if self._links:
                block.links, self._links = self._links, []
                block.link_length = self._linked if self._linked <= len(text) else len(text) or 1
            if self._in_controls and 2 * self._in_controls > len(text) and not text.startswith(_CHECKBOXES):
                block.flags |= CONTROL
            if self._flags:
                block.flags |= self._flags
                block.images, self._images = self._images, []
        elif self._links:
            self._links = []
        self._linked = self._in_controls = self._flags = 0
        self._taken += 1
        parts.clear()
        return block

    def _hand_over_spans(self, block: Block | None) -> None:
        for style, (start, node) in reversed(self._open.items()):
            self._spans.append((start, len(self.parts), style, node))
            self._open[style] = (0, node)
        if self._spans:
            if block is not None:
                block.parts, block.spans = self.parts[:], self._spans
            self._spans = []

    def enter_link(self, node: LexborNode) -> Leave:
        if self._link is not None or "href" not in node.attrs:
            return _nothing
        self._link, self._link_start = node, len(self.parts)
        if self._styled:
            self._open[Style.LINK] = (self._link_start, node)
        return self._leave_link

    def _leave_link(self) -> None:
        parts, start, link = self.parts, self._link_start, self._link
        text = (parts[start] if len(parts) == start + 1 else "".join(parts[start:])).strip()
        assert link is not None
        if text in _PERMALINK_TEXTS and "#" in (link.attrs.get("href") or ""):
            parts[start:] = [""] * (len(parts) - start)
        else:
            if start and text and not parts[start - 1][-1:].isspace():
                self._set_apart(link, start)
            self._add_link(link, text)
        self._link, self._link_end = None, len(parts)
        if self._styled:
            self._leave_style()

    def _set_apart(self, link: LexborNode, start: int) -> None:
        """Put a space before a link that touches another, or that is a badge after a word. A style sheet parts them."""
        parts = self.parts
        if (before := next((at for at in reversed(range(start)) if parts[at]), None)) is None:
            return
        last, first = parts[before][-1], "".join(parts[start:])[0]
        if self._links and before < self._link_end:
            is_the_same = self._links[-1][0].attributes.get("href") == link.attributes.get("href")
            is_apart = first.isupper() if is_the_same else last not in "/.-_([]" and first not in "/.,;:([)"
        else:
            is_in_a_word = (last + first).isalnum() and (last + first).isascii()
            is_apart = is_in_a_word and link.prev is None and link.parent is not None and _is_badge(link.parent)
        parts[before] += " " * is_apart

    def _add_link(self, link: LexborNode, text: str) -> None:
        self._linked += len(text) or bool(self._images)
        self._links.append((link, text))

    def enter_style(self, node: LexborNode, style: Style) -> Leave:
        if not self._styled or style in self._open:
            return _nothing
        self._open[style] = (len(self.parts), node)
        return self._leave_style

    def _leave_style(self) -> None:
        style, (start, node) = self._open.popitem()
        if len(self.parts) > start:
            self._spans.append((start, len(self.parts), style, node))

    def enter_button(self, node: LexborNode) -> Leave:
        self.parts.append(" ")
        return partial(self._leave_button, len(self.parts))

    def _leave_button(self, start: int) -> None:
        self._in_controls += len("".join(self.parts[start:]).strip())
        self.parts.append(" ")

    def add_input(self, node: LexborNode) -> None:
        attributes = node.attributes
        kind = attributes.get("type")
        if kind == "checkbox" and shows_a_state(attributes):
            self.parts.append(" ")
            self._add_span(_CHECKBOXES["checked" in attributes], Style.CHECKBOX, node)
        self._add_control(attributes.get("value") or "" if kind in ("submit", "button", "reset") else "")

    def add_select(self, node: LexborNode) -> None:
        self._add_control(", ".join(filter(None, [fold(option.text()) for option in shown_options(node)])))

    def _add_control(self, label: str) -> None:
        self._in_controls += len(label)
        self.parts.append(f" {label} " if label else " ")

    def enter_time(self, node: LexborNode) -> Leave:
        self._flags |= DATED
        self.parts.append("")  # so that the flag ends with this block even if it is empty
        return _nothing

    def enter_struck(self, node: LexborNode) -> Leave:
        """Put spaces around struck text, so that an old price and the new one do not become one number."""
        if self._last_character().isalnum():
            self.parts.append(" ")
        leave_style, after = self.enter_style(node, Style.STRUCK), node.next
        is_word_next = after is None or after.text()[:1] not in tuple(".,;:!?)")

        def leave() -> None:
            leave_style()
            self.parts.append(" " * is_word_next)

        return leave

    def add_image(self, node: LexborNode) -> None:
        attributes = node.attributes
        if "emoji" in (attributes.get("class") or "") and (emoji := attributes.get("alt")):
            self.parts.append(emoji)
        else:
            self._add_source(_source_among(attributes), Style.PICTURE, node)

    def add_media(self, node: LexborNode) -> None:
        self._add_source(media_source(node), Style.MEDIA, node)

    def _add_source(self, source: str, style: Style, node: LexborNode) -> None:
        if source and self._base:
            is_shared = len(source) < _LONGEST_CACHED and source[0] not in "?#"
            with suppress(ValueError):
                self._images.append(_join_cached(self._folder, source) if is_shared else join_url(self._base, source))
                self._flags |= IMAGE
                self._add_span("", style, node)

    def add_drawing(self, node: LexborNode) -> None:
        """Add the labels of an SVG. Most are icons, with many elements and no text, so that is tested first."""
        if node.text().strip():
            self.parts += [f" {label.text()} " for label in node.css("text, foreignObject") if _is_drawn(label)]

    def add_formula(self, node: LexborNode) -> None:
        self._add_span(formula_text(node), Style.FORMULA, node)

    def add_script(self, node: LexborNode) -> None:
        """MathJax 2 keeps a formula in a script, and draws it just before that."""
        if (node.attributes.get("type") or "").startswith("math/tex"):
            before = node.prev
            if before is None or not before.is_element_node or not before.css_matches("math"):
                self._add_span(node.text(), Style.FORMULA, node)

    def _add_span(self, text: str, style: Style, node: LexborNode) -> None:
        if self._styled:
            self._spans.append((len(self.parts), len(self.parts) + 1, style, node))
        self.parts.append(text)

    def enter_shifted(self, node: LexborNode) -> Leave:
        """Enter a superscript or a subscript, whose text is rewritten when it ends."""
        parts = self.parts
        before, start, linked, taken = self._last_character(), len(parts), self._linked, self._taken

        def leave() -> None:
            if self._taken != taken or not (text := fold(raw := "".join(parts[start:]))):
                return  # it was empty, or a new block began inside it
            is_note = self._link is not None or self._linked > linked
            text = superscript(text, before, is_note) if node.tag == "sup" else subscript(text, before)
            first = next(index for index in range(start, len(parts)) if parts[index].strip())
            after = node.next
            touches = text[-1].isalnum() and text[0] in "^_" and after is not None and after.text()[:1].isalnum()
            parts[start:] = [""] * (len(parts) - start)
            parts[first] = text + " " * (touches or raw[-1].isspace())

        return leave

    def enter_ruby(self, node: LexborNode) -> Leave:
        return self._leave_ruby

    def add_reading(self, node: LexborNode) -> None:
        self._readings.append(node.text().strip())

    def _leave_ruby(self) -> None:
        """Add the ruby annotations after the whole word, so that a search still finds the word."""
        if any(self._readings):
            is_alphabetic = self._readings[0] < "\u2e80"
            self.parts.append(f"({(' ' * is_alphabetic).join(self._readings)})")
        self._readings.clear()

    def pass_over(self, node: LexborNode) -> None:
        """Leave out the element and its children."""

    def _last_character(self) -> str:
        return next((part[-1] for part in reversed(self.parts) if part), "")


def _nothing() -> None:
    return None


def _is_badge(wrapper: LexborNode) -> bool:
    return wrapper.tag == "span" and "class" in wrapper.attributes


def image_source(image: LexborNode) -> str:
    """Return the address that the image has once it has loaded, as the page writes it. A tracking pixel has none."""
    return _source_among(image.attributes)


def _source_among(attributes: dict[str, str | None]) -> str:
    for name in _LAZY_SOURCES:
        if source := attributes.get(name):
            return source.strip()
    if attributes.get("width") in _PIXEL_SIZES and attributes.get("height") in _PIXEL_SIZES:
        return ""
    source = (attributes.get("src") or "").strip()
    if not source or source.startswith("data:"):
        for name in _SOURCE_SETS:
            if candidates := (attributes.get(name) or "").split():
                return candidates[0].rstrip(",")
    return source


def media_source(player: LexborNode) -> str:
    source = player.css_first("[src]")
    return "" if source is None else (source.attrs.get("src") or "").strip()


def _is_drawn(label: LexborNode) -> bool:
    """In SVG a `switch` shows only its first child; the others say the same in simpler ways."""
    parent = label.parent
    return parent is None or parent.tag != "switch" or next(parent.iter()).mem_id == label.mem_id
