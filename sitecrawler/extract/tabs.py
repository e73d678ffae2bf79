"""Matching a row of tabs with the panels that they show, so that each label can be written above its panel."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from selectolax.lexbor import LexborNode

_PANEL_TAGS = ("div", "section", "article", "li", "ul")
_PANEL_CLASS = re.compile(r"tab|pane", re.I)
_TARGET = re.compile(r'(?:aria-controls="|#)([\w:.-]+)')
_OTHER_PAGE = "a[href]:not([href*='#']):not([href^=javascript])"
_LONGEST_LABEL = 60  # characters
_MOST_WRAPPERS = 3  # around the row of tabs, and not around the panels


def tabs_with_panels(tab_list: LexborNode) -> list[tuple[LexborNode, LexborNode]]:
    """Return each tab with its panel, or nothing unless all have one."""
    tabs = [child for child in tab_list.iter() if child.is_element_node and child.text(strip=True)]
    if len(tabs) < 2 or any(len(tab.text(strip=True)) > _LONGEST_LABEL for tab in tabs):
        return []
    if tab_list.css_first(_OTHER_PAGE) is not None or not (panels := _panels_after(tab_list, len(tabs))):
        return []
    by_id = {panel.id: panel for panel in panels}
    named = [by_id[name] for tab in tabs for name in by_id.keys() & _TARGET.findall(tab.html or "")]
    are_all_named = len(named) == len({panel.mem_id for panel in named}) == len(tabs)
    return list(zip(tabs, named if are_all_named else panels, strict=True))


def _panels_after(tab_list: LexborNode, count: int) -> list[LexborNode]:
    """The panels follow the tabs, either directly or in one wrapper."""
    element = tab_list
    for _ in range(_MOST_WRAPPERS):
        if following := list(islice(_elements_from(element.next), count + 1)):
            wrapped = list(islice(_elements_from(following[0].first_child), count + 1))
            for panels in (list(takewhile(_is_panel, following)), wrapped):
                if len(panels) == count and all(panel.tag in _PANEL_TAGS for panel in panels):
                    return panels
        if (parent := element.parent) is None or any(map(_is_panel, following)):
            break
        element = parent
    return []


def _elements_from(node: LexborNode | None) -> Iterator[LexborNode]:
    while node is not None:
        if node.is_element_node and node.tag not in ("script", "style", "input"):
            yield node
        node = node.next


def _is_panel(element: LexborNode) -> bool:
    attributes = element.attributes
    return attributes.get("role") == "tabpanel" or bool(_PANEL_CLASS.search(attributes.get("class") or ""))
