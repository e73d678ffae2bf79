"""Sending a fetched page through the browser when it needs that."""

from __future__ import annotations

import asyncio
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from scrapy.http import HtmlResponse, TextResponse

from sitecrawler.browser import installing
from sitecrawler.browser.browser import Browser
from sitecrawler.browser.documents import document_of, forbids_scripts, keep_cookies
from sitecrawler.browser.values import Actions, DataError, NoBrowserError, RenderError, Rendering
from sitecrawler.errors import UserError
from sitecrawler.extract.page import Page
from sitecrawler.frontier.replies import Reply, examine
from sitecrawler.frontier.task import Task
from sitecrawler.policy.fetcherrors import ErrorCode, FetchError
from sitecrawler.policy.rendering import Plan, pattern_of, shows_more
from sitecrawler.policy.responses import names_a_file
from sitecrawler.policy.urls import resolve

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier


class PostponedError(Exception):
    """The page stays pending: there is no browser, or the run is stopping."""


class Renderer:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._run = frontier.run
        options = self._run.options
        self._browser = Browser(frontier.crawler, Actions(options.wait_for, options.click, options.scroll))
        self._under_way: set[asyncio.Task[Any]] = set()
        self._offer: asyncio.Task[None] | None = None
        self._asked = False
        self._samples = asyncio.Semaphore(2)  # each further tab would cost more than the wait for one

    async def improve(self, task: Task, static: Reply) -> Reply:
        """The reply as a browser shows it, or `static` where that is enough."""
        page, url = static.page, task.lease.url
        assert page is not None and static.response is not None
        mode, earlier = self._run.options.render, task.lease.earlier
        if mode == "never" or static.media_type in ("text/plain", "text/markdown") or forbids_scripts(static.response):
            return static
        forced = mode == "always" or bool(task.request.meta.get("playwright")) or bool(earlier and earlier.rendered)
        plan = Plan.RENDER if forced else self._frontier.sync.sampler.plan(url, page.scripts, len(page.text))
        if plan is Plan.STATIC:
            return static
        teaches = not forced and page.scripts is not None and not page.scripts.shell and "#" not in url
        gained = None
        try:
            rendered, complete = await self._render(task, static, needed=plan is Plan.RENDER)
            gains = self._gains(page, rendered)
            gained = gains if gains or (complete and not rendered.fault) else None
            # As when a script in the head never arrives: the HTML's own text is what there is.
            stuck = rendered.fault and not rendered.fault.transient and not (page.scripts and page.scripts.shell)
            return rendered if gains or (plan is Plan.RENDER and not (stuck and forced and not earlier)) else static
        except NoBrowserError:
            self._run.note("No browser was found, so pages with scripts were saved as the site sent them.")
            return static
        finally:
            if teaches:
                self._frontier.batch.verdicts[pattern_of(url)] = self._frontier.sync.sampler.learn(url, plan, gained)

    def _gains(self, static: Page, rendered: Reply) -> bool:
        known = set(static.links)
        if rendered.page is None:
            return rendered.redirect is not None and rendered.redirect not in known
        if shows_more(static.text, rendered.page.text) or rendered.page.fields != static.fields:
            return True
        return any(self._run.scope.covers(url) for url in rendered.page.links if url not in known)

    async def _render(self, task: Task, static: Reply, *, needed: bool) -> tuple[Reply, bool]:
        frontier, lane, response = self._frontier, task.lane, static.response
        assert isinstance(response, TextResponse)
        if frontier.stopping:
            raise PostponedError
        # The page's scripts talk to the host, so it takes one of the host's places.
        lane.rendering += 1
        frontier.dispatch.in_flight += 1
        frontier.leases.mark_unsaved(task, False)
        work = asyncio.ensure_future(self._in_browser(task, response, needed=needed))
        self._under_way.add(work)
        try:
            rendering = await work
        except RenderError as error:
            fault = FetchError(ErrorCode.OTHER, str(error), transient=isinstance(error, DataError), retry_next_run=True)
            return Reply(response, static.media_type, fault), False
        except asyncio.CancelledError:
            raise PostponedError from None
        finally:
            self._under_way.discard(work)
            lane.rendering -= 1
            frontier.dispatch.in_flight -= 1
            frontier.leases.mark_unsaved(task, True)
            frontier.dispatch.wake(lane)
        keep_cookies(rendering, self._run.access)
        target = resolve(rendering.navigated_to) if rendering.navigated_to else None
        if target and not names_a_file(target):
            return Reply(response, static.media_type, redirect=target, rendered=True), True
        if 0 < self._run.settings.getint("DOWNLOAD_MAXSIZE") < len(rendering.html):
            return Reply(
                response, static.media_type, FetchError(ErrorCode.OTHER, "larger than DOWNLOAD_MAXSIZE")
            ), False
        shown = response.replace(cls=HtmlResponse, body=rendering.html, encoding="utf-8", flags=["playwright"])
        reply = await examine(self._run, shown)
        reply.rendered = True
        if reply.page and target:
            reply.page.links[target] = 0
        return reply, rendering.complete

    async def _in_browser(self, task: Task, response: TextResponse, *, needed: bool) -> Rendering:
        document = document_of(response, task.lease.referrer, self._run.access)
        try:
            async with nullcontext() if needed else self._samples:
                return await self._browser.render(document)
        except NoBrowserError as error:
            if not needed:
                raise
            # Waiting for the user must not hold up the static pages.
            if self._offer is None:
                self._offer = self._frontier.spawn(self._offer_browser(error))
            raise PostponedError from None

    async def _offer_browser(self, error: NoBrowserError) -> None:
        frontier = self._frontier
        problem = UserError(f"Some pages need a browser, and are still pending ({error}).", fix=installing.FIX)
        self._run.problems.append(problem)
        frontier.holds += 1
        try:
            asked_before, self._asked = self._asked, True
            if not asked_before and await installing.offer_to_install(self._run.terminal):
                self._run.problems.remove(problem)
                self._browser.missing = self._offer = None
                frontier.batch.unpark = True
        finally:
            frontier.holds -= 1
            frontier.dispatch.wake()

    def stop(self) -> None:
        for work in self._under_way:
            work.cancel()

    async def close(self) -> None:
        if self._offer:
            self._offer.cancel()
        await self._browser.close()
