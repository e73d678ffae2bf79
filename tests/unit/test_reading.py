import gzip
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, UnreadableError, read_page
from sitecrawler.extract.sitemaps import is_sitemap, read_sitemap
from sitecrawler.net.headers import parse_retry_after
from sitecrawler.settings import USER_AGENT
from sitecrawler.urls.robots import Robots

URL = "http://site.test/dir/page"
FRAGMENTS = [
    *"<p> </p> <pre> <table> <td> <svg> <title> </template> <script> </script> <br> <frameset> <noscript>".split(),
    *"<tr> <th> </table> <caption> <ol> <li> <dd> <h1> <sup> </sup> <del> <ruby> <rt> <math> <b> </b> <!---->".split(),
    *("<td rowspan=0 colspan=2>", "<a href=x>", "</a>", "<img src=i>", "<button>", "<option>", "<nav>", "<div hidden>"),
    *"<loc> <urlset> <![CDATA[ &amp; &#0; > hidden 字 x \x01 \x1b \0".split(),
    *("<template shadowrootmode>", "<a href=", "<base href=//", "<meta http-equiv=refresh content=0;", " ", "\n"),
]
soup = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join)


def read(html, media="text/html", **extraction):
    return read_page(Source(URL, html.encode(), "utf-8", media), Extraction(**extraction))


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<h1>a</h1>b<p>c<br>d</p><ul><li>e<li>f</ul>", "a\nb\nc\nd\ne\nf"),
        ("un<b>break</b>able <i>中</i>文\n  字&nbsp;x", "unbreakable 中文 字 x"),
        ("<table><tr><th>a<td> b <td><td>c<tr><td>d</table>", "a\tb\t\tc\nd"),
        ("<p>x</p><pre>if a:\n    <b>b</b>  c\n\n\td</pre>y", "x\nif a:\n    b  c\n\n\td\ny"),
        ("<script>s</script><style>s</style><noscript>s</noscript>a<p hidden>s<p style='DISPLAY: none'>s", "a"),
        ("<body style='display:none'>a<p style='border:none'>b<svg><title>s</title></svg>", "a\nb"),
        ("<button>a</button><button>b</button><select><option>c<option>d</select>", "a b c"),
        ("<div><template shadowrootmode=open>a<template>s</template></template></div>", "a"),
        ("Donau&shy;dampf<wbr>schiff", "Donaudampfschiff"),
        ("a\x1b[31mb &lt;c&gt;", "a[31mb <c>"),
    ],
)
def test_text_is_what_a_reader_sees(html, text):
    assert read(html).text == text + "\n"


def test_links_come_from_anchors_maps_frames_and_refresh():
    page = read(
        '<base href="/b/"><meta http-equiv="Refresh" content="5; URL=\'r\'"><a href="a#x">1</a><a href="a#y">2</a>'
        '<a href="http://[">3</a><a href="?q">4</a><map><area href="m"></map><iframe src="i"></iframe><img src="no">'
    )
    assert list(page.links) == [f"http://site.test/b/{name}" for name in ("a", "?q", "m", "i", "r")]
    assert list(read('<frameset><frame src="f"></frameset>').links) == ["http://site.test/dir/f"]


@pytest.mark.parametrize(
    ("html", "targets"),
    [
        ("""正在跳转<script>setTimeout("location.replace('/new')", 5000)</script>""", ["/new"]),
        ("""<body onload="top.location = '/new'">""", ["/new"]),
        ("""<script>if (phone) window.location.href="/m"; else location.assign("/pc")</script>""", ["/m", "/pc"]),
        ("""<script>location.href = "/item?id=" + id; if (location.href == "/x") geolocation = "/y"</script>""", []),
        ("""<a href=/list>List</a><script>function leave() { location.href = "/away" }</script>""", ["/list"]),
    ],
)
def test_a_page_with_no_links_leads_where_its_script_forwards(html, targets):
    assert list(read(html).links) == [f"http://site.test{target}" for target in targets]


def test_only_docsify_s_route_ids_are_headings():
    anchors = '<a href="#/a?id=x">1</a><a href="#/a?id=y">2</a>'
    assert list(read(anchors).links) == [f"{URL}#/a?id=x", f"{URL}#/a?id=y"]
    assert list(read(anchors + '<script src="docsify.min.js"></script>').links) == [f"{URL}#/a"]


def test_an_empty_script_element_does_not_swallow_an_xhtml_page():
    assert read('<html><head><script src="a"/></head><body>b</body></html>', "application/xhtml+xml").text == "b\n"


def test_markdown_keeps_structure_and_makes_links_absolute():
    html = "<h2>T</h2><ul><li>a</li></ul><table><tr><th>h</th></tr><tr><td>c</td></tr></table>"
    html += '<pre><code>x  = 1</code></pre><a href="../l#s">l</a><script>s()</script>'
    text = read(html, text="markdown").text
    for part in ("## T", "- a", "| h", "| c", "x  = 1", "[l](http://site.test/l#s)"):
        assert part in text
    assert "s()" not in text


@pytest.mark.parametrize(
    "story",
    [
        "The ferry left at dawn and reached the island before noon, as it does every day. ",
        "渡轮在黎明时分出发，中午之前就到达了那座小岛，每天都是如此。",
    ],
)
def test_main_text_drops_boilerplate_and_keeps_code(story):
    article = f"<article><h1>Ferry</h1><p>{story * 8}</p>"
    article += f"<pre><code>if late:\n    wait()</code></pre><p>{story * 3}.</p></article>"
    text = read(
        f"<nav><a href=/>Home</a> <a href=/s>Subscribe</a></nav>{article}<footer>Imprint</footer>", text="main"
    ).text
    assert story in text and "if late:\n    wait()" in text
    assert "Subscribe" not in text and "Imprint" not in text


def test_main_text_is_never_empty_when_the_page_has_text():
    assert read("<nav><a href=/>Home</a></nav>", text="main").text == "Home\n"


@pytest.mark.parametrize(
    ("selector", "values"),
    [
        ("div", ["a b"]),
        ("div p::text", ["a", "b"]),
        ("tr", ["c d"]),
        ("img::attr(src)", ["http://site.test/dir/i.png"]),
        ("(//img/@src)[1]", ["http://site.test/dir/i.png"]),
        ("img::attr(alt)", ["x"]),
        ("h1", []),
    ],
)
def test_fields(selector, values):
    html = "<div><p>a</p><p> b </p><script>s</script></div>"
    html += "<table><tr><td>c</td><td>d</td></tr></table><img src=i.png alt=x>"
    assert read(html, fields={"f": selector}).fields == {"f": values}


@pytest.mark.parametrize(
    ("html", "shell"),
    [
        ("<p>Plain</p><script type='application/ld+json'>{}</script>", None),
        ("<script src=a.js></script>", True),
        ("<p>加载中</p><script src=a.js></script>", True),
        ("<h1>Shop</h1><div id=app></div><script src=a.js></script>", True),
        ("<p>A short page</p><script src=a.js></script>", False),
    ],
)
def test_telling_a_shell(html, shell):
    scripts = read(html).scripts
    assert (scripts and scripts.shell) is shell


@given(soup, st.sampled_from(["all", "main", "markdown", "main-markdown"]))
def test_any_markup_can_be_read_and_gives_no_control_characters(html, mode):
    page = read(html, text=mode, fields={"f": "p", "g": "a::attr(href)"})
    assert not set(page.text + page.title) & set(map(chr, [*range(9), *range(11, 32)]))


@pytest.mark.parametrize(
    "body",
    [
        b"<s:urlset xmlns:s='x'><s:url><s:loc> /a?b=1&amp;copy=2 </s:loc><image:loc>/i</image:loc></s:url></s:urlset>",
        b"<urlset><url><loc><![CDATA[/a?b=1&copy=2]]></loc></url><url><loc></loc>",
        gzip.compress("<urlset><url><loc>/a?b=1&copy=2</loc></url></urlset>".encode("utf-16"), mtime=0),
        b"\xef\xbb\xbfhttp://site.test/a?b=1&copy=2\r\n\r\n",
    ],
)
def test_sitemaps_of_every_form(body):
    assert is_sitemap(body, "text/plain")
    assert read_sitemap(URL, body).pages == ["http://site.test/a?b=1&copy=2"]


def test_a_sitemap_bomb_is_refused():
    with pytest.raises(UnreadableError, match="64 MiB"):
        read_sitemap(URL, gzip.compress(bytes(70_000_000), 1))


@given(soup.map(str.encode) | st.binary().map(b"\x1f\x8b".__add__))
def test_any_bytes_can_be_a_sitemap_or_a_robots_file(body):
    with suppress(UnreadableError):
        assert is_sitemap(body, "") in (True, False)
        assert all(url.startswith("http") for url in read_sitemap(URL, body).pages)
    assert not Robots(b"User-agent: *\nDisallow: /dir\n" + body, "sitecrawler/1").allows(URL)


@pytest.mark.parametrize(
    ("group", "agent", "applies"),
    [
        ("SiteCrawler", USER_AGENT, True),
        ("crawler", USER_AGENT, False),
        ("site", USER_AGENT, False),
        ("mybot", "Mozilla/5.0 (compatible; MyBot/2.1)", True),
    ],
)
def test_a_robots_group_must_name_the_product_token(group, agent, applies):
    body = f"User-agent: {group}\nAllow: /\n\nUser-agent: *\nDisallow: /".encode()
    assert Robots(body, agent).allows(URL) is applies


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("Thu, 01 Jan 1970 00:01:00 GMT", 50),
        ("Thu, 01 Jan 1970 00:00:01 GMT", 0),
        ("soon", None),
        ("-1", None),
        ("", None),
    ],
)
def test_retry_after(header, seconds):
    assert parse_retry_after(header, now=10) == seconds
