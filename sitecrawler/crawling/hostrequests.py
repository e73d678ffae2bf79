"""Requests that the crawl makes for itself: robots.txt, the probe and the log-in."""

import asyncio
from collections.abc import Awaitable, Callable, Container

from scrapy import Request
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.settings import BaseSettings

from sitecrawler.access.failures import fetch_error_of
from sitecrawler.access.headers import redirect_target, retry_after
from sitecrawler.crawling.context import SkippedError
from sitecrawler.crawling.parsing import ParsedResponse, ResponseParser
from sitecrawler.crawling.slots import DownloadSlots
from sitecrawler.errors import UserError
from sitecrawler.policy import robots
from sitecrawler.policy.fetcherrors import ErrorCode, FetchError, error_of_status
from sitecrawler.policy.metakeys import FOUND_ON
from sitecrawler.policy.responses import REDIRECT_STATUSES
from sitecrawler.policy.robots import Robots
from sitecrawler.policy.urls import path_of, site_of
from sitecrawler.scheduling import actions, events

FIRST_CONTACT_TIMEOUT = 15

_OUR_OWN = dict.fromkeys(("verbatim_url", "dont_retry", "dont_redirect", "dont_obey_robotstxt", "dont_cache"), True)


class HostRequests:
    def __init__(
        self,
        settings: BaseSettings,
        download: Callable[[Request], Awaitable[Response]],
        parser: ResponseParser,
        *,
        http_fallback: Container[str],
        wants_sitemaps: Callable[[str], bool],
        on_robots: Callable[[int, int, list[str]], None],
        log_in: Callable[[], Awaitable[None]] | None,
    ) -> None:
        """`on_robots` is called with a host, the digest of its rules, and the sitemaps to read."""
        self._download = download
        self._parser = parser
        self._slots = DownloadSlots(settings)
        self._http_fallback = http_fallback
        self._wants_sitemaps = wants_sitemaps
        self._on_robots = on_robots
        self._log_in = log_in
        self._obey = settings.getbool("ROBOTSTXT_OBEY")
        self._agent = settings.get("ROBOTSTXT_USER_AGENT") or settings.get("USER_AGENT") or "*"
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        is_given = (settings.getpriority("DOWNLOAD_TIMEOUT") or 0) > 20
        self._first_timeout = self._timeout if is_given else FIRST_CONTACT_TIMEOUT

    async def read_robots(self, action: actions.ReadRobots) -> events.HostEvent:
        origin, lists_sitemaps = action.origin, self._wants_sitemaps(action.origin + "/")
        timeout = self._first_timeout if action.first_contact else self._timeout
        body: bytes | FetchError = b""
        if self._obey or lists_sitemaps:
            body, wait = await self._robots_body(origin, action.found_on, timeout, action.delay)
            if isinstance(body, FetchError) and self._obey and (action.patient or body.is_unreachable):
                may_fall_back = origin.startswith("https:") and site_of(origin + "/") in self._http_fallback
                return events.RobotsFailed(action.host, body, wait, final=may_fall_back)
        found = Robots(body if isinstance(body, bytes) else b"", self._agent)
        rules = found if self._obey else Robots(b"", self._agent)
        self._on_robots(action.host, rules.digest, found.sitemaps(origin) if lists_sitemaps else [])
        return events.RobotsRead(action.host, rules)

    async def rules_of(self, origin: str) -> Robots | None:
        """The rules for requests that bypass the scheduler. None if robots.txt could not be read."""
        body, _ = await self._robots_body(origin, None, self._timeout, 0)
        return Robots(body, self._agent) if isinstance(body, bytes) else None

    async def probe(self, action: actions.Probe) -> events.HostEvent:
        answer = await self._fetch(action.url, None, self._timeout)
        if isinstance(answer, FetchError):
            parsed, wait = ParsedResponse(error=answer), None
        else:
            parsed, wait = await self._parser.parse(answer), retry_after(answer)
        return events.ProbeAnswered(action.host, parsed.signature(action.url), _describe(parsed), wait)

    async def log_in(self, action: actions.LogIn) -> events.HostEvent:
        assert self._log_in is not None
        try:
            await self._log_in()
        except UserError as refusal:
            return events.LoggedIn(action.host, refusal)
        return events.LoggedIn(action.host)

    async def _robots_body(
        self, origin: str, found_on: str | None, timeout: float, delay: float
    ) -> tuple[bytes | FetchError, float | None]:
        """The file, which is empty if there is none; or an error and its Retry-After."""
        url = origin + "/robots.txt"
        for _ in range(robots.MAX_REDIRECTS + 1):
            answer = await self._fetch(url, found_on, timeout)
            if isinstance(answer, FetchError):
                return answer if answer.transient or answer.is_unreachable else b"", None
            if 200 <= answer.status < 300:
                return answer.body, None
            if answer.status not in REDIRECT_STATUSES:
                error = error_of_status(answer.status)
                return error if error.transient else b"", retry_after(answer)
            target = redirect_target(answer)
            # Another site is asked only for what is plainly the same file.
            if target is None or not (site_of(target) == site_of(url) or path_of(target).endswith("robots.txt")):
                break
            found_on, url = url, target
            await asyncio.sleep(delay)
        return b"", None

    async def _fetch(self, url: str, found_on: str | None, timeout: float) -> Response | FetchError:
        meta = {**_OUR_OWN, "download_slot": self._slots.name_of(url), "download_timeout": timeout, FOUND_ON: found_on}
        try:
            return await self._download(Request(url, NO_CALLBACK, meta=meta))
        except SkippedError:
            return FetchError(ErrorCode.OTHER, "private address")
        except Exception as error:
            return fetch_error_of(error)


def _describe(parsed: ParsedResponse) -> str:
    if parsed.error:
        return parsed.error.text
    if parsed.page and parsed.page.signs.gate:
        return parsed.page.signs.gate
    return f"a redirect to {parsed.redirect}" if parsed.redirect else "one page for every URL"
