"""Going round by another host, as a site sends each new visitor to get a cookie from its single sign-on."""

import asyncio
from urllib.parse import unquote

from scrapy.http import Response

from sitecrawler.crawling.errands import Errands
from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.job import notes
from sitecrawler.metakeys import WANTS_BODY
from sitecrawler.net.headers import next_url
from sitecrawler.run import Run
from sitecrawler.urls.kinds import SEED, Kind
from sitecrawler.urls.parts import hostname_of, site_of, target_of, url_key

_MOST_DETOURS = 2  # after which a URL is taken to redirect to where they end
_MOST_HOPS = 10
_MOST_REMEMBERED = 100
_NO_BODY = {WANTS_BODY: lambda status, headers: False}


class Detours:
    """Only redirects are followed on the way, so nothing of the other host is saved.

    A job stores no cookies. So it remembers the hosts that have sent a seed back, and in a later run any page may go
    round by those.
    """

    def __init__(self, run: Run, errands: Errands, outbox: Outbox) -> None:
        self._scope, self._access = run.scope, run.access
        self._errands = errands
        self._outbox = outbox
        self._hosts = run.job.db.recall(notes.DETOURS) or []
        self._turn = asyncio.Lock()
        self._returns = 0

    async def end_of(self, leased: LeasedRequest, facts: ResponseFacts) -> str | None:
        """Return where a redirect leads, or None if the URL is to be asked for again with its new cookie."""
        end = await self._take(leased, facts)
        if not end or leased.bounces >= _MOST_DETOURS:
            return end or facts.redirect
        leased.bounces += 1
        return None

    async def _take(self, leased: LeasedRequest, facts: ResponseFacts) -> str | None:
        """Follow a redirect that may be a detour. Return where it came back to, or None. Raises `StoppedError`."""
        lease, target = leased.lease, facts.redirect
        if not (target and self._access.uses_cookies and leased.request.method == "GET") or leased.is_anonymous:
            return None
        if lease.kind is Kind.CHECK or not self._scope.was_named(lease.url) or self._scope.has_seed_on(target):
            return None
        is_known = site_of(target) in self._hosts
        has_moved = facts.status in (301, 308) and hostname_of(lease.url) not in unquote(target_of(target))
        if self._scope.covers(target) or not (is_known or (lease.distance == SEED and not has_moved)):
            return None
        returns = self._returns
        async with self._turn:
            if is_known and returns != self._returns and not leased.bounces:
                return lease.url  # another page has got the cookie meanwhile
            # The site may check the visitor who comes back by a cookie that came with the redirect.
            for cookie in self._access.trails.cookies_of(leased.request.url):
                self._access.jar.set_from_page(cookie)
            self._access.trails.forget(leased.request.url)
            end = await self._go_round(leased, target)
        if end:
            self._returns += 1
            if site_of(target) not in self._hosts:
                self._hosts = [*self._hosts, site_of(target)][-_MOST_REMEMBERED:]
                self._outbox.note(notes.DETOURS, self._hosts)
        return end

    async def _go_round(self, leased: LeasedRequest, url: str) -> str | None:
        before = start = leased.lease.url
        came_by = set(map(url_key, [start, *leased.request.meta.get("redirect_urls", ())]))
        for _ in range(_MOST_HOPS):
            if url_key(url) in came_by:
                return url
            if not isinstance(answer := await self._errands.get(url, before, _NO_BODY), Response):
                return None
            if (target := next_url(answer)) is None:
                return url if site_of(url) == site_of(start) else None
            before, url = url, target
        return None
