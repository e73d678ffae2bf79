"""A user's mistake or a site's fault is a short message with an exit status."""

import os
import pty
import re
import socket

import psutil
import pytest

from tests.support.databases import free_port
from tests.support.web import HANG_UP, Answer


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"scoep": "host"}, "Did you mean scope?"),
        ({"text": "mian"}, "Did you mean main?"),
        ({"DEPTH_LIMIT": "two"}, "DEPTH_LIMIT cannot be 'two'"),
        ({"DEPTH_LIMT": "2"}, "Did you mean DEPTH_LIMIT?"),
        ({"scope": "any"}, "-a depth=2"),
        ({"seeds": "none.txt"}, "cannot read none.txt"),
        ({"field.status": "h1"}, "clashes"),
        ({"field.x": "//a[nothing()]"}, "field.x"),
        ({"FORCE_CRAWLER_PROCESS": "1"}, "FORCE_CRAWLER_PROCESS is not supported"),
        ({"click": "a[["}, "click"),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_happens(site, job, options, phrase):
    job.start(site.url(), **options).ends(2, saying=[phrase])

    assert (site.log, job.folder.exists(), job.feed.exists()) == ([], False, False)


def test_wrong_words_and_a_missing_seed_are_explained(job):
    job.command("crawl", "stie").ends(2, saying=["Did you mean site?"])
    job.start().ends(2, saying=["-a seed="])
    job.command("status", "nowhere").ends(1, saying=["There is no crawl in nowhere"])


def test_a_seed_that_cannot_be_reached(job):
    job.start(f"http://127.0.0.1:{free_port()}/").ends(1, saying=["connection refused", "Check the address"])


@pytest.mark.parametrize(
    ("target", "answer", "phrase"),
    [
        ("/robots.txt", Answer("User-agent: *\nDisallow: /", media="text/plain"), "ROBOTSTXT_OBEY"),
        ("/", Answer("", 403), "refuses this crawler"),
        ("/", Answer("", 301, headers={"Location": "http://other.test/"}), "-a seed=http://other.test/"),
    ],
)
def test_a_seed_that_gives_no_page_is_explained_and_tried_again(site, outside, job, target, answer, phrase):
    site.answers[target] = answer
    job.start(site.url()).ends(1, saying=[phrase])

    site.answers.clear()
    site.page("/")
    job.crawl()

    assert (job.saved, outside.log) == ([site.url()], [])


def test_a_bad_certificate_is_refused_with_no_fall_back_to_http(make_site, untrusted_tls, job):
    site = make_site(tls=untrusted_tls)
    site.page("/")

    job.start(site.address).ends(1, saying=["certificate", "DOWNLOAD_VERIFY_CERTIFICATES"])
    job.crawl(DOWNLOAD_VERIFY_CERTIFICATES=False)

    assert [row["url"] for row in job.table()] == job.saved == [site.url()]


def test_a_host_that_hangs_up_on_robots_txt_alone_is_explained(site, job):
    site.page("/")
    site.answers["/robots.txt"] = HANG_UP

    job.start(site.url(), RETRY_TIMES=0).ends(1, saying=["robots.txt: broken reply", "ROBOTSTXT_OBEY=False"])
    job.crawl(ROBOTSTXT_OBEY=False)

    assert job.saved == [site.url()]


def test_a_python_that_has_no_roots_trusts_certifi_s(make_site, untrusted_tls, tmp_path, job):
    site = make_site(tls=untrusted_tls)
    site.page("/")
    job.environment |= dict.fromkeys(("SSL_CERT_FILE", "SSL_CERT_DIR"), str(tmp_path / "missing"))
    (job.place / "certifi.py").write_text(f"def where():\n    return {str(tmp_path / 'site.pem')!r}\n")

    job.crawl(site.url())

    assert job.saved == [site.url()]


def test_without_a_jobdir_the_summary_says_where_the_job_went(site, job):
    site.page("/")

    output = job.command("crawl", "site", "-a", f"seed={site.url()}").ends()

    (folder,) = (job.place / "crawls").iterdir()
    assert f"JOBDIR=crawls/{folder.name}" in output
    assert len(output.splitlines()) == 5


def test_a_terminal_shows_live_progress(site, job):
    site.tree(80, wait=0.1)
    screen, terminal = pty.openpty()
    job.environment["TERM"] = "xterm"

    job.command("crawl", "site", "-a", f"seed={site.url()}", stderr=terminal).ends()

    shown = os.read(screen, 100_000).decode()
    assert re.search(r"saved \d+  failed 0  pending \d+  [\d.]+ pages/s, \d at a time  depth \d\r\x1b\[2K", shown)
    assert "Finished: 80 saved" in shown


def test_no_port_is_opened_and_no_one_else_is_contacted(site, outside, job):
    site.page("/", ["/slow"], headers={"Set-Cookie": "a=1; Domain=127.0.0.1"})
    site.page("/slow", wait=1)
    run = job.start(site.url()).when(lambda: "/slow" in site.requested)

    connections = psutil.Process(run.popen.pid).net_connections()
    run.ends()

    assert [each for each in connections if each.type == socket.SOCK_STREAM and not each.raddr] == []
    assert outside.log == []


def test_runspider_has_the_messages_and_statuses_of_crawl(site, job):
    site.page("/")
    job.extend("class Mine(SiteSpider):\n    name = 'mine'\n")
    del job.environment["SCRAPY_SETTINGS_MODULE"]
    command = ["runspider", "mine.py", "-s", "JOBDIR=job", "-a", f"seed={site.url()}"]

    output = job.command(*command, "-a", "text=mian").ends(2, saying=["Error: text cannot be 'mian'"])
    job.command(*command).ends(saying=["runspider mine.py -s JOBDIR=job -a refresh=true"])

    assert output.count("Error") == 1


@pytest.mark.parametrize(("text", "phrase"), [("all", "Could not fetch the seed"), ("mian", "text cannot be")])
def test_a_script_of_the_user_s_prints_why_the_crawl_failed(site, job, text, phrase):
    script = f"""
from scrapy.crawler import AsyncCrawlerProcess
from sitecrawler.spiders.site import SiteSpider
process = AsyncCrawlerProcess({{"JOBDIR": "job", "LOG_ENABLED": False}})
process.crawl(SiteSpider, seed={site.url()!r}, text={text!r})
process.start()
"""
    job.python(script).ends(saying=[f"Error: {phrase}"])
