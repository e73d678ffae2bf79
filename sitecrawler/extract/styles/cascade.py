"""The style sheets of one page in their order, and which of their rules wins on an element."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode, SelectolaxError

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.links import link_resolver
from sitecrawler.extract.styles.linked import LinkedSheets, sheet_key, unpack_sheet
from sitecrawler.extract.styles.rules import Effect, Rule, is_unconditional
from sitecrawler.extract.styles.sheets import Sheet

_MOST_LINKED = 40
_MOST_CSS = 600_000  # characters; parsing more could use up the page's time
_LONGEST_URL = 4000
_SHORTEST_TEXT = 4

_inline_sheet = lru_cache(maxsize=64)(Sheet)
_resolver = lru_cache(maxsize=64)(link_resolver)


class Entry(NamedTuple):
    sheet: Sheet
    key: int | None  # None for a `style` element
    is_conditional: bool  # it is for some windows only, or the visitor may choose it


class Ranked(NamedTuple):
    """A rule of one of the page's sheets. Of two that style an element, the greater wins."""

    is_important: bool
    specificity: int
    sheet: int  # its index in `Cascade.entries`
    number: int  # within its sheet
    rule: Rule

    @classmethod
    def of(cls, sheet: int, number: int, rule: Rule) -> "Ranked":
        return cls(rule.is_important, rule.selector.specificity, sheet, number, rule)


class Cascade:
    def __init__(self, dom: Dom, base: str, encoding: str) -> None:
        self.entries: list[Entry] = []
        self.missing: list[str] = []  # the URLs of the linked sheets that the crawl has yet to ask for
        self.is_complete = True  # False if a sheet is unread, since that may show what the others hide
        self._dom, self._encoding = dom, encoding
        self._linked: LinkedSheets = dom.sheets
        self._met: set[int] = set()
        self._size = 0
        self._used: defaultdict[int, dict[int, Rule]] = defaultdict(dict)  # by the numbers of the sheet and the rule
        self._matches: dict[str, dict[int, LexborNode]] = {}
        for element in _in_page_order(dom):
            attributes = element.attributes
            relations = (attributes.get("rel") or "").lower().split()
            is_link = "stylesheet" in relations or (attributes.get("as") == "style" and "onload" in attributes)
            if not is_link and element.tag != "style":
                continue
            media = attributes.get("media") or ""
            is_switched = "onload" in attributes or "disabled" in attributes or "alternate" in relations
            is_conditional = is_switched or not is_unconditional(media)
            if media.strip().lower() == "print" and not is_switched:
                continue
            if is_link:
                self._link(attributes.get("href") or "", base, is_conditional)
            else:
                self._add(_inline_sheet(element.text()), None, base, is_conditional)

    def _link(self, href: str, base: str, is_conditional: bool) -> None:
        may_matter = 0 < len(href.strip()) < _LONGEST_URL and self._has_named_text
        url = _resolver(base, self._encoding)(href) if may_matter else None
        if url is None:
            self.is_complete = False
        elif (key := sheet_key(url)) not in self._met:
            self._met.add(key)
            is_wanted = len(self._met) <= _MOST_LINKED
            if is_wanted and (packed := self._linked.get(key)):
                self._add(unpack_sheet(packed), key, url, is_conditional)
                return
            self.is_complete = False
            if is_wanted and key not in self._linked:
                self.missing.append(url)

    def _add(self, sheet: Sheet, key: int | None, base: str, is_conditional: bool) -> None:
        if self._size + len(sheet.css) > _MOST_CSS:
            self.is_complete = False
            return
        self._size += len(sheet.css)
        for href, condition in sheet.imports.values():
            if condition.strip().lower() != "print":
                self._link(href, base, is_conditional or not is_unconditional(condition))
        self.entries.append(Entry(sheet, key, is_conditional))

    @cached_property
    def _has_named_text(self) -> bool:
        """Whether any text has a class or an ID around it. A page without that is not worth a request for a sheet."""
        body = self._dom.tree.body
        elements = (node for node in body.traverse() if node.is_element_node) if body else ()
        return any(("class" in element.attrs or "id" in element.attrs) and _has_text(element) for element in elements)

    def matches(self, selector: str) -> dict[int, LexborNode]:
        """Return the elements that a selector matches, by their `mem_id`."""
        if selector not in self._matches:
            self._matches[selector] = {}
            with suppress(SelectolaxError):
                self._matches[selector] = {element.mem_id: element for element in self._dom.tree.css(selector)}
        return self._matches[selector]

    def undoing(self, effect: Effect, element: LexborNode) -> Iterator[tuple[Ranked, bool]]:
        """Yield each rule against an effect that may style the element in some state, and whether it is conditional."""
        keys = ["", element.tag or "", *names_of(element)]
        for place, (sheet, _, is_conditional) in enumerate(self.entries):
            index = sheet.turning_off(effect)
            for number, rule in (each for key in keys for each in index.get(key, ())):
                if rule.selector.tag in ("", element.tag):
                    yield Ranked.of(place, number, rule), is_conditional or rule.is_conditional

    def use(self, ranked: Ranked) -> None:
        """Note that the page's text depends on this rule."""
        self._used[ranked.sheet][ranked.number] = ranked.rule

    def used_statements(self) -> dict[int, str]:
        """Return each linked sheet, with no more than it takes to read this page in the same way again."""
        return {
            key: "\n".join([*sheet.imports, *(rule.css() for _, rule in sorted(self._used[place].items()))])
            for place, (sheet, key, _) in enumerate(self.entries)
            if key is not None
        }


def names_of(element: LexborNode) -> list[str]:
    """Return an element's classes, ID and attributes, as `Selector` writes them."""
    attributes = element.attributes
    names = [f".{name}" for name in (attributes.get("class") or "").split()] + [f"[{name}" for name in attributes]
    return [*names, f"#{attributes['id']}"] if "id" in attributes else names


def _has_text(element: LexborNode) -> bool:
    """Unlike `element.text()`, this stops at the first words. The element may hold the whole page."""
    nodes = element.traverse(include_text=True)
    return any(len((node.text_content or "").strip()) >= _SHORTEST_TEXT for node in nodes)


def _in_page_order(dom: Dom) -> Iterable[LexborNode]:
    styles, links = list(dom.elements("style")), list(dom.elements("link"))
    if not (styles and links):
        return styles or links
    head = dom.tree.head  # far quicker to look through than the whole page
    in_head = [element for element in head.iter() if element.tag in ("style", "link")] if head else []
    return in_head if len(in_head) == len(styles) + len(links) else dom.tree.css("style, link")
