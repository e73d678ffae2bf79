"""However a run ends, the next one finishes the job with nothing lost or repeated."""

import random
import resource
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.support.web import Answer


@pytest.mark.parametrize("names", ["SIGINT", "SIGINT SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_loses_and_repeats_nothing(site, job, names):
    targets = site.tree(260, wait=0.02)

    for pages in (60, 160):
        run = job.start(site.url()).when(lambda pages=pages: len(site.requested) >= pages)
        run.signal(*(getattr(signal, name) for name in names.split())).ends(-9 if names == "SIGKILL" else 130)
    job.crawl(site.url())

    job.holds_exactly(site, targets)
    assert len(site.requested) <= len(targets) + 2 * 54


def test_kills_at_random_moments_give_the_result_of_an_undisturbed_run(site, make_job):
    site.tree(400, wait=0.01)
    calm, killed, rng = make_job(), make_job(), random.Random(1)
    calm.crawl(site.url())

    for _ in range(8):
        goal = len(site.log) + rng.randint(1, 45)
        killed.start(site.url()).when(lambda goal=goal: len(site.log) >= goal).kill()
    killed.crawl(site.url())

    def result(job):
        return {row["url"]: (row["depth"], (job.folder / row["text_file"]).read_bytes()) for row in job.table()}

    assert len(killed.table()) == 400
    assert result(killed) == result(calm)


def test_ctrl_c_does_not_wait_for_a_hanging_page_and_leaves_exact_lists(site, job):
    site.answers["/hangs"] = Answer(wait=100)
    site.hub("/hangs", "/quick")

    run = job.start(site.url(), DOWNLOAD_TIMEOUT=1000).when(lambda: len(site.requested) == 3)
    run.signal(signal.SIGINT).ends(130, saying=[f"sitecrawler crawl site -s JOBDIR={job.folder}"])

    assert job.saved == job.listed("urls.txt") == site.urls("/", "/quick")
    assert job.listed("pending.txt") == [site.url("/hangs")]


def test_a_job_remembers_its_seed_arguments_settings_and_feed(site, job):
    site.tree(40)
    job.crawl(site.url(), deny="/n/2$", DEPTH_LIMIT=3, USER_AGENT="mine/1", CLOSESPIDER_PAGECOUNT=3)

    job.crawl(feed=())

    assert job.listed("pending.txt") == []
    assert "/n/2" not in site.requested
    assert max(row["depth"] for row in job.table()) == "3"
    assert {asked.headers["User-Agent"] for asked in site.log} == {"mine/1"}


def test_text_files_that_a_power_cut_damaged_are_restored(site, job):
    targets = site.tree(200, wait=0.02)
    job.start(site.url()).when(lambda: len(site.requested) > 120).kill()
    missing, cut, zeroed, edited = sorted(job.folder.glob("pages/*/n/?.txt"))[:4]
    edited.write_text("My notes")
    missing.unlink()
    cut.write_bytes(cut.read_bytes()[:9])
    zeroed.write_bytes(bytes(zeroed.stat().st_size))

    output = job.crawl()

    job.holds_exactly(site, targets)
    kept = {path.name: path.read_text() for path in job.folder.glob("replaced/*/n/*")}
    assert kept == {edited.name: "My notes"} and str(job.folder / "replaced") in output


def test_a_disk_that_fills_is_explained_and_costs_nothing(site, job):
    targets = site.tree(400)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, 700_000))

    arguments = ["crawl", "site", "-a", f"seed={site.url()}", "-s", f"JOBDIR={job.folder}", "-o", job.feed]
    job.command(*arguments, preexec_fn=limit_file_size).ends(1, saying=["disk may be full"])
    job.crawl(site.url())

    job.holds_exactly(site, targets)


def test_a_page_that_kills_the_crawler_every_time_ends_as_failed(site, job):
    targets = site.tree(30)
    site.override = lambda asked: asked.target == "/n/20" and job.processes[-1].kill()

    for _ in range(8):
        job.start(site.url()).ends(None)

    assert job.listed("failed.txt") == [site.url("/n/20")]
    assert len(job.saved) == len(targets) - 1


def test_a_job_in_use_is_refused(site, job):
    site.page("/", wait=100)
    job.start(site.url()).when(lambda: site.requested)

    job.start(site.url()).ends(1, saying=["in use"])


def overwrite(path):
    path.write_bytes(b"not a database" * 1000)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:20_000])


def from_the_future(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE meta SET value = '99' WHERE name = 'format'")


@pytest.mark.parametrize(
    ("harm", "seed", "status", "phrase"),
    [
        (overwrite, "/", 1, "damaged"),
        (lambda path: path.write_bytes(b""), "/", 1, "damaged"),
        (cut_short, "/", 1, "damaged"),
        (from_the_future, "/", 1, "newer format"),
        (lambda path: None, "/another", 2, "new JOBDIR"),
    ],
)
def test_a_refused_run_touches_nothing(site, job, harm, seed, status, phrase):
    site.tree(5)
    job.crawl(site.url())
    harm(job.folder / "job.sqlite")

    def state():
        files = [job.feed, *job.folder.rglob("*")]
        return len(site.log), {path: path.read_bytes() for path in files if path.is_file()}

    before = state()
    job.start(site.url(seed), feed=("-O", job.feed)).ends(status, saying=[phrase])

    assert state() == before
