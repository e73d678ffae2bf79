"""Putting the proxy, the log-in and cookies on a request, and taking them off again."""

from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.access.access import Access
from sitecrawler.access.failures import fetch_error_of
from sitecrawler.policy.fetcherrors import ErrorCode

_PROXY = "sitecrawler_proxy"
_LOGIN = "sitecrawler_login"


class AccessMiddleware:
    def __init__(self, access: Access, *, cookies: bool) -> None:
        self._access = access
        self._uses_cookies = cookies

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        return cls(spider.access, cookies=crawler.settings.getbool("COOKIES_ENABLED"))

    def process_request(self, request: Request) -> None:
        access, url, meta = self._access, request.url, request.meta
        if "proxy" not in meta and (access.proxies or access.system_proxies):
            meta["proxy"] = meta[_PROXY] = access.proxy_for(url)
        if "Authorization" not in request.headers and (authorization := access.authorization(url)):
            request.headers["Authorization"], meta[_LOGIN] = authorization, True
        if self._uses_cookies and (access.has_cookies or request.cookies) and not access.is_downgrade(url):
            access.cookies.process_request(request)

    def process_response(self, request: Request, response: Response) -> Response | Request:
        if self._uses_cookies and "Set-Cookie" in response.headers:
            self._access.cookies.process_response(request, response)
        proxy = self._take_off(request)
        return self._through_another(request, proxy) or response if proxy and response.status == 407 else response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        proxy = self._take_off(request)
        if proxy is None:
            return None
        fault = fetch_error_of(exception)
        if fault.code is ErrorCode.PROXY:
            return self._through_another(request, proxy)
        if fault.transient:
            self._access.rest(proxy)  # it may be the host's fault, so the page's retries decide
        return None

    def _through_another(self, request: Request, failed: str) -> Request | None:
        return request.copy() if self._access.rest(failed) else None

    def _take_off(self, request: Request) -> str | None:
        """So that no copy of the request carries them to another host or into the job. Returns the proxy."""
        meta = request.meta
        if meta.pop(_LOGIN, False):
            del request.headers["Authorization"]
        if self._access.has_cookies:
            request.headers.pop("Cookie", None)
        if _PROXY not in meta:
            return None
        meta.pop("proxy", None)
        meta.pop("_auth_proxy", None)
        request.headers.pop("Proxy-Authorization", None)
        proxy: str | None = meta.pop(_PROXY)
        return proxy
