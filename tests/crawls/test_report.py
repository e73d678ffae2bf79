"""The report, as a browser shows it. One crawl of one site serves most of the tests."""

import csv
import re
import shlex
import shutil
from functools import partial
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from sitecrawler.job.job import Job as StoredJob
from sitecrawler.outputs.report import findings, urltables
from sitecrawler.outputs.report.linktables import fair_share
from sitecrawler.outputs.report.page import write_report
from sitecrawler.reporter import Reporter
from sitecrawler.terminal import Terminal
from tests.support.cli import Job
from tests.support.databases import program
from tests.support.web import Answer, Site, words

HOSTILE = "</script><img src=x onerror=alert(1)>"
FORMULA = '=HYPERLINK("http://evil.test";"价格")'
MANY = [f"/many/{number}" for number in range(60)]


def described(text):
    return f'<meta name="description" content="{text}">'


def fill(site):
    escaped = HOSTILE.replace("<", "&lt;")
    site.page(
        "/a",
        body=f'<p>{words("a")} 中文 {escaped}</p><a href="/gone">{escaped}</a> '
        f'<a href="/hop-1">{escaped}</a> <img src="/lost.png">',
        title=escaped,
        head=described("Shared"),
    )
    site.page(
        "/b",
        ["/gone", "/gone#top", "http://other.test/", "http://shy.test/", "/b.pdf"],
        title=FORMULA,
        head=described("Shared"),
    )
    site.page("/%E6%96%B0%E9%97%BB/%2541", title="")
    site.page("/alias", head='<link rel="canonical" href="/a">', title=FORMULA)
    for number, target in enumerate(MANY):
        body = words(target, 40 + number)
        site.page(target, ["/moved?b=2&utm_source=x&a=1"], body, title=f"Number {number % 59}", head=described(target))
    site.redirect("/moved?b=2&utm_source=x&a=1", "/a")
    site.redirect("/hop-1", "/hop-2", 301)
    site.redirect("/hop-2", "/gone")
    site.answers["/sitemap.xml"] = Answer(f"{site.url('/orphan')}\n{site.url('/stale')}", media="text/plain")
    site.hub("/a", "/b", "/alias", "/新闻/%2541", *MANY)
    site.answers["/orphan"] = site.answers["/many/1"]
    site.answers["/b.pdf"] = Answer("%PDF", media="application/pdf")


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    site, outside = Site(), Site()
    fill(site)
    outside.answers |= {"http://shy.test/": Answer("", 403)}
    job = Job(tmp_path_factory.mktemp("place"), outside)
    job.crawl(site.url(), render="never")
    job.command("report", job.folder).ends(saying=["report.html"])
    yield SimpleNamespace(site=site, outside=outside, job=job)
    site.close()
    outside.close()


@pytest.fixture
def copy(crawled, make_job):
    """A job that a test may change."""
    job = make_job()
    shutil.copytree(crawled.job.folder, job.folder)
    job.environment = crawled.job.environment
    return job


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium-headless-shell"))


@pytest.fixture
def report(browser, crawled):
    """The report in a tab that may load nothing but files and the site."""
    page, problems = browser.new_page(viewport={"width": 1280, "height": 600}), []
    page.set_default_timeout(20_000)
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    page.route(
        lambda url: not url.startswith(("file:", "blob:", crawled.site.origin + "/")), lambda route: route.abort()
    )

    def rows(name):
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.replaceAll(%r, '')))"
        return page.locator(f"#{name} tbody tr").evaluate_all(cells % crawled.site.origin)

    def show(job):
        page.goto((job.folder / "report.html").as_uri())

    show(crawled.job)
    yield SimpleNamespace(page=page, rows=rows, urls=lambda name: [row[0] for row in rows(name)], show=show)
    page.close()
    assert problems == []


def run_shown(command, job):
    program = "sitecrawler "
    job.command(*shlex.split(command[command.index(program) + len(program) :])).ends()


def downloaded(page, table):
    with page.expect_download() as started:
        page.click(f"#{table} .download")
    assert started.value.path().read_bytes().startswith(b"\xef\xbb\xbf")
    with started.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def rewrite_report(job):
    stored = StoredJob(job.folder)
    try:
        write_report(stored, Reporter(Terminal(quiet=True)))
    finally:
        stored.close()


def test_the_tables_show_what_an_owner_must_fix_and_text_stays_text(report):
    rows, not_found = report.rows, "HTTP 404 Not Found"
    assert sorted(rows("broken")) == [
        ["/gone", "404", not_found, HOSTILE, "link", "/a", "1"],
        ["/gone", "404", not_found, "go", "link", "/b", "2"],
        ["/hop-1", "404", f"{not_found}, after a redirect to /gone", HOSTILE, "link", "/a", "1"],
        ["/stale", "404", not_found, "", "sitemap", "/sitemap.xml", "1"],
    ]
    assert "5 links lead to 2 failed URLs" in report.page.inner_text("#broken")
    assert rows("redirects")[0] == ["/hop-1", "301", "2", "/hop-2\n/gone", not_found, f"/a “{HOSTILE}”"]
    assert rows("titles") == [
        ["/many/0", "Read", "duplicate", "Number 0", "2"],
        ["/many/59", "Read", "duplicate", "Number 0", "2"],
        ["/新闻/%41", "Read", "missing", "", ""],
    ]
    assert [(row[0], row[2]) for row in rows("descriptions")] == [
        ("/a", "duplicate"),
        ("/b", "duplicate"),
        ("/", "missing"),
        ("/新闻/%41", "missing"),
    ]
    assert rows("duplicates") == [["/many/1", "Read", "Number 1", "/orphan"]]
    assert report.urls("orphans") == ["/orphan"]
    assert [row[:4] for row in rows("sections")] == [
        ["/many/", "60", "0", "0"],
        ["/", "5", "2", "3"],
        ["/新闻/", "1", "0", "0"],
    ]
    assert rows("skipped") == [["http://other.test/", "offsite", "/b"], ["http://shy.test/", "offsite", "/b"]]
    assert report.page.locator("img").count() == 0


def test_the_contents_lead_to_every_table(report):
    page = report.page
    links = page.locator(".contents a")
    assert links.evaluate_all("links => links.map(link => link.hash.slice(1))") == page.locator("section").evaluate_all(
        "sections => sections.map(section => section.id)"
    )
    links.get_by_text("Redirects").click()
    expect(page.locator("#redirects h2")).to_be_in_viewport()


def test_filters_are_exact_and_totals_and_bars_set_them(report):
    page = report.page
    page.select_option("#all [name=Status]", "301")
    assert report.urls("all") == ["/hop-1"]
    page.click(".totals >> text=failed")
    assert sorted(report.urls("all")) == ["/gone", "/stale"]
    page.click(".bar >> text=sitemap only")
    assert report.urls("all") == ["/orphan"]
    page.click("#all .clear")
    page.select_option("#all [name=Reason]", "offsite")
    page.fill("#all input", "SHY")
    assert report.urls("all") == ["http://shy.test/"]


def test_one_click_opens_the_text_of_a_page_that_was_searched_for(report, crawled):
    page = report.page
    page.fill("#find input", "onerror")
    page.press("#find input", "Enter")
    page.click("#all >> text=Read")

    expect(page.locator("dialog pre")).to_be_visible()
    assert page.text_content("dialog pre") == crawled.job.text(crawled.site.url("/a"))
    assert f"中文 {HOSTILE}" in page.inner_text("dialog pre")
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    page.click("#all >> text=Read")
    page.click("dialog >> text=Close")
    expect(page.locator("dialog")).to_be_hidden()
    assert report.urls("all") == ["/a"]


def test_closing_a_text_returns_to_its_link_also_after_a_click_in_the_contents(report):
    page = report.page
    link = page.locator("#all >> text=Read").nth(9)
    for close in (lambda: page.keyboard.press("Escape"), lambda: page.click("dialog button"), page.go_back):
        page.click(".contents >> text=Redirects")
        link.focus()
        place = page.evaluate("scrollY")
        page.keyboard.press("Enter")
        expect(page.locator("dialog pre")).to_be_focused()
        close()
        while page.evaluate("history.state.text"):
            page.wait_for_timeout(10)
        expect(link).to_be_focused()
        assert page.evaluate("scrollY") == place


def test_find_takes_a_pasted_url_and_names_its_referrer(report, crawled):
    for pasted, found in {
        "/gone#part": ["/gone", "/a", "2"],
        "/b?utm_source=news&fbclid=1#:~:text=x": ["/b", "/", "1"],
        "/a;jsessionid=1F": ["/a", "/", "1"],
        "/many/5#top": ["/many/5", "/", "1"],
        "/moved?a=1&b=2&utm_source=other": ["/moved?b=2&utm_source=x&a=1", "/many/0", "61"],
        "/%e6%96%b0%e9%97%bb/%2541#part": ["/新闻/%41", "/", "1"],
        "/orphan": ["/orphan", "/sitemap.xml", "0"],
        "/a?id=5": None,
    }.items():
        report.page.fill("#find input", crawled.site.url(pasted))
        report.page.press("#find input", "Enter")
        assert next(([row[0], *row[-2:]] for row in report.rows("all")), None) == found


def test_a_redirect_shows_and_downloads_all_of_its_links(report, crawled):
    report.page.fill("#redirects input", "/many/59")
    report.page.click("#redirects >> text=56 more links")
    expect(report.page.locator("#redirects li")).to_have_count(61)
    pages = crawled.site.urls(*MANY, "/orphan")
    assert sorted(report.page.locator("#redirects li").all_text_contents()) == [f"{url} “go”" for url in pages]
    rows = downloaded(report.page, "redirects")
    assert sorted((row["Linked from"], row["Link text"]) for row in rows) == [(url, "go") for url in pages]


@pytest.mark.parametrize(("sizes", "share"), [([], 0), ([1, 9], 9), ([1, 2, 50], 7), ([1, 40, 50], 4), ([2] * 20, 1)])
def test_links_on_every_page_leave_room_for_the_others(sizes, share):
    assert fair_share(sizes, 10) == share


def test_the_rows_shown_download_as_a_csv_file_that_is_safe_for_excel(report, crawled):
    download = partial(downloaded, report.page, "all")
    report.page.fill("#all input", "/many/")
    report.page.click("#all th >> text=Size")
    rows = download()
    assert [row["URL"] for row in rows] == [crawled.site.url(target) for target in reversed(MANY)]
    assert report.urls("all") == MANY[::-1][:25]
    assert rows[0]["Size (bytes)"] == str(len(crawled.site.answers[MANY[-1]].body))

    report.page.click("#all th >> text=Time")
    times = [float(row["Time (seconds)"]) for row in download()]
    assert times == sorted(times, reverse=True) and times[0] > 0

    report.page.fill("#all input", "价格")
    assert [row["Title"] for row in download()] == [f"'{FORMULA}"] * 2


@pytest.mark.parametrize("width", [375, 768, 1024, 1280])
def test_a_broken_url_is_seen_with_its_page_and_nothing_is_cut_off(report, width):
    page = report.page
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    overflowing = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.outerHTML)"
    assert page.locator("section, figure, nav, form, .notice, .scroller, td").evaluate_all(overflowing) == []
    row = page.locator("#broken tbody tr").first
    row.evaluate("row => row.scrollIntoView({block: 'center'})")
    for link in row.locator("a").all():
        expect(link).to_be_in_viewport(ratio=1)


def test_back_brings_back_the_same_rows(report, crawled):
    page = report.page
    page.fill("#all input", "many")
    page.select_option("#all [name=Outcome]", "saved")
    page.click("#all th >> text=Size")
    page.click("#all .next")
    page.click("#all .top")
    page.click(".contents >> text=All URLs")
    before = report.rows("all")

    page.click("#all tbody a")
    page.wait_for_url(crawled.site.url("/many/34"))
    page.go_back()

    assert report.rows("all") == before
    assert page.input_value("#all input") == "many" and page.input_value("#all [name=Outcome]") == "saved"
    assert page.inner_text("#all .place") == "26 to 50 of 60 matching"


def test_unchecked_links_are_counted_and_the_command_shown_checks_them(report, crawled, copy):
    page = report.page
    assert "4 links were not checked" in page.inner_text("#broken .notice")
    assert sorted(report.urls("unchecked")) == ["/b.pdf", "/lost.png", "http://other.test/", "http://shy.test/"]

    run_shown(page.inner_text("#broken code").replace(str(crawled.job.folder), str(copy.folder)), copy)
    rewrite_report(copy)
    report.show(copy)

    assert page.locator("#broken .notice").count() == 0 and page.inner_text("#unchecked .count") == "none"
    assert {"/lost.png", "http://other.test/"} < set(report.urls("broken"))
    assert report.urls("refused") == ["http://shy.test/"]


def test_no_broken_link_is_not_called_none_while_links_are_unchecked(report, site, job):
    site.page("/", ["/prices.pdf"])
    job.crawl(site.url())
    rewrite_report(job)
    report.show(job)

    assert report.page.inner_text("#broken .count") == "0 of those checked"
    assert "1 link was not checked" in report.page.inner_text("#broken .notice")
    assert report.page.inner_text("#broken code").endswith(("check=files", "--check files"))


def test_a_stopped_refresh_lists_what_is_pending_and_agrees_with_status(report, crawled, copy, monkeypatch):
    home = crawled.site.answers["/"]
    monkeypatch.setitem(crawled.site.answers, "/", Answer(f'{home.body}<p>{words("news")}</p><a href="/new">New</a>'))
    copy.start(refresh="true", CLOSESPIDER_PAGECOUNT=6, CONCURRENT_REQUESTS=1).ends(None)
    counts = copy.command("status", copy.folder).ends().splitlines()[0]
    status = {name: int(count) for count, name in re.findall(r"(\d+) (\w+?)s?\b", counts)}
    rewrite_report(copy)
    report.show(copy)
    page = report.page

    totals = {name: int(count) for count, name in map(str.split, page.locator(".totals a").all_inner_texts())}
    assert {name: count for name, count in totals.items() if count} == status
    pending = copy.listed("pending.txt")
    assert totals["pending"] == len(pending) == int(page.inner_text("#pending .count")) > 25
    assert {crawled.site.url(url) for url in report.urls("pending") if url.isascii()} < set(pending)
    again = len({row["url"] for row in copy.table()}.intersection(pending))
    assert f"{len(pending)} URLs are pending. Of those, {again} were fetched before" in page.inner_text(".notice")
    assert int(page.inner_text("#all .count")) == sum(totals.values()) - again

    run_shown(page.inner_text(".notice code"), copy)
    rewrite_report(copy)
    report.show(copy)
    assert page.locator("#pending").count() == 0
    assert ["/", "Read", "changed", "A page"] in [row[:4] for row in report.rows("changes")]
    assert f"+ {words('news')}" in page.locator("#changes ins").all_inner_texts()


def test_a_pattern_that_was_cut_is_shown_with_its_evidence(report, site, job):
    site.page("/list", [f"/list?order={number}" for number in range(150)], body=f"<p>{words('list', 200)}</p>")
    site.otherwise = lambda asked: site.answers["/list"] if asked.target.startswith("/list?") else None
    job.crawl(site.url("/list"))
    rewrite_report(job)
    report.show(job)

    [(pattern, reason, skipped, evidence, samples)] = report.rows("patterns")
    assert "order" in pattern and int(skipped) == list(job.skipped.values()).count(reason) > 0
    assert "showed nothing new" in evidence and set(samples.split()) <= set(site.urls(*site.requested))


def test_the_next_page_of_a_table_starts_at_its_first_row(report):
    page = report.page
    page.locator("#all .next").scroll_into_view_if_needed()
    first = page.locator("#all tbody tr").first
    expect(first).not_to_be_in_viewport()

    page.click("#all .next")

    expect(first).to_be_in_viewport(ratio=0.1)
    assert page.inner_text("#all .place").startswith("26 to 50 of ")


def test_a_large_job_says_what_is_cut_short_and_links_to_the_texts(report, copy, monkeypatch):
    monkeypatch.setattr(urltables, "MOST_URLS", 10)
    monkeypatch.setattr(findings, "MOST_TEXT_BYTES", 0)
    rewrite_report(copy)
    report.show(copy)
    page = report.page

    assert len(report.rows("all")) == 10
    assert re.search(r"cut short: it has 10 of the 74 rows.*export .* -O urls.csv", page.inner_text("#all"), re.S)
    page.click("#titles tr:has-text('missing') >> text=Read")
    expect(page.locator("body")).to_contain_text(words("/%E6%96%B0%E9%97%BB/%2541"))
