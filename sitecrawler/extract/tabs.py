"""Matching a row of tabs with the panels that they show, so that each label can be written above its panel."""

import re
from collections.abc import Iterable
from itertools import islice, takewhile

from selectolax.lexbor import LexborNode

from sitecrawler.extract.nodes import outwards, siblings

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
    for element in islice(outwards(tab_list), _MOST_WRAPPERS):
        if following := _first(count + 1, siblings(element, "next")):
            wrapped = _first(count + 1, following[0].iter())
            for panels in (list(takewhile(_is_panel, following)), wrapped):
                if len(panels) == count and all(panel.tag in _PANEL_TAGS for panel in panels):
                    return panels
        if any(map(_is_panel, following)):
            break
    return []


def _first(count: int, nodes: Iterable[LexborNode]) -> list[LexborNode]:
    elements = (node for node in nodes if node.is_element_node and node.tag not in ("script", "style", "input"))
    return list(islice(elements, count))


def _is_panel(element: LexborNode) -> bool:
    attributes = element.attributes
    return attributes.get("role") == "tabpanel" or bool(_PANEL_CLASS.search(attributes.get("class") or ""))
