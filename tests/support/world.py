"""A crawl's scheduling without the crawl: a job, a downloader and a spider on a fake clock."""

import heapq
import random
from collections import Counter, defaultdict
from itertools import count

from sitecrawler.scheduling import actions, events
from sitecrawler.scheduling.dispatcher import Dispatcher
from sitecrawler.scheduling.health import ERROR, Signature
from sitecrawler.scheduling.states import Fetch, UrlState
from sitecrawler.scheduling.throttle import Limits
from sitecrawler.urls.parts import digest, site_of
from sitecrawler.urls.responses import error_of_status
from sitecrawler.urls.robots import Robots

RULES = Robots(b"User-agent: *\nDisallow: /private", "test")
WALL, LOG_IN = Signature(-1), Signature(-2, alarming=True, log_in=True)


def page(url, now):
    return Signature(digest(url)), None


class World:
    """A job, a downloader and a spider. `answer(url, now)` gives a response's signature and its Retry-After."""

    slowest = 0.1  # the most seconds that any step takes

    def __init__(self, urls, limits, answer=page, seed=0, size=0, priorities=None, crashes=None, log_in=None):
        self.dispatcher, self.limits, self.answer, self.rng = Dispatcher(limits), limits, answer, random.Random(seed)
        self.size, self.log_in, self.priorities, self.crashes = size, log_in, priorities or {}, crashes or {}
        self.now, self.agenda, self.order = 0.0, [], count()
        self.pending, self.ended, self.problems = defaultdict(list), defaultdict(list), []
        self.sent, self.in_flight, self.signatures = [], Counter(), {}
        self.uncommitted, self.crash_counts, self.committing, self.most_together = [], [], False, {}
        self.may_retry, self.alarms, self.paces = {}, {}, []
        for url in urls:
            self.add(url)

    def add(self, url):
        self.pending[digest(site_of(url))].append(url)
        self.tell(events.WorkFound(digest(site_of(url)), self.priorities.get(url, 0)))

    def later(self, seconds, work, *arguments):
        heapq.heappush(self.agenda, (self.now + seconds, next(self.order), work, arguments))

    def soon(self, work, *arguments):
        self.later(self.rng.uniform(0.001, self.slowest), work, *arguments)

    def tell(self, event):
        self.perform(self.dispatcher.handle(event, self.now))

    def run(self):
        """Until nothing more can happen. There are no ticks, so a stall is not hidden."""
        for _ in range(200_000):
            self.send_and_commit()
            if not self.agenda:
                return self
            self.now, _, work, arguments = heapq.heappop(self.agenda)
            work(*arguments)
        raise AssertionError("it does not end")

    def send_and_commit(self):
        # Scrapy sends nothing while responses fill its memory.
        while self.held_bytes() <= 3 * self.limits.held_bytes and (fetch := self.dispatcher.next_fetch(self.now)):
            self.in_flight[fetch] += 1
            self.sent.append((self.now, fetch.url))
            assert sum(each.host == fetch.host for each in self.in_flight) <= self.limits.per_host
            assert self.in_flight.total() <= self.limits.total and self.in_flight[fetch] == 1
            for each in self.in_flight if self.crashes else ():
                self.most_together[each.url] = max(self.most_together.get(each.url, 0), len(self.in_flight))
            self.download(fetch)
        self.perform(self.dispatcher.take_actions())
        demand = self.dispatcher.demand(self.now, routine=False)
        if not self.committing and (demand.wanted or self.uncommitted or self.crash_counts):
            self.committing = True
            self.tell(events.Claiming(demand.wanted))
            self.soon(self.commit, self.uncommitted, self.crash_counts, demand.wanted)
            self.uncommitted, self.crash_counts = [], []

    def download(self, fetch):
        self.soon(self.respond, fetch, *self.answer(fetch.url, self.now))

    def probe(self, action):
        signature, wait = self.answer(action.url, self.now)
        self.soon(self.tell, events.ProbeAnswered(action.host, signature, "", wait))

    def ring(self, alarm):
        if self.alarms[alarm.host] is alarm:
            self.tell(events.Woken(alarm.host))

    def held_bytes(self):
        counts = self.dispatcher.census.counts
        return self.size * (counts[UrlState.HELD] + counts[UrlState.SUSPECTED])

    def commit(self, fetches, crash_counts, wanted):
        self.committing = False
        self.tell(events.Committed(fetches, crash_counts))
        for fetch in fetches:
            self.ended[fetch.url].append(self.signatures[fetch])
        for host, most in wanted.items():
            urls = self.pending[host]
            if self.priorities:
                urls.sort(key=lambda url: -self.priorities.get(url, 0))
            self.pending[host] = urls[most:]
            leased = [
                Fetch(digest(url), url, host, self.priorities.get(url, 0), retries=2, crashes=self.crashes.get(url, 0))
                for url in urls[:most]
            ]
            self.tell(events.Leased(host, leased, more=len(leased) == most))

    def respond(self, fetch, signature, retry_after, status=None, lag=0):
        del self.in_flight[fetch]
        self.signatures[fetch] = signature
        status = (503 if signature == ERROR else 200) if status is None else status
        failed = signature == ERROR and status != 403
        self.tell(events.Responded(fetch, self.size, retry_after, self.now - fetch.sent_at, lag, status != 200))
        self.may_retry[fetch] = failed
        self.soon(self.tell, events.Parsed(fetch, signature, failed, status, can_probe=signature != ERROR))

    def use(self, fetch):
        if (self.may_retry[fetch] or fetch.retries_403) and fetch.failures < fetch.retries:
            self.tell(events.Retry(fetch))
        else:
            self.tell(events.Moved(fetch, UrlState.IN_SPIDER))
            self.soon(self.tell, events.Moved(fetch, UrlState.UNCOMMITTED))

    def perform(self, todo):
        for action in todo:
            match action:
                case actions.Release(trusted=True):
                    self.soon(self.use, action.fetch)
                case actions.Record(fetch=fetch) if fetch.state is UrlState.UNCOMMITTED:
                    self.uncommitted.append(fetch)
                case actions.Record(fetch=fetch):
                    self.ended[fetch.url].append(fetch.state)
                case actions.WakeAt():
                    self.alarms[action.host] = action
                    self.later(max(action.when - self.now, 0) + 1e-6, self.ring, action)
                case actions.ReadRobots():
                    self.sent.append((self.now, action.origin + "/robots.txt"))
                    is_down = self.answer(action.origin + "/robots.txt", self.now)[0] == ERROR
                    failed = events.RobotsFailed(action.host, error_of_status(503))
                    self.soon(self.tell, failed if is_down else events.RobotsRead(action.host, RULES))
                case actions.Probe():
                    self.sent.append((self.now, action.url))
                    self.probe(action)
                case actions.LogIn():
                    self.soon(self.tell, events.LoggedIn(action.host, self.log_in()))
                case actions.RecordCrashes():
                    self.crash_counts.append(action.key)
                case actions.RecordPace():
                    self.paces.append(action.pace)
                case actions.GiveUp():
                    self.problems.append(action.problem)

    def times(self, part):
        return [when for when, url in self.sent if part in url]

    def saved(self):
        return {url for url, ends in self.ended.items() if ends == [Signature(digest(url))]}


def site(name, pages, folder=""):
    return [f"http://{name}.test/{folder}{number}" for number in range(pages)]


class PacedWorld(World):
    """A crawl of one of `hosts`. Our own CPU adds `lag(requests in flight)` seconds to each response."""

    slowest = 0.004

    def __init__(self, host, pages, limits=None, seed=0, lag=lambda at_once: 0):
        self.host, self.lag, self.urls = host, lag, site("a", pages)
        super().__init__(self.urls, limits or Limits(), seed=seed)
        self.tell(events.Committed((), found={digest("a.test"): pages}))
        (queue,) = self.dispatcher.hosts()
        self.pace = queue.throttle.pace

    def download(self, fetch):
        (status, seconds), lag = self.host.request(fetch.url, self.now), self.lag(len(self.in_flight))
        signature = page(fetch.url, 0)[0] if status == 200 else ERROR
        self.later(seconds + lag * self.rng.uniform(0.5, 1), self.respond, fetch, signature, None, status, lag)

    def probe(self, action):
        status, seconds = self.host.request(action.url, self.now)
        signature = page(action.url, 0)[0] if status == 200 else ERROR
        self.later(seconds, self.tell, events.ProbeAnswered(action.host, signature))

    @property
    def rate(self):
        return len(self.urls) / self.sent[-1][0]
