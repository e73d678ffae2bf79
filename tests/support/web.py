"""A web server on 127.0.0.1 that a test fills with pages, and that remembers what it was asked."""

import random
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from string import ascii_lowercase
from typing import Any


def words(topic, count=40):
    """Text that only this topic has."""
    rng = random.Random(repr(topic))
    return " ".join("".join(rng.sample(ascii_lowercase, 7)) for _ in range(count))


def markup(body, links=(), title="A page", head=""):
    anchors = "".join(f'<li><a href="{link}">go</a></li>' for link in links)
    return f"<!doctype html><title>{title}</title>{head}<body>{body}<ul>{anchors}</ul>"


@dataclass
class Answer:
    body: Any = ""  # text, bytes, or a function that yields bytes
    status: int = 200
    media: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    wait: float = 0
    raw: bool = False  # the body is the whole reply, status line and all


HANG_UP = Answer(status=0)


@dataclass
class Asked:
    target: str
    headers: Any
    at: float
    body: bytes
    method: str


class Site:
    """With absolute URLs as its targets it is an HTTP proxy."""

    def __init__(self, tls=None):
        self.answers, self.log, self.bytes_sent, self.most_at_once = {}, [], 0, 0
        self.override = self.otherwise = lambda asked: None
        self.at_once, self._lock = 0, threading.Lock()
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def respond(self):
                site._respond(self)

            do_GET = do_HEAD = do_POST = do_CONNECT = respond  # noqa: N815

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 200

            def handle_error(self, *_):
                pass  # a crawler that is killed, or has seen enough, hangs up

        self._server = Server(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.origin = f"{'https' if tls else 'http'}://{self.address}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def _respond(self, client):
        body = client.rfile.read(int(client.headers.get("Content-Length", 0)))
        asked = Asked(client.path, client.headers, time.monotonic(), body, client.command)
        with self._lock:
            self.log.append(asked)
            self.at_once += 1
            self.most_at_once = max(self.most_at_once, self.at_once)
            answer = self.override(asked) or self.answers.get(asked.target) or self.otherwise(asked)
            answer = (answer(asked) if callable(answer) else answer) or Answer("No such page", 404)
        time.sleep(answer.wait)
        with self._lock:
            self.at_once -= 1
        if answer is HANG_UP:
            client.close_connection = True
            return
        content = answer.body.encode() if isinstance(answer.body, str) else answer.body
        if answer.raw:
            client.wfile.write(content)
            client.close_connection = True
            return
        length = {"Connection": "close"} if callable(content) else {"Content-Length": len(content)}
        client.send_response(answer.status)
        for name, value in {"Content-Type": answer.media, **length, **answer.headers}.items():
            if value is not None:
                client.send_header(name, value)
        client.end_headers()
        for piece in () if asked.method == "HEAD" else content() if callable(content) else [content]:
            client.wfile.write(piece)
            self.bytes_sent += len(piece)

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def url(self, target="/"):
        return self.origin + target

    def urls(self, *targets):
        return sorted(map(self.url, targets))

    def page(self, target, links=(), body=None, wait=0, headers=None, **parts):
        text = f"<p>{words(target)}</p>" if body is None else body
        self.answers[target] = Answer(markup(text, links, **parts), wait=wait, headers=headers or {})

    def pages(self, *targets):
        for target in targets:
            self.page(target)

    def hub(self, *targets):
        """A home page that links to these. Those that have no answer yet become plain pages."""
        self.page("/", targets)
        self.pages(*(target for target in targets if target.startswith("/") and target not in self.answers))

    def redirect(self, target, to, status=302, headers=None):
        self.answers[target] = Answer("", status, headers={"Location": to, **(headers or {})})

    def robots(self, text):
        self.answers["/robots.txt"] = Answer(text, media="text/plain")

    def tree(self, size, wait=0):
        """Pages with two children each and a few cross links. Returns their targets."""
        rng = random.Random(size)
        targets = ["/", *(f"/n/{number}" for number in range(1, size))]
        for number, target in enumerate(targets):
            self.page(target, [*targets[2 * number + 1 : 2 * number + 3], *rng.choices(targets, k=2)], wait=wait)
        return targets

    def app(self, size, wait=0):
        """Empty shells that a script fills from /data. Returns their targets."""
        script = "fetch('/data' + location.pathname).then(r => r.text()).then(html => root.innerHTML = html)"
        self.answers["/main.js"] = Answer(script, media="text/javascript")
        targets = ["/", *(f"/screen/{number}" for number in range(1, size))]
        for number, target in enumerate(targets):
            self.page(target, body='<div id="root"></div><script src="/main.js"></script>')
            links = "".join(f'<a href="{child}">go</a> ' for child in targets[4 * number + 1 : 4 * number + 5])
            self.answers["/data" + target] = Answer(f"<p>{words(target)}</p>{links}", wait=wait)
        return targets

    @property
    def requested(self):
        """The targets asked for, less robots.txt and the customary sitemap."""
        return [asked.target for asked in self.log if not asked.target.endswith(("/robots.txt", "/sitemap.xml"))]

    def last(self, target):
        return [asked for asked in self.log if asked.target == target][-1]
