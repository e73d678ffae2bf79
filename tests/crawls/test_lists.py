"""Lists that only a browser can read to their end, and questions about cookies."""

import re
import signal
from itertools import pairwise
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.support.web import Answer, markup, words

pytestmark = pytest.mark.usefixtures("browser_path")

NO_BROWSER = {"PLAYWRIGHT_LAUNCH_OPTIONS": '{"executable_path": "/no/such/browser"}'}


def rows(name, page):
    return "".join(f"<li class=row><b>{name}-{3 * page + n}</b> {words((name, page, n), 4)}</li>" for n in range(3))


def numbers(job, site, name):
    return [int(number) for number in re.findall(rf"{name}-(\d+)", job.text(site.url(f"/{name}")))]


def scripted(site, name, control, show="list.innerHTML = html", pages=3, start=""):
    """A list whose `control` calls `go(page)`."""
    script = f"""let at = 0;
        const go = (page) => page < {pages} && fetch("/{name}/rows?page=" + (at = page))
            .then((answer) => answer.text()).then((html) => {{ {show} }}); {start}"""
    site.page(f"/{name}", body=f"<h1>List</h1><ul id=list>{rows(name, 0)}</ul>{control}<script>{script}</script>")
    for page in range(pages):
        site.answers[f"/{name}/rows?page={page}"] = Answer(rows(name, page))


def posted(site, name, control, pages=3):
    """A list whose `control` has `{next}` for the number that its form sends."""

    def answer(asked):
        page = int(re.search(r"(\d*)$", unquote(asked.body))[1] or 1)
        pager = control.replace("{next}", str(page + 1)) if page < pages else ""
        return Answer(markup(f"<ul>{rows(name, page - 1)}</ul><p>Page {page} of {pages}</p>{pager}"))

    site.answers[f"/{name}"] = answer


APPEND = "list.insertAdjacentHTML('beforeend', html)"
NEXT = '<div class="pager"><button onclick="go(at + 1)">Next</button></div>'
POSTBACK = """<form method=post><input name=q><input type=hidden name=__EVENTARGUMENT><table><tr><td>a<td>b<td>c
    <td>d<td><a href="javascript:turn('Page${next}')">下一页</a></table></form>
    <script>function turn(to) { document.forms[0].__EVENTARGUMENT.value = to; document.forms[0].submit() }</script>"""


def test_each_kind_of_pager_is_read_to_its_end_and_nothing_else_is_pressed(site, job):
    draw = """pager.innerHTML = [0, 1, 2].filter((n) => n >= at - 1 && n <= at + 1)
        .map((n) => n == at ? `<b>${n + 1}</b>` : `<a onclick="go(${n})">${n + 1}</a>`).join(" ")
        + ' <a onclick="go(2)">»</a>'"""
    scripted(site, "numbers", '<div id="pager"></div>', f"list.innerHTML = html; {draw}", start=draw)
    scripted(site, "lone", '<p><button onclick="go(at + 1)">Zaidi</button></p>', APPEND)
    watch = "new IntersectionObserver(([end]) => end.isIntersecting && go(at + 1)).observe(end)"
    scripted(site, "scrolled", "<style>li {height: 500px}</style><div id=end></div>", APPEND, start=watch)
    tick = "setInterval(() => news.insertAdjacentHTML('beforeend', `<li>${Math.random()}`), 300)"
    scripted(site, "ticking", NEXT + "<ol id=news><li>first<li>second</ol>", start=tick)
    scripted(site, "refusing", NEXT)
    refusals = [Answer("", 429, headers={"Retry-After": "1"})]
    site.override = lambda asked: asked.target == "/refusing/rows?page=1" and refusals and refusals.pop()
    posted(site, "postback", POSTBACK)
    posted(site, "form", "<form method=post><button name=page value={next}>Suivant</button></form>")
    menu = "".join(f"<option value={n}>第{n + 1}页" for n in range(3))
    scripted(site, "menu", f'<select onchange="go(+this.value)">{menu}</select><form><input name=children></form>')
    posted(site, "typed", "<form method=post>Go to page <input name=p> <button>Go</button></form>")
    for page, target in enumerate(["/linked", "/linked?p=2"]):
        control = '<a href="javascript:go(2)">次へ</a><script>go = (n) => location = "/linked?p=" + n</script>'
        site.page(target, body=f"<ul>{rows('linked', page)}</ul>{'' if page else control}")
    acts = """<button onclick="fetch('/act/1', {method: 'POST'})">Kirim</button><p>Your rating</p><div>"""
    acts += "".join(f"""<button onclick="fetch('/act/{n}', {{method: 'POST'}})">{n}</button>""" for n in (1, 2, 3))
    acts += "</div><form method=post action=/act/4><input name=email><button>Next</button></form>"
    acts += "<form method=post action=/act/5>Pages <select name=pages><option>1<option>2</select><button>Order</button>"
    site.page("/acts", body=f"<ul>{rows('acts', 0)}</ul>{acts}")
    names = ["numbers", "lone", "scrolled", "ticking", "refusing", "postback", "form", "menu", "typed"]
    site.hub(*(f"/{name}" for name in [*names, "linked", "acts"]))

    output = job.crawl(site.url(), each="li.row", **{"field.name": "b"}, feed=("-o", "rows.csv"))

    found = [row["name"] for row in job.table(job.place / "rows.csv")]
    for name, count in {**dict.fromkeys(names, 9), "linked": 6, "acts": 3}.items():
        assert [each for each in found if each.startswith(name)] == [f"{name}-{n}" for n in range(count)]
    assert [target for target in site.requested if target.startswith("/act/")] == []
    assert site.requested.count("/linked?p=2") == 1 and "goes on" not in output
    assert all(path.read_text("utf-8").count(" of 3") < 2 for path in job.folder.glob("pages/**/*.txt"))


def test_presses_keep_the_delay_and_a_list_that_is_stopped_or_breaks_off_is_finished_by_the_next_run(site, job):
    scripted(site, "list", NEXT, pages=6)
    options = {"DOWNLOAD_DELAY": 0.3, "RETRY_TIMES": 0}
    run = job.start(site.url("/list"), **options).when(lambda: "/list/rows?page=2" in site.requested)
    run.signal(signal.SIGKILL).ends(None)

    site.override = lambda asked: asked.target.endswith("page=4") and Answer("Sorry", 500)
    assert "goes on after page 4" in job.crawl(site.url("/list"), **options)
    assert numbers(job, site, "list") == [*range(12)]

    site.override, site.log = lambda asked: None, []
    assert "goes on" not in job.crawl(**options)
    assert numbers(job, site, "list") == [*range(18)]
    assert min(b.at - a.at for a, b in pairwise(each for each in site.log if "rows" in each.target)) > 0.15


def test_logged_in_a_pager_may_only_read_and_the_summary_names_each_list_that_goes_on(site, job):
    posted(site, "postback", POSTBACK)
    posted(site, "deletes", POSTBACK.replace("Page$", "Delete$"))
    scripted(site, "long", NEXT, pages=9)
    scripted(site, "closed", NEXT)
    site.robots("User-agent: *\nDisallow: /closed/")
    site.page("/lone", body=f"""<ul>{rows("lone", 0)}</ul><button onclick="fetch('/7/arsip')">Arsip</button>""")
    (job.place / "seeds.txt").write_text("\n".join(site.urls("/postback", "/deletes", "/long", "/closed", "/lone")))
    (job.place / "cookies.txt").write_text("Cookie: session=abc")

    output = job.crawl(seeds="seeds.txt", cookies="cookies.txt", LIST_MAX_PRESSES=3)

    assert [len(numbers(job, site, name)) for name in ("postback", "deletes", "long", "closed")] == [9, 3, 12, 3]
    assert {each.target for each in site.log if each.method == "POST"} == {"/postback"}
    assert [target for target in site.requested if target.startswith(("/7", "/closed/"))] == []
    for name, why in {"deletes": "actions", "long": "LIST_MAX_PRESSES", "closed": "robots.txt"}.items():
        assert re.search(f"/{name} goes on .*{why}", output)


def test_without_a_browser_the_summary_says_that_the_list_goes_on(site, job):
    scripted(site, "list", NEXT)

    assert f"{site.url('/list')} goes on" in job.crawl(site.url("/list"), **NO_BROWSER)


def test_late_sections_closed_shadow_roots_and_scattered_stories_are_read(site, job):
    targets = [f"/news/{number}" for number in range(24)]
    fill = "<script>fetch('/story' + location.pathname).then((r) => r.text()).then((t) => story.append(t))</script>"
    for number, target in enumerate(targets):
        story = "" if number % 6 == 5 else words(target)
        site.page(target, body=f"<h1>News {number}</h1><div id=story>{story}</div>{'' if story else fill}")
        site.answers["/story" + target] = Answer(words(target))
    script = f"""new IntersectionObserver(([it]) => it.isIntersecting && (late.innerText = "{words(1)}")).observe(late);
        card.attachShadow({{mode: "closed"}}).innerHTML = "<p>{words(2)}</p>" """
    tall = f'<p style="height: 3000px">{words("/")}</p>'
    body = f"{tall}<div id=late>Loading...</div>{tall}<div id=card></div><script>{script}</script>"
    site.page("/", targets, body=body)

    job.crawl(site.url())

    job.holds_exactly(site, ["/", *targets])
    assert words(1) in (text := job.text(site.url())) and words(2) in text and "Loading" not in text
    assert sum(row["rendered"] == "True" for row in job.table()) == 5


def consent_page(site, answers):
    """Sends visitors without the cookie to a page that asks for it."""

    def gate(asked):
        if asked.method == "POST":
            cookie = f"answer={parse_qs(asked.body.decode())['answer'][0]}; Path=/; HttpOnly"
            return Answer("", 303, headers={"Location": "/", "Set-Cookie": cookie})
        if urlsplit(asked.target).path == "/consent":
            buttons = "".join(f"<button name=answer value={value}>{name}</button>" for value, name in answers.items())
            question = f"<p>Wir nutzen Cookies.</p><form method=post>{buttons}</form><a href=/yes>Zustimmen</a>"
            return Answer(markup(question))
        if asked.target != "/robots.txt" and not asked.headers["Cookie"]:
            return Answer("", 302, headers={"Location": "/consent"})
        return None

    site.override = gate


def test_a_question_about_cookies_is_refused_in_each_run(site, job):
    targets = site.tree(7)
    consent_page(site, {"yes": "Alle akzeptieren", "no": "Ablehnen"})
    site.pages("/apart")
    (job.place / "seeds.txt").write_text("\n".join(site.urls("/", "/apart")))

    job.crawl(seeds="seeds.txt", depth=1)
    job.crawl(depth=9)

    assert job.saved == site.urls(*targets, "/apart")
    assert {each.headers["Cookie"] for each in site.log} == {None, "answer=no"} and "/yes" not in site.requested


def test_a_question_in_place_of_a_page_is_refused_behind_a_redirect_too(site, job):
    site.redirect("/", "/home")
    answers = """<button onclick="document.cookie = 'a=yes'">同意</button>
        <button onclick="document.cookie = 'a=no'; location.reload()">拒绝</button>"""
    question, page = Answer(markup(f"<p>本站使用 Cookie。</p>{answers}")), Answer(markup(words("/home")))
    site.answers["/home"] = lambda asked: page if asked.headers["Cookie"] == "a=no" else question

    job.crawl(site.url())

    assert words("/home") in job.text(site.url("/home"))


def test_a_question_that_can_only_be_accepted_is_a_wall(site, job):
    site.tree(3)
    consent_page(site, {"yes": "Alle akzeptieren"})

    job.start(site.url()).ends(1, saying=["a question about cookies"])

    assert job.saved == [] and set(site.requested) == {"/", "/consent"}
    assert all(each.method == "GET" for each in site.log)


def test_a_question_in_a_frame_that_reloads_for_ever_is_asked_for_a_few_times_and_is_a_wall(site, job):
    question = "<p>We use cookies.</p><form method=post><button>Accept all</button><button>Reject all</button></form>"
    site.page("/", body="<iframe src=/ask></iframe>")
    site.answers["/ask"] = lambda asked: Answer(
        markup(question if asked.method == "GET" else "<script>top.location.reload()</script>")
    )

    job.start(site.url()).ends(1, saying=["a question about cookies"])

    assert len(site.requested) < 8


def test_auto_takes_its_rows_from_every_page_that_a_script_turns(site, job):
    scripted(site, "films", NEXT, pages=4)

    job.crawl(site.url("/films"), each="auto", feed=("-o", "rows.jsonl"))

    assert re.findall(r"films-(\d+)", (job.place / "rows.jsonl").read_text()) == [str(n) for n in range(12)]


def test_a_script_that_pages_through_rows_of_the_html_needs_no_browser_and_a_sample_s_cookies_stay_its_own(site, job):
    pages = [rows("whole", page) for page in range(3)]
    shown = [f"{page}<li><a href=/login?next=/whole/rows>Log in to reply</a>" for page in pages]
    script = (
        f"<script>const pages = {shown}; let at = 0; go = (n) => list.innerHTML = pages[at = Math.min(n, 2)]; go(0)"
    )
    whole = markup(f"<h1>List</h1><ul id=list>{''.join(pages)}</ul>{NEXT}{script}</script>")
    site.answers["/whole"] = Answer(whole, headers={"Set-Cookie": "viewed=1; Path=/"})
    site.page("/", ["/whole", "/other"])
    site.page("/other", ["/last"], wait=4)
    site.page("/last")

    job.crawl(site.url())

    assert (numbers(job, site, "whole"), job[site.url("/whole")]["rendered"]) == (list(range(9)), "False")
    assert [asked.headers["Cookie"] for asked in site.log if asked.target == "/last"] == [None]
