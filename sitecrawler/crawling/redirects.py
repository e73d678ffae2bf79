"""Following a redirect. Its target is a URL of its own in the job, at the same distance."""

from collections.abc import Container
from typing import Any

from scrapy import Request, Spider
from scrapy.http import HtmlResponse
from scrapy.settings import BaseSettings

from sitecrawler.crawling.parsing import ParsedResponse
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.frontier.intake import found_as
from sitecrawler.job.results import LOOP_ERROR
from sitecrawler.metakeys import HINTS
from sitecrawler.net.credentials import is_secret_header
from sitecrawler.net.headers import header
from sitecrawler.urls.fetcherrors import ErrorCode, FetchError
from sitecrawler.urls.files import redirect_hints
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.parts import origin_of, resolve, url_key

_MOST_BOUNCES = 3
_BODY_HEADERS = ("Content-Type", "Content-Length", "Content-Encoding", "Content-Language", "Content-Location")


class Redirects:
    """Keeps the settings and meta keys of Scrapy's RedirectMiddleware and MetaRefreshMiddleware."""

    def __init__(self, settings: BaseSettings, spider: Spider) -> None:
        self._enabled = settings.getbool("REDIRECT_ENABLED")
        self._most_hops = settings.getint("REDIRECT_MAX_TIMES")
        self._priority_adjust = settings.getint("REDIRECT_PRIORITY_ADJUST")
        self._longest_refresh = settings.getfloat("METAREFRESH_MAXDELAY")
        self._handled: Container[int] = getattr(spider, "handle_httpstatus_list", ())

    def is_wanted(self, own: Request, parsed: ParsedResponse) -> bool:
        """Whether the spider wants this redirect followed. If not, it gets the response."""
        meta, status = own.meta, parsed.status or 0
        if meta.get("dont_redirect"):
            return False
        if status < 300:  # a script or a meta refresh
            return True
        handled = status in self._handled or status in meta.get("handle_httpstatus_list", ())
        return self._enabled and not handled and not meta.get("handle_httpstatus_all")

    def apply_meta_refresh(self, leased: LeasedRequest, parsed: ParsedResponse) -> None:
        """A callback of the user's gets the page that a refresh leads to. For the crawl's own rule it is a link."""
        response, page = parsed.response, parsed.page
        if not (page and isinstance(response, HtmlResponse) and any(h & Hint.REFRESH for h in page.links.values())):
            return
        refresh = response.meta_refresh
        target = resolve(refresh.url) if refresh and refresh.delay < self._longest_refresh else None
        if target and url_key(target) != url_key(leased.lease.url) and not leased.request.meta.get("dont_redirect"):
            parsed.page, parsed.redirect = None, target

    def is_followed_in_place(self, leased: LeasedRequest, parsed: ParsedResponse) -> bool:
        """Whether to send the request again: a page that redirects to itself has set a cookie or added a session ID.

        A redirect that cannot be followed at all is turned into an error.
        """
        target, own = parsed.redirect, leased.request
        assert target is not None and parsed.response is not None
        if own.meta.get("redirect_times", 0) >= self._most_hops or own.meta.get("redirect_ttl") == 0:
            parsed.redirect, parsed.error = None, FetchError(ErrorCode.REDIRECT, "too many redirects")
        elif leased.lease.kind is Kind.CHECK and _returns_for_a_cookie(own, target, parsed):
            parsed.redirect, parsed.error = None, FetchError(ErrorCode.REFUSED, "the host insists on cookies")
        elif url_key(target) == url_key(leased.lease.url) and own.method in ("GET", "HEAD"):
            changes_something = target != own.url or parsed.rendered or header(parsed.response, "Set-Cookie")
            if changes_something and leased.bounces < _MOST_BOUNCES:
                leased.bounces += 1
                leased.request = own.replace(url=target)
                return True
            parsed.redirect, parsed.error = None, FetchError(ErrorCode.REDIRECT, LOOP_ERROR)
        return False

    def request_for_target(self, leased: LeasedRequest, parsed: ParsedResponse) -> Request:
        own, lease, target, status = leased.request, leased.lease, parsed.redirect, parsed.status or 0
        assert target is not None
        reason = status if status >= 300 else "script" if parsed.rendered else "meta refresh"
        meta: dict[str, Any] = {
            **own.meta,
            **found_as(target, lease.distance, lease.kind),
            HINTS: lease.hints & Hint.ASSET.value | redirect_hints(lease.url, target, lease.kind, lease.hints),
            "redirect_times": own.meta.get("redirect_times", 0) + 1,
            "redirect_ttl": own.meta.get("redirect_ttl", self._most_hops) - 1,
            "redirect_urls": [*own.meta.get("redirect_urls", ()), own.url],
            "redirect_reasons": [*own.meta.get("redirect_reasons", ()), reason],
        }
        request = own.replace(url=target, meta=meta, priority=own.priority + self._priority_adjust)
        keeps_method = status in (307, 308) or (status in (301, 302) and own.method != "POST")
        if lease.kind is Kind.CHECK or (not keeps_method and own.method not in ("GET", "HEAD")):
            request = request.replace(method="GET", body=b"", cls=Request)
            for name in _BODY_HEADERS:
                request.headers.pop(name, None)
        if origin_of(target) != origin_of(own.url):
            request.cookies = {}
            for name in [name for name in request.headers if is_secret_header(name)]:
                del request.headers[name]
            for key in () if meta.get("http_auth_domain") else ("http_user", "http_pass"):
                request.meta.pop(key, None)
        return request


def _returns_for_a_cookie(own: Request, target: str, parsed: ParsedResponse) -> bool:
    """Whether a redirect sets a cookie and leads back. A check sends no cookies, so it would go round for ever."""
    is_loop = target in (own.url, *own.meta.get("redirect_urls", ()))
    return is_loop and parsed.response is not None and "Set-Cookie" in parsed.response.headers
