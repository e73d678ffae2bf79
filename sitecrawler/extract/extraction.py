"""What is taken from each page, as the user's arguments ask."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from w3lib.encoding import resolve_encoding

from sitecrawler.columns import AUTO, COLUMNS, RESERVED_IN_ROWS, field_names, is_auto
from sitecrawler.errors import ArgumentError, one_of
from sitecrawler.invocation import DETAIL_PREFIX, FIELD_PREFIX, Fix
from sitecrawler.urls.parts import digest

TEXT_MODES = ("all", "main", "markdown", "main-markdown", "none")

# Raise this when the main text or the Markdown of a page changes, so that jobs read their pages again.
_REVISION = 3
_FIELD_BITS = 32  # the low bits of the hash, which are all that fields change
_NAME = re.compile(r"""\w[^,;="']*(?<! )""")


@dataclass(frozen=True)
class Extraction:
    text: str = "all"
    fields: dict[str, str] = field(default_factory=dict)
    select: str = ""
    exclude: str = ""
    encoding: str = ""  # Python's name for the one that overrides what pages declare
    each: str = ""
    template: frozenset[int] = frozenset()  # `hashes.key_of` each block that the main modes leave out
    details: dict[str, str] = field(default_factory=dict)
    detail_link: str = ""

    @cached_property
    def extraction_hash(self) -> int:
        """A page that was stored under another hash must be read again."""
        choices = {"select": self.select, "exclude": self.exclude, "encoding": self.encoding}
        extras: list[object] = [item for item in choices.items() if item[1]]
        if self.is_main or self.is_markdown:
            extras += [_REVISION, sorted(self.template) if self.is_main else []]
        of_text = digest(repr((self.text, [], *extras)))  # the empty list keeps the hash that format 1 stored
        of_rows = (sorted(self.details.items()), self.detail_link) if self.each else ()
        of_fields = digest(repr((sorted(self.fields.items()), self.each, *of_rows))) if self.fields else 0
        return of_text ^ (of_fields & (1 << _FIELD_BITS) - 1)

    def has_the_text_of(self, extraction_hash: int) -> bool:
        """Whether a page that was stored under that hash differs at most in its fields."""
        return extraction_hash >> _FIELD_BITS == self.extraction_hash >> _FIELD_BITS

    @property
    def lacks_selectors(self) -> bool:
        """Whether the rows or their columns have yet to be found. Until then no page has rows."""
        return self.each == AUTO or bool(self.each and not self.fields)

    @property
    def is_main(self) -> bool:
        return self.text in ("main", "main-markdown")

    @property
    def is_markdown(self) -> bool:
        return self.text in ("markdown", "main-markdown")

    @property
    def extension(self) -> str | None:
        return None if self.text == "none" else ".md" if self.is_markdown else ".txt"


def extraction_of(arguments: Mapping[str, str]) -> Extraction:
    """Raises `ArgumentError` for a wrong argument."""
    select, exclude, detail_link = (_css(arguments, name) for name in ("select", "exclude", "detail_link"))
    each = AUTO if is_auto(arguments) else _css(arguments, "each")
    fields, details = (_selectors(arguments, prefix, has_rows=bool(each)) for prefix in (FIELD_PREFIX, DETAIL_PREFIX))
    if (details or detail_link) and not each:
        problem = "A detail comes from the page that a row links to, but there are no rows."
        raise ArgumentError(problem, fix=f"Add {Fix('each', AUTO)}, or make it a field.")
    for name in fields.keys() & details.keys():
        raise ArgumentError(f"{name} is both a field and a detail.", fix=f"Rename one: detail.full_{name}")
    text = one_of("text", arguments.get("text", ""), TEXT_MODES)
    return Extraction(text, fields, select, exclude, _encoding(arguments), each, frozenset(), details, detail_link)


def _css(arguments: Mapping[str, str], name: str) -> str:
    if selector := arguments.get(name, "").strip():
        from sitecrawler.extract.dom import for_lexbor
        from sitecrawler.extract.selectors import check_css

        check_css(name, selector)
        selector = for_lexbor(selector)
    return selector


def _encoding(arguments: Mapping[str, str]) -> str:
    if not (name := arguments.get("encoding", "").strip()):
        return ""
    try:
        encoding = resolve_encoding(name) or "unknown"
        # Python also has codecs that are no character set, such as base64 and idna.
        if "<a b>.\\".encode(encoding).decode(encoding, "replace") and not encoding.endswith(("escape", "punycode")):
            return encoding
    except (LookupError, ValueError):
        pass
    raise ArgumentError(
        f"encoding cannot be {name!r}.",
        fix="Name a character set, such as utf-8, gbk, big5, shift_jis or windows-1251.",
    )


def _selectors(arguments: Mapping[str, str], prefix: str, *, has_rows: bool) -> dict[str, str]:
    selectors = {name: arguments[prefix + name].strip() for name in field_names(arguments, prefix)}
    for name, selector in selectors.items():
        from sitecrawler.extract.selectors import check_selector

        if name in RESERVED_IN_ROWS if has_rows else name != "title" and name.lower() in (*COLUMNS, "text"):
            raise ArgumentError(
                f"{prefix}{name} clashes with the column {name.lower()}.", fix=f"Rename it: {prefix}page_{name}"
            )
        if not (_NAME.fullmatch(name) and name.isprintable()):
            fix = "Start with a letter or a digit, and leave out commas, semicolons and quotes."
            raise ArgumentError(f"{prefix}{name} cannot name a column.", fix=fix)
        check_selector(prefix + name, selector)
    return selectors
