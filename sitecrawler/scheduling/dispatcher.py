"""The dispatcher: it takes the crawl's events, passes each to its host, and says which URL to request next."""

from collections.abc import Callable, Iterator
from typing import Any

from sitecrawler.scheduling import events
from sitecrawler.scheduling.actions import Action, RecordCrashes
from sitecrawler.scheduling.hostqueue import HostQueue, SkipRule
from sitecrawler.scheduling.hosts import Claim, Hosts
from sitecrawler.scheduling.states import Census, Fetch, UrlState
from sitecrawler.scheduling.throttle import SUSPECT, Limits

_HOST_EVENTS: dict[type, Callable[[HostQueue, Any, float], None]] = {
    events.Leased: HostQueue.leased,
    events.Responded: HostQueue.responded,
    events.Rendered: HostQueue.rendered,
    events.Retry: HostQueue.retry,
    events.LookAgain: HostQueue.look_again,
    events.Woken: HostQueue.woken,
    events.Recalled: HostQueue.recalled,
    events.Booked: HostQueue.booked,
    events.RobotsRead: HostQueue.robots_read,
    events.RobotsFailed: HostQueue.robots_failed,
    events.ProbeAnswered: HostQueue.probe_answered,
    events.LoggedIn: HostQueue.logged_in,
}
_UNDER_WAY = frozenset({UrlState.FETCHING, UrlState.PARSING, UrlState.TRUSTED, UrlState.RENDERING, UrlState.IN_SPIDER})
_NOT_AT_RISK = 4  # of a host's requests in flight


class Dispatcher:
    """Lets the hosts take turns, each within its own rules and pace, and all within the limits of the crawl."""

    def __init__(self, limits: Limits, skip_rule: SkipRule = lambda fetch: None) -> None:
        self.census = Census()
        self.stopping = False
        self._limits = limits
        self._actions: list[Action] = []
        self._hosts = Hosts(lambda host: HostQueue(host, limits, skip_rule, self.census, self._actions))
        self._ready: dict[int, HostQueue] = {}  # those that may be able to send, in the order of their turns
        self._holding: dict[int, HostQueue] = {}  # those that may have held responses
        self._held_bytes = 0  # no less than the size of the held responses
        self._leased: set[Fetch] = set()
        self._suspects: dict[int, bool] = {}  # by key: whether the job has counted the crash that it may cause
        self._alone: Fetch | None = None  # the suspect that is being fetched; nothing else is sent meanwhile

    def handle(self, event: events.Event, now: float) -> list[Action]:
        if isinstance(event, events.UrlEvent):
            self._handle_url_event(event, self._hosts[event.fetch.host], now)
        elif isinstance(event, events.HostEvent):
            if host := self._hosts.get(event.host):  # an idle host may have been forgotten before its alarm
                if isinstance(event, events.Leased):
                    self._leased.update(event.fetches)
                _HOST_EVENTS[type(event)](host, event, now)
                self._advance(host, now)
        else:
            self._handle_crawl_event(event, now)
        if self._held_bytes > self._limits.held_bytes:
            self._make_room(now)
        return self.take_actions()

    def next_fetch(self, now: float) -> Fetch | None:
        """The URL to request now, if any. Call `take_actions` afterwards."""
        if self.stopping or self._alone:
            return None
        if self.is_held_back():
            self._make_room(now)
            return None
        while self._ready and self.census.in_flight < self._limits.total:
            host = next(iter(self._ready.values()))
            fetch = host.next_in_turn(now)
            if fetch and fetch.crashes >= SUSPECT and fetch.goes_out and not fetch.sends:
                if not self._may_go_alone(fetch):
                    return None
                self._alone = fetch
            del self._ready[host.host]
            if fetch:
                host.send(fetch, now)
                self._advance(host, now)
                return fetch
            host.advance(now)
        return None

    def take_actions(self) -> list[Action]:
        actions = self._actions.copy()
        self._actions.clear()
        return actions

    def host(self, key: int) -> HostQueue | None:
        return self._hosts.get(key)

    def may_send(self) -> bool:
        """Whether `next_fetch` is worth calling."""
        return bool(self._ready)

    def is_held_back(self) -> bool:
        """Whether so many pages are uncommitted that nothing more is sent until a commit."""
        at_risk, host = self.census.at_risk, next(iter(self._ready.values()), None)
        # A pace that has risen by itself must not make a crash cost more.
        if host and not host.throttle.pace.is_fixed:
            at_risk += max(host.census.fetching - _NOT_AT_RISK, 0)
        return at_risk >= self._limits.at_risk

    def hosts(self) -> Iterator[HostQueue]:
        return iter(self._hosts)

    def demand(self, now: float, *, routine: bool) -> Claim:
        """What the next transaction should ask of the job. A `routine` one also looks at what other workers did."""
        demand = self._hosts.demand(now, shared=self._limits.shared, routine=routine, stopping=self.stopping)
        demand.idle &= not self.census.in_hand
        return demand

    def _handle_url_event(self, event: events.UrlEvent, host: HostQueue, now: float) -> None:
        fetch = event.fetch
        if isinstance(event, events.Moved):
            host.move(fetch, event.state)
        elif isinstance(event, events.Parsed):
            host.parsed(event, now, hurry=self.stopping or fetch is self._alone)
            self._holding[host.host] = host
            self._held_bytes += fetch.size
            if self.stopping:
                host.held.release_all()
        else:
            _HOST_EVENTS[type(event)](host, event, now)
        if fetch is self._alone and fetch.state not in _UNDER_WAY:
            self._alone = None
            if fetch.state is not UrlState.UNCOMMITTED:
                self._actions.append(RecordCrashes(fetch.key, SUSPECT))
        self._advance(host, now)

    def _handle_crawl_event(self, event: events.Event, now: float) -> None:
        match event:
            case events.WorkFound():
                if host := self._hosts.work_found(event.host, event.priority):
                    self._advance(host, now)
            case events.Claiming():
                self._hosts.claiming(event.hosts, scans=event.scans)
            case events.Committed():
                self._committed(event)
            case events.Tick():
                self._hosts.tick()
                self._leased = {fetch for fetch in self._leased if UrlState.PENDING < fetch.state < UrlState.DONE}
            case events.LeasesLost():
                self._lose_leases(now)
            case events.Stop():
                self.stopping = True
                for host in self._hosts:
                    host.held.release_all()

    def _advance(self, host: HostQueue, now: float) -> None:
        if not self.stopping:
            host.advance(now)
            self._hosts.reconsider(host)
            if host.waiting.due:
                self._ready[host.host] = host

    def _make_room(self, now: float) -> None:
        """Release held responses if they fill the memory or the `at_risk` limit, which would stop the crawl."""
        self._holding = {key: host for key, host in self._holding.items() if host.health.is_holding()}
        self._held_bytes = sum(fetch.size for host in self._holding.values() for fetch in host.health.held)
        out_of_memory = self._held_bytes > self._limits.held_bytes
        if not self.stopping and (out_of_memory or self.census.counts[UrlState.HELD] > self._limits.at_risk // 2 - 3):
            for host in self._holding.values():
                host.advance(now, hurry=True, out_of_memory=out_of_memory)

    def _may_go_alone(self, fetch: Fetch) -> bool:
        """Whether a URL that may crash the crawler can go: that crash is counted, and nothing else is in flight."""
        if fetch.key not in self._suspects:
            self._suspects[fetch.key] = False
            self._actions.append(RecordCrashes(fetch.key, fetch.crashes + 1))
        if self.census.in_flight or self.census.arriving or not self._suspects[fetch.key]:
            return False
        return self._suspects.pop(fetch.key)

    def _committed(self, event: events.Committed) -> None:
        for fetch in event.fetches:
            self._hosts[fetch.host].census.move(fetch, UrlState.DONE)
        for key in self._suspects.keys() & event.crash_counts:
            self._suspects[key] = True
        for key, count in event.found.items():
            if host := self._hosts.get(key):
                host.throttle.pace.urls += count
        self._hosts.overflowed |= event.more_hosts

    def _lose_leases(self, now: float) -> None:
        self._suspects.clear()
        for fetch in self._leased:
            fetch.lease_lost = True
            if fetch.state is UrlState.UNCOMMITTED:
                self._hosts[fetch.host].census.move(fetch, UrlState.PENDING)
        for host in self._hosts:
            host.give_back()
            self._advance(host, now)
