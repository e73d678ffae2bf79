"""What is taken from each page, as the user's arguments ask."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sitecrawler.errors import ArgumentError
from sitecrawler.policy.columns import COLUMNS
from sitecrawler.policy.options import FIELD_PREFIX, choice
from sitecrawler.policy.urls import digest

TEXT_MODES = ("all", "main", "markdown", "none")


@dataclass(frozen=True)
class Extraction:
    text: str = "all"
    fields: dict[str, str] = field(default_factory=dict)

    @cached_property
    def extraction_hash(self) -> int:
        """A page that was stored under another hash must be read again."""
        return digest(repr((self.text, sorted(self.fields.items()))))

    @property
    def extension(self) -> str | None:
        return {"none": None, "markdown": ".md"}.get(self.text, ".txt")


def extraction_of(arguments: Mapping[str, str]) -> Extraction:
    """Raises `ArgumentError` for a wrong argument."""
    fields = {
        name.removeprefix(FIELD_PREFIX): selector.strip()
        for name, selector in arguments.items()
        if name.startswith(FIELD_PREFIX)
    }
    for name, selector in fields.items():
        _check_field(name, selector)
    return Extraction(choice(arguments, "text", TEXT_MODES), fields)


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
