"""Comparing a page with its stored version, and with a second fetch of itself."""

from collections.abc import Awaitable, Callable

from sitecrawler.content.changes import has_changed
from sitecrawler.content.judge import Judge
from sitecrawler.content.model import noise_scope
from sitecrawler.crawling.context import LeasedRequest
from sitecrawler.crawling.parsing import ParsedResponse
from sitecrawler.crawling.walks import Walks
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Page, Source, UnreadableError, read_packed
from sitecrawler.extract.pool import ReaderPool
from sitecrawler.policy.recent import Recent
from sitecrawler.policy.responses import Outcome

_SECONDS = 60  # for a reader; both versions have been read in time before
_QUIET_LOOKS = 2  # second fetches in a row that showed no new noise, after which a pattern's changes are real


class Comparer:
    """A second fetch shows what is noise. It is made only when noise may be misleading the crawl."""

    def __init__(
        self, judge: Judge, walks: Walks, readers: ReaderPool, stored: Callable[[int | str], Awaitable[Source | None]]
    ) -> None:
        self._judge = judge
        self._model = judge.model
        self._walks = walks
        self._readers = readers
        self._stored = stored
        self._quiet_looks: Recent[str, int] = Recent(2_000)

    async def settle(self, leased: LeasedRequest, parsed: ParsedResponse) -> ParsedResponse | None:
        """The response to keep, with `unchanged` and `fingerprint` set. None if the URL is to be fetched again."""
        url, first = leased.lease.url, leased.first_look
        if first and first.page and parsed.page and not parsed.page.signs.gate:
            if self._model.learn_noise(url, first.page.marks, parsed.page.marks):
                self._quiet_looks[noise_scope(url)] = 0
            else:
                self._count_quiet_look(url)
            self._walks.compare(leased, first.page, parsed.page)
        elif first:
            if parsed.status == 304:
                self._count_quiet_look(url)
            parsed = first
        if (page := parsed.page) is None or page.signs.gate:
            return parsed
        differs = await self._differs(leased, parsed, page)
        if first is None and leased.request.method == "GET":
            is_doubtful = differs and (self._quiet_looks.get(noise_scope(url)) or 0) < _QUIET_LOOKS
            if is_doubtful or self._judge.wants_second_look(url) or self._walks.wants_second_look(leased, page):
                leased.first_look = parsed
                return None
        parsed.unchanged, parsed.fingerprint = differs is False, self._model.fingerprint(url, page.marks)
        return parsed

    def _count_quiet_look(self, url: str) -> None:
        self._quiet_looks[noise_scope(url)] = (self._quiet_looks.get(noise_scope(url)) or 0) + 1

    async def _differs(self, leased: LeasedRequest, parsed: ParsedResponse, page: Page) -> bool | None:
        """None where there is nothing to compare with."""
        url, previous = leased.lease.url, leased.lease.previous
        if previous is None or previous.outcome != Outcome.SAVED:
            return None
        if previous.digest == page.digest:
            return False
        if previous.rendered != parsed.rendered or (old := await self._stored(leased.lease.key)) is None:
            return None
        knowledge = self._model.template(url), self._model.noise(url)
        try:
            return await self._readers.call(_SECONDS, has_changed, old, parsed.source(), *knowledge)
        except UnreadableError:
            return None

    async def read_saved(self, url: str) -> Page | None:
        source = await self._stored(url)
        return await self._readers.call(_SECONDS, read_packed, source, Extraction()) if source else None
