"""Going on with the ID walks in the seeds."""

from collections.abc import Iterator

from sitecrawler.config.crawlconfig import CrawlConfig
from sitecrawler.content.misses import Misses, keeps_id
from sitecrawler.content.model import SiteModel
from sitecrawler.crawling.context import LeasedRequest
from sitecrawler.crawling.intake import Intake
from sitecrawler.crawling.outbox import Outbox
from sitecrawler.crawling.parsing import ParsedResponse
from sitecrawler.extract.page import Page
from sitecrawler.job.reader import JobReader
from sitecrawler.policy.fetcherrors import ErrorCode, FetchError
from sitecrawler.policy.kinds import SEED
from sitecrawler.policy.scope import Scope
from sitecrawler.policy.seeds import Walk
from sitecrawler.policy.urls import digest, target_of

_ID_URL = "walk_url"  # in the meta of an ID's redirects, when the page at their end decides


class Walks:
    def __init__(
        self, config: CrawlConfig, job: JobReader, scope: Scope, intake: Intake, outbox: Outbox, model: SiteModel
    ) -> None:
        self._model = model
        self._scope = scope
        self._intake = intake
        self._outbox = outbox
        self._max_misses = config.options.max_misses
        self._misses = {seed.walk: Misses() for seed in config.seeds if seed.walk}
        self._highest_hit: dict[Walk, int | None] = {walk: job.note(_name(walk)) for walk in self._misses}

    def opening(self, walk: Walk) -> Iterator[str]:
        yield from map(walk.url, walk.opening(self._max_misses))
        if (highest := self._highest_hit[walk]) is not None:  # `max_misses` may have been raised
            yield from map(walk.url, walk.after(highest, hit=True, max_misses=self._max_misses))

    def advance(self, leased: LeasedRequest, parsed: ParsedResponse | None) -> bool:
        """If the URL is an ID of a walk, queue those that follow. Returns whether its redirect leads nowhere."""
        url = leased.request.meta.get(_ID_URL, leased.lease.url)
        for walk in self._misses if leased.lease.distance == SEED else ():
            if (number := walk.number(url)) is None:
                continue
            leads_home = bool(parsed and parsed.redirect and target_of(parsed.redirect) == "/")
            hit = parsed is not None and not leads_home and self._is_hit(walk, number, leased.lease.url, parsed)
            if parsed and parsed.redirect and not hit and walk.last is None:
                leased.request.meta[_ID_URL] = url
            self._queue_successors(walk, number, url.partition(":")[0], hit=hit)
            return leads_home
        return False

    def wants_second_look(self, leased: LeasedRequest, page: Page) -> bool:
        return any(misses.wants_second_look(page.signs) for misses in self._open_walks_of(leased))

    def compare(self, leased: LeasedRequest, first: Page, second: Page) -> None:
        for misses in self._open_walks_of(leased):
            misses.compare(first.marks, second.marks)

    def _open_walks_of(self, leased: LeasedRequest) -> list[Misses]:
        url = leased.request.meta.get(_ID_URL, leased.lease.url)
        walks = self._misses.items() if leased.lease.distance == SEED else ()
        return [misses for walk, misses in walks if walk.last is None and walk.number(url) is not None]

    def skipped(self, leased: LeasedRequest) -> None:
        self.advance(leased, None)

    def _queue_successors(self, walk: Walk, number: int, scheme: str, *, hit: bool) -> None:
        highest = self._highest_hit[walk]
        for successor in walk.after(number, hit=hit, max_misses=self._max_misses):
            if highest is None or successor > highest + self._max_misses:
                self._intake.add_root(f"{scheme}:{walk.url(successor).partition(':')[2]}", SEED)
        if hit and walk.last is None and (highest is None or number > highest):
            self._highest_hit[walk] = self._outbox.changes.notes[_name(walk)] = number

    def _is_hit(self, walk: Walk, number: int, url: str, parsed: ParsedResponse) -> bool:
        misses, page = self._misses[walk], parsed.page
        if parsed.redirect:
            leaves_scope = not self._scope.covers(parsed.redirect)
            return keeps_id(parsed.redirect, number) or (leaves_scope and misses.is_new(number, hash(parsed.redirect)))
        if page is None:
            return parsed.error is None
        if page.signs.gate:
            return False
        if page.signs.missing:
            parsed.page, parsed.error = None, FetchError(ErrorCode.NOT_FOUND, "the page says that there is no such ID")
            return False
        return misses.is_new_page(number, self._model.steady(url, page.marks), page.signs)


def _name(walk: Walk) -> str:
    return f"walk {digest(walk.url(walk.first))}"
