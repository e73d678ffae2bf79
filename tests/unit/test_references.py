import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.extract.assets import ASSET_KINDS
from sitecrawler.extract.css import CssUrl, split_css
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, pack, read_page
from sitecrawler.extract.references import assets_of, references_of

SITE = "http://site.test"


def stored(text, encoding="utf-8", media_type="text/html"):
    return Source(f"{SITE}/page", pack(text.encode(encoding)), encoding, media_type)


def references(*page, **options):
    found = references_of(stored(*page, **options)).references
    return [(target.removeprefix(SITE), *rest) for target, *rest, _ in found]


def assets(*page, **options):
    return {url.removeprefix(SITE + "/"): kind for url, kind in assets_of(stored(*page, **options)).items()}


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<a href="a#top" rel="nofollow">旧的\n <b>公告</b></a>', [("/a", "旧的 公告", "nofollow", "link")]),
        ('<a href="a">One</a><a href="a">Two</a>', [("/a", "One", "", "link"), ("/a", "Two", "", "link")]),
        ('<a href="a"><img src="i.png" alt="Logo"></a>', [("/a", "Logo", "", "link"), ("/i.png", "Logo", "", "image")]),
        ('<base href="/b/"><map><area href="a" alt="North"></map>', [("/b/a", "North", "", "link")]),
        ('<iframe src="a" title="Map"></iframe>', [("/a", "Map", "", "frame")]),
        ('<link rel="next" href="a"><link rel="canonical" href="b">', [("/a", "", "next", "link")]),
        ('<link rel="Stylesheet" href="a.css">', [("/a.css", "", "Stylesheet", "style")]),
        ('<script src="a.js"></script><script>1</script>', [("/a.js", "", "", "script")]),
        ('<img src="blank.gif" data-src="a.png">', [(url, "", "", "image") for url in ("/blank.gif", "/a.png")]),
        ('<object data="a.svg"></object>', [("/a.svg", "", "", "media")]),
        ('<object data="a.html"></object>', [("/a.html", "", "", "link")]),
        ('<iframe src="a.pdf"></iframe>', [("/a.pdf", "", "", "frame")]),
        ('<img src="a" srcset="a, w_2,h_2/b 2x,c 3x">', [(url, "", "", "image") for url in ("/a", "/w_2,h_2/b", "/c")]),
        ("<p style=\"color: red; background: #fff url('a.png')\">Hi", [("/a.png", "", "", "image")]),
        ('<a href="#top">Top</a><a href="mailto:a@site.test">Mail</a><img src=""><img src="data:,">', []),
    ],
)
def test_references_have_a_target_a_text_and_a_kind(html, expected):
    assert references(html) == expected


def test_a_query_keeps_the_encoding_of_its_page():
    assert references('<a href="?q=中">中</a>', "gb18030") == [("/page?q=%D6%D0", "中", "", "link")]


def test_a_text_file_has_no_references():
    assert references('<a href="a">', media_type="text/plain") == []


@pytest.mark.parametrize(
    "html",
    [
        '<a href="a">A</a><p onclick="location.href=\'b\'"><select><option value="/c"></select><a href="#/route">R</a>',
        '<meta http-equiv="refresh" content="0; url=a"><noscript><a href="b">B</a></noscript>',
        "<script>location.replace('/moved')</script>",
    ],
)
def test_links_are_those_that_the_crawl_follows(html):
    page = read_page(Source(f"{SITE}/page", html.encode(), "utf-8", "text/html"), Extraction())
    assert {SITE + target for target, _, _, kind in references(html) if kind not in ASSET_KINDS} == set(page.links)
    assert page.links


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<video src="a" poster="b"><track src="c"></video>', {"a": "media", "b": "image", "c": "media"}),
        ('<audio><source src="a"></audio><picture><source srcset="b"></picture>', {"a": "media", "b": "image"}),
        ('<embed src="a" type="application/pdf"><iframe src="b.pdf?v=1">', {"a": "media", "b.pdf?v=1": "media"}),
        ('<iframe src="a"></iframe><embed src="b" type="text/html">', {}),
        ('<svg><use href="a.svg#i"/><use href="#j"/><image xlink:href="b"/></svg>', {"a.svg": "image", "b": "image"}),
        ('<body background="a.gif"><p data-bg="url(b)"><p data-bg="dark">', {"a.gif": "image", "b": "image"}),
        ('<link rel="preload" as="font" href="a"><link rel="prefetch" href="b">', {"a": "style"}),
        ('<input type="Image" src="a"><input src="b">', {"a": "image"}),
        ("<style>@import 'a'; p { cursor: url(b) }</style>", {"a": "style", "b": "image"}),
        ('<div><template shadowrootmode="open"><img src="a"></template></div>', {"a": "image"}),
        ('<img src="{{photo}}"><img src="count" width="1" height="1"><template><img src="b"></template>', {}),
    ],
)
def test_a_page_s_assets(html, expected):
    assert assets(html) == expected


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ('@import url(a) print; @IMPORT "b" supports(content: "c");', {"a": "style", "b": "style"}),
        ("@font-face { src: local('x'), URL( 'a?#iefix' ) format('eot') }", {"a?": "style"}),
        ('@media print { a:hover { background: image-set("a" 1x, url(b) 2x) } }', {"a": "image", "b": "image"}),
        (r"p { *background: url(a\)b); --x: url(c", {"a)b": "image", "c": "image"}),
        ('/* url(a) */ p { content: "url(b)"; fill: url(#c); mask: url(data:,d); background: url() }', {}),
        ("@namespace url(http://www.w3.org/1999/xhtml); @supports (mask: url(a)) { p { color: red } }", {}),
    ],
)
def test_a_style_sheet_s_assets(css, expected):
    assert assets(css, media_type="text/css") == expected


def test_a_style_sheet_is_read_in_its_own_encoding_or_else_in_its_page_s():
    css, expected = "p { background: url(图) }", {"%E5%9B%BE": "image"}
    assert assets(css, "gbk", "text/css") == expected
    for body, encoding in ((f'@charset "gbk"; {css}'.encode("gbk"), "utf-8"), (css.encode(), "gbk")):
        assert list(assets_of(Source(f"{SITE}/", pack(body), encoding, "text/css"))) == [f"{SITE}/%E5%9B%BE"]


@given(st.lists(st.sampled_from([*"{}();:'\"\\\n\0 a", "url(", "url(b)", "@import", "/*", "*/", "image-set("])))
def test_css_that_is_put_together_again_has_the_new_addresses(pieces):
    parts = split_css("".join(pieces) + "\n\n)")
    again = split_css("".join("new" if isinstance(part, CssUrl) else part for part in parts))
    urls = [part._replace(address="new") for part in parts if isinstance(part, CssUrl)]
    assert [part for part in again if isinstance(part, CssUrl)] == urls


def test_a_link_has_an_anchor_only_if_a_browser_would_look_for_it():
    links = ["a#%E5%9B%BE", "a#b:~:text=c", "a#top", "a#page=2", "a#/route", "a#", "#here", "#old", "#lost"]
    html = "".join(f'<a href="{link}">x</a>' for link in links) + '<a href="#tab" role="tab">x</a>'
    found = references_of(stored(f'{html}<p id="user-content-here"><a name="old"></a>'))
    assert [link.anchor for link in found.references] == ["图", "b", "", "", "", "", "lost"]
