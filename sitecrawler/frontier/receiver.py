"""The callback and errback of every request: it records the result, then hands over to the spider's own."""

from __future__ import annotations

from collections.abc import AsyncIterator
from copy import deepcopy
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http import HtmlResponse, Response, TextResponse
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from sitecrawler.frontier import task as keys
from sitecrawler.frontier.redirects import is_followed_in_place, redirected
from sitecrawler.frontier.renderer import PostponedError, Renderer
from sitecrawler.frontier.replies import Reply, examine, fault_of, retry_after
from sitecrawler.frontier.results import item_of, result_of
from sitecrawler.frontier.task import NotRequestedError, SkippedError, Task, Visit, begin_visit
from sitecrawler.frontier.walks import Walks
from sitecrawler.items import PageItem
from sitecrawler.policy.replies import GONE_STATUSES, Cause, Fault, Outcome
from sitecrawler.policy.scope import SITEMAP_DEPTH, UNLINKED
from sitecrawler.policy.urls import referer_header
from sitecrawler.policy.vetting import Likeness

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier

_MOST_THROTTLES = 5
_FEW_LINKS = 100


class Receiver:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._run = frontier.run
        self._spider = frontier.spider
        self._sends_referer = self._run.settings.getbool("REFERER_ENABLED")
        self._most_hops = self._run.settings.getint("REDIRECT_MAX_TIMES")
        self._callback, self._errback = self._on_response, self._on_failure
        self.renderer = Renderer(frontier)
        self.walks = Walks(frontier)

    def prepare(self, task: Task) -> Request:
        """The request to send for a task."""
        if task.rewritten:
            return task.rewritten
        own, lease = task.request, task.lease
        meta = {**own.meta, **self._frontier.dispatch.fetch_meta(task.lane), "depth": lease.depth % UNLINKED}
        meta |= {keys.TASK: task, keys.FOUND_ON: lease.referrer}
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
        visit = begin_visit(task, frontier.known, frontier.finish)
        visit.instead = frontier.send_again  # until there is a result
        _restore(request, task.request)
        try:
            reply = await self._understand(visit, response, failure)
        except Exception as error:  # a bug of ours: the page must not count as done
            frontier.fail(error)
            return
        if reply is None:
            return
        if reply.page and len(reply.page.links) > _FEW_LINKS:
            await frontier.sync.make_room(visit, len(reply.page.links))
        visit.instead = None
        leads_nowhere = self.walks.advance(task, reply)
        if reply.sitemap and reply.response:
            for url in reply.sitemap.sitemaps:
                yield Request(url, meta=keys.new_meta(url, SITEMAP_DEPTH))
            for count, url in enumerate(reply.sitemap.pages):
                if count % 1000 == 0:
                    await frontier.sync.make_room(visit, 0)
                if listed := self._spider.request_for_listed(url, reply.response):
                    listed.meta[keys.DEPTH] = UNLINKED
                    yield listed
            return
        if not task.is_sitemap:
            if self._keeps_earlier(task, reply):
                return
            self._record(visit, reply)
            assert visit.result is not None
            visit.offered = item_of(task, visit.result, reply.page, self._run.extraction)
            yield PageItem(deepcopy(visit.offered) if self._run.extraction.fields else visit.offered)
        if reply.redirect and (failure is not None or reply.rendered or task.pages_only):
            if not leads_nowhere:
                yield redirected(task, reply.status, reply.redirect)
        elif not task.is_sitemap and (failure is not None or reply.page or not task.pages_only or reply.fault):
            async for output in self._hand_over(task, reply, failure):
                yield output

    async def _understand(self, visit: Visit, response: Response | None, failure: Failure | None) -> Reply | None:
        """The task's final reply. None if it is to be sent again, skipped or left, as `visit.instead` says."""
        frontier, task = self._frontier, visit.task
        url, error = task.lease.url, failure.value if failure else None
        frontier.dispatch.landed(task)
        try:
            if response is not None:
                reply = await examine(self._run, response, may_be_sitemap=task.lease.depth in (0, SITEMAP_DEPTH))
            else:
                assert error is not None
                reply = Reply(fault=task.fault if isinstance(error, NotRequestedError) else fault_of(error))
        finally:
            frontier.dispatch.received(task)
        if isinstance(error, SkippedError):
            visit.instead = lambda task: frontier.skip(task, error.reason)
            return None
        if self._falls_back_to_http(task, reply):
            frontier.add_root("http" + url.removeprefix("https"), 0)
            visit.instead = frontier.withdraw
            return None
        if reply.status == 304 and not task.lease.earlier:
            reply.fault = Fault("HTTP 304 Not Modified")
        if not isinstance(error, NotRequestedError) and not await self._believe(task, reply):
            return None
        if reply.page and not task.is_sitemap and task.request.method == "GET":
            try:
                reply = await self.renderer.improve(task, reply)
            except PostponedError:
                visit.instead = frontier.send_again if frontier.stopping else frontier.park
                return None
        if reply.page and len(reply.page.packed_body) + len(reply.page.packed_text) > self._run.job.db.largest_row:
            reply.page, reply.fault = None, Fault("larger than the database's max_allowed_packet")
        if reply.fault and reply.fault.transient and not task.fault and self._has_retries(task):
            visit.instead = frontier.retry
            return None
        if reply.fault and reply.fault.transient and task.is_sitemap:
            if not task.fault:
                self._run.note(f"The sitemap {url} could not be read ({reply.fault.text}). The next run tries again.")
            visit.instead = frontier.park
            return None
        return None if reply.redirect and is_followed_in_place(task, reply, self._most_hops) else reply

    async def _believe(self, task: Task, reply: Reply) -> bool:
        lane, transient = task.lane, reply.fault is not None and reply.fault.transient
        lane.pace.struggled() if transient else lane.pace.answered()
        if reply.response is not None and retry_after(reply.response) is not None and task.throttles < _MOST_THROTTLES:
            task.throttles += 1
            return False
        task.will_retry = transient and self._has_retries(task)
        # Many hosts answer 403 for a sitemap that they do not have.
        likeness = (
            Likeness(task.lease.key) if task.is_sitemap and reply.status == 403 else reply.likeness(task.lease.url)
        )
        if not await self._frontier.health.vet(task, likeness):
            return False
        if reply.page and not likeness.alarming and task.request.method == "GET" and not task.is_sitemap:
            self._frontier.health.witnessed(lane, task.lease.url, likeness.signature)
        return True

    def _has_retries(self, task: Task) -> bool:
        meta = task.request.meta
        return not meta.get("dont_retry") and task.failures < int(
            meta.get("max_retry_times", self._frontier.retry_times)
        )

    def _falls_back_to_http(self, task: Task, reply: Reply) -> bool:
        lease, cause = task.lease, reply.fault and reply.fault.cause
        if (
            cause not in (Cause.CONNECTION, Cause.TIMEOUT, Cause.PROXY)
            or lease.depth
            or lease.referrer
            or lease.earlier
        ):
            return False
        has_answered = any(url.startswith("https:") for url, _ in task.lane.witnesses)
        return lease.url.startswith("https:") and task.lane.site in self._run.http_fallback and not has_answered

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
            is_quiet = own.errback is None or (isinstance(failure.value, NotRequestedError) and not task.fault)
            output = None if is_quiet or own.errback is None else own.errback(failure)
        elif response is None or (reply.fault and response.status < 300):
            return
        else:
            if (
                reply.page
                and reply.page.links
                and isinstance(response, TextResponse)
                and not isinstance(response, HtmlResponse)
            ):
                response = response.replace(cls=HtmlResponse)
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
