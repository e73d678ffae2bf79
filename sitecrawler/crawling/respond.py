"""The callback and errback of every request: parse, decide, act, and then call the spider's own."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any, assert_never

from scrapy import Request
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.python.failure import Failure

from sitecrawler.crawling import decisions
from sitecrawler.crawling.comparing import Comparer
from sitecrawler.crawling.decide import decide
from sitecrawler.crawling.detours import Detours
from sitecrawler.crawling.errands import StoppedError
from sitecrawler.crawling.facts import Attempt, ResponseFacts, Step
from sitecrawler.crawling.files import FileSaver
from sitecrawler.crawling.kinds.base import kind_of
from sitecrawler.crawling.learning import Learning
from sitecrawler.crawling.parsing import ResponseParser
from sitecrawler.crawling.redirects import RedirectRules
from sitecrawler.crawling.rendering import Renderer
from sitecrawler.crawling.results import item_of, result_of
from sitecrawler.crawling.routes import Routes
from sitecrawler.crawling.rows import RowFinder
from sitecrawler.crawling.sheets import SheetFetcher
from sitecrawler.crawling.spideroutput import SpiderOutput
from sitecrawler.crawling.walks import Walks
from sitecrawler.extract.traits import WallKind
from sitecrawler.frontier.assets import queue_what_scripts_load
from sitecrawler.frontier.context import (
    LeasedRequest,
    NotRequestedError,
    ResponseContext,
    SkippedError,
    begin_context,
)
from sitecrawler.frontier.driver import Driver
from sitecrawler.frontier.finishing import Finisher
from sitecrawler.frontier.intake import Intake
from sitecrawler.invocation import Fix
from sitecrawler.metakeys import FETCH
from sitecrawler.net.headers import header
from sitecrawler.run import Run
from sitecrawler.scheduling import events
from sitecrawler.scheduling.health import Signature
from sitecrawler.scheduling.states import UrlState
from sitecrawler.urls.kinds import SEED, Kind
from sitecrawler.urls.parts import digest, over_http

_FEW_LINKS = 100


@dataclass
class Responder:
    """Both callbacks are coroutines, so their work is done before any spider middleware can delay or drop it."""

    run: Run
    intake: Intake
    driver: Driver
    finisher: Finisher
    redirects: RedirectRules
    parser: ResponseParser
    renderer: Renderer
    comparer: Comparer
    learning: Learning
    walks: Walks
    files: FileSaver
    sheets: SheetFetcher
    routes: Routes
    detours: Detours
    rows: RowFinder
    output: SpiderOutput

    async def on_response(self, response: Response, **_: Any) -> AsyncIterator[Any] | None:
        assert response.request is not None
        return await self._respond(response.request, response, None)

    async def on_failure(self, failure: Failure) -> AsyncIterator[Any] | None:
        response = failure.value.response if isinstance(failure.value, HttpError) else None
        return await self._respond(failure.request, response, failure)  # type: ignore[attr-defined]

    async def _respond(
        self, request: Request, response: Response | None, failure: Failure | None
    ) -> AsyncIterator[Any] | None:
        leased: LeasedRequest = request.meta[FETCH]
        context = ResponseContext(leased, self.intake.outbox.known)
        begin_context(context, self.finisher.finish)
        leased.restore(request)
        try:
            if response is not None:
                self.renderer.expect(response)
            facts = await self.parser.parse_answer(leased, response, failure.value if failure else None)
            if facts.redirect and self.redirects.follows(leased.request.meta, facts):
                if (end := await self.detours.end_of(leased, facts)) is None:
                    self.driver.move(leased.fetch, UrlState.QUEUED)
                    return None
                facts = facts._replace(redirect=end)
            attempt = self._attempt(leased, facts)
            while not isinstance(decision := decide(attempt, facts, self.redirects), decisions.Final):
                if (more := await self._carry_out(decision, leased, attempt, facts, failure)) is None:
                    return None
                facts = more
                if isinstance(decision, decisions.Hold):  # a host that asks for too long a wait uses up the retries
                    attempt = self._attempt(leased, facts)
            if self.run.config.extraction.each and isinstance(decision, decisions.Save):
                decision = decisions.Save(facts := await self.rows.with_rows(leased.lease, decision.facts))
            if (saved := await self._record(decision, context, attempt, facts)) is None:
                return None
        except StoppedError:
            self.driver.move(leased.fetch, UrlState.QUEUED)
            return None
        except Exception as error:  # the page must not count as done
            self.run.background.fail(error)
            return None
        if response is not None:
            context.referrer_policy = header(response, "Referrer-Policy")
        # With a page, it was an app's route that answers 404, or only the second fetch failed.
        return self.output.of(context, saved, None if saved.page else failure)

    def _attempt(self, leased: LeasedRequest, facts: ResponseFacts) -> Attempt:
        lease, fetch, own, response = leased.lease, leased.fetch, leased.request, facts.response
        # A retry middleware of the user's may have used some of the retries.
        retried = response.request.meta.get("retry_times", 0) if response is not None and response.request else 0
        return Attempt(
            lease,
            own.url,
            own.method,
            own.meta,
            was_sent=fetch.error is None,
            has_retry_left=fetch.failures + retried < fetch.retries,
            retries_403=fetch.retries_403,
            retry_after=fetch.retry_after,
            bounces=leased.bounces,
            is_anonymous=leased.is_anonymous,
            is_walked=self.walks.includes(leased),
            is_offsite_file=kind_of(lease).is_download and not self.run.scope.covers(lease.url),
            may_fall_back=self.intake.starts.may_fall_back(lease, has_answered=response is not None),
        )

    async def _carry_out(
        self,
        decision: decisions.Interim,
        leased: LeasedRequest,
        attempt: Attempt,
        facts: ResponseFacts,
        failure: Failure | None,
    ) -> ResponseFacts | None:
        """Return the facts with what the step has added, or None if the response is thrown away."""
        driver, fetch = self.driver, leased.fetch
        if note := getattr(decision, "note", ""):
            self.run.reporter.note(note)
        match decision:
            case decisions.Hold():
                if failure and isinstance(failure.value, NotRequestedError | SkippedError):
                    driver.move(fetch, UrlState.TRUSTED)
                elif not await driver.is_trusted(_parsed_event(leased, facts)):
                    return None
                return facts._replace(step=Step.TRUSTED)
            case decisions.Render():
                if not leased.pages_only:
                    facts = self.redirects.with_meta_refresh(attempt, facts)
                facts = await self.sheets.apply(facts)
                return (await self.routes.show(leased, facts, self.renderer.improve))._replace(step=Step.RENDERED)
            case decisions.Fail():
                return facts.failed(decision.error)
            case decisions.Compare():
                facts = await self.sheets.apply(facts)  # a browser may have added some
                is_endless = self.walks.is_open_ended(leased)
                return (await self.comparer.compare(leased, facts, is_endless=is_endless))._replace(step=Step.COMPARED)
            case decisions.FindStandIn():
                return self.learning.find_stand_in(attempt, facts)._replace(step=Step.JUDGED)
            case decisions.Retry():
                driver.tell(events.Retry(fetch))
            case decisions.Resend():
                leased.bounces += facts.redirect is not None
                leased.request = leased.request.replace(url=decision.url, method=decision.method)
                driver.move(fetch, UrlState.QUEUED)
            case decisions.LookAgain():
                # On a refresh it waits a little, so that the clocks on the page have moved.
                driver.tell(events.LookAgain(fetch) if leased.lease.previous else events.Moved(fetch, UrlState.QUEUED))
            case decisions.Postpone():
                driver.move(fetch, decision.state)
            case decisions.FallBack():
                self.intake.add_root(over_http(leased.lease.url), SEED)
                driver.move(fetch, UrlState.WITHDRAWN)
            case _:
                assert_never(decision)
        return None

    async def _record(
        self, decision: decisions.Final, context: ResponseContext, attempt: Attempt, facts: ResponseFacts
    ) -> ResponseFacts | None:
        """Learn from the final response, and put its result in the context. Return None to keep it from the spider."""
        leased, lease, extraction = context.leased, attempt.lease, self.run.config.extraction
        if facts.page and len(facts.page.links) > _FEW_LINKS:
            await self.intake.outbox.reserve(len(facts.page.links))
            context.reserved_links = len(facts.page.links)
        self.driver.move(leased.fetch, UrlState.IN_SPIDER)
        context.is_final = True
        if not facts.skip:
            context.ends_here = self.walks.advance(leased, facts)
            await self.learning.learn(context, attempt, facts)
        match decision:
            case decisions.Follow():
                if facts.sitemap and facts.sitemap.is_partial:
                    self.run.reporter.note(
                        f"The sitemap {lease.url} is cut short or damaged, so only its start was read."
                        f" To read it again, add {Fix('refresh', True)}"
                    )
                return facts
            case decisions.Skip():
                context.skip, context.page = decision.reason, facts.page
                return facts if decision.reaches_spider else None
            case decisions.Keep():
                self.run.reporter.kept += decision.despite_failure
                return None
            case decisions.Save(facts):
                context.result, context.page = result_of(leased, facts, extraction), facts.page
                text = facts.page.text if facts.page else await self.files.keep(leased, facts, context.result)
                context.page_item = item_of(leased, context.result, facts.page, text, facts.extraction or extraction)
                if facts.page and self.run.config.options.mirror:
                    await queue_what_scripts_load(self.run.readers, self.intake, lease, facts.sample, facts.loaded)
                if lease.distance == SEED and facts.redirect == lease.url + "/":
                    self.intake.starts.seed_is_folder(facts.redirect)
                return facts


def _parsed_event(leased: LeasedRequest, facts: ResponseFacts) -> events.Parsed:
    kind, signature = kind_of(leased.lease), facts.signature(leased.lease.url)
    speaks_for_host = kind.speaks_for_host(facts) and not (leased.is_anonymous and signature.log_in)
    is_plain_page = facts.page is not None and kind.is_rendered and leased.request.method == "GET"
    if facts.page and facts.page.traits.gate is WallKind.COOKIES:  # waiting would not answer it; the browser may
        speaks_for_host = is_plain_page = False
    return events.Parsed(
        leased.fetch,
        signature if speaks_for_host else Signature(digest(leased.lease.url)),
        failed=facts.error is not None and facts.error.transient,
        status=facts.status or 0,
        can_probe=is_plain_page and not leased.is_anonymous,
        is_asset=leased.lease.kind is Kind.ASSET,
    )
