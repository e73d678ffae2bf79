"""A web page: what nearly every link is taken for."""

from sitecrawler.crawling.kinds.base import UrlKind
from sitecrawler.job.records import Lease
from sitecrawler.urls.kinds import SEED, Kind
from sitecrawler.urls.responses import may_hold_sitemap


class PageKind(UrlKind):
    number = Kind.PAGE
    is_rendered = True

    def is_sampled(self, lease: Lease) -> bool:
        return True

    def may_be_sitemap(self, lease: Lease) -> bool:
        return lease.distance == SEED

    def wants_body(self, lease: Lease, media_type: str) -> bool | None:
        return True if lease.distance == SEED and may_hold_sitemap(media_type, lease.url) else None
