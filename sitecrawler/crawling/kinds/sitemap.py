"""A sitemap or a news feed, which is read only for the URLs that it lists."""

from sitecrawler.crawling.decisions import Decision, Postpone
from sitecrawler.crawling.facts import Attempt, ResponseFacts
from sitecrawler.crawling.kinds.base import UrlKind
from sitecrawler.job.records import Lease
from sitecrawler.net.robotsfile import NAMED_IN
from sitecrawler.scheduling.states import UrlState
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.responses import FetchError


class SitemapKind(UrlKind):
    number = Kind.SITEMAP
    has_result = False
    reaches_spider = False

    def is_sampled(self, lease: Lease) -> bool:
        return bool(lease.hints & Hint.FEED)

    def may_be_sitemap(self, lease: Lease) -> bool:
        return True

    def wants_body(self, lease: Lease, media_type: str) -> bool:
        return True

    def speaks_for_host(self, facts: ResponseFacts) -> bool:
        return facts.status != 403  # many hosts answer that for a sitemap that they do not have

    def after_error(self, attempt: Attempt, facts: ResponseFacts, error: FetchError) -> Decision | None:
        """A sitemap that exists but could not be read stays pending, so the crawl does not count as finished."""
        if retry := super().after_error(attempt, facts, error):
            return retry
        if not (error.transient or (facts.status == 200 and not attempt.lease.hints & Hint.FEED)):
            return None
        note = f"The sitemap {attempt.lease.url} could not be read ({error.text}). The next run tries again."
        return Postpone(UrlState.DEFERRED, note if attempt.was_sent or NAMED_IN in attempt.meta else "")
