"""What a job remembers of the command that started it. No password or cookie is ever part of it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from sitecrawler.extract.extraction import Extraction, extraction_of
from sitecrawler.job import notes
from sitecrawler.job.database import Database


@dataclass
class SavedConfig:
    spider: str = ""
    seed: str | None = None
    seeds: list[str] = field(default_factory=list)
    arguments: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    feeds: dict[str, dict[str, Any]] = field(default_factory=dict)  # local paths are relative to the job folder
    needs: list[str] = field(default_factory=list)  # the kinds of secret that it cannot go on without

    @classmethod
    def load(cls, db: Database) -> "SavedConfig":
        return cls(**(db.recall(notes.RECIPE) or {}))

    def save(self, db: Database) -> None:
        db.remember(notes.RECIPE, asdict(self))

    def update_arguments(self, given: Mapping[str, str]) -> None:
        """An argument given as empty goes back to its default."""
        self.arguments = {name: value for name, value in {**self.arguments, **given}.items() if value.strip()}

    def extraction(self) -> Extraction:
        return extraction_of(self.arguments)
