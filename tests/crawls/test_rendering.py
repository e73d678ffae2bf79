"""Pages that need JavaScript, in a real browser."""

import os
import pty
import signal
import time

import psutil
import pytest

from tests.support.web import Answer, markup, words

pytestmark = pytest.mark.usefixtures("browser_path")

NO_BROWSER = {"PLAYWRIGHT_LAUNCH_OPTIONS": '{"executable_path": "/no/such/browser"}'}


def rendered(job):
    return sorted(row["url"] for row in job.table() if row["rendered"] == "True")


@pytest.mark.parametrize("threaded", [False, True], ids=["one-loop", "as-on-windows"])
def test_an_app_is_rendered_unasked_and_each_page_is_requested_once(site, job, threaded):
    targets = site.app(12)
    site.answers["/data/screen/3"].wait = 2

    job.crawl(site.url(), _PLAYWRIGHT_THREADED_LOOP=threaded)

    job.holds_exactly(site, targets)
    assert rendered(job) == site.urls(*targets)
    assert {site.requested.count(target) for target in targets} == {1}


def test_analytics_cost_a_few_renderings(site, job):
    targets = [f"/{section}/{number}" for section in "abcdefghijklmnopqrst" for number in range(10)]
    for target in targets:
        site.page(target, head="<script>fetch('/count')</script>")
    site.hub(*targets)

    job.crawl(site.url())

    assert 1 <= site.requested.count("/count") <= 10
    assert (len(job.saved), rendered(job)) == (201, [])


def test_pages_that_come_while_the_first_samples_are_in_the_browser_are_rendered_too(site, job):
    targets = [f"/product/{number}" for number in range(8)] + ["/about", "/help/1", "/news/1", "/news/2", "/news/3"]
    script = (
        "<script>fetch('/reviews' + location.pathname).then(r => r.text()).then(t => document.body.append(t))</script>"
    )
    for target in targets:
        site.page(target, body=f"<p>{words(target)}</p>{script}")
        site.answers["/reviews" + target] = Answer(words(("reviews", target)))
    site.hub(*targets)

    job.crawl(site.url())

    job.holds_exactly(site, ["/", *targets])
    assert all(words(("reviews", target)) in job.text(site.url(target)) for target in targets)


def test_the_argument_encoding_holds_for_rendered_pages_and_for_exports(site, job):
    story = "这家书店每天早上八点开门，晚上十点关门。"
    bodies = {
        "/": f"<p>{story}</p><a href=/app>应用</a>",
        "/app": f"<p id=root><script>root.append('{story}')</script>",
    }
    for target, body in bodies.items():
        site.answers[target] = Answer(markup(body).encode("gbk"), media="text/html; charset=big5")

    job.crawl(site.url(), encoding="gbk")
    assert [story in job.text(site.url(target)) for target in bodies] == [True, True]
    assert rendered(job) == site.urls("/app")

    job.command("export", "job", "--text", "markdown", "-O", "pages.jsonl").ends()
    assert [story in page["text"] for page in job.json_lines("pages.jsonl")] == [True, True]


def test_routes_shadow_roots_and_late_content(site, job):
    route = (
        "<script>root.innerHTML = `<p>Route ${location.hash}</p><a href='#!one'>1</a> <a href='#/two'>2</a>`</script>"
    )
    site.page("/app", body=f'<div id="root"></div>{route}')
    shadow = "host.attachShadow({mode: 'open'}).innerHTML = '<p>甲<slot></slot>丙</p><a href=/inner>x</a>'"
    site.answers["/shadow"] = Answer(
        markup(f"<div id=host>乙</div><script>{shadow}</script>").encode("gbk"), media="text/html; charset=gbk"
    )
    site.page(
        "/late", body="<p id=p>Loading...</p><script>setTimeout(() => p.textContent = 'Here at last', 2000)</script>"
    )
    site.page("/inner")
    site.hub("/app", "/shadow", "/late")

    job.crawl(site.url(), render="always")

    assert job.saved == site.urls("/", "/app", "/app#!one", "/app#/two", "/shadow", "/inner", "/late")
    assert job.text(site.url("/app#/two")).startswith("Route #/two\n")
    assert job.text(site.url("/shadow")).startswith("甲乙丙\n")
    assert job.text(site.url("/late")) == "Here at last\n"


def test_wait_for_scroll_and_click(site, job):
    script = """
        let scrolled = 0, clicked = 0;
        const show = (text) => list.insertAdjacentHTML("beforeend", `<p style="height: 3000px">${text}`);
        const add = (text) => fetch("/more").then(() => show(text));
        const atEnd = () => innerHeight + scrollY > document.body.scrollHeight - 100;
        onscroll = () => scrolled < 3 && atEnd() && add(`s${scrolled++}`);
        setTimeout(() => list.insertAdjacentHTML("beforebegin",
            `<button id=more onclick="add('c' + clicked++); clicked == 4 && this.remove()">More</button>`), 1500);
    """
    site.page("/", body=f'<div id="list"><p style="height: 3000px">top</div><script>{script}</script>')

    job.crawl(site.url(), wait_for="#more", click="#more", scroll=10)

    assert sorted(job.text(site.url()).split()) == ["c0", "c1", "c2", "c3", "s0", "s1", "s2", "top"]


def test_awkward_pages_are_saved_as_they_stand_and_load_no_images_or_fonts(site, job):
    awkward = {
        "/dialog": "<script>alert(1); confirm(2); onbeforeunload = () => 'stay'</script>",
        "/pop-up": "<a id=a target=_blank></a><script>open(a.href = '/opened'); a.click(); a.remove()</script>",
        "/download": "<script>onload = () => location = '/file.zip'</script>",
        "/poll": "<script>setInterval(() => fetch('/ping?' + Date.now()), 30)</script>",
        "/long-poll": "<script>fetch('/never')</script>",
        "/clock": "<i id=i></i><script>setInterval(() => i.textContent = Date.now(), 10)</script>",
        "/spin": "<script>setTimeout(() => { for (;;); })</script>",
        "/blocked": "<script src=/never.js></script>",
        "/heavy": "<img src=/never><style>@font-face {font-family: f; src: url(/font)} p {font-family: f}</style>",
    }
    site.answers["/never"] = site.answers["/never.js"] = Answer(wait=100)
    for target, extra in awkward.items():
        site.page(target, body=f"<p>{words(target)}</p>{extra}")
    site.hub(*awkward)

    job.crawl(site.url(), render="always", DOWNLOAD_TIMEOUT=6)

    for target in awkward:
        assert words(target) in job.text(site.url(target))
    assert not {"/opened", "/font", "/file.zip"} & set(site.requested)
    assert site.requested.count("/never") == 1


def test_a_script_s_navigation_is_a_redirect_under_scope_and_robots(site, make_site, job):
    other = make_site()
    site.robots("User-agent: *\nDisallow: /private")
    for target, to in {"/a": "/private", "/b": other.url(), "/c": "/landing"}.items():
        site.page(target, body=f"<script>location.replace('{to}')</script>")
    site.page("/landing", body=f"<p>{words(1)}</p><iframe src=/private/frame></iframe>")
    site.hub("/a", "/b", "/c")

    job.crawl(site.url())

    assert [job[site.url(t)]["redirect_to"] for t in ("/a", "/b", "/c")] == [
        site.url("/private"),
        other.url(),
        site.url("/landing"),
    ]
    assert job.saved == site.urls("/", "/landing")
    assert (other.log, [target for target in site.requested if "private" in target]) == ([], [])


def test_the_browser_has_the_crawl_s_proxy_log_in_cookies_and_user_agent(make_site, job):
    proxy = make_site()
    script = "document.cookie = 'js=1'; fetch('/data').then(r => r.text()).then(t => root.innerHTML = t)"
    proxy.page("http://site.test/", body=f'<div id="root"></div><script>{script}</script>')
    challenge = Answer("", 401, headers={"WWW-Authenticate": "Basic"})
    proxy.answers["http://site.test/data"] = lambda asked: (
        Answer("<a href=/next>go</a>") if asked.headers["Authorization"] else challenge
    )
    proxy.page("http://site.test/next")
    (job.place / "cookies.txt").write_text("site.test\tFALSE\t/\tFALSE\t0\tsession\tabc\n")

    job.crawl("http://ann:pw@site.test/", proxy=proxy.origin, cookies="cookies.txt", USER_AGENT="mine/2")

    for target in ("data", "next"):
        headers = proxy.last(f"http://site.test/{target}").headers
        assert (headers["User-Agent"], sorted(headers["Cookie"].split("; "))) == ("mine/2", ["js=1", "session=abc"])


def test_a_public_page_s_scripts_cannot_reach_this_machine(site, outside, job):
    outside.page(
        "http://site.test/", body=f"<p>{words(1)}</p><script>fetch('{site.url()}', {{mode: 'no-cors'}})</script>"
    )

    job.crawl("http://site.test/", render="always")

    assert (rendered(job), site.log) == (["http://site.test/"], [])


def test_a_page_whose_data_fails_is_not_saved_empty(site, job):
    targets = site.app(2)
    site.override = lambda asked: asked.target == "/data/screen/1" and Answer("", 503)
    job.crawl(site.url(), RETRY_TIMES=0)
    assert job.listed("failed.txt") == [site.url("/screen/1")]

    site.override = lambda asked: None
    job.crawl()
    job.holds_exactly(site, targets)


@pytest.mark.parametrize("victim", ["--remote-debugging-pipe", "run-driver"], ids=["browser", "driver"])
def test_a_dead_browser_or_driver_is_replaced(site, job, victim):
    targets = site.app(25, wait=0.2)
    run = job.start(site.url(), DOWNLOAD_TIMEOUT=8).when(lambda: "/data/screen/6" in site.requested)

    next(child for child in run.children() if victim in " ".join(child.cmdline())).kill()
    run.ends()

    job.holds_exactly(site, targets)


def test_ctrl_c_leaves_no_process_behind_and_loses_nothing(site, job):
    targets = site.app(25, wait=0.3)
    run = job.start(site.url()).when(lambda: "/data/screen/6" in site.requested)
    children = run.children()

    run.signal(signal.SIGINT).ends(130)
    alive = psutil.wait_procs(children, timeout=3)[1]
    job.crawl()

    assert [child for child in alive if child.is_running() and child.status() != psutil.STATUS_ZOMBIE] == []
    job.holds_exactly(site, targets)


def test_with_no_browser_static_pages_go_on_and_shells_stay_pending(site, job):
    site.app(2)
    site.page("/tracked", head="<script>void 0</script>")
    site.hub("/screen/1", "/tracked", "/plain")

    job.start(site.url(), **NO_BROWSER).ends(1, saying=["playwright install"])
    assert (job.saved, job.listed("pending.txt")) == (site.urls("/", "/tracked", "/plain"), [site.url("/screen/1")])

    job.crawl()
    assert rendered(job) == [site.url("/screen/1")]


def test_sampling_with_no_browser_is_only_a_note_and_no_scripts_need_none(site, job):
    site.hub("/tracked")
    assert "browser" not in job.crawl(site.url(), deny="tracked", **NO_BROWSER).replace(str(job.place), "")

    site.page("/tracked", head="<script>void 0</script>")
    assert job.crawl(deny="", **NO_BROWSER).count("No browser was found") == 1


def test_a_terminal_is_offered_the_installer(site, job):
    site.app(1)
    screen, terminal = pty.openpty()
    setting = "PLAYWRIGHT_LAUNCH_OPTIONS=" + NO_BROWSER["PLAYWRIGHT_LAUNCH_OPTIONS"]
    run = job.command("crawl", "site", "-a", f"seed={site.url()}", "-s", setting, stdin=terminal, stderr=terminal)

    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(screen, 1000)
    time.sleep(0.2)
    os.write(screen, b"n\n")

    run.ends(1)
    assert b"playwright install" in os.read(screen, 10_000)


def test_a_cookie_that_the_browser_refuses_costs_neither_the_page_nor_the_other_cookies(site, job):
    targets = site.app(5)
    cookies = ["session=1", "tab=a\tb", "__Http-id=1", "far=1; Path=/" + "x" * 2000]
    for target, cookie in zip(targets, cookies, strict=False):
        site.answers[target].headers["Set-Cookie"] = cookie

    job.crawl(site.url(), CONCURRENT_REQUESTS_PER_DOMAIN=1)

    job.holds_exactly(site, targets)
    assert all(site.requested.count(target) == 1 for target in targets)
    assert "session=1" in site.last("/data" + targets[-1]).headers["Cookie"]


def test_an_odd_status_or_header_still_gives_the_page_s_own_text(site, job):
    def body(target):
        return f"<p>{words(target)}</p><script>document.body.append('added')</script>"

    site.answers["/205"], site.answers["/299"] = Answer(body("/205"), 205), Answer(body("/299"), 299)
    site.page("/named", body=body("/named"), headers={"Content-Disposition": "file; filename=a.html"})
    site.page("/open", body=body("/open"), headers={"Content-Security-Policy": "sandbox allow-scripts"})
    site.page("/shut", body=body("/shut"), headers={"Content-Security-Policy": "img-src *; sandbox allow-forms"})
    site.hub("/205", "/299", "/named", "/open", "/shut")

    job.crawl(site.url(), render="always", PLAYWRIGHT_MAX_PAGES_PER_CONTEXT=1)

    for target in ("/205", "/299", "/named", "/open"):
        assert job.text(site.url(target)) == f"{words(target)}\nadded\n"
    assert job.text(site.url("/shut")) == f"{words('/shut')}\n"


def test_a_page_may_take_the_names_of_built_ins_and_may_try_to_go_back(site, job):
    scripts = {
        "/collections": "function Map() {} function Set() {}",
        "/names": "var performance = 1, Promise = 2, RegExp = 3, eval = 4",
        "/back": "alert('Members only'); history.back()",
        "/go": "history.go(-1)",
    }
    for target, script in scripts.items():
        fill = f"setTimeout(() => root.innerText = '{words(target)}', 50)"
        site.page(target, body=f'<div id="root"></div><script>{script}; {fill}</script>')
    site.hub(*scripts)

    job.crawl(site.url(), PLAYWRIGHT_MAX_PAGES_PER_CONTEXT=1)

    job.holds_exactly(site, ["/", *scripts])
    assert [job.text(site.url(target)) for target in scripts] == [words(target) + "\n" for target in scripts]
