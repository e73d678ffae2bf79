"""What a crawl has learnt about its sites, on its way to and from the job."""

import json
from collections.abc import Iterable
from dataclasses import asdict, is_dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from sitecrawler.policy.recent import Recent
from sitecrawler.policy.urls import digest

MOST_LESSONS = 10_000  # in memory; what is forgotten is learnt again


class Topic(StrEnum):
    """The values are stored in jobs."""

    TEMPLATE = "template"
    INDEXABLE = "indexable"
    NOISE = "noise"
    EVIDENCE = "evidence"
    RENDERING = "rendering"


class Lesson(NamedTuple):
    key: int
    progress: int  # of two workers' lessons with one key, that with more progress holds
    value: str  # JSON


def lesson_key(topic: Topic, name: str) -> int:
    return digest(f"{topic} {name}")


class Lessons:
    """Values by topic and name. A dataclass that was put comes back from the job as a dict."""

    def __init__(self) -> None:
        self._values: Recent[tuple[Topic, str], tuple[int, Any]] = Recent(MOST_LESSONS)
        self._changed: dict[tuple[Topic, str], tuple[int, Any]] = {}

    def get(self, topic: Topic, name: str) -> Any:
        entry = self._values.get((topic, name))
        return entry and entry[1]

    def keep(self, topic: Topic, name: str, value: Any, progress: int) -> None:
        """Hold a value that the job need not hear of yet."""
        self._values[topic, name] = (progress, value)

    def put(self, topic: Topic, name: str, value: Any, progress: int) -> None:
        self._values[topic, name] = self._changed[topic, name] = (progress, value)

    def take_changes(self) -> list[Lesson]:
        changed, self._changed = self._changed, {}
        return [
            Lesson(lesson_key(topic, name), progress, json.dumps([topic, name, _plain(value)]))
            for (topic, name), (progress, value) in changed.items()
        ]

    def load(self, lessons: Iterable[Lesson]) -> None:
        """Take in what an earlier run or another worker has stored."""
        for _, progress, stored in lessons:
            topic, name, value = json.loads(stored)
            own = self._values.get(key := (Topic(topic), name))
            if own is None or own[0] < progress:
                self._values[key] = (progress, value)
                self._changed.pop(key, None)


def value_of(stored: str) -> Any:
    return json.loads(stored)[2]


def _plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
