"""Whether an attempt gave a task's final reply, or the task must be sent again, skipped or left."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scrapy.http import Response
from twisted.python.failure import Failure

from sitecrawler.access.failures import fetch_error_of
from sitecrawler.access.headers import retry_after
from sitecrawler.frontier.redirects import is_followed_in_place
from sitecrawler.frontier.renderer import PostponedError
from sitecrawler.frontier.replies import Reply, examine
from sitecrawler.frontier.task import NotRequestedError, SkippedError, Task, Visit
from sitecrawler.policy.fetcherrors import ErrorCode, FetchError
from sitecrawler.policy.scope import SITEMAP_DEPTH
from sitecrawler.policy.urls import over_http
from sitecrawler.policy.vetting import Likeness

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier

_MOST_THROTTLES = 5


class Attempts:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._run = frontier.run
        self._most_hops = self._run.settings.getint("REDIRECT_MAX_TIMES")

    async def final_reply(self, visit: Visit, response: Response | None, failure: Failure | None) -> Reply | None:
        """The task's final reply. None if it is to be sent again, skipped or left, as `visit.instead` says."""
        frontier, task = self._frontier, visit.task
        url, error = task.lease.url, failure.value if failure else None
        frontier.dispatch.landed(task)
        try:
            if response is not None:
                reply = await examine(self._run, response, may_be_sitemap=task.lease.depth in (0, SITEMAP_DEPTH))
            else:
                assert error is not None
                reply = Reply(fault=task.fault if isinstance(error, NotRequestedError) else fetch_error_of(error))
        finally:
            frontier.dispatch.received(task)
        if isinstance(error, SkippedError):
            visit.instead = lambda task: frontier.leases.skip(task, error.reason)
            return None
        if self._falls_back_to_http(task, reply):
            frontier.add_root(over_http(url), 0)
            visit.instead = frontier.leases.withdraw
            return None
        if reply.status == 304 and not task.lease.earlier:
            reply.fault = FetchError(ErrorCode.OTHER, "HTTP 304 Not Modified")
        if not isinstance(error, NotRequestedError) and not await self._believe(task, reply):
            return None
        if reply.page and not task.is_sitemap and task.request.method == "GET":
            try:
                reply = await self._frontier.renderer.improve(task, reply)
            except PostponedError:
                visit.instead = frontier.leases.send_again if frontier.stopping else frontier.leases.park
                return None
        if reply.page and len(reply.page.packed_body) + len(reply.page.packed_text) > self._run.job.db.largest_row:
            reply.page, reply.fault = None, FetchError(ErrorCode.OTHER, "larger than the database's max_allowed_packet")
        if reply.fault and reply.fault.transient and not task.fault and self._has_retries(task):
            visit.instead = frontier.leases.retry
            return None
        if reply.fault and task.is_sitemap and (reply.fault.transient or reply.status == 200):
            if not task.fault:
                self._run.note(f"The sitemap {url} could not be read ({reply.fault.text}). The next run tries again.")
            visit.instead = frontier.leases.park
            return None
        return None if reply.redirect and is_followed_in_place(task, reply, self._most_hops) else reply

    async def _believe(self, task: Task, reply: Reply) -> bool:
        lane, transient = task.lane, reply.fault is not None and reply.fault.transient
        if transient:
            lane.pace.struggled()
        else:
            lane.pace.answered()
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
        most: int = 0 if meta.get("dont_retry") else meta.get("max_retry_times", self._frontier.retry_times)
        return task.failures < most

    def _falls_back_to_http(self, task: Task, reply: Reply) -> bool:
        lease, cause = task.lease, reply.fault and reply.fault.code
        is_new_seed = not (lease.depth or lease.referrer or lease.earlier)
        if not is_new_seed or cause not in (ErrorCode.CONNECTION, ErrorCode.TIMEOUT, ErrorCode.PROXY):
            return False
        has_answered = any(url.startswith("https:") for url, _ in task.lane.witnesses)
        return lease.url.startswith("https:") and task.lane.site in self._run.http_fallback and not has_answered
