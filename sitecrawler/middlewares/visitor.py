"""Keeping a logged-in crawl's credentials from the links that may change the site."""

from collections import Counter
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from sitecrawler.content.addresses import address_of
from sitecrawler.crawling.hostrequests import HostRequests
from sitecrawler.crawling.wiring import crawl_of
from sitecrawler.frontier.context import SkippedError
from sitecrawler.metakeys import ANONYMOUS, FETCH
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.scope import Scope, SkipReason

_PAGES_TO_ASK = 3  # after this many hide a kind of link from anonymous visitors, that kind counts as private


class VisitorMiddleware:
    """Requests a link that may be an action without the credentials if the link is public, and else skips it.

    A link is public if its page shows it to an anonymous visitor too. That is checked once for each kind of link.
    """

    def __init__(self, scope: Scope, host_requests: HostRequests) -> None:
        self._scope = scope
        self._host_requests = host_requests
        self._public: set[str] = set()
        self._unseen: Counter[str] = Counter()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        crawl = crawl_of(crawler)
        return cls(crawl.run.scope, crawl.host_requests)

    async def process_request(self, request: Request) -> None:
        if (leased := request.meta.get(FETCH)) is None or ANONYMOUS in request.meta:
            return
        lease = leased.lease
        if not (lease.hints & Hint.MAY_ACT and self._scope.guards(lease.url)) or lease.hints & Hint.INTENDED:
            return
        kind = f"{address_of(lease.url).shape} {lease.style}"
        if kind not in self._public and "redirect_times" not in request.meta:
            is_worth_asking = lease.referrer is not None and self._unseen[kind] < _PAGES_TO_ASK
            if not (is_worth_asking and await self._host_requests.shows_visitors(lease.referrer, lease.url)):
                self._unseen[kind] += 1
                raise SkippedError(SkipReason.ACTION)
            self._public.add(kind)
        request.meta[ANONYMOUS] = leased.is_anonymous = True
