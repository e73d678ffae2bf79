"""The callback and errback of every request: it records the result, then hands over to the spider's own."""

from __future__ import annotations

from collections.abc import AsyncIterator
from copy import deepcopy
from functools import partial
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http import HtmlResponse, Response
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from sitecrawler.extract.sitemaps import Sitemap
from sitecrawler.frontier import task as keys
from sitecrawler.frontier.attempts import Attempts
from sitecrawler.frontier.redirects import redirected
from sitecrawler.frontier.replies import Reply
from sitecrawler.frontier.results import item_of, result_of
from sitecrawler.frontier.task import NotRequestedError, Task, Visit, begin_visit
from sitecrawler.items import PageItem
from sitecrawler.policy.metakeys import WANTS_BODY
from sitecrawler.policy.responses import (
    GONE_STATUSES,
    REDIRECT_STATUSES,
    Outcome,
    is_page_type,
    may_hold_sitemap,
    media_type,
)
from sitecrawler.policy.scope import SITEMAP_DEPTH, UNLINKED
from sitecrawler.policy.urls import referer_header

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier

_FEW_LINKS = 100


class Receiver:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._run = frontier.run
        self._spider = frontier.spider
        self._sends_referer = self._run.settings.getbool("REFERER_ENABLED")
        self._callback, self._errback = self._on_response, self._on_failure
        self._attempts = Attempts(frontier)

    def prepare(self, task: Task) -> Request:
        """The request to send for a task."""
        if task.rewritten:
            return task.rewritten
        own, lease = task.request, task.lease
        meta = {**own.meta, **self._frontier.dispatch.fetch_meta(task.lane), "depth": lease.depth % UNLINKED}
        meta |= {keys.TASK: task, keys.FOUND_ON: lease.referrer}
        meta[WANTS_BODY] = partial(_wants_body, task)
        request = Request(
            own.url, self._callback, own.method, own.headers, own.body, own.cookies, meta, errback=self._errback
        )
        if lease.referrer and self._sends_referer and (referer := referer_header(lease.referrer, lease.url)):
            request.headers.setdefault("Referer", referer)
        # A shell's validators say nothing of what its scripts load.
        if (earlier := lease.earlier) and self._frontier.sync.refreshing and not earlier.rendered:
            for name, value in (("If-None-Match", earlier.etag), ("If-Modified-Since", earlier.modified)):
                if value:
                    request.headers[name] = value
        return request

    def _on_response(self, response: Response, **_: Any) -> AsyncIterator[Any]:
        assert response.request is not None
        return self._receive(response.request, response, None)

    def _on_failure(self, failure: Failure) -> AsyncIterator[Any]:
        response = failure.value.response if isinstance(failure.value, HttpError) else None
        return self._receive(failure.request, response, failure)  # type: ignore[attr-defined]

    async def _receive(
        self, request: Request, response: Response | None, failure: Failure | None
    ) -> AsyncIterator[Any]:
        frontier, task = self._frontier, request.meta[keys.TASK]
        visit = begin_visit(task, frontier.known, frontier.leases.finish)
        visit.instead = frontier.leases.send_again  # until there is a result
        _restore(request, task.request)
        try:
            reply = await self._attempts.final_reply(visit, response, failure)
            if reply is None:
                return
            if reply.page and len(reply.page.links) > _FEW_LINKS:
                await frontier.sync.make_room(visit, len(reply.page.links))
            visit.instead = None
            leads_nowhere = frontier.walks.advance(task, reply)
            if not (task.is_sitemap or reply.sitemap):
                if self._keeps_earlier(task, reply):
                    return
                self._record(visit, reply)
        except Exception as error:  # a bug of ours: the page must not count as done
            frontier.fail(error)
            return
        if visit.offered:
            yield PageItem(deepcopy(visit.offered) if self._run.extraction.fields else visit.offered)
        if reply.redirect and (failure is not None or reply.rendered or task.pages_only):
            if not leads_nowhere:
                yield redirected(task, reply.status, reply.redirect)
        elif reply.sitemap and reply.response:
            async for request in self._listed(visit, reply.sitemap, reply.response):
                yield request
        elif not task.is_sitemap and (failure is not None or reply.page or not task.pages_only or reply.fault):
            async for output in self._hand_over(task, reply, failure):
                yield output

    async def _listed(self, visit: Visit, sitemap: Sitemap, response: Response) -> AsyncIterator[Request]:
        for url in sitemap.sitemaps:
            yield Request(url, meta=keys.new_meta(url, SITEMAP_DEPTH))
        for count, url in enumerate(sitemap.pages):
            if count % 1000 == 0:
                await self._frontier.sync.make_room(visit, 0)
            if request := self._spider.request_for_listed(url, response):
                request.meta[keys.DEPTH] = UNLINKED
                yield request

    def _keeps_earlier(self, task: Task, reply: Reply) -> bool:
        """Only a new page, a move or a plain "gone" replaces a stored page."""
        earlier = task.lease.earlier
        if earlier is None or reply.status == 304:
            return earlier is not None
        doubtful = (reply.fault and reply.status not in GONE_STATUSES) or reply.likeness(task.lease.url).alarming
        if earlier.outcome == Outcome.SAVED and doubtful and not (reply.page and reply.page.digest == earlier.digest):
            self._run.kept += 1
            return True
        return False

    def _record(self, visit: Visit, reply: Reply) -> None:
        lease, page = visit.task.lease, reply.page
        visit.result, visit.page = result_of(visit.task, reply, self._run.extraction), page
        visit.offered = item_of(visit.task, visit.result, page, self._run.extraction)
        if page:
            visit.barren = self._frontier.traps.is_barren(lease.url, page.marks, lease.referrer)
        elif reply.redirect:
            visit.barren = lease.barren
            if lease.depth == 0 and reply.redirect == lease.url + "/":
                self._run.scope.narrow_to(reply.redirect)
                self._frontier.batch.notes["folders"] = self._run.scope.narrowed

    async def _hand_over(self, task: Task, reply: Reply, failure: Failure | None) -> AsyncIterator[Any]:
        own, response = task.request, reply.response
        if failure is not None:
            is_file = isinstance(failure.value, NotRequestedError) and not task.fault
            output = None if is_file or own.errback is None else own.errback(failure)
        elif response is None or (reply.fault and response.status < 300):
            return
        else:
            if reply.page and reply.page.links and not isinstance(response, HtmlResponse):
                response = response.replace(cls=HtmlResponse)  # it came without a Content-Type
            output = (own.callback or self._spider._parse)(response, **own.cb_kwargs)
        if isawaitable(output):
            output = await output
        if isinstance(output, AsyncIterator):
            async for each in output:
                yield each
        elif not isinstance(output, Failure):
            for each in iterate_spider_output(output):
                yield each


def _restore(sent: Request, own: Request) -> None:
    """Make the request look as the spider made it, for code that copies it or its meta."""
    sent.callback, sent.errback = own.callback, own.errback
    sent.cb_kwargs.update(own.cb_kwargs)
    for name in (keys.TASK, keys.FOUND_ON, "dont_retry", "dont_redirect", "download_timeout"):
        if name not in own.meta:
            sent.meta.pop(name, None)


def _wants_body(task: Task, status: int, headers: Any) -> bool:
    if not task.pages_only:
        return True
    if status in REDIRECT_STATUSES:
        return False  # it is often cut short or wrongly compressed, since no browser reads it
    if task.is_sitemap or not 200 <= status < 300:
        return True
    media = media_type(headers.get("Content-Type", ""))
    is_download = headers.get("Content-Disposition", "").lower().startswith("attachment")
    return (is_page_type(media) and not is_download) or (
        task.lease.depth == 0 and may_hold_sitemap(media, task.lease.url)
    )
