"""Several workers on one job, on real PostgreSQL and MariaDB."""

import json
import random
import signal
import time
import uuid
from collections import Counter
from itertools import pairwise

import pytest

from tests.support.databases import PASSWORD
from tests.support.web import Answer, words


@pytest.fixture(params=["postgresql", "mysql"])
def server(request, database_server):
    return database_server(request.param)


@pytest.fixture
def team(make_job, server):
    """Starts workers as on separate machines, and returns their jobs and processes."""
    name = f"Job {uuid.uuid4().hex}"

    def start(site, count, *more, **options):
        jobs = [make_job(name=name) for _ in range(count)]
        return jobs, [job.start(site.url(), *more, JOB_DATABASE=server.url, **options) for job in jobs]

    return start


def test_workers_that_start_together_share_the_job_and_each_gets_all_of_it(site, team, server):
    targets = site.tree(300, wait=0.03)

    jobs, runs = team(site, 3, "-L", "INFO")

    for job, run in zip(jobs, runs, strict=True):
        assert PASSWORD not in run.ends()
        job.holds_exactly(site, targets)
    assert Counter(site.requested) == Counter(targets)
    assert 1 < site.most_at_once < 32  # together they keep to the pace of a short crawl

    job = jobs[0]
    job.start().ends(1, saying=["JOB_DATABASE"])
    job.environment |= {"JOB_DATABASE": server.url.replace(f":{PASSWORD}", ""), "JOB_DATABASE_PASSWORD": PASSWORD}
    assert json.loads(job.command("status", job.folder, "--json").ends())["saved"] == 300
    job.command("export", job.folder, "-a", "field.first=p", "-O", job.feed).ends()
    assert job[site.url()]["first"] == words("/")
    job.command("search", job.folder, words("/n/7", 2)).ends(saying=[site.url("/n/7")])
    job.command("report", job.folder).ends()
    assert not any(PASSWORD.encode() in path.read_bytes() for path in job.folder.rglob("*") if path.is_file())

    site.answers["/n/7"].body += "more"
    job.crawl(refresh=True, DEPTH_LIMIT=50)
    assert job.table(job.folder / "changes.csv") == [{"url": site.url("/n/7"), "change": "changed"}]


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_lost_worker_s_pages_go_to_the_others_and_it_writes_nothing_stale(site, team, fate):
    targets = site.tree(300, wait=0.03)
    jobs, (survivor, lost) = team(site, 2, JOB_LEASE_SECONDS=3)

    lost.when(lambda: list(jobs[1].folder.glob("pages/*/n/*"))).signal(fate)
    survivor.ends()
    for target in targets:
        site.page(target, body=words(("stale", target)))
    lost.signal(signal.SIGCONT).ends(0 if fate == signal.SIGSTOP else -9)

    jobs[fate == signal.SIGSTOP].holds_exactly(site, targets)


def test_a_delay_and_a_pause_bind_all_workers(site, team):
    site.robots("User-agent: *\nCrawl-delay: 0.25")
    site.tree(24)
    site.override = lambda asked: len(site.log) == 15 and Answer("", 429, headers={"Retry-After": "3"})

    for run in team(site, 2, sitemap="off")[1]:
        run.ends()

    times = [asked.at for asked in site.log if asked.target != "/robots.txt"]
    assert times[-1] - times[0] >= 0.25 * 22 + 2
    assert max(later - earlier for earlier, later in pairwise(times)) > 2


def test_a_database_restart_is_ridden_out(site, team, server):
    targets = site.tree(300, wait=0.03)
    jobs, runs = team(site, 2)
    runs[0].when(lambda: len(site.requested) > 100)

    server.stop()
    time.sleep(1)
    server.start()

    for job, run in zip(jobs, runs, strict=True):
        run.ends()
        job.holds_exactly(site, targets)


def test_a_wrong_password_or_url_is_a_clear_message(site, job, server):
    output = job.start(site.url(), JOB_DATABASE=server.url.replace(PASSWORD, "wr0ng")).ends(1, saying=["password"])
    output += job.start(site.url(), JOB_DATABASE="oracle://me:wr0ng@host/db").ends(2, saying=["postgresql://"])

    assert "wr0ng" not in output
    assert site.log == []


def test_a_missing_driver_gets_the_install_command(site, job):
    (job.place / "psycopg.py").write_text("raise ImportError")

    job.start(site.url(), JOB_DATABASE="postgresql://me@127.0.0.1/db").ends(1, saying=["pip install"])


def test_a_page_too_large_for_mysql_fails_alone(site, job, database_server):
    site.answers["/noise"] = Answer(f"<!--{random.Random(0).randbytes(12_000_000).hex()}-->")
    site.hub("/noise", "/fine")

    job.crawl(site.url(), JOB_DATABASE=database_server("mysql").url)

    assert "max_allowed_packet" in job[site.url("/noise")]["error"]
    assert job.saved == site.urls("/", "/fine")
