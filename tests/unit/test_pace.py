"""Each host's pace, on a fake clock, with hosts of many kinds."""

from statistics import mean

import pytest

from sitecrawler.extensions.progress import what_is_awaited
from sitecrawler.scheduling import events
from sitecrawler.scheduling.pace import Pace, StoredPace
from sitecrawler.scheduling.responsetimes import Timing
from sitecrawler.scheduling.throttle import Limits
from sitecrawler.urls.parts import digest
from tests.support import hosts
from tests.support.world import PacedWorld

seeds = pytest.mark.parametrize("seed", range(3))
refusals = pytest.mark.parametrize("status", [429, 503, 403, 0], ids=["429", "503", "403", "closed"])


def crawl(host, pages, **options):
    world = PacedWorld(host, pages, **options).run()
    assert world.saved() == set(world.urls)
    return world


def most_in_a_minute(times):
    return max((sum(start <= each < start + 60 for each in times) for start in times), default=0)


@seeds
@pytest.mark.parametrize(
    ("host", "rate"),
    [(hosts.Host, 140), (hosts.Uneven, 70), (lambda seed: hosts.Changing(6, seed), 85)],
    ids=["fast", "uneven", "slow for reasons of its own"],
)
def test_a_strong_host_gets_32_at_a_time(seed, host, rate):
    world = crawl(host(seed=seed), 1500, seed=seed)

    assert (world.host.most_at_once, world.pace.reason()) == (32, "")
    assert world.rate > rate


def test_a_short_crawl_stays_low():
    assert [crawl(hosts.Host(), pages).host.most_at_once for pages in (70, 160)] == [4, 10]


@seeds
def test_our_own_busy_cpu_is_not_the_host_s_queue(seed):
    world = crawl(hosts.Host(0.05, seed), 1200, seed=seed, lag=lambda at_once: 0.006 * at_once)

    assert (world.pace.limit, world.pace.reason()) == (32, "")


@seeds
@pytest.mark.parametrize(("workers", "slowing"), [(1, 1.7), (2, 1.4), (8, 1.3)])
def test_visitors_of_a_weak_host_hardly_wait(seed, workers, slowing):
    host = hosts.Workers(lambda now: workers, visits=1.5, seed=seed)

    world = crawl(host, 200 + 100 * workers, seed=seed)

    assert mean(wait for _, wait in host.waits) < slowing
    assert world.rate > 0.7 * workers / host.work
    assert "slowed down" in world.pace.reason()


@seeds
def test_the_pace_follows_a_host_whose_load_changes(seed):
    host = hosts.Workers(lambda now: 2 if 15 < now < 60 else 40, seed=seed)

    world = crawl(host, 3500, seed=seed)

    assert mean(wait for came, wait in host.waits if 30 < came < 60) < 1.8
    assert world.pace.limit > 16


def test_a_weak_host_behind_a_cache_is_noticed():
    worlds = [crawl(hosts.Workers(lambda now: 2, 0.3, cached=0.8, seed=seed), 1500, seed=seed) for seed in range(4)]

    assert mean(wait for world in worlds for came, wait in world.host.waits if came > 30) < 3  # 15 at 32 at a time


@refusals
@pytest.mark.parametrize("most", [1, 3, 6, 20])
def test_a_limit_on_connections_is_found_with_few_refusals(status, most):
    world = crawl(hosts.FewConnections(most, status, most), 200 + 60 * most, seed=most)

    assert len(world.host.refusals) <= 10 + 1.5 * most
    assert world.rate > 0.6 * most / 0.16


@refusals
@pytest.mark.parametrize(("rate", "burst", "away"), [(1, 3, 0.05), (10, 20, 0.05), (10, 2, 0.3), (40, 100, 0.1)])
def test_a_limit_on_the_rate_is_found_with_few_refusals(status, rate, burst, away):
    world = crawl(hosts.TokenBucket(rate, burst, status, away), 300 + 20 * rate)

    assert most_in_a_minute(world.host.refusals) < 12 + 0.7 * rate  # all that are in flight at a refusal are lost
    assert world.rate > 0.6 * rate
    assert "refused" in world.pace.reason()


@refusals
def test_a_quota_is_met_only_twice(status):
    world = crawl(hosts.Quota(100, 60, status), 400)

    assert max(world.host.refusals) < 150 and most_in_a_minute(world.host.refusals) < 25


@pytest.mark.parametrize("status", [403, 500, 503])
def test_urls_that_always_fail_do_not_lower_the_pace(status):
    world = PacedWorld(hosts.Faulty(lambda url, rng: url[-1] in "37", status), 1000).run()

    assert world.saved() == {url for url in world.urls if url[-1] not in "37"}
    assert (world.pace.limit, world.pace.interval, world.pace.reason()) == (32, 0, "")


@seeds
def test_stray_errors_do_not_stall_the_crawl(seed):
    assert crawl(hosts.Faulty(lambda url, rng: rng.random() < 0.01, 503, seed), 1500, seed=seed).rate > 60


def test_the_user_s_number_is_used_from_the_start_until_the_host_refuses():
    chosen = Limits(per_host=12, is_fixed=True)

    assert crawl(hosts.Workers(lambda now: 2), 40, limits=chosen).pace.limit == 12
    assert crawl(hosts.FewConnections(6, 503), 100, limits=chosen).pace.limit <= 7


@pytest.mark.parametrize("host", [hosts.Host, lambda: hosts.TokenBucket(10, 20, 429)], ids=["strong", "limited"])
def test_the_next_run_starts_with_what_was_learnt(host):
    first, stored = crawl(host(), 600), StoredPace()
    for changes in first.paces:
        stored = stored._replace(**{name: value for name, value in changes._asdict().items() if value is not None})
    second = PacedWorld(host(), 100)

    second.tell(events.Recalled(digest("a.test"), None, 0, stored))

    assert (second.pace.limit, second.pace.interval) == (first.pace.limit, first.pace.interval)
    assert second.run().host.refusals == []


def test_workers_share_the_pace_and_only_one_raises_it():
    leader, follower = Pace(32, is_fixed=False), Pace(32, is_fixed=False)
    leader.recall(StoredPace(12, 1000, (20, 0.1, 128)), 4, leads=True)
    follower.recall(StoredPace(12, 1000, (20, 0.1, 128)), 4, leads=False)
    assert (leader.limit, leader.interval) == (follower.limit, follower.interval) == (3, 0.4)

    for number in range(100):
        for pace in (leader, follower):
            pace.answered(Timing(number, pace.limit, 0.1), number + 0.1)

    assert follower.take_changes() is None
    follower.recall(leader.take_changes(), 4, leads=False)
    assert leader.limit == follower.limit == 5


def test_a_stuck_request_does_not_hold_a_trial():
    class Stuck(hosts.Workers):
        def serve(self, url, now):
            is_stuck = world.pace.times.trial_ends_at < 1e9 and not stuck
            stuck.extend([now] * is_stuck)
            return (200, 500) if is_stuck else super().serve(url, now)

    stuck, world = [], PacedWorld(Stuck(lambda now: 2), 400)

    assert len([when for when, _ in world.run().sent if stuck[0] < when < stuck[0] + 60]) > 50


def test_the_progress_line_says_what_is_awaited():
    world, said = PacedWorld(hosts.Quota(20, 60, 503), 30), set()
    for step in range(400):
        world.later(
            step / 50, lambda: said.add(what_is_awaited(world.dispatcher.hosts(), world.now).partition(" (")[0])
        )

    world.run()

    assert {"a.test to answer", "the end of a pause at a.test"} <= said
