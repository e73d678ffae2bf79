import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.config.options import parse_options
from sitecrawler.config.seeds import parse_seed
from sitecrawler.errors import ArgumentError
from sitecrawler.urls.addresses import may_follow
from sitecrawler.urls.filenames import text_file_name
from sitecrawler.urls.kinds import Distance, Kind
from sitecrawler.urls.parts import normalise, referer_header, resolve, url_key
from sitecrawler.urls.scope import Scope

BASE = "https://site.test/dir/page?q=1"
PIECES = [
    *"/ / . .. a A index .txt con ? = & % %2F %41 %2e _ ~ # #/ : * 中 é É e\u0301 ß ss ſ K".split(" "),
    " ",
    "长" * 70,
]
targets = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)
urls = st.builds(
    resolve,
    st.builds(
        "{}://{}/{}".format,
        st.sampled_from(["http", "https"]),
        st.sampled_from(["a.test", "a.test:81", "a.test_81", "con.test"]),
        targets,
    ),
)


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("..\\up\t.html ", "https://site.test/up.html"),
        ("?page=2#top", "https://site.test/dir/page?page=2"),
        ("//User:pw@BÜCHER.test:443", "https://xn--bcher-kva.test/"),
        ("/@name", "https://site.test/@name"),
        ("#/route", "https://site.test/dir/page?q=1#/route"),
        ("#!/", BASE),
        ("javascript:go()", None),
        ("http://[", None),
    ],
)
def test_links_resolve_as_in_a_browser(href, expected):
    assert resolve(href, BASE) == expected


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("/?b=2&a=1", "/?a=1&b=2&utm_source=x&fbclid=y", True),
        ("/%7e%e4%b8%ad?", "/~%E4%B8%AD", True),
        ("/a;jsessionid=ABC?sid=0123456789abcdef0123456789abcdef", "/a", True),
        ("/a?CFID=71&CFTOKEN=5521", "/a", True),
        ("/a?spm=a2c4g.11186623.0.i3", "/a", True),
        ("/(S(lit3py55t21z5v55vlm25s55))/a", "/a", True),
        ("/?cfid=1", "/?cfid=2", False),
        ("/?spm=18", "/?spm=24", False),
        ("/?utm_zone=32", "/?utm_zone=33", False),
        ("/a;sid=1", "/a;sid=2", False),
        ("/math/(f(x))/", "/math/(g(x))/", False),
        ("/?sid=20040511093015123", "/?sid=20040512093015123", False),
        ("/?sid=507f1f77bcf86cd799439011", "/?sid=507f1f77bcf86cd799439012", False),
        ("/?session=2017-2018-regular-session", "/?session=2019-2020-regular-session", False),
        ("/#/?page=2", "/#/?page=3", False),
        ("/#/item?id=1", "/#/item?id=2", False),
        ("/?sid=1", "/?sid=2", False),
        ("/?a=1&a=2", "/?a=2&a=1", False),
        ("/a%2Fb", "/a/b", False),
        ("/a", "/a/", False),
    ],
)
def test_which_urls_name_one_page(one, other, same):
    assert (url_key("http://a.test" + one) == url_key("http://a.test" + other)) is same


@given(st.text())
def test_any_href_resolves_to_nothing_or_to_a_stable_url(href):
    url = resolve(href, BASE, "gb18030")
    assert url is None or (url.isascii() and resolve(url) == url and normalise(url).startswith("http"))


@given(st.lists(urls, min_size=2, max_size=40))
def test_file_names_are_legal_everywhere_and_distinct(some):
    names = {url_key(url): text_file_name(url, url_key(url), ".txt") for url in some}
    folded = {unicodedata.normalize("NFD", name).upper().casefold() for name in names.values()}
    assert len(folded) == len(names)
    for name in names.values():
        *folders, leaf = name.split("/")
        assert len(name) <= 180 and not any(folder.lower().endswith(".txt") for folder in folders)
        for part in [*folders, leaf]:
            assert 0 < len(part.encode()) <= 255
            assert not re.search(r'[<>:"\\|?*\x00-\x1f]|[. ]$|^(con|nul|aux)(\.|$)', part, re.I)


def test_plain_urls_get_plain_names():
    url = "https://site.test/%E6%96%B0%E9%97%BB/a.html"
    assert text_file_name(url, url_key(url), ".md") == "pages/site.test/新闻/a.html.md"


@pytest.mark.parametrize(
    ("scope", "url", "depth", "reason"),
    [
        ("host", "http://site.test/x", 1, None),
        ("host", "https://site.test:8443/", 1, "offsite"),
        ("host", "https://blog.site.test/", 1, "offsite"),
        ("domain", "https://a.blog.site.test/", 1, None),
        ("domain", "https://website.test/", 1, "offsite"),
        ("path", "https://site.test/docs/a", 1, None),
        ("path", "https://site.test/docs2/", 1, "offsite"),
        ("any", "https://other.test/", 4, "depth"),
        ("host", "https://site.test/x", -3, None),
        ("host", "https://site.test/print", 1, "filtered"),
        ("host", "https://site.test/print", 0, None),
        ("host", "https://site.test/?do=log_out", 1, "action"),
        ("host", "https://site.test/blog/catalogoutline", 1, None),
        ("host", "https://site.test/a/b/a/b/a/b/a/b/a/", 1, "trap"),
        ("host", "https://site.test/tile/0/0/0/0/0/0/", 1, None),
    ],
)
def test_scope(scope, url, depth, reason):
    options = parse_options({"scope": scope, "deny": "print"}, depth_limit=3)
    limits = Scope(options, length_limit=100, logged_in=True)
    limits.add_seed("https://www.site.test/docs/index.html")
    assert limits.admit(url, Distance(depth < 0, abs(depth)), Kind.PAGE, 0).skip == reason


@pytest.mark.parametrize(
    ("typed", "url", "login"),
    [
        (" 'Example.com' ", "https://example.com/", None),
        ("localhost:8000/a", "https://localhost:8000/a", None),
        ("http://me:p%40ss@a.test/{08..10}", "http://a.test/08", ("me", "p@ss")),
        ("例子.测试/页?id={1..}", "https://xn--fsqu00a.xn--0zwm56d/%E9%A1%B5?id=1", None),
    ],
)
def test_seeds_as_users_type_them(typed, url, login):
    seed = parse_seed(typed)
    assert (seed.url, seed.login) == (url, login)
    assert "@" not in seed.text
    assert parse_seed(seed.text).url == url


@pytest.mark.parametrize(
    "typed", ["ftp://a.test", "/a", "a b", "a.test/{9..1}", "a.test/{a..z}", "a{1..2}.test", "http://me:hush@"]
)
def test_bad_seeds_are_refused_without_their_password(typed):
    with pytest.raises(ArgumentError) as refusal:
        parse_seed(typed)
    assert "hush" not in str(refusal.value)


@given(st.sets(st.integers(1, 40)), st.integers(1, 6), st.randoms())
def test_an_open_walk_asks_for_the_same_ids_in_any_order(hits, max_misses, rng):
    walk = parse_seed("a.test/{1..}").walk
    asked, waiting = set(), set(walk.opening(max_misses))
    while waiting:
        asked.add(number := rng.choice(sorted(waiting)))
        waiting = (waiting | set(walk.after(number, hit=number in hits, max_misses=max_misses))) - asked
    last = next(n for n in range(max_misses, 99) if hits.isdisjoint(range(n - max_misses + 1, n + 1)))
    assert asked == set(range(1, last + 1))


@pytest.mark.parametrize(
    "target",
    [
        "127.0.0.1",
        "10.1.2.3",
        "169.254.169.254",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fd00::1",
        "::ffff:192.168.0.1",
        "64:ff9b::a00:1",
        "localhost",
        "router",
        "a.internal",
    ],
)
def test_only_a_private_page_may_lead_to_a_private_address(target):
    assert not may_follow(["93.184.216.34"], ["93.184.216.35", target])
    assert may_follow(["192.168.0.9"], [target])
    assert may_follow([target], ["93.184.216.34"])


def test_the_referer_tells_other_sites_only_the_origin():
    assert referer_header(BASE, "https://site.test/x") == BASE
    assert referer_header(BASE, "https://other.test/") == "https://site.test/"
    assert referer_header(BASE, "http://site.test/") is None
