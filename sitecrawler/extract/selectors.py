"""The selectors of fields: CSS with parsel's pseudo-elements and some of our own, or XPath."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from sitecrawler.errors import ArgumentError
from sitecrawler.extract.dom import for_lexbor

if TYPE_CHECKING:
    from parsel import Selector

_XPATH_STARTS = ("/", "(", "./", "../", "@")
_OWN_START = re.compile(
    r"(?:(?P<steps>(?:\+\s*)+)|::(?P<bare>heading|link)\b"
    r"|::(?P<function>column|label|json-ld)\((?P<argument>(?:[^()]|\([^()]*\))+)\))(?P<rest>.*)"
)
_PSEUDO_ELEMENT = re.compile(
    r"(?P<css>[^,]*[^\s,>+~])::(?:(?P<reads>text|own-text|date|stars)|attr\((?P<attribute>[\w-]+)\))"
)
# lxml adds no `tbody`, and sees inside these elements. Selectors that count on that stay with it.
_NEEDS_LXML = re.compile(r"::|(?<!tbody)(?<!thead)(?<!tfoot)(?<!\s)\s*>\s*tr\b|noscript|template")
_URL_ATTRIBUTE = re.compile(r"(?:@|::attr\()(?:href|src)\s*(?:\)\s*(?:\[[^\]]*\])?\s*)?$")
_FROM_THE_ROOT = re.compile(r"((?:^|\|)[\s(]*)(//?)(?=([\w*-]++(?!::))?)")
_XPATH_NAMES = re.compile(r"""("[^"]*"|'[^']*')|(\$?[\w:-]+)\s*\(|(\$\w+)""")
_XPATH_SYNTAX = frozenset({"and", "or", "div", "mod", "text", "node", "comment", "processing-instruction"})


class Css(NamedTuple):
    """A selector that runs on the page's own parse."""

    elements: str  # empty for the element that the other parts lead to
    reads: str = ""  # the pseudo-element at its end, if that is not `::attr`
    attribute: str | None = None
    first_only: bool = False
    siblings: int = 0  # how many elements after the row it starts
    function: str = ""  # the pseudo-element at its start
    argument: str = ""


def parse_with_lxml(html: str) -> "Selector":
    from parsel import Selector

    return Selector(text=html, type="html")


@cache
def as_css(selector: str) -> Css | None:
    """Return the selector in the form that lexbor runs, or None if it needs lxml."""
    if start := _OWN_START.fullmatch(selector):
        rest = start["rest"].strip()
        css = (as_css(rest) or as_css(f"*{rest}")) if rest else Css("")
        function, argument = start["function"] or start["bare"] or "", (start["argument"] or "").strip("\"' ")
        if css is None or (function and css.function) or (rest and function in ("label", "json-ld", "link")):
            return None
        css = css._replace(elements="") if rest.startswith("::") else css
        if function:
            return css._replace(function=function, argument=argument)
        return css._replace(siblings=start["steps"].count("+"))
    parts = _PSEUDO_ELEMENT.fullmatch(selector)
    css = Css(parts["css"], parts["reads"] or "", parts["attribute"]) if parts else Css(selector)
    if css.elements.endswith(":first"):
        css = css._replace(elements=css.elements.removesuffix(":first"), first_only=True)
    if selector.startswith(_XPATH_STARTS) or _NEEDS_LXML.search(css.elements) or not _is_css(css.elements):
        return None
    return css._replace(elements=for_lexbor(css.elements))


@cache
def gives_urls(selector: str) -> bool:
    return bool(_URL_ATTRIBUTE.search(selector))


@cache
def as_xpath(selector: str) -> str:
    from parsel import css2xpath

    return selector if selector.startswith(_XPATH_STARTS) else css2xpath(selector)


@cache
def relative(selector: str) -> str:
    """Return XPath that takes a row's element for the whole page, so that `//a` finds only its own links."""
    return _FROM_THE_ROOT.sub(_from_the_element, as_xpath(selector))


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
    if as_css(selector):
        return
    from cssselect import SelectorError

    empty = parse_with_lxml("<html></html>")
    try:
        xpath = as_xpath(selector)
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
