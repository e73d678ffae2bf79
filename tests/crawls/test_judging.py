"""Variants, walls, changes and duplicates, as a user meets them."""

import itertools
import json
import re
from collections import Counter

import pytest

from tests.support.web import Answer, markup, words

STORIES = [f"/story/{words(number, 1)}" for number in range(60)]
LOG_IN_FORM = Answer(markup("<h1>Log in</h1><form><input name=user><input type=password></form>"))
CAPTCHA = Answer(markup('<div class="h-captcha" data-sitekey="1"></div>'))


def changes(job):
    return {row["url"]: row["change"] for row in job.table(job.folder / "changes.csv")}


def test_the_junk_of_a_kind_that_rests_leaves_the_results_until_traps_are_off(site, job):
    stories = [f"/story/{words(number, 1)}" for number in range(110)]
    for story in stories:
        site.page(story, [f"{story}?view=print"], body=f"<p>{words(story, 60)}</p>")
        site.answers[f"{story}?view=print"] = site.answers[story]
    site.hub(*stories[:100])

    output = job.crawl(site.url())

    cut, opened = job.skipped, {site.url(target) for target in site.requested if "print" in target}
    assert set(cut.values()) == {"variant"} and len(cut) >= 99 and 8 < len(opened) < 70
    assert len(job.saved) == len(list((job.folder / "pages").rglob("*.txt"))) == 201 - len(cut)
    assert f"/story/*?view=print: {len(cut)} left out" in output
    job.command("status", job.folder, min(cut)).ends(saying=["view=print", "were opened in a row and showed nothing"])

    site.hub(*stories)
    job.crawl(refresh=True)
    assert changes(job) == {site.url(): "changed"} | dict.fromkeys(site.urls(*stories[100:]), "added")

    before = len(site.requested)
    job.crawl(traps="off")
    assert (len(job.saved), job.skipped) == (221, {})
    assert opened.isdisjoint(site.urls(*site.requested[before:]))
    assert all(job[url]["duplicate_of"] == url.partition("?")[0] and job.text(url) for url in opened)


def test_an_edit_link_with_nofollow_is_never_opened_but_either_sign_alone_is(site, job):
    editors = [f"{story}?do=edit" for story in STORIES[:6]]
    others = [f"{STORIES[0]}?do=history", "/tips?action=edit"]
    for story, editor in zip(STORIES, editors, strict=False):
        site.page(story, body=f'{words(story)}<a rel="nofollow" href="{editor}">Edit</a>')
    site.page("/", [*STORIES[:6], others[1]], body=f'{words("home")}<a rel="nofollow" href="{others[0]}">History</a>')
    site.pages(*editors, *others)

    job.crawl(site.url())
    assert job.skipped == dict.fromkeys(site.urls(*editors), "variant")
    assert set(job.saved) == set(site.urls("/", *STORIES[:6], *others))

    job.crawl(traps="off")
    assert set(site.urls(*editors)) < set(job.saved)


def test_a_page_that_stands_in_for_others_is_a_wall_and_a_lone_one_is_a_page(site, job):
    site.answers |= {"/board/1": LOG_IN_FORM, "/board/2": LOG_IN_FORM}
    site.page("/errors/403", body="<h1>Access denied</h1><p>The key lacks the scope for this call.</p>")
    site.hub(*STORIES[:5], "/board/1", *STORIES[5:20], "/errors/403", *STORIES[20:30], "/board/2")

    job.crawl(site.url())

    assert job.skipped == dict.fromkeys(site.urls("/board/1", "/board/2"), "wall")
    assert job.saved == site.urls("/", "/errors/403", *STORIES[:30])


def test_the_crawl_s_own_visits_and_cookies_change_no_page(site, job):
    """The list counts each story's visits. A view keeps its page size in the session, and a story sets a cookie."""
    visits, sizes, sessions, stories = Counter(), {}, itertools.count(10**20), STORIES[:6]

    def listing(asked):
        session = re.search(r"SESSID=(\d+)", asked.headers.get("Cookie", ""))
        if "all" in asked.target:
            sizes[session and session[1]] = 6
        size = sizes.get(session[1], 3) if session else 3
        rows = [f'<li><a href="{each}">{words(each, 3)}</a> seen {visits[each]} times' for each in stories]
        shown = (
            "".join(rows[size * ("page" in asked.target) :][:size])
            + asked.headers.get("Cookie", "").count("last") * "!"
        )
        body = f'<ul>{shown}</ul><a href="/list?size=all">Show all</a> <a href="/list?page=2">Next</a>'
        return Answer(markup(body), wait=0.3 * ("page" in asked.target))

    def story(asked):
        visits[asked.target] += 1
        return Answer(markup(words(asked.target)), headers={"Set-Cookie": f"last={asked.target}; Path=/"})

    site.answers |= dict.fromkeys(["/list", "/list?page=2", "/list?size=all"], listing) | dict.fromkeys(stories, story)
    site.answers["/"] = lambda asked: Answer(
        markup(words("/"), ["/list"]), headers={"Set-Cookie": f"SESSID={next(sessions)}"}
    )

    job.crawl(site.url(), CONCURRENT_REQUESTS_PER_DOMAIN=1)
    assert words(stories[5], 3) in job.text(site.url("/list?page=2")) and "!" not in job.text(site.url("/list?page=2"))
    assert "SESSID" in site.last("/list?page=2").headers["Cookie"]

    job.crawl(refresh=True)
    assert changes(job) == {}


def test_a_logged_in_crawl_asks_only_for_what_reads(site, job):
    def row(number):
        return f'<tr><td><a href="/topic/{number}">{words(number, 3)}</a><td><a href="/x.php?t={number}">Sperren</a>'

    topics, tabs = [f"/topic/{number}" for number in range(4)], '<a href="/topic/0/reviews">Meinungen</a>'
    rows, bounce = "".join(map(row, range(4))), '<a href="/tidy">Ordnung schaffen</a>'
    site.pages(*topics, "/topic/0/reviews", "/x.php?t=2")
    site.redirect("/tidy", "/")
    site.answers["/"] = lambda asked: Answer(
        markup(tabs + (f"<table>{rows}</table>{bounce}" if "Cookie" in asked.headers else ""))
    )
    (job.place / "cookies.txt").write_text("member=yes")

    output = job.crawl(site.url(), cookies="cookies.txt")

    assert job.saved == site.urls("/", "/topic/0/reviews", *topics)
    assert "Cookie" not in site.last("/topic/0/reviews").headers and "Cookie" in site.last("/topic/1").headers
    assert job.skipped == {site.url(f"/x.php?t={number}"): "action" for number in range(4)}
    assert "/x.php?t=*" in output and "allow_actions" in output and "/tidy only redirected back" in output

    job.crawl(cookies="cookies.txt", allow_actions="t=2")
    assert [target for target in site.requested if "x.php" in target] == ["/x.php?t=2"]


def test_a_url_that_a_sitemap_lists_is_never_cut(site, job):
    copies = [f"{story}?view=print" for story in STORIES[:30]]
    for story, copy in zip(STORIES, copies, strict=False):
        site.page(story, [copy])
        site.answers[copy] = site.answers[story]
    site.hub(*STORIES[:30])
    site.answers["/sitemap.xml"] = Answer("\n".join(site.urls(*copies)), media="text/plain")

    job.crawl(site.url())

    assert (len(job.saved), job.skipped) == (61, {})


@pytest.mark.parametrize("wall", [LOG_IN_FORM, CAPTCHA], ids=["log-in", "captcha"])
def test_a_wall_that_spares_the_home_page_is_waited_out(site, job, wall):
    targets, walled = site.tree(80, wait=0.01), []

    def refuse(asked):
        if len(site.log) > 30 and asked.target != "/" and (not walled or asked.at < walled[0] + 2):
            walled.append(asked.at)
            return wall
        return None

    site.override = refuse
    job.crawl(site.url())

    job.holds_exactly(site, targets)


def test_a_site_behind_a_log_in_says_so_and_the_job_goes_on_with_cookies(site, job):
    targets = site.tree(8)
    site.override = lambda asked: "member" not in asked.headers.get("Cookie", "") and LOG_IN_FORM
    (job.place / "cookies.txt").write_text("member=yes")

    job.start(site.url()).ends(1, saying=["shows a log-in form instead of its pages", "-a login=URL"])
    job.crawl(cookies="cookies.txt")
    job.holds_exactly(site, targets)

    site.override = lambda asked: "/n/" in asked.target and LOG_IN_FORM
    job.start(refresh=True, cookies="cookies.txt").ends(1, saying=["The pages that the job has are kept"])
    job.holds_exactly(site, targets)


def test_a_refresh_and_duplicates_see_through_what_changes_by_itself(site, job):
    visits, prices = itertools.count(100), dict.fromkeys(STORIES[:10], "19.99")

    def page(story):
        own = f"<p>{words(story)}</p><p>Price: {prices[story]}</p>"
        return markup(f"{own}<div>Guest number {next(visits)}</div><footer>{words(next(visits), 4)}</footer>")

    site.answers |= dict.fromkeys(prices, lambda asked: Answer(page(asked.target)))
    site.page("/about", ["/about/print"], body=f"<p>{words('about')}</p>")
    site.page("/about/print", ["/about/print"], body=f"<nav><a href=/about>Back</a></nav><p>{words('about')}</p>")
    site.hub(*prices, "/about")
    job.crawl(site.url(), text="none")
    assert job[site.url("/about/print")]["duplicate_of"] == site.url("/about")

    prices[STORIES[4]] = "18.99"
    job.crawl(refresh=True)

    assert changes(job) == {site.url(STORIES[4]): "changed"}


def test_the_main_text_leaves_out_the_site_s_template_on_every_page(site, job):
    blurb = f"{words('blurb', 60)}."
    for story in STORIES[:40]:
        paragraphs = "".join(f"<p>{words((story, part), 60)}.</p>" for part in range(3))
        site.page(story, body=f"<article><h1>{story}</h1>{paragraphs}<p>{blurb}</p></article>")
    site.hub(*STORIES[:40])

    job.crawl(site.url(), text="main")

    texts = [job.text(url) for url in site.urls(*STORIES[:40])]
    assert all(len(text) > 1400 and blurb not in text for text in texts)


@pytest.mark.usefixtures("browser_path")
def test_routes_that_answer_404_with_an_app_are_judged_by_what_it_shows(site, job):
    views = {"/": f"{words('home')} <a href=/guide>1</a> <a href=/gone>2</a>", "/guide": words("guide")}
    script = f"root.innerHTML = {json.dumps(views)}[location.pathname] || '<h1>Page not found</h1>'"
    shell = markup(f'<div id="root"></div><script>{script}</script>')
    site.answers |= {"/": Answer(shell), "/guide": Answer(shell, 404), "/gone": Answer(shell, 404)}

    job.crawl(site.url())

    assert (job.saved, job.listed("failed.txt")) == (site.urls("/", "/guide"), [site.url("/gone")])
    assert words("guide") in job.text(site.url("/guide"))
