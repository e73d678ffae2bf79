"""Sending a fetched page through the browser when it needs that."""

import asyncio
import re
from contextlib import nullcontext
from dataclasses import replace
from typing import Any
from weakref import WeakSet

from scrapy.http import HtmlResponse, Response, TextResponse

from sitecrawler.browser import installing
from sitecrawler.browser.browser import Browser
from sitecrawler.browser.documents import (
    DataError,
    Ending,
    ListOutcome,
    NoBrowserError,
    RenderError,
    Rendering,
    document_of,
    forbids_scripts,
    keep_cookies,
)
from sitecrawler.content.judge import Judge
from sitecrawler.content.rendering import Plan
from sitecrawler.crawling.facts import ResponseFacts, encoding_of
from sitecrawler.crawling.lists import Lists
from sitecrawler.crawling.parsing import ResponseParser
from sitecrawler.crawling.trials import BrowserTrials
from sitecrawler.errors import UserError
from sitecrawler.extract.consent import ACCEPTS
from sitecrawler.extract.traits import WallKind
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.frontier.driver import Driver
from sitecrawler.frontier.intake import Intake
from sitecrawler.recent import Recent
from sitecrawler.run import Run
from sitecrawler.scheduling import events
from sitecrawler.scheduling.states import UrlState
from sitecrawler.urls.files import names_a_file
from sitecrawler.urls.parts import resolve
from sitecrawler.urls.responses import ErrorCode, FetchError

_SCRIPT = re.compile(rb"<script(?![^>]{0,200}json)", re.I)
_LIST_IS_CUT = FetchError(ErrorCode.BROWSER, "the rest of its list did not load", retry_next_run=True)


class _PostponedError(Exception):
    """The page stays pending: there is no browser, or the run is stopping."""

    def __init__(self, state: UrlState) -> None:
        self.state = state


def _again(static: ResponseFacts, url: str) -> ResponseFacts:
    """Return a redirect to a page that is to be asked for again, now that its cookies are refused."""
    return ResponseFacts(static.response, static.media_type, redirect=url, before_rendering=static)


class Renderer:
    def __init__(
        self, run: Run, browser: Browser, parser: ResponseParser, judge: Judge, driver: Driver, intake: Intake
    ) -> None:
        self.trials = BrowserTrials(run, judge, intake.outbox)
        self._run, self._lists = run, Lists(run, driver)
        self._mode, self._largest = run.config.options.render, run.settings.getint("DOWNLOAD_MAXSIZE")
        self._access, self._scope = run.access, run.scope
        self._reporter, self._background = run.reporter, run.background
        self._browser = browser
        self._parser = parser
        self._driver = driver
        self._outbox, self._starts = intake.outbox, intake.starts
        self._shown_by: Recent[int, str] = Recent(2_000)  # the first URL to show each page
        self._refused: WeakSet[LeasedRequest] = WeakSet()  # they are fetched again, with the refusal's cookie
        self._under_way: set[asyncio.Task[Any]] = set()
        self._offer: asyncio.Task[None] | None = None
        self._asked = False
        self._awaits_first_page = self._mode != "never" and not run.config.resumed
        self._samples = asyncio.Semaphore(2)  # each further tab would cost more than the wait for one
        run.background.on_stop(self._stop)

    def expect(self, response: Response) -> None:
        """Start the browser while a new job's first page is read, if that has scripts and so will be a sample."""
        if self._awaits_first_page and response.status == 200:
            self._awaits_first_page = False
            if _SCRIPT.search(response.body):
                self._under_way.add(self._background.spawn(self._browser.start_early()))

    async def improve(self, leased: LeasedRequest, static: ResponseFacts) -> ResponseFacts:
        """The response as a browser shows it, or `static` where that is enough."""
        try:
            facts = await self._improve(leased, static)
        except _PostponedError as postponed:
            return static._replace(postponed=postponed.state)
        if (page := facts.page) and page.traits.gate is WallKind.COOKIES:
            for link in [link for link, label in page.labels.items() if ACCEPTS.search(label[0])]:
                page.links.pop(link, None)
        return facts

    async def _improve(self, leased: LeasedRequest, static: ResponseFacts) -> ResponseFacts:
        assert static.response is not None
        page, mode, previous = static.page or static.shell, self._mode, leased.lease.previous
        forced = mode == "always" or bool(leased.request.meta.get("playwright")) or bool(previous and previous.rendered)
        if page is None or page.traits.plain:
            return static
        if page.traits.gate is WallKind.COOKIES:
            return await self._past_question(leased, static)
        if mode == "never":
            return self._with_list_unread(leased, static, ListOutcome(Ending.NOT_RENDERED))
        if (page.scripts or forced) and forbids_scripts(static.response):
            return static
        if static.shell:
            return await self._route(leased, static)
        plan = Plan.RENDER if forced else await self.trials.plan(leased, page)
        if plan is Plan.STATIC:
            return static
        try:
            rendered, rendering = await self._render(leased, static, needed=plan is Plan.RENDER)
        except NoBrowserError:
            self._reporter.note("No browser was found, so pages with scripts were saved as the site sent them.")
            return self._with_list_unread(leased, static, ListOutcome(Ending.NO_BROWSER))
        if rendering.left_by_refusal:
            self.trials.give_up(leased, page)
            self._refused.add(leased)
            return _again(static, leased.lease.url)
        self._lists.report(leased.lease.url, rendering.lists)
        if rendered.list_is_cut and await self._had_more(leased, rendered):
            return ResponseFacts(static.response, static.media_type, _LIST_IS_CUT)
        if not forced and await self.trials.gains(leased, static, rendered, rendering):
            return rendered
        if rendered.page:
            static = static._replace(sample=rendered.source(), loaded=rendered.loaded)
        # If the browser is stuck, as on a script that never arrives, the HTML's own text is better than an error.
        stuck = rendered.error and not rendered.error.transient and not (page.scripts and page.scripts.shell)
        if plan is Plan.RENDER and not (stuck and forced and not previous):
            return rendered
        if rendered.error:
            return self._with_list_unread(leased, static, ListOutcome(Ending.FAILED, rendered.error.text))
        return static._replace(list_is_cut=rendered.list_is_cut)

    def _with_list_unread(self, leased: LeasedRequest, static: ResponseFacts, outcome: ListOutcome) -> ResponseFacts:
        """Nothing was pressed on this page. Say so if its HTML has a pager."""
        pager = static.page.scripts.pager if static.page and static.page.scripts else None
        if not (pager and pager.goes_on):
            return static
        self._lists.report(leased.lease.url, outcome)
        return static._replace(list_is_cut=True)

    async def _had_more(self, leased: LeasedRequest, rendered: ResponseFacts) -> bool:
        """Whether the job has more of a list than this try got before it broke off."""
        run, lease = self._run, leased.lease
        stored = await run.stored_page(lease.key) if lease.previous else None
        return bool(stored and rendered.page and len(stored.body) > len(rendered.page.packed_body))

    async def _past_question(self, leased: LeasedRequest, static: ResponseFacts) -> ResponseFacts:
        """Refuse the cookies that a page asks about in place of its content. If that fails, it stays a gate."""
        assert static.page is not None and static.response is not None
        came_from = leased.request.meta.get("redirect_urls")
        if leased in self._refused:  # it asks even so, as a page does that is only there to ask
            return _again(static, came_from[0]) if came_from else static
        if self._mode == "never" or forbids_scripts(static.response):
            return static
        try:
            rendered, rendering = await self._render(leased, static, needed=False)
        except NoBrowserError:
            self._reporter.note(f"Only a browser can refuse a site's cookies. {installing.FIX}")
            return static
        if rendered.error or (rendered.page and rendered.page.traits.gate is WallKind.COOKIES):
            return static
        if not rendering.left_by_refusal:
            self._lists.report(leased.lease.url, rendering.lists)
            return rendered
        if came_from:  # a job stores no cookies, so each run comes here first
            self._starts.opens_with(leased.lease.key)
        self._refused.add(leased)
        return _again(static, leased.lease.url)

    async def _route(self, leased: LeasedRequest, missing: ResponseFacts) -> ResponseFacts:
        """Render a single-page app that is served with 404. Keep it unless it shows the app's not-found view."""
        static = missing._replace(page=missing.shell, shell=None, error=None)
        try:
            rendered, _ = await self._render(leased, static, needed=False)
        except NoBrowserError:
            return missing
        page, url = rendered.page, leased.lease.url
        if page is None or page.traits.says_not_found or (page.scripts and page.scripts.shell):
            return missing
        return missing if self._shown_by.get(page.traits.signature) != url else rendered

    async def _render(
        self, leased: LeasedRequest, static: ResponseFacts, *, needed: bool
    ) -> tuple[ResponseFacts, Rendering]:
        response = static.response
        assert isinstance(response, TextResponse)
        if self._background.stopping:
            raise _PostponedError(UrlState.QUEUED)
        self._driver.move(leased.fetch, UrlState.RENDERING)
        is_quick = not (static.page and static.page.scripts and static.page.scripts.pager.kind)
        work = asyncio.ensure_future(self._in_browser(leased, response, needed=needed, is_quick=is_quick))
        self._under_way.add(work)
        try:
            rendering = await work
            self._driver.tell(events.Rendered(leased.fetch, rendering.answers))
        except RenderError as error:
            if isinstance(error, DataError):
                self._driver.tell(events.Rendered(leased.fetch, error.answers))
            failure = FetchError(
                ErrorCode.BROWSER, str(error), transient=isinstance(error, DataError), retry_next_run=True
            )
            return ResponseFacts(response, static.media_type, failure), Rendering(complete=False)
        except asyncio.CancelledError:
            raise _PostponedError(UrlState.QUEUED) from None
        finally:
            self._under_way.discard(work)
            self._driver.move(leased.fetch, UrlState.TRUSTED)
        keep_cookies(rendering, self._access.redactor.restore_url(response.url), self._access)
        target = resolve(rendering.navigated_to) if rendering.navigated_to else None
        if target and not names_a_file(target):
            return ResponseFacts(response, static.media_type, redirect=target, before_rendering=static), rendering
        if 0 < self._largest < len(rendering.html):
            return ResponseFacts(
                response, static.media_type, FetchError(ErrorCode.TOO_LARGE, "larger than DOWNLOAD_MAXSIZE")
            ), rendering
        shown = response.replace(cls=HtmlResponse, body=rendering.html, encoding="utf-8", flags=["playwright"])
        facts = await self._parser.parse(shown.replace(status=200))
        facts = facts._replace(
            response=shown,
            before_rendering=static,
            loaded=tuple(map(self._access.redactor.redact_text, rendering.loaded)),
            list_is_cut=rendering.lists.ending is Ending.FAILED,
            was_paged=bool(rendering.lists.presses and rendering.lists.turned),
        )
        if facts.page and self._shown_by.get(facts.page.traits.signature) is None:
            self._shown_by[facts.page.traits.signature] = leased.lease.url
        if facts.page and target:
            facts.page.links[target] = 0
        return facts, rendering

    async def _in_browser(
        self, leased: LeasedRequest, response: TextResponse, *, needed: bool, is_quick: bool
    ) -> Rendering:
        document = document_of(
            response.replace(encoding=encoding_of(response, self._parser.extraction)),
            leased.lease.referrer,
            self._access,
            read_only=self._scope.guards_against_actions,
            meta=leased.request.meta,
        )
        try:
            async with self._samples if is_quick and not needed else nullcontext():
                rules = self._lists.rules_for(leased, refuses_cookies=leased not in self._refused)
                return await self._browser.render(replace(document, rules=rules))
        except NoBrowserError as error:
            if not needed:
                raise
            # Waiting for the user must not hold up the static pages.
            if self._offer is None:
                self._offer = self._background.spawn(self._offer_browser(error))
            raise _PostponedError(UrlState.DEFERRED) from None

    async def _offer_browser(self, error: NoBrowserError) -> None:
        problem = UserError(f"Some pages need a browser, and are still pending ({error}).", fix=installing.FIX)
        self._reporter.problems.append(problem)
        self._background.work += 1
        try:
            asked_before, self._asked = self._asked, True
            if not asked_before and await installing.offer_to_install(self._reporter.terminal):
                self._reporter.problems.remove(problem)
                self._browser.missing = self._offer = None
                self._outbox.resume_deferred()
        finally:
            self._background.work -= 1
            self._background.wake_engine()

    def _stop(self) -> None:
        for work in self._under_way:
            work.cancel()

    async def close(self) -> None:
        if self._offer:
            self._offer.cancel()
        await self._browser.close()
