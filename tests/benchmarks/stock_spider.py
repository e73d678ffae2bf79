"""The yardstick: a stock CrawlSpider that writes each page's text to a file and a row to a feed."""

from hashlib import sha1
from pathlib import Path
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class StockSpider(CrawlSpider):
    name = "stock"

    def __init__(self, seed, out, browser=""):
        self.seed, self.out, self.browser = seed, Path(out), browser
        self.out.mkdir(parents=True)
        links = LinkExtractor(allow=f"^http://{urlsplit(seed).netloc}/")
        self.rules = [Rule(links, callback="parse_start_url", follow=True, process_request="dress")]
        super().__init__()

    async def start(self):
        yield self.dress(Request(self.seed), None)

    def dress(self, request, response):
        if self.browser:
            request.meta.update(playwright=True, playwright_page_goto_kwargs={"wait_until": "networkidle"})
        return request

    def parse_start_url(self, response):
        if hasattr(response, "xpath"):
            text = "".join(response.xpath("//body//text()").getall())
            (self.out / f"{sha1(response.url.encode()).hexdigest()}.txt").write_text(text, encoding="utf-8")
            yield {"url": response.url, "status": response.status, "title": response.css("title::text").get()}
