"""Finding a page's routes, such as `#guide/setup`, and proving each by what a browser shows for it."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sitecrawler.browser.browser import Browser
from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.crawling.parsing import READ_AGAIN_SECONDS
from sitecrawler.extract.page import UnreadableError
from sitecrawler.extract.routes import has_anchor, is_spelled_as_route, routes_in, shows_more
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.job.records import Lease
from sitecrawler.recent import Recent
from sitecrawler.run import Run
from sitecrawler.urls.kinds import SEED
from sitecrawler.urls.parts import normalise, site_of
from sitecrawler.urls.responses import SHORT_PAGE
from sitecrawler.urls.scope import SkipReason

# Most pages are ruled out by these, without another parse.
_SPELLED_ROUTE = re.compile(rb"""#[^"'\s<>#/=!;]++[/=][^"'\s<>]*+["'>]""")
_OWN_FRAGMENT = re.compile(rb"""#[^"'\s<>#/!]""")
_ALLOWANCE = 8  # of a site's fragments that show nothing new; each route adds one
_FEWEST_WORDS = 5  # by which a plain word's page must differ

_Render = Callable[[LeasedRequest, ResponseFacts], Awaitable[ResponseFacts]]  # in a browser, if it needs that


class Routes:
    def __init__(self, run: Run, browser: Browser) -> None:
        self._run, self._readers = run, run.readers
        self._browser = browser
        self._may_render, self._cuts = run.config.options.render != "never", run.config.options.traps
        self._waste: Recent[tuple[str, bool], int] = Recent(2_000)

    def skip_reason(self, lease: Lease) -> SkipReason | None:
        """Return a reason not to request a fragment, if too many of its site's have shown nothing new."""
        if "#" not in lease.url or not (self._cuts and _is_guess(lease.url)) or lease.previous:
            return None
        return SkipReason.VARIANT if (self._waste.get(_kind(lease.url)) or 0) >= _ALLOWANCE else None

    async def show(self, leased: LeasedRequest, static: ResponseFacts, render: _Render) -> ResponseFacts:
        """Return the page as it is to be saved, with its routes among its links. An anchor is no page of its own."""
        lease = leased.lease
        is_saved = lease.previous is not None and lease.previous.has_content
        is_in_doubt = "#" in lease.url and self._cuts and lease.distance != SEED and not is_saved
        is_in_doubt = is_in_doubt and (leased.pages_only or _is_guess(lease.url))  # a callback may want any route
        if is_in_doubt and (self.skip_reason(lease) or await self._is_anchor(lease, static)):
            return _as_anchor(lease, static)
        facts = await render(leased, static)
        if is_in_doubt and static.page and facts.page and facts.rendered:
            is_route = await self._is_route(lease, static, facts)
            self._waste[_kind(lease.url)] = (self._waste.get(_kind(lease.url)) or 0) + (-1 if is_route else 1)
            if not is_route:
                return _as_anchor(lease, static)
        with suppress(UnreadableError):
            await self._add_routes(facts)
        return facts

    async def _is_anchor(self, lease: Lease, static: ResponseFacts) -> bool:
        """Whether the HTML alone shows that the fragment is no route."""
        if static.page is None or static.page.scripts is None:
            return static.page is not None
        with suppress(UnreadableError):
            return await self._readers.call(READ_AGAIN_SECONDS, has_anchor, static.source(), lease.url)
        return False

    async def _is_route(self, lease: Lease, static: ResponseFacts, shown: ResponseFacts) -> bool:
        assert static.page is not None and shown.page is not None
        url, _, fragment = lease.url.partition("#")
        others = [static.source()]
        if _is_guess(lease.url):
            if shown.page.traits.says_not_found:
                return False
            others += filter(None, [await self._run.stored_page(url)])
        elif static.page.scripts and static.page.scripts.shell:
            return True
        # The scripts of a long page add a few words whatever the fragment is, such as a date.
        is_doubtful = len(static.page.text) > SHORT_PAGE or (_is_guess(lease.url) and not is_spelled_as_route(fragment))
        fewest_words = _FEWEST_WORDS if is_doubtful else 1
        with suppress(UnreadableError):
            return await self._readers.call(READ_AGAIN_SECONDS, shows_more, shown.source(), others, fewest_words)
        return True

    async def _add_routes(self, facts: ResponseFacts) -> None:
        page, response = facts.page, facts.response
        if not (page and response and self._may_render and (page.scripts or facts.rendered)) or self._browser.missing:
            return
        may_have_words = (facts.rendered or b"hashchange" in response.body) and _OWN_FRAGMENT.search(response.body)
        if may_have_words or _SPELLED_ROUTE.search(response.body):
            routes = await self._readers.call(READ_AGAIN_SECONDS, routes_in, facts.source(), facts.rendered)
            page.links.update(dict.fromkeys(routes, 0))
            page.labels.update(routes)


def _is_guess(url: str) -> bool:
    """Whether the fragment lacks the `/` or `!` with which most apps start their routes."""
    return not url.partition("#")[2].startswith(("/", "!"))


def _kind(url: str) -> tuple[str, bool]:
    """Broken anchors must not use up the allowance of fragments that look like routes."""
    return site_of(url), is_spelled_as_route(url.partition("#")[2])


def _as_anchor(lease: Lease, static: ResponseFacts) -> ResponseFacts:
    """A link from another page may be the only one to this page, so it is followed like a redirect."""
    page = lease.url.partition("#")[0]
    if lease.referrer and normalise(lease.referrer.partition("#")[0]) == normalise(page):
        return ResponseFacts(skip=SkipReason.VARIANT)
    return static._replace(page=None, redirect=page)
