"""The frozen values that `decide` works on: what was asked for, and what is known of the response."""

from collections.abc import Mapping
from enum import IntEnum, auto
from typing import Any, NamedTuple

from scrapy.http import Response, TextResponse

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Page, Source
from sitecrawler.extract.sitemaps import Sitemap
from sitecrawler.extract.traits import WallKind
from sitecrawler.job.records import Lease
from sitecrawler.scheduling.health import ERROR, Signature
from sitecrawler.scheduling.states import UrlState
from sitecrawler.urls import responses
from sitecrawler.urls.parts import digest
from sitecrawler.urls.responses import FetchError
from sitecrawler.urls.scope import SkipReason

_SHELL, _LOG_IN = 1, 2  # the signatures that all app shells share, and all ends of a session


class Attempt(NamedTuple):
    """One request for a leased URL."""

    lease: Lease
    url: str  # as it was sent: a redirect may have added a session ID to the lease's
    method: str = "GET"
    meta: Mapping[str, Any] = {}
    was_sent: bool = True  # False if its error was known beforehand
    has_retry_left: bool = False
    retries_403: bool = False  # it got a 403 that may be for the pace
    retry_after: float | None = None  # the seconds that the host asked us to wait
    bounces: int = 0  # how often the URL has redirected to itself
    is_anonymous: bool = False  # it went without the credentials, since it may change the site
    is_walked: bool = False  # it is an ID of a seed's range
    is_offsite_file: bool = False
    may_fall_back: bool = False  # it is a seed without a scheme, whose site has never answered over https


class Step(IntEnum):
    """The last step that a response has been through."""

    PARSED = auto()
    TRUSTED = auto()
    RENDERED = auto()
    FAILED = auto()  # its error is final
    COMPARED = auto()
    JUDGED = auto()


class ResponseFacts(NamedTuple):
    """At most one of `error`, `redirect`, `page` and `sitemap` is set. With none, it is a file or a 304."""

    response: Response | None = None  # the rendered one, where the page came from the browser
    media_type: str | None = None
    error: FetchError | None = None
    redirect: str | None = None
    page: Page | None = None
    sitemap: Sitemap | None = None
    shell: Page | None = None  # a single-page app that came with status 404
    session_ended: bool = False  # it is the form that `login` names, or a redirect to it
    extraction: Extraction | None = None  # with which the page was read
    skip: SkipReason | None = None  # why a middleware did not send it
    step: Step = Step.PARSED

    # What the later steps add.
    before_rendering: "ResponseFacts | None" = None
    sample: Source | None = None  # the page as the browser showed it, if that had no more content
    loaded: tuple[str, ...] = ()  # the URLs of the scripts and data that the browser fetched for the page
    was_paged: bool = False  # it has several pages of a list. A second fetch would repeat them, or start at the last
    list_is_cut: bool = False  # its list goes on, and the next run may get the rest
    postponed: UrlState | None = None  # there is no browser, or it is a list that is compared last
    needs_second_look: bool = False  # only another fetch can tell its changes from noise
    fingerprint: int | None = None  # of the page's own content
    has_changed: bool | None = None  # from the stored version, if the two were compared
    is_repeat: bool = False  # another ID gave the same page
    stand_in: SkipReason | None = None  # it is a wall, or the site's page for a missing ID

    @property
    def status(self) -> int | None:
        return self.response.status if self.response is not None else None

    @property
    def rendered(self) -> bool:
        return self.before_rendering is not None

    def has_header(self, name: str) -> bool:
        return self.response is not None and name in self.response.headers

    def failed(self, error: FetchError) -> "ResponseFacts":
        """Return these facts with a final error in place of the page or the redirect."""
        return self._replace(error=error, page=None, redirect=None, step=max(self.step, Step.FAILED))

    def source(self) -> Source:
        """Return the page with its packed body."""
        assert self.page is not None and isinstance(self.response, TextResponse)
        encoding = encoding_of(self.response, self.extraction or Extraction())
        return Source(self.response.url, self.page.packed_body, encoding, self.media_type or "")

    def gate(self, url: str) -> WallKind | None:
        """Return what the response asks of a visitor instead of showing the page."""
        if self.redirect and responses.looks_like_log_in(self.redirect) and not responses.looks_like_log_in(url):
            return WallKind.CAPTCHA if "captcha" in self.redirect.lower() else WallKind.LOG_IN
        return self.page.traits.gate if self.page else None

    def signature(self, url: str) -> Signature:
        """Return a value that is equal for all responses of one wall or one outage."""
        if self.session_ended:
            return Signature(_LOG_IN, alarming=True, log_in=True, is_gate=True)
        if self.page or self.redirect:
            # All shells count as one, or an app's new release would look like a wall before every URL.
            page, gate = self.page, self.gate(url)
            if page and page.scripts and page.scripts.shell and not gate:
                value = _SHELL
            elif page:  # real pages that differ only in numbers then cost a probe now and then, but are never lost
                value = page.traits.wording or page.traits.signature
            else:
                value = digest((self.redirect or "").partition("?")[0])
            return Signature(value, bool(gate), log_in=gate is WallKind.LOG_IN, is_gate=bool(gate))
        error = self.error
        if error and (error.transient or error.is_unreachable or self.status in responses.REFUSAL_STATUSES):
            return Signature(ERROR.value, alarming=True, log_in=self.status in (401, 403))
        return Signature(digest(url))


def encoding_of(response: TextResponse, extraction: Extraction) -> str:
    """The argument `encoding` overrides what a page declares. A page from the browser has been decoded already."""
    return extraction.encoding if extraction.encoding and "playwright" not in response.flags else response.encoding
