"""The same job on Crawlee's ParselCrawler, with its storage in memory. Arguments: seed, folder, concurrency or 0."""

import asyncio
import re
import sys
from hashlib import sha1
from pathlib import Path

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient


async def crawl(seed, out, concurrency):
    out.mkdir(parents=True)
    fixed = ConcurrencySettings(concurrency, concurrency, desired_concurrency=concurrency) if concurrency else None
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=fixed,
        configure_logging=False,
    )

    @crawler.router.default_handler
    async def save(context):
        url, page = context.request.url, context.selector
        text = "".join(page.xpath("//body//text()").getall())
        (out / f"{sha1(url.encode()).hexdigest()}.txt").write_text(text, encoding="utf-8")
        await context.push_data({"url": url, "title": page.css("title::text").get()})
        await context.enqueue_links(strategy="same-origin", exclude=[re.compile(r".*\.(pdf|gif|jpg|png|svg|zip|gz)$")])

    await crawler.run([seed])
    await crawler.export_data(out.parent / "urls.csv")


if __name__ == "__main__":
    asyncio.run(crawl(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])))
