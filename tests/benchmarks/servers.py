"""Servers for the benchmarks, on 127.0.0.1: nginx for real sites, and a generator for made-up ones."""

import asyncio
import json
import random
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from tests.benchmarks.runs import scratch

DOCS = {
    "postgresql-doc-15": "/usr/share/doc/postgresql-doc-15/html",
    "sqlite3-doc": "/usr/share/doc/sqlite3",
    "python3.11-doc": "/usr/share/doc/python3.11/html",
    "git-doc": "/usr/share/doc/git-doc",
}
# Never looked at while tuning.
OTHER_DOCS = {"apache2-doc": "/usr/share/doc/apache2-doc/manual", "cmake-doc": "/usr/share/doc/cmake-data/html"}

APP = b"fetch('/api' + location.pathname).then(r => r.json()).then(d => root.innerHTML = d.html)"


def real_sites(names):
    """Yield the name and folder of each of these sites, or of all. `dynamic` is the first with `?id=N` for links."""
    sites = DOCS | OTHER_DOCS | {"dynamic": None}
    for name in [name for name in names if name in sites] or sites:
        yield name, sites[name] or with_ids(Path(DOCS["postgresql-doc-15"]))


def with_ids(root):
    numbers = {path.name: number for number, path in enumerate(sorted(root.glob("*.html")))}

    def by_id(link):
        return f'href="page.php?id={numbers[link[1]]}' if link[1] in numbers else link[0]

    with scratch() as folder:
        folder.chmod(0o755)
        for name, number in numbers.items():
            (folder / f"{number}.html").write_text(re.sub(r'href="([^"#]+)', by_id, (root / name).read_text()))
        shutil.copy(folder / f"{numbers['index.html']}.html", folder / "index.html")
        return folder


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def nginx(root):
    port = free_port()
    with scratch() as folder:
        (folder / "nginx.conf").write_text(
            f"daemon off; pid {folder}/pid; error_log {folder}/errors; events {{}} http {{"
            " include /etc/nginx/mime.types; access_log off; absolute_redirect off; sendfile on;"
            f" keepalive_requests 100000; server {{ listen 127.0.0.1:{port}; root {root};"
            " location = /page.php { try_files /$arg_id.html =404; } } }"
        )
        with subprocess.Popen(["nginx", "-c", folder / "nginx.conf"]) as server:
            time.sleep(0.3)
            try:
                yield f"http://127.0.0.1:{port}/"
            finally:
                server.terminate()


@contextmanager
def slowed(origin, seconds):
    """Yield the address of a relay that holds each request to `origin` back. It runs in a thread."""

    async def copy(reader, writer, wait):
        with suppress(OSError):
            while data := await reader.read(1 << 18):
                await asyncio.sleep(wait)
                writer.write(data)
                await writer.drain()
        writer.close()

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", urlsplit(origin).port)
        await asyncio.gather(copy(reader, far_writer, seconds), copy(far_reader, writer, 0))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0, backlog=512))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
    finally:
        loop.call_soon_threadsafe(server.close)


@contextmanager
def made_up(**shape):
    """A tree of pages, as `serve` describes. Yields the origin of each host."""
    command = [sys.executable, "-m", "tests.benchmarks.servers", json.dumps(shape)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield [f"http://127.0.0.1:{port}" for port in json.loads(server.stdout.readline())]
        finally:
            server.terminate()


async def serve(
    pages, fan_out=10, latency=0.0, words=300, hosts=1, slow_hosts=0, app_every=0, sitemap=False, cards=False, art=False
):
    """`/p/N` links to its `fan_out` children. `/times` gives when each page was first and last asked for."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(2, 9))) for _ in range(30_000)]
    sentences = [" ".join(rng.choices(vocabulary, [1 / n for n in range(1, 30_001)], k=15)) for _ in range(500)]
    times = []

    def content(number):
        children = range(number * fan_out + 1, min((number + 1) * fan_out + 1, pages))
        lines = random.Random(number).choices(sentences, k=words // 15)
        card = '<div class="card"><h3><a href="http://shop.test/{0}/{1}">{2:.20}</a></h3><p>{2}.</p></div>'
        text = "".join(card.format(number, n, line) if cards else f"<p>{line}.</p>" for n, line in enumerate(lines))
        links = "".join(f'<a href="/p/{child}">more</a> ' for child in children)
        name = " ".join(random.Random(-number).choices(vocabulary, k=4))
        picture = f'<img src="/art/{number}.svg">' if art else ""
        return f"<h1>{name}</h1>{picture}{text}<p>{name} 第{number}章</p>{links}"

    def answer(path, host):
        if path == "/times":
            return 200, "application/json", json.dumps(times).encode()
        if path == "/app.js":
            return 200, "text/javascript", APP
        if path.startswith("/art/"):
            return 200, "image/svg+xml", f'<svg xmlns="http://www.w3.org/2000/svg"><text>{path}</text></svg>'.encode()
        if path.startswith("/api/p/"):
            return 200, "application/json", json.dumps({"html": content(int(path[7:]))}).encode()
        if sitemap and path == "/sitemap.xml":
            parts = "".join(f"<sitemap><loc>/map/{n}</loc></sitemap>" for n in range(0, pages, 50_000))
            return 200, "text/xml", f"<sitemapindex>{parts}</sitemapindex>".encode()
        if path.startswith("/map/"):
            listed = range(int(path[5:]), min(int(path[5:]) + 50_000, pages))
            return (
                200,
                "text/xml",
                f"<urlset>{''.join(f'<url><loc>/p/{n}</loc></url>' for n in listed)}</urlset>".encode(),
            )
        if not path.startswith("/p/"):
            return 404, "text/html", b"Not found"
        number = int(path[3:])
        times.append((time.time(), host))
        shell = app_every and number % app_every == app_every - 1
        body = '<div id="root"></div><script src="/app.js"></script>' if shell else content(number)
        return 200, "text/html; charset=utf-8", f"<!doctype html><title>Page {number}</title><body>{body}".encode()

    class Connection(asyncio.Protocol):
        def __init__(self, host):
            self.host, self.received = host, b""

        def connection_made(self, transport):
            self.transport = transport

        def data_received(self, data):
            self.received += data
            if self.received.endswith(b"\r\n\r\n"):
                head, self.received = self.received, b""
                unchanged = b"if-none-match" in head.lower()
                status, kind, body = answer(head.split(b" ", 2)[1].decode(), self.host)
                status, body = (304, b"") if unchanged else (status, body)
                lines = (
                    f'HTTP/1.1 {status} OK\r\nContent-Type: {kind}\r\nETag: "1"\r\nContent-Length: {len(body)}\r\n\r\n'
                )
                wait = 3 if self.host < slow_hosts else latency
                if wait:
                    loop.call_later(wait, self.transport.write, lines.encode() + body)
                else:
                    self.transport.write(lines.encode() + body)

    loop = asyncio.get_running_loop()
    servers = [await loop.create_server(lambda n=n: Connection(n), "127.0.0.1", 0, backlog=512) for n in range(hosts)]
    print(json.dumps([server.sockets[0].getsockname()[1] for server in servers]), flush=True)
    await asyncio.sleep(3600)


if __name__ == "__main__":
    asyncio.run(serve(**json.loads(sys.argv[1])))
