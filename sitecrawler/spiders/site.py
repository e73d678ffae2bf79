"""The spider."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.link import Link
from scrapy.settings import BaseSettings
from scrapy.spiders import CrawlSpider, Rule

from sitecrawler import settings as defaults
from sitecrawler.config.arguments import ARGUMENTS
from sitecrawler.config.crawlconfig import Given
from sitecrawler.crawling.opening import open_run
from sitecrawler.crawling.wiring import Crawl, build_crawl
from sitecrawler.errors import ArgumentError, UserError, suggest
from sitecrawler.frontier.intake import found_as
from sitecrawler.invocation import COLUMN_PREFIXES
from sitecrawler.metakeys import RESOLVED
from sitecrawler.net.access import Access
from sitecrawler.spiders.links import ResolvedLink, SiteLinkExtractor
from sitecrawler.terminal import Terminal
from sitecrawler.urls.kinds import LISTED, SEED, Kind
from sitecrawler.urls.parts import origin_of


class SiteSpider(CrawlSpider):
    """Crawls a whole site into a job. docs/extending.md shows how to subclass it."""

    name = "site"
    rules: Sequence[Rule] = (Rule(SiteLinkExtractor(), follow=True),)

    #: Seconds to wait for a host that is down, before its pages are left for the next run.
    outage_patience: float = 600

    #: Kept from run to run as JSON, in the same transactions as the pages.
    state: dict[str, Any]

    access: Access
    _crawl: Crawl

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        ours = {name: value for name, value in vars(defaults).items() if name.isupper()}
        for name, value in (ours | defaults.site_spider_components).items():
            if isinstance(value, dict):
                _merge(settings, name, value)
            elif not settings.getpriority(name):
                settings.set(name, value, "project")

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        try:
            return cls._open(crawler, *args, **kwargs)
        except UserError as error:  # under `runspider` and in scripts, nothing else would print it plainly
            Terminal().error(error)
            raise

    @classmethod
    def _open(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        names = [name for name in kwargs if name in ARGUMENTS or name.startswith(COLUMN_PREFIXES)]
        ours = {name: kwargs.pop(name) for name in names}
        for name in kwargs:
            cls._check_own_argument(name)
        spider = super().from_crawler(crawler, *args, **kwargs)
        # A subclass gives an argument a default with an attribute of its name.
        preset = {name: value for name in ARGUMENTS if isinstance(value := getattr(spider, name, None), str | int)}
        given = Given(
            spider.name,
            {name: str(value) for name, value in (preset | ours).items()},
            defaults=preset.keys() - ours.keys(),
            start_urls=spider.start_urls,
            domains=getattr(spider, "allowed_domains", None) or (),
            needs_seed=cls.start is SiteSpider.start,
            patience=spider.outage_patience,
        )
        run = open_run(given, crawler)
        spider.access, spider._crawl = run.access, build_crawl(run, spider)
        return spider

    @classmethod
    def _check_own_argument(cls, name: str) -> None:
        """A subclass declares an argument as an attribute, or takes it in `__init__`."""
        if not (hasattr(cls, name) and not hasattr(SiteSpider, name)) and cls.__init__ is SiteSpider.__init__:
            fix = (
                f"{name} is a setting: give it with -s."
                if name.isupper()
                else suggest(name, [*ARGUMENTS, "field.NAME", "detail.NAME"])
            )
            raise ArgumentError(f"There is no argument named {name}.", fix=fix)

    async def start(self) -> AsyncIterator[Any]:
        config = self._crawl.run.config
        for url in self._crawl.walks.seed_urls():
            yield Request(url, meta={**found_as(url, SEED), "is_start_request": True})
        if config.options.sitemap and config.resumed:
            # Sitemaps are found through robots.txt, which a job with nothing pending would not read.
            for url in dict.fromkeys(origin_of(seed) + "/sitemap.xml" for seed in self._crawl.walks.seed_urls()):
                yield Request(url, meta=found_as(url, LISTED, Kind.SITEMAP))

    def _build_request(self, rule_index: int, link: Link) -> Request:
        meta = {"rule": rule_index, "link_text": link.text, "rule_name": self._rules[rule_index].name}
        if isinstance(link, ResolvedLink):
            meta |= {"verbatim_url": True, RESOLVED: link.url}
        return Request(link.url, self._callback, errback=self._errback, meta=meta)

    def request_for_listed(self, url: str, sitemap: Response) -> Request | None:
        """A URL in a sitemap goes to the first rule whose patterns match it, and that does not ask where a link is."""
        for index, rule in enumerate(self._rules):
            extractor = rule.link_extractor
            restricts = any(getattr(extractor, name, None) for name in ("restrict_xpaths", "restrict_text"))
            if not restricts and rule.from_rules is None and extractor.matches(url):
                return rule.process_request(self._build_request(index, ResolvedLink(url)), sitemap)  # type: ignore[operator]
        return None

    def wants_any_body(self, request: Request) -> bool:
        """Whether a callback of the user's asked for this URL, and so gets its body even if it is no page."""
        if request.callback != self._callback:
            return request.callback is not None
        rule = self._rules[request.meta["rule"]]
        return rule.callback is not None and not isinstance(rule.link_extractor, SiteLinkExtractor)

    def has_errback(self, request: Request) -> bool:
        if request.errback != self._errback:
            return request.errback is not None
        return self._rules[request.meta["rule"]].errback is not None


def _merge(settings: BaseSettings, name: str, ours: dict[str, Any]) -> None:
    """Add our components to the user's."""
    kept = {path: order for path, order in ours.items() if order is not None}
    # Scrapy imports a component even to switch it off, so those are taken out of its own list instead.
    stock = {path: order for path, order in settings.getdict(f"{name}_BASE").items() if ours.get(path, 0) is not None}
    for setting, value in ((name, kept | settings.getdict(name)), (f"{name}_BASE", stock)):
        # One above, because the runner applies the project's own settings once more.
        if value:
            settings.set(setting, value, (settings.getpriority(setting) or 0) + 1)
