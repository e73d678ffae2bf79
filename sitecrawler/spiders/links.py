"""The link extractor."""

from collections.abc import Iterable
from typing import Any

from scrapy.http import TextResponse
from scrapy.link import Link
from scrapy.linkextractors import LinkExtractor

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, read_page
from sitecrawler.frontier.task import current_visit


class ResolvedLink(Link):
    """Its URL is what a browser would request, and must be sent as it is."""

    __slots__ = ()


class SiteLinkExtractor(LinkExtractor):
    """Links from anchors, image maps, frames and meta refresh, less those that the job already has.

    Known links are most of a site's links, and leaving them out here saves a `Request` for each. It takes
    the stock extractor's `allow`, `deny`, `allow_domains` and `deny_domains`. Links carry no text.
    """

    def __init__(
        self,
        allow: Any = (),
        deny: Any = (),
        allow_domains: str | Iterable[str] = (),
        deny_domains: str | Iterable[str] = (),
    ) -> None:
        super().__init__(allow, deny, allow_domains, deny_domains, deny_extensions=())
        self._is_selective = bool(allow or deny or allow_domains or deny_domains)

    def extract_links(self, response: TextResponse) -> list[Link]:
        visit = current_visit()
        if visit is None or visit.page is None:
            page = read_page(Source(response.url, response.body, response.encoding, "text/html"), Extraction())
            urls = list(page.links)
        else:
            urls = list(visit.page.links)
        if self._is_selective:
            urls = [url for url in urls if self.matches(url)]
        return [ResolvedLink(url) for url in (visit.unknown(urls) if visit else urls)]
