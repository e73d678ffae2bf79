"""Which URLs a crawl fetches, and what it says of the others."""

import gzip
import random
from collections import Counter

import pytest

from sitecrawler.columns import COLUMNS
from tests.support.web import Answer, markup, words


def test_each_page_is_fetched_once_and_shallow_pages_come_first(site, job):
    targets = site.tree(150)

    output = job.crawl(site.url())

    job.holds_exactly(site, targets)
    assert Counter(site.requested) == Counter(targets)
    assert tuple(job.table()[0]) == COLUMNS
    depths = [int(job[site.url(target)]["depth"]) for target in site.requested]
    assert sum(depths[:50]) < sum(depths[50:100]) < sum(depths[100:])
    assert output.splitlines()[0] == "Finished: 150 saved, 0 failed"
    assert site.log[0].headers["User-Agent"].startswith("sitecrawler/")
    assert not any("Content-Length" in asked.headers for asked in site.log)


@pytest.mark.parametrize("seed", range(3))
def test_a_depth_limit_is_exact_under_uneven_latency(site, job, seed):
    rng = random.Random(seed)
    targets = ["/", *(f"/{number}" for number in range(120))]
    links = {target: rng.sample(targets, 3) for target in targets}
    for target in targets:
        site.page(target, links[target], wait=rng.choice([0, 0, 0, 0.4]))
    depths, frontier = {"/": 0}, ["/"]
    for here in frontier:
        frontier += [there for there in links[here] if there not in depths]
        depths |= {there: depths[here] + 1 for there in links[here] if there not in depths}

    for limit in (4, 6):
        job.crawl(site.url(), DEPTH_LIMIT=limit, CONCURRENT_REQUESTS_PER_DOMAIN=16)

        assert {row["url"]: int(row["depth"]) for row in job.table()} == {
            site.url(target): depth for target, depth in depths.items() if depth <= limit
        }
        assert job.skipped == {site.url(target): "depth" for target, depth in depths.items() if depth == limit + 1}
    assert max(Counter(site.requested).values()) == 1


def test_urls_are_requested_as_written_and_compared_normalised(site, job):
    site.page("/", ["/q?b=%2f&a=1", "/q?a=1&b=%2F#top", "http://[", "/文章", "/%7Ex", "/~x", "/q?a=1&b=%2f&utm_term=x"])
    site.pages("/q?b=%2f&a=1", "/%E6%96%87%E7%AB%A0", "/%7Ex")

    job.crawl(site.url())

    job.holds_exactly(site, ["/", "/q?b=%2f&a=1", "/%E6%96%87%E7%AB%A0", "/%7Ex"])
    assert job[site.url("/%E6%96%87%E7%AB%A0")]["text_file"].endswith("/文章.txt")
    assert site.last("/%7Ex").headers["Referer"] == site.url()


def test_every_link_that_is_not_fetched_has_its_reason_and_wider_limits_take_it_up(site, make_site, job):
    other, long = make_site(), "/" + "x" * 3000
    site.robots("User-agent: *\nDisallow: /secret")
    site.hub("/ok", "/edit/1", "/%E7%BC%96%E8%BE%91", "/secret", long, other.url(), "mailto:x@site.test")

    job.crawl(site.url(), deny="edit|编辑")

    assert job.skipped == {
        site.url("/edit/1"): "filtered",
        site.url("/%E7%BC%96%E8%BE%91"): "filtered",
        site.url("/secret"): "robots",
        site.url(long): "too_long",
        other.url(): "offsite",
    }
    assert (other.log, sorted(site.requested)) == ([], ["/", "/ok"])

    job.crawl(ROBOTSTXT_OBEY=False)
    assert site.url("/secret") in job.saved

    job.crawl(deny="", ROBOTSTXT_OBEY=False, URLLENGTH_LIMIT=0)

    assert job.skipped == {other.url(): "offsite"}
    assert len(job.saved) == len(site.requested) == 6


@pytest.mark.parametrize("seed", ["/docs/", "/docs"])
def test_scope_path_keeps_to_the_folder_even_through_a_redirect(site, job, seed):
    site.redirect("/docs", "/docs/")
    site.page("/docs/", ["a", "moved", "/docs-old/", "/"])
    site.redirect("/docs/moved", "/shop/")
    site.pages("/docs/a", "/docs-old/", "/shop/", "/")

    job.crawl(site.url(seed), scope="path")

    assert job.saved == site.urls("/docs/", "/docs/a")
    assert job.skipped == dict.fromkeys(site.urls("/docs-old/", "/shop/", "/"), "offsite")


def test_scope_domain_takes_subdomains_and_any_takes_all(outside, job):
    outside.page("http://www.site.test/", ["http://blog.site.test/", "http://website.test/"])
    outside.pages("http://blog.site.test/", "http://website.test/")

    job.crawl("http://www.site.test/", scope="domain")
    assert job.saved == ["http://blog.site.test/", "http://www.site.test/"]

    job.crawl(scope="any", DEPTH_LIMIT=1)
    assert "http://website.test/" in job.saved


def test_a_seed_without_a_scheme_falls_back_to_http_and_stays_there(site, job):
    targets = site.tree(5)

    job.crawl(site.address)
    job.crawl()

    job.holds_exactly(site, targets)
    assert Counter(site.requested) == Counter(targets)


def test_redirects_are_recorded_and_cost_no_depth(site, job):
    site.page("/", ["/old", "/ring-1", "/self", "/endless/0", "/no-target"])
    site.redirect("/old", "/older", 301)
    site.redirect("/older", "/new")
    site.page("/new")
    site.redirect("/ring-1", "/ring-2")
    site.redirect("/ring-2", "/ring-1")
    site.redirect("/self", "/self")
    site.answers["/no-target"] = Answer(status=302)
    site.otherwise = lambda asked: (
        asked.target.startswith("/endless/") and Answer("", 302, headers={"Location": int(asked.target[9:]) + 1})
    )

    job.crawl(site.url(), DEPTH_LIMIT=1)

    assert [job[site.url("/old")][name] for name in ("status", "redirect_to")] == ["301", site.url("/older")]
    assert (job[site.url("/new")]["outcome"], job[site.url("/new")]["depth"]) == ("saved", "1")
    assert job.listed("failed.txt") == site.urls("/ring-1", "/ring-2", "/self", "/endless/20", "/no-target")


@pytest.mark.parametrize("detour", ["/gate", "/set-cookie"])
def test_a_redirect_that_sets_a_cookie_and_comes_back_is_followed(site, job, detour):
    site.redirect("/set-cookie", "/gate", headers={"Set-Cookie": "seen=1"})
    away = Answer("", 302, headers={"Location": detour, "Set-Cookie": "seen=1" if detour == "/gate" else None})
    site.answers["/gate"] = lambda asked: Answer(markup(words("in"))) if "Cookie" in asked.headers else away
    site.hub("/gate")

    job.crawl(site.url())

    assert words("in") in job.text(site.url("/gate"))
    assert job.listed("failed.txt") == []


def test_files_are_listed_but_not_downloaded_and_plain_text_is_a_page(site, job):
    site.answers["/big"] = Answer(lambda: [b"x" * 100_000] * 2000, media="video/mp4")
    site.answers["/notes"] = Answer("a <b> c\r\nd", media="text/plain")
    site.answers["/export"] = Answer("a,b", media="text/plain", headers={"Content-Disposition": "attachment"})
    site.hub("/big", "/notes", "/export", "/a.PDF", "/wiki/File:A.jpg")

    job.crawl(site.url())

    assert [job[site.url(target)]["outcome"] for target in ("/big", "/export", "/a.PDF")] == ["file"] * 3
    assert job.saved == site.urls("/", "/notes", "/wiki/File:A.jpg")
    assert job.text(site.url("/notes")) == "a <b> c\nd\n"
    assert "/a.PDF" not in site.requested
    assert site.bytes_sent < 50_000_000


def test_pages_past_a_limit_fail_alone(site, job):
    site.answers["/stream"] = Answer(lambda: iter(lambda: b"<p>on and on</p>" * 1000, None))
    site.answers["/bomb"] = Answer(gzip.compress(bytes(50_000_000)), headers={"Content-Encoding": "gzip"})
    site.answers["/deep"] = Answer("<div>" * 400_000)
    site.answers["/tags"] = Answer("<b>" * 2_000_001)
    site.answers["/links"] = Answer("".join(f"<a href={number}>" for number in range(200_001)))
    site.hub("/stream", "/bomb", "/deep", "/tags", "/links", "/fine")

    job.crawl(site.url(), DOWNLOAD_MAXSIZE=10_000_000)

    assert {row["url"].removeprefix(site.origin): row["error"] for row in job.table() if row["error"]} == {
        "/stream": "larger than DOWNLOAD_MAXSIZE",
        "/bomb": "larger than DOWNLOAD_MAXSIZE",
        "/deep": "too complex to read in time",
        "/tags": "more than 2,000,000 tags",
        "/links": "more than 200,000 links",
    }
    assert job.saved == site.urls("/", "/fine")


def test_legacy_encodings_read_as_in_a_browser(site, job):
    texts = {
        "gbk": "这家书店每天早上八点开门，晚上十点关门，周末也照常营业。",
        "big5": "這家書店每天早上八點開門，晚上十點關門，週末也照常營業。",
        "shift_jis": "この本屋は毎朝八時に開いて、夜の十時に閉まります。",
        "cp1251": "Этот книжный магазин открывается каждое утро в восемь часов.",
    }
    for codec, text in texts.items():
        site.answers[f"/{codec}"] = Answer(markup(text * 3).encode(codec), media="text/html")
    site.answers["/declared"] = Answer(
        markup("镕", ["/find?q=中"], head="<meta charset=gb2312>").encode("gbk"), media="text/html"
    )
    site.hub("/declared", *(f"/{codec}" for codec in texts))

    job.crawl(site.url())

    assert {codec: job.text(site.url(f"/{codec}")) for codec in texts} == {c: t * 3 + "\n" for c, t in texts.items()}
    assert "镕" in job.text(site.url("/declared"))
    assert "/find?q=%D6%D0" in site.requested


def test_a_copy_is_saved_and_names_its_original(site, job):
    site.page("/", ["/story"])
    site.page("/story", ["/print"], body=words("story"))
    site.page("/print", ["/story"], body=words("story"))

    job.crawl(site.url(), text="none")

    assert [row["duplicate_of"] for row in job.table()] == ["", "", site.url("/story")]
    assert not (job.folder / "pages").exists()
