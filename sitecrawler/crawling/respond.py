"""The callback and errback of every request. It records the result, and then calls the spider's own."""

from collections.abc import AsyncIterator
from copy import deepcopy
from inspect import isawaitable
from typing import Any, Protocol

from scrapy import Request
from scrapy.http import HtmlResponse, Response
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from sitecrawler.crawling.attempts import Attempts
from sitecrawler.crawling.outgoing import restore
from sitecrawler.crawling.parsing import ParsedResponse
from sitecrawler.crawling.recording import Recorder
from sitecrawler.crawling.redirects import Redirects
from sitecrawler.extract.sitemaps import Sitemap
from sitecrawler.frontier.background import Background
from sitecrawler.frontier.context import KnownUrls, NotRequestedError, ResponseContext, SkippedError, begin_context
from sitecrawler.frontier.driver import Driver
from sitecrawler.frontier.finishing import Finisher
from sitecrawler.frontier.intake import found_as
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.items import PageItem
from sitecrawler.metakeys import FETCH, FOUND_AS, HINTS
from sitecrawler.net.headers import header
from sitecrawler.scheduling.states import UrlState
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import LISTED, Kind
from sitecrawler.urls.parts import site_of

_FEW_LINKS = 100


class RuleFollower(Protocol):
    """What the receiver asks of the spider."""

    def request_for_listed(self, url: str, sitemap: Response) -> Request | None: ...
    def _parse(self, response: Response, **kwargs: Any) -> Any: ...


class Receiver:
    """Both callbacks are coroutines, so their work is done before any spider middleware can delay or drop it."""

    def __init__(
        self,
        spider: RuleFollower,
        driver: Driver,
        *,
        attempts: Attempts,
        recorder: Recorder,
        redirects: Redirects,
        finisher: Finisher,
        outbox: Outbox,
        known: KnownUrls,
        background: Background,
    ) -> None:
        self._spider = spider
        self._driver = driver
        self._attempts = attempts
        self._recorder = recorder
        self._redirects = redirects
        self._finisher = finisher
        self._outbox = outbox
        self._known = known
        self._background = background

    async def on_response(self, response: Response, **_: Any) -> AsyncIterator[Any] | None:
        assert response.request is not None
        return await self._receive(response.request, response, None)

    async def on_failure(self, failure: Failure) -> AsyncIterator[Any] | None:
        response = failure.value.response if isinstance(failure.value, HttpError) else None
        return await self._receive(failure.request, response, failure)  # type: ignore[attr-defined]

    async def _receive(
        self, request: Request, response: Response | None, failure: Failure | None
    ) -> AsyncIterator[Any] | None:
        leased, exception = request.meta[FETCH], failure.value if failure else None
        context = ResponseContext(leased, self._known)
        begin_context(context, self._finisher.finish)
        restore(request, leased.request)
        try:
            parsed = await self._attempts.final_response(leased, response, exception)
            if parsed is None:
                return None
            if parsed.page and len(parsed.page.links) > _FEW_LINKS:
                await self._outbox.reserve(len(parsed.page.links))
                context.reserved_links = len(parsed.page.links)
            self._driver.move(leased.fetch, UrlState.IN_SPIDER)
            context.is_final = True
            if isinstance(exception, SkippedError):
                context.skip = exception.reason
            elif not await self._recorder.record(context, parsed):
                return None
        except Exception as error:  # the page must not count as done
            self._background.fail(error)
            return None
        if parsed.page:
            failure = None  # it was an app's route that answers 404, or only the second fetch failed
        if response is not None:
            context.referrer_policy = header(response, "Referrer-Policy")
        return self._outputs(context, parsed, failure)

    async def _outputs(
        self, context: ResponseContext, parsed: ParsedResponse, failure: Failure | None
    ) -> AsyncIterator[Any]:
        leased = context.leased
        if item := context.page_item:
            yield PageItem(deepcopy(item) if context.page and context.page.fields else item)
        if parsed.redirect and self._redirects.is_wanted(leased.request, parsed):
            if not context.ends_here:
                yield self._redirects.request_for_target(leased, parsed)
        elif parsed.sitemap and parsed.response:
            async for request in self._listed(
                parsed.sitemap, parsed.response, is_feed=bool(leased.lease.hints & Hint.FEED)
            ):
                yield request
        elif leased.lease.kind not in (Kind.SITEMAP, Kind.CHECK):
            output = self._call_spider(context, parsed, failure)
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

    def _call_spider(self, context: ResponseContext, parsed: ParsedResponse, failure: Failure | None) -> Any:
        leased, response = context.leased, parsed.response
        own = leased.request
        if failure is not None:
            is_file = isinstance(failure.value, NotRequestedError) and not parsed.error
            return None if is_file or own.errback is None else own.errback(failure)
        if response is None or (parsed.error and response.status < 300):
            return None
        if leased.pages_only and not (parsed.page or parsed.error or parsed.redirect):
            return None  # a file, whose body was not read
        if parsed.page and parsed.page.links and not isinstance(response, HtmlResponse):
            response = response.replace(cls=HtmlResponse)  # it came without a Content-Type
        return (own.callback or self._spider._parse)(response, **own.cb_kwargs)
