"""The survey's few requests. If one part of the survey fails, its error is recorded and the others go on."""

from collections.abc import AsyncIterator
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response, TextResponse
from scrapy.settings import BaseSettings

from sitecrawler import settings as defaults
from sitecrawler.browser.browser import Browser
from sitecrawler.browser.documents import Actions, NoBrowserError, RenderError, document_of
from sitecrawler.columns import AUTO
from sitecrawler.config.seeds import Seed
from sitecrawler.content.additions import additions_of
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Page, Source, UnreadableError, extract_stored, read_page
from sitecrawler.extract.pool import ReaderPool, time_limit
from sitecrawler.extract.rows.finding import find_selectors
from sitecrawler.extract.sitemaps import is_sitemap, read_sitemap
from sitecrawler.frontier.downloads import answer_of
from sitecrawler.metakeys import FOUND_ON
from sitecrawler.net.access import Access
from sitecrawler.net.headers import follow_redirects, header, next_url
from sitecrawler.net.robotsfile import RobotsFile, fetch_robots
from sitecrawler.outputs.fields import ROWS_SHOWN
from sitecrawler.outputs.selectors import SECONDS_TO_FIND
from sitecrawler.spiders.survey.registration import look_up_registration
from sitecrawler.spiders.survey.summary import Part
from sitecrawler.spiders.survey.technologies import technologies_of
from sitecrawler.urls.parts import hostname_of, origin_of, over_http, site_of
from sitecrawler.urls.responses import ErrorCode, FetchError, error_of_status, media_type
from sitecrawler.urls.robots import MAX_REDIRECTS, Robots

_MOST_SITEMAPS = 5


class SurveySpider(Spider):
    """Fills in `findings`. The class has no `name`, so that `scrapy list` and `scrapy crawl` do not offer it."""

    seed: Seed
    access: Access
    findings: dict[str, Any]

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        components = defaults.site_spider_components
        ours = {name: components[name] for name in ("DOWNLOAD_HANDLERS", "PLAYWRIGHT_BROWSER_PROVIDER")}
        middlewares = {
            "sitecrawler.middlewares.access.AccessMiddleware": 700,
            "sitecrawler.middlewares.private.SurveyPrivateNetworkMiddleware": 760,
            "scrapy.downloadermiddlewares.cookies.CookiesMiddleware": None,
        }
        off = dict.fromkeys(("ROBOTSTXT_OBEY", "RETRY_ENABLED", "REDIRECT_ENABLED", "METAREFRESH_ENABLED"), False)
        settings.setdict({**ours, **off, "DOWNLOADER_MIDDLEWARES": middlewares, "DOWNLOAD_TIMEOUT": 15}, "spider")

    def __init__(self, **arguments: Any) -> None:
        super().__init__("survey", **arguments)
        self._readers = ReaderPool(1)

    async def start(self) -> AsyncIterator[Any]:
        url, findings = self.seed.url, self.findings
        file = await fetch_robots(origin_of(url), self._get_once)
        error = file.error
        if error and self.seed.may_use_http and error.is_unreachable and error.code is not ErrorCode.CERTIFICATE:
            url = over_http(url)
            file = await fetch_robots(origin_of(url), self._get_once)
        rules, findings["robots"] = self._robots(file, url)
        unreachable = file.error if file.error and file.error.is_unreachable else None
        findings["url"] = url
        try:
            response = unreachable or (
                await self._get(url) if rules.allows(url) else FetchError(ErrorCode.ROBOTS, "robots.txt forbids it")
            )
            page, findings["page"] = await self._page(response)
            findings["technologies"] = technologies_of(response) if isinstance(response, Response) else []
            findings["browser"], shown = await self._needs_browser(response, page)
            findings["list"] = await self._list(shown)
            findings["sitemaps"] = {"error": unreachable.text} if unreachable else await self._sitemaps(rules, url)
            proxy = self.access.proxy_for("https://whois.iana.org/") or self.access.proxy_for(url)
            findings["registration"] = await look_up_registration(hostname_of(url), self.settings, proxy)
        finally:
            self._readers.close()
        return
        yield  # Scrapy wants a generator

    async def _get(self, url: str, found_on: str | None = None, *, leaves_site: bool = False) -> Response | FetchError:
        """Follow redirects, and turn a status that is no success into an error."""
        answer = await follow_redirects(
            url, found_on, self._get_once, limit=MAX_REDIRECTS - 1, within_site=not leaves_site
        )
        if isinstance(answer, FetchError):
            return answer
        if (target := next_url(answer)) is None:
            return answer if 200 <= answer.status < 300 else error_of_status(answer.status)
        if site_of(target) != site_of(url) and not leaves_site:
            return FetchError(ErrorCode.REDIRECT, f"it redirects to another site, {target}")
        return FetchError(ErrorCode.REDIRECT, "too many redirects")

    async def _get_once(self, url: str, found_on: str | None) -> Response | FetchError:
        request = Request(url, meta={"verbatim_url": True, FOUND_ON: found_on})
        return await answer_of(self.crawler.engine.download_async(request))

    def _robots(self, file: RobotsFile, url: str) -> tuple[Robots, Part]:
        rules = Robots(file.body or b"", self.settings.get("ROBOTSTXT_USER_AGENT") or self.settings["USER_AGENT"])
        if file.body is None:
            return rules, {"error": file.error.text} if file.error else {"found": False, "allowed": True}
        return rules, {
            "found": True,
            "allowed": rules.allows(url),
            "disallowed": rules.disallowed(),
            "delay": rules.delay,
        }

    async def _page(self, response: Response | FetchError) -> tuple[Page | None, Part]:
        if isinstance(response, FetchError):
            return None, {"error": response.text}
        media = media_type(header(response, "Content-Type"))
        part = {"url": response.url, "status": response.status, "content_type": media}
        try:
            page = await self._read(response) if isinstance(response, TextResponse) else None
        except UnreadableError as error:
            return None, {"error": str(error)}
        return page, part | ({"title": page.title, "links": len(page.links)} if page else {})

    async def _read(self, response: TextResponse) -> Page:
        source, extraction = Source(response.url, response.body, response.encoding, "text/html"), Extraction()
        seconds = time_limit(len(response.body), extraction)
        return await self._readers.call(seconds, read_page, source, extraction)

    async def _needs_browser(self, response: Response | FetchError, page: Page | None) -> tuple[Part, Source | None]:
        """See whether the page's scripts add text or links. Also return the page as a crawl would save it."""
        if page is None or not isinstance(response, TextResponse):
            return {"error": "there is no page to judge by"}, None
        before = Source(response.url, page.packed_body, response.encoding, "text/html")
        if page.scripts is None:
            return {"needed": False, "why": "the page has no scripts"}, before
        of_a_shell = {"needed": True, "why": "the page is empty without its scripts"} if page.scripts.shell else None
        browser = Browser(self.crawler, Actions("", "", 0))
        try:
            rendering = await browser.render(document_of(response, None, self.access))
            shown = await self._read(response.replace(body=rendering.html, encoding="utf-8"))
            after = Source(response.url, shown.packed_body, "utf-8", "text/html")
            additions = await self._readers.call(30, additions_of, before, after)
        except (NoBrowserError, RenderError, UnreadableError) as error:
            problem = f"the page has scripts, and could not be tried in a browser ({error})"
            return of_a_shell or {"error": problem}, before
        finally:
            await browser.close()
        new_links = {link for link in shown.links if site_of(link) == site_of(response.url)} - set(page.links)
        needed = bool(additions or new_links - {response.url})
        part = of_a_shell or {"needed": needed, "why": f"its scripts add {'text or links' if needed else 'nothing'}"}
        return part, after if part["needed"] else before

    async def _list(self, page: Source | None) -> Part:
        """Find what `each=auto` would."""
        if page is None:
            return {"error": "there is no page to look at"}
        try:
            if not (
                found := await self._readers.call(SECONDS_TO_FIND, find_selectors, page, Extraction(each=AUTO), AUTO)
            ):
                return {"rows": 0}
            extraction = Extraction(fields=found["fields"], each=found["each"])
            rows = (await self._readers.call(SECONDS_TO_FIND, extract_stored, page, extraction)).rows
        except UnreadableError as error:
            return {"error": str(error)}
        filled = [{name: row[name] for name in found["fields"]} for row in rows if any(row.values())]
        return {"rows": len(filled), "each": found["each"], "fields": found["fields"], "first": filled[:ROWS_SHOWN]}

    async def _sitemaps(self, rules: Robots, url: str) -> Part:
        """Count the URLs in the first few sitemaps: those of robots.txt, /sitemap.xml, and those that they list."""
        named, position = rules.sitemaps(origin_of(url)), 0
        known = list(dict.fromkeys([*named, origin_of(url) + "/sitemap.xml"]))
        sites = set(map(site_of, known))
        files: list[Part] = []
        while position < min(len(known), _MOST_SITEMAPS):
            sitemap = known[position]
            position += 1
            response = (
                await self._get(sitemap, url, leaves_site=sitemap in named)
                if site_of(sitemap) in sites
                else FetchError(ErrorCode.OTHER, "on another site")
            )
            try:
                if isinstance(response, FetchError) or not is_sitemap(response.body, ""):
                    raise UnreadableError(response.text if isinstance(response, FetchError) else "not a sitemap")
                listed = await self._readers.call(30, read_sitemap, sitemap, response.body)
            except UnreadableError as error:
                # /sitemap.xml is only a guess, so its absence is no error.
                if sitemap in named or (position > 1 and not sitemap.endswith("/sitemap.xml")):
                    files.append({"url": sitemap, "error": str(error)})
                continue
            known += [each for each in listed.sitemaps if each not in known[:_MOST_SITEMAPS]]
            counts = {"urls": len(listed.pages), "sitemaps": len(listed.sitemaps)}
            files.append({"url": sitemap, **counts} | ({"error": "cut short or damaged"} if listed.is_partial else {}))
        return {"files": files, "urls": sum(file.get("urls", 0) for file in files), "unread": len(known) - position}
