"""Logging in through forms of many kinds, and by hand."""

import json
import os
import stat
import subprocess
import sys
from urllib.parse import parse_qsl

import pytest

from sitecrawler.errors import ArgumentError
from sitecrawler.net.login.password import Recipients, ask_password
from tests.support.cli import ROOT
from tests.support.databases import program
from tests.support.web import Answer, markup, words

PASSWORD = "hush &=密"
FIELDS = (
    '<input type="hidden" name="token" value="t1"><input name="who" id="account"><input type="password" name="secret">'
)
FORM = f'<form method="post" action="%s">{FIELDS}<button name="go" value="1">Enter</button></form>'
SCRIPT = "<script></script>"

# Logs in to each site with one browser, and prints "in" or the error.
LOG_IN = """
import json, sys
from scrapy.crawler import AsyncCrawlerProcess
from sitecrawler.net.access import Access
from sitecrawler.browser.browser import Browser
from sitecrawler.browser.documents import Actions
from sitecrawler.errors import UserError
from sitecrawler.crawling.login import FormLogin
from sitecrawler.config.seeds import parse_seed
from sitecrawler.spiders.survey.spider import SurveySpider

origins, password = json.load(sys.stdin)

class LogsIn(SurveySpider):
    async def start(self):
        browser, access = Browser(self.crawler, Actions("", "", 0)), self.access
        for origin in origins:
            access.jar.clear()
            access.seed_url, result = origin + "/", "in"
            self.seed = parse_seed(origin)
            login = FormLogin("/login", "ann", password, access, self.crawler.engine.download_async, browser)
            try:
                await login.log_in()
            except UserError:
                try:
                    await login.log_in()
                except UserError as error:
                    result = str(error)
            print(json.dumps(result))
        await browser.close()
        return
        yield

process = AsyncCrawlerProcess({"REMOTE_CONTROL_ENABLED": False, "TELNETCONSOLE_ENABLED": False, "LOG_LEVEL": "DEBUG"})
process.crawl(LogsIn, access=Access({"login": "/login"}, [parse_seed(origins[0])]))
process.start()
"""


def members(site, form, *, password=PASSWORD, is_open=False, landing="/", refusal=None):
    """Give the site a log-in page, and return the list of the forms that it is sent."""
    sent = []

    def check(asked):
        sent.append(dict(parse_qsl(asked.body.decode(), keep_blank_values=True)))
        if {"token": "t1", "who": "ann", "secret": password}.items() <= sent[-1].items():
            return Answer("", 303, headers={"Location": landing, "Set-Cookie": "in=1; HttpOnly"})
        return refusal or Answer(markup(form))

    def home(asked):
        is_let_in = is_open or "in=1" in (asked.headers["Cookie"] or "")
        return Answer(markup(words("/"))) if is_let_in else Answer("", 302, headers={"Location": "/login"})

    site.answers |= {"/login": Answer(markup(form)), "/session": check, "/": home}
    return sent


def log_in(job, sites):
    task = json.dumps([[site.origin for site in sites], PASSWORD])
    done = subprocess.run(
        [sys.executable, "-c", LOG_IN],
        input=task,
        cwd=ROOT,
        env=job.environment,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert "hush" not in done.stdout + done.stderr and "Traceback" not in done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


PLAIN = FORM % "/session"
SEND = "fetch('/session', {method: 'POST', body: new URLSearchParams(new FormData(document.forms[0]))})"
FORMS = {
    "plain": PLAIN,
    "beside others": '<form method="post"><input name="user"><input type="password"><input type="password"></form>'
    + PLAIN.replace('<input type="password"', '<input name="email" style="display: none"><input type="password"'),
    "built": f"<script>setTimeout(() => (document.body.innerHTML = `{PLAIN}`), 300)</script>",
    "sent by a script": f"""<form>{FIELDS}<button type="button">Show</button>
        <a onclick="{SEND}.then(() => document.forms[0].remove())">Sign in</a></form>""",
    "in two steps": PLAIN
    + """<script>const form = document.forms[0];
        form.secret.hidden = true;
        form.onsubmit = () => !form.secret.hidden || (form.secret.hidden = false)</script>""",
}


def test_each_kind_of_form_is_sent_once_and_an_admin_area_is_not_entered(make_site, job, browser_path):
    sites = {name: make_site() for name in FORMS}
    sent = {
        name: members(sites[name], FORMS[name], landing="/" if "script" in name else "/wp-admin/") for name in FORMS
    }

    results = log_in(job, sites.values())

    assert dict(zip(FORMS, results, strict=True)) == dict.fromkeys(FORMS, "in")
    assert [len(forms) for forms in sent.values()] == [1] * len(FORMS)
    assert not sent["beside others"][0].get("email")
    assert not any("/wp-admin/" in site.requested for site in sites.values())


def test_a_log_in_may_ask_for_the_name_first_and_may_need_its_button(make_site, job, browser_path):
    first = """<form action="/news"><input type="email" name="email"><button>Subscribe</button></form>
        <form method="post" action="/name"><input name="who"><button>Next</button></form>"""
    second = """<form method="post" action="/session"><input type="hidden" name="token" value="t1">
        <input name="who" value="ann" readonly><input type="password" name="secret">
        <button name="back">Back</button>%s</form>"""
    cases = [
        ("", '<button name="go">Enter</button>', "go"),
        ("", '<input type="submit" name="go">', "go"),
        ("", '<input type="image" name="go" alt="Enter">', "go.x"),
        ("", '<button name="go">Enter</button>' + SCRIPT, "go"),
        (SCRIPT, '<input type="image" name="go" alt="Enter">', "go.x"),
    ]
    sites, stranger, basic = [make_site() for _ in cases], make_site(), make_site()
    sent = [members(site, first + script) for site, (script, *_) in zip(sites, cases, strict=True)]
    for site, (_, button, _) in zip(sites, cases, strict=True):
        shown = Answer(markup(second % button))
        site.answers["/name"] = lambda asked, shown=shown: asked.body == b"who=ann" and shown
    members(stranger, first)
    stranger.page("/name", body=first)
    basic.answers["/login"] = Answer(markup(SCRIPT), 401, headers={"WWW-Authenticate": 'Basic realm="staff"'})

    *results, unknown, hint = log_in(job, [*sites, stranger, basic])

    assert results == ["in"] * len(cases)
    assert [(name in form, "back" in form) for (form,), (*_, name) in zip(sent, cases, strict=True)] == [
        (True, False)
    ] * len(cases)
    assert "no password after the name ann" in unknown and f"http://USER:PASSWORD@{basic.address}/" in hint
    assert not any("/news" in target for site in sites for target in site.requested)


def test_a_refusal_is_noticed_and_not_tried_again(make_site, job, browser_path):
    code = Answer(markup('<form><input name="otp"></form>'))
    cases = [
        (PLAIN, {}, "did not accept"),
        (PLAIN, {"is_open": True}, "did not accept"),
        (PLAIN, {"refusal": Answer("Go back")}, "did not accept"),
        (PLAIN, {"is_open": True, "refusal": Answer(markup("Wrong name or password"))}, "did not accept"),
        (FORMS["sent by a script"], {"is_open": True, "refusal": Answer("", 401)}, "did not accept"),
        (PLAIN, {"refusal": code}, "second factor"),
    ]
    sites = [make_site() for _ in cases]
    sent = [members(site, form, password="other", **more) for site, (form, more, _) in zip(sites, cases, strict=True)]

    results = log_in(job, sites)

    assert [phrase in result for result, (*_, phrase) in zip(results, cases, strict=True)] == [True] * len(cases)
    assert [len(forms) for forms in sent] == [1] * len(cases)


def test_the_password_goes_to_no_other_host_and_is_not_spent_on_a_captcha(make_site, job, browser_path):
    other = make_site()
    cases = {
        FORM % other.url("/session"): "no other host",
        FORM % other.url("/session") + SCRIPT: "no other host",
        FORM % "/moved": "no other host",
        FORM % "/moved" + SCRIPT: "no other host",
        PLAIN.replace("<button", '<input name="captcha"><button'): "captcha",
        words(1): "no log-in form",
    }
    sites = [make_site() for _ in cases]
    sent = [members(site, form) for site, form in zip(sites, cases, strict=True)]
    for site in sites:
        site.redirect("/moved", other.url("/session"), 307)

    results = log_in(job, sites)

    assert [phrase in result for result, phrase in zip(results, cases.values(), strict=True)] == [True] * len(cases), (
        results
    )
    assert other.log == [] and not any(sent)


def test_an_app_s_token_in_storage_serves_the_crawl_and_is_written_nowhere(site, job, browser_path):
    targets = site.app(3)
    site.answers["/main.js"] = Answer(
        """fetch("/data" + location.pathname, {headers: {Authorization: localStorage.token}})
            .then((reply) => reply.text()).then((html) => (root.innerHTML = html))""",
        media="text/javascript",
    )
    send = f"{SEND}.then((reply) => reply.text()).then((token) => (localStorage.token = token, location = '/'))"
    site.page("/login", body=f'<form onsubmit="{send}; return false">{FIELDS}<button>Enter</button></form>')
    site.answers["/session"] = lambda asked: Answer("hush2" if b"secret=hush" in asked.body else "")
    site.override = lambda asked: (
        "/data" in asked.target and asked.headers["Authorization"] != "hush2" and Answer("", 401)
    )
    job.environment["SITECRAWLER_PASSWORD"] = PASSWORD

    output = job.crawl(site.url(), "-L", "DEBUG", login="/login", user="ann")

    job.holds_exactly(site, targets)
    assert b"hush" not in output.encode() + b"".join(p.read_bytes() for p in job.folder.rglob("*") if p.is_file())


def test_the_password_never_goes_down_to_http():
    recipients = Recipients(["http://a.test/login"])
    assert "http://a.test/session" in recipients

    recipients.saw_form_at("https://a.test/login")

    assert [url in recipients for url in ("https://www.a.test/", "http://a.test/", "https://b.a.test/")] == [
        True,
        False,
        False,
    ]


def test_the_password_is_taken_out_of_the_environment(monkeypatch):
    monkeypatch.setenv("SITECRAWLER_PASSWORD", PASSWORD)

    assert ask_password("ann") == PASSWORD and "SITECRAWLER_PASSWORD" not in os.environ
    with pytest.raises(ArgumentError, match="SITECRAWLER_PASSWORD"):
        ask_password("ann")


@pytest.fixture
def screen(job):
    program("chromium")
    server = subprocess.Popen([program("Xvfb"), "-displayfd", "1"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    job.environment["DISPLAY"] = f":{int(server.stdout.readline())}"
    yield
    server.terminate()
    server.communicate()


def test_a_session_from_a_visible_browser_serves_the_crawl(site, job, screen):
    stores = "localStorage.a = 'local'; sessionStorage.b = 'session'; fetch('/done')"
    site.page("/login", body=f"<script>{stores}</script>", headers={"Set-Cookie": "in=1; HttpOnly"})
    site.page("/", body='<div id="root"></div><script>root.append(localStorage.a + " " + sessionStorage.b)</script>')
    (job.place / "mine.json").touch(0o644)

    login = job.command("login", site.url("/login"), "-o", "mine.json", stdin=subprocess.PIPE)
    login.when(lambda: "/done" in site.requested).popen.communicate(b"\n", 60)
    login.ends(saying=["--cookies mine.json"])
    job.crawl(site.url(), cookies="mine.json")

    assert stat.S_IMODE((job.place / "mine.json").stat().st_mode) == 0o600
    assert (site.last("/").headers["Cookie"], job.text(site.url()).strip()) == ("in=1", "local session")


def test_closing_the_window_saves_the_session(site, job, screen):
    site.page("/login", body="<script>setInterval(close, 500)</script>", headers={"Set-Cookie": "in=1"})

    job.command("login", site.url("/login")).ends()

    assert [cookie["name"] for cookie in json.loads((job.place / "cookies.json").read_text())["cookies"]] == ["in"]


def test_logging_in_by_hand_needs_a_screen(job):
    job.environment = {name: value for name, value in job.environment.items() if "DISPLAY" not in name}

    job.command("login", "site.test").ends(1, saying=["no screen"])
