"""The columns that a user asks for with `field.NAME=SELECTOR`, for a whole page or for `each` of its elements.

CSS runs on the page's one parse. XPath, and the CSS that only parsel understands, need a second parse by lxml.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from selectolax.lexbor import LexborNode

from sitecrawler.extract import jsonld
from sitecrawler.extract.blocks import HEADING_TAGS
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.hidden import find_hidden
from sitecrawler.extract.images import real_source
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.links import absolute
from sitecrawler.extract.modes import PageText
from sitecrawler.extract.nodes import sibling_elements
from sitecrawler.extract.rows.grid import Grid, columns_of, is_banner, repeat_spanning_cells, table_of
from sitecrawler.extract.rows.links import links_in, main_links
from sitecrawler.extract.rows.values import date_of, own_text_of, stars_of
from sitecrawler.extract.selectors import Css, as_css, as_xpath, gives_urls, parse_with_lxml, relative
from sitecrawler.extract.text import fold
from sitecrawler.invocation import DETAIL_PREFIX

if TYPE_CHECKING:
    from parsel import Selector

    from sitecrawler.extract.rows.labels import Labels

Fields = dict[str, list[str]]  # each field's matches

# A row keeps these beside its fields, under names that no field can have.
MAIN_LINK, DETAIL_LINK = "@link", "@detail"

_ROW_ATTRIBUTE = "data-sitecrawler-row"
_HEADINGS = ", ".join(HEADING_TAGS)
_SPANNING = "td[rowspan]:not([rowspan='1']), th[rowspan]:not([rowspan='1'])"
_COUNT_AT_THE_END = re.compile(r" ?[(（]\d{1,3}(?: ?[^\W\d]+)?[)）]$")
_LONGEST_BANNER = 80  # a longer one describes the row above it


class FieldReader:
    """Finds the values of fields in one page."""

    def __init__(self, page: PageText, html: str) -> None:
        self._page, self._html = page, html
        self.dom, self.hidden = page.dom, page.hidden
        self._grids: dict[int, Grid] = {}
        self._labels: dict[int, Labels] = {}
        self._links: dict[int, str] = {}  # for each row, its main link or ""
        self.rows: list[LexborNode] = []

    def read(self) -> tuple[Fields, list[Fields]]:
        """Return the page's fields and its rows. With `each`, the fields have the matches of all the rows.

        Any page may turn out to be a row's detail page, so the fields also have `detail.NAME`.
        """
        extraction, selectors = self._page.extraction, self._page.extraction.fields
        if extraction.lacks_selectors:
            return {name: [] for name in selectors}, []
        if not extraction.each:
            return {name: self._of_page(selector) for name, selector in selectors.items()}, []
        details = {DETAIL_PREFIX + name: self._of_page(selector) for name, selector in extraction.details.items()}
        self.select_rows(extraction.each, selectors.values())
        rows = self._of_rows(selectors)
        for row, element in zip(rows, self.rows, strict=True):
            if extraction.detail_link:
                hrefs = (href for match in element.css(extraction.detail_link) for href in links_in(match))
                row[DETAIL_LINK] = [self._absolute(href) for href in islice(hrefs, 1)]
            if link := self._links[element.mem_id]:
                row[MAIN_LINK] = [link]
        return {name: [value for row in rows for value in row[name]] for name in selectors} | details, rows

    def select_rows(self, each: str, selectors: Iterable[str] = ()) -> None:
        """Set `rows`. If the selectors name columns, those are only the rows of data of the tables that have them."""
        rows = _distinct(self.dom.tree.css(each))
        if self.dom is self._page.dom and rows and rows[0].tag == "tr" and self.dom.tree.css_first(_SPANNING):
            self.dom = Dom(self.dom.tree.html or "")  # a copy, since the page's text must not have the cells twice
            repeat_spanning_cells(self.dom.elements("thead", "tbody"))
            self.hidden, rows = find_hidden(self.dom), _distinct(self.dom.tree.css(each))
        parsed = [css for selector in selectors if (css := as_css(selector))]
        if columns := [css.argument for css in parsed if css.function == "column"]:
            tables = _distinct(filter(None, map(table_of, rows)))
            of_data = {row.mem_id for table in tables for row in self.grid(table).data_rows(columns)}
            rows = [row for row in rows if row.mem_id in of_data]
        named = as_css(self._page.extraction.fields.get("link", "*"))
        self.rows, self._links = rows, dict.fromkeys((row.mem_id for row in rows), "")  # `+` stops at a row
        if named and named.attribute == "href":
            hrefs = [next(iter(self._css_values(row, named)), "") for row in rows]
        else:
            hrefs = [(anchor and anchor.attrs.get("href")) or "" for anchor in main_links(rows)]
        self._links = {row.mem_id: href and self._absolute(href) for row, href in zip(rows, hrefs, strict=True)}

    def values(self, root: LexborNode, selector: str) -> list[str]:
        """Return the matches within an element, of a selector that needs no lxml."""
        css = as_css(selector)
        return self._tidy(selector, self._css_values(root, css)) if css else []

    def text(self, element: LexborNode) -> str:
        return _text(element, self.hidden)

    def grid(self, table: LexborNode) -> Grid:
        if table.mem_id not in self._grids:
            self._grids[table.mem_id] = Grid(table, self.text)
        return self._grids[table.mem_id]

    def labels(self, element: LexborNode) -> "Labels":
        from sitecrawler.extract.rows.labels import Labels  # its patterns are slow to compile

        if element.mem_id not in self._labels:
            self._labels[element.mem_id] = Labels(element, self.hidden, self.text)
        return self._labels[element.mem_id]

    def record(self, row: LexborNode) -> jsonld.Node:
        """Return what the page's JSON-LD says of the thing that a row links to."""
        return self._records.get(self._links[row.mem_id].partition("?")[0], {})

    def _of_page(self, selector: str) -> list[str]:
        if as_css(selector):
            return self.values(self.dom.tree.root, selector) if self.dom.tree.root else []
        return self._tidy(selector, _xpath_values(self._document, as_xpath(selector)))

    def _of_rows(self, selectors: Mapping[str, str]) -> list[Fields]:
        copies = self._lxml_copies() if self.rows and not all(map(as_css, selectors.values())) else {}
        rows: list[Fields] = [{} for _ in self.rows]
        for name, selector in selectors.items():
            for number, element in enumerate(self.rows):
                if as_css(selector):
                    rows[number][name] = self.values(element, selector)
                else:
                    copy = copies.get(str(number))
                    values = [] if copy is None else _xpath_values(copy, relative(selector))
                    rows[number][name] = self._tidy(selector, values)
        return rows

    @cached_property
    def _document(self) -> "Selector":
        return parse_with_lxml(self._html)

    @cached_property
    def _records(self) -> dict[str, jsonld.Node]:
        return jsonld.records_by_url(self.dom, self._absolute)

    @cached_property
    def _headings(self) -> dict[int, LexborNode]:
        """For each row, the last heading before it that is in no row."""
        inside = {heading.mem_id for row in self.rows for heading in row.css(_HEADINGS)}
        above, last = {}, None
        for element in self.dom.tree.root.traverse() if self.dom.tree.root else ():
            if element.mem_id in self._links and last:
                above[element.mem_id] = last
            elif (element.tag in HEADING_TAGS and element.mem_id not in inside) or (
                element.tag == "tr" and is_banner(element) and len(element.text(strip=True)) < _LONGEST_BANNER
            ):
                last = element
        return above

    def _lxml_copies(self) -> dict[str, "Selector"]:
        """Return the rows in a tree that XPath can search, by their index as a string."""
        for number, element in enumerate(self.rows):
            element.attrs[_ROW_ATTRIBUTE] = str(number)
        document = parse_with_lxml(self.dom.tree.html or "")
        for element in self.rows:
            del element.attrs[_ROW_ATTRIBUTE]
        return {copy.root.attrib.pop(_ROW_ATTRIBUTE): copy for copy in document.xpath(f"//*[@{_ROW_ATTRIBUTE}]")}

    def _css_values(self, row: LexborNode, css: Css) -> list[str]:
        if (root := self._start_of(row, css) if css.siblings or css.function else row) is None:
            return []
        if css.function == "link":
            return [self._links.get(row.mem_id, "")]
        if css.function == "label":
            return [found.value] if (found := self.labels(root).find(css.argument)) else []
        if css.function == "json-ld":
            of_page = filter(jsonld.describes_the_page, jsonld.nodes_in(list(jsonld.read_json_ld(self.dom))))
            nodes = [self.record(row)] if row.mem_id in self._links else of_page
            return next(filter(None, (jsonld.values_at(node, css.argument) for node in nodes)), [])
        matches = _distinct(root.css(css.elements)) if css.elements else [root]
        values = [value for match in matches for value in self.read_element(match, css)]
        values = list(filter(None, values))[:1] if css.first_only else values
        return [_COUNT_AT_THE_END.sub("", value) for value in values] if css.function == "heading" else values

    def read_element(self, match: LexborNode, css: Css) -> list[str]:
        """Return what a selector takes from one of its matches."""
        if css.attribute:
            is_image = css.attribute == "src" and match.tag == "img"
            return [fold(real_source(match) if is_image else match.attrs.get(css.attribute) or "")]
        if not css.reads:
            return [self.text(match)]
        if css.reads.endswith("text"):
            pieces = [fold(child.text_content or "") for child in match.iter(include_text=True)]
            return pieces if css.reads == "text" else [own_text_of(pieces)]
        language = "".join(each.attrs.get("lang") or "" for each in self.dom.elements("html"))
        return [stars_of(match) if css.reads == "stars" else date_of(match, self.text(match), language)]

    def _start_of(self, row: LexborNode, css: Css) -> LexborNode | None:
        """Return the element that a selector's `+`, `::column` or `::heading` leads to."""
        if css.function == "heading":
            return self._headings.get(row.mem_id) if self.rows else None
        if css.function == "column":
            column = self.grid(table).column(css.argument) if (table := table_of(row)) else None
            return None if column is None else next(iter(columns_of(row)[column:]), None)
        element: LexborNode | None = row
        for _ in range(css.siblings):
            if (element := element and next_element(element)) is None or element.mem_id in self._links:
                return None
        return element

    def _tidy(self, selector: str, values: list[str]) -> list[str]:
        if gives_urls(selector):
            return [self._absolute(value) for value in values if value]
        return [value for value in values if value]

    def _absolute(self, href: str) -> str:
        return absolute(href.strip(), self._page.base, self._page.encoding)


def next_element(node: LexborNode) -> LexborNode | None:
    return next(sibling_elements(node, "next"), None)


def _distinct(elements: Iterable[LexborNode]) -> list[LexborNode]:
    return list({element.mem_id: element for element in elements}.values())


def _text(element: LexborNode, hidden: Mapping[int, LexborNode]) -> str:
    """Return an element's text as the page's text has it, so that blocks stay apart and scripts stay out."""
    child = element.first_child
    if child is None or (child.is_text_node and child.next is None):
        return fold(element.text())
    return fold(" ".join([block.text for block in TextLayout(hidden, "").add([element]).blocks]))


def _xpath_values(root: "Selector", xpath: str) -> list[str]:
    values = []
    if gives_urls(xpath) and "@src" in xpath:
        for image in root.xpath("descendant-or-self::img"):
            image.root.set("src", "".join(map(real_source, Dom(image.get()).elements("img"))))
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
