"""The browser alone, with real pages: what its scripts may send, where they may connect, and what it keeps."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.cli import ROOT
from tests.support.sockets import echoing_web_socket, socks_proxy
from tests.support.web import Answer, markup, words

# Renders pages in one browser. The public address only labels a response, and is never connected to.
RENDER = """
import asyncio, gc, json, sys
from dataclasses import replace
from ipaddress import ip_address
from playwright.async_api import CDPSession
from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse
from scrapy_playwright.page import PageMethod
from sitecrawler.net.access import Access
from sitecrawler.browser import browser as browser_module, relay
from sitecrawler.browser.browser import Browser
from sitecrawler.browser.documents import document_of
from sitecrawler.browser.documents import Actions, PressRules, RenderError
from sitecrawler.browser.handler import BrowserHandler
from sitecrawler.config.seeds import parse_seed

task = json.load(sys.stdin)

async def addresses_of(name):
    return ["127.0.0.1"]

relay.addresses_of = addresses_of

async def send_late(session, method, *arguments, send=CDPSession.send):
    if method in ("Fetch.continueRequest", "Fetch.failRequest"):
        await asyncio.sleep(task["lag"])
    reply = await send(session, method, *arguments)
    await asyncio.sleep(task["lag"] / 4 * (method == "Runtime.evaluate"))
    return reply

def hear_late(session, event, listener, on=CDPSession.on):
    async def listen(paused):
        await asyncio.sleep(task["lag"] * ("redirect" in paused["request"]["url"]))
        await listener(paused)
    on(session, event, listen)

if task["lag"]:
    CDPSession.send, CDPSession.on = send_late, hear_late

if task["pages_per_browser"]:
    browser_module.PAGES_PER_BROWSER = task["pages_per_browser"]
    gc.disable()  # in a crawl, full collections are many browsers apart

def is_advert(request):
    return "advert" in request.url

class Renders(Spider):
    name = "renders"

    async def start(self):
        access = Access(task["arguments"], [parse_seed(task["url"])], self.settings)
        browser = Browser(self.crawler, Actions("", "", task["scroll"]))
        for page in task["pages"]:
            address = ip_address("93.184.216.34" if task["public"] else "127.0.0.1")
            url = task["url"].replace("ann:password@", "")
            response = HtmlResponse(url, body=page["html"], encoding="utf-8", ip_address=address)
            methods = [PageMethod(*call) for call in page.get("methods", ())]
            meta = page.get("meta", {}) | {"playwright_page_methods": methods}
            document = document_of(response, None, access, read_only=task["read_only"], meta=meta)
            document = replace(document, rules=PressRules(presses_unasked=bool(task["lag"])))
            try:
                rendering = await browser.render(document)
                html = rendering.navigated_to or rendering.html
            except RenderError as error:
                html = str(error)
            browsers = sum(type(each) is BrowserHandler for each in gc.get_objects())
            print(json.dumps({"html": html, "results": [method.result for method in methods], "browsers": browsers}))
        await browser.close()
        return
        yield

process = AsyncCrawlerProcess({
    "PLAYWRIGHT_BROWSER_PROVIDER": "sitecrawler.browser.finding.FindingBrowserProvider",
    "HTTPPROXY_ENABLED": bool(task["arguments"]),
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "LOG_LEVEL": "ERROR",
    "DOWNLOAD_TIMEOUT": 60,
    **task["settings"],
})
process.crawl(Renders)
process.start()
"""


@pytest.fixture
def render(job, browser_path):
    def render(
        url, *pages, arguments=None, scroll=0, public=False, read_only=False, lag=0, pages_per_browser=0, **settings
    ):
        pages = [page if isinstance(page, dict) else {"html": page} for page in pages]
        task = {"url": url, "pages": pages, "arguments": arguments or {}, "settings": settings}
        task |= {"scroll": scroll, "public": public, "read_only": read_only, "lag": lag}
        task |= {"pages_per_browser": pages_per_browser}
        done = subprocess.run(
            [sys.executable, "-c", RENDER],
            input=json.dumps(task),
            cwd=ROOT,
            env=job.environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return render


def page(script, body=""):
    return markup(f"<p>{words(1)}</p>{body}<script>{script}</script>")


def test_a_logged_in_page_s_scripts_read_but_do_not_write(site, make_site, render):
    other = make_site()
    script = """
        const post = (url, body, method = "POST") => fetch(url, {method, body, keepalive: true}).catch(() => {});
        post("/graphql?read", JSON.stringify({query: "query { me { name } }"}));
        post("/api/search", "q=locks");
        fetch("/data"), fetch("/moves"), fetch("%s", {mode: "no-cors"});
        post("/graphql?write", JSON.stringify({query: "mutation { like }"}));
        post("/api.php", "action=options"), post("/notes/1", "", "DELETE"), fetch("/logout");
        navigator.sendBeacon("/api/search?beacon");
        new Worker(URL.createObjectURL(new Blob([`fetch("${origin}/worker", {method: "POST"})`])));
        onpagehide = () => post("/leaving");
        document.onvisibilitychange = () => post("/hidden");
        setTimeout(() => document.forms[0].submit(), 500);
    """
    site.redirect("/moves", "/posts/7/delete")
    html = page(script % other.url("/library"), '<form method="post" action="/form"></form>')

    render(site.url(), html, page(""), html, read_only=True, DEFAULT_REQUEST_HEADERS={"X-Token": "t", "Cookie": "a=1"})

    assert set(site.requested) == {"/graphql?read", "/api/search", "/data", "/moves"}
    assert (site.last("/data").headers["X-Token"], site.last("/data").headers["Cookie"]) == ("t", "a=1")
    assert other.last("/library").headers["X-Token"] is None


def test_a_logged_in_page_loads_over_its_web_socket_but_changes_nothing(site, render):
    received = []
    with echoing_web_socket(received) as host:
        script = f"""
            const socket = new WebSocket("ws://{host}/live");
            socket.onopen = () => ["deletePost", "getPost"].map((method) => socket.send(JSON.stringify({{method}})));
            socket.onmessage = (event) => document.body.append(words + JSON.parse(event.data).method.toUpperCase());
            const words = "{words(2)}";
        """
        (shown,) = render(site.url(), markup(f"Loading...<script>{script}</script>"), read_only=True)

    assert received == ['{"method":"getPost"}'] and "GETPOST" in shown["html"]


@pytest.mark.parametrize("public", [True, False])
def test_a_public_page_cannot_reach_a_name_that_resolves_to_a_private_address(site, render, public):
    host = site.address.replace("127.0.0.1", "inside.test")
    script = f"""
        fetch("http://{host}/fetch", {{mode: "no-cors"}}), new WebSocket("ws://{host}/socket");
        setTimeout(() => {{}}, 500);
    """

    render("http://site.test/", page(script), public=public)

    assert sorted(site.requested) == ([] if public else ["/fetch", "/socket"])


def test_the_browser_goes_through_a_socks_proxy_with_its_password(site, job, browser_path):
    targets, asked = site.app(3), []

    with socks_proxy({"site.test": site}, "me:p@w", asked) as proxy:
        job.crawl("http://site.test/", proxy=f"socks5h://me:p%40w@{proxy}")

    assert [words(target) in job.text(f"http://site.test{target}") for target in targets] == [True] * 3
    assert set(asked) == {"site.test"}


def test_scrapy_playwright_s_meta_keys_and_settings(site, render):
    site.answers["/found"] = Answer(markup("Found it"))
    form = page(
        "fetch('/advert'), fetch('/data')",
        '<form method="post" action="/found"><input name="q"><button>Go</button></form>',
    )
    language = {"html": page(""), "methods": [["evaluate", "navigator.language"]]}

    sent, failed, named, again, preset, plain = render(
        site.url(),
        {"html": form, "methods": [["fill", "input", "42"], ["click", "button"], ["inner_text", "body"]]},
        {"html": form, "methods": [["click", "#none"]], "meta": {"playwright_page_goto_kwargs": {"timeout": 1500}}},
        language | {"meta": {"playwright_context": "a", "playwright_context_kwargs": {"locale": "fr"}}},
        language | {"meta": {"playwright_context": "a", "playwright_page_goto_kwargs": {"wait_until": "load"}}},
        language | {"meta": {"playwright_context": "b"}},
        language,
        PLAYWRIGHT_CONTEXTS={"b": {"locale": "de"}, "default": {"locale": "nl"}},
        PLAYWRIGHT_ABORT_REQUEST="__main__.is_advert",
    )

    assert (
        "Found it" in sent["html"] and sent["results"][2].strip() == "Found it" and site.last("/found").body == b"q=42"
    )
    assert "page method click" in failed["html"]
    assert [each["results"] for each in (named, again, preset, plain)] == [["fr"], ["fr"], ["de"], ["nl"]]
    assert set(site.requested) == {"/data", "/found"}


def test_browsers_that_were_replaced_do_not_pile_up_in_memory(site, render):
    shown = render(site.url(), *[page("")] * 5, pages_per_browser=1)

    assert all(words(1) in each["html"] for each in shown)
    assert shown[-1]["browsers"] in (1, 2)


BOX = '<div id="box" style="height: 300px; overflow: auto">%s</div>'
TALL = '<div id="list" style="position: relative; height: 2000px"></div>'
ROW = "const row = (n) => `<b>Row ${n}</b> <i>of</i> <i>forty</i>`;"
ROW += "const place = (n) => `position: absolute; top: ${n * 50}px`;"
LISTS = {
    "drawn anew": (
        BOX % TALL,
        """(box.onscroll = () => {
            const first = Math.floor(box.scrollTop / 50), shown = [...Array(40).keys()].slice(first, first + 8);
            box.firstChild.replaceWith(box.firstChild.cloneNode());
            box.firstChild.innerHTML = shown.map((n) => `<div style="${place(n)}">${row(n)}</div>`).join("");
        })()""",
    ),
    "recycled": (
        TALL + '<p style="height: 900px">Footer',
        """list.innerHTML = "<div></div>".repeat(17);
        (onscroll = () => {
            const first = Math.min(23, Math.max(0, Math.floor((scrollY - list.offsetTop) / 50)));
            for (let n = first; n < first + 17; n++)
                Object.assign(list.children[n % 17], {innerHTML: row(n), style: place(n)});
        })()""",
    ),
    "trimmed": (
        '<div id="list" style="overflow-anchor: none"></div>',
        """let n = 0;
        (onscroll = () => {
            if (n == 40 || (n && innerHeight + scrollY < document.body.scrollHeight - 99)) return;
            do list.insertAdjacentHTML("beforeend", `<div style="height: 200px">${row(n++)}</div>`); while (n % 8);
            while (list.children.length > 12) list.firstChild.remove();
            list.style.paddingTop = (n - list.children.length) * 200 + "px";
        })()""",
    ),
    "plain, below a counter": (
        '<div id="list"><div id="counter">0</div></div>',
        """for (let n = 0; n < 40; n++)
            list.insertAdjacentHTML("beforeend", `<div style="height: 99px">${row(n)}</div>`);
        onscroll = () => (counter.textContent = "Scrolled")""",
    ),
}


def test_scrolling_keeps_each_row_of_a_virtual_list_once_and_in_order(site, render):
    shown = render(site.url(), *(page(ROW + script, body) for body, script in LISTS.values()), scroll=10)

    rows = {
        name: list(map(int, re.findall(r"Row (\d+)", each["html"]))) for name, each in zip(LISTS, shown, strict=True)
    }
    assert rows == {name: [*range(40)] for name in LISTS}
    assert shown[-1]["html"].count('id="counter"') == 1


def test_a_slow_machine_loses_no_redirect_no_late_text_and_no_page_of_a_list(site, render):
    """The crawler hears late of what the browser does. With a password, Playwright itself tells late of requests."""

    def rows(number):
        return "".join(f"<li>Row {3 * number + n} {words((number, n), 4)}" for n in range(3))

    def listing(number, script):
        pager = "" if number else '<a href="javascript:go()">Next page</a>'
        return page(script, f"<ul id=list>{rows(number)}</ul>{pager}")

    post = """form = document.body.appendChild(Object.assign(document.createElement("form"), {method: "post"}));
        go = () => { let ticks = 0; const id = setInterval(() => ++ticks == 5 && form.submit(), 100) }"""
    site.answers["/"], site.answers["/rows"] = Answer(listing(1, "")), Answer(rows(1))
    site.answers["/slow.css"] = Answer("", media="text/css", wait=4)
    fill = "fetch('/rows').then((answer) => answer.text()).then((html) => list.innerHTML = html)"
    put_off = "requestAnimationFrame(() => setTimeout(() => setTimeout(() => setTimeout(() => %s, 150))))"

    redirected, *shown = render(
        site.url().replace("//", "//ann:password@"),
        page("location = '/redirect'"),
        page(put_off % fill, f"<ul>{rows(0)}</ul><ul id=list></ul>"),
        page("", f"<ul>{rows(0)}</ul><link rel=stylesheet href=/slow.css><script>0</script><ul>{rows(1)}</ul>"),
        listing(0, post),
        lag=0.8,
        DEFAULT_REQUEST_HEADERS={"X-Token": "t"},  # so that each request waits for the crawler
    )

    assert redirected["html"].endswith("/redirect")
    assert [re.findall(r"Row (\d)", each["html"]) for each in shown] == [list("012345")] * 3
