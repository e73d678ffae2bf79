"""Whether something besides CSS may show an element that a style hides, or whether its text counts all the same.

Scripts in other files are not read, and they can show any element. So on a page that has some, only what has the
shape of junk is left out.
"""

import re
from functools import cached_property, lru_cache
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import HEADING_TAGS
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.hidden import PANEL_NAME, Controls
from sitecrawler.extract.nodes import outwards, siblings
from sitecrawler.extract.styles.rules import Effect

# The classes and IDs of things that are there to be shown, and of the states that scripts switch.
_SHOWN_NAME = re.compile(
    rf"{PANEL_NAME.pattern}|modal|dialog|pop-?(?:up|over)|tooltip|lightbox|drawer|carousel|slider|swiper|fade|anim|reveal"
    r"|(?:foot|side|end)note|translat|solution|cloak|(?<![a-z])(?:(?:no-?)?js|closed|inactive|folded|hint|tips?)(?![a-z])",
    re.I,
)
_SWITCHED_NAME = re.compile(r"hid(?:e|den)|none|invisible|(?<![a-z])(?:dn|off|undis)(?![a-z])|note|detail|\[", re.I)
_SCREEN_READER_NAME = re.compile(r"\bsr\b|reader|visually|a11y|access|assistive|off-?screen|skip|aural|blind", re.I)
_MAY_SHOW = re.compile(r"style|class|show|toggle|slide|fade|css|attr|html|element|write|import|eval|\$", re.I)
_WORD = re.compile(r"[\w-]+")
_HANDLERS = [f"on{event}" for event in "click dblclick mousedown mouseover mouseenter focus change submit load".split()]
_CONTROLS = "button, input, select, [onclick], [role=button], a[href='#'], a[href^=javascript i], a:not([href], [name])"
_INLINE_TAGS = frozenset("span font i b u s em strong small a br".split())
_LONGEST_LABEL = 60
_LONGEST_DECOY = 200
_SHORTEST_PROSE = 30
_MOST_SIBLINGS = 10


@lru_cache(maxsize=4000)  # the search is slow, and a site's pages share their names
def is_made_to_be_shown(names: str) -> bool:
    return bool(_SHOWN_NAME.search(names))


def may_be_switched(names: str) -> bool:
    """Whether a script may add or remove one of a selector's names, as it would the class `hidden`."""
    return bool(_SWITCHED_NAME.search(names))


class Reveals:
    def __init__(self, dom: Dom, *, has_all_sheets: bool) -> None:
        self._dom = dom
        self._has_all_sheets = has_all_sheets
        self._controls = Controls(dom)
        self._sizes: dict[int, int] = {}
        self._with_controls: dict[int, bool] = {}

    def keeps(self, element: LexborNode, effect: Effect, rule_names: str) -> bool:
        """Whether the text stays, although a rule with these names hides its element."""
        if element.tag in ("html", "body", "main", "dialog", "option"):
            return True
        if (self.is_unpredictable and not self._is_like_junk(element, effect)) or not (size := self._size_of(element)):
            return True
        attributes = element.attributes
        names = f"{rule_names} {attributes.get('id') or ''} {attributes.get('class') or ''}"
        if is_made_to_be_shown(names) or (effect is not Effect.DISPLAY and self._is_label(element, effect, names)):
            return True
        if self._controls.reveal(element) or not self.script_words.isdisjoint(_WORD.findall(names)):
            return True
        is_whole_page = 10 * size > 9 * self._size_of(self._dom.tree.body or element)
        return is_whole_page or element.css_first("main, [role=main], math") is not None or self._has_the_title(element)

    def _is_label(self, element: LexborNode, effect: Effect, names: str) -> bool:
        """Whether a picture or an icon stands for the text, a screen reader says it, or it shows all the same."""
        size, parent = self._size_of(element), element.parent
        if effect is Effect.FONT_SIZE and any(child.is_element_node for child in element.iter()):
            return True  # that only closes the gaps between its children
        if effect is Effect.INDENT and element.css_first("br") is not None:
            return True  # only the first line is moved
        if size > _LONGEST_LABEL:
            return False
        is_control = not {element.tag, parent and parent.tag}.isdisjoint(("a", "button", "th", *HEADING_TAGS))
        return is_control or effect is Effect.INDENT or bool(_SCREEN_READER_NAME.search(names))

    def _is_like_junk(self, element: LexborNode, effect: Effect) -> bool:
        """Whether it is a box off the screen, a form's decoy field, or words amid prose. No script shows those."""
        if effect is Effect.OFF_SCREEN:  # scripts put little else there but the slides of a gallery
            around = " ".join(f"{each.id} {each.attrs.get('class')}" for each in islice(outwards(element), 1, 3))
            return element.css_first("img") is None and not is_made_to_be_shown(around)
        if element.mem_id in self._around_decoys and self._size_of(element) < _LONGEST_DECOY:
            return True
        is_inline = element.tag in _INLINE_TAGS
        if not is_inline and effect in (Effect.OPACITY, Effect.VISIBILITY):
            return False  # it fades in
        return (is_inline or element.tag in ("p", "div")) and self._is_amid_prose(element)

    def _is_amid_prose(self, element: LexborNode) -> bool:
        """Whether it is a short run of words within plain text, with nothing beside it that a visitor could press."""
        parent = element.parent
        if parent is None or "id" in element.attrs or "lang" in element.attrs:
            return False
        before, after = _beside(element, "prev"), _beside(element, "next") or _beside(parent, "next")
        if before is None or not _is_plain(before) or not (after is None or _is_plain(after)):
            return False
        size, whole = self._size_of(element), self._size_of(parent)
        if whole - size < max(size, _SHORTEST_PROSE):
            return False
        if parent.mem_id not in self._with_controls:
            self._with_controls[parent.mem_id] = parent.css_first(_CONTROLS) is not None
        inside = (each.tag for each in islice(element.traverse(), 1, None) if each.is_element_node)
        return not self._with_controls[parent.mem_id] and _INLINE_TAGS.issuperset(inside)

    def _has_the_title(self, element: LexborNode) -> bool:
        return len(list(islice(self._dom.elements("h1"), 2))) == 1 and element.css_first("h1") is not None

    def _size_of(self, element: LexborNode) -> int:
        if element.mem_id not in self._sizes:
            self._sizes[element.mem_id] = len(element.text(strip=True))
        return self._sizes[element.mem_id]

    @cached_property
    def _around_decoys(self) -> set[int]:
        """The `mem_id` of each element that holds a field which the Tab key passes over, as a trap for robots."""
        decoys = (field for field in self._dom.elements("input", "textarea") if field.attrs.get("tabindex") == "-1")
        return {element.mem_id for field in decoys for element in outwards(field)}

    @cached_property
    def is_unpredictable(self) -> bool:
        """Whether code or CSS that is not understood may show any element."""
        if not self._has_all_sheets or any("src" in script.attrs for script in self._dom.elements("script")):
            return True
        return bool(_MAY_SHOW.search(self._scripts) or _MAY_SHOW.search(self._handlers))

    @cached_property
    def script_words(self) -> set[str]:
        """The words by which the page's own scripts, or its styles for a browser without them, may name an element."""
        fallbacks = " ".join(element.text() for element in self._dom.elements("noscript"))
        return set(_WORD.findall(f"{self._scripts} {self._handlers} {fallbacks if '<style' in fallbacks else ''}"))

    @cached_property
    def _scripts(self) -> str:
        scripts = self._dom.elements("script")
        return "\n".join(script.text() for script in scripts if "json" not in (script.attrs.get("type") or ""))

    @cached_property
    def _handlers(self) -> str:
        elements = self._dom.tree.css(", ".join(["[href^=javascript i]", *(f"[{name}]" for name in _HANDLERS)]))
        return "\n".join(element.attrs.get(name) or "" for element in elements for name in ("href", *_HANDLERS))


def _beside(node: LexborNode, side: str) -> LexborNode | None:
    """Return the nearest text or element on one side, apart from line breaks."""
    return next((each for each in islice(siblings(node, side), _MOST_SIBLINGS) if each.tag != "br"), None)


def _is_plain(node: LexborNode) -> bool:
    """Whether it is text, or a paragraph that a script has no name to find by."""
    return node.is_text_node or (node.tag == "p" and "class" not in node.attrs and "id" not in node.attrs)
