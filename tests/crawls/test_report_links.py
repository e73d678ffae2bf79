"""What the report says of links, before and after the site's owner has corrected them."""

import json
import re
from types import SimpleNamespace

import pytest

from tests.support.cli import Job
from tests.support.web import Answer, Site, words

NOT_FOUND = "HTTP 404 Not Found"


def page(site, target, html="", **parts):
    site.page(target, body=f"<p>{words(target)}</p>{html}", **parts)


def links(*targets):
    return " ".join(f'<a href="{target}">To {target.rpartition("/")[2]}</a>' for target in targets)


def refresh(content):
    return f'<meta http-equiv="refresh" content="{content}">'


def sitemap(site, *targets):
    site.answers["/sitemap.xml"] = Answer("\n".join(site.urls(*targets)), media="text/plain")


def build(site):
    page(site, "/", links("/a", "/b", "/closing", "/huge", "/dropped", "/slow"))
    page(site, "/a", links("/typo", "/both", "/old", "/was-old", "/moved", "/sent", "/detour", "http://shy.test/"))
    page(site, "/b", links("/both", "/old", "/dead-end") + '<a href="/old#x">Again</a><img src="/old" alt="Plan">')
    page(site, "/closing", links("/lost", "http://away.test/") + '<img src="/lost.png">')
    page(site, "/moved", head=refresh("0; url=/old"))
    page(site, "/sent", headers={"refresh": "3; url=/b"})
    page(site, "/dead-end", head=refresh("0; url=/nowhere"))
    page(site, "/slow", head=refresh("1800; url=/a"))
    page(site, "/dropped")
    page(site, "/huge", "<br>" * 2_000_001)
    for source, target in [("/old", "/b"), ("/was-old", "/b"), ("/listed", "/b"), ("/detour", "/void")]:
        site.redirect(source, target, 301)
    sitemap(site, "/listed", "/stale", "/unlisted", "/dropped")


def correct(site):
    page(site, "/", links("/a", "/b", "/huge", "/slow"))
    page(site, "/a", links("/old", "/moved", "/sent", "/detour"))
    site.redirect("/detour", "/b", 301)
    del site.answers["/closing"]
    sitemap(site, "/listed", "/stale", "/dropped")


def report_of(job, site):
    job.command("report", job.folder).ends()
    html = (job.folder / "report.html").read_text("utf-8").replace(site.origin, "")
    sections = dict(re.findall(r'<section id="(\w+)">(.*?)</section>', html, re.S))
    pieces = {name: re.findall(r'application/json">(.*?)</script>', text) for name, text in sections.items()}
    tables = {name: [row for piece in some for row in json.loads(piece)] for name, some in pieces.items()}
    return SimpleNamespace(html=html, **tables)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    site, outside = Site(), Site()
    outside.answers["http://shy.test/"] = Answer("", 403)
    job = Job(tmp_path_factory.mktemp("place"), outside)
    build(site)
    summary = job.crawl(site.url(), render="never", check="all")
    before = report_of(job, site)
    correct(site)
    job.crawl(refresh="true", feed=("-O", job.feed), FEED_EXPORT_FIELDS="+inlinks")
    yield SimpleNamespace(site=site, job=job, summary=summary, before=before, after=report_of(job, site))
    site.close()
    outside.close()


def broken(report):
    return sorted((url, source) for url, _, _, _, kind, source, _ in report.broken if kind != "sitemap")


def test_a_link_is_broken_only_while_a_page_has_it(story):
    remaining = [("/both", "/b"), ("/dead-end", "/b"), ("/nowhere", "/dead-end")]
    corrected = [("/both", "/a"), ("/typo", "/a"), ("/detour", "/a")]
    on_a_removed_page = [("/lost", "/closing"), ("/lost.png", "/closing"), ("http://away.test/", "/closing")]
    assert broken(story.before) == sorted(remaining + corrected + on_a_removed_page)
    assert broken(story.after) == remaining
    assert [row[0] for row in story.before.broken if row[4] == "sitemap"] == ["/stale", "/unlisted"]
    assert [row for row in story.after.broken if row[4] == "sitemap"] == [
        ["/stale", 404, NOT_FOUND, None, "sitemap", "/sitemap.xml", 1]
    ]
    assert "no longer linked" not in story.before.html
    assert "failed URLs are no longer linked" in story.after.html


def test_other_tables_forget_a_link_too(story):
    before, after = story.before, story.after
    assert [(row[0], row[-1]) for row in before.refused] == [("http://shy.test/", "/a")] and after.refused == []
    assert {row[0] for row in before.redirects} - {row[0] for row in after.redirects} == {"/was-old"}
    assert (before.orphans, [row[0] for row in after.orphans]) == ([], ["/dropped"])


def test_each_url_has_a_referrer_that_links_to_it_now(story):
    rows = story.after.all
    found = {url: (rows[by][0] if isinstance(by, int) else by, inlinks) for url, *_, by, inlinks in rows}
    assert found["/"] == ("seed", 0)
    assert found["/both"] == ("/b", 1)
    assert found["/old"] == ("/a", 3)
    assert found["/typo"] == found["/void"] == found["/lost.png"] == ("no longer linked", 0)
    exported = {row["url"].removeprefix(story.site.origin): int(row["inlinks"]) for row in story.job.table()}
    assert exported == {url: found[url][1] for url in exported}


def test_a_redirect_names_each_link_and_a_refresh_is_a_redirect(story):
    rows = {url: rest for url, *rest in story.after.redirects}
    assert rows["/old"][-1] == [
        ["/a", "To old", "link"],
        ["/b", "To old", "link"],
        ["/b", "Again", "link"],
        ["/b", "Plan", "image"],
        ["/moved", None, "link"],
    ]
    assert rows["/moved"] == ["meta refresh", 2, "/old /b", "saved", [["/a", "To moved", "link"]]]
    assert rows["/sent"][:3] == ["meta refresh", 1, "/b"]
    assert rows["/dead-end"][3] == NOT_FOUND
    assert rows["/listed"][-1] == [["/sitemap.xml", None, "sitemap"]]
    assert "/slow" not in rows


def test_a_page_that_could_not_be_read_is_not_broken(story):
    assert story.after.unreadable == [["/huge", 200, "more than 2,000,000 tags", "/"]]
    assert "1 page could not be read, so its links were not checked" in story.after.html
    assert "1 could not be read: their links were not followed" in story.summary


def test_the_export_of_links_agrees_with_the_report(story):
    job = story.job
    job.command("export", job.folder, "--links", "-O", "links.csv").ends(saying=["could not be read: 1"])
    rows = [
        [cell.removeprefix(story.site.origin) for cell in row.values()] for row in job.table(job.place / "links.csv")
    ]
    assert sorted((target, source) for source, target, *_, outcome, _ in rows if outcome == "failed") == broken(
        story.after
    )
    endings = {row[1]: row[-2:] for row in rows}
    assert (endings["/huge"], endings["/moved"]) == (["unreadable", "200"], ["redirect", "200"])
