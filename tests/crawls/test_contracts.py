"""Scrapy's settings, meta keys and components mean what Scrapy's documentation says, or are refused by name."""

from base64 import b64encode

import pytest
from scrapy.settings import Settings

from sitecrawler.config.settingcheck import keep_contracts
from sitecrawler.errors import ArgumentError
from sitecrawler.spiders.site import SiteSpider
from tests.support.web import Answer, markup, words

META = """
from scrapy.downloadermiddlewares.retry import get_retry_request

class Keys(SiteSpider):
    name = "keys"
    rules = []

    def parse_start_url(self, response):
        follow = lambda url, **more: response.follow(url, self.note, errback=self.lost, **more)
        yield from (follow(f"/usual/{number}") for number in range(12))
        yield follow("/urgent", priority=5)
        yield from (follow("/again", dont_filter=True) for _ in range(2))
        yield follow("http://bank.test/allowed", meta={"allow_offsite": True})
        yield follow("http://bank.test/other")
        yield follow("/private/mine", meta={"dont_obey_robotstxt": True})
        yield follow("/private/other")
        yield follow("/older")
        yield follow("/kept", meta={"handle_httpstatus_list": [302]})
        yield follow("/forward")
        yield follow("/flaky")
        yield follow("/swap")
        yield follow("/once", meta={"dont_retry": True})
        yield follow("/quiet", meta={"referrer_policy": "no-referrer"})
        yield follow(response.urljoin("/basic").replace("//", "//ann:s3cret@"))
        yield {"file_urls": [response.urljoin(name) for name in ("/open.pdf", "/private/b.pdf")]}

    def note(self, response):
        self.state["notes"] = self.state.get("notes", 0) + 1
        via = [url.rpartition("/")[2] for url in response.meta.get("redirect_urls", ())]
        yield {"got": "/" + response.url.split("/", 3)[3], "status": response.status, "via": via}

    def lost(self, failure):
        yield {"lost": "/" + failure.request.url.split("/", 3)[3]}

class Meddler:
    @classmethod
    def from_crawler(cls, crawler):
        cls.crawler = crawler
        return cls()

    def process_response(self, request, response):
        if request.url.endswith("/swap"):
            return scrapy.Request(response.urljoin("/swapped"), self.crawler.spider.note)
        if request.url.endswith("/flaky") and b"later" in response.body and not request.meta.get("dont_retry"):
            return get_retry_request(request, spider=self.crawler.spider) or response
        return response
"""


def test_meta_keys_and_components(site, outside, job):
    usual = [f"/usual/{number}" for number in range(12)]
    site.pages(
        "/",
        "/urgent",
        "/again",
        "/private/mine",
        "/new",
        "/target",
        "/swap",
        "/swapped",
        "/quiet",
        "/basic",
        *usual,
    )
    outside.page("http://bank.test/allowed")
    site.robots("User-agent: *\nDisallow: /private")
    for source, target in [("/older", "/old"), ("/old", "/new"), ("/kept", "/never")]:
        site.redirect(source, target)
    site.page("/forward", head='<meta http-equiv="refresh" content="0; url=/target">')
    site.answers["/flaky"] = lambda asked: Answer("later" if site.requested.count("/flaky") == 1 else words("flaky"))
    site.answers |= {"/once": Answer("", 500), "/open.pdf": Answer(b"%PDF-", media="application/pdf")}
    pipelines = {"scrapy.pipelines.files.FilesPipeline": 1}
    job.extend(META, DOWNLOADER_MIDDLEWARES={"mine.Meddler": 545}, ITEM_PIPELINES=pipelines, FILES_STORE="store")

    job.crawl(site.url(), spider="keys", feed=("-o", "items.jsonl"), CONCURRENT_REQUESTS=1)

    items = job.json_lines("items.jsonl")
    got = {item["got"]: item for item in items if "got" in item}
    expected = [*usual, "/urgent", "/again", "/again", "/allowed", "/private/mine", "/new", "/kept", "/target"]
    expected += [
        "/flaky",
        "/swapped",
        "/quiet",
        "/basic",
    ]
    assert sorted(item["got"] for item in items if "got" in item) == sorted(expected)
    assert sorted(item["lost"] for item in items if "lost" in item) == ["/once", "/private/other"]
    assert (got["/new"]["via"], got["/target"]["via"], got["/kept"]["status"]) == (["older", "old"], ["forward"], 302)
    assert site.requested.index("/urgent") < site.requested.index("/usual/6")
    counts = {
        target: site.requested.count(target) for target in ("/flaky", "/once", "/never", "/open.pdf", "/private/b.pdf")
    }
    assert counts == {"/flaky": 2, "/once": 1, "/never": 0, "/open.pdf": 1, "/private/b.pdf": 0}
    assert job.skipped == {"http://bank.test/other": "offsite", site.url("/private/other"): "robots"}
    assert job.listed("urls.txt").count(site.url("/again")) == 1
    assert (site.last("/quiet").headers["Referer"], site.last("/urgent").headers["Referer"]) == (None, site.url())
    assert site.last("/basic").headers["Authorization"] == "Basic " + b64encode(b"ann:s3cret").decode()
    assert not any(b"s3cret" in path.read_bytes() for path in job.folder.rglob("*") if path.is_file())


def test_spider_state_counts_each_page_once_across_a_kill(site, job):
    targets = site.tree(150, wait=0.01)
    job.extend(
        """
class Counter(SiteSpider):
    name = "counter"
    rules = [Rule(LinkExtractor(), "count", follow=True)]
    def count(self, response):
        self.state["pages"] = self.state.get("pages", 0) + 1
    def closed(self, reason):
        print("counted", self.state["pages"])
"""
    )
    job.start(site.url(), spider="counter").when(lambda: len(site.log) > 90).kill()

    job.start(spider="counter").ends(saying=[f"counted {len(targets) - 1}\n"])


def test_a_spider_s_own_log_in_is_repeated_by_each_run_guards_the_site_and_is_not_stored(site, job):
    targets = site.tree(60, wait=0.02)
    site.page("/form")
    site.page("/n/1", ["/n/3", "/n/4", "/posts/7/delete"])
    site.redirect("/session", "/", 303, headers={"Set-Cookie": "member=1"})
    site.override = lambda asked: "/n/" in asked.target and not asked.headers["Cookie"] and Answer("", 403)
    job.extend(
        f"""
class Member(SiteSpider):
    name = "member"
    async def start(self):
        yield scrapy.Request({site.url("/form")!r}, self.log_in)
    def log_in(self, response):
        yield scrapy.Request(response.urljoin("/session"), method="POST", body="user=ann&password=hunter22")
"""
    )
    job.crawl(spider="member", CLOSESPIDER_PAGECOUNT=20)

    job.crawl(spider="member")

    assert [asked.body for asked in site.log if asked.body] == [b"user=ann&password=hunter22"] * 2
    assert set(site.urls(*targets)) <= set(job.saved)
    assert (job.skipped, site.requested.count("/posts/7/delete")) == ({site.url("/posts/7/delete"): "action"}, 0)
    stored = b"".join(path.read_bytes() for path in job.folder.glob("job.sqlite*"))
    assert b"hunter22" not in stored and b64encode(b"user=ann&password=hunter22") not in stored


def test_a_middleware_that_logs_in_keeps_the_crawl_from_actions_too(site, job):
    site.hub("/about", "/logout")
    middleware = "class Key:\n    def process_request(self, request):\n        request.headers['X-Api-Key'] = 'k'"
    job.extend(middleware, DOWNLOADER_MIDDLEWARES={"mine.Key": 543})

    job.crawl(site.url())

    assert (job.skipped, sorted(site.requested)) == ({site.url("/logout"): "action"}, ["/", "/about"])


def test_a_slow_spider_middleware_and_no_pipelines_lose_nothing(site, job):
    targets = site.tree(7)
    ours = ("lists.UrlListPipeline", "text.TextFilePipeline")
    job.extend(
        """
import asyncio
class Slow:
    async def process_spider_output(self, response, result):
        await asyncio.sleep(3 * response.url.endswith("/n/1"))
        async for each in result:
            yield each
""",
        SPIDER_MIDDLEWARES={"mine.Slow": 500},
        ITEM_PIPELINES={f"sitecrawler.pipelines.{name}": None for name in ours},
    )

    job.crawl(site.url())

    assert job.saved == site.urls(*targets)


def test_settings_for_redirects_refreshes_and_referrers(site, job):
    site.page("/?key=1", ["/moved", "/forward", "/secretive"])
    site.redirect("/moved", "/never")
    site.page("/forward", head='<meta http-equiv="refresh" content="0; url=/never">')
    site.answers["/secretive"] = Answer(markup(words(1), ["/child"]), headers={"Referrer-Policy": "no-referrer"})
    site.page("/child")

    job.crawl(
        site.url("/?key=1"), REDIRECT_ENABLED=False, METAREFRESH_ENABLED=False, REFERRER_POLICY="origin", render="never"
    )

    assert ("/never" in site.requested, job[site.url("/moved")]["status"]) == (False, "302")
    assert (site.last("/moved").headers["Referer"], site.last("/child").headers["Referer"]) == (site.url(), None)


def settings_with(**given):
    settings = Settings(given)
    SiteSpider.update_settings(settings)
    keep_contracts(settings)
    return settings


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ({"SCHEDULER_DISK_QUEUE": "scrapy.squeues.PickleFifoDiskQueue"}, "SCHEDULER_DISK_QUEUE"),
        ({"CONCURRENT_REQUESTS_PER_IP": 2}, "CONCURRENT_REQUESTS_PER_IP"),
        ({"SCHEDULER": "scrapy.core.scheduler.Scheduler"}, "SCHEDULER"),
        ({"DUPEFILTER_CLASS": "scrapy.dupefilters.RFPDupeFilter"}, "DUPEFILTER_CLASS"),
        ({"DOWNLOADER_MIDDLEWARES": {"scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None}}, "Offsite"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(given, name):
    with pytest.raises(ArgumentError, match=name):
        settings_with(**given)


def test_stock_components_are_switched_as_in_scrapy():
    settings = settings_with(
        DOWNLOADER_MIDDLEWARES={"scrapy.downloadermiddlewares.retry.RetryMiddleware": None},
        DOWNLOAD_HANDLERS={"https": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"},
        TELNETCONSOLE_ENABLED=True,
    )

    assert settings["RETRY_TIMES"] == 0
    assert settings["DOWNLOAD_HANDLERS"]["https"].startswith("sitecrawler.")
    assert settings["EXTENSIONS"]["scrapy.extensions.telnet.TelnetConsole"] == 0
