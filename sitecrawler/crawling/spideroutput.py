"""What Scrapy gets for a final response: its item, and what its redirect, its sitemap or its callback yields."""

from collections.abc import AsyncIterator
from copy import deepcopy
from inspect import isawaitable
from typing import Any

from scrapy import Request
from scrapy.http import HtmlResponse, Response
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.crawling.kinds.base import KINDS, kind_of
from sitecrawler.crawling.redirects import RedirectRules
from sitecrawler.extract.sitemaps import Sitemap
from sitecrawler.frontier.context import (
    LeasedRequest,
    NotRequestedError,
    ResponseContext,
    RuleSpider,
)
from sitecrawler.frontier.intake import found_as
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.items import PageItem
from sitecrawler.metakeys import FOUND_AS, HINTS
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import LISTED, Kind
from sitecrawler.urls.parts import resolve, site_of


class SpiderOutput:
    def __init__(self, spider: RuleSpider, redirects: RedirectRules, outbox: Outbox) -> None:
        self._spider = spider
        self._redirects = redirects
        self._outbox = outbox

    async def of(self, context: ResponseContext, facts: ResponseFacts, failure: Failure | None) -> AsyncIterator[Any]:
        leased, response = context.leased, facts.response
        if item := context.page_item:
            yield PageItem(deepcopy(item) if context.page and context.page.fields else item)
        if facts.redirect and self._redirects.follows(leased.request.meta, facts):
            if not context.ends_here:
                yield self._redirects.request_for_target(leased, facts)
        elif facts.sitemap and response:
            async for request in self._listed(facts.sitemap, response, is_feed=bool(leased.lease.hints & Hint.FEED)):
                yield request
        elif kind_of(leased.lease).reaches_spider:
            if item and facts.page and response:
                for request in _requests_of_other_kinds(leased, response):
                    yield request
            output = self._call_spider(leased, facts, failure)
            if isawaitable(output):
                output = await output
            if isinstance(output, AsyncIterator):
                async for each in output:
                    yield each
            elif not isinstance(output, Failure):
                for each in iterate_spider_output(output):
                    yield each

    async def _listed(self, sitemap: Sitemap, response: Response, *, is_feed: bool) -> AsyncIterator[Request]:
        for url in sitemap.sitemaps:
            is_beside_index = site_of(url) == site_of(response.url)  # which robots.txt may have named on any host
            yield Request(url, meta=found_as(url, LISTED, Kind.SITEMAP) | {"allow_offsite": is_beside_index})
        for count, url in enumerate(sitemap.pages):
            if count % 1000 == 0:
                await self._outbox.reserve(0)
            if request := self._spider.request_for_listed(url, response):
                request.meta[FOUND_AS] = (LISTED, Kind.PAGE)
                request.meta[HINTS] = 0 if is_feed else Hint.LISTED.value
                yield request

    def _call_spider(self, leased: LeasedRequest, facts: ResponseFacts, failure: Failure | None) -> Any:
        own, response = leased.request, facts.response
        if failure is not None:
            is_file = isinstance(failure.value, NotRequestedError) and not facts.error
            return None if is_file or own.errback is None else own.errback(failure)
        if response is None or (facts.error and response.status < 300):
            return None
        if leased.pages_only and not (facts.page or facts.error or facts.redirect):
            return None  # a file, whose body was not read
        if facts.page and facts.page.links and not isinstance(response, HtmlResponse):
            response = response.replace(cls=HtmlResponse)  # it came without a Content-Type
        return (own.callback or self._spider._parse)(response, **own.cb_kwargs)


def _requests_of_other_kinds(leased: LeasedRequest, response: Response) -> list[Request]:
    return [
        Request(url, meta=found_as(url, leased.lease.distance.one_click_on(), kind.number))
        for kind in KINDS.values()
        for address in kind.find(response)
        if (url := resolve(address, response.url))
    ]
