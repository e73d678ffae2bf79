"""Finding the selectors of a page's rows and of their columns. Reader processes run these functions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sitecrawler.columns import AUTO, RESERVED_IN_ROWS, FoundSelectors
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.fields import FieldReader
from sitecrawler.extract.jsonld import Node, as_list, records_by_url
from sitecrawler.extract.links import absolute
from sitecrawler.extract.modes import PageText
from sitecrawler.extract.page import Source, parse_stored
from sitecrawler.extract.rows.choice import Record, main_list, with_tails
from sitecrawler.extract.rows.columns import Column, RecordColumns, Row
from sitecrawler.extract.rows.css import selector_of_rows, selector_of_tables
from sitecrawler.extract.rows.grid import table_of, unique_name
from sitecrawler.extract.rows.parts import parts_of
from sitecrawler.extract.rows.tables import named_columns, table_columns

_MOST_ROWS = 120  # of a page, that its columns are found from
_MOST_COLUMNS = 25  # of records; a table keeps all of its own
_NOT_A_FACT = re.compile(r"@|position|url$|itemCondition|[bB]estRating|worstRating|mainEntityOfPage|ValidUntil|seller")


def find_selectors(packed: Source, extraction: Extraction, asked: str) -> FoundSelectors | None:
    """Return the selectors for a page's main list, or for the rows that `each` matches. None if it has no rows."""
    if (page := _parse(packed, extraction)) is None:
        return None
    each = _find_each(page) if extraction.each == AUTO else extraction.each
    if not (each and (rows := _rows_of(page, each))):
        return None
    fields = _named(_columns(rows), rows, {}) or {"title": rows[0].record.head.tag}
    return {"asked": asked, "each": each, "fields": fields, "url": packed.url, "pages": 1}


def add_columns(pages: Sequence[Source], extraction: Extraction, found: FoundSelectors) -> FoundSelectors:
    """Add the parts that the first page's records lack and later ones have, such as a reduced price."""
    parsed = (page for packed in pages if (page := _parse(packed, extraction)))
    first, *later = [_rows_of(page, found["each"]) for page in parsed]
    rows, fields = [row for each in (first, *later) for row in each], found["fields"]
    # A table keeps its headings. Its first page may hold only one group of rows.
    new = [
        column
        for column in (_columns(rows) if rows else ())
        if column.selector == "::heading"
        or not (column.selector.startswith("::column") or any(row.values(column.selector) for row in first))
    ]
    fields = _named(new, rows, fields)
    return {**found, "fields": fields, "pages": len(pages)}


def _parse(packed: Source, extraction: Extraction) -> PageText | None:
    parsed = parse_stored(packed)
    return PageText(*parsed, packed.encoding, replace(extraction, fields={})) if parsed else None


def _find_each(page: PageText) -> str:
    if (root := page.dom.tree.body) is None:
        return ""
    body, reader = parts_of(root, page.hidden), FieldReader(page, "")
    grids = [grid for grid in map(reader.grid, page.dom.elements("table")) if named_columns(grid)]
    data_rows = {row.mem_id: grid for grid in grids for row in grid.data_rows(grid.headings.values())}
    listed = records_by_url(page.dom, lambda href: absolute(href, page.base, page.encoding))

    def is_listed(href: str) -> bool:
        return bool(listed) and absolute(href, page.base, page.encoding).partition("?")[0] in listed

    heads = [record.head for record in main_list(body, is_listed, data_rows)]
    if grid := next((data_rows[head.node.mem_id] for head in heads if head.node.mem_id in data_rows), None):
        # The columns' headings pick the rows, so the selector need only lead to tables like this one.
        alike = {row.mem_id for each in grids if each.headings == grid.headings for row in each.rows}
        tables = {part.parent.parent: None for part in body.walk() if part.node.mem_id in alike and part.parent}
        return f"{selector_of_tables(list(filter(None, tables)))} tr"
    return selector_of_rows(heads, root) if heads else ""


def _rows_of(page: PageText, each: str) -> list[Row]:
    reader = FieldReader(page, "")
    reader.select_rows(each)
    tables = [table for row in reader.rows if (table := table_of(row))]
    sizes = Counter(names for table in tables if (names := tuple(named_columns(reader.grid(table)).values())))
    if sizes and (2 * sizes.total() > len(reader.rows) or each.split()[-1] == "tr"):
        reader.select_rows(each, [f"::column({name})" for name in sizes.most_common(1)[0][0]])
    if not (reader.rows and (body := reader.dom.tree.body)):
        return []
    parts = {part.node.mem_id: part for part in parts_of(body, reader.hidden).walk()}
    heads = [parts.get(row.mem_id) or parts_of(row, reader.hidden) for row in reader.rows]
    heads = [part for part in heads if part.length or part.images]
    records = with_tails(heads) or [Record(head) for head in heads]
    return [Row(reader, record) for record in records[:: 1 + len(records) // _MOST_ROWS]]


def _columns(rows: list[Row]) -> list[Column]:
    columns = table_columns(rows) or RecordColumns(rows).all()[:_MOST_COLUMNS]
    groups = Counter(value for row in rows for value in row.values("::heading"))
    is_grouped = 1 < len(groups) <= len(rows) / 2 and groups.total() == len(rows) > 1.2 * max(groups.values())
    records = [row.reader.record(row.record.head.node) for row in rows]
    paths = Counter(path for record in records for path in dict.fromkeys(_paths(record)))
    facts = [path for path, count in paths.items() if 2 * count >= len(rows) and not _NOT_A_FACT.search(path)]
    return [
        *columns,
        *([Column("group", "::heading")] if is_grouped else []),
        *(Column(_name_of_path(path), f"::json-ld({path})") for path in facts[:_MOST_COLUMNS]),
    ]


def _paths(node: Node, above: str = "") -> Iterator[str]:
    for key, value in node.items():
        inner = next(iter(as_list(value)), None)
        if not re.fullmatch("[A-Za-z]+", key) or key == "item":
            continue
        if not isinstance(inner, dict) or "name" in inner:
            yield above + key
        elif not above:
            yield from _paths(inner, f"{key}.")


def _name_of_path(path: str) -> str:
    last = {"name": "title", "headline": "title"}.get(path) or path.rpartition(".")[2]
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", last).lower()


def _named(columns: list[Column], rows: list[Row], known: dict[str, str]) -> dict[str, str]:
    """Return `known` with the columns added under unique names, less those that are empty or repeat another."""
    fields, seen = dict(known), {name: [row.values(selector) for row in rows] for name, selector in known.items()}
    for name, selector, other_names in columns:
        values = [row.values(selector) for row in rows]
        is_headed = selector.startswith("::column")
        is_repeat = any(
            all(own in ([], its) for own, its in zip(values, other, strict=True)) for other in seen.values()
        )
        is_known = selector.startswith("::json-ld") and name in fields
        if is_headed or (any(values) and not is_repeat and not is_known):
            if name == "price" and name in fields:
                other_names = [*_beside_the_price(values, seen[name]), *other_names]
            name = next((each for each in (name, *other_names) if each.replace(" ", "_") not in fields), name)
            name = unique_name(re.sub(r"^\W+", "", name) or "text", [*fields, *RESERVED_IN_ROWS])
            name = name if is_headed or "::label" in selector else name.replace(" ", "_")
            fields[name], seen[name] = selector, values
    return fields


def _beside_the_price(values: list[list[str]], prices: list[list[str]]) -> list[str]:
    """Name a second price that is always the higher one."""

    def amount(texts: list[str]) -> int:
        return int("".join(re.findall(r"\d", re.sub(r"[.,]\d\d?\b.*", "", texts[0]))[:15]) or 0)

    pairs = [(own, price) for own, price in zip(values, prices, strict=True) if own and price]
    is_higher = all(len(own[0]) < 15 and amount(own) > amount(price) for own, price in pairs)
    return ["old_price"] if pairs and is_higher else []
