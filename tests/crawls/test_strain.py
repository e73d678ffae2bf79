"""Large pages, closed folders, dying readers and a refresh that is stopped at its end."""

import gzip
import signal
import time
from contextlib import suppress

import psutil

from tests.support.web import Answer, markup, words

MEGABYTE = 1_000_000


def peak_megabytes(process):
    peak, own = 0, psutil.Process(process.popen.pid)
    while process.popen.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, own.memory_info().rss)
        time.sleep(0.02)
    process.ends()
    return peak / MEGABYTE


def test_large_pages_large_errors_and_bombs_neither_hang_the_crawl_nor_swell_it(site, job):
    def padded(size, status=200):
        return lambda asked: Answer(markup(f"<p>{words(asked.target)}</p><!--{'x' * size}-->"), status)

    bomb = Answer(gzip.compress(b" " * 70 * MEGABYTE, 1), headers={"Content-Encoding": "gzip"})
    kinds = {"huge": (6, padded(12 * MEGABYTE)), "large": (200, padded(MEGABYTE)), "bomb": (12, bomb)}
    kinds["refused"] = (4, padded(12 * MEGABYTE, 403))
    site.answers |= {f"/{kind}/{number}": answer for kind, (count, answer) in kinds.items() for number in range(count)}
    site.hub(*site.answers)

    assert peak_megabytes(job.start(site.url())) < 300
    assert (len(job.saved), len(job.listed("failed.txt"))) == (207, 16)


def test_a_url_that_always_says_retry_after_fails_alone(site, job):
    targets = site.tree(30)
    site.page("/", ["/shop", *targets[1:3]])
    site.answers["/shop"] = Answer("Closed", 503, headers={"Retry-After": "3600"})

    job.crawl(site.url())

    assert (job.saved, job.listed("failed.txt")) == (site.urls(*targets), [site.url("/shop")])
    assert site.requested.count("/shop") == 1


def test_readers_that_are_killed_again_and_again_cost_no_page(site, job):
    targets = site.tree(120, wait=0.02)
    process = job.start(site.url())

    for pages in (10, 11, 50, 90):
        for reader in process.when(lambda pages=pages: len(site.log) > pages).children():
            with suppress(psutil.Error):
                reader.kill()
    process.ends()

    job.holds_exactly(site, targets)


def test_a_refresh_that_dies_after_its_last_page_is_resumed_and_keeps_its_changes(site, job):
    site.tree(5)
    job.extend(
        """
import os
class Killer:
    def __init__(self, crawler):
        crawler.signals.connect(self.die, scrapy.signals.spider_closed)
    from_crawler = classmethod(lambda cls, crawler: cls(crawler))
    def die(self):
        if os.path.exists("die"):
            os.remove("die")
            os.kill(os.getpid(), 9)
""",
        EXTENSIONS={"mine.Killer": 0},
    )
    job.crawl(site.url())
    site.page("/n/4", body=words("edited"))
    (job.place / "die").touch()
    job.start(refresh="true").ends(-signal.SIGKILL)

    job.crawl(refresh="true")

    assert job.table(job.folder / "changes.csv") == [{"url": site.url("/n/4"), "change": "changed"}]
