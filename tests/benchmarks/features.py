"""Each feature on a made-up site, through the command and through Python.

Arguments: any of `command`, `python`, `tables` and `mirror`, and the sizes in pages.
"""

import sys

from tests.benchmarks import runs
from tests.benchmarks.servers import made_up

FIELDS = {"field.name": "h1", "field.link": "a::attr(href)"}
NO_FIELDS = dict.fromkeys(FIELDS, "")


def on_job(command, *arguments, **options):
    return [*runs.SITECRAWLER, command, "job", *arguments, *runs.flags(options)]


def command(seed, folder):
    return {
        "crawl, with its sitemaps": runs.ours(seed, folder),
        "refresh, all 304": runs.ours(None, folder, refresh="true"),
        "status": on_job("status"),
        "export to CSV": on_job("export"),
        "export to JSON Lines": on_job("export", "-O", "urls.jsonl"),
        "export to XML": on_job("export", "-O", "urls.xml"),
        "export to a workbook": on_job("export", "-O", "urls.xlsx"),
        "export to WARC": on_job("export", "-O", "site.warc.gz"),
        "export to a .txt book": on_job("export", "-O", "book.txt"),
        "export to an EPUB": on_job("export", "-O", "book.epub"),
        "export --chunks": on_job("export", "--chunks", "-O", "chunks.jsonl"),
        "export to a sitemap": on_job("export", "-O", "sitemap.xml:sitemap"),
        "export the links": on_job("export", "--links", "-O", "links.csv"),
        "export the changes": on_job("export", "--changed", "-O", "changed.jsonl"),
        "export with metadata": on_job("export", "-O", "more.csv", FEED_EXPORT_FIELDS="+h1,+words,+inlinks"),
        "search, building the index": on_job("search", "page"),
        "search, a word on every page": on_job("search", "more", "page"),
        "search, Chinese on every page": on_job("search", "章"),
        "report": on_job("report"),
        "export with two fields": on_job("export", **FIELDS),
        "export text=main-markdown": on_job("export", **NO_FIELDS, text="main-markdown"),
        "check=all, on the finished job": runs.ours(None, folder, check="all"),
        "survey": [*runs.SITECRAWLER, "survey", seed],
    }


def python(seed, folder):
    settings = runs.at_once(32)
    calls = {
        "crawl()": f"crawl({seed!r}, 'job', output='urls.csv', settings={settings})",
        "crawl(refresh=True)": "crawl(None, 'job', refresh=True)",
        "pages() with their text": "sum(len(page.text) for page in open_job('job').pages())",
        "pages() with their HTML": "sum(len(page.html) for page in open_job('job').pages())",
        "items()": "sum(map(len, open_job('job').items()))",
        "urls()": "sum(map(len, open_job('job').urls()))",
        "counts()": "open_job('job').counts()",
        "history()": f"open_job('job').history({seed + '/../999'!r}).path",
        "search(), building the index": "open_job('job').search('page')",
        "search()": "open_job('job').search('more page')",
        "export() with two fields": "open_job('job').export('f.csv', fields={'name': 'h1', 'link': 'a::attr(href)'})",
    }
    return {name: [sys.executable, "-c", f"from sitecrawler import *; {call}"] for name, call in calls.items()}


def tables(seed, folder):
    fields = {"field.title": "h3", "field.link": "a::attr(href)", "field.text": "p"}
    return {
        "crawl": runs.ours(seed, folder),
        "export with selectors": on_job("export", "-O", "given.csv", each=".card", **fields),
        "export without rows": on_job("export", "-O", "urls.csv", each="", **dict.fromkeys(fields, "")),
        "export each=auto": on_job("export", "-O", "auto.csv", each="auto"),
    }


def mirror(seed, folder):
    """Each page has a picture of its own, so there are twice as many files as pages."""
    return {
        "crawl with mirror=true": runs.ours(seed, folder, mirror="true"),
        "refresh of the mirror": runs.ours(None, folder, refresh="true"),
    }


def main(words):
    for pages in [int(word) for word in words if word.isdecimal()] or (10_000, 100_000):
        for steps in [globals()[word] for word in words if not word.isdecimal()] or (command, python):
            shape = {"cards": steps is tables, "art": steps is mirror}
            with made_up(pages=pages, sitemap=True, **shape) as (origin,), runs.scratch() as folder:
                for name, step in steps(origin + "/p/0", folder).items():
                    seconds, megabytes = runs.seconds_and_memory(step, folder)
                    print(f"{pages:,} pages, {name}: {seconds:.2f} s, {megabytes} MB", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
