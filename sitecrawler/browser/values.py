"""What goes into the browser and what comes out. Importing this does not load Playwright."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sitecrawler.net.redaction import Redactor


class NoBrowserError(Exception):
    """No browser could be started. The message says why."""


class RenderError(Exception):
    """The page could not be rendered. The message is stored as its error."""


class DataError(RenderError):
    """The page shows nothing because one of its own requests failed. Another try may do better."""


@dataclass(frozen=True)
class Route:
    """The way that a page's own requests take."""

    proxy: str | None = None
    bypass: str = ""  # the hosts that are reached without the proxy, as in `no_proxy`
    is_public: bool = False  # then the page may not reach private addresses


@dataclass(frozen=True)
class Document:
    """A page that was fetched over HTTP. The browser is given it rather than asking the host again."""

    url: str
    headers: list[tuple[str, str]]
    body: bytes
    referrer: str | None
    route: Route
    cookies: list[dict[str, Any]]  # in Playwright's form
    context: dict[str, Any]  # the options of `Browser.new_context` that log in
    session_storage: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by the URL of an origin's root
    headers_for: Callable[[str], dict[str, str]] | None = None  # gives the headers that log in a request for a URL
    read_only: bool = False  # its scripts may send nothing that could change the site
    meta: Mapping[str, Any] = field(default_factory=dict)  # its request's, for scrapy-playwright's keys
    redactor: Redactor = field(default_factory=Redactor)  # for what the browser gives back

    def seconds(self, default: float) -> float:
        """Return the time that the browser may take over this page."""
        milliseconds = (self.meta.get("playwright_page_goto_kwargs") or {}).get("timeout")
        return float(milliseconds / 1000 if milliseconds else self.meta.get("download_timeout") or default)


@dataclass(frozen=True)
class Actions:
    wait_for: str
    click: str
    scroll: int


@dataclass
class Rendering:
    html: str = ""
    navigated_to: str | None = None  # where a script wanted to go; the browser did not
    complete: bool = True  # False if the deadline came first, or a script or data request failed
    cookies: list[Any] = field(default_factory=list)
    jar: Any = None  # the `cookiejar` that they belong in
