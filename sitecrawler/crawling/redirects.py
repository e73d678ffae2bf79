"""Following a redirect. Its target is a URL of its own in the job, at the same distance."""

from collections.abc import Container, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy.settings import BaseSettings

from sitecrawler.crawling.facts import Attempt, ResponseFacts
from sitecrawler.crawling.kinds.base import kind_of
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.frontier.intake import found_as
from sitecrawler.job.records import Lease
from sitecrawler.metakeys import HINTS
from sitecrawler.net.credentials import is_secret_header
from sitecrawler.urls.files import redirect_hints
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.parts import hostname_of, origin_of, path_of, resolve, site_of, target_of, url_key
from sitecrawler.urls.responses import looks_like_log_in

_BODY_HEADERS = ("Content-Type", "Content-Length", "Content-Encoding", "Content-Language", "Content-Location")


class RedirectRules(NamedTuple):
    """The settings of Scrapy's RedirectMiddleware and MetaRefreshMiddleware. Their meta keys are honoured too."""

    is_enabled: bool = True
    most_hops: int = 20
    priority_adjust: int = 0
    longest_refresh: float = 100
    handled: Container[int] = ()  # the statuses that the spider wants to see

    @classmethod
    def of(cls, settings: BaseSettings, spider: object) -> "RedirectRules":
        return cls(
            settings.getbool("REDIRECT_ENABLED"),
            settings.getint("REDIRECT_MAX_TIMES"),
            settings.getint("REDIRECT_PRIORITY_ADJUST"),
            settings.getfloat("METAREFRESH_MAXDELAY"),
            getattr(spider, "handle_httpstatus_list", ()),
        )

    def follows(self, meta: Mapping[str, Any], facts: ResponseFacts) -> bool:
        """Whether the spider wants this redirect followed. If not, it gets the response."""
        status = facts.status or 0
        if meta.get("dont_redirect"):
            return False
        if status < 300:  # a script or a meta refresh
            return True
        handled = status in self.handled or status in meta.get("handle_httpstatus_list", ())
        return self.is_enabled and not handled and not meta.get("handle_httpstatus_all")

    def with_meta_refresh(self, attempt: Attempt, facts: ResponseFacts) -> ResponseFacts:
        """Make a redirect of a page that refreshes to another, as a callback of the user's expects."""
        response, page = facts.response, facts.page
        if not (page and isinstance(response, HtmlResponse) and any(h & Hint.REFRESH for h in page.links.values())):
            return facts
        refresh = response.meta_refresh
        target = resolve(refresh.url) if refresh and refresh.delay < self.longest_refresh else None
        if target and url_key(target) != url_key(attempt.lease.url) and not attempt.meta.get("dont_redirect"):
            return facts._replace(page=None, redirect=target)
        return facts

    def request_for_target(self, leased: LeasedRequest, facts: ResponseFacts) -> Request:
        own, lease, target, status = leased.request, leased.lease, facts.redirect, facts.status or 0
        assert target is not None
        reason = status if status >= 300 else "script" if facts.rendered else "meta refresh"
        meta: dict[str, Any] = {
            **own.meta,
            **found_as(target, lease.distance, lease.kind),
            HINTS: lease.hints & Hint.ASSET.value | _file_hint(lease, target),
            "redirect_times": own.meta.get("redirect_times", 0) + 1,
            "redirect_ttl": own.meta.get("redirect_ttl", self.most_hops) - 1,
            "redirect_urls": [*own.meta.get("redirect_urls", ()), own.url],
            "redirect_reasons": [*own.meta.get("redirect_reasons", ()), reason],
        }
        request = own.replace(url=target, meta=meta, priority=own.priority + self.priority_adjust)
        keeps_method = status in (307, 308) or (status in (301, 302) and own.method != "POST")
        if kind_of(lease).method or (not keeps_method and own.method not in ("GET", "HEAD")):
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


def _file_hint(lease: Lease, target: str) -> int:
    """Return `Hint.FILE` if the target may be a file, so that it is tried wherever it lies when files are asked for.

    With no sign of a download, that is any address on another host, unless it looks like a page's or the link spells
    it out, as a counter of outgoing clicks does.
    """
    is_page = path_of(target).lower().endswith(("/", ".html", ".htm", ".shtml")) or looks_like_log_in(target)
    is_outgoing = hostname_of(target) in unquote(target_of(lease.url))
    if lease.kind is Kind.PAGE and site_of(target) != site_of(lease.url) and not (is_page or is_outgoing):
        return Hint.FILE.value
    return redirect_hints(lease.url, target, lease.kind, lease.hints)
