"""Requests that the frontier makes for itself: robots.txt, and asking whether a host is up."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from sitecrawler.access.failures import fetch_error_of
from sitecrawler.access.headers import redirect_target, retry_after
from sitecrawler.errors import UserError
from sitecrawler.frontier.lane import Lane, Rules
from sitecrawler.frontier.replies import Reply, examine
from sitecrawler.frontier.task import FOUND_ON, SkippedError
from sitecrawler.policy import robots
from sitecrawler.policy.fetcherrors import ErrorCode, FetchError, error_of_status
from sitecrawler.policy.pace import back_off
from sitecrawler.policy.responses import REDIRECT_STATUSES
from sitecrawler.policy.robots import Robots
from sitecrawler.policy.scope import SITEMAP_DEPTH
from sitecrawler.policy.urls import origin_of, path_of, site_of
from sitecrawler.policy.vetting import Likeness

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier

FIRST_CONTACT_TIMEOUT = 15

_UNREACHABLE_FOR = 60


class Errands:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._run = frontier.run
        settings = frontier.run.settings
        self._obey = settings.getbool("ROBOTSTXT_OBEY")
        self._agent = settings.get("ROBOTSTXT_USER_AGENT") or settings.get("USER_AGENT") or "*"
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._first_timeout = self._timeout if settings.getpriority("DOWNLOAD_TIMEOUT") > 20 else FIRST_CONTACT_TIMEOUT  # type: ignore[operator]

    async def read_robots(self, lane: Lane, origin: str, found_on: str | None) -> None:
        frontier = self._frontier
        lists_sitemaps = self._run.options.sitemap and self._run.scope.was_named(origin + "/")
        body, fault = await self._robots_body(lane, origin, found_on) if self._obey or lists_sitemaps else (b"", None)
        if body is None:
            return
        rules = Robots(body, self._agent)
        if lists_sitemaps and not fault:
            for url in rules.sitemaps(origin):
                frontier.add_root(url, SITEMAP_DEPTH)
        if not self._obey:
            rules = Robots(b"", self._agent)
        is_first = all(known.fault for known in lane.rules.values())
        lane.rules[origin] = Rules(rules, fault, time.monotonic() + (_UNREACHABLE_FOR if fault else robots.MAX_AGE))
        if not fault:
            frontier.batch.robots[lane.host] = rules.digest
        source = "Crawl-delay in robots.txt" if rules.delay > lane.pace.delay else "DOWNLOAD_DELAY"
        lane.pace.delay = max(lane.pace.delay, rules.delay)
        if lane.pace.delay and not fault and is_first:
            self._run.terminal.notice(f"{lane.site}: one request every {lane.pace.delay:g} s ({source}).")

    async def _robots_body(
        self, lane: Lane, origin: str, found_on: str | None
    ) -> tuple[bytes | None, FetchError | None]:
        """The body is None if the host was given up on."""
        has_answered = any(origin_of(url) == origin for url, _ in lane.witnesses)
        earlier = lane.rules.get(origin)
        started, failures = time.monotonic(), 0
        while True:
            timeout = self._timeout if has_answered else self._first_timeout
            answer = await self._follow(lane, origin + "/robots.txt", found_on, timeout)
            if isinstance(answer, bytes):
                return answer, None
            if earlier and not earlier.fault:
                return earlier.robots.body, None  # RFC 9309, 2.4: while it is unreachable the old one stands
            failures += 1
            if not self._obey:
                return b"", None
            if not answer.text.startswith("HTTP") and not has_answered:
                hopeless = answer.code in (ErrorCode.TIMEOUT, ErrorCode.CERTIFICATE) or not answer.transient
                may_fall_back = origin.startswith("https:") and lane.site in self._run.http_fallback
                if hopeless or may_fall_back or failures > self._frontier.retry_times:
                    # Some hosts hang up on this one file and serve the rest.
                    return b"", answer if answer.is_unreachable else replace(answer, text=f"robots.txt: {answer.text}")
            elif failures == 2:
                self._run.terminal.notice(f"{lane.site}: waiting, because robots.txt cannot be read ({answer.text}).")
            if not await self._wait(lane, started, failures, f"robots.txt: {answer.text}"):
                return None, None

    async def _follow(self, lane: Lane, url: str, found_on: str | None, timeout: float) -> bytes | FetchError:
        for _ in range(robots.MAX_REDIRECTS + 1):
            answer = await self._fetch(lane, url, found_on, timeout)
            if isinstance(answer, FetchError):
                return answer if answer.transient or answer.is_unreachable else b""
            if 200 <= answer.status < 300:
                return answer.body
            if answer.status not in REDIRECT_STATUSES:
                fault = error_of_status(answer.status)
                return fault if fault.transient else b""
            found_on, target = url, redirect_target(answer)
            # Another site is asked only for what is plainly the same file.
            if target is None or (site_of(target) != lane.site and not path_of(target).endswith("robots.txt")):
                return b""
            url = target
        return b""

    async def ask_witness(self, lane: Lane, suspicion: Likeness) -> None:
        """Settle the lane's doubted replies. If the host is down, stay until it is back."""
        frontier, started, failures = self._frontier, time.monotonic(), 0
        while True:
            url, signature = lane.witnesses[0]
            answer = await self._fetch(lane, url, None, self._timeout)
            reply = Reply(fault=answer) if isinstance(answer, FetchError) else await examine(self._run, answer)
            likeness = reply.likeness(url)
            same_as_others = likeness.signature == (lane.outage or suspicion).signature
            if likeness.signature == signature or not (likeness.alarming or same_as_others):
                break
            failures += 1
            frontier.health.declare_outage(lane, likeness)
            lane.witnesses.reverse()  # it may be the witness alone that broke
            what = (
                reply.fault.text
                if reply.fault
                else f"a redirect to {reply.redirect}"
                if reply.redirect
                else "one page for every URL"
            )
            if failures == 1:
                self._run.terminal.notice(f"{lane.site} is down or is blocking the crawl ({what}). Waiting for it.")
            if not await self._wait(lane, started, failures, what):
                return
        if lane.outage:
            self._run.terminal.notice(f"{lane.site} answers again.")
        frontier.health.declare_sound(lane)

    async def _wait(self, lane: Lane, started: float, failures: int, what: str) -> bool:
        """Back off. Returns False, having given the host up, when that would take too long."""
        now = time.monotonic()
        lane.pace.pause(now + back_off(failures))
        self._frontier.batch.pauses[lane.host] = lane.pace.paused_until - now
        if lane.pace.paused_until - started <= self._frontier.health.patience:
            return True
        self._frontier.health.abandon(
            lane,
            UserError(
                f"{lane.site} stayed down or kept blocking the crawl ({what}). Its pages are still pending.",
                fix="Resume later. If it blocks the crawl, slow down with -s DOWNLOAD_DELAY=2, or give fresh cookies.",
            ),
        )
        return False

    async def _fetch(self, lane: Lane, url: str, found_on: str | None, timeout: float) -> Response | FetchError:
        while (wait := lane.pace.ready_at() - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        lane.pace.sent(time.monotonic())
        meta = {**self._frontier.dispatch.fetch_meta(lane), FOUND_ON: found_on, "download_timeout": timeout}
        self._frontier.dispatch.in_flight += 1
        try:
            response = await self._frontier.crawler.engine.download_async(Request(url, NO_CALLBACK, meta=meta))
        except SkippedError:
            return FetchError(ErrorCode.OTHER, "private address")
        except Exception as error:
            return fetch_error_of(error)
        finally:
            self._frontier.dispatch.in_flight -= 1
        if (seconds := retry_after(response)) is not None:
            self._frontier.health.pause(lane, seconds)
        return response
