"""The hosts that a worker has in hand. Their number is bounded; the rest wait in the job."""

from collections.abc import Iterator
from itertools import islice

from scrapy.settings import BaseSettings

from sitecrawler.frontier.lane import Lane
from sitecrawler.policy.pace import Pace

_MOST_LANES = 3000


class Lanes:
    def __init__(self, settings: BaseSettings, *, shared: bool) -> None:
        self._concurrency = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        self._delay = settings.getfloat("DOWNLOAD_DELAY")
        self._shared = shared
        self._lanes: dict[int, Lane] = {}
        self.hungry: dict[int, Lane] = {}  # those that may have more in the job, and may want it
        self.abandoned: set[int] = set()
        self.overflowed = True  # the job may have work for hosts that have no lane

    def __iter__(self) -> Iterator[Lane]:
        return iter(self._lanes.values())

    def __getitem__(self, host: int) -> Lane:
        return self._lanes[host]

    def has_work(self, host: int) -> None:
        if host in self.hungry or host in self.abandoned:
            return
        lane = self._lanes.get(host)
        if lane is None:
            if len(self._lanes) >= _MOST_LANES:
                self.overflowed = True
                return
            lane = self._lanes[host] = Lane(host, Pace(self._concurrency, self._delay, shared=self._shared))
        lane.may_have_more = True
        self.hungry[host] = lane

    def reconsider(self, lane: Lane) -> None:
        if lane.may_have_more:
            self.hungry[lane.host] = lane

    def wanted(self, most: int) -> dict[Lane, int]:
        """How many tasks to lease for each host. One that wants none is not asked again until it moves."""
        wanted = {lane: lane.wanted() for lane in islice(self.hungry.values(), most)}
        for lane in [lane for lane, count in wanted.items() if not count]:
            del self.hungry[lane.host], wanted[lane]
        return wanted

    def abandon(self, lane: Lane) -> None:
        self.abandoned.add(lane.host)
        self.hungry.pop(lane.host, None)
        lane.may_have_more = False

    def make_room(self, now: float) -> bool:
        """Forget idle hosts if there are too many. Returns whether there is room for new ones."""
        if len(self._lanes) > _MOST_LANES * 0.8:
            self._lanes = {h: lane for h, lane in self._lanes.items() if not lane.is_idle or lane.pace.ready_at() > now}
        return len(self._lanes) <= _MOST_LANES * 0.9
