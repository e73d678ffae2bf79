"""Sending a fetched page through the browser when it needs that."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from scrapy.http import HtmlResponse, TextResponse

from sitecrawler.browser import installing
from sitecrawler.browser.browser import Browser
from sitecrawler.browser.values import Actions, Document, NoBrowserError, RenderError, Rendering
from sitecrawler.errors import UserError
from sitecrawler.extract.page import Page
from sitecrawler.frontier.replies import Reply, examine
from sitecrawler.frontier.task import Task
from sitecrawler.policy.rendering import Plan, pattern_of, shows_more
from sitecrawler.policy.replies import Fault, names_a_file
from sitecrawler.policy.urls import origin_of, referer_header, resolve, site_of
from sitecrawler.run.userfiles import make_cookie

if TYPE_CHECKING:
    from sitecrawler.frontier.frontier import Frontier

# These describe the transfer, or have had their effect.
_DROPPED_HEADERS = frozenset({"content-type", "content-length", "content-encoding", "transfer-encoding", "set-cookie"})


class PostponedError(Exception):
    """The page stays pending: there is no browser, or the run is stopping."""


class Renderer:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._run = frontier.run
        options = self._run.options
        self._browser = Browser(frontier.crawler, Actions(options.wait_for, options.click, options.scroll))
        self._under_way: set[asyncio.Task[Any]] = set()
        self._offer: asyncio.Task[None] | None = None
        self._asked = False

    async def improve(self, task: Task, static: Reply) -> Reply:
        """The reply as a browser shows it, or `static` where that is enough."""
        page, url = static.page, task.lease.url
        assert page is not None
        mode, earlier = self._run.options.render, task.lease.earlier
        if mode == "never" or static.media_type in ("text/plain", "text/markdown"):
            return static
        forced = mode == "always" or bool(task.request.meta.get("playwright")) or bool(earlier and earlier.rendered)
        plan = Plan.RENDER if forced else self._frontier.sync.sampler.plan(url, page.scripts)
        if plan is Plan.STATIC:
            return static
        teaches = not forced and page.scripts is not None and not page.scripts.shell and "#" not in url
        gained = None
        try:
            rendered, complete = await self._render(task, static, needed=plan is Plan.RENDER)
            gains = self._gains(page, rendered)
            gained = gains if gains or (complete and not rendered.fault) else None
            return rendered if gains or plan is Plan.RENDER else static
        except NoBrowserError:
            self._run.note("No browser was found, so pages with scripts were saved as the site sent them.")
            return static
        finally:
            if teaches:
                self._frontier.batch.verdicts[pattern_of(url)] = self._frontier.sync.sampler.learn(url, plan, gained)

    def _gains(self, static: Page, rendered: Reply) -> bool:
        known = set(static.links)
        if rendered.page is None:
            return rendered.redirect is not None and rendered.redirect not in known
        if shows_more(static.text, rendered.page.text) or rendered.page.fields != static.fields:
            return True
        return any(self._run.scope.covers(url) for url in rendered.page.links if url not in known)

    async def _render(self, task: Task, static: Reply, *, needed: bool) -> tuple[Reply, bool]:
        frontier, lane, response = self._frontier, task.lane, static.response
        assert isinstance(response, TextResponse)
        if frontier.stopping:
            raise PostponedError
        # The page's scripts talk to the host, so it takes one of the host's places.
        lane.rendering += 1
        work = asyncio.ensure_future(self._in_browser(task, response, needed=needed))
        self._under_way.add(work)
        try:
            rendering = await work
        except RenderError as error:
            retried = "did not load" in str(error)
            return Reply(response, static.media_type, Fault(str(error), retried, final_for_this_run=not retried)), False
        except asyncio.CancelledError:
            raise PostponedError from None
        finally:
            self._under_way.discard(work)
            lane.rendering -= 1
            frontier.wake(lane)
        self._keep_cookies(rendering)
        target = resolve(rendering.navigated_to) if rendering.navigated_to else None
        if target and not names_a_file(target):
            return Reply(response, static.media_type, redirect=target, rendered=True), True
        if 0 < self._run.settings.getint("DOWNLOAD_MAXSIZE") < len(rendering.html):
            return Reply(response, static.media_type, Fault("larger than DOWNLOAD_MAXSIZE")), False
        shown = response.replace(cls=HtmlResponse, body=rendering.html, encoding="utf-8", flags=["playwright"])
        reply = await examine(self._run, shown)
        reply.rendered = True
        if reply.page and target:
            reply.page.links.append(target)
        return reply, rendering.complete

    async def _in_browser(self, task: Task, response: TextResponse, *, needed: bool) -> Rendering:
        document = self._document(task, response)
        try:
            return await self._browser.render(document)
        except NoBrowserError as error:
            if not needed:
                raise
            # Waiting for the user must not hold up the static pages.
            if self._offer is None:
                self._offer = self._frontier.spawn(self._offer_browser(error))
            raise PostponedError from None

    async def _offer_browser(self, error: NoBrowserError) -> None:
        frontier = self._frontier
        problem = UserError(f"Some pages need a browser, and are still pending ({error}).", fix=installing.FIX)
        self._run.problems.append(problem)
        frontier.holds += 1
        try:
            asked_before, self._asked = self._asked, True
            if not asked_before and await installing.offer_to_install(self._run.terminal):
                self._run.problems.remove(problem)
                self._browser.missing = self._offer = None
                frontier.batch.unpark = True
        finally:
            frontier.holds -= 1
            frontier.wake()

    def _document(self, task: Task, response: TextResponse) -> Document:
        access, lease = self._run.access, task.lease
        headers = [
            (name.decode("latin-1"), value.decode("latin-1"))
            for name, values in response.headers.items()
            if name.decode("latin-1").lower() not in _DROPPED_HEADERS
            for value in values
        ]
        charset = {"cp932": "shift_jis", "cp949": "euc-kr", "big5hkscs": "big5", "cp874": "windows-874"}.get(
            response.encoding, response.encoding.replace("_", "-")
        )
        context: dict[str, Any] = {}
        if (
            proxy := access.proxy_for(lease.url)
            if access.proxies
            else access.system_proxies.get(lease.url.partition(":")[0])
        ):
            parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
            context["proxy"] = {"server": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"}
            if parts.username:
                context["proxy"] |= {"username": unquote(parts.username), "password": unquote(parts.password or "")}
            if not access.proxies and (bypass := access.system_proxies.get("no")):
                context["proxy"]["bypass"] = bypass
        if access.authorization(lease.url):
            user, password = access.logins[site_of(lease.url)]
            context["http_credentials"] = {"username": user, "password": password, "origin": origin_of(lease.url)}
        cookies = [
            {
                "name": cookie.name,
                "value": cookie.value or "",
                "domain": "localhost" if cookie.domain == "localhost.local" else cookie.domain,
                "path": cookie.path,
                "secure": cookie.secure or access.is_downgrade(f"http://{cookie.domain.lstrip('.')}/"),
            }
            for cookie in access.all_cookies()
        ]
        return Document(
            url=lease.url,
            status=response.status,
            headers=[*headers, ("Content-Type", f"text/html; charset={charset}")],
            body=response.body,
            referrer=lease.referrer and referer_header(lease.referrer, lease.url),
            cookies=cookies,
            context=context,
        )

    def _keep_cookies(self, rendering: Rendering) -> None:
        self._run.access.set_cookies(
            make_cookie(
                c["name"], c["value"], c["domain"], c["path"], subdomains=c["domain"][0] == ".", secure=c["secure"]
            )
            for c in rendering.cookies
        )

    def stop(self) -> None:
        for work in self._under_way:
            work.cancel()

    async def close(self) -> None:
        if self._offer:
            self._offer.cancel()
        await self._browser.close()
