"""Requests that the crawl makes for itself: robots.txt, the probe and the log-in."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.crawling.parsing import ResponseParser
from sitecrawler.errors import UserError
from sitecrawler.frontier.downloads import answer_of
from sitecrawler.frontier.driver import HostRequest
from sitecrawler.frontier.intake import Intake, found_as
from sitecrawler.metakeys import ANONYMOUS, FOUND_ON
from sitecrawler.net.headers import retry_after
from sitecrawler.net.robotsfile import NAMED_IN, RobotsFile, fetch_robots
from sitecrawler.net.slots import DownloadSlots
from sitecrawler.recent import Recent
from sitecrawler.run import Run
from sitecrawler.scheduling import actions, events
from sitecrawler.urls.kinds import LISTED, Kind
from sitecrawler.urls.parts import normalise, site_of
from sitecrawler.urls.responses import FetchError
from sitecrawler.urls.robots import Robots

FIRST_CONTACT_TIMEOUT = 15

_OUR_OWN = dict.fromkeys(("verbatim_url", "dont_retry", "dont_redirect", "dont_obey_robotstxt", "dont_cache"), True)


class HostRequests:
    def __init__(
        self, run: Run, parser: ResponseParser, intake: Intake, log_in: Callable[[], Awaitable[None]] | None
    ) -> None:
        settings = run.settings
        self.known_rules: Recent[str, Robots] = Recent(3_000)  # by origin
        self._run = run
        self._parser = parser
        self._intake = intake
        self._slots = DownloadSlots(settings)
        self._log_in = log_in
        self._public_links: Recent[str, asyncio.Future[set[str]]] = Recent(50)
        self._obey = settings.getbool("ROBOTSTXT_OBEY")
        self._agent = settings.get("ROBOTSTXT_USER_AGENT") or settings.get("USER_AGENT") or "*"
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        is_given = (settings.getpriority("DOWNLOAD_TIMEOUT") or 0) > 20
        self._first_timeout = self._timeout if is_given else FIRST_CONTACT_TIMEOUT

    async def ask(self, request: HostRequest) -> events.HostEvent:
        """Make a request that the dispatcher has asked for, and return the event that answers it."""
        if isinstance(request, actions.ReadRobots):
            return await self._read_robots(request)
        return await (self._probe(request) if isinstance(request, actions.Probe) else self._log_in_again(request))

    async def _read_robots(self, action: actions.ReadRobots) -> events.HostEvent:
        origin = action.origin
        lists_sitemaps = self._run.config.options.sitemap and self._run.scope.was_named(origin + "/")
        timeout = self._first_timeout if action.first_contact else self._timeout
        file = RobotsFile()
        if self._obey or lists_sitemaps:
            file = await self._fetch_robots(origin, action.found_on, timeout, action.delay)
            if file.error and self._obey and (action.patient or file.error.is_unreachable):
                may_fall_back = (
                    origin.startswith("https:") and site_of(origin + "/") in self._intake.starts.http_fallback
                )
                return events.RobotsFailed(action.host, file.error, file.retry_after, final=may_fall_back)
        found = Robots(file.body or b"", self._agent)
        rules = self.known_rules[origin] = found if self._obey else Robots(b"", self._agent)
        self._intake.outbox.robots_read(action.host, rules.digest)
        for request in _sitemap_requests(found, origin) if lists_sitemaps else ():
            self._intake.add(request, None)
        return events.RobotsRead(action.host, rules)

    async def rules_of(self, origin: str, found_on: str | None = None, timeout: float = 0) -> Robots | None:
        """The rules for requests that bypass the scheduler. None if robots.txt could not be read."""
        file = await self._fetch_robots(origin, found_on, timeout or self._timeout, 0)
        if file.error:
            return None
        rules = self.known_rules[origin] = Robots(file.body or b"", self._agent)
        return rules

    async def fetch(self, url: str, found_on: str, meta: dict[str, Any]) -> Response | FetchError:
        """Make one request for `errands.py`, which has checked it. A page is waiting, so the time is short."""
        return await self._fetch(url, found_on, self._first_timeout, **meta)

    async def _probe(self, action: actions.Probe) -> events.HostEvent:
        answer = await self._fetch(action.url, None, self._timeout)
        if isinstance(answer, FetchError):
            facts, wait = ResponseFacts(error=answer), None
        else:
            facts, wait = await self._parser.parse(answer), retry_after(answer)
        return events.ProbeAnswered(action.host, facts.signature(action.url), _describe(facts), wait)

    async def shows_visitors(self, page: str, url: str) -> bool:
        """Whether the page links to the URL when it is asked for without the credentials."""
        if (links := self._public_links.get(page)) is None:
            links = self._public_links[page] = asyncio.ensure_future(self._links_for_visitors(page))
        return normalise(url) in await asyncio.shield(links)

    async def _links_for_visitors(self, page: str) -> set[str]:
        answer = await self._fetch(page, None, self._timeout, anonymous=True)
        facts = None if isinstance(answer, FetchError) else await self._parser.parse(answer)
        return set(map(normalise, facts.page.links)) if facts and facts.page else set()

    async def _log_in_again(self, action: actions.LogIn) -> events.HostEvent:
        assert self._log_in is not None
        try:
            await self._log_in()
        except UserError as refusal:
            return events.LoggedIn(action.host, refusal)
        return events.LoggedIn(action.host)

    async def _fetch_robots(self, origin: str, found_on: str | None, timeout: float, delay: float) -> RobotsFile:
        get = partial(self._fetch, timeout=timeout)
        anonymously = partial(get, anonymous=True) if self._run.scope.logged_in else None
        return await fetch_robots(origin, get, get_anonymously=anonymously, found_on=found_on, delay=delay)

    async def _fetch(
        self, url: str, found_on: str | None, timeout: float, *, anonymous: bool = False, **more: Any
    ) -> Response | FetchError:
        meta = {**_OUR_OWN, "download_slot": self._slots.name_of(url), "download_timeout": timeout}
        meta |= {FOUND_ON: found_on, ANONYMOUS: anonymous, **more}
        return await answer_of(self._run.download(Request(url, NO_CALLBACK, meta=meta)))


def _sitemap_requests(robots: Robots, origin: str) -> list[Request]:
    """Requests for the sitemaps that robots.txt names, which may be on any host, and for the customary one."""
    named = {"allow_offsite": True, NAMED_IN: origin + "/robots.txt"}
    metas = dict.fromkeys(robots.sitemaps(origin), named)
    metas.setdefault(origin + "/sitemap.xml", {})
    return [Request(url, meta=meta | found_as(url, LISTED, Kind.SITEMAP)) for url, meta in metas.items()]


def _describe(facts: ResponseFacts) -> str:
    if facts.error:
        return facts.error.text
    if facts.page and facts.page.traits.gate:
        return facts.page.traits.gate
    return f"a redirect to {facts.redirect}" if facts.redirect else "one page for every URL"
