"""Comparing a page with its stored version, and with a second fetch of itself."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from sitecrawler.content.addresses import address_of
from sitecrawler.content.changes import Differences, compare
from sitecrawler.content.judge import Judge
from sitecrawler.crawling.parsing import ParsedResponse
from sitecrawler.crawling.walks import Walks
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Page, Source, UnreadableError, read_packed
from sitecrawler.extract.pool import ReaderPool
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.recent import Recent
from sitecrawler.scheduling.states import UrlState
from sitecrawler.urls.responses import Outcome

_SECONDS = 60  # for a reader; both versions have been read in time before
_QUIET_LOOKS = 2  # second fetches in a row that showed no new noise, after which a pattern's changes are real
_MOST_EARLY_LOOKS = 200


class Comparer:
    """A second fetch shows what is noise. It is made only when noise may be misleading the crawl.

    A list may count the visits to the pages that it links to. Only a fetch after the crawl's own visits shows that,
    so a list whose numbers alone have changed is deferred until the other pages are done.
    """

    def __init__(
        self, judge: Judge, walks: Walks, readers: ReaderPool, stored: Callable[[int | str], Awaitable[Source | None]]
    ) -> None:
        self._judge = judge
        self._walks = walks
        self._readers = readers
        self._stored = stored
        self._quiet_looks: Recent[str, int] = Recent(2_000)
        self._early_looks: dict[int, Source] = {}
        self._may_defer = True

    def stop_deferring(self) -> bool:
        """Called when nothing is pending. Returns whether some lists are now due."""
        is_due = self._may_defer and bool(self._early_looks)
        self._may_defer &= not is_due
        return is_due

    async def settle(self, leased: LeasedRequest, parsed: ParsedResponse) -> ParsedResponse | UrlState:
        """The response to keep, with `has_changed` and `fingerprint` set. Or else the state that its URL is to take."""
        url, key, first = leased.lease.url, leased.lease.key, leased.first_look
        is_page = parsed.page is not None and not parsed.page.signs.gate
        earlier = first.source() if first else None if self._may_defer else self._early_looks.pop(key, None)
        if earlier:
            has_noise = is_page and await self._learn_noise(leased, earlier, parsed)
            pattern = address_of(url).pattern
            if has_noise or is_page or parsed.status == 304:
                self._quiet_looks[pattern] = 0 if has_noise else (self._quiet_looks.get(pattern) or 0) + 1
        if first and not is_page:
            parsed = first
        if (page := parsed.page) is None or page.signs.gate:
            return parsed
        changes = await self._changes(leased, parsed, page)
        differs = changes and bool(changes.spots.difference(self._judge.noise.of(url)))
        if differs and self._judge.is_tool(url, leased.lease.hints, page):
            differs = False
        if leased.request.method == "GET":
            is_doubtful = differs and (self._quiet_looks.get(address_of(url).pattern) or 0) < _QUIET_LOOKS
            if not earlier and (is_doubtful or self._wants_second_look(leased)):
                leased.first_look = parsed
                return UrlState.QUEUED
            if differs and changes and changes.in_numbers_of_a_list and self._may_defer and leased.pages_only:
                if len(self._early_looks) < _MOST_EARLY_LOOKS:
                    self._early_looks[key] = parsed.source()
                return UrlState.DEFERRED
        parsed.has_changed, parsed.fingerprint = differs, self._judge.templates.fingerprint(url, page.marks)
        return parsed

    def _wants_second_look(self, leased: LeasedRequest) -> bool:
        is_walked = self._walks.is_open_ended(leased)
        return (is_walked or leased.sample is not None) and self._judge.wants_second_look(leased.lease.url, is_walked)

    async def _learn_noise(self, leased: LeasedRequest, first: Source, parsed: ParsedResponse) -> bool:
        """Returns whether the two fetches showed new noise. If so, the page's marks are made again without it."""
        url, noise = leased.lease.url, self._judge.noise
        with suppress(UnreadableError):
            differences = await self._readers.call(_SECONDS, compare, first, parsed.source(), ())
            is_telling = not differences.is_other_page or self._walks.is_open_ended(leased)
            if is_telling and noise.learn(url, differences) and parsed.page:
                again = await self._readers.call(
                    _SECONDS, read_packed, parsed.source(), Extraction(), noise.blocks(url)
                )
                parsed.page = parsed.page._replace(marks=again.marks, signs=again.signs._replace(gate=None))
                return True
        return False

    async def _changes(self, leased: LeasedRequest, parsed: ParsedResponse, page: Page) -> Differences | None:
        """None where there is nothing to compare with."""
        url, previous = leased.lease.url, leased.lease.previous
        if previous is None or previous.outcome != Outcome.SAVED:
            return None
        if (previous.digest, previous.links_digest) == (page.digest, page.links_digest):
            return Differences(set(), set(), set(), False, False)
        if previous.rendered != parsed.rendered or (old := await self._stored(leased.lease.key)) is None:
            return None
        try:
            return await self._readers.call(_SECONDS, compare, old, parsed.source(), self._judge.templates.of(url))
        except UnreadableError:
            return None

    async def read_saved(self, url: str) -> Page | None:
        source = await self._stored(url)
        return await self._readers.call(_SECONDS, read_packed, source, Extraction()) if source else None
