"""A user's own rules, callbacks, items, pipelines and middlewares."""

from collections import Counter

import pytest

from tests.support.web import Answer

SHOP = """
from dataclasses import dataclass

@dataclass
class Product:
    sku: str
    price: int
    via: str

class Shop(SiteSpider):
    name = "shop"
    currency = "EUR"
    rules = [
        Rule(LinkExtractor(allow=r"/n/\\d*5$"), callback="parse_product", cb_kwargs={"via": "rule"}, follow=True),
        Rule(LinkExtractor()),
    ]

    def parse_product(self, response, via):
        sku = response.url.rpartition("/")[2]
        meta = {**response.meta, "via": via}
        yield response.follow(f"/price/{sku}", self.parse_price, cb_kwargs={"sku": sku}, meta=meta)

    async def parse_price(self, response, sku):
        yield Product(sku, response.json()["price"], response.meta["via"] + self.currency)

class Notebook:
    async def process_item(self, item):
        import asyncio
        await asyncio.sleep(0.02)
        with open("seen.txt", "a") as file:
            print(getattr(item, "sku", None) or item["url"], file=file)
        return item
"""


def test_a_subclass_s_items_reach_the_feeds_once_across_kills(site, job):
    targets = site.tree(200, wait=0.01)
    site.otherwise = lambda asked: "/price/" in asked.target and Answer('{"price": 3}', media="application/json")
    feeds = {"products.jsonl": {"format": "jsonl", "item_classes": ["mine.Product"]}}
    job.extend(SHOP, ITEM_PIPELINES={"mine.Notebook": 300}, FEEDS=feeds)

    for pages in (50, 130):
        job.start(site.url(), spider="shop", currency="USD").when(lambda pages=pages: len(site.log) > pages).kill()
    job.crawl(spider="shop", currency="USD")

    skus = [str(number) for number in range(5, 200, 10)]
    products = sorted(job.json_lines("products.jsonl"), key=lambda product: int(product["sku"]))
    assert products == [{"sku": sku, "price": 3, "via": "ruleUSD"} for sku in skus]
    assert Counter(row["sku"] for row in job.table() if row["sku"]) == Counter(skus)
    assert job.listed("urls.txt") == site.urls(*targets)
    assert {*skus, *site.urls(*targets)} <= set((job.place / "seen.txt").read_text().split())


def test_a_pipeline_may_change_or_drop_a_page_s_item(site, job):
    site.hub("/keep", "/drop")
    job.extend(
        """
class Editor:
    def process_item(self, item):
        if item["url"].endswith("drop"):
            raise scrapy.exceptions.DropItem("unwanted", log_level="DEBUG")
        item.update(title="Changed", length=len(item["text"]), text=item["text"].upper())
        return item
""",
        ITEM_PIPELINES={"mine.Editor": 100},
    )

    job.crawl(site.url())
    for path in job.folder.glob("pages/*/*"):
        path.unlink()
    job.crawl()

    assert [(row["title"], row["length"].isdigit()) for row in job.table()] == [("Changed", True)] * 2
    assert job.text(site.url("/keep")).isupper()


def test_a_callback_that_raises_keeps_its_traceback_and_its_page_is_fetched_again(site, job):
    site.hub("/a")
    spider = """
class Mine(SiteSpider):
    name = "mine"
    def parse_start_url(self, response):
        yield {"n": 1 / %d}
"""
    job.extend(spider % 0)
    job.start(site.url(), spider="mine").ends(0, saying=["Traceback", "ZeroDivisionError", "fetches those again"])

    job.extend(spider % 10)
    job.crawl(spider="mine")

    assert [row["n"] for row in job.table() if row["n"]] == ["0.1"]
    assert job.listed("urls.txt") == site.urls("/", "/a")


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("meta={'it': object()}", "meta['it']"),
        ("cb_kwargs={'it': {1}}", "cb_kwargs['it']"),
        ("lambda r: 0", "callback"),
    ],
)
def test_a_request_that_cannot_be_stored_is_a_clear_error(site, job, arguments, phrase):
    site.page("/")
    method = f"def parse_start_url(self, response):\n        yield response.follow('/next', {arguments})"
    job.extend(f"class Mine(SiteSpider):\n    name = 'mine'\n    {method}")

    job.start(site.url(), spider="mine").ends(1, saying=["cannot be stored", phrase])

    assert job.listed("pending.txt") == [site.url()]


def test_own_start_requests_forms_and_errbacks(site, job):
    site.answers["/search"] = lambda asked: Answer(asked.body)
    job.extend(
        f"""
class Mine(SiteSpider):
    name = "mine"
    async def start(self):
        yield {{"answer": "from start"}}
        for word in "ab":
            yield scrapy.Request("{site.url("/search")}", self.found, "POST", body=word, dont_filter=True)
        yield scrapy.Request("{site.url("/gone")}", self.found, errback=self.lost)
    def found(self, response):
        return [{{"answer": response.text}}]
    def lost(self, failure):
        yield {{"answer": failure.value.response.status}}
"""
    )

    for _ in range(2):
        job.crawl(spider="mine")

    assert sorted(row["answer"] for row in job.table() if row["answer"]) == ["404", "a", "b", "from start"]


def test_own_middlewares_and_fingerprinter(site, job):
    site.answers["/flaky"] = lambda asked: Answer("at last", 200 if "X-Again" in asked.headers else 418)
    site.hub("/flaky", "/vetoed", "/ignored", "/replaced", "/Case", "/case", "/instead")
    job.extend(
        """
from hashlib import sha1

class Downloads:
    def process_request(self, request):
        if request.url.endswith("ignored"):
            raise scrapy.exceptions.IgnoreRequest("not this one")
        if request.url.endswith("replaced"):
            return scrapy.Request(request.url.replace("replaced", "instead"))
    def process_response(self, request, response):
        return request.replace(headers={"X-Again": "1"}, dont_filter=True) if response.status == 418 else response

class Veto:
    async def process_spider_output(self, response, result):
        async for each in result:
            if not getattr(each, "url", "").endswith("vetoed"):
                yield each

class Caseless:
    def fingerprint(self, request):
        return sha1(request.url.lower().encode()).digest()
""",
        DOWNLOADER_MIDDLEWARES={"mine.Downloads": 500},
        SPIDER_MIDDLEWARES={"mine.Veto": 10},
        REQUEST_FINGERPRINTER_CLASS="mine.Caseless",
    )

    job.crawl(site.url())

    assert job.saved == site.urls("/", "/flaky", "/Case", "/instead")
    assert job[site.url("/ignored")]["error"] == "IgnoreRequest: not this one"
    assert job.listed("pending.txt") == []


def test_an_attribute_is_a_default_that_gives_way_to_what_the_job_remembers(site, job):
    site.hub("/a", "/b")
    job.extend("class Mine(SiteSpider):\n    name = 'mine'\n    deny = '/a'")

    job.crawl(site.url(), spider="mine", deny="/b")
    job.crawl(spider="mine")

    assert job.saved == site.urls("/", "/a")


POSTERS = """
from sitecrawler.crawling.kinds.base import UrlKind
from sitecrawler.urls.kinds import Kind

class Poster(UrlKind):
    number = Kind(10)
    is_download = True
    is_cached = False

    def find(self, response):
        return response.css("video::attr(poster)").getall()
"""


def test_one_file_adds_a_kind_of_url(site, job):
    site.page("/", body='<p>A film</p><video poster="still.jpg"></video>')
    site.answers["/still.jpg"] = Answer(b"picture", media="image/jpeg")
    job.extend(POSTERS)

    job.crawl(site.url())
    job.crawl()

    assert job[site.url("/still.jpg")]["outcome"] == "file"
    assert [path.read_bytes() for path in job.folder.glob("files/**/still.jpg")] == [b"picture"]
    assert site.requested.count("/still.jpg") == 1
