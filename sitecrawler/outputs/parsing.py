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
_LIKELY_COMPRESSION = 10  # how many times larger a body is than its stored form
_DEFAULT_EXTRACTION = Extraction()


def parse_pages(
    pages: Iterable[StoredPage], function: Callable[..., T], extraction: Extraction | None = None
) -> Iterator[tuple[StoredPage, T | None]]:
    """Yield each page with what `function` returns for it, or with None if it has no body or cannot be read.

    The function is given the page's `Source`, and `extraction` if there is one.
    """

    def call_for(page: StoredPage) -> Call | None:
        source = page.source
        return reader_call(function, source, extraction) if source else None

    return answers_in_order(pages, call_for)


def reader_call(function: Callable[..., Any], packed: Source, extraction: Extraction | None, *more: Any) -> Call:
    """Return the call of `function` on a stored page, with a time limit that suits the page's size."""
    seconds = time_limit(len(packed.body) * _LIKELY_COMPRESSION, extraction or _DEFAULT_EXTRACTION)
    return Call(seconds, function, (packed, extraction, *more) if extraction else (packed,))


def answers_in_order(pages: Iterable[P], call_for: Callable[[P], Call | None]) -> Iterator[tuple[P, Any]]:
    """Yield each page with the result of its call. Later pages are sent ahead, to keep all readers busy."""
    under_way: deque[tuple[list[P], list[Call | None], Future[list[Any]] | None]] = deque()
    batches, pool = chunks(pages, _PAGES_PER_BATCH), ReaderPool()
    try:
        while True:
            for batch in islice(batches, pool.size * _BATCHES_AHEAD - len(under_way)):
                calls = [call_for(page) for page in batch]
                under_way.append((batch, calls, pool.submit(list(filter(None, calls))) if any(calls) else None))
            if not under_way:
                return
            batch, calls, future = under_way.popleft()
            answers = iter(future.result() if future else ())
            for page, call in zip(batch, calls, strict=True):
                answer = next(answers) if call else None
                if isinstance(answer, UnreadableError):
                    answer = None
                elif isinstance(answer, Exception):
                    raise answer
                yield page, answer
    finally:
        pool.close()
