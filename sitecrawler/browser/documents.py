"""What goes into the browser and what comes out. Importing this does not load Playwright."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from http.cookiejar import Cookie
from typing import Any, TypeVar

from scrapy.http import Response, TextResponse

from sitecrawler.net.access import Access
from sitecrawler.net.cookies import host_of, make_cookie, pairs_of
from sitecrawler.net.proxies import parse_proxy
from sitecrawler.net.redaction import Redactor
from sitecrawler.urls.addresses import is_private
from sitecrawler.urls.parts import hostname_of, origin_of, referer_header, site_of

T = TypeVar("T")

# These describe the transfer, or have had their effect.
_DROPPED_HEADERS = frozenset(
    {"content-type", "content-length", "content-encoding", "content-disposition", "transfer-encoding", "set-cookie"}
)
_SANDBOX = re.compile(rb"(?:^|[;,])\s*sandbox\b(?![^;,]*allow-scripts)", re.I)
_CLOSED_SHADOW_ROOT = re.compile(rb"""(<template\b[^<>]*shadowrootmode=["']?)closed""")  # no script could read it
# Python's names for encodings, where a browser knows another.
_LABELS = {
    "cp932": "shift_jis",
    "cp949": "euc-kr",
    "big5hkscs": "big5",
    "cp874": "windows-874",
    "iso2022_jp": "iso-2022-jp",
}


class NoBrowserError(Exception):
    """No browser could be started. The message says why."""


class RenderError(Exception):
    """The page could not be rendered. The message is stored as its error."""


class DataError(RenderError):
    """The page shows nothing because one of its own requests failed. Another try may do better."""

    answers: Sequence[tuple[int, float]] = ()  # see `Traffic.answers`


@dataclass(frozen=True)
class NetworkRoute:
    """How a page's own requests reach the network."""

    proxy: str | None = None
    bypass: str = ""  # the hosts that are reached without the proxy, as in `no_proxy`
    is_public: bool = False  # then the page may not reach private addresses

    def forbids(self, url: str) -> bool:
        """Whether the host is spelled as a private one that the page may not reach. The relay checks addresses."""
        return self.is_public and is_private(hostname_of(url))


class Deadline:
    """The time that the browser has for a page. It starts anew with each press, and waits for the host's turn."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.at = time.monotonic() + seconds

    def renew(self, after: float = 0) -> None:
        self.at = max(self.at, time.monotonic() + after + self.seconds)

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Await `work`, or raise `TimeoutError` when the time is up."""
        task = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=self.at - time.monotonic()))[0]:
                if time.monotonic() >= self.at:
                    raise TimeoutError
            return task.result()
        finally:
            task.cancel()


@dataclass(frozen=True)
class PressRules:
    """What the crawl lets the browser press on a page, and when. By default that is only what `Actions` ask for."""

    presses_unasked: bool = False
    refuses_cookies: bool = False
    most_presses: int = 1000
    largest: int = 16_000_000  # characters of HTML
    retries: int = 0
    # Books the host's next turn, after a pause of so many seconds if it has refused a request. Gives the seconds until
    # then, or None if that is too long to wait.
    book_turn: Callable[[float | None], Awaitable[float | None]] = lambda pause: asyncio.sleep(0, pause or 0)
    allows: Callable[[str], bool] = lambda url: True  # by robots.txt
    is_first_with: Callable[[int], bool] = lambda digest: True  # whether no other page has had this list
    on_progress: Callable[[int], None] = lambda presses: None


@dataclass(frozen=True)
class Document:
    """A page that was fetched over HTTP. The browser is given it rather than asking the host again."""

    url: str
    headers: list[tuple[str, str]]
    body: bytes
    referrer: str | None
    route: NetworkRoute
    cookies: list[dict[str, Any]]  # in Playwright's form
    context: dict[str, Any]  # the options of `Browser.new_context` that log in
    session_storage: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by the URL of an origin's root
    headers_for: Callable[[str], dict[str, str]] | None = None  # gives the headers that log in a request for a URL
    read_only: bool = False  # its scripts may send nothing that could change the site
    meta: Mapping[str, Any] = field(default_factory=dict)  # its request's, for scrapy-playwright's keys
    redactor: Redactor = field(default_factory=Redactor)  # for what the browser gives back
    rules: PressRules = field(default_factory=PressRules)

    @property
    def goto_options(self) -> Mapping[str, Any]:
        return self.meta.get("playwright_page_goto_kwargs") or {}

    def seconds(self, default: float) -> float:
        """Return the time that the browser may take over this page."""
        milliseconds = self.goto_options.get("timeout")
        return float(milliseconds / 1000 if milliseconds else self.meta.get("download_timeout") or default)


@dataclass(frozen=True)
class Actions:
    """The spider's arguments of these names, which apply to every rendered page."""

    wait_for: str
    click: str
    scroll: int


class Ending(Enum):
    """Why a list was not read to its end."""

    NO_BROWSER = auto()
    NOT_RENDERED = auto()
    FAILED = auto()
    PRESSES = auto()
    SCROLLS = auto()
    SIZE = auto()
    ROBOTS = auto()
    ACTION = auto()


@dataclass
class ListOutcome:
    """What came of pressing and scrolling a page."""

    ending: Ending | None = None
    detail: str = ""
    presses: int = 0  # and scrolls, that gave something new
    turned: int = 0  # how many gave another page of a list, or its address

    def end(self, ending: Ending, detail: str = "") -> None:
        self.ending, self.detail = ending, detail


@dataclass
class Rendering:
    html: str = ""
    navigated_to: str | None = None  # where a script wanted to go; the browser did not
    complete: bool = True  # False if the deadline came first, or a script or data request failed
    cookies: list[Any] = field(default_factory=list)
    jar: Any = None  # the `cookiejar` that they belong in
    answers: list[tuple[int, float]] = field(default_factory=list)  # see `Traffic.answers`
    loaded: set[str] = field(default_factory=set)  # see `Traffic.loaded`
    lists: ListOutcome = field(default_factory=ListOutcome)
    left_by_refusal: bool = False  # refusing cookies has loaded another document, which `html` is


def forbids_scripts(response: Response) -> bool:
    """Whether a CSP sandbox blocks scripts. A browser would add nothing, and our own timers would never fire."""
    return any(map(_SANDBOX.search, response.headers.getlist("Content-Security-Policy")))


def document_of(
    response: TextResponse,
    referrer: str | None,
    access: Access,
    *,
    read_only: bool = False,
    meta: Mapping[str, Any] | None = None,
) -> Document:
    """Return what the browser needs to show a response. `meta` is that of its request.

    The page has its secrets again, since its scripts may send them.
    """
    redactor, meta = access.redactor, meta or {}
    url = redactor.restore_url(response.url)
    headers = [
        (name.decode("latin-1"), redactor.restore(value).decode("latin-1"))
        for name, values in response.headers.items()
        if name.decode("latin-1").lower() not in _DROPPED_HEADERS
        for value in values
    ]
    charset = _LABELS.get(response.encoding, response.encoding.replace("_", "-"))
    if "proxy" in meta:
        route = NetworkRoute(meta["proxy"] and parse_proxy(meta["proxy"], "the meta key proxy"))
        is_proxied = bool(route.proxy)
    else:
        route, is_proxied = route_to(url, access), access.is_proxied(url)
    if not is_private(hostname_of(url) if is_proxied else str(response.ip_address)):
        # The other hosts that bypass the proxy are mostly private ones, and nothing would check their addresses.
        route = replace(route, is_public=True, bypass="" if is_proxied or not route.proxy else hostname_of(url))
    return Document(
        url=url,
        headers=[*headers, ("Content-Type", f"text/html; charset={charset}")],
        body=_CLOSED_SHADOW_ROOT.sub(rb"\1open", redactor.restore(response.body)),
        referrer=referrer and referer_header(redactor.restore_url(referrer), url),
        route=route,
        cookies=[] if meta.get("dont_merge_cookies") else _cookies_for(url, access, meta.get("cookiejar")),
        context=_context_options(url, access),
        session_storage=access.session_storage,
        headers_for=partial(_secret_headers, access) if access.secret_headers.keys() - {"Cookie"} else None,
        read_only=read_only,
        meta=meta,
        redactor=redactor,
    )


def route_to(url: str, access: Access) -> NetworkRoute:
    """Choose a page's proxy. The system's applies even if the page bypasses it, since what it loads may not."""
    if access.proxies.given:
        return NetworkRoute(access.proxy_for(url))
    bypass = access.proxies.system.get("no", "")
    if proxy := access.proxies.for_scheme(url.partition(":")[0]):
        return NetworkRoute(proxy, bypass)
    # A context has one proxy, and an http page may load https scripts.
    if url.startswith("http:") and (proxy := access.proxies.for_scheme("https")):
        return NetworkRoute(proxy, f"{hostname_of(url)},{bypass}".rstrip(","))
    return NetworkRoute()


def _secret_headers(access: Access, url: str) -> dict[str, str]:
    return {name: value for name, value in access.headers_for(url).items() if name != "Cookie"}


def _cookies_for(url: str, access: Access, jar: Any) -> list[dict[str, Any]]:
    given = pairs_of(access.headers_for(url).get("Cookie", ""))
    own = [make_cookie(*pair, hostname_of(url), "/", subdomains=False, secure=False) for pair in given.items()]
    return [
        {
            "name": cookie.name,
            "value": cookie.value or "",
            "domain": cookie.domain if cookie.domain.startswith(".") else host_of(cookie),
            "path": cookie.path,
            "secure": cookie.secure or access.is_downgrade(f"http://{host_of(cookie)}/"),
        }
        for cookie in (*own, *access.all_cookies(jar), *access.trails.cookies_of(url))
    ]


def _context_options(url: str, access: Access) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if site_of(url) in access.logins and not access.is_downgrade(url):
        user, password = access.logins[site_of(url)]
        options["http_credentials"] = {"username": user, "password": password, "origin": origin_of(url)}
    if access.local_storage:
        origins = [
            {"origin": origin_of(root), "localStorage": [{"name": n, "value": v} for n, v in items.items()]}
            for root, items in access.local_storage.items()
        ]
        options["storage_state"] = {"cookies": [], "origins": origins}
    return options


def keep_cookies(rendering: Rendering, url: str, access: Access) -> None:
    """Keep the cookies that the page's scripts set, for the next HTTP request.

    The browser also holds those that pages pass only to the pages they lead to, and these must not reach the others.
    """
    for cookie in map(_from_playwright, rendering.cookies):
        if rendering.jar is None and access.trails.has_had(cookie.name):
            access.trails.update(url, cookie)
        else:
            access.jar_named(rendering.jar).set_from_page(cookie)


def put_in_jar(cookies: Iterable[Mapping[str, Any]], access: Access) -> None:
    """Add cookies in Playwright's form to the run's jar."""
    for cookie in map(_from_playwright, cookies):
        access.jar.set_from_page(cookie)


def _from_playwright(cookie: Mapping[str, Any]) -> Cookie:
    name, value, domain, path = cookie["name"], cookie["value"], cookie["domain"], cookie["path"]
    return make_cookie(name, value, domain, path, subdomains=domain[0] == ".", secure=cookie["secure"])
