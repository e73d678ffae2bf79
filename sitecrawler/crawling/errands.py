"""Requests that a page needs, but that are no URLs of the job: its style sheets, and a detour for a cookie."""

import asyncio
import time
from typing import Any

from scrapy.http import Response

from sitecrawler.crawling.hostrequests import FIRST_CONTACT_TIMEOUT, HostRequests
from sitecrawler.frontier.driver import Driver
from sitecrawler.recent import Recent
from sitecrawler.run import Run
from sitecrawler.urls.kinds import SEED, Kind
from sitecrawler.urls.parts import digest, hostname_of, is_under, origin_of, site_of
from sitecrawler.urls.responses import FetchError


class StoppedError(Exception):
    """The run is stopping or the host is paused for long, so the page that needs the request stays pending."""


class Errands:
    """They obey robots.txt, the host's pace, `deny`, and the rules on actions and on private addresses."""

    def __init__(self, run: Run, host_requests: HostRequests, driver: Driver) -> None:
        self._scope, self._background = run.scope, run.background
        self._delay = run.settings.getfloat("DOWNLOAD_DELAY")
        self._obeys_robots = run.settings.getbool("ROBOTSTXT_OBEY")
        self._host_requests = host_requests
        self._dispatcher = driver.dispatcher
        self._without_rules: Recent[str, bool] = Recent(1_000)  # origins whose robots.txt could not be read
        self._under_way: set[asyncio.Task[Any]] = set()
        run.background.on_stop(lambda: [task.cancel() for task in self._under_way])

    async def get(self, url: str, found_on: str, meta: dict[str, Any]) -> Response | FetchError | None:
        """Return None if the URL may not be requested. No redirect is followed."""
        if self._background.stopping:
            raise StoppedError
        task = asyncio.ensure_future(self._get(url, found_on, meta))
        self._under_way.add(task)
        try:
            return await task
        except asyncio.CancelledError:
            raise StoppedError from None
        finally:
            self._under_way.discard(task)

    async def _get(self, url: str, found_on: str, meta: dict[str, Any]) -> Response | FetchError | None:
        origin, delay = origin_of(url), self._delay
        if self._scope.admit(url, SEED, Kind.CHECK, 0).skip or self._without_rules.get(origin):
            return None
        if self._obeys_robots:
            if (rules := self._host_requests.known_rules.get(origin)) is None:
                await self._wait_for_turn(url, 0)
                rules = await self._host_requests.rules_of(origin, found_on, FIRST_CONTACT_TIMEOUT)
                self._without_rules[origin] = rules is None
            if rules is None or not rules.allows(url):
                return None
            delay = max(delay, rules.delay)
        await self._wait_for_turn(url, delay)
        return await self._host_requests.fetch(url, found_on, meta)

    async def _wait_for_turn(self, url: str, delay: float) -> None:
        """A host that the crawl takes no pages from has no queue to keep its `delay`."""
        host = self._dispatcher.host(digest(site_of(url)))
        if (wait := host.book_turn(time.monotonic()) if host else delay) is None:
            raise StoppedError
        await asyncio.sleep(wait)


def is_kin(url: str, page: str) -> bool:
    """Whether a URL is on the page's host, or on one beside it, as `static.shop.com` is for `www.shop.com`."""
    host = hostname_of(page)
    if not host[-1].isalpha() or ":" in host:  # an IP address
        return site_of(url) == site_of(page)
    parent = host.partition(".")[2]
    is_registry = len(parent) <= len("com.cn") or "." not in parent
    return is_under(url, [host if is_registry else parent, host.removeprefix("www.")])
