"""The changes that wait for the next commit."""

import asyncio

from sitecrawler.job.records import Changes
from sitecrawler.scheduling.fetch import Fetch

_MOST_LINKS = 5000


class Outbox:
    def __init__(self) -> None:
        self.changes = Changes()
        self.fetches: list[Fetch] = []  # those that are done once these changes commit
        self.announced: set[tuple[int, int]] = set()  # the hosts and priorities of `changes.found`
        self.poked = asyncio.Event()  # set when a commit or a claim may be due
        self.waiting_for_room = 0
        self._room = asyncio.Event()
        self._expected_links = 0
        self._closed = False

    def take(self) -> tuple[Changes, list[Fetch]]:
        taken = self.changes, self.fetches
        self.changes, self.fetches, self.announced = Changes(), [], set()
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
