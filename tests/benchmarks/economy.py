"""Requests for each content page on a wiki and a directory listing, beside wget and stock Scrapy.

It needs Debian's `mediawiki`, `php-cli`, `php-sqlite3`, `apache2-bin` and `wget`. Each contender has its
default settings, and a proxy on loopback counts what it asks for. One that has not ended by `MOST` is stopped.
"""

import http.client
import random
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.benchmarks import runs
from tests.benchmarks.servers import free_port
from tests.support.web import words

MOST = 3000
ARTICLES = 100
MEDIAWIKI = "/usr/share/mediawiki"
APACHE = """
ServerName 127.0.0.1
Listen 127.0.0.1:{port}
PidFile {folder}/pid
ErrorLog {folder}/errors
DocumentRoot {folder}/files
TypesConfig /etc/mime.types
IndexOptions FancyIndexing HTMLTable
"""


def title(number):
    return words(("title", number), 2).title().replace(" ", "_")


def paragraphs(number, count):
    return [f"{words((number, each), 45).capitalize()}." for each in range(count)]


@contextmanager
def server(command, port, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen(command, **quiet, **options) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield
        finally:
            process.terminate()


@contextmanager
def wiki(folder, port, origin):
    """Articles with one to three revisions, in five categories. Gives the seed and the content pages."""
    environment = runs.ENVIRONMENT | {"MW_CONFIG_FILE": str(folder / "LocalSettings.php")}

    def maintain(script, *arguments, environment=environment):
        command = ["php", f"{MEDIAWIKI}/maintenance/{script}.php", *map(str, arguments)]
        subprocess.run(command, env=environment, cwd=folder, check=True, capture_output=True)

    options = {"dbtype": "sqlite", "dbpath": folder, "confpath": folder, "server": origin, "scriptpath": ""}
    flags = [f"--{name}={value}" for name, value in (options | {"pass": words("password", 3)}).items()]
    maintain("install", *flags, "Wiki", "Admin", environment=runs.ENVIRONMENT)
    with (folder / "LocalSettings.php").open("a") as settings:
        settings.write("$wgPingback = false;\n$wgCacheDirectory = __DIR__;\n$wgArticlePath = '/index.php/$1';\n")
    for revision in range(3):
        texts = {"Main_Page": "".join(f"* [[:Category:Part {part}]]\n" for part in range(5))}
        texts |= {f"Category:Part_{part}": words(part) for part in range(5)}
        for number in range(ARTICLES):
            sections = "".join(
                f"== {text[:7]} ==\n{text}\n" for text in paragraphs(number, 3 + min(revision, number % 3))
            )
            related = title(random.Random(number).randrange(ARTICLES))
            texts[title(number)] = f"{sections}\n[[{related}]]\n[[Category:Part {number % 5}]]"
        for name, text in texts.items():
            (folder / f"{name}.txt").write_text(text)
        maintain("importTextFiles", "--overwrite", "--rc", *(f"{name}.txt" for name in texts))
    maintain("runJobs")
    command = ["php", "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{port}", "-t", MEDIAWIKI]
    with server(command, port, env=environment):
        yield "/index.php/Main_Page", {f"/index.php/{title(number)}" for number in range(ARTICLES)}


@contextmanager
def listing(folder, port, origin):
    """HTML files, four to a folder and two folders deep."""
    targets = {f"/{words(n % 5, 1)}/{2000 + n // 20}/{title(n)}.html": n for n in range(ARTICLES)}
    for target, number in targets.items():
        (path := folder / f"files{target}").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"<!doctype html><h1>{title(number)}</h1><p>{'<p>'.join(paragraphs(number, 4))}")
    modules = ("mpm_event", "authz_core", "mime", "dir", "autoindex")
    loads = "".join(f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n" for name in modules)
    options = "<Location />\nOptions Indexes\n</Location>\n"
    (folder / "apache.conf").write_text(loads + APACHE.format(folder=folder, port=port) + options)
    folder.chmod(0o755)
    with server(["/usr/sbin/apache2", "-X", "-f", folder / "apache.conf"], port):
        yield "/", set(targets)


class Counter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested.append(self.path)
        site = http.client.HTTPConnection("127.0.0.1", self.server.site_port)
        site.request("GET", self.path, headers=dict(self.headers) | {"Connection": "close"})
        answer = site.getresponse()
        body = answer.read()
        self.send_response(answer.status)
        for name in ("Content-Type", "Content-Encoding", "Content-Disposition", "Location"):
            if value := answer.getheader(name):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


CONTENDERS = {
    "sitecrawler": lambda seed, folder: [
        *runs.SITECRAWLER,
        "crawl",
        "site",
        *runs.flags({"seed": seed, "JOBDIR": "job"}),
    ],
    "wget": lambda seed, folder: ["wget", "-q", "-r", "-l", "inf", "--follow-tags=a", seed],
    "stock": lambda seed, folder: runs.stock(seed, folder, **runs.at_once(8)),
}


def main(*names):
    for build in (listing, wiki):
        counter = ThreadingHTTPServer(("127.0.0.1", 0), Counter)
        counter.site_port, counter.handle_error = free_port(), lambda *_: None
        threading.Thread(target=counter.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{counter.server_port}"
        with runs.scratch() as home, build(home, counter.site_port, origin) as (seed, content):
            for name in names or CONTENDERS:
                counter.requested = requested = []
                with runs.scratch() as folder, runs.start(CONTENDERS[name](origin + seed, folder), folder) as crawler:
                    while crawler.poll() is None and len(requested) < MOST:
                        time.sleep(0.05)
                    ended = "ended" if crawler.poll() is not None else "was stopped"
                    crawler.kill()
                found = len(content.intersection(requested))
                each = f"{len(requested) / max(found, 1):.1f} for each of {found} content pages"
                print(f"{build.__name__}, {name}: {ended} after {len(requested):,} requests, {each}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
