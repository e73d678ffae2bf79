"""Variants, walls, changes and duplicates, as a user meets them."""

import itertools
import json

import pytest

from tests.support.web import Answer, markup, words

STORIES = [f"/story/{words(number, 1)}" for number in range(60)]
LOG_IN_FORM = Answer(markup("<h1>Log in</h1><form><input name=user><input type=password></form>"))
CAPTCHA = Answer(markup('<div class="h-captcha" data-sitekey="1"></div>'))


def changes(job):
    return {row["url"]: row["change"] for row in job.table(job.folder / "changes.csv")}


def test_variants_are_cut_with_their_evidence_across_runs_until_traps_are_off(site, job):
    for story in STORIES:
        site.page(story, [f"{story}?view=print"], body=f"<p>{words(story, 60)}</p>")
        site.answers[f"{story}?view=print"] = site.answers[story]
    site.hub(*STORIES[:50])

    output = job.crawl(site.url())

    cut = job.skipped
    assert set(cut.values()) == {"variant"} and len(cut) > 30
    assert f"view=print: {len(cut)} skipped after" in output
    job.command("status", job.folder, min(cut)).ends(
        saying=["view=print", "samples showed nothing that the job lacked"]
    )

    site.hub(*STORIES)
    job.crawl(refresh=True)
    assert set(site.urls(*STORIES)) < set(job.saved)
    assert len(job.skipped) >= len(cut) + 8

    job.crawl(traps="off")
    assert (len(job.saved), job.skipped) == (121, {})


def test_an_edit_link_with_nofollow_is_never_opened_but_either_sign_alone_is(site, job):
    editors, pages = ["/kiln?do=edit", "/w?id=kiln&do=edit"], ["/kiln?do=history", "/wiki/Edit", "/tips?action=edit"]
    anchors = "".join(f'<a rel="nofollow" href="{target}">go</a>' for target in editors + pages[:2])
    site.page("/", pages[2:], body=words("home") + anchors)
    site.pages(*editors, *pages)

    job.crawl(site.url())
    assert job.skipped == dict.fromkeys(site.urls(*editors), "variant")
    assert set(job.saved) == set(site.urls("/", *pages))

    job.crawl(traps="off")
    assert set(job.saved) == set(site.urls("/", *pages, *editors))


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
    site.page("/about", ["/about/print"], body=f"<p>{words('about')}</p><footer>Made at 09:00:01</footer>")
    site.page("/about/print", ["/about"], body=f"<nav>Back</nav><p>{words('about')}</p>")
    site.hub("/about", *prices)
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
