"""`check=`, as a site's owner uses it. The site and its partners are public names behind the `outside` proxy."""

import time
from collections import defaultdict
from itertools import pairwise

from tests.support.web import HANG_UP, Answer, words

HOME = "http://site.test"


def methods_by_url(*sites):
    asked = defaultdict(list)
    for request in (request for site in sites for request in site.log):
        if not request.target.endswith(("/robots.txt", "/sitemap.xml")):
            asked[request.target].append(request.method)
    return asked


def fates(job):
    return {row["url"]: (row["outcome"], row["status"]) for row in job.table()}


def test_each_link_is_asked_for_once_and_judged_by_how_it_ends(outside, job):
    answers = {
        "http://partner.test/fine": Answer('<a href="/further">More</a>'),
        "http://partner.test/gone": Answer("", 404),
        "http://partner.test/no-head": lambda asked: Answer("", 405 if asked.method == "HEAD" else 200),
        "http://partner.test/lying-head": lambda asked: Answer("", 404 if asked.method == "HEAD" else 200),
        "http://partner.test/rude-head": lambda asked: HANG_UP if asked.method == "HEAD" else Answer(),
        "http://partner.test/moved": Answer("", 301, headers={"Location": "http://new.test/home"}),
        "http://partner.test/moved-and-gone": Answer("", 302, headers={"Location": "http://new.test/gone"}),
        "http://partner.test/back": Answer("", 302, headers={"Location": f"{HOME}/a"}),
        "http://forbids.test/": Answer("", 403),
        "http://limits.test/": Answer("", 429),
        "http://cookies.test/": Answer("", 302, headers={"Location": "/", "Set-Cookie": "seen=1"}),
        "http://network.test/": Answer("", 999),
        f"{HOME}/prices.pdf": Answer("%PDF", media="application/pdf"),
        f"{HOME}/lost.pdf": Answer("", 404),
    }
    assets = '<img src="/logo.png"><script src="http://cdn.test/lost.js"></script>'
    outside.answers |= answers | {"http://new.test/home": Answer(), f"{HOME}/logo.png": Answer(media="image/png")}
    for page in ("/", "/a", "/b"):
        outside.page(HOME + page, ["/a", "/b", *answers], body=f"<p>{words(page)}</p>{assets}")

    job.crawl(f"{HOME}/", check="all", render="never")

    assert fates(job) == {
        **{HOME + page: ("saved", "200") for page in ("/", "/a", "/b")},
        **{
            f"http://partner.test/{name}": ("checked", "200") for name in ("fine", "no-head", "lying-head", "rude-head")
        },
        "http://partner.test/gone": ("failed", "404"),
        "http://partner.test/moved": ("redirect", "301"),
        "http://new.test/home": ("checked", "200"),
        "http://partner.test/moved-and-gone": ("redirect", "302"),
        "http://new.test/gone": ("failed", "404"),
        "http://partner.test/back": ("redirect", "302"),
        "http://forbids.test/": ("checked", "403"),
        "http://limits.test/": ("checked", "429"),
        "http://cookies.test/": ("checked", "302"),
        "http://network.test/": ("checked", "999"),
        f"{HOME}/prices.pdf": ("checked", "200"),
        f"{HOME}/lost.pdf": ("failed", "404"),
        f"{HOME}/logo.png": ("checked", "200"),
        "http://cdn.test/lost.js": ("failed", "404"),
    }
    refused = [row["url"] for row in job.table() if row["error"].startswith("could not be checked")]
    assert sorted(refused) == [f"http://{name}.test/" for name in ("cookies", "forbids", "limits", "network")]
    asked = methods_by_url(outside)
    assert asked["http://partner.test/fine"] == asked[f"{HOME}/logo.png"] == ["HEAD"]
    assert asked["http://partner.test/no-head"] == ["HEAD", "GET"]
    assert asked.keys() == fates(job).keys()
    del asked["http://partner.test/rude-head"]  # a hang-up on a reused connection is tried again on a new one
    assert {url: methods for url, methods in asked.items() if len(methods) > len(set(methods))} == {}


def test_checks_are_added_to_a_finished_job_without_its_secrets(site, outside, job):
    links = ["/prices.pdf", "/moved.pdf", "http://partner.test/first", "http://partner.test/second"]
    site.page("/", links, body='<img src="http://cdn.test/logo.png">', headers={"Set-Cookie": "session=secret"})
    site.answers["/prices.pdf"] = Answer("%PDF", media="application/pdf")
    site.redirect("/moved.pdf", "http://cdn.test/moved.pdf")
    outside.otherwise = lambda asked: Answer(headers={"Set-Cookie": "visitor=secret"})
    seed = site.url().replace("://", "://owner:secret@")
    job.crawl(seed, render="never")
    assert outside.log == [] and site.requested == ["/"]

    job.crawl(seed, check="all", CONCURRENT_REQUESTS_PER_DOMAIN=1)

    assert sorted(site.requested) == ["/", "/moved.pdf", "/prices.pdf"]
    assert [url for url, (outcome, _) in fates(job).items() if outcome not in ("checked", "redirect")] == [site.url()]
    assert len(outside.requested) == 4
    assert [asked.target for asked in outside.log if {"Cookie", "Authorization"} & set(asked.headers)] == []

    before = len(site.requested), len(outside.requested)
    job.crawl(seed)
    assert (len(site.requested), len(outside.requested)) == before


def test_a_public_page_cannot_have_a_private_address_checked(site, outside, job):
    site.otherwise = lambda asked: Answer()
    outside.redirect("http://partner.test/inward", site.url("/by-redirect"))
    outside.redirect(f"{HOME}/inward.pdf", site.url("/by-file"))
    links = [site.url("/by-link"), site.url("/a.pdf"), "http://partner.test/inward", "/inward.pdf"]
    outside.page(f"{HOME}/", links, body=f'<img src="{site.url("/by-image")}">')

    job.crawl(f"{HOME}/", check="all", render="never")

    assert site.log == []
    assert sorted(job.skipped) == site.urls("/by-link", "/a.pdf", "/by-image", "/by-redirect", "/by-file")


def test_no_body_is_read_and_each_host_is_asked_politely(site, outside, job):
    def endless():
        while True:
            yield bytes(2**16)
            time.sleep(0.001)

    site.answers["/disc.iso"] = lambda asked: Answer("", 405) if asked.method == "HEAD" else Answer(endless)
    partner = [f"http://partner.test/{number}" for number in range(4)]
    busy = [f"http://busy.test/{number}" for number in range(6)]
    site.hub("/disc.iso", *partner, "http://partner.test/private/page", "http://denied.test/", *busy)
    outside.answers |= dict.fromkeys(busy, Answer("", 429, headers={"Retry-After": "600"}))
    outside.answers["http://partner.test/robots.txt"] = Answer("User-agent: *\nDisallow: /private", media="text/plain")
    outside.answers |= dict.fromkeys(partner, Answer(wait=0.1))

    job.crawl(site.url(), check="external,files", deny="denied", CONCURRENT_REQUESTS_PER_DOMAIN=1)

    assert fates(job)[site.url("/disc.iso")] == ("checked", "200")
    assert sorted(outside.requested) == [busy[0], *partner]
    assert all(job[url]["error"].startswith("could not be checked") for url in busy)
    assert job.skipped == {"http://partner.test/private/page": "robots", "http://denied.test/": "filtered"}
    times = sorted(outside.last(url).at for url in partner)
    assert all(later - earlier >= 0.09 for earlier, later in pairwise(times))  # each waited for the last answer
