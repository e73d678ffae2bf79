"""The changes that wait for the next commit."""

import asyncio

from sitecrawler.content.rendering import RenderRule
from sitecrawler.frontier.context import KnownUrls
from sitecrawler.job.notes import Note, T
from sitecrawler.job.records import Changes, Found
from sitecrawler.scheduling.states import Fetch

_MOST_LINKS = 5000
_KNOWN_URLS = 15_000


class Outbox:
    def __init__(self) -> None:
        self.changes = Changes()
        self.fetches: list[Fetch] = []  # those that are done once these changes commit
        self.known = KnownUrls(_KNOWN_URLS)  # the latest URLs that were put in, which the job need not be told of again
        self.new_work: list[tuple[int, int]] = []  # hosts and priorities that the dispatcher has yet to hear of
        self._work: set[tuple[int, int]] = set()  # all of those in `changes.found`
        self.poked = asyncio.Event()  # set when a commit or a claim may be due
        self.waiting_for_room = 0
        self._room = asyncio.Event()
        self._expected_links = 0
        self._closed = False

    def add(self, found: Found) -> None:
        self.changes.found.append(found)
        if not found.skip and (work := (found.host, found.priority)) not in self._work:
            self._work.add(work)
            self.new_work.append(work)
        self.poked.set()

    def note(self, name: Note[T], value: T) -> None:
        self.changes.notes[name] = value

    def cut(self, key: int, rule: int) -> None:
        """Note a URL's kind of link, so that it is left out whenever that kind rests. With 0 it is always kept."""
        self.changes.cuts[key] = rule

    def robots_read(self, host: int, digest: int) -> None:
        self.changes.robots[host] = digest

    def add_render_rules(self, rules: dict[int, RenderRule]) -> None:
        self.changes.render_rules |= rules

    def resume_deferred(self) -> None:
        self.changes.resume_deferred = True
        self.poked.set()

    def take(self) -> tuple[Changes, list[Fetch]]:
        taken = self.changes, self.fetches
        self.changes, self.fetches, self._work = Changes(), [], set()
        self._room.set()
        return taken

    async def reserve(self, links: int) -> None:
        """Wait until this many more links fit in memory on their way to the job."""
        while not (self._has_room_for(links) or self._closed):
            self._room.clear()
            self.waiting_for_room += 1
            try:
                await self._room.wait()
            finally:
                self.waiting_for_room -= 1
        self._expected_links += links

    def release(self, links: int) -> None:
        """The links that were reserved have all been added."""
        self._expected_links -= links
        self._room.set()

    def close(self) -> None:
        self._closed = True
        self._room.set()

    def _has_room_for(self, links: int) -> bool:
        fits = not self._expected_links or self._expected_links + links <= _MOST_LINKS
        return fits and len(self.changes.found) <= _MOST_LINKS
