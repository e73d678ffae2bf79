"""The columns of a table, each as a name and a selector."""

import re
from collections.abc import Sequence

from sitecrawler.extract.rows.columns import Column, RecordColumns, Row
from sitecrawler.extract.rows.grid import Grid, cells_of, columns_of, table_of, tidy_name
from sitecrawler.extract.rows.values import is_relative_date

_LONGEST_HEADING = 40
_ACTION = re.compile(r"(?:\W*(?:edit|delete|remove|add to \w+|buy|编辑|修改|删除)\W*)+", re.I)


def named_columns(grid: Grid) -> dict[int, str]:
    """Return a table's headings, or none if its first row is only data or the table only lays out the page."""
    if len(grid.headings) < 2 or len(grid.rows) < 2:
        return {}
    if grid.has_marked_headings:
        return grid.headings
    first, *others = ([cell.text(strip=True) for cell in cells_of(row)] for row in grid.rows[:30])
    head, second = grid.rows[0], grid.rows[1]
    if any(len(text) > _LONGEST_HEADING or re.match(r"\W?\d[\d\W]*$", text) for text in first) or head.css("table"):
        return {}
    is_bold = len(head.css("b, strong")) >= len(grid.headings) > len(second.css("b, strong"))
    is_styled = head.attributes not in [row.attributes for row in grid.rows[1:6]] and len(grid.rows) > 3
    has_numbers_below = any(
        not re.search(r"\d", text) and all(re.search(r"\d", "".join(row[column : column + 1])) for row in others[:3])
        for column, text in enumerate(first)
    )
    is_unlinked = not head.css("a[href]") and all(row.css("a[href]") for row in grid.rows[1:4])
    return grid.headings if is_bold or has_numbers_below or is_unlinked or (is_styled and not head.css("a")) else {}


def table_columns(rows: Sequence[Row]) -> list[Column]:
    """Return a column for each of the table's own, and the rows' links and images. Empty if it has no headings."""
    table = table_of(rows[0].record.head.node)
    if table is None or not (headings := named_columns(grid := rows[0].reader.grid(table))):
        return []
    columns, images = [], []
    for index in range(max(len(columns_of(row.record.head.node)) for row in rows)):
        heading = headings.get(index, "")
        cell = f"::column({heading if heading and grid.column(heading) == index else index + 1})"
        name = {"#": "number", "%": "percent"}.get(heading) or re.sub(r"^\W+", "", heading) or f"column {index + 1}"
        texts, hrefs, sources, captions = (
            {value for row in rows for value in row.values(cell + inside)}
            for inside in ("", " a::attr(href)", " img::attr(src)", " img::attr(alt)")
        )
        if texts and all(map(_ACTION.fullmatch, texts)):
            continue
        if len(sources) > len(rows) / 2 and (texts or not heading):
            images.append(Column("image", f"{cell} img::attr(src)"))
        elif sources and not texts:  # a picture, or an icon that says yes or no
            is_icon = captions and len(sources) <= len(rows) / 2
            columns.append(Column(name, f"{cell} img::attr({'alt' if is_icon else 'src'})"))
        if len(texts) <= 1 < len(hrefs) and not (sources and not texts):  # as "Download" in each row
            if heading or texts:
                columns.append(Column(name if heading else tidy_name(min(texts)[:30]), f"{cell} a::attr(href)"))
        elif texts or (heading and not sources):
            columns.append(Column(name, cell + "::date" * any(map(is_relative_date, texts))))
    return [*columns, *RecordColumns(rows).link(), *images[:1]]
