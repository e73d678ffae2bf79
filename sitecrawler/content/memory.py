"""What a crawl has learnt about its sites, on its way to and from the job. Only the latest of it is in memory."""

import json
from array import array
from collections.abc import Iterable
from dataclasses import asdict, is_dataclass
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

from sitecrawler.recent import Recent
from sitecrawler.urls.parts import digest

MOST_ENTRIES = 10_000


class Topic(StrEnum):
    """The values are stored in jobs."""

    TEMPLATE = "template"
    NOISE = "noise"
    EVIDENCE = "evidence"
    RENDERING = "rendering"
    INDEXABLE = "indexable"
    FORM = "form"
    READING = "reading"
    ACTION = "action"


class Seen(IntEnum):
    """The sets of hashes that a crawl keeps, each with a number beside it. The values are stored in jobs."""

    NAMES = 0  # of links
    THINGS = 1  # that addresses name
    CONTENT = 2  # blocks and phrases of pages


MOST_SEEN = {Seen.NAMES: 15_000, Seen.THINGS: 15_000, Seen.CONTENT: 50_000}


class MemoryEntry(NamedTuple):
    key: int
    progress: int  # of two workers' entries with one key, that with more progress holds
    value: str  # JSON


class Hashes:
    """One of the `Seen` sets. What it forgets looks new again, which can cost requests but no page."""

    def __init__(self, size: int) -> None:
        self._values: Recent[int, int] = Recent(size)
        self._changed: dict[int, int] = {}
        self.get, self.among = self._values.get, self._values.among

    def put(self, values: dict[int, int]) -> None:
        """Keys and values are unsigned, of 32 bits."""
        self._values.update(values)
        self._changed.update(values)

    def take_changes(self) -> bytes:
        changed, self._changed = self._changed, {}
        return array("I", [*changed, *changed.values()]).tobytes()

    def load(self, changes: bytes) -> None:
        numbers = array("I", changes)
        self._values.update(dict(zip(numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :], strict=True)))


class SiteMemory:
    """Values by topic and name. A dataclass that was put comes back from the job as a dict."""

    def __init__(self) -> None:
        self.seen = {kind: Hashes(size) for kind, size in MOST_SEEN.items()}
        self._values: Recent[tuple[Topic, str], tuple[int, Any]] = Recent(MOST_ENTRIES)
        self._changed: dict[tuple[Topic, str], tuple[int, Any]] = {}

    def get(self, topic: Topic, name: str) -> Any:
        entry = self._values.get((topic, name))
        return entry and entry[1]

    def keep(self, topic: Topic, name: str, value: Any, progress: int) -> None:
        """Hold a value that the job need not hear of."""
        self._values[topic, name] = (progress, value)

    def put(self, topic: Topic, name: str, value: Any, progress: int) -> None:
        self._values[topic, name] = self._changed[topic, name] = (progress, value)

    def names(self, topic: Topic) -> list[str]:
        return [name for its_topic, name in self._values.keys() if its_topic is topic]  # noqa: SIM118

    def take_changes(self) -> tuple[list[MemoryEntry], list[tuple[Seen, bytes]]]:
        changed, self._changed = self._changed, {}
        entries = [
            MemoryEntry(entry_key(topic, name), progress, json.dumps([topic, name, _plain(value)]))
            for (topic, name), (progress, value) in changed.items()
        ]
        return entries, [(kind, data) for kind, hashes in self.seen.items() if (data := hashes.take_changes())]

    def load(self, entries: Iterable[MemoryEntry], seen: Iterable[tuple[Seen, bytes]]) -> None:
        """Take in what an earlier run or another worker has stored."""
        for _, progress, stored in entries:
            topic, name, value = json.loads(stored)
            own = self._values.get(key := (Topic(topic), name))
            if own is None or own[0] < progress:
                self._values[key] = (progress, value)
                self._changed.pop(key, None)
        for kind, data in seen:
            self.seen[kind].load(data)


def entry_key(topic: Topic, name: str) -> int:
    return digest(f"{topic} {name}")


def value_of(stored: str) -> Any:
    return json.loads(stored)[2]


def _plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
