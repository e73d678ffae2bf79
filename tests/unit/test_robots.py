"""Fetching and reading robots.txt, and the directives of meta tags and headers."""

import asyncio
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from protego import Protego
from scrapy.http import Response

from sitecrawler.net.robotsfile import fetch_robots
from sitecrawler.urls.robots import MAX_BYTES, Robots, forbids_indexing

ORIGIN = "http://a.test"
RULES = "User-agent: *\nDisallow: /closed"


def allows(text, path="/closed", agent="sitecrawler/0.2 (+https://example.com)"):
    return Robots(text.encode(), agent).allows(ORIGIN + path)


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
@pytest.mark.parametrize(
    ("lines", "binds"),
    [
        (["User-agent: sitecrawler/1.0"], True),
        (["User-agent: SiteCrawler (+https://example.com) # us"], True),
        (["User-agent: *sitecrawler*"], True),
        (["useragent sitecrawler", "", "Sitemap: /map", "User-agent: other"], True),
        (["User-agent: sitecrawler", "Allow: /open", "User-agent: sitecrawler/2"], True),
        (["User-agent: sitecrawler-images"], False),
        (["User-agent: sitecrawler", "Disallow:", "User-agent: *"], False),
        (["User-agent: *", "Crawl-delay: 1", "User-agent: other"], False),
    ],
)
def test_the_groups_that_name_the_crawler_bind_it(lines, binds, end):
    assert allows(end.join(["User-agent: first", "Allow: /", *lines, "Disallow: /closed"])) is not binds


def test_a_group_for_some_other_mozilla_does_not_bind_a_browser_s_name():
    assert allows("User-agent: Mozilla/4.0 (compatible; Grabber)\nDisallow: /", agent="Mozilla/5.0 (X11) Firefox/140")


def test_a_rule_that_the_size_limit_cuts_in_two_is_left_out():
    start = "User-agent: *\nDisallow: /first\n#".ljust(MAX_BYTES - len("\nDisallow: /"))
    assert [allows(start + "\nDisallow: /late", path) for path in ("/first", "/open")] == [False, True]


PIECES = ["a", "b", "/", "%61", "%2F", "%2f", "=", "%3D", ".", "index.html"]
paths = st.lists(st.sampled_from([*PIECES, "?", "*"]), max_size=4).map(lambda pieces: "/x" + "".join(pieces))
patterns = st.lists(st.sampled_from([*PIECES, "*"]), max_size=3).map(lambda pieces: "/x" + "".join(pieces))
rules = st.tuples(st.sampled_from(["Allow: ", "Disallow: ", "disalow "]), patterns, st.sampled_from(["", "$"]))


@given(st.lists(rules.map("".join), max_size=6), st.lists(paths, min_size=5, max_size=5))
def test_paths_are_matched_as_scrapy_s_parser_matches_them(lines, some_paths):
    text = "\n".join(["User-agent: *", *lines])
    for path in some_paths:
        assert allows(text, path) is Protego.parse(text).can_fetch(ORIGIN + path, "*")


def test_rules_take_about_the_memory_of_their_file():
    body = ("User-agent: *\n" + "".join(f"Disallow: /folder{number}/*\n" for number in range(1000))).encode()
    tracemalloc.start()
    kept = [Robots(body, "sitecrawler") for _ in range(10)]
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert size < len(kept) * len(body) * 1.5


def server(answers):
    async def get(url, found_on):
        status, value = answers[url] if isinstance(answers, dict) else answers
        headers = {"Location": value, "Content-Type": "text/html" if "<" in value else "text/plain"}
        return Response(url, status=status, headers=headers, body=value.encode())

    return get


@pytest.mark.parametrize(("hops", "body"), [(5, RULES.encode()), (6, None)])
def test_five_redirects_are_followed_to_any_host_and_name(hops, body):
    urls = [ORIGIN + "/robots.txt", *(f"http://cdn{number}.test/rules" for number in range(hops))]
    answers = {url: (301, urls[place + 1]) for place, url in enumerate(urls[:-1])} | {urls[-1]: (200, RULES)}
    assert asyncio.run(fetch_robots(ORIGIN, server(answers))) == (body, None, None)


@pytest.mark.parametrize(
    ("member", "visitor", "expected"),
    [
        (500, (200, RULES), RULES.encode()),
        (500, (401, ""), None),
        (503, (200, RULES), RULES.encode()),
        (503, (404, ""), None),
        (404, (200, RULES), None),
        (500, (500, ""), 500),
        (502, (401, ""), 502),
        (503, (200, "<form>"), 503),
        (501, (501, ""), 501),
    ],
)
def test_a_file_that_fails_for_a_member_is_asked_for_as_a_visitor(member, visitor, expected):
    file = asyncio.run(fetch_robots(ORIGIN, server((member, "")), get_anonymously=server(visitor)))
    assert (file.error.status if file.error else file.body) == expected


@pytest.mark.parametrize(
    ("values", "forbids"),
    [
        (["none"], True),
        (["nofollow NOINDEX"], True),
        (["index", "googlebot: noindex"], True),
        (["otherbot: nofollow", "noindex"], True),
        (["otherbot: nofollow, googlebot: nofollow, noindex"], True),
        (["max-snippet:-1, noindex"], True),
        (["noindex max-image-preview:large"], True),
        (["unavailable_after: Fri, 25 Jun 2038 15:00:00 GMT, noindex"], True),
        (["otherbot: nofollow, noindex"], False),
        (["otherbot: max-snippet: 20, none"], False),
        (["index, nofollow, max-image-preview: none", ""], False),
        (["noimageindex, max-image-preview:none"], False),
    ],
)
def test_directives_that_forbid_indexing(values, forbids):
    assert forbids_indexing(values) is forbids
