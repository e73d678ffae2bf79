"""Servers that do what the specifications allow, proxies that fail, and parsers with bugs."""

import gzip
import json
import re

from tests.support.databases import free_port
from tests.support.web import Answer, words

HOME, CDN = "http://site.test", "http://cdn.test"


def listing(root, *urls):
    return f"<{root}>" + "".join(f"<x><loc>{url}</loc></x>" for url in urls) + f"</{root}>"


def test_robots_txt_and_sitemaps_may_be_on_any_public_host(site, outside, job):
    named = [f"{CDN}/index.xml", f"{HOME}/moved.xml", site.url("/inward.xml"), f"{HOME}/cut.gz"]
    rules = "User-agent: sitecrawler/9\rDisallow: /closed\r" + "".join(f"Sitemap: {url}\r" for url in named)
    outside.answers |= {
        f"{HOME}/robots.txt": lambda asked: (
            Answer("", 500) if "Authorization" in asked.headers else Answer("", 301, headers={"Location": f"{CDN}/r"})
        ),
        f"{CDN}/r": Answer(rules, media="text/plain"),
        f"{CDN}/index.xml": Answer(listing("sitemapindex", f"{CDN}/part.xml", "http://third.test/part.xml")),
        f"{CDN}/part.xml": Answer(listing("urlset", f"{HOME}/a", f"{HOME}/closed", f"{CDN}/page")),
        f"{CDN}/moved.xml": Answer(listing("urlset", f"{HOME}/b")),
        f"{HOME}/cut.gz": Answer(gzip.compress(listing("urlset", f"{HOME}/c", words(1)).encode())[:-40]),
    }
    outside.redirect(f"{HOME}/moved.xml", f"{CDN}/moved.xml")
    outside.pages(*(HOME + path for path in ("/", "/a", "/b", "/c")))

    job.start("http://ann:secret@site.test/", render="never").ends(saying=[f"{HOME}/cut.gz is cut short"])

    assert job.saved == [HOME + path for path in ("/", "/a", "/b", "/c")]
    offsite = dict.fromkeys([f"{CDN}/page", "http://third.test/part.xml", site.url("/inward.xml")], "offsite")
    assert job.skipped == {f"{HOME}/closed": "robots"} | offsite
    assert [asked.target for asked in outside.log if CDN in asked.target and "Authorization" in asked.headers] == []

    registry = f"RDAP_SERVER={outside.origin}"
    found = json.loads(job.command("survey", HOME, "--json", "-s", registry).ends())
    assert found["robots"]["disallowed"] == ["/closed"]
    errors = [file.get("error") for file in found["sitemaps"]["files"]]
    assert errors == [None, None, "private address", "cut short or damaged"]
    assert site.log == []


def test_a_written_sitemap_has_one_origin_and_only_the_characters_of_a_uri(site, outside, job):
    site.hub("/a|b", "/list?tag[]=1&near={2}&off=5%")
    site.otherwise = lambda asked: asked.target.startswith(("/a", "/list")) and Answer(words(asked.target))
    outside.page(f"{HOME}/", ["/1", "/2", "/3"])
    outside.pages(f"{HOME}/1", f"{HOME}/2", f"{HOME}/3")
    (job.place / "seeds.txt").write_text(f"{site.url()}\n{HOME}/\n")

    assert "map-http_site.test.xml" in job.crawl(None, "-O", "map.xml:sitemap", feed=(), seeds="seeds.txt")

    assert {path.name: re.findall("<loc>(.*?)</loc>", path.read_text()) for path in job.place.glob("*.xml")} == {
        "map.xml": site.urls("/", "/a%7Cb", "/list?tag%5B%5D=1&amp;near=%7B2%7D&amp;off=5%25"),
        "map-http_site.test.xml": [HOME + path for path in ("/", "/1", "/2", "/3")],
    }


def test_a_link_is_broken_only_if_its_own_host_is_at_fault(site, outside, job):
    outside.answers |= {
        "http://hangs.test/": lambda asked: Answer(wait=5 * (asked.method == "HEAD")),
        "http://two.test/": Answer("", 505),
        "http://walled.test/": Answer("", 407),
        "gone.test:443": Answer("", 502),
    }
    site.hub("http://hangs.test/", "http://two.test/", "http://walled.test/", "https://gone.test/")

    def fates():
        rows = [row for row in job.table() if row["url"] != site.url()]
        return {row["url"].split("/")[2]: (row["outcome"], "could not be checked" in row["error"]) for row in rows}

    working, dead = job.environment, f"http://127.0.0.1:{free_port()}"
    job.environment = working | {"http_proxy": dead, "https_proxy": dead}
    job.start(site.url(), check="external", RETRY_TIMES=0).ends(saying=["could not be checked (proxy failed"])
    assert list(fates().values()) == [("checked", True)] * 4

    job.environment = working
    job.crawl(DOWNLOAD_TIMEOUT=2, RETRY_TIMES=0)
    assert fates() == {
        "hangs.test": ("checked", False),
        "two.test": ("checked", True),
        "walled.test": ("checked", True),
        "gone.test": ("failed", False),
    }


def test_a_server_that_cannot_do_it_is_not_waited_for(site, job):
    site.otherwise = lambda asked: Answer("", 505)

    job.start(site.url()).ends(1, saying=["HTTP 505", "speaks only HTTP/1.1"])

    assert [asked.target for asked in site.log] == ["/robots.txt"]


def test_depth_0_is_the_seed_alone_and_the_last_limit_given_holds(site, job):
    chain = ["/", "/1", "/2", "/3"]
    for place, target in enumerate(chain):
        site.page(target, chain[place + 1 : place + 2])
    steps = [(["--depth", 0], 1), ([], 1), (["-s", "DEPTH_LIMIT=1"], 2), (["--depth", 2], 3), (["--depth="], 4)]

    for options, count in steps:
        job.command(site.url(), "--job", "job", *options).ends()
        assert site.requested == chain[:count]


def test_a_parser_s_exception_costs_its_page_in_a_crawl_and_in_an_export(site, job):
    site.page("/bug", body="<p>Trips the parser</p>")
    site.hub("/bug", "/fine")
    bug = """
from sitecrawler.extract import page
def decode_body(body, encoding, sound=page.decode_body):
    return {}[body] if b"Trips" in body else sound(body, encoding)
page.decode_body = decode_body
"""
    module, warning = job.place / "sitecustomize.py", f"Could not read {site.url('/bug')}: the parser failed: KeyError"
    module.write_text(bug)
    job.start(site.url()).ends(saying=[warning])
    assert job.saved == site.urls("/", "/fine")

    module.write_text("")
    job.crawl()
    assert job.saved == site.urls("/", "/bug", "/fine")

    module.write_text(bug)
    job.command("export", job.folder, "--text", "markdown", "-O", "book.md").ends(saying=[warning])
    assert words("/fine") in (job.place / "book.md").read_text("utf-8")
