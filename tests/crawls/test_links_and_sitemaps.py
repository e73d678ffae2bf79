"""`export --links` and the sitemap feed."""

import io
from xml.etree import ElementTree

from sitecrawler.job.job import Job as StoredJob
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.feeds import sitemap
from sitecrawler.reporter import Reporter
from sitecrawler.terminal import Terminal
from tests.support.web import Answer, words

NAMESPACE = "{http://www.sitemaps.org/schemas/sitemap/0.9}"


def locations(xml):
    return [element.text for element in ElementTree.fromstring(xml).iter(f"{NAMESPACE}loc")]


def test_every_link_is_exported_with_its_text_and_how_it_ends(site, outside, job):
    links = '<a href="/gone#top" rel="nofollow">=旧的 <b>公告</b></a> <a href="/old">Old</a> <a href="/lost">Lost</a>'
    site.page("/", ["/a", "/gone"], body=f'<p>{words("home")}</p><img src="/logo.png" alt="Logo">')
    site.page(
        "/a", body=f'<p>{words("a")}</p>{links} <a href="http://partner.test/moved">Partner</a> <a href="/no">No</a>'
    )
    site.redirect("/old", "/a", 301)
    site.redirect("/lost", "/gone", 301)
    outside.redirect("http://partner.test/moved", "/here")
    outside.answers["http://partner.test/here"] = Answer()
    job.crawl(site.url(), check="external", deny="/no")

    job.command("export", job.folder, "--links", "-O", "links.csv").ends()

    rows = [[cell.removeprefix(site.origin) for cell in row.values()] for row in job.table(job.place / "links.csv")]
    assert rows == [
        ["/", "/a", "go", "", "link", "saved", "200"],
        ["/", "/gone", "go", "", "link", "failed", "404"],
        ["/", "/logo.png", "Logo", "", "image", "", ""],
        ["/a", "/gone", "'=旧的 公告", "nofollow", "link", "failed", "404"],
        ["/a", "/old", "Old", "", "link", "redirect", "301"],
        ["/a", "/lost", "Lost", "", "link", "failed", "404"],
        ["/a", "http://partner.test/moved", "Partner", "", "link", "checked", "200"],
        ["/a", "/no", "No", "", "link", "skipped", ""],
    ]


def test_a_sitemap_lists_each_indexable_page_once_and_splits_when_large(site, job, monkeypatch):
    site.page("/a?x=1&y=2", headers={"Last-Modified": "Wed, 21 Oct 2015 07:28:00 GMT"})
    site.page("/hidden", head='<meta name="ROBOTS" content="follow, NOINDEX">')
    site.page("/header", headers={"X-Robots-Tag": "noindex"})
    site.page("/previews", head='<meta name="robots" content="max-image-preview:none">')
    site.page("/alias", ["/real"], head='<link rel="canonical" href="/real">')
    site.answers["/real"] = site.answers["/alias"]
    site.page("/first", ["/second"])
    site.answers["/second"] = site.answers["/first"]
    site.redirect("/old", "/")
    site.answers["/gone"] = Answer("", 404)
    site.hub("/a?x=1&y=2", "/hidden", "/header", "/previews", "/alias", "/first", "/old", "/gone", "/t?utm_source=me")

    job.crawl(site.url(), "-O", "sitemap.xml:sitemap", feed=())

    expected = site.urls("/", "/a?x=1&y=2", "/previews", "/real", "/first", "/t")
    written = (job.place / "sitemap.xml").read_bytes()
    assert locations(written) == expected
    assert written.count(b"<lastmod>") == 1 and b"<lastmod>2015-10-21T07:28:00+00:00</lastmod>" in written

    monkeypatch.setattr(sitemap, "MOST_URLS", 4)
    stored, index = StoredJob(job.folder), io.BytesIO()
    sitemap.write_sitemap(JobReader(stored), index, job.place / "map.xml", Reporter(Terminal(quiet=True)))
    stored.close()
    assert b"<sitemapindex" in index.getvalue()
    assert locations(index.getvalue()) == site.urls("/map-part1.xml", "/map-part2.xml")
    assert [locations((job.place / f"map-part{n}.xml").read_bytes()) for n in (1, 2)] == [expected[:4], expected[4:]]
