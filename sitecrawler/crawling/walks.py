"""Going on with the ID walks in the seeds."""

from collections.abc import Iterator

from sitecrawler.config.seeds import Walk
from sitecrawler.content.standins import keeps_id
from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.frontier.intake import Intake
from sitecrawler.job.notes import Note
from sitecrawler.recent import Recent
from sitecrawler.run import Run
from sitecrawler.urls.kinds import SEED
from sitecrawler.urls.parts import digest, target_of

_ID_URL = "walk_url"  # in the meta of an ID's redirects, when the page at their end decides


class Walks:
    def __init__(self, run: Run, intake: Intake) -> None:
        config, job = run.config, run.job.db
        self._scope = run.scope
        self._intake = intake
        self._max_misses = config.options.max_misses
        self._walks = [seed.walk for seed in config.seeds if seed.walk]
        self._first_to_leave: Recent[str, int] = Recent(10_000)  # for each target outside the scope, its first ID
        self._highest_hit: dict[Walk, int | None] = {walk: job.recall(_name(walk)) for walk in self._walks}

    def seed_urls(self) -> Iterator[str]:
        """Yield the seeds, with the first IDs of each walk."""
        return self._intake.starts.seed_urls(self._intake.key_of_url, self._opening)

    def _opening(self, walk: Walk) -> Iterator[str]:
        yield from map(walk.url, walk.opening(self._max_misses))
        if (highest := self._highest_hit[walk]) is not None:  # `max_misses` may have been raised
            yield from map(walk.url, walk.after(highest, hit=True, max_misses=self._max_misses))

    def advance(self, leased: LeasedRequest, facts: ResponseFacts | None = None) -> bool:
        """If the URL is an ID of a walk, queue those that follow. `facts` is None if it was skipped.

        Returns whether it redirects to the home page, which is not followed.
        """
        for url, walk, number in self._ids_of(leased):
            leads_home = bool(facts and facts.redirect and target_of(facts.redirect) == "/")
            hit = facts is not None and not leads_home and self._is_hit(number, facts) and not facts.is_repeat
            if facts and facts.redirect and not hit and walk.last is None:
                leased.request.meta[_ID_URL] = url
            self._queue_successors(walk, number, url.partition(":")[0], hit=hit)
            return leads_home
        return False

    def includes(self, leased: LeasedRequest) -> bool:
        return bool(self._ids_of(leased))

    def is_open_ended(self, leased: LeasedRequest) -> bool:
        return any(walk.last is None for _, walk, _ in self._ids_of(leased))

    def _ids_of(self, leased: LeasedRequest) -> list[tuple[str, Walk, int]]:
        if not self._walks or leased.lease.distance != SEED:
            return []
        url = leased.request.meta.get(_ID_URL, leased.lease.url)
        return [(url, walk, number) for walk in self._walks if (number := walk.number(url)) is not None]

    def _queue_successors(self, walk: Walk, number: int, scheme: str, *, hit: bool) -> None:
        highest = self._highest_hit[walk]
        for successor in walk.after(number, hit=hit, max_misses=self._max_misses):
            if highest is None or successor > highest + self._max_misses:
                self._intake.add_root(f"{scheme}:{walk.url(successor).partition(':')[2]}", SEED)
        if hit and walk.last is None and (highest is None or number > highest):
            self._highest_hit[walk] = number
            self._intake.outbox.note(_name(walk), number)

    def _is_hit(self, number: int, facts: ResponseFacts) -> bool:
        if target := facts.redirect:
            if not self._scope.covers(target) and self._first_to_leave.get(target) is None:
                self._first_to_leave[target] = number
            return keeps_id(target, number) or self._first_to_leave.get(target) == number
        return facts.error is None and not (facts.page and facts.page.traits.gate)


def _name(walk: Walk) -> Note[int]:
    return Note(f"walk {digest(walk.url(walk.first))}")
