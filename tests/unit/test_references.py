import pytest

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, pack, read_page
from sitecrawler.extract.references import ASSET_KINDS, references_of

SITE = "http://site.test"


def references(html, encoding="utf-8", media_type="text/html"):
    found = references_of(Source(f"{SITE}/page", pack(html.encode(encoding)), encoding, media_type))
    return [(target.removeprefix(SITE), *rest) for target, *rest in found]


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
        ('<img src="blank.gif" data-src="a.png">', [("/a.png", "", "", "image")]),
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
