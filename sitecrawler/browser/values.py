"""What goes into the browser and what comes out. Importing this does not load Playwright."""

from dataclasses import dataclass, field
from typing import Any


class NoBrowserError(Exception):
    """No browser could be started. The message says why."""


class RenderError(Exception):
    """The page could not be rendered. The message is stored as its error."""


class DataError(RenderError):
    """The page shows nothing because one of its own requests failed. Another try may do better."""


@dataclass(frozen=True)
class Document:
    """A page that was fetched over HTTP. The browser is given it rather than asking the host again."""

    url: str
    headers: list[tuple[str, str]]
    body: bytes
    referrer: str | None
    is_public: bool  # then its scripts may not reach private addresses
    cookies: list[dict[str, Any]]  # in Playwright's form
    context: dict[str, Any]  # the options of `Browser.new_context` that differ between pages: proxy and log-in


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
