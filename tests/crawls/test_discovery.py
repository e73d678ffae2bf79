"""Sitemaps, ID walks and traps."""

import calendar
import gzip
import itertools
import random
import signal
from string import ascii_letters, digits
from urllib.parse import parse_qsl, urlencode

import pytest

from tests.support.web import Answer, markup, words


def url_set(*urls):
    return "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in urls) + "</urlset>"


def test_pages_that_only_a_sitemap_lists_come_last_and_have_no_depth(site, job):
    linked = site.tree(30, wait=0.01)
    site.robots(f"Sitemap: {site.url('/maps')}")
    site.answers["/maps"] = Answer("<sitemapindex><sitemap><loc>/one.gz</loc></sitemap></sitemapindex>")
    site.answers["/one.gz"] = Answer(gzip.compress(url_set("/lonely", "/n/29").encode()), media="image/png")
    site.answers["/sitemap.xml"] = Answer(f"\ufeff{site.url('/plain')}\r\n", media="text/plain")
    site.page("/lonely", ["/behind"])
    site.pages("/plain", "/behind")

    job.crawl(site.url())

    job.holds_exactly(site, [*linked, "/lonely", "/plain", "/behind"])
    assert {row["url"] for row in job.table() if not row["depth"]} == set(site.urls("/lonely", "/plain", "/behind"))
    assert site.requested.index("/lonely") > site.requested.index("/n/2")


def test_sitemaps_are_off_under_a_depth_limit_until_asked_for(site, job):
    site.pages("/", "/lonely")
    site.answers["/sitemap.xml"] = Answer(url_set("/lonely"), media="text/xml")

    job.crawl(site.url(), DEPTH_LIMIT=3)
    assert job.saved == [site.url()]

    job.crawl(sitemap="on")
    assert job.saved == site.urls("/", "/lonely")


def test_a_full_sitemap_as_the_seed_is_queued_whole(site, job):
    site.answers["/all.xml"] = Answer(url_set(*(f"/{number}" for number in range(50_000))), media="application/xml")
    site.otherwise = lambda asked: asked.target[1:].isdigit() and Answer(markup(words(asked.target)))

    job.crawl(site.url("/all.xml"), follow=False, CLOSESPIDER_ITEMCOUNT=5)

    assert job.saved
    assert sorted(job.saved + job.listed("pending.txt")) == site.urls(*(f"/{number}" for number in range(50_000)))


def test_a_closed_padded_range_is_walked_across_any_gap(site, job):
    site.pages("/item/001", "/item/002", "/item/299", "/item/301")
    site.robots("User-agent: *\nDisallow: /item/04")

    job.crawl(site.url("/item/{001..300}"))

    assert job.saved == site.urls("/item/001", "/item/002", "/item/299")
    assert sorted(site.requested) == [f"/item/{number:03}" for number in range(1, 301) if number // 10 != 4]


def test_an_open_walk_is_exact_across_a_kill_and_goes_on_with_more_misses(site, job):
    hits = [number for number in range(1, 90) if number % 10 not in (4, 5, 6)]
    for number in [*hits, 94]:
        site.page(f"/v/-{number}", ["/elsewhere"], wait=0.02)

    job.start(site.url("/v/-{1..}"), max_misses=4).when(lambda: len(site.requested) > 40).kill()
    job.crawl()

    assert job.saved == site.urls(*(f"/v/-{number}" for number in hits))
    assert set(site.requested) == {f"/v/-{number}" for number in range(1, 94)}

    job.crawl(max_misses=5)
    assert site.url("/v/-94") in job.saved


@pytest.mark.parametrize(
    ("missing", "plainly"),
    [
        (lambda asked: Answer(markup("<h1>Page not found</h1>")), True),
        (lambda asked: Answer(markup(words("try our other products"))), False),
        (lambda asked: Answer(markup(f"Sorry, we have nothing under {asked.target[3:]}.")), False),
        (lambda asked: Answer("", 302, headers={"Location": "/"}), True),
        (lambda asked: Answer("", 302, headers={"Location": f"/oops?id={asked.target[3:]}"}), False),
    ],
    ids=["says-so", "same-page", "echoes-the-id", "redirects-home", "redirects-to-an-error-page"],
)
def test_a_site_that_answers_every_id_still_ends_the_walk(site, job, missing, plainly):
    real = [f"/v/{number}" for number in range(1, 13)]
    site.pages("/", *real)
    site.otherwise = lambda asked: missing if "/v/" in asked.target else Answer(markup("Try again"))

    job.crawl(site.url("/v/{1..}"))

    assert set(site.urls(*real)) <= set(job.saved)
    # Unless it is plainly missing, whichever of 13 to 17 answers first looks like a real page.
    last_hits = [12] if plainly else range(13, 18)
    asked = sorted({int(target[3:]) for target in site.requested if "/v/" in target})
    assert asked in [list(range(1, last_hit + 6)) for last_hit in last_hits]


def test_ids_that_redirect_to_their_pages_or_only_mention_an_error_are_hits(site, job):
    for number in range(1, 21):
        site.redirect(f"/v/{number}", slug := "/" + words(number, 1))
        site.page(slug, title="File not found on start-up")

    job.crawl(site.url("/v/{1..}"))

    assert len(job.saved) == 20


def test_an_outage_is_not_a_miss(site, job):
    real = [f"/v/{number}" for number in range(1, 31)]
    site.pages(*real)
    site.override = lambda asked: len(site.log) > 12 and asked.at < site.log[12].at + 4 and Answer("", 503)

    job.crawl(site.url("/v/{1..}"))

    assert job.saved == site.urls(*real)


def month_page(asked):
    year, month = divmod(int(asked.target.rpartition("=")[2]), 12)
    grid = calendar.HTMLCalendar().formatmonth(year, month + 1)
    number = year * 12 + month
    footer = f"<p>Generated in {random.random():.3f} s at 12:{random.randrange(60):02}</p>"
    footer += f"<p>Request {''.join(random.choices(ascii_letters + digits, k=32))}</p>"
    return Answer(markup(grid + footer, [f"?month={number - 1}", f"?month={number + 1}"]))


def filtered_list(asked):
    chosen = dict(parse_qsl(asked.target.partition("?")[2]))
    options = itertools.product(["colour", "size", "brand", "sort", "shop", "age"], "abcde")
    products = sorted(range(20), key=lambda number: hash((number, asked.target)))[:12]
    body = f"<h1>Showing {' '.join(chosen.values())}</h1>" + "".join(f"<p>{words(n, 5)}</p>" for n in products)
    return Answer(markup(body, ["?" + urlencode(sorted((chosen | {name: value}).items())) for name, value in options]))


@pytest.mark.parametrize(
    ("start", "generate"),
    [
        ("/t/cal?month=24300", month_page),
        ("/t/shop", filtered_list),
        ("/t/", lambda asked: Answer(markup(words(asked.target), ["again/"]))),
        ("/t/", lambda asked: Answer(markup(words("same"), ["left/", "right/", "up/"]))),
        ("/t/?a=1", lambda asked: Answer(markup(words("same"), [f"{asked.target}&p{len(asked.target)}=1"]))),
    ],
    ids=["calendar", "filters", "repeating-path", "branching-path", "growing-query"],
)
def test_endless_url_spaces_are_cut(site, job, start, generate):
    site.otherwise = lambda asked: asked.target.startswith("/t/") and generate
    site.page("/", [start, "/real"])
    site.page("/real")

    output = job.crawl(site.url())

    assert site.url("/real") in job.saved
    assert len(site.requested) < 800
    assert job.skipped and set(job.skipped.values()) <= {"trap", "variant"}
    assert "traps=off" in output


def test_traps_off_takes_up_the_cut_links(site, job):
    site.otherwise = lambda asked: "month=" in asked.target and month_page
    site.page("/", ["/cal?month=24300"])
    job.crawl(site.url())
    cut, asked = set(job.skipped), len(site.requested)

    job.start(traps="off").when(lambda: len(site.requested) > asked + 100).signal(signal.SIGINT).ends(130)

    assert cut and cut <= set(job.saved)


@pytest.mark.parametrize(
    "body",
    [
        words,
        lambda n: "<table>" + f"<tr><td>{n * 7 % 31}<td>{n * 13 % 29}<td>{n * n}.5" * 2 + "</table>",
        lambda n: f'<h1>Photo {n}</h1><img src="/img/{n}.jpg">',
        lambda n: f'<h1>Page {n}</h1><a href="/item/{n}">details</a>',
    ],
    ids=["chapters", "numbers", "pictures", "pagination"],
)
def test_a_long_chain_of_real_content_is_crawled_whole(site, job, body):
    for number in range(200):
        site.page(f"/read?page={number}", [f"?page={number + 1}"] if number < 199 else [], body=body(number))
        site.page(f"/item/{number}")

    job.crawl(site.url("/read?page=0"))

    assert set(site.urls(*(f"/read?page={number}" for number in range(200)))) <= set(job.saved)
    assert job.skipped == {}


def test_an_untranslated_copy_of_a_site_is_no_trap(site, job):
    names = [words(number, 1) + ".html" for number in range(100)]
    for language in ("en", "da"):
        for name, following in itertools.pairwise([*names, "/docs/2.4/da/" + names[0]]):
            site.page(f"/docs/2.4/{language}/{name}", [following], body=words(name))

    job.crawl(site.url("/docs/2.4/en/" + names[0]))

    assert len(job.saved) == 200
