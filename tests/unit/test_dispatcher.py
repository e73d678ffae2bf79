"""Scheduling, on a fake clock and with no network."""

import random
from itertools import pairwise

import pytest

from sitecrawler.errors import UserError
from sitecrawler.scheduling.health import ERROR
from sitecrawler.scheduling.states import Census, Fetch, IllegalMoveError, UrlState
from sitecrawler.scheduling.throttle import Limits
from sitecrawler.urls.parts import site_of
from tests.support.world import LOG_IN, WALL, World, page, site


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
    limits = Limits(
        total=rng.choice([1, 3, 100]), per_host=rng.choice([1, 4, 32]), is_fixed=seed % 2, delay=delay, held_bytes=100
    )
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

    world = World(urls, Limits(per_host=4, is_fixed=True), crashes={urls[9]: 2}).run()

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
