"""What a refresh changed on each page: the lines that went and came, and what its fields were before."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import chain, islice, repeat
from operator import attrgetter, or_
from typing import Any

from sitecrawler.columns import default_columns, detail_names, field_names
from sitecrawler.content.changes import is_noise
from sitecrawler.extract.fields import Fields
from sitecrawler.extract.page import UnreadableError, extract_stored
from sitecrawler.extract.reader import Call
from sitecrawler.extract.versions import read_version
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.items import ItemRequest
from sitecrawler.job.reading.pages import StoredPage
from sitecrawler.job.reading.versions import Versions
from sitecrawler.outputs.diffs import gist, signed, text_diff, within
from sitecrawler.outputs.parsing import answers_in_order, reader_call

Row = dict[str, Any]

CHANGES = ("changed", "removed", "added")

_values_of = attrgetter(*(each.name for each in fields(StoredPage)))

_PAGES_SHOWN = 5
_LINES_SHOWN = 3  # of each page


@dataclass(repr=False)
class ChangedPage(StoredPage):
    """A page as a refresh left it. Its `fields` and `rows` also have `diff`, and `NAME_before` for each field."""

    before: StoredPage | None = None  # None if it had no content, or if that version was not kept
    refresh: int = 0  # its number
    details: tuple[Sequence[Row], Sequence[Row]] = ((), ())  # of each row, before and after
    noisy_lines: Sequence[str] = ()  # of both versions
    longest_diff: int | None = None  # in characters

    @cached_property
    def diff(self) -> str:
        return within(self._compare_texts(), self.longest_diff)

    @property
    def fields(self) -> Row:
        now = super().fields
        return _as_before(now, _edited_fields(self.before)) | {"diff": self.diff} | now

    @property
    def rows(self) -> list[Row]:
        """Each row is compared with the one that it was. The first row's `diff` also has the rows that went."""
        then, now = (
            list(map(or_, rows, chain(details, repeat({}))))
            for rows, details in zip((self.before.rows if self.before else [], super().rows), self.details, strict=True)
        )
        matches = match_rows(then, now)
        gone = [_line_of(then[number]) for number in sorted(set(range(len(then))).difference(matches))]
        rows: list[Row] = []
        for row, match in zip(now or [dict.fromkeys(super().fields)], matches or [None], strict=True):
            old, lines = {} if match is None else then[match], []
            if now and old != row:
                lines += ["This row:", *signed([_line_of(old)] if old else [], [_line_of(row)])]
            if gone and not rows:
                lines += ["Other rows:", *signed(gone, [])]
            rows.append(_as_before(row, old) | {"diff": within("\n".join(lines), self.longest_diff)} | row)
        return rows

    @property
    def had_or_has_rows(self) -> bool:
        """Version 0.2.0 kept no earlier versions, so a page that it found changed may have had some."""
        return bool(self._elements or (self.before._elements if self.before else self.change != "added"))

    def field_changes(self) -> Iterator[str]:
        """Yield a line for each field that has another value than before. A page of rows has too many."""
        now = _edited_fields(self)
        for name, value in _edited_fields(self.before).items():
            if value != now[name] and not self._elements:
                old, new = gist(_cell(value), _cell(now[name]))
                yield f"{name}: {old or '(nothing)'} -> {new or '(nothing)'}"

    def _compare_texts(self) -> str:
        before = self.before
        if before is None:
            # Version 0.2.0 kept no earlier versions, but a removed page still has its text.
            texts = {"added": ("", self.text), "removed": (self.text, "")}.get(self.change or "", ("", ""))
            return text_diff(*texts)
        if diff := text_diff(before.text, self.text if self.has_content else "", self.noisy_lines):
            return diff
        is_renamed = self.has_content and before.title != self.title
        return "\n".join(["The title:", *signed([before.title or ""], [self.title or ""])]) if is_renamed else ""


def compared(job: JobReader, versions: Iterable[Versions], longest_diff: int | None = None) -> Iterator[ChangedPage]:
    """Yield each later version. Those that were stored with other arguments than the job has now are read again."""
    extraction, noise = job.extraction(), job.versions.noise()

    def call_for(entry: tuple[StoredPage | None, Versions]) -> Call | None:
        page, is_changed = entry[0], entry[1].after.change == "changed"
        if page is None or not (source := page.source):
            return None
        is_outdated, noisy = page.extraction != extraction.extraction_hash, noise.blocks(page.url) * is_changed
        arguments = (is_outdated, page.packed_text_for(extraction), set(noisy))
        return reader_call(read_version, source, extraction, *arguments) if is_outdated or noisy else None

    def up_to_date() -> Iterator[tuple[StoredPage | None, dict[int, str], int]]:
        entries = ((page, pair) for pair in versions for page in (pair.before, pair.after))
        for (page, pair), answer in answers_in_order(entries, call_for):
            read, noisy = answer or (None, {})
            if page and read:
                matches, elements = (json.dumps(value) if value else None for value in (read.fields, read.rows))
                page = replace(page, packed_text=read.packed_text, _fields=matches, _elements=elements)
            yield page, noisy, pair.refresh

    pages = up_to_date()
    for (before, old, _), (after, new, refresh) in zip(pages, pages, strict=True):
        assert after is not None
        page = ChangedPage(*_values_of(after))
        page.before = before if before and before.has_content else None
        page.refresh, page.longest_diff = refresh, longest_diff
        noisy = [at for at in old.keys() & new.keys() if is_noise(old[at], new[at], at, noise.of(after.url))]
        page.noisy_lines = [lines[at] for at in noisy for lines in (old, new)]
        yield page


def last_changes(job: JobReader, keys: Iterable[int]) -> Iterator[ChangedPage]:
    return compared(job, job.versions.of_last_refresh(keys))


def with_changes(
    job: JobReader, pages: Iterator[StoredPage], *, history: bool, longest_diff: int | None = None
) -> Iterator[ChangedPage]:
    """Yield these pages of the last refresh as changes, or with `history` the changes of every refresh."""
    has_rows, details, extraction = bool(job.arguments().get("each")), job.details(), job.extraction()
    has_details = bool(details.layout.fields)

    def matches_of(page: StoredPage | None) -> Fields:
        if page and page.source and page.extraction != extraction.extraction_hash:
            with suppress(UnreadableError):
                return extract_stored(page.source, extraction, page.packed_text).fields
        return page.matches if page and page.has_content else {}

    def details_before(refresh: int, page: StoredPage | None) -> list[Row]:
        keys = details.keys_of(page.elements) if page and has_details else []
        then = job.versions.before_refresh(refresh, keys)
        return [details.cells(details.among(matches_of(then.get(key)))) for key in keys]

    if history:
        versions = job.versions.history(of_rows=has_rows, with_details=has_details)
    else:
        own = job.versions.of_last_refresh(page.key for page in pages)
        versions = chain(own, job.versions.by_details() if has_details else ())
    for page in compared(job, versions, longest_diff):
        if not has_rows:
            yield page
        elif page.had_or_has_rows and not (page.duplicate_of and (history or not page.change)):
            page.details = details_before(page.refresh, page.before), details_before(page.refresh + 1, page)
            if page.change or any(row["diff"] for row in page.rows):
                page.change = page.change or "changed"  # only in its details
                yield page


def change_items(job: JobReader, *, history: bool) -> Iterator[Row]:
    """Yield the rows that a JSON feed of changes has."""
    arguments = job.arguments()
    columns = change_columns(default_columns(arguments), arguments, history=history)
    columns += [] if arguments.get("each") else ["text"]
    compare = partial(with_changes, job, history=history)
    return job.page_items(ItemRequest(columns, changed=True, history=history, removed_text=True, compare=compare))


def change_columns(columns: list[str], arguments: Mapping[str, str], *, history: bool) -> list[str]:
    """Return a feed's columns with those that describe a change."""
    own = [*field_names(arguments), *detail_names(arguments)]
    paired = (each for name in columns for each in (name, f"{name}_before")[: 1 + (name in own)])
    return list(dict.fromkeys([columns[0], "change", *["changed_at"] * history, *paired, "diff"]))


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
