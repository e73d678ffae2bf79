"""Running a function on many stored pages, in the reader processes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from itertools import islice
from typing import Any, TypeVar

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, UnreadableError
from sitecrawler.extract.pool import ReaderPool, time_limit
from sitecrawler.extract.reader import Call
from sitecrawler.job.database import chunks
from sitecrawler.job.reading.pages import StoredPage

P = TypeVar("P")
T = TypeVar("T")

_PAGES_PER_BATCH = 20
_BATCHES_AHEAD = 5  # for each reader
_LIKELY_RATIO = 10  # of a body to its packed size
_PLAIN = Extraction()


def parse_pages(
    pages: Iterable[StoredPage], function: Callable[..., T], *arguments: Any
) -> Iterator[tuple[StoredPage, T | None]]:
    """Yield each page with `function(page.source, *arguments)`, or with None if it is no page or cannot be read."""

    def call_for(page: StoredPage) -> Call | None:
        source = page.source
        return Call(seconds_for(source), function, (source, *arguments)) if source else None

    return answers_in_order(pages, call_for)


def seconds_for(packed: Source, extraction: Extraction = _PLAIN) -> float:
    return time_limit(len(packed.body) * _LIKELY_RATIO, extraction)


def answers_in_order(pages: Iterable[P], call_for: Callable[[P], Call | None]) -> Iterator[tuple[P, Any]]:
    """Yield each page with the answer to its call, while the readers work some way ahead."""
    under_way: deque[tuple[list[P], list[Call | None], Future[list[Any]]]] = deque()
    batches, pool = chunks(pages, _PAGES_PER_BATCH), ReaderPool()
    try:
        while True:
            for batch in islice(batches, pool.size * _BATCHES_AHEAD - len(under_way)):
                calls = [call_for(page) for page in batch]
                under_way.append((batch, calls, _submit(pool, list(filter(None, calls)))))
            if not under_way:
                return
            batch, calls, future = under_way.popleft()
            answers = iter(future.result())
            for page, call in zip(batch, calls, strict=True):
                answer = next(answers) if call else None
                if isinstance(answer, UnreadableError):
                    answer = None
                elif isinstance(answer, Exception):
                    raise answer
                yield page, answer
    finally:
        pool.close()


def _submit(pool: ReaderPool, calls: list[Call]) -> Future[list[Any]]:
    if calls:
        return pool.submit(calls)
    nothing: Future[list[Any]] = Future()
    nothing.set_result([])
    return nothing
