"""Which elements a reader can neither see nor reveal."""

import re
from functools import cached_property
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.nodes import outwards, sibling_elements

_HIDING_STYLE = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.I)
_PANEL_ROLES = ("tabpanel", "menu")
PANEL_NAME = re.compile(
    r"accordion|collaps|spoiler|faq|answer|dropdown|sub-?menu|toggle|expand|read-?more|full-?text"
    r"|(?<![a-z])(?:tabs?|slides?|more)(?![a-z])|tab(?:pane|content|con|box|item)",
    re.I,
)
_MESSAGE_NAME = re.compile(r"error|success|alert|loading|spinner|template|empty|thank", re.I)
_TOGGLE_NAME = re.compile(
    r"toggle|expander|question|(?:accordion|collaps|faq|spoiler)\S*(?:head|title|btn|button|q\b)", re.I
)
_TOGGLING_SCRIPT = re.compile(r"toggle|sibling|\bnext\b|show|expand|fold|display|slide", re.I)
_POINTING_ATTRIBUTES = (
    *("aria-controls", "aria-owns", "popovertarget", "commandfor", "onclick", "onmouseover", "onmouseenter"),
    *("data-target", "data-bs-target", "data-toggle", "data-tab"),
)
_CONTROLS = ", ".join(f"[{name}]" for name in _POINTING_ATTRIBUTES)
_SHOWN_CLASSES = frozenset("active is-active current cur on selected show open".split())
_MOST_PANELS = 30
_SHORTEST_PAGE = 1000
_NAME = re.compile(r"[\w-]+")
_STREAMED_ID = re.compile(r"S:[0-9a-f]+")  # React sends a late part hidden, and moves it into place


def find_hidden(dom: Dom) -> dict[int, LexborNode]:
    """Return the elements to leave out of the text, by their `mem_id`."""
    controls = Controls(dom)
    hidden = {
        element.mem_id: element
        for element in dom.tree.css("[hidden], [style*=none i]")
        if _is_hidden(element) and not controls.reveal(element)
    }
    if hidden:
        _show_the_page_itself(dom, hidden)
    for formula in dom.elements("math"):
        _prefer_mathml(formula, hidden)
    return hidden


def _is_hidden(element: LexborNode) -> bool:
    attributes = element.attrs
    if "hidden" in attributes:
        hidden = (attributes.get("hidden") or "").lower() != "until-found"
    else:
        hidden = bool(_HIDING_STYLE.search(attributes.get("style") or ""))
    # A hidden body is waiting for a script to show it.
    return hidden and element.tag not in ("html", "body")


def _show_the_page_itself(dom: Dom, hidden: dict[int, LexborNode]) -> None:
    """Keep a long hidden element that holds the only `h1`. It is the content, waiting for a script to show it."""
    titles = list(dom.elements("h1"))
    for element in outwards(titles[0].parent if len(titles) == 1 else None):
        if element.mem_id in hidden and len(element.text(strip=True)) > _SHORTEST_PAGE:
            del hidden[element.mem_id]


def _prefer_mathml(formula: LexborNode, hidden: dict[int, LexborNode]) -> None:
    """Typesetters put a drawing of a formula beside its MathML. Only the MathML says what it means."""
    wrapper = formula.parent
    if wrapper is None or wrapper.tag not in ("span", "mjx-assistive-mml", "div"):
        return
    for drawing in (wrapper.prev, wrapper.next):
        if drawing is not None and drawing.is_element_node and drawing.attrs.get("aria-hidden") == "true":
            hidden[drawing.mem_id] = drawing
            hidden.pop(wrapper.mem_id, None)


class Controls:
    """The tabs, buttons and links of a page that show its hidden parts."""

    def __init__(self, dom: Dom) -> None:
        self._dom = dom

    def reveal(self, element: LexborNode) -> bool:
        if element.tag in ("iframe", "svg", "script", "textarea") or not element.text(strip=True):
            return False
        attributes = element.attributes
        if attributes.get("role") in _PANEL_ROLES or "aria-labelledby" in attributes:
            return True
        identifier = attributes.get("id") or ""
        if identifier and (_STREAMED_ID.fullmatch(identifier) or identifier in self._targets):
            return True
        names = f"{identifier} {attributes.get('class') or ''}"
        if _MESSAGE_NAME.search(names) or attributes.get("role") in ("alert", "status"):
            return False
        if PANEL_NAME.search(names) or "x-show" in attributes:
            return True
        if (before := next(sibling_elements(element, "prev"), None)) is None:
            return False
        if element.tag == "ul" and element.parent is not None and element.parent.tag == "li":
            return True  # a branch of a menu
        return _toggles(before) or _is_sibling_panel(before, attributes.get("class"))

    @cached_property
    def _targets(self) -> set[str]:
        """Every word by which a control may name an element."""
        values = [
            value
            for control in self._dom.tree.css(_CONTROLS)
            for name, value in control.attributes.items()
            if value and name in _POINTING_ATTRIBUTES
        ]
        values += [
            value
            for control in self._dom.elements("a", "button")
            for name, value in control.attributes.items()
            if value and (name.startswith("data-") or (name == "href" and value.startswith(("#", "javascript:"))))
        ]
        text = " ".join(values)
        return {*_NAME.findall(text), *text.replace("#", " ").split()}


def _toggles(element: LexborNode) -> bool:
    """Whether the element, or the button that it wraps, unfolds what follows it."""
    for control in (element, next(element.iter(), None)):
        if control is None or not control.is_element_node:
            continue
        attributes = control.attributes
        if "aria-expanded" in attributes or _TOGGLING_SCRIPT.search(attributes.get("onclick") or ""):
            return True
        if _TOGGLE_NAME.search(attributes.get("class") or "") and not _is_hidden(control):
            return True
    return element.tag == "dt"


def _is_sibling_panel(before: LexborNode, classes: str | None) -> bool:
    """Whether the element after `before` is one of several panels of one class, of which one is `active`."""
    first, others = (classes or "").split()[:1], (before.attrs.get("class") or "").split()
    if not first or first != others[:1]:
        return False
    parent = before.parent
    return parent is not None and any(
        names[:1] == first and not _SHOWN_CLASSES.isdisjoint(names)
        for sibling in islice(parent.iter(), _MOST_PANELS)
        if sibling.is_element_node and (names := (sibling.attrs.get("class") or "").split())
    )
