"""The mirror's names, its index and its copies, with no crawl."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.extract.page import Source, pack
from sitecrawler.job.database import scratch_database
from sitecrawler.job.reading.contents import MirroredUrl
from sitecrawler.outputs.mirror import copies
from sitecrawler.outputs.mirror.index import MirrorIndex
from sitecrawler.outputs.mirror.places import INDEX_FILE, places_of
from sitecrawler.urls.filenames import LONGEST_NAME, caseless
from sitecrawler.urls.parts import resolve, url_key

SITE = "https://site.test"


def known(target, **values):
    url = resolve(target, SITE)
    return MirroredUrl(url_key(url), url, False, 0, *[None] * 9)._replace(**values)


def saved(target, number=1):
    return known(target, outcome="saved", number=number, content_type="text/html")


class Folder:
    """Updates a mirror in this process. `pages` has the HTML of those that have any."""

    def __init__(self, path):
        self.path, self.pages = path, {}

    def download(self, target, data=b"x", content_type="image/png"):
        name = f"files/{target.rpartition('/')[2]}"
        (self.path / "files").mkdir(exist_ok=True)
        (self.path / name).write_bytes(data)
        return known(target, outcome="file", file=name, content_type=content_type, size=len(data), digest=hash(data))

    def update(self, *urls, encoding="utf-8", is_rendered=False):
        """Returns the paths that were written."""
        places_of.cache_clear()
        with scratch_database() as scratch:
            index, folder = MirrorIndex(scratch, self.path / INDEX_FILE), str(self.path)
            index.plan(urls, "")
            self.unwanted = list(index.unwanted())
            index.publish()
            due = [copy for copy in index.copies() if copy.size is None]
            for copy in due:
                if copy.download:
                    index.note(copy, copies.write_download(copy.url, folder, copy.path, copy.download, encoding))
                else:
                    html = self.pages.get(copy.url.removeprefix(SITE), "")
                    source = Source(copy.url, pack(html.encode(encoding)), encoding, "text/html")
                    index.note(copy, copies.write_page(source, folder, copy.path, is_rendered))
            index.store_written()
            self.lacking = index.lacking()
        return [copy.path.removeprefix("mirror/site.test/") for copy in due]

    def __getitem__(self, path):
        return (self.path / "mirror/site.test" / path).read_text("utf-8-sig")

    def copy(self, html, *urls, **options):
        self.pages["/docs/page"] = html
        self.update(saved("/docs/page"), *urls, **options)
        return re.sub("<meta charset.*?<meta.*?>(<script data-site.*?</script>)?", "", self["docs/page.html"], count=1)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


CASES = {
    "a saved page": ('<a href="/a#x">', 'href="../a.html#x"'),
    "a tracker": ('<a href="/a?utm_source=x">', 'href="../a.html"'),
    "two redirects": ('<a href="/older">', 'href="../a.html"'),
    "a redirect loop": ('<a href="/loop">', f'href="{SITE}/loop"'),
    "a base": ('<base href="/" target="w"><a href="a"></a><a href="#x">', '<a href="../a.html"></a><a href="#x">'),
    "a page that is not saved": ('<a href="b?q=1#x">', f'href="{SITE}/docs/b?q=1#x"'),
    "a route": ('<a href="/a#/r"></a><a href="/a#r">', '<a href="../a__r.html"></a><a href="../a_r.html">'),
    "a place on the page": ('<a href="#x"></a><a href="#/y">', '<a href="#x"></a><a href="#/y">'),
    "a route that is not saved": ('<a href="/a#/s">', f'href="{SITE}/a#/s"'),
    "an action": ('<a href="/post/1/lock">', 'href="javascript:void(0)"'),
    "a log-out": ('<a href="/logout">', 'href="javascript:void(0)"'),
    "another site's log-out": ('<a href="//b.test/logout">', 'href="https://b.test/logout"'),
    "a button": ("<p onclick=\"location.href='/a'\">", "location.href='../a.html'"),
    "a script's redirect": ("<script>location.replace('/a'); x.open('/a')</script>", "('../a.html'); x.open('/a')"),
    "a script's file": (r'<script>add("https:\/\/site.test\/i.png", "/j.png")</script>', '("../i.png", "/j.png")'),
    "a menu": ('<select><option value="/a"><option value="1/2">', '"../a.html"></option><option value="1/2">'),
    "a search form": ('<form action="/a">', 'action="../a.html"'),
    "a refresh": ('<meta http-equiv="Refresh" content="0;URL=/a">', 'content="0;URL=../a.html"'),
    "a refresh that leaves": ('<meta http-equiv=refresh content="0;url=/b">', f'<head></head><body><a href="{SITE}/b"'),
    "a time-out": ('<meta http-equiv="refresh" content="900;url=/a">', "<head></head><body></body>"),
    "a frame": ('<iframe src="/a"></iframe>', '<iframe src="../a.html">'),
    "another site's frame": ('<iframe src="//b.test/"></iframe>', "&lt;a href=&quot;https://b.test/&quot;"),
    "nested markup": ('<noscript><a href="/a">a</a></noscript>', '<noscript><a href="../a.html">a</a></noscript>'),
    "a shadow root": ('<p><template shadowrootmode="open"><img src="/i.png">', '"open"><img src="../i.png">'),
    "a lazy image": ('<img src="/gone.gif" data-src="/i.png">', '<img src="../i.png" data-src="../i.png">'),
    "a lazy image that failed": ('<img src="/i.png" data-src="/gone.gif">', '<img src="../i.png"'),
    "a lazy image that is a page": ('<img src="/i.png" data-src="/old">', '<img src="../i.png"'),
    "a set of images": ('<img srcset="/i.png 1x,b 2x">', f'srcset="../i.png 1x,{SITE}/docs/b 2x"'),
    "a tracking pixel": ('<img src="/count" width="1" height="1">', 'src="data:image/svg+xml,'),
    "a local file": ('<img src="file://b.test/i.png">', 'src="about:invalid"'),
    "a script's options": ('<script src="/s.js?id=1" integrity="x" crossorigin>', '<script src="../s.js?id=1">'),
    "a mask": ('<p style="-webkit-mask:url(/i.png)">', "url(&quot;data:image/png;base64,eA==&quot;)"),
    "an end tag in CSS": (r"<style>a{content:'\3c/style>';b:url(/i.png)}</style>", r'"<\/style>";b:url("../i.png")'),
    "a sprite": ('<svg><use href="/s.svg#i"/></svg>', '<path d="M0"></path></symbol></defs><use href="#sprite-'),
    "hints": ('<link rel="preconnect" href="/"><meta http-equiv="content-security-policy">', "<head></head>"),
    "quirks": ('<!-- x --><!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 3.2//EN">', 'DTD HTML 3.2//EN"><html>'),
    "a blank first line": ("<pre>\n\nx</pre>", "<pre>\n\nx</pre>"),
}


@pytest.mark.parametrize(("html", "expected"), CASES.values(), ids=CASES)
def test_what_a_copy_has_in_place_of(folder, html, expected):
    urls = [
        *map(saved, ["/a", "/a#/r"]),
        known("/a", outcome="saved", number=1)._replace(url=f"{SITE}/a#r", key=url_key(f"{SITE}/a#r")),
        *(
            known(target, outcome="redirect", redirect_to=SITE + to)
            for target, to in {"/older": "/old", "/old": "/a", "/loop": "/loop"}.items()
        ),
        known("/post/1/lock", reason="action"),
        folder.download("/i.png"),
        folder.download("/s.js?id=1", content_type="text/javascript")._replace(file="files/i.png"),
        folder.download("/s.svg", b'<svg><symbol id="i"><path d="M0"/></symbol></svg>', "image/svg+xml"),
    ]
    assert expected in folder.copy(html, *urls)


def test_a_rendered_page_loses_its_scripts_and_gains_the_rules_that_they_added(folder):
    html = '<style data-sitecrawler-rules="p{mask:none;b:url(/i.png)}"></style><p><script>build()</script>'
    copy = folder.copy(html, folder.download("/i.png"), is_rendered=True)
    assert copy == '<html><head><style>p{mask:none;b:url("../i.png")}</style></head><body><p></p></body></html>'


def test_all_text_becomes_utf_8(folder):
    files = [
        folder.download("/a.css", "p{font:宋体}".encode("gbk"), "text/css"),
        folder.download("/a.js", "alert('镕')".encode("gbk"), "text/plain"),
    ]
    copy = folder.copy('<meta charset="gbk"><a href="?q=中">镕</a>', *files, encoding="gbk")
    assert f'<head></head><body><a href="{SITE}/docs/page?q=%D6%D0">镕</a>' in copy
    assert (folder["a.css"], folder["a.js"]) == ("p{font:宋体}", "alert('镕')")


def test_only_a_saved_page_can_run_scripts_by_itself(folder):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" onload="a()"><script>b()</script><path d="M0"/></svg>'
    written = folder.update(folder.download("/a.svg", svg, "image/svg+xml"), folder.download("/a.html", b"<p>", ""))
    assert written == ["a.svg", "a.html.txt"]
    assert folder["a.svg"] == '<svg xmlns="http://www.w3.org/2000/svg"><path d="M0"/></svg>'


def test_a_file_is_written_again_only_if_it_or_one_of_its_targets_has_changed(folder):
    folder.pages |= {"/a": '<a href="/new">', "/b": '<img src="/i.png">'}
    a, b, image = saved("/a"), saved("/b"), folder.download("/i.png")
    assert folder.update(a, b) == ["a.html", "b.html"]
    assert folder.update(a, b) == []
    assert folder.update(a, b, image) == ["b.html", "i.png"]
    assert folder.update(a, b, image, saved("/new")) == ["a.html", "new.html"]
    assert folder.update(a, saved("/b", 2), image, saved("/new")) == ["b.html"]
    assert folder.update(a, saved("/b", 2), image) == ["a.html"]
    assert folder.unwanted == ["mirror/site.test/new.html"]


def test_what_the_copy_lacks_is_counted_once_by_how_its_redirects_end(folder):
    folder.pages = dict.fromkeys(("/a", "/b"), "".join(f'<img src="/{n}">' for n in range(4)) + '<iframe src="/9">')
    moved = known("/1", outcome="redirect", redirect_to=f"{SITE}/5")
    forbidden = [known(target, reason="robots") for target in ("/0", "/5", "/unused")]
    folder.update(saved("/a"), saved("/b"), moved, known("/2", outcome="failed"), *forbidden)
    assert folder.lacking == {"robots": 2, "failed": 1, "pending": 1}


PARTS = [
    "/",
    "/",
    "a",
    "A",
    "index",
    ".html",
    "?",
    "con",
    ".",
    "%20",
    "%2F",
    "%5C",
    "ß",
    "SS",
    "é",
    "e\u0301",
    "长" * 70,
]


@given(st.sets(st.lists(st.sampled_from(PARTS), max_size=6).map("".join), min_size=2, max_size=8))
def test_every_page_has_a_name_of_its_own_that_windows_accepts(targets):
    urls = {url.key: url for url in (saved(f"{SITE}/{target}") for target in sorted(targets))}.values()
    with scratch_database() as scratch:
        index = MirrorIndex(scratch, ":memory:")
        index.plan(urls, "")
        paths = [path for path, _, _ in index.pages()]
    folders = {path[: slash.start()] for path in paths for slash in re.finditer("/", path)}
    assert len({caseless(name) for name in [*paths, *folders]}) == len(urls) + len(folders)
    for path in paths:
        assert len(path) <= LONGEST_NAME
        assert not re.search(r'[<>:"\\|?*%#\s]|\./|//|/con[./]', path, re.I)
