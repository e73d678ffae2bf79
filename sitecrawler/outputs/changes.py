"""What a refresh changed on each page: the lines that went and came, and what its fields were before."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import chain, islice
from typing import Any

from sitecrawler.columns import default_columns, field_names
from sitecrawler.extract.page import extract_stored
from sitecrawler.extract.reader import Call
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.items import ItemRequest
from sitecrawler.job.reading.pages import StoredPage
from sitecrawler.job.reading.versions import Versions
from sitecrawler.outputs.diffs import gist, signed, text_diff, within
from sitecrawler.outputs.parsing import answers_in_order, reader_call

Row = dict[str, Any]

CHANGES = ("changed", "removed", "added")

_PAGES_SHOWN = 5
_LINES_SHOWN = 3  # of each page


@dataclass(slots=True, repr=False)
class ChangedPage(StoredPage):
    """A page as a refresh left it. Its `fields` and `rows` also have `diff`, and `NAME_before` for each field."""

    before: StoredPage | None = None  # None if it had no content, or if that version was not kept
    longest_diff: int | None = None  # in characters
    _diff: str | None = field(default=None, init=False)

    @property
    def diff(self) -> str:
        if self._diff is None:
            self._diff = within(self._compare_texts(), self.longest_diff)
        return self._diff

    @property
    def fields(self) -> Row:
        now = _plain(self).fields
        return _as_before(now, _edited_fields(self.before)) | {"diff": self.diff} | now

    @property
    def rows(self) -> list[Row]:
        """Each row is compared with the one that it was. The first row's `diff` also has the rows that went."""
        now, then = _plain(self).rows, self.before.rows if self.before else []
        matches = match_rows(then, now)
        gone = [_line_of(then[number]) for number in sorted(set(range(len(then))).difference(matches))]
        rows: list[Row] = []
        for row, match in zip(now or [dict.fromkeys(_plain(self).fields)], matches or [None], strict=True):
            old, lines = {} if match is None else then[match], []
            if now and old != row:
                lines += ["This row:", *signed([_line_of(old)] if old else [], [_line_of(row)])]
            if gone and not rows:
                lines += ["Other rows:", *signed(gone, [])]
            rows.append(_as_before(row, old) | {"diff": within("\n".join(lines), self.longest_diff)} | row)
        return rows

    def field_changes(self) -> Iterator[str]:
        """Yield a line for each field that has another value than before."""
        now, then = _edited_fields(_plain(self)), _edited_fields(self.before)
        for name, value in now.items() if self.change == "changed" and then else ():
            if value != then.get(name):
                old, new = gist(_cell(then.get(name)), _cell(value))
                yield f"{name}: {old or '(nothing)'} -> {new or '(nothing)'}"

    def _compare_texts(self) -> str:
        before = self.before
        if before is None:
            # Version 0.2.0 kept no earlier versions, but a removed page still has its text.
            texts = {"added": ("", self.text), "removed": (self.text, "")}.get(self.change or "", ("", ""))
            return text_diff(*texts)
        if diff := text_diff(before.text, self.text if self.has_content else ""):
            return diff
        is_renamed = self.has_content and before.title != self.title
        return "\n".join(["The title:", *signed([before.title or ""], [self.title or ""])]) if is_renamed else ""


def compared(job: JobReader, versions: Iterable[Versions], longest_diff: int | None = None) -> Iterator[ChangedPage]:
    """Yield each later version. Those that were stored with other arguments than the job has now are read again."""
    extraction = job.extraction()

    def call_for(page: StoredPage | None) -> Call | None:
        if page is None or page.extraction in (None, extraction.extraction_hash) or not (source := page.source):
            return None
        assert page.extraction is not None
        text = page.packed_text if extraction.has_the_text_of(page.extraction) else None
        return reader_call(extract_stored, source, extraction, text)

    def up_to_date() -> Iterator[StoredPage | None]:
        for page, read in answers_in_order(chain.from_iterable(versions), call_for):
            if page and read:
                matches, elements = (json.dumps(value) if value else None for value in (read.fields, read.rows))
                page = replace(page, packed_text=read.packed_text, _fields=matches, _elements=elements)
            yield page

    pages = up_to_date()
    for before, after in zip(pages, pages, strict=True):
        assert after is not None
        values = [*_values(after), before if before and before.has_content else None, longest_diff]
        yield ChangedPage(*values)


def last_changes(job: JobReader, keys: Iterable[int], longest_diff: int | None = None) -> Iterator[ChangedPage]:
    return compared(job, job.versions.of_last_refresh(keys), longest_diff)


def with_changes(
    job: JobReader, pages: Iterator[StoredPage], *, history: bool, longest_diff: int | None = None
) -> Iterator[ChangedPage]:
    """Yield these pages of the last refresh as changes, or with `history` the changes of every refresh."""
    if not history:
        return last_changes(job, (page.key for page in pages), longest_diff)
    changes = compared(job, job.versions.history(), longest_diff)
    return filter(_has_rows, changes) if job.arguments().get("each") else changes


def change_items(job: JobReader, *, history: bool) -> Iterator[Row]:
    """Yield the rows that a JSON feed of changes has."""
    arguments = job.arguments()
    columns = change_columns(default_columns(arguments), arguments, history=history)
    columns += [] if arguments.get("each") else ["text"]
    compare = partial(with_changes, job, history=history)
    return job.page_items(ItemRequest(columns, changed=True, removed_text=True, compare=compare))


def change_columns(columns: list[str], arguments: Mapping[str, str], *, history: bool) -> list[str]:
    """Return a feed's columns with those that describe a change."""
    own = field_names(arguments)
    paired = (each for name in columns for each in (name, f"{name}_before")[: 1 + (name in own)])
    return list(dict.fromkeys([columns[0], "change", *["changed_at"] * history, *paired, "diff"]))


def _has_rows(page: ChangedPage) -> bool:
    return not page.duplicate_of and bool(_plain(page).rows or (page.before and page.before.rows))


def describe_changes(job: JobReader) -> list[str]:
    """Return the summary's lines about the first few changes of the last refresh."""
    keys = chain.from_iterable(map(job.versions.changed_keys, CHANGES))
    lines = []
    for page in last_changes(job, islice(keys, _PAGES_SHOWN)):
        lines.append(f"  {page.change}: {page.url}")
        if page.change == "changed":
            details = list(islice(page.field_changes(), _LINES_SHOWN)) or _first_difference(page.diff)
            lines += [f"    {line}" for line in details]
    return lines


def _first_difference(diff: str) -> list[str]:
    hunk = []
    for line in diff.split("\n")[1:]:
        if not line.startswith(("- ", "+ ")):
            break
        hunk.append(line)
    old, new = gist(*(next((line[2:] for line in hunk if line[0] == sign), "") for sign in "-+"))
    return signed([old] if old else [], [new] if new else [])


def match_rows(before: list[Row], after: list[Row]) -> list[int | None]:
    """Return for each row of `after` the number of the row that it was, or None if it is new.

    That is an equal row, or else one that shares a value which no other row has, such as its name or its link.
    Values count by their length, so a rank or a price that has passed to another row does not decide.
    """
    unmatched: dict[str, list[int]] = defaultdict(list)
    for number in reversed(range(len(before))):
        unmatched[repr(before[number])].append(number)
    matches = [numbers.pop() if (numbers := unmatched.get(repr(row))) else None for row in after]
    counts = [Counter(cell for row in rows for cell in _cells(row)) for rows in (before, after)]
    free = {number for numbers in unmatched.values() for number in numbers}
    owners = {cell: number for number in free for cell in _cells(before[number]) if counts[0][cell] == 1}
    shared: Counter[tuple[int, int]] = Counter()
    for position, row in enumerate(after):
        named = [cell for cell in _cells(row) if matches[position] is None and counts[1][cell] == 1]
        has_words = any(_has_letters(text) for _, text in named)
        for cell in named:
            if cell in owners and (_has_letters(cell[1]) or not has_words):
                shared[position, owners[cell]] += len(cell[1])
    for (position, number), _ in shared.most_common():
        if matches[position] is None and number in free:
            matches[position] = number
            free.remove(number)
    return matches


def _has_letters(text: str) -> bool:
    """Whether a value is more than a number with its unit."""
    return sum(map(str.isalpha, text)) > (3 if any(map(str.isdigit, text)) else 0)


def _cells(row: Row) -> list[tuple[str, str]]:
    return [(name, text) for name, value in row.items() if (text := _cell(value))]


def _cell(value: Any) -> str:
    return "; ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def _line_of(row: Row) -> str:
    return " ".join(" | ".join(map(_cell, row.values())).split())


def _as_before(now: Row, then: Row) -> Row:
    return {f"{name}_before": then.get(name, [] if isinstance(value, list) else None) for name, value in now.items()}


def _edited_fields(page: StoredPage | None) -> Row:
    """Return the fields as the pipelines left them."""
    matches = page.fields if page else {}
    edited = (page and page.edited(matches)) or {}
    return {name: edited.get(name) for name in matches}


def _values(page: StoredPage) -> list[Any]:
    return [getattr(page, each.name) for each in fields(StoredPage)]


def _plain(page: ChangedPage) -> StoredPage:
    return StoredPage(*_values(page))
