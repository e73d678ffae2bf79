"""Whether a response is its URL's final one, or the URL must be sent again or left for later."""

import errno
from collections.abc import Container
from dataclasses import replace

from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from sitecrawler.crawling.comparing import Comparer
from sitecrawler.crawling.parsing import ParsedResponse, ResponseParser
from sitecrawler.crawling.redirects import Redirects
from sitecrawler.crawling.rendering import PostponedError, Renderer
from sitecrawler.errors import cannot_write
from sitecrawler.frontier.context import LeasedRequest, NotRequestedError, SkippedError
from sitecrawler.frontier.driver import Driver
from sitecrawler.frontier.intake import Intake
from sitecrawler.invocation import Fix
from sitecrawler.net.failures import fetch_error_of
from sitecrawler.net.robotsfile import NAMED_IN
from sitecrawler.reporter import Reporter
from sitecrawler.scheduling import events
from sitecrawler.scheduling.corners import SHORT_WAIT
from sitecrawler.scheduling.states import UrlState
from sitecrawler.scheduling.walls import Signature
from sitecrawler.urls.fetcherrors import ErrorCode, FetchError
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import SEED, Kind
from sitecrawler.urls.parts import digest, over_http, site_of
from sitecrawler.urls.responses import REFUSES_ROBOTS

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
_NO_HTTPS = (ErrorCode.CONNECTION, ErrorCode.TIMEOUT, ErrorCode.PROXY)


class Attempts:
    def __init__(
        self,
        settings: BaseSettings,
        driver: Driver,
        *,
        parser: ResponseParser,
        renderer: Renderer,
        comparer: Comparer,
        redirects: Redirects,
        intake: Intake,
        reporter: Reporter,
        http_fallback: Container[str],
    ) -> None:
        self._driver = driver
        self._parser = parser
        self._renderer = renderer
        self._comparer = comparer
        self._redirects = redirects
        self._intake = intake
        self._reporter = reporter
        self._http_fallback = http_fallback
        self._has_https: set[str] = set()  # of the sites that may fall back
        self._retry_exceptions: tuple[type[BaseException], ...] | None = None
        if settings.getpriority("RETRY_EXCEPTIONS"):
            self._retry_exceptions = tuple(map(load_object, settings.getlist("RETRY_EXCEPTIONS")))

    async def final_response(
        self, leased: LeasedRequest, response: Response | None, exception: BaseException | None
    ) -> ParsedResponse | None:
        """Returns None if the URL has been queued again, deferred or withdrawn. Otherwise it is left TRUSTED."""
        fetch, lease = leased.fetch, leased.lease
        parsed = await self._parse(leased, response, exception)
        if self._falls_back_to_http(leased, parsed):
            self._intake.add_root(over_http(lease.url), SEED)
            self._driver.move(fetch, UrlState.WITHDRAWN)
            return None
        if isinstance(exception, NotRequestedError | SkippedError):
            self._driver.move(fetch, UrlState.TRUSTED)
        elif not await self._driver.is_trusted(_parsed_event(leased, parsed)):
            return None
        if parsed.sitemap and parsed.sitemap.is_partial:
            self._reporter.note(
                f"The sitemap {lease.url} is cut short or damaged, so only its start was read."
                f" To read it again, add {Fix('refresh', True)}"
            )
        if (parsed.page or parsed.shell) and lease.kind is Kind.PAGE and leased.request.method == "GET":
            if parsed.page and not leased.pages_only:
                self._redirects.apply_meta_refresh(leased, parsed)
            try:
                parsed = await self._renderer.improve(leased, parsed)
            except PostponedError as postponed:
                self._driver.move(fetch, postponed.state)
                return None
        if self._tries_again(leased, parsed):
            return None
        if isinstance(settled := await self._comparer.settle(leased, parsed), ParsedResponse):
            return settled
        waits_for_clocks = settled is UrlState.QUEUED and lease.previous is not None
        self._driver.tell(events.LookAgain(fetch) if waits_for_clocks else events.Moved(fetch, settled))
        return None

    async def _parse(
        self, leased: LeasedRequest, response: Response | None, exception: BaseException | None
    ) -> ParsedResponse:
        lease = leased.lease
        if response is None:
            assert exception is not None
            if isinstance(exception, NotRequestedError | SkippedError):
                return ParsedResponse(error=leased.fetch.error if isinstance(exception, NotRequestedError) else None)
            if isinstance(exception, OSError) and exception.errno in _DISK_ERRORS:
                raise cannot_write(exception.filename or "a download", exception)
            error = fetch_error_of(exception)
            if self._retry_exceptions is not None:
                error = replace(error, transient=isinstance(exception, self._retry_exceptions))
            return ParsedResponse(error=error)
        statuses = leased.request.meta.get("redirect_http_codes")
        parsed = await self._parser.parse(
            response,
            may_be_sitemap=lease.kind is Kind.SITEMAP or lease.distance == SEED,
            finds_shells=lease.kind is Kind.PAGE and self._renderer.may_render,
            redirect_statuses=None if statuses is None else set(map(int, statuses)),
        )
        if parsed.status == 304 and not lease.previous:
            parsed.error = FetchError(ErrorCode.STATUS, "HTTP 304 Not Modified")
        return parsed

    def _tries_again(self, leased: LeasedRequest, parsed: ParsedResponse) -> bool:
        fetch, lease, own, error = leased.fetch, leased.lease, leased.request, parsed.error
        was_sent, is_feed = fetch.error is None, lease.hints & Hint.FEED
        # A retry middleware of the user's may have used some of the retries.
        response = parsed.response
        retried = response.request.meta.get("retry_times", 0) if response is not None and response.request else 0
        if error and was_sent and lease.kind is Kind.CHECK and _is_refusal(leased, parsed):
            may_pass = parsed.status == 429 or fetch.retry_after is not None
            parsed.error = FetchError(ErrorCode.REFUSED, error.text, retry_next_run=may_pass)
            return False
        if error and was_sent and lease.kind is Kind.CHECK and own.method == "HEAD" and _may_be_head_s_fault(error):
            leased.request = own.replace(method="GET")
            self._driver.move(fetch, UrlState.QUEUED)
        elif error and error.transient and was_sent and fetch.failures + retried < fetch.retries:
            self._driver.tell(events.Retry(fetch))
        elif error and lease.kind is Kind.CHECK and error.is_on_our_side:
            parsed.error = FetchError(ErrorCode.REFUSED, error.text, retry_next_run=True)
            self._reporter.note(
                f"Some links could not be checked ({error.text}). Check your proxy or network, and run this again."
            )
            return False
        elif error and lease.kind is Kind.SITEMAP and (error.transient or (parsed.status == 200 and not is_feed)):
            if was_sent or NAMED_IN in own.meta:
                self._reporter.note(
                    f"The sitemap {lease.url} could not be read ({error.text}). The next run tries again."
                )
            self._driver.move(fetch, UrlState.DEFERRED)
        elif (
            parsed.redirect
            and self._redirects.is_wanted(own, parsed)
            and self._redirects.is_followed_in_place(leased, parsed)
        ):
            self._driver.move(fetch, UrlState.QUEUED)
        else:
            return False
        return True

    def _falls_back_to_http(self, leased: LeasedRequest, parsed: ParsedResponse) -> bool:
        lease = leased.lease
        if (
            lease.distance != SEED
            or not lease.url.startswith("https:")
            or site_of(lease.url) not in self._http_fallback
        ):
            return False
        if parsed.response is not None or lease.previous:
            self._has_https.add(site_of(lease.url))
        is_unreachable = parsed.error is not None and parsed.error.code in _NO_HTTPS
        return is_unreachable and not lease.referrer and site_of(lease.url) not in self._has_https


def _may_be_head_s_fault(error: FetchError) -> bool:
    """Many servers answer HEAD wrongly, and some never do."""
    return error.code is ErrorCode.TIMEOUT or not error.is_unreachable


def _is_refusal(leased: LeasedRequest, parsed: ParsedResponse) -> bool:
    """Whether a checked link's host will not tell its status. Some hosts refuse only HEAD, so GET has the last word."""
    if (leased.fetch.retry_after or 0) > SHORT_WAIT:
        return True
    if parsed.error and parsed.error.code is ErrorCode.HTTP_VERSION:
        return leased.request.method == "GET"
    is_challenge = parsed.response is not None and "cf-mitigated" in parsed.response.headers
    return leased.request.method == "GET" and (parsed.status in REFUSES_ROBOTS or is_challenge)


def _parsed_event(leased: LeasedRequest, parsed: ParsedResponse) -> events.Parsed:
    lease = leased.lease
    # Many hosts answer 403 for a sitemap that they do not have, and a checked link's host is not being crawled.
    stands_alone = (
        (leased.is_anonymous and parsed.signature(lease.url).log_in)
        or lease.kind is Kind.CHECK
        or (lease.kind is Kind.SITEMAP and parsed.status == 403)
    )
    return events.Parsed(
        leased.fetch,
        Signature(digest(lease.url)) if stands_alone else parsed.signature(lease.url),
        failed=parsed.error is not None and parsed.error.transient,
        can_probe=parsed.page is not None
        and not leased.is_anonymous
        and leased.request.method == "GET"
        and lease.kind is Kind.PAGE,
    )
