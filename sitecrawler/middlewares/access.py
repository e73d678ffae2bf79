"""Putting the proxy, the log-in and cookies on a request, and taking them off again."""

import re
from typing import TYPE_CHECKING, Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.metakeys import ANONYMOUS, FETCH, FOUND_ON
from sitecrawler.net.access import Access
from sitecrawler.net.cookies import pairs_of
from sitecrawler.net.failures import fetch_error_of
from sitecrawler.net.headers import redirect_target
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import SEED
from sitecrawler.urls.parts import url_key
from sitecrawler.urls.responses import ErrorCode

if TYPE_CHECKING:
    from scrapy.downloadermiddlewares.cookies import CookiesMiddleware

_PROXY = "sitecrawler_proxy"  # the proxy that was chosen here
_OWN_PROXY = "sitecrawler_own_proxy"  # the request's own, whose log-in HttpProxyMiddleware moves to a header
_ADDED = "sitecrawler_added_headers"  # the names of the headers that were added here
_OWN_COOKIES = "sitecrawler_own_cookies"  # the Cookie header that the request came with
_SESSIONLESS = "sitecrawler_sessionless"  # it went without the session; False once the site has refused that
_SESSION = re.compile("sess|sid$", re.I)


class AccessMiddleware:
    def __init__(self, access: Access, crawler: Crawler) -> None:
        self._access = access
        self._crawler = crawler
        self._logs_cookies = crawler.settings.getbool("COOKIES_DEBUG")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        return cls(spider.access, crawler)

    def process_request(self, request: Request) -> None:
        access, url, meta, headers = self._access, request.url, request.meta, request.headers
        if "proxy" not in meta and access.proxies:
            meta["proxy"] = meta[_PROXY] = access.proxy_for(url)
        elif "@" in (meta.get("proxy") or ""):
            meta[_OWN_PROXY] = meta["proxy"]
        # Scrapy's DefaultHeadersMiddleware has put these on, whatever the host.
        for name, value in access.secret_headers.items():
            if headers.get(name) == value.encode():
                del headers[name]
        if meta.get(ANONYMOUS):
            headers.pop("Authorization", None)  # HttpAuthMiddleware's
            return
        if added := {name: value for name, value in access.headers_for(url).items() if name not in headers}:
            headers.update(added)
            meta[_ADDED] = list(added)
        if (
            access.uses_cookies
            and (access.has_cookies or request.cookies or access.trails.is_in_use)
            and not access.is_downgrade(url)
        ):
            self._add_cookies(request)

    def process_response(self, request: Request, response: Response) -> Response | Request:
        meta = request.meta
        if self._access.uses_cookies and not meta.get(ANONYMOUS):
            self._keep_cookies(request, response)
        proxy = self._take_off(request)
        if meta.get(_SESSIONLESS) and response.status in (400, 401, 403, 440):
            return request.replace(meta={**meta, _SESSIONLESS: False})
        return self._through_another(request, proxy) or response if proxy and response.status == 407 else response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        proxy = self._take_off(request)
        if proxy is None:
            return None
        fault = fetch_error_of(exception)
        if fault.code is ErrorCode.PROXY:
            return self._through_another(request, proxy)
        if fault.transient:
            self._access.proxies.rest(proxy)  # it may be the host's fault, so the page's retries decide
        return None

    def _cookies(self) -> "CookiesMiddleware":
        cookies = self._access.cookies
        cookies.debug, cookies.crawler = self._logs_cookies, self._crawler
        return cookies

    def _add_cookies(self, request: Request) -> None:
        """Add the jar's cookies to those of the request's Cookie header, which Scrapy would throw away."""
        own = request.meta[_OWN_COOKIES] = request.headers.get("Cookie")
        self._cookies().process_request(request)
        meta, from_jar = request.meta, request.headers.get("Cookie") or b""
        shares = "cookiejar" not in meta and not meta.get("dont_merge_cookies")
        inherited = self._access.trails.pairs_for(request.url, meta.get(FOUND_ON)) if shares and FETCH in meta else {}
        is_view = FETCH in meta and meta[FETCH].lease.hints & Hint.VIEW and not self._access.redactor.is_logged_in
        if inherited or is_view or (own and from_jar != own):
            pairs = pairs_of((own or b"").decode("latin-1")) | pairs_of(from_jar.decode("latin-1")) | inherited
            # The server may keep what a view asks for, such as a page size, in the session that all pages share.
            if is_view and any(map(_SESSION.search, pairs)) and meta.setdefault(_SESSIONLESS, True):
                pairs = {name: value for name, value in pairs.items() if not _SESSION.search(name)}
            request.headers.pop("Cookie", None)
            if pairs:
                request.headers["Cookie"] = "; ".join(map("=".join, pairs.items())).encode("latin-1")

    def _keep_cookies(self, request: Request, response: Response) -> None:
        """The cookies of a page that the crawl came across go only to the pages that it leads to.

        Those of seeds and of the spider's own requests are for all pages. So are those that a site sends its visitor
        round a redirect to get, and new values for those of a log-in.
        """
        meta, trails = request.meta, self._access.trails
        has_new = "Set-Cookie" in response.headers
        if not (has_new or trails.is_in_use):
            return
        leased, target = meta.get(FETCH), redirect_target(response) if 300 <= response.status < 400 else None
        is_detour = target is not None and ("redirect_times" in meta or url_key(target) == url_key(request.url))
        is_link = leased and "rule" in meta and leased.lease.distance != SEED and "cookiejar" not in meta
        if is_link and not is_detour:
            if has_new and not meta.get("dont_merge_cookies"):
                held = (
                    {cookie.name for cookie in self._access.all_cookies()} if self._access.redactor.is_logged_in else ()
                )
                cookies = trails.set_by(response, request)
                trails.add(request, [cookie for cookie in cookies if cookie.name not in held])
                for cookie in [cookie for cookie in cookies if cookie.name in held]:
                    self._access.jar.set_cookie_if_ok(cookie, request)
            return
        for cookie in trails.cookies_of(request.url):
            self._access.jar.set_from_page(cookie)
        trails.forget(request.url)
        if has_new:
            self._cookies().process_response(request, response)

    def _through_another(self, request: Request, failed: str) -> Request | None:
        return request.copy() if self._access.proxies.rest(failed) else None

    def _take_off(self, request: Request) -> str | None:
        """Remove what was added, so that no copy carries it to another host or into the job. Return the proxy."""
        meta = request.meta
        if _OWN_COOKIES in meta:
            request.headers.pop("Cookie", None)
            if own := meta.pop(_OWN_COOKIES):
                request.headers["Cookie"] = own
        for name in meta.pop(_ADDED, ()):
            request.headers.pop(name, None)
        if _PROXY not in meta and _OWN_PROXY not in meta:
            return None
        meta.pop("proxy", None)
        meta.pop("_auth_proxy", None)
        request.headers.pop("Proxy-Authorization", None)
        if _OWN_PROXY in meta:
            meta["proxy"] = meta.pop(_OWN_PROXY)  # the browser needs it whole
        proxy: str | None = meta.pop(_PROXY, None)
        return proxy
