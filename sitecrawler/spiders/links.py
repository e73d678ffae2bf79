"""The link extractor."""

from collections.abc import Iterable
from typing import Any

from scrapy.http import TextResponse
from scrapy.link import Link
from scrapy.linkextractors import LinkExtractor

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, read_page
from sitecrawler.frontier.context import current_context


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
        context = current_context()
        page = context.page if context else None
        if page is None:
            page = read_page(Source(response.url, response.body, response.encoding, "text/html"), Extraction())
        links: Iterable[tuple[str, int]] = page.links.items()
        if self._is_selective:
            links = [link for link in links if self.matches(link[0])]
        return [ResolvedLink(url) for url in (context.unknown(links) if context else dict(links))]
