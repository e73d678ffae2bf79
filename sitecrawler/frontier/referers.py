"""The Referer header. Scrapy's middleware would work it out for each link; here that is done for each fetch."""

from functools import cached_property, lru_cache
from typing import Any

from scrapy import Request
from scrapy.http import Response
from scrapy.settings import BaseSettings

from sitecrawler.urls.parts import referer_header


class Referers:
    def __init__(self, settings: BaseSettings) -> None:
        self._settings = settings
        self._enabled = settings.getbool("REFERER_ENABLED")
        self._has_own_policy = bool(settings.getpriority("REFERRER_POLICY"))
        self._policy_of_header = lru_cache(maxsize=20)(self._read_header)

    def note_page_policy(self, request: Request, page_url: str, header: str) -> None:
        """Keep a page's Referrer-Policy on a new request, where that changes what is sent."""
        if self._enabled and "referrer_policy" not in request.meta:
            policy = self._policy_of_header(header)
            if policy.referrer(page_url, request.url) != self.referer(request, page_url):
                request.meta["referrer_policy"] = policy.name

    def referer(self, request: Request, page_url: str) -> str | None:
        if not self._enabled:
            return None
        if not self._has_own_policy and "referrer_policy" not in request.meta:
            return referer_header(page_url, request.url)
        referer: str | None = self._stock.policy(Response(page_url), request).referrer(page_url, request.url)
        return referer

    def _read_header(self, header: str) -> Any:
        url = "http://localhost/"  # only the header counts
        return self._stock.policy(Response(url, headers={"Referrer-Policy": header}), Request(url))

    @cached_property
    def _stock(self) -> Any:
        from scrapy.spidermiddlewares.referer import RefererMiddleware

        return RefererMiddleware(self._settings)
