"""`mirror=true`, and the copy as a browser shows it from another folder."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.databases import program
from tests.support.web import Answer, words

SESSION = "k3Jq9ZpX7vTm2LwB8nRd4Ycs"
WIDTHS = "() => [...document.images].map(image => image.naturalWidth)"
TILE_WIDTH = """async () => {
  const image = new Image();
  image.src = getComputedStyle(tile).backgroundImage.slice(5, -2);
  await image.decode();
  return image.naturalWidth;
}"""
# What ordinary scripts do, on a page that a logged-in user has open.
ACTS = """
fetch(live + "/fetch", { method: "POST", mode: "no-cors", credentials: "include" }).catch(() => {});
try { navigator.sendBeacon(live + "/beacon") } catch {}
new Image().src = live + "/image";
document.body.append(Object.assign(document.createElement("iframe"), { src: live + "/frame" }));
document.forms[0].submit();
window.open(live + "/window");
Object.assign(document.createElement("a"), { href: live + "/click" }).click();
location.href = live + "/location";
"""


def picture(width):
    return Answer(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="9"/>', media="image/svg+xml")


def script(code):
    return Answer(code, media="text/javascript")


def sheet(css):
    return Answer(css, media="text/css")


@pytest.fixture
def tab():
    """A tab that can reach no host but 127.0.0.1."""
    with sync_playwright() as playwright:
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=program("chromium-headless-shell"), args=arguments).new_page()


def copies(job):
    return {path.name: path for path in (job.folder / "mirror").rglob("*.*") if path.is_file()}


def test_a_copy_shows_the_site_and_sends_it_nothing(site, outside, job, tab, tmp_path):
    images = '<img src="/thumb?id=1"><img src="http://cdn.test/a.svg"><img src="/icons/delete.svg">'
    images += """<script>document.write('<img src="/Added/' + 'a.svg">')</script>"""
    images += '<img src="/loading.gif" lay-src="/photo.svg">'
    head = '<link rel="stylesheet" href="/style.php"><script src="/config.js"></script>'
    head += '<script type="module" src="/js/main.js"></script>'
    site.page("/", ["/Old", "/app", "/account", "/veiled"], f'<p id="tile">{words("/")}</p>{images}', head=head)
    site.redirect("/Old", "/new/")
    site.page("/new/", body=f'{words("new")}<img src="/secret/a.svg"><img src="/lost"><img src="http://dead.test/a">')
    site.answers["/js/main.js"] = script('import { menu } from "./menu.js"; window.menu = menu')
    site.answers["/js/menu.js"] = script('export const menu = "菜单"')
    site.answers["/js/app.js"] = script(f'document.body.className = ""; // {"x" * 60_000}')
    hidden = '<style>.wait { display: none } p { opacity: 0 }</style><script type="module" src="/js/app.js"></script>'
    site.answers["/veiled"] = Answer(f'<title>Veiled</title>{hidden}<body class="wait"><p>{words("veiled")}</p>')
    site.redirect("/lost", "/")
    build = f"""document.head.appendChild(document.createElement("style")).sheet.insertRule("p {{ color: red }}");
        fetch("/data?key={SESSION}").then(data => data.json()).then(text => root.innerHTML += `<p>${{text}}</p>`)"""
    site.page("/app", body=f'<div id="root"></div><script>{build}</script>')
    acts = f"const live = {json.dumps(site.origin)}; if (location.protocol == 'file:') {{ {ACTS} }} ran = true"
    site.page("/account", body=f'{words("account")}<form action="/form" method="post"></form><script>{acts}</script>')
    site.robots("User-agent: *\nDisallow: /secret")
    site.answers |= {
        "/thumb?id=1": picture(11),
        "/icons/delete.svg": picture(13),
        "/Added/a.svg": picture(15),
        "/photo.svg": picture(16),
        "/loading.gif": picture(1),
        f"/data?key={SESSION}": Answer(json.dumps(words("app")), media="application/json"),
        "/style.php": sheet('@import "//cdn.test/css/more.css";'),
        "/config.js": Answer(f"var session = '{SESSION}'"),
    }
    outside.answers |= {
        "http://cdn.test/a.svg": picture(12),
        "http://cdn.test/css/more.css": sheet("#tile { background: url(../b.svg) }"),
        "http://cdn.test/b.svg": picture(14),
        "http://dead.test/robots.txt": Answer("", 522),
    }
    (job.place / "cookies.txt").write_text(f"Cookie: session={SESSION}")

    output = job.crawl(site.url(), mirror="true", cookies="cookies.txt", RETRY_TIMES=0)

    assert job.saved == site.urls("/", "/new/", "/app", "/account", "/veiled") and site.requested.count("/") == 1
    assert "lacks 1 file that robots.txt forbids" in output and "lacks 1 file that failed" in output
    assert [asked.target for asked in outside.log if "Cookie" in asked.headers] == []
    assert [name for name, path in copies(job).items() if SESSION.encode() in path.read_bytes()] == []

    assert SESSION not in job.feed.read_text("utf-8") and "data.json" not in copies(job)
    assert [json.loads(path.read_text()) for path in (job.folder / "files").rglob("data*")] == [words("app")]

    moved = shutil.move(job.folder / "mirror", tmp_path / "elsewhere")
    site.log.clear()
    tab.goto((moved / "index.html").as_uri())
    tab.wait_for_selector("#tile")
    tab.wait_for_load_state("networkidle")
    assert (tab.evaluate(WIDTHS), tab.evaluate(TILE_WIDTH), tab.evaluate("typeof session")) == (
        [11, 12, 13, 15, 16],
        14,
        "string",
    )
    assert tab.evaluate("menu") == "菜单"
    old, app, account, veiled = tab.evaluate("[...document.links].map(link => link.href)")
    tab.goto(veiled)
    assert tab.evaluate("document.querySelector('p').checkVisibility({ opacityProperty: true })")
    tab.goto(old)
    assert words("new") in tab.inner_text("body")
    tab.goto(app)
    assert tab.evaluate("[...root.children].map(p => getComputedStyle(p).color)") == ["rgb(255, 0, 0)"]
    tab.goto(account, wait_until="networkidle")
    assert (tab.url, tab.evaluate("ran"), site.log) == (account, True, [])


def test_a_copy_is_added_updated_and_rebuilt(site, job):
    site.page("/", ["/stays", "/goes"], f'{words("/")}<img src="/a.svg"><img src="/later">')
    site.pages("/goes", "/later")
    site.page("/stays", headers={"ETag": '"1"'})
    site.override = lambda asked: Answer("", 304) if asked.headers["If-None-Match"] else None
    site.answers["/a.svg"] = picture(1)
    job.crawl(site.url(), render="never")
    assert not (job.folder / "mirror").exists()

    job.crawl(mirror="true")
    assert sorted(site.requested) == ["/", "/a.svg", "/goes", "/later", "/stays"]
    assert job[site.url("/later")]["error"] == "the site sent a web page, not the file"

    untouched = copies(job)["stays.html"].stat().st_mtime_ns
    del site.answers["/goes"]
    site.answers["/a.svg"] = picture(2)
    site.page("/", ["/stays", "/goes", "/later"], f'{words("/")}<img src="/a.svg">')
    job.crawl(refresh="true")
    found = copies(job)
    assert found.keys() == {"index.html", "contents.html", "stays.html", "later.html", "a.svg"}
    assert found["stays.html"].stat().st_mtime_ns == untouched and 'width="2"' in found["a.svg"].read_text()
    assert f'href="{site.url("/goes")}"' in found["a.svg"].with_name("index.html").read_text("utf-8")

    whole = {path: path.read_bytes() for path in found.values()}
    shutil.rmtree(job.folder / "mirror")
    (job.folder / "mirror.sqlite").write_text("damaged" * 100)
    job.command("export", job.folder).ends(saying=["Offline copy:", "(3 pages, 1 other file)"])
    assert {path: path.read_bytes() for path in copies(job).values()} == whole


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_a_shared_job_s_copy_is_written_on_any_machine(site, outside, make_job, database_server, kind):
    private = f'<img src="{site.url("/by-page")}"><p class="hidden">Unseen</p>'
    outside.page("http://site.test/", body=words("/") + private, head='<link rel="stylesheet" href="a.css">')
    css = f"p {{ background: url(a.svg), url({site.url('/by-sheet')}) }} .hidden {{ display: none }}"
    outside.answers["http://site.test/a.css"] = sheet(css)
    outside.answers["http://site.test/a.svg"] = picture(1)
    first, second, database = make_job(name="mirrored"), make_job(name="mirrored"), database_server(kind).url

    output = first.crawl("http://site.test/", mirror="true", render="never", JOB_DATABASE=database)
    second.command("export", second.folder, "-s", f"JOB_DATABASE={database}").ends()

    assert "Unseen" not in first.text("http://site.test/")
    assert [asked.target for asked in outside.log].count("http://site.test/a.css") == 1  # for the text and the copy
    assert site.log == [] and "lacks 2 skipped files" in output
    assert (
        'url("a.svg")' in copies(second)["a.css"].read_text("utf-8") and copies(first).keys() == copies(second).keys()
    )


def test_the_audit_finds_what_style_sheets_lack_and_anchors_that_are_gone(site, job):
    links = ["/old#setup", "/old#install", "#gone", "/notes.txt#line"]
    site.page("/", links, f'{words("/")}<video src="/lost.mp4"></video>', head='<link rel="stylesheet" href="a.css">')
    site.redirect("/old", "/guide")
    site.page("/guide", body=f'<h2 id="setup">{words("guide")}</h2>')
    site.answers["/notes.txt"] = Answer(words("notes"), media="text/plain")
    site.answers["/a.css"] = sheet('@import "b.css";')
    site.answers["/b.css"] = sheet(f'@import "a.css"; /* {"x" * 300_000} */ p {{ background: url(lost.png) }}')

    job.crawl(site.url(), check="assets", render="never")
    job.command("export", job.folder, "--links", "-O", "links.csv").ends()
    job.command("report", job.folder).ends()

    columns = ("source", "target", "kind", "outcome")
    rows = [[row[name].removeprefix(site.origin) for name in columns] for row in job.table(job.place / "links.csv")]
    assert rows == [
        ["/", "/old", "link", "redirect"],
        ["/", "/old#install", "link", "no_anchor"],
        ["/", "/#gone", "link", "no_anchor"],
        ["/", "/notes.txt", "link", "saved"],
        ["/", "/a.css", "style", "checked"],
        ["/", "/lost.mp4", "media", "failed"],
        ["/a.css", "/b.css", "style", "checked"],
        ["/b.css", "/a.css", "style", "checked"],
        ["/b.css", "/lost.png", "image", "failed"],
    ]
    assert "2 links lead to 2 failed URLs" in (job.folder / "report.html").read_text("utf-8")
    assert not (job.folder / "files").exists()
