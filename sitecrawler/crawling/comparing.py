"""Comparing a page with its stored version, and with a second fetch of itself."""

import asyncio
from contextlib import nullcontext, suppress
from weakref import WeakKeyDictionary

from sitecrawler.content.addresses import address_of
from sitecrawler.content.changes import Differences, compare
from sitecrawler.content.judge import Judge
from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.crawling.parsing import READ_AGAIN_SECONDS
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Page, Source, UnreadableError, read_packed
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.net.headers import header
from sitecrawler.recent import Recent
from sitecrawler.run import Run
from sitecrawler.scheduling.states import UrlState
from sitecrawler.urls.responses import Outcome

_QUIET_LOOKS = 2  # second fetches in a row that showed no new noise, after which a pattern's changes are real
_MOST_EARLY_LOOKS = 200


class Comparer:
    """A second fetch shows what is noise. It is made only when noise may be misleading the crawl.

    A list may count the visits to the pages that it links to. Only a fetch after the crawl's own visits shows that,
    so a list whose numbers alone have changed is deferred until the other pages are done.
    """

    def __init__(self, run: Run, judge: Judge) -> None:
        self._run, self._readers = run, run.readers
        self._judge = judge
        self._first_looks: WeakKeyDictionary[LeasedRequest, ResponseFacts] = WeakKeyDictionary()
        self._quiet_looks: Recent[str, int] = Recent(2_000)
        self._early_looks: dict[int, Source] = {}
        self._may_defer = True
        self._turn = asyncio.Lock()

    def stop_deferring(self) -> bool:
        """Called when nothing is pending. Returns whether some lists are now due."""
        is_due = self._may_defer and bool(self._early_looks)
        self._may_defer &= not is_due
        return is_due

    async def compare(self, leased: LeasedRequest, facts: ResponseFacts, *, is_endless: bool) -> ResponseFacts:
        """Add whether the page has changed, or that it must be fetched again. `is_endless` is for an open ID walk."""
        # The deferred lists take turns, so that the counters which one of them shows are known for the next.
        async with nullcontext() if self._may_defer else self._turn:
            return await self._compare(leased, facts, is_endless=is_endless)

    async def _compare(self, leased: LeasedRequest, facts: ResponseFacts, *, is_endless: bool) -> ResponseFacts:
        url, key, first = leased.lease.url, leased.lease.key, self._first_looks.get(leased)
        is_page = facts.page is not None and not facts.page.traits.gate
        earlier = first.source() if first else None if self._may_defer else self._early_looks.pop(key, None)
        if earlier and (is_page or facts.status == 304):
            quieter = await self._without_new_noise(url, earlier, facts, is_endless=is_endless) if is_page else None
            pattern, facts = address_of(url).pattern, quieter or facts
            self._quiet_looks[pattern] = 0 if quieter else (self._quiet_looks.get(pattern) or 0) + 1
        if first and not is_page:
            facts = first
        if (page := facts.page) is None or page.traits.gate:
            return facts
        changes = await self._changes(leased, facts, page)
        differs = changes and bool(changes.spots.difference(self._judge.noise.of(url)))
        if differs and self._judge.is_tool(url, leased.lease.hints, page):
            differs = False
        if leased.request.method == "GET" and not facts.was_paged:
            is_doubtful = differs and (self._quiet_looks.get(address_of(url).pattern) or 0) < _QUIET_LOOKS
            may_run_on_noise = is_endless or leased.sample is not None
            if not earlier and (is_doubtful or (may_run_on_noise and self._judge.wants_second_look(url, is_endless))):
                assert facts.response is not None
                self._first_looks[leased], leased.etag = facts, header(facts.response, "ETag")
                return facts._replace(needs_second_look=True)
            if differs and changes and changes.in_numbers_of_a_list and self._may_defer and leased.pages_only:
                if len(self._early_looks) < _MOST_EARLY_LOOKS:
                    self._early_looks[key] = facts.source()
                return facts._replace(postponed=UrlState.DEFERRED)
        return facts._replace(has_changed=differs, fingerprint=self._judge.templates.fingerprint(url, page.hashes))

    async def _without_new_noise(
        self, url: str, first: Source, facts: ResponseFacts, *, is_endless: bool
    ) -> ResponseFacts | None:
        """Learn from what differs between two fetches. If that is new noise, return the page as it reads without it."""
        noise = self._judge.noise
        with suppress(UnreadableError):
            differences = await self._readers.call(READ_AGAIN_SECONDS, compare, first, facts.source(), ())
            if (is_endless or not differences.is_other_page) and noise.learn(url, differences) and facts.page:
                again = await self._readers.call(
                    READ_AGAIN_SECONDS, read_packed, facts.source(), Extraction(), noise.blocks(url)
                )
                return facts._replace(
                    page=facts.page._replace(hashes=again.hashes, traits=again.traits._replace(gate=None))
                )
        return None

    async def _changes(self, leased: LeasedRequest, facts: ResponseFacts, page: Page) -> Differences | None:
        """None where there is nothing to compare with."""
        url, previous = leased.lease.url, leased.lease.previous
        if previous is None or previous.outcome != Outcome.SAVED:
            return None
        if (previous.digest, previous.links_digest) == (page.digest, page.links_digest):
            return Differences(set(), set(), set(), False, False)
        if previous.rendered != facts.rendered:
            return None
        if (old := await self._run.stored_page(leased.lease.key)) is None:
            return None
        try:
            return await self._readers.call(
                READ_AGAIN_SECONDS, compare, old, facts.source(), self._judge.templates.of(url), page.lines
            )
        except UnreadableError:
            return None
