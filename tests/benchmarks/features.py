"""Each feature on a made-up site. Arguments: the sizes in pages."""

import sys

from tests.benchmarks import runs
from tests.benchmarks.servers import made_up


def main(pages):
    with made_up(pages=pages, sitemap=True) as (origin,), runs.scratch() as folder:

        def on_job(command, *arguments):
            return [*runs.SITECRAWLER, command, "job", *arguments]

        no_fields = ["-a", "each=", "-a", "field.name=", "-a", "field.link="]
        steps = {
            "crawl, with its sitemaps": runs.ours(origin + "/p/0", folder),
            "refresh, all 304": runs.ours(None, folder, refresh="true"),
            "status": on_job("status"),
            "export to CSV": on_job("export"),
            "export to JSON Lines": on_job("export", "-O", "urls.jsonl"),
            "export to XML": on_job("export", "-O", "urls.xml"),
            "export to a workbook": on_job("export", "-O", "urls.xlsx"),
            "export to WARC": on_job("export", "-O", "site.warc.gz"),
            "export to a book": on_job("export", "-O", "book.txt"),
            "export to a sitemap": on_job("export", "-O", "sitemap.xml:sitemap"),
            "export the links": on_job("export", "--links", "-O", "links.csv"),
            "export the changes": on_job("export", "--changed", "-O", "changed.jsonl"),
            "export with metadata": on_job("export", "-O", "more.csv", "-s", "FEED_EXPORT_FIELDS=+h1,+words,+inlinks"),
            "search, building the index": on_job("search", "page"),
            "search, a word on every page": on_job("search", "more", "page"),
            "search, Chinese on every page": on_job("search", "章"),
            "report": on_job("report"),
            "export with two fields": on_job("export", "-a", "field.name=h1", "-a", "field.link=a::attr(href)"),
            "export with rows": on_job("export", "-a", "each=body"),
            "export text=markdown": on_job("export", *no_fields, "-a", "text=markdown"),
            "export text=main": on_job("export", "-a", "text=main"),
            "survey": [*runs.SITECRAWLER, "survey", origin + "/p/0"],
        }
        for name, command in steps.items():
            print(f"{pages:,} pages, {name}: {runs.seconds(command, folder):.2f} s", flush=True)


if __name__ == "__main__":
    for size in sys.argv[1:] or (10_000, 100_000):
        main(int(size))
