"""Scheduling, on a fake clock and with no network."""

import heapq
import random
from collections import Counter, defaultdict
from itertools import count, pairwise

import pytest

from sitecrawler.errors import UserError
from sitecrawler.scheduling import actions, events
from sitecrawler.scheduling.dispatcher import Dispatcher
from sitecrawler.scheduling.health import ERROR, Signature
from sitecrawler.scheduling.states import Census, Fetch, IllegalMoveError, UrlState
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

    def __init__(self, urls, limits, answer=page, seed=0, size=0, priorities=None, crashes=None, log_in=None):
        self.dispatcher, self.limits, self.answer, self.rng = Dispatcher(limits), limits, answer, random.Random(seed)
        self.size, self.log_in, self.priorities, self.crashes = size, log_in, priorities or {}, crashes or {}
        self.now, self.agenda, self.order = 0.0, [], count()
        self.pending, self.ended, self.problems = defaultdict(list), defaultdict(list), []
        self.sent, self.in_flight, self.signatures = [], Counter(), {}
        self.uncommitted, self.crash_counts, self.committing, self.most_together = [], [], False, {}
        for url in urls:
            self.add(url)

    def add(self, url):
        self.pending[digest(site_of(url))].append(url)
        self.tell(events.WorkFound(digest(site_of(url)), self.priorities.get(url, 0)))

    def later(self, seconds, work, *arguments):
        heapq.heappush(self.agenda, (self.now + seconds, next(self.order), work, arguments))

    def soon(self, work, *arguments):
        self.later(self.rng.uniform(0.001, 0.1), work, *arguments)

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
            for each in self.in_flight:
                self.most_together[each.url] = max(self.most_together.get(each.url, 0), len(self.in_flight))
            self.soon(self.respond, fetch, *self.answer(fetch.url, self.now))
        self.perform(self.dispatcher.take_actions())
        demand = self.dispatcher.demand(self.now, routine=False)
        if not self.committing and (demand.wanted or self.uncommitted or self.crash_counts):
            self.committing = True
            self.tell(events.Claiming(demand.wanted))
            self.soon(self.commit, self.uncommitted, self.crash_counts, demand.wanted)
            self.uncommitted, self.crash_counts = [], []

    def held_bytes(self):
        counts = self.dispatcher.census.counts
        return self.size * (counts[UrlState.HELD] + counts[UrlState.SUSPECTED])

    def commit(self, fetches, crash_counts, wanted):
        self.committing = False
        self.tell(events.Committed(fetches, crash_counts))
        for fetch in fetches:
            self.ended[fetch.url].append(self.signatures[fetch])
        for host, most in wanted.items():
            urls = sorted(self.pending[host], key=lambda url: -self.priorities.get(url, 0))
            self.pending[host] = urls[most:]
            leased = [
                Fetch(digest(url), url, host, self.priorities.get(url, 0), retries=2, crashes=self.crashes.get(url, 0))
                for url in urls[:most]
            ]
            self.tell(events.Leased(host, leased, more=len(leased) == most))

    def respond(self, fetch, signature, retry_after):
        del self.in_flight[fetch]
        self.signatures[fetch] = signature
        self.tell(events.Responded(fetch, self.size, retry_after))
        self.soon(self.tell, events.Parsed(fetch, signature, failed=signature == ERROR, can_probe=signature != ERROR))

    def use(self, fetch):
        if self.signatures[fetch] == ERROR and fetch.failures < fetch.retries:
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
                    self.later(max(action.when - self.now, 0) + 1e-6, self.tell, events.Woken(action.host))
                case actions.ReadRobots():
                    self.sent.append((self.now, action.origin + "/robots.txt"))
                    is_down = self.answer(action.origin + "/robots.txt", self.now)[0] == ERROR
                    failed = events.RobotsFailed(action.host, error_of_status(503))
                    self.soon(self.tell, failed if is_down else events.RobotsRead(action.host, RULES))
                case actions.Probe():
                    self.sent.append((self.now, action.url))
                    signature, wait = self.answer(action.url, self.now)
                    self.soon(self.tell, events.ProbeAnswered(action.host, signature, "", wait))
                case actions.LogIn():
                    self.soon(self.tell, events.LoggedIn(action.host, self.log_in()))
                case actions.RecordCrashes():
                    self.crash_counts.append(action.key)
                case actions.GiveUp():
                    self.problems.append(action.problem)

    def times(self, part):
        return [when for when, url in self.sent if part in url]

    def saved(self):
        return {url for url, ends in self.ended.items() if ends == [Signature(digest(url))]}


def site(name, pages, folder=""):
    return [f"http://{name}.test/{folder}{number}" for number in range(pages)]


def troubled(rng):
    """A host's behaviour: some spells of an outage, a wall or a rate limit, and some URLs that always fail."""
    spells = [
        (start := rng.uniform(1, 8), start + rng.choice([0.3, 3, 40, 5000]), rng.choice(["down", "wall", "limit"]))
        for _ in range(rng.randint(0, 2))
    ]

    def answer(url, now):
        for start, end, trouble in spells:
            if start <= now < end:
                return (WALL if trouble == "wall" else ERROR), end - now if trouble == "limit" else None
        return (ERROR, 30 if url.endswith("77") else None) if url.endswith("7") else page(url, now)

    return answer


@pytest.mark.parametrize("seed", range(120))
def test_no_url_is_lost_or_finished_twice_and_no_limit_is_passed(seed):
    rng = random.Random(seed)
    hosts = {f"h{number}.test": troubled(rng) for number in range(rng.choice([1, 2, 12]))}
    urls = [url for host in hosts for url in site(host[:-5], rng.randint(1, 200 // len(hosts) + 5))]
    urls += site("h0", 3, "private/")
    delay = rng.choice([0, 0, 0.05, 0.5])
    limits = Limits(total=rng.choice([1, 3, 100]), per_host=rng.choice([1, 4, 32]), delay=delay, held_bytes=100)
    world = World(
        urls,
        limits,
        lambda url, now: hosts[site_of(url)](url, now),
        seed,
        size=rng.choice([0, 0, 30, 500]),
        priorities={url: rng.randint(-2, 2) for url in rng.sample(urls, 3)},
        crashes=dict.fromkeys(rng.sample(urls, rng.choice([0, 2])), 2),
    ).run()

    left = [url for some in world.pending.values() for url in some]
    assert sorted([*world.ended, *left]) == sorted(urls)
    assert all(len(ends) == 1 for ends in world.ended.values())
    assert world.dispatcher.census.in_hand == 0
    given_up = {str(problem).split()[0] for problem in world.problems}
    unfinished = left + [url for url, ends in world.ended.items() if ends == [UrlState.PENDING]]
    assert {site_of(url) for url in unfinished} <= given_up
    assert world.times("/private") == []
    for host in hosts:
        assert all(later - earlier >= delay - 1e-9 for earlier, later in pairwise(world.times(f"//{host}")))


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("trouble", [ERROR, WALL], ids=["outage", "wall"])
def test_no_page_is_lost_to_a_passing_outage_or_wall(seed, trouble):
    urls = site("a", 200)

    world = World(urls, Limits(), lambda url, now: (trouble, None) if 1 < now < 60 else page(url, now), seed).run()

    assert world.saved() == set(urls)
    assert len(world.sent) < len(urls) + 30


def test_a_host_that_wants_a_pause_gets_one_probe_and_holds_up_no_other():
    def answer(url, now):
        return (ERROR, 61 - now) if "a.test" in url and 1 < now < 61 else page(url, now)

    world = World(site("a", 100) + site("b", 100), Limits(per_host=1), answer).run()

    assert len(world.saved()) == 200
    assert len([when for when in world.times("a.test") if 1 < when < 61]) == 2
    assert max(world.times("b.test")) < 61


@pytest.mark.parametrize("seconds", [3, 120, 3600])
def test_a_closed_folder_does_not_hold_up_the_rest_of_its_host(seconds):
    pages, closed = site("a", 100), site("a", 40, "shop/")

    world = World(
        pages[:20] + closed + pages[20:],
        Limits(),
        lambda url, now: (ERROR, seconds) if "shop" in url else page(url, now),
    ).run()

    assert (world.saved(), world.problems) == (set(pages), [])
    assert max(when for when, url in world.sent if url == pages[-1]) < 60
    assert len(world.times("shop")) <= (3 * len(closed) + 10 if seconds < 600 else 8)


def test_a_rate_limit_that_spares_the_probe_url_still_pauses_the_host():
    urls, answered = site("a", 100), set()

    def answer(url, now):
        if 1 < now < 100 and url not in answered:
            return ERROR, 100 - now
        answered.add(url)
        return page(url, now)

    world = World(urls, Limits(), answer).run()

    assert world.saved() == set(urls)
    assert len([when for when in world.times("a.test") if 1 < when < 100]) < 16


def test_a_higher_priority_overtakes_the_urls_that_are_already_leased():
    urls, urgent = site("a", 300), "http://a.test/urgent"
    world = World(urls, Limits(per_host=1), priorities={urgent: 1})
    world.later(10, world.add, urgent)

    assert 10 < world.run().times(urgent)[0] < 10.5


def test_a_url_that_may_kill_the_crawler_is_sent_alone():
    urls = site("a", 30) + site("b", 30)

    world = World(urls, Limits(), crashes={urls[9]: 2}).run()

    assert (len(world.saved()), world.most_together[urls[9]], max(world.most_together.values())) == (60, 1, 8)


@pytest.mark.parametrize("seed", range(10))
def test_a_session_that_expires_is_renewed_and_costs_no_page(seed):
    urls, session = site("a", 200), {"left": 50}

    def answer(url, now):
        session["left"] -= 1
        return page(url, now) if session["left"] >= 0 else (LOG_IN, None)

    world = World(urls, Limits(can_log_in=True), answer, seed, log_in=lambda: session.update(left=50)).run()

    assert world.saved() == set(urls)


@pytest.mark.parametrize("refusal", [UserError("a.test refused"), None], ids=["refused", "of no use"])
def test_a_log_in_that_does_not_help_is_tried_once(refusal):
    tries = []

    def answer(url, now):
        return (LOG_IN, None) if now > 1 else page(url, now)

    world = World(site("a", 200), Limits(can_log_in=True), answer, log_in=lambda: tries.append(1) or refusal).run()

    assert (len(tries), len(world.problems)) == (1, 1)
    assert [LOG_IN] not in world.ended.values()


def test_a_move_that_is_not_in_the_table_raises():
    with pytest.raises(IllegalMoveError, match="PENDING to DONE"):
        Census().move(Fetch(1, "http://a.test/", 1), UrlState.DONE)
