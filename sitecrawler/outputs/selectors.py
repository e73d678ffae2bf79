"""Finding the selectors for `each=auto` in a job's stored pages, when no crawl has found them on its way."""

from collections.abc import Callable, Iterable
from itertools import islice

from sitecrawler.columns import AUTO, FoundSelectors, finds_selectors
from sitecrawler.extract.reader import Call
from sitecrawler.job import notes
from sitecrawler.job.job import Job
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.contents import stored_source
from sitecrawler.job.reading.rows import list_sources, pages_of_list
from sitecrawler.outputs.parsing import answers_in_order

SECONDS_TO_FIND = 60
_MOST_SEEDS = 20
_PAGES_FOR_COLUMNS = 5


def store_found_selectors(job: Job) -> None:
    """Have the job keep the selectors that its arguments leave out, with the columns of its list's first pages."""
    reader = JobReader(job)
    if not finds_selectors(given := reader.given_arguments()):
        return
    from sitecrawler.extract.rows.finding import add_columns, find_selectors

    extraction, found = reader.extraction(), reader.note(notes.FOUND_SELECTORS)

    def look_at(key: int) -> Call:
        return Call(
            SECONDS_TO_FIND,
            find_selectors,
            (stored_source(job.db, key, extraction.encoding), extraction, given["each"]),
        )

    if extraction.lacks_selectors:
        found = _first_answer(islice(list_sources(job.db, seeds_only=True), _MOST_SEEDS), look_at)
        if not found and extraction.each != AUTO:
            found = _first_answer(list_sources(job.db, seeds_only=False), look_at)
    if found and len(keys := pages_of_list(job.db, found["url"], _PAGES_FOR_COLUMNS)) > found["pages"]:
        pages = [source for key in keys if (source := stored_source(job.db, key, extraction.encoding))]
        call = Call(SECONDS_TO_FIND, add_columns, (pages, extraction, found))
        found = _first_answer([0], lambda _: call) or found
    if found:
        job.db.remember(notes.FOUND_SELECTORS, found)


def _first_answer(keys: Iterable[int], call_for: Callable[[int], Call]) -> FoundSelectors | None:
    return next((answer for _, answer in answers_in_order(keys, call_for) if answer), None)
