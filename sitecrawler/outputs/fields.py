"""What the summary says of a job's fields and rows: the first rows, their options, and what matched nothing."""

import json
from collections.abc import Mapping, Sequence
from itertools import compress, starmap

from sitecrawler.columns import AUTO, detail_names, download_names, field_names, finds_selectors, is_auto
from sitecrawler.config.options import follows_pager_only
from sitecrawler.extract.fields import Fields
from sitecrawler.invocation import FIELD_PREFIX, Fix, Form, invocation, options
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.details import Details
from sitecrawler.job.reading.rows import new_row_filter
from sitecrawler.outputs.plurals import counted
from sitecrawler.urls.scope import SkipReason

ROWS_SHOWN = 3
_WIDEST_NAME, _WIDEST_VALUE = 18, 30


def describe_fields(job: JobReader) -> list[str]:
    arguments, lines = job.arguments(), []
    if arguments.get("each"):
        lines += _describe_rows(job, arguments)
    elif field_names(arguments):
        layout = job.layout()
        lines += [_unmatched(job, FIELD_PREFIX + name) for name in layout.fields if name not in layout.matched]
    if arguments.get("select") and (count := job.unselected_count()):
        pages = counted(count, "page, which keeps its", "pages, which keep their")
        lines.append(f"select matched nothing on {pages} usual text.")
    return lines


def _describe_rows(job: JobReader, arguments: dict[str, str]) -> list[str]:
    given, first, rows, pages = job.given_arguments(), list[Fields](), 0, 0
    matched: set[str] = set()
    with new_row_filter() as are_new:
        for page in job.pages_with_rows():
            new = list(compress(elements := page.elements, are_new(page.url, elements)))
            first += new[: ROWS_SHOWN - len(first)]
            rows, pages = rows + len(new), pages + bool(new)
            matched.update(name for row in elements for name in row.keys() - matched if row[name])
    if not first and is_auto(arguments):
        return [f"each={AUTO} found no list on the seed. Start from the page that has the list, or give its selector."]
    if not first and not job.layout().has_rows:
        return [_unmatched(job, "each", ", so there are no rows")]
    lines = [f"{counted(rows, 'row')} from {counted(pages, 'page')}. They begin:"] if first else []
    details = job.details()
    shown = [row | matches for row, matches in zip(first, details.matches(first), strict=True)]
    lines += [f"  {line}" for line in preview([*field_names(arguments), *detail_names(arguments)], shown) if first]
    if finds_selectors(given):
        is_kept_to_the_list = is_auto(given) and follows_pager_only(given)
        fields = {name: arguments[FIELD_PREFIX + name] for name in field_names(arguments)}
        lines.append("These options give the same rows, and can be edited:")
        lines.append(f"  {selector_options(arguments['each'], fields, pager_only=is_kept_to_the_list)}")
        if is_kept_to_the_list and SkipReason.FILTERED in job.skip_counts():
            lines.append(f"Only the list's pager was followed. For the whole site, add {Fix('follow', 'true')}")
    for name in field_names(given):
        if name not in matched:
            lines.append(f"field.{name} gave nothing in any row. Its selector must match inside the row's element.")
    columns = [name.replace(" ", "_") for name in (*field_names(arguments), *detail_names(arguments))]
    lines += [
        f"download names {name}, which is no column." for name in download_names(arguments) if name not in columns
    ]
    return lines + _describe_details(details, arguments)


def _describe_details(details: Details, arguments: dict[str, str]) -> list[str]:
    lines = []
    if details.linkless and not (details.reached or details.unreached):
        return [f"The rows have no {arguments.get('detail_link') or 'main'} link to take details from."]
    if details.unreached:
        rows = counted(details.unreached, "row links", "rows link")
        lines.append(
            f"{rows} to a page that the job lacks, so no details. A crawl fetches those, or lists them as failed."
        )
    for name in detail_names(arguments) if details.reached else ():
        if name not in details.layout.matched:
            lines.append(f"detail.{name} matched none of the pages that the rows link to. Check its selector.")
    return lines


def _unmatched(job: JobReader, argument: str, effect: str = "") -> str:
    """A selector may be right, and the crawl have yet to reach a page that has it."""
    counts, skipped = job.counts(), job.skip_counts()
    left_out = skipped.get(SkipReason.FILTERED, 0) + skipped.get(SkipReason.DEPTH, 0)
    start = f"{argument} has matched nothing on the {counted(counts['saved'], 'saved page')}{effect}."
    if counts["pending"]:
        return f"{start} The pages that have it may still be pending."
    if left_out:
        return f"{start} If it is right, allow, deny, follow or the depth left out the pages that have it."
    selector = job.arguments()[argument]
    if argument != "each" and selector.split()[-1].startswith(("img", "meta", "input")) and "::" not in selector:
        return f"{argument} gave no text. For an attribute, end it with one such as ::attr(src)."
    return f"{argument} matched no page{effect}. Check its selector."


def selector_options(each: str, fields: Mapping[str, str], *, pager_only: bool) -> str:
    """Return the selectors as the user would type them."""
    first = [*([Fix("follow", "pager")] if pager_only else []), Fix("each", each)]
    if invocation.form is Form.PYTHON:
        return f"{options(*first)}, fields={json.dumps(fields, ensure_ascii=False)}"
    return options(*first, *starmap(Fix, ((FIELD_PREFIX + name, selector) for name, selector in fields.items())))


def preview(names: Sequence[str], rows: Sequence[Fields]) -> list[str]:
    """Return a line for each column, with its values in these rows. A list has more columns than a line holds."""
    from rich.cells import cell_len, set_cell_size

    def fitted(text: str, width: int) -> str:
        if cell_len(text) > width:  # the end of a URL tells more than its start
            text = f"...{text[3 - width :]}" if text.startswith("http") else f"{set_cell_size(text, width - 3)}..."
        return set_cell_size(text, width)

    table = [names, *(["; ".join(row.get(name, ())) for name in names] for row in rows)]
    limits = [_WIDEST_NAME, *[_WIDEST_VALUE] * len(rows)]
    widths = [min(max(map(cell_len, cells), default=0), most) for cells, most in zip(table, limits, strict=True)]
    return ["  ".join(map(fitted, cells, widths)).rstrip() for cells in zip(*table, strict=True)]
