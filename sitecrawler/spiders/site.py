"""The spider."""

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.link import Link
from scrapy.settings import BaseSettings
from scrapy.spiders import CrawlSpider, Rule

from sitecrawler import settings as defaults
from sitecrawler.access.access import Access
from sitecrawler.errors import ArgumentError, suggest
from sitecrawler.frontier.dupefilter import job_key
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.task import RESOLVED, new_meta
from sitecrawler.job.status import answered
from sitecrawler.policy.options import ARGUMENTS, FIELD_PREFIX
from sitecrawler.policy.scope import SITEMAP_DEPTH
from sitecrawler.policy.urls import origin_of, over_http, site_of
from sitecrawler.run.run import Run
from sitecrawler.spiders.links import ResolvedLink, SiteLinkExtractor


class SiteSpider(CrawlSpider):
    """Crawls a whole site into a job. docs/extending.md shows how to subclass it."""

    name = "site"
    rules: Sequence[Rule] = (Rule(SiteLinkExtractor(), follow=True),)

    #: Seconds to wait for a host that is down, before its pages are left for the next run.
    outage_patience: float = 600

    run: Run
    access: Access
    frontier: Frontier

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
        ours = {name: kwargs.pop(name) for name in list(kwargs) if name in ARGUMENTS or name.startswith(FIELD_PREFIX)}
        for name in kwargs:
            cls._check_own_argument(name)
        spider = super().from_crawler(crawler, *args, **kwargs)
        # A subclass gives an argument a default with an attribute of its name.
        preset = {name: value for name in ARGUMENTS if isinstance(value := getattr(spider, name, None), str | int)}
        spider.run = Run(
            crawler.settings,
            {name: str(value) for name, value in (preset | ours).items()},
            yielding=preset.keys() - ours.keys(),
            spider=spider.name,
            start_urls=spider.start_urls,
            domains=getattr(spider, "allowed_domains", None) or (),
            needs_seed=cls.start is SiteSpider.start,
        )
        spider.access = spider.run.access
        spider.frontier = Frontier(crawler, spider, spider.run)
        crawler.signals.connect(spider.run.close, signals.engine_stopped)
        return spider

    @classmethod
    def _check_own_argument(cls, name: str) -> None:
        """A subclass declares an argument as an attribute, or takes it in `__init__`."""
        if not (hasattr(cls, name) and not hasattr(SiteSpider, name)) and cls.__init__ is SiteSpider.__init__:
            fix = (
                f"{name} is a setting: give it with -s."
                if name.isupper()
                else suggest(name, [*ARGUMENTS, "field.NAME"])
            )
            raise ArgumentError(f"There is no argument named {name}.", fix=fix)

    async def start(self) -> AsyncIterator[Any]:
        for url in self.seed_urls():
            yield Request(url, meta=new_meta(url, 0))
        if self.run.options.sitemap and self.run.resumed:
            # Sitemaps are found through robots.txt, which a job with nothing pending would not read.
            for url in dict.fromkeys(origin_of(seed) + "/sitemap.xml" for seed in self.seed_urls()):
                yield Request(url, meta=new_meta(url, SITEMAP_DEPTH))

    def seed_urls(self) -> Iterator[str]:
        """A seed without a scheme starts over https, unless the job has found that only http answers."""
        run = self.run
        by_http_key = {
            self.key_of(over_http(seed.url)): seed
            for seed in run.seeds
            if seed.may_use_http and site_of(seed.url) in run.http_fallback and run.resumed
        }
        settled = {by_http_key[key] for key in answered(run.job.db, list(by_http_key))}
        for seed in run.seeds:
            for url in self.frontier.walks.opening(seed.walk) if seed.walk else [seed.url]:
                yield over_http(url) if seed in settled else url

    def key_of(self, url: str) -> int:
        return job_key(self.crawler.request_fingerprinter.fingerprint(Request(url, meta={"verbatim_url": True})))

    def _build_request(self, rule_index: int, link: Link) -> Request:
        meta = {"rule": rule_index, "link_text": link.text, "rule_name": self._rules[rule_index].name}
        if isinstance(link, ResolvedLink):
            meta |= {"verbatim_url": True, RESOLVED: link.url}
        return Request(link.url, self._callback, errback=self._errback, meta=meta)

    def request_for_listed(self, url: str, sitemap: Response) -> Request | None:
        """A URL in a sitemap goes to the first rule whose patterns match it."""
        for index, rule in enumerate(self._rules):
            if rule.link_extractor.matches(url):
                return rule.process_request(self._build_request(index, ResolvedLink(url)), sitemap)  # type: ignore[operator]
        return None

    def wants_any_body(self, request: Request) -> bool:
        """Whether a callback of the user's asked for this URL, and so gets its body even if it is no page."""
        if request.callback != self._callback:
            return request.callback is not None
        rule = self._rules[request.meta["rule"]]
        return rule.callback is not None and not isinstance(rule.link_extractor, SiteLinkExtractor)


def _merge(settings: BaseSettings, name: str, ours: dict[str, Any]) -> None:
    """Add our components to the user's."""
    kept = {path: order for path, order in ours.items() if order is not None}
    # Scrapy imports a component even to switch it off, so those are taken out of its own list instead.
    stock = {path: order for path, order in settings.getdict(f"{name}_BASE").items() if ours.get(path, 0) is not None}
    for setting, value in ((name, kept | settings.getdict(name)), (f"{name}_BASE", stock)):
        # One above, because the runner applies the project's own settings once more.
        if value:
            settings.set(setting, value, (settings.getpriority(setting) or 0) + 1)
