"""The columns that a user asks for with `field.NAME=SELECTOR`."""

import re
from collections.abc import Mapping
from functools import cache

from cssselect import SelectorError
from parsel import Selector, css2xpath
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from sitecrawler.errors import ArgumentError
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.links import absolute
from sitecrawler.extract.text import fold, remove_unseen, visible_text

_URL_ATTRIBUTE = re.compile(r"@(?:href|src)\s*(?:\)\s*(?:\[[^\]]*\])?\s*)?$")
_XPATH_NAMES = re.compile(r"""("[^"]*"|'[^']*')|(\$?[\w:-]+)\s*\(|(\$\w+)""")
_XPATH_SYNTAX = frozenset({"and", "or", "div", "mod", "text", "node", "comment", "processing-instruction"})


@cache
def _xpath(selector: str) -> str:
    return selector if selector.startswith(("/", "(")) else css2xpath(selector)


def check_selector(argument: str, selector: str) -> None:
    empty = Selector(text="<html></html>")
    try:
        xpath = _xpath(selector)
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


def check_css(argument: str, selector: str) -> None:
    """For a selector that the browser will evaluate."""
    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        raise ArgumentError(f"{argument} is not a CSS selector: {selector}", fix="Give one such as #more.") from None


def _is_unknown(document: Selector, function: str) -> bool:
    try:
        document.xpath(f"{function}()")
    except (ValueError, TypeError) as error:
        return "Unregistered function" in str(error) or "Undefined namespace" in str(error)
    return False


def extract_fields(html: str, selectors: Mapping[str, str], base: str, encoding: str) -> dict[str, list[str]]:
    document = Selector(text=html, type="html")
    fields = {}
    for name, selector in selectors.items():
        xpath = _xpath(selector)
        values = [_text(match) for match in document.xpath(xpath)]
        if _URL_ATTRIBUTE.search(xpath):
            values = [absolute(value, base, encoding) for value in values]
        fields[name] = [value for value in values if value]
    return fields


def _text(match: Selector) -> str:
    element = match.root
    if not hasattr(element, "tag"):
        return fold(match.get())
    if not len(element):
        return fold(element.text or "")
    # Laid out as the page's text is, so that blocks do not run together and scripts stay out.
    dom = Dom(("<table>" if element.tag in ("thead", "tbody", "tfoot", "tr") else "") + match.get())
    for matched in dom.tree.tags(element.tag)[:1]:
        for name in ("hidden", "style"):
            if name in matched.attrs:
                del matched.attrs[name]
    remove_unseen(dom)
    return fold(visible_text(dom))
