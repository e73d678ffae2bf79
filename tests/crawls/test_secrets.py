"""A site that repeats the session and the password everywhere, and needs the session in its URLs."""

import gzip
from types import SimpleNamespace
from urllib.parse import parse_qsl, quote

from tests.support.sockets import echoing_web_socket, socks_proxy
from tests.support.web import Answer, markup, words

FIRST, SECOND = "9b1de7a40c5f42e8a3d60f17c2b84e95", "0a7c3e91f5b2468d9c1e7a03b5d2f846"
PASSWORD = "tr0ub4dor&3"
APP = """<div id="root"></div><script>fetch("/data?k=%s").then((reply) => reply.text())
    .then((html) => (root.innerHTML = html + matchMedia("(hover: hover)").matches))</script>"""


def written(job):
    """The names and contents of all files but the test's own, with the stored pages unpacked into an archive."""
    job.command("export", job.folder, "-o", "site.warc").ends()
    job.command("report", job.folder).ends()
    paths = [path for path in job.place.rglob("*") if path.is_file()]
    return b"".join(bytes(path) + path.read_bytes() for path in paths)


def test_no_secret_is_written_and_a_resumed_job_sends_its_new_session(site, job, browser_path):
    session = [FIRST]

    def answer(asked):
        path, _, query = asked.target.partition("?")
        now = session[0]
        if path == "/login":
            form = '<form method="post"><input name="user"><input type="password" name="pwd"></form>'
            cookie = {"Location": f"/?k={now}", "Set-Cookie": f"shop={now}"}
            return Answer("", 303, headers=cookie) if asked.body else Answer(markup(form))
        if path != "/" and dict(parse_qsl(query)).get("k") != now:
            return Answer("No such page", 404)
        links = {"/": ["/a", "/moved", "/gone", "/f.zip"], "/a": ["/app"], "/data": ["/b"]}.get(path, [])
        text = f"<p>{words(path)} en</p><p>{PASSWORD.replace('&', '&amp;')} {quote(PASSWORD)} {now}</p>"
        page = markup(APP % now if path == "/app" else text, [f"{link}?k={now}" for link in links])
        return {
            "/moved": Answer("", 302, headers={"Location": f"/a?k={now}"}),
            "/gone": Answer(page, 404),
            "/f.zip": Answer(
                "zip", media="application/zip", headers={"Content-Disposition": f"inline; filename={now}"}
            ),
        }.get(path) or Answer(gzip.compress(page.encode()), headers={"Content-Encoding": "gzip", "X-Visit": now})

    site.otherwise, job.environment["SITECRAWLER_PASSWORD"] = answer, PASSWORD
    log_in = {"login": "/login", "user": "ann", "files": "all"}

    job.crawl(site.url(), "-L", "DEBUG", DEPTH_LIMIT=1, **log_in)
    session[0] = SECOND
    job.crawl(site.url(), "-L", "DEBUG", DEPTH_LIMIT=9, **log_in)

    assert [url.partition("?")[0] for url in job.saved] == site.urls("/", "/a", "/app", "/b")
    assert words("/data") + " en" in job.text(job.saved[2]) and job.text(job.saved[2]).strip().endswith("true")
    assert f"/a?k={FIRST}" in site.requested and f"/b?k={SECOND}" in site.requested
    everything = written(job)
    assert [secret for secret in (FIRST, SECOND, "tr0ub4dor") if secret.encode() in everything] == []


def test_a_seed_that_was_copied_with_its_session_is_stored_without_it(site, job):
    for session in (FIRST, SECOND):
        site.page(f"/?k={session}", [f"/a?k={session}"])
        site.page(f"/a?k={session}")
        job.crawl(site.url(f"/?k={session}"), DEFAULT_REQUEST_HEADERS=f'{{"Cookie": "shop={session}"}}')

    assert len(job.saved) == 2 and site.requested == [f"/?k={FIRST}", f"/a?k={FIRST}"]
    stored = b"".join(path.read_bytes() for path in job.folder.rglob("*") if path.is_file())
    assert FIRST.encode() not in stored and SECOND.encode() not in stored


def test_a_web_socket_that_is_a_page_s_first_request_passes_the_relay_s_password(site, job, browser_path):
    script = 'const socket = new WebSocket("ws://socket.test/"); socket.onopen = () => socket.send("hello")'
    script += '; socket.onmessage = () => (document.body.innerHTML += "<i></i>")'
    site.page("/", body=f"<p>{words('/')}</p><script>{script}</script>")

    with echoing_web_socket(received := []) as address:
        hosts = {"site.test": site, "socket.test": SimpleNamespace(address=address)}
        with socks_proxy(hosts, "me:hush", asked := []) as proxy:
            job.crawl("http://site.test/", proxy=f"socks5h://me:hush@{proxy}", render="always", wait_for="i")

    assert received == ["hello"] and set(asked) == set(hosts)
