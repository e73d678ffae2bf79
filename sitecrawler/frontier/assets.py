"""Finding the assets of a page or a style sheet for the queue, in a reader process."""

from collections.abc import Iterable
from contextlib import suppress

from scrapy import Request

from sitecrawler.extract.page import Source, UnreadableError
from sitecrawler.extract.pool import ReaderPool
from sitecrawler.frontier.intake import Intake, found_as
from sitecrawler.job.records import Lease
from sitecrawler.metakeys import HINTS
from sitecrawler.urls.files import SHEET_TYPE, is_static_file
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.parts import repeats_itself, resolve


async def find_assets(readers: ReaderPool, packed: Source) -> dict[str, int]:
    """Return each asset's URL with its `Hint`s. Raises `UnreadableError`."""
    from sitecrawler.extract.references import assets_of, seconds_for_css  # few crawls need it

    urls = await readers.call(seconds_for_css(packed), assets_of, packed)
    return {
        url: _hints_of(url)
        for url in urls
        # With a wrong relative path, a sheet may import itself without end.
        if packed.media_type != SHEET_TYPE or not repeats_itself(url)
    }


async def queue_what_scripts_load(
    readers: ReaderPool, intake: Intake, lease: Lease, sample: Source | None, loaded: Iterable[str]
) -> None:
    """Queue the assets of a page that only the browser has seen, and that the stored page may not name.

    `sample` is the rendered page, if it is saved as it was sent. `loaded` are the browser's requests.
    """
    assets = {url: _hints_of(url) for url in map(resolve, loaded) if url}
    if sample:
        with suppress(UnreadableError):
            assets |= await find_assets(readers, sample)
    for url, hints in assets.items():
        meta = {**found_as(url, lease.distance.one_click_on(), Kind.ASSET), HINTS: hints}
        intake.add(Request(url, meta=meta), None, lease.key)


def _hints_of(url: str) -> int:
    return Hint.ASSET.value | Hint.TITLED.value * is_static_file(url)
