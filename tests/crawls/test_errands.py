"""What pages need besides their own requests: style sheets, a cookie from another host, and the proof of a route."""

import json
from itertools import pairwise
from urllib.parse import urlsplit

from tests.support.web import Answer, words

HOME = "http://www.shop.test"


def css(text):
    return Answer(text, media="text/css")


def test_linked_sheets_are_fetched_once_a_job_and_export_needs_none(outside, job):
    hrefs = ["/a.css", "//static.shop.test/moved.css", "/private.css", "/denied.css", "//fonts.test/f.css"]
    head = "".join(f"<link rel=stylesheet href={href}>" for href in hrefs)
    junk = f"<span class=a>{words('a', 3)}</span> and <span class=b>{words('b', 3)}</span>"
    targets = ["/", "/1", "/2", "/3"]
    for target in targets:
        body = f"<p>{words(target)}{junk}.</p><p class=verse>one\ntwo</p>"
        outside.page(HOME + target, targets, body=body, head=head)
    outside.redirect("http://static.shop.test/moved.css", "/b.css")
    sheets = {
        f"{HOME}/a.css": css("@import 'more.css'; .verse { white-space: pre-line }"),
        f"{HOME}/more.css": css(".a { display: none }"),
        "http://static.shop.test/b.css": css(".b { font-size: 0 }"),
    }
    outside.answers |= sheets | {f"{HOME}/robots.txt": Answer("User-agent: *\nDisallow: /private", media="text/plain")}

    job.crawl(HOME, deny="denied", follow="false")
    job.crawl(HOME, deny="denied", follow="true")

    assert job.saved == [HOME + target for target in targets] == sorted(row["url"] for row in job.table())
    assert all(job.text(HOME + target).startswith(f"{words(target)} and .\none\ntwo\n") for target in targets)
    asked = [url for url in outside.requested if url.endswith(".css")]
    assert sorted(asked) == sorted([*sheets, "http://static.shop.test/moved.css"])

    outside.log.clear()
    job.command("export", job.folder, "-a", "text=markdown", "-O", "pages.jsonl").ends()
    assert [row["text"].split("\n")[0][-7:] for row in job.json_lines("pages.jsonl")] == [
        f"{words(target)} and ."[-7:] for target in targets
    ]
    assert outside.log == []


def test_sheets_keep_the_host_s_delay_and_a_stop_among_them_saves_no_page_without_them(site, job):
    head = "".join(f"<link rel=stylesheet href=/{name}.css>" for name in "abc")
    site.page("/", body=f"<p>{words(1)}</p><p class=x>{words(2, 5)}</p>", head=head)
    site.answers |= {"/a.css": css(""), "/b.css": css(""), "/c.css": Answer(media="text/css", wait=20)}
    site.robots("User-agent: *\nCrawl-delay: 0.4")

    job.start(site.url()).when(lambda: "/c.css" in site.requested).signal(2).ends(None)

    assert job.listed("pending.txt") == [site.url()]
    assert all(later.at - earlier.at > 0.2 for earlier, later in pairwise(site.log))

    site.answers["/c.css"] = css(".x { display: none }")
    job.crawl(site.url())

    assert job.text(site.url()) == words(1) + "\n"
    assert sorted(site.requested) == ["/", "/", "/a.css", "/b.css", "/c.css", "/c.css"]


def test_a_cookie_from_another_host_is_fetched_in_each_run(site, outside, job):
    def serve(asked):
        host, path = urlsplit(asked.target)[1:3]
        cookies = asked.headers.get("Cookie", "")
        if path in ("/robots.txt", "/sitemap.xml"):
            return None
        if host == "id.test":
            return Answer("", 302, headers={"Location": f"{HOME}/back?ticket=1"})
        if path == "/back" and "state=1" in cookies:
            return Answer("", 302, headers={"Location": "/", "Set-Cookie": "guest=1; Path=/"})
        if "guest=1" not in cookies:
            return Answer("", 302, headers={"Location": "http://id.test/start", "Set-Cookie": "state=1; Path=/"})
        return site.answers.get(path)

    targets, outside.override = site.tree(12), serve
    job.crawl(HOME, DEPTH_LIMIT=1)
    assert 1 < len(job.saved) < len(targets)

    job.crawl(DEPTH_LIMIT=0)

    assert sorted(row["url"] for row in job.table()) == job.saved == sorted(HOME + target for target in targets)
    assert job.skipped == {}


def test_routes_are_pages_and_anchors_are_not(site, job):
    views = {route: words(route) for route in ("", "#guide/setup", "#view=lock", "#about")}
    links = [*views, "#top", "#menu", "#broken", "#no/such", "/manual#/Locks", "/plain#/a"]
    menu = "<p id=menu>" + "".join(f"<a href='{link}'>{words(link, 1)}</a> " for link in links)
    show = f"const views = {json.dumps(views)}; root.innerHTML = `<p>${{views[location.hash] || views['']}}</p>{menu}`"
    site.page("/", body=f"<div id=root></div><script>{show}</script>")
    site.page("/manual", body=f"<p>{words('manual')}</p><a href='#lost'>go</a><script>1</script>")
    site.page("/plain")

    job.crawl(site.url())

    assert job.saved == site.urls("/manual", "/plain", *("/" + route for route in views))
    assert all(job.text(site.url("/" + route)).startswith(text) for route, text in views.items())
    assert job.skipped == dict.fromkeys(site.urls("/#broken", "/#no/such"), "variant")
    assert job[site.url("/manual#/Locks")]["redirect_to"] == site.url("/manual")
    assert job[site.url("/manual")]["rendered"] == "False"


def test_a_bare_redirect_may_lead_to_a_file_and_a_broken_file_host_holds_nothing_up(outside, job):
    outside.page(f"{HOME}/", ["/get/7", "/get/8", "/out?to=partner.test/a", "http://down.test/a.pdf"])
    outside.redirect(f"{HOME}/get/7", "http://store.test/8f")
    outside.redirect(f"{HOME}/get/8", "http://partner.test/about")
    outside.redirect(f"{HOME}/out?to=partner.test/a", "http://partner.test/a")
    outside.page("http://partner.test/about")
    outside.answers["http://store.test/8f"] = Answer(b"%PDF-1.4", media="application/pdf")
    outside.answers["http://down.test/robots.txt"] = Answer("", 503)

    job.crawl(HOME, files="pdf", RETRY_TIMES=0)

    assert (job.folder / job["http://store.test/8f"]["file"]).read_bytes() == b"%PDF-1.4"
    assert job.skipped == dict.fromkeys(["http://partner.test/about", "http://partner.test/a"], "offsite")
    assert "robots.txt" in job["http://down.test/a.pdf"]["error"]
    assert {"http://partner.test/a", "http://down.test/a.pdf"}.isdisjoint(outside.requested)


def test_a_public_seed_is_not_followed_round_by_a_private_address(site, outside, job):
    outside.redirect(f"{HOME}/", site.url("/start"))

    job.start(HOME).ends(1, saying=["outside the scope"])

    assert site.log == []
