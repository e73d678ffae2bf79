"""Pace, failures, outages and blocks."""

import signal
from collections import Counter
from email.utils import formatdate
from itertools import pairwise
from time import time

import pytest

from tests.support.databases import free_port
from tests.support.web import HANG_UP, Answer, markup

IMPATIENT = "class Impatient(SiteSpider):\n    name = 'impatient'\n    outage_patience = 2"


def test_a_short_crawl_stays_at_four_requests_at_a_time_unless_the_user_gives_a_number(make_site, make_job):
    sites = make_site(), make_site()
    for site, settings in zip(sites, [{}, {"CONCURRENT_REQUESTS_PER_DOMAIN": 9}], strict=True):
        site.tree(60, wait=0.1)
        make_job().crawl(site.url(), **settings)

    assert (sites[0].most_at_once <= 4, sites[1].most_at_once) == (True, 9)


def test_a_host_s_ceiling_is_found_told_and_kept_for_the_next_run(site, job):
    targets, refused = site.tree(320, wait=0.04), []

    def serve_three(asked):
        refused.extend([asked] * (site.at_once > 3))
        return site.at_once > 3 and Answer("", 403)

    site.override = serve_three
    output = job.crawl(site.url(), limit=200, CONCURRENT_REQUESTS_PER_DOMAIN=6)
    first = len(refused)
    job.crawl(limit="")

    job.holds_exactly(site, targets)
    assert "refused some requests, so the crawl kept to" in output
    assert 0 < first < 20 and len(refused) - first < 6


@pytest.mark.parametrize(
    ("crawl_delay", "setting", "source"), [(0.3, 0.1, "Crawl-delay"), (0.1, 0.3, "DOWNLOAD_DELAY")]
)
def test_the_longer_delay_sets_the_pace(site, job, crawl_delay, setting, source):
    site.robots(f"User-agent: *\nCrawl-delay: {crawl_delay}")
    site.tree(8)

    output = job.crawl(site.url(), DOWNLOAD_DELAY=setting)

    assert site.log[-1].at - site.log[0].at >= 0.3 * (len(site.log) - 2)
    assert f"one request every 0.3 s ({source}" in output


def test_robots_is_followed_through_a_redirect_and_waited_for_while_it_fails(site, job):
    site.redirect("/robots.txt", "/rules")
    site.answers["/rules"] = Answer(b"\xef\xbb\xbfUser-agent: sitecrawler\n#\xff\xfe\nDisallow: /no", media="text/html")
    site.override = lambda asked: len(site.log) <= 2 and Answer("", 500)
    site.hub("/no", "/yes")

    job.crawl(site.url())

    assert [asked.target for asked in site.log[:5]] == ["/robots.txt"] * 3 + ["/rules", "/"]
    assert job.skipped == {site.url("/no"): "robots"}


def test_robots_is_read_again_when_it_is_old(site, job):
    job.extend("from sitecrawler.scheduling import robots\nrobots.MAX_AGE = 1")
    site.page("/", ["/late"], wait=1.5)
    site.override = lambda asked: asked.target == "/" and site.robots("User-agent: *\nDisallow: /late")

    job.crawl(site.url(), sitemap="off")

    assert job.skipped == {site.url("/late"): "robots"}


@pytest.mark.parametrize("when", [lambda: "2", lambda: formatdate(time() + 3, usegmt=True)], ids=["seconds", "date"])
def test_retry_after_pauses_the_whole_host(site, job, when):
    targets = site.tree(60, wait=0.01)
    site.override = lambda asked: len(site.log) == 20 and Answer("", 429, headers={"Retry-After": when()})

    job.crawl(site.url(), RETRY_TIMES=0)

    job.holds_exactly(site, targets)
    assert max(later.at - earlier.at for earlier, later in pairwise(site.log[19:30])) > 1.5


def test_a_very_long_retry_after_ends_the_run_and_binds_the_next(site, job):
    site.tree(10)
    site.override = lambda asked: len(site.log) > 2 and Answer("", 503, headers={"Retry-After": "7200"})
    job.start(site.url()).ends(1, saying=["120 minutes"])
    asked = len(site.log)

    job.start().ends(1, saying=["Retry-After"])

    assert len(site.log) == asked
    assert site.url("/n/1") in job.listed("pending.txt")


def test_slow_paused_and_dead_hosts_do_not_hold_up_another(make_site, job):
    slow, paused, quick = make_site(), make_site(), make_site()
    slow.hub(*(f"/{number}" for number in range(50)))
    slow.override = lambda asked: asked.target[1:].isdigit() and Answer(wait=200)
    paused.override = lambda asked: Answer("", 429, headers={"Retry-After": "200"})
    targets = quick.tree(150)
    seeds = [slow.url(), paused.url(), f"http://127.0.0.1:{free_port()}/", quick.url()]
    (job.place / "seeds.txt").write_text("\n".join(seeds))

    run = job.start(seeds="seeds.txt", DOWNLOAD_TIMEOUT=300).when(lambda: set(quick.requested) == set(targets))
    run.signal(signal.SIGINT).ends(130)

    assert set(quick.urls(*targets)) <= set(job.saved)
    assert len(paused.log) == 1


def test_only_transient_failures_are_retried_until_retry_all(site, job):
    failing = {"/408": 408, "/500": 500, "/599": 599, "/404": 404, "/403": 403}
    site.answers |= {target: Answer("", status) for target, status in failing.items()} | {"/cut": HANG_UP}
    site.hub(*failing, "/cut")

    job.crawl(site.url())

    counts = Counter(site.requested)
    assert [counts[target] for target in failing] in [
        [3, 3, 3, 1, tries] for tries in (1, 2, 3)
    ]  # a 403 may be for the pace
    assert job.listed("failed.txt") == site.urls(*failing, "/cut")
    assert (job[site.url("/404")]["error"], job[site.url("/404")]["referrer"]) == ("HTTP 404 Not Found", site.url())

    site.pages(*failing, "/cut")
    job.crawl()
    assert job.listed("failed.txt") == site.urls("/403", "/404")

    job.crawl(retry="all")
    job.holds_exactly(site, ["/", *failing, "/cut"])


def test_retry_http_codes_replaces_the_statuses_that_are_retried(site, job):
    site.answers |= {"/404": Answer("", 404), "/500": Answer("", 500)}
    site.hub("/404", "/500")

    job.crawl(site.url(), RETRY_HTTP_CODES=404, RETRY_TIMES=1)

    assert (site.requested.count("/404"), site.requested.count("/500")) == (2, 1)


def test_a_failing_section_is_no_outage(site, job):
    broken = [f"/forum/{number}" for number in range(25)]
    site.answers |= dict.fromkeys(broken, Answer("", 500))
    site.hub(*broken, "/fine")

    output = job.crawl(site.url(), RETRY_TIMES=1)

    assert job.listed("failed.txt") == site.urls(*broken)
    assert {site.requested.count(target) for target in broken} == {2}
    assert "is down" not in output


BLOCKS = {
    "503": lambda asked: Answer("", 503),
    "hang-up": lambda asked: HANG_UP,
    "403": lambda asked: Answer("", 403),
    "captcha": lambda asked: Answer(
        markup(f"Type the letters. Ref {hash(asked.at):016x}a1", [f"/help?from={asked.target}"])
    ),
    "log-in": lambda asked: Answer("", 302, headers={"Location": f"/account?back={asked.target}"}),
}


@pytest.mark.parametrize("block", BLOCKS)
def test_an_outage_or_a_block_uses_no_retries_and_leaves_no_results(site, job, block):
    targets, refused = site.tree(120, wait=0.01), []

    def refuse(asked):
        if len(site.log) > 40 and (not refused or asked.at < refused[0] + 2.5):
            refused.append(asked.at)
            return BLOCKS[block]
        return None

    site.override = refuse
    output = job.crawl(site.url(), RETRY_TIMES=0)

    job.holds_exactly(site, targets)
    assert len(refused) < 30
    assert "answers again" in output


@pytest.mark.parametrize("block", ["503", "403"])
def test_an_outage_is_noticed_with_only_one_page_to_ask_for(site, job, block):
    targets = ["/", *(f"/chapter/{number}" for number in range(8))]
    for here, there in pairwise([*targets, "/"]):
        site.page(here, [there])
    site.override = lambda asked: 5 < len(site.log) < 11 and BLOCKS[block]

    job.crawl(site.url(), sitemap="off")

    job.holds_exactly(site, targets)


def test_a_host_that_stays_down_ends_the_run_with_its_pages_pending(site, job):
    job.extend(IMPATIENT)
    targets = site.tree(80, wait=0.01)
    site.override = lambda asked: len(site.log) > 30 and BLOCKS["403"]

    job.start(site.url(), spider="impatient").ends(1, saying=["still pending", "HTTP 403"])
    assert job.listed("pending.txt") and not job.listed("failed.txt")

    site.override = lambda asked: None
    job.crawl(spider="impatient")
    job.holds_exactly(site, targets)
