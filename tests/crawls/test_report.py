"""The report, as a browser shows it."""

from playwright.sync_api import sync_playwright

from tests.support.web import Answer

HOSTILE = "</script><img src=x onerror=alert(1)>"


def test_the_report_shows_what_an_owner_needs_and_keeps_text_as_text(site, job, browser_path):
    many = [f"/many/{number}" for number in range(45)]
    site.page("/a", ["/gone", "/hop-1"], title=HOSTILE.replace("<", "&lt;"))
    site.page("/b", ["/gone", "http://other.test/"], title="Bee")
    site.redirect("/hop-1", "/hop-2")
    site.redirect("/hop-2", "/gone")
    site.answers["/sitemap.xml"] = Answer(site.url("/orphan"), media="text/plain")
    site.hub("/a", "/b", *many)
    site.answers["/orphan"] = site.answers["/many/0"]
    job.crawl(site.url())

    job.command("report", job.folder).ends()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path).new_page()
        loaded = []
        page.on("request", lambda request: loaded.append(request.url))
        page.route("http*://**", lambda route: route.abort())
        page.goto((job.folder / "report.html").as_uri())

        def rows(name):
            lines = page.locator(f"#{name} tbody tr").all_inner_texts()
            return [line.replace(site.origin, "").split("\t") for line in lines]

        assert sorted(rows("broken")) == [
            ["/gone", "HTTP 404 Not Found", "/a", HOSTILE],
            ["/gone", "HTTP 404 Not Found", "/b", "Bee"],
            ["/hop-1", "HTTP 404 Not Found at /gone", "/a", HOSTILE],
        ]
        assert ["/hop-1", "302", "2", "/hop-2", "/gone", "HTTP 404 Not Found"] in rows("redirects")
        assert rows("orphans") == [["/orphan", "A page"]]
        assert {rows("duplicates")[0][0], rows("duplicates")[0][2]} == {"/orphan", "/many/0"}
        assert rows("skipped") == [["http://other.test/", "offsite", "/b"]]
        assert page.locator(".totals b").all_inner_texts() == ["49", "1", "2", "0", "1", "0"]
        assert "/many/" in page.locator("figure").last.inner_text()

        assert len(rows("all")) == 20
        page.fill("#all input", "MANY/4")
        for _ in range(2):
            page.click("#all th:first-child")
        assert [row[0] for row in rows("all")] == [f"/many/{number}" for number in (44, 43, 42, 41, 40, 4)]
        assert len(loaded) == 1
