"""What a job remembers of the command that started it. No password or cookie is ever part of it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from sitecrawler.errors import ArgumentError
from sitecrawler.extract.page import Extraction
from sitecrawler.job.database import Database
from sitecrawler.job.records import COLUMNS
from sitecrawler.policy.options import FIELD_PREFIX, TEXT_MODES, choice


@dataclass
class Recipe:
    spider: str = ""
    seed: str | None = None
    seeds: list[str] = field(default_factory=list)
    arguments: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    feeds: dict[str, dict[str, Any]] = field(default_factory=dict)  # local paths are relative to the job folder
    needs: list[str] = field(default_factory=list)  # the kinds of secret that it cannot go on without

    @classmethod
    def load(cls, db: Database) -> "Recipe":
        return cls(**(db.recall("recipe") or {}))

    def save(self, db: Database) -> None:
        db.remember("recipe", asdict(self))

    def update_arguments(self, given: Mapping[str, str]) -> None:
        """An argument given as empty goes back to its default."""
        self.arguments = {name: value for name, value in {**self.arguments, **given}.items() if value.strip()}

    def extraction(self) -> Extraction:
        fields = {
            name.removeprefix(FIELD_PREFIX): selector.strip()
            for name, selector in self.arguments.items()
            if name.startswith(FIELD_PREFIX)
        }
        for name, selector in fields.items():
            _check_field(name, selector)
        return Extraction(choice(self.arguments, "text", TEXT_MODES), fields)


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
