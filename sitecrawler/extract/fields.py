"""The columns that a user asks for with `field.NAME=SELECTOR`, for a whole page or for `each` of its elements.

CSS runs on the page's one parse. XPath, and the CSS that only parsel understands, need a second parse by lxml.
"""

import re
from collections.abc import Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from sitecrawler.errors import ArgumentError
from sitecrawler.extract.dom import Dom, for_lexbor
from sitecrawler.extract.hidden import find_hidden
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.links import absolute
from sitecrawler.extract.modes import PageText
from sitecrawler.extract.text import fold

if TYPE_CHECKING:
    from parsel import Selector

Fields = dict[str, list[str]]  # each field's matches

_XPATH_STARTS = ("/", "(", "./", "../", "@")
_PSEUDO_ELEMENT = re.compile(r"(?P<css>[^,]*[^\s,>+~])::(?:(?P<text>text)|attr\((?P<attribute>[\w-]+)\))")
# lxml adds no `tbody`, and sees inside these elements. Selectors that count on that stay with it.
_NEEDS_LXML = re.compile(r"::|(?<!tbody)(?<!thead)(?<!tfoot)(?<!\s)\s*>\s*tr\b|noscript|template")
_URL_ATTRIBUTE = re.compile(r"(?:@|::attr\()(?:href|src)\s*(?:\)\s*(?:\[[^\]]*\])?\s*)?$")
_FROM_THE_ROOT = re.compile(r"((?:^|\|)[\s(]*)(//?)(?=([\w*-]++(?!::))?)")
_XPATH_NAMES = re.compile(r"""("[^"]*"|'[^']*')|(\$?[\w:-]+)\s*\(|(\$\w+)""")
_XPATH_SYNTAX = frozenset({"and", "or", "div", "mod", "text", "node", "comment", "processing-instruction"})
_ROW_ATTRIBUTE = "data-sitecrawler-row"


class _Css(NamedTuple):
    elements: str
    own_text: bool
    attribute: str | None


class FieldReader:
    """Finds the values of fields in one page."""

    def __init__(self, page: PageText, html: str) -> None:
        self._page, self._tree, self._html = page, page.dom.tree, html

    def read(self) -> tuple[Fields, list[Fields]]:
        """Return the page's fields and its rows. With `each`, the fields have the matches of all the rows."""
        selectors, each = self._page.extraction.fields, self._page.extraction.each
        if not each:
            return {name: self._of_page(selector) for name, selector in selectors.items()}, []
        rows = self._of_each(each, selectors)
        return {name: [value for row in rows for value in row[name]] for name in selectors}, rows

    def _of_page(self, selector: str) -> list[str]:
        if css := _as_css(selector):
            return self._tidy(selector, self._css_values(self._tree, css))
        return self._tidy(selector, _xpath_values(self._document, _as_xpath(selector)))

    def _of_each(self, each: str, selectors: Mapping[str, str]) -> list[Fields]:
        """Return the fields of each element that matches, in the order of the page."""
        elements = list({element.mem_id: element for element in self._tree.css(each)}.values())
        copies = self._lxml_copies(elements) if elements and not all(map(_as_css, selectors.values())) else {}
        rows: list[Fields] = [{} for _ in elements]
        for name, selector in selectors.items():
            for number, element in enumerate(elements):
                if css := _as_css(selector):
                    values = self._css_values(element, css)
                else:
                    copy = copies.get(str(number))
                    values = [] if copy is None else _xpath_values(copy, _relative(selector))
                rows[number][name] = self._tidy(selector, values)
        return rows

    @cached_property
    def _document(self) -> "Selector":
        return _parse_with_lxml(self._html)

    def _lxml_copies(self, elements: list[LexborNode]) -> dict[str, "Selector"]:
        """Return the same elements in a tree that XPath can search, by their index as a string."""
        for number, element in enumerate(elements):
            element.attrs[_ROW_ATTRIBUTE] = str(number)
        document = _parse_with_lxml(self._tree.html or "")
        for element in elements:
            del element.attrs[_ROW_ATTRIBUTE]
        return {copy.root.attrib.pop(_ROW_ATTRIBUTE): copy for copy in document.xpath(f"//*[@{_ROW_ATTRIBUTE}]")}

    def _css_values(self, root: LexborHTMLParser | LexborNode, css: _Css) -> list[str]:
        matches = {match.mem_id: match for match in root.css(css.elements)}.values()
        if css.attribute:
            return [fold(match.attrs.get(css.attribute) or "") for match in matches]
        if css.own_text:
            return [fold(child.text_content or "") for match in matches for child in match.iter(include_text=True)]
        return [_text(match, self._page.hidden) for match in matches]

    def _tidy(self, selector: str, values: list[str]) -> list[str]:
        if _URL_ATTRIBUTE.search(selector):
            return [absolute(value, self._page.base, self._page.encoding) for value in values if value]
        return [value for value in values if value]


def _text(element: LexborNode, hidden: Mapping[int, LexborNode]) -> str:
    """Return an element's text as the page's text has it, so that blocks stay apart and scripts stay out."""
    child = element.first_child
    if child is None or (child.is_text_node and child.next is None):
        return fold(element.text())
    return fold(" ".join([block.text for block in TextLayout(hidden, "").add([element]).blocks]))


def _xpath_values(root: "Selector", xpath: str) -> list[str]:
    values = []
    for match in root.xpath(xpath):
        element = match.root
        if not hasattr(element, "tag"):
            values.append(fold(match.get()))
        elif not len(element):
            values.append(fold(element.text or ""))
        else:
            dom = Dom(("<table>" if element.tag in ("thead", "tbody", "tfoot", "tr") else "") + match.get())
            again = dom.tree.tags(element.tag)[:1] or dom.tree.tags("body")
            values += [_text(parsed, find_hidden(dom)) for parsed in again]
    return values


def _parse_with_lxml(html: str) -> "Selector":
    from parsel import Selector

    return Selector(text=html, type="html")


@cache
def _as_css(selector: str) -> _Css | None:
    """Return the selector in the form that lexbor runs, or None if it needs lxml."""
    parts = _PSEUDO_ELEMENT.fullmatch(selector)
    css = _Css(parts["css"], bool(parts["text"]), parts["attribute"]) if parts else _Css(selector, False, None)
    if selector.startswith(_XPATH_STARTS) or _NEEDS_LXML.search(css.elements) or not _is_css(css.elements):
        return None
    return css._replace(elements=for_lexbor(css.elements))


@cache
def _as_xpath(selector: str) -> str:
    from parsel import css2xpath

    return selector if selector.startswith(_XPATH_STARTS) else css2xpath(selector)


@cache
def _relative(selector: str) -> str:
    """Return XPath that takes a row's element for the whole page, so that `//a` finds only its own links."""
    return _FROM_THE_ROOT.sub(_from_the_element, _as_xpath(selector))


def _from_the_element(start: re.Match[str]) -> str:
    before, slashes, is_a_name = start[1], start[2], start[3] is not None
    return f"{before}descendant-or-self::" if slashes == "//" and is_a_name else f"{before}.{slashes}"


def _is_css(selector: str) -> bool:
    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        return False
    return True


def check_css(argument: str, selector: str) -> None:
    """Check a selector that must name elements, in the CSS that browsers know."""
    if not _is_css(selector):
        raise ArgumentError(f"{argument} is not a CSS selector: {selector}", fix="Give one such as #more or div.post.")


def check_selector(argument: str, selector: str) -> None:
    if _as_css(selector):
        return
    from cssselect import SelectorError

    empty = _parse_with_lxml("<html></html>")
    try:
        xpath = _as_xpath(selector)
        empty.xpath(xpath)
        # libxml2 notices an unknown function or variable only when it gets to evaluate it.
        for _, function, variable in _XPATH_NAMES.findall(xpath):
            name = function.rpartition("::")[2]
            if variable or (name and name not in _XPATH_SYNTAX and _is_unknown(empty, name)):
                raise ValueError(f"XPath has no {variable or name}")
    except (SelectorError, ValueError) as error:
        raise ArgumentError(
            f"{argument} is not a valid selector: {error}.",
            fix="Give CSS, such as h1 or img::attr(src), or XPath that starts with / or (.",
        ) from None


def _is_unknown(document: "Selector", function: str) -> bool:
    try:
        document.xpath(f"{function}()")
    except (ValueError, TypeError) as error:
        return "Unregistered function" in str(error) or "Undefined namespace" in str(error)
    return False
