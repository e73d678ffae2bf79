"""Which columns a feed has, by its `fields` option or FEED_EXPORT_FIELDS."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from sitecrawler.columns import COLUMNS, MORE_COLUMNS, default_columns
from sitecrawler.errors import ArgumentError


@dataclass(frozen=True)
class NamedColumns:
    """The columns that the user named, each with its heading."""

    headings: dict[str, str]
    are_added: bool  # to the feed's usual columns, rather than chosen in their place

    @classmethod
    def of(cls, fields: Mapping[str, str] | Iterable[str] | str | None) -> "NamedColumns":
        fields = fields.split(",") if isinstance(fields, str) else fields or ()
        pairs = [(name.strip(), fields[name] if isinstance(fields, Mapping) else None) for name in fields]
        names = {name.lstrip("+ "): heading or name.lstrip("+ ") for name, heading in pairs if name}
        return cls(names, not names or pairs[0][0].startswith("+"))

    def applied_to(self, usual: Iterable[str]) -> dict[str, str]:
        """Return the feed's columns with their headings."""
        return {name: name for name in usual if self.are_added} | self.headings

    def check(self, known: Collection[str]) -> None:
        for name in self.headings:
            if name not in known:
                nearest = get_close_matches(name.lower(), known, n=1)
                fix = f"Did you mean {nearest[0]}?" if nearest else f"The columns are: {', '.join(known)}."
                raise ArgumentError(f"FEED_EXPORT_FIELDS names {name}, which is no column.", fix=fix)


def known_columns(arguments: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys([*default_columns(arguments), *COLUMNS, *MORE_COLUMNS]))
