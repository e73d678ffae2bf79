"""The hosts that a worker is crawling, and what to lease for them. Their number is bounded; others wait in the job."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice

from sitecrawler.scheduling.hostqueue import HostQueue
from sitecrawler.scheduling.states import ONCE_SENT, HostState, UrlState

_MOST_HOSTS = 3000
_HOSTS_PER_CLAIM = 200


@dataclass
class Claim:
    """What a worker asks of the job, in the transaction that commits its changes."""

    wanted: dict[int, int] = field(default_factory=dict)  # by host: how many URLs to lease
    linked_only: set[int] = field(default_factory=set)  # hosts whose sitemaps must wait
    turns: dict[int, float] = field(default_factory=dict)  # by host: seconds to book
    recall: list[int] = field(default_factory=list)  # hosts whose stored state is wanted
    given_up: frozenset[int] = frozenset()
    pressing: bool = False  # a host will stand still without it
    scan: bool = False  # look for other hosts with work
    idle: bool = False  # the worker has no unfinished URL and asks for none


class Hosts:
    def __init__(self, new_host: Callable[[int], HostQueue]) -> None:
        self.overflowed = True  # the job may have work for hosts that are not here
        self._new_host = new_host
        self._hosts: dict[int, HostQueue] = {}
        self._to_refill: dict[int, HostQueue] = {}  # those that may need more URLs, and may have more in the job
        self._given_up: set[int] = set()

    def __iter__(self) -> Iterator[HostQueue]:
        return iter(self._hosts.values())

    def __getitem__(self, key: int) -> HostQueue:
        return self._hosts[key]

    def get(self, key: int) -> HostQueue | None:
        return self._hosts.get(key)

    def work_found(self, key: int, priority: int | None) -> HostQueue | None:
        if key in self._given_up:
            return None
        if key not in self._hosts:
            if len(self._hosts) >= _MOST_HOSTS:
                self.overflowed = True
                return None
            self._hosts[key] = self._new_host(key)
        self._hosts[key].waiting.work_found(priority)
        return self._hosts[key]

    def reconsider(self, host: HostQueue) -> None:
        """Something has happened to the host, so it may want more URLs now."""
        if host.status.state is HostState.GIVEN_UP:
            self._given_up.add(host.host)
            host.waiting.may_have_more = False
        elif host.waiting.may_have_more:
            self._to_refill[host.host] = host

    def demand(self, now: float, *, shared: bool, routine: bool, stopping: bool) -> Claim:
        demand = Claim()
        if stopping:
            return demand
        for host in list(islice(self._to_refill.values(), _HOSTS_PER_CLAIM)):
            if count := host.waiting.wanted(host.throttle.pace.recent_limit, host.throttle.spacing):
                demand.wanted[host.host] = count
                demand.pressing |= host.waiting.is_running_out(host.throttle.pace.limit)
                if host.linked:
                    demand.linked_only.add(host.host)
                if not host.status.site:
                    demand.recall.append(host.host)
            else:
                del self._to_refill[host.host]
        for host in self if shared else ():
            has_room = host.status.state is HostState.OPEN and host.census.in_flight < host.throttle.pace.limit
            if has_room and (seconds := host.throttle.seconds_to_book(len(host.waiting.due))):
                demand.turns[host.host], demand.pressing = seconds, True
            if routine and host.census.in_hand:
                demand.recall.append(host.host)
        demand.scan = (self.overflowed or (shared and routine)) and self._make_room(now)
        if not self._to_refill:
            demand.idle, demand.given_up = True, frozenset(self._given_up)
        return demand

    def claiming(self, keys: Collection[int], *, scans: bool) -> None:
        self.overflowed &= not scans
        for key in keys:
            self._to_refill.pop(key).waiting.claim_begun()

    def tick(self) -> None:
        for host in self:
            host.waiting.recently_sent /= 2

    def _make_room(self, now: float) -> bool:
        """Forget idle hosts if there are too many. Returns whether there is room for new ones."""
        if len(self._hosts) > _MOST_HOSTS * 0.8:
            self._hosts = {key: host for key, host in self._hosts.items() if _is_in_use(host, now)}
        return len(self._hosts) <= _MOST_HOSTS * 0.9


def _is_in_use(host: HostQueue, now: float) -> bool:
    has_urls = host.census.in_hand or host.census.counts[UrlState.UNCOMMITTED] or host.waiting.has_more_to_send
    is_asking = host.status.state in ONCE_SENT.values()
    return (
        bool(has_urls) or is_asking or (host.status.state is not HostState.GIVEN_UP and host.throttle.ready_at() > now)
    )
