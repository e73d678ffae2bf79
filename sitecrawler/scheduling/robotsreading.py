"""A host's state while it waits for a robots.txt."""

from sitecrawler.invocation import setting_name
from sitecrawler.scheduling import events
from sitecrawler.scheduling.actions import Action, Notice, ReadRobots
from sitecrawler.scheduling.fetch import Fetch
from sitecrawler.scheduling.health import Health
from sitecrawler.scheduling.hoststatus import HostStatus
from sitecrawler.scheduling.robotsrules import RobotsRules
from sitecrawler.scheduling.states import HostState
from sitecrawler.scheduling.throttle import Throttle
from sitecrawler.urls.parts import origin_of


class RobotsReading:
    def __init__(
        self, host: int, retries: int, status: HostStatus, throttle: Throttle, health: Health, actions: list[Action]
    ) -> None:
        self.rules = RobotsRules(retries)
        self._status = status
        self._throttle = throttle
        self._health = health
        self._actions = actions
        self._fetch = Fetch(0, "", host)  # the URL whose origin's robots.txt is being read

    def begin(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._status.move(HostState.READING_ROBOTS)

    def ask(self) -> None:
        fetch, origin = self._fetch, origin_of(self._fetch.url)
        is_new = not self._has_served(origin)
        self._actions.append(
            ReadRobots(fetch.host, origin, fetch.referrer, is_new, self._throttle.delay, fetch.patient)
        )

    def read(self, event: events.RobotsRead, now: float) -> None:
        is_first, throttle, site = not self.rules.has_any, self._throttle, self._status.site
        self.rules.read(origin_of(self._fetch.url), event.robots, now)
        source = "Crawl-delay in robots.txt" if event.robots.delay > throttle.delay else setting_name("DOWNLOAD_DELAY")
        throttle.delay = max(throttle.delay, event.robots.delay)
        if throttle.delay and is_first:
            self._actions.append(Notice(f"{site}: one request every {throttle.delay:g} s ({source})."))
        self._status.move(HostState.OPEN)

    def failed(self, event: events.RobotsFailed, now: float) -> None:
        origin, status, error = origin_of(self._fetch.url), self._status, event.error
        if event.retry_after is not None:
            status.obey_retry_after(event.retry_after, now)
        exists = self._has_served(origin)
        if self.rules.failed(origin, error, now, failures=status.failures + 1, exists=exists, final=event.final):
            status.move(HostState.OPEN)
            return
        if status.failures == 1 and (exists or not error.is_unreachable):
            self._actions.append(Notice(f"{status.site}: waiting, because robots.txt cannot be read ({error.text})."))
        status.back_off(f"robots.txt: {error.text}", now)

    def _has_served(self, origin: str) -> bool:
        return any(origin_of(url) == origin for url, _ in self._health.probe_urls)
