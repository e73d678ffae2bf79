"""A saved page as the Python interface gives it, with every column that a feed can have."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from sitecrawler.extract.page import UnreadableError
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.items import COMPUTED
from sitecrawler.job.reading.pages import StoredPage

T = TypeVar("T")


class _Column(Generic[T]):
    """An attribute that is worked out when it is asked for."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, page: "Page", owner: type) -> T:
        if page is None:
            return self
        value = COMPUTED[self._name](page) if self._name in COMPUTED else page._metadata.get(self._name)
        return cast(T, value)


class Page(StoredPage):
    description, h1, language, canonical, robots = (_Column[str | None]() for _ in range(5))
    author, published, modified, image = (_Column[str | None]() for _ in range(4))
    json_ld = _Column[list[Any] | None]()
    words, outlinks = _Column[int | None](), _Column[int | None]()

    _details: list[dict[str, Any]]
    _inlinks_of: Callable[[int], int]

    @property
    def inlinks(self) -> int:
        return self._inlinks_of(self.key)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The fields and details of each element that `each` matches."""
        return [row | details for row, details in zip(super().rows, self._details, strict=True)]

    @cached_property
    def _metadata(self) -> dict[str, Any]:
        from sitecrawler.extract.metadata import read_metadata

        with suppress(UnreadableError):
            return (self.source and read_metadata(self.source)) or {}
        return {}


def pages_of(job: JobReader, inlinks_of: Callable[[int], int], *, with_files: bool) -> Iterator[Page]:
    details, names = job.details(), [each.name for each in fields(StoredPage)]
    for stored in job.pages(with_files=with_files):
        page = Page(*(getattr(stored, name) for name in names))
        page._details, page._inlinks_of = details.of(stored.elements), inlinks_of
        yield page
