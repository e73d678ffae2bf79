"""What is taken from each page, as the user's arguments ask."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from w3lib.encoding import resolve_encoding

from sitecrawler.columns import COLUMNS, field_names
from sitecrawler.errors import ArgumentError, one_of
from sitecrawler.invocation import FIELD_PREFIX, Fix
from sitecrawler.urls.parts import digest

TEXT_MODES = ("all", "main", "markdown", "main-markdown", "none")

# Raise this when the main text or the Markdown of a page changes, so that jobs read their pages again.
_REVISION = 2
_FIELD_BITS = 32  # the low bits of the hash, which are all that fields change


@dataclass(frozen=True)
class Extraction:
    text: str = "all"
    fields: dict[str, str] = field(default_factory=dict)
    select: str = ""
    exclude: str = ""
    encoding: str = ""  # Python's name for the one that overrides what pages declare
    each: str = ""
    template: frozenset[int] = frozenset()  # `hashes.key_of` each block that the main modes leave out

    @cached_property
    def extraction_hash(self) -> int:
        """A page that was stored under another hash must be read again."""
        choices = {"select": self.select, "exclude": self.exclude, "encoding": self.encoding}
        extras: list[object] = [item for item in choices.items() if item[1]]
        if self.is_main or self.is_markdown:
            extras += [_REVISION, sorted(self.template) if self.is_main else []]
        of_text = digest(repr((self.text, [], *extras)))  # the empty list keeps the hash that format 1 stored
        of_fields = digest(repr((sorted(self.fields.items()), self.each))) if self.fields else 0
        return of_text ^ (of_fields & (1 << _FIELD_BITS) - 1)

    def has_the_text_of(self, extraction_hash: int) -> bool:
        """Whether a page that was stored under that hash differs at most in its fields."""
        return extraction_hash >> _FIELD_BITS == self.extraction_hash >> _FIELD_BITS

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
    fields = {name: arguments[FIELD_PREFIX + name].strip() for name in field_names(arguments)}
    for name, selector in fields.items():
        _check_field(name, selector)
    select, exclude, each = (_css(arguments, name) for name in ("select", "exclude", "each"))
    if each and not fields:
        fix = f"Add one: {Fix('field.name', 'h2')}"
        raise ArgumentError("each makes rows of fields, but there is no field.", fix=fix)
    text = one_of("text", arguments.get("text", ""), TEXT_MODES)
    return Extraction(text, fields, select, exclude, _encoding(arguments), each)


def _css(arguments: Mapping[str, str], name: str) -> str:
    if selector := arguments.get(name, "").strip():
        from sitecrawler.extract.dom import for_lexbor
        from sitecrawler.extract.fields import check_css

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


def _check_field(name: str, selector: str) -> None:
    from sitecrawler.extract.fields import check_selector

    if name.lower() in (*COLUMNS, "text"):
        raise ArgumentError(
            f"field.{name} clashes with the column {name.lower()}.", fix=f"Rename it: field.page_{name}"
        )
    if not name.replace("-", "_").isidentifier():
        raise ArgumentError(
            f"field.{name} cannot name a column.", fix="Start with a letter, and use letters, digits, - and _ only."
        )
    check_selector(FIELD_PREFIX + name, selector)
