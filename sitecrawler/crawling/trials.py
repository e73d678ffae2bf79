"""Deciding from samples which pages the browser adds something to."""

import asyncio
from collections import Counter
from typing import Any

from sitecrawler.browser.documents import Ending, Rendering
from sitecrawler.content.additions import added_links, additions_of, may_be_content
from sitecrawler.content.judge import Judge
from sitecrawler.content.links import name_in, turns_the_page
from sitecrawler.content.rendering import SAMPLES, Plan, RenderPlanner, RenderRule, pattern_of
from sitecrawler.crawling.errands import StoppedError
from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.crawling.parsing import READ_AGAIN_SECONDS
from sitecrawler.extract.hashes import TITLE
from sitecrawler.extract.links import NO_LABEL
from sitecrawler.extract.page import Page, UnreadableError
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.run import Run
from sitecrawler.urls.actions import is_action
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.parts import digest, normalise, site_of


class BrowserTrials:
    def __init__(self, run: Run, judge: Judge, outbox: Outbox) -> None:
        self._readers, self._scope = run.readers, run.scope
        self._judge = judge
        self._outbox, self._background = outbox, run.background
        self._sampler = RenderPlanner(judge.memory, {})
        self._samples: dict[asyncio.Task[Any], str] = {}  # the tasks that handle a sample now, each with its site
        self._waiting = Counter[int]()  # the pages of each pattern that wait for those

    def recall(self, rules: dict[int, RenderRule]) -> None:
        """Take in what earlier runs have learnt."""
        self._sampler = RenderPlanner(self._judge.memory, rules)

    async def plan(self, leased: LeasedRequest, page: Page) -> Plan:
        """Raises `StoppedError` if the run stops while the page waits.

        A sample's gain has the site's other patterns sampled. So the first pages of each wait for the samples that
        are in the browser, or a small section could be saved whole before then. A pager's may take long, and is
        not waited for.
        """
        if (scripts := page.scripts) is None:
            return Plan.STATIC
        site, pattern = site_of(leased.lease.url), pattern_of(leased.lease.url, scripts)
        while True:
            samples = [task for task, its_site in self._samples.items() if its_site == site]
            plan = self._plan(leased, page, may_wait=bool(samples) and self._waiting[pattern] < SAMPLES)
            if plan is Plan.SAMPLE and not scripts.pager.kind and (task := asyncio.current_task()):
                self._samples[task] = site
                task.add_done_callback(self._samples.pop)
            if plan is not Plan.WAIT:
                return plan
            self._waiting[pattern] += 1
            await asyncio.wait(samples, return_when=asyncio.FIRST_COMPLETED)
            self._waiting -= Counter([pattern])
            if self._background.stopping:
                raise StoppedError

    def _plan(self, leased: LeasedRequest, page: Page, *, may_wait: bool) -> Plan:
        url, hashes = leased.lease.url, page.hashes
        template = self._judge.templates.of(url)
        blocks = zip(hashes.places, hashes.texts, hashes.sizes, strict=True)
        own_size = sum(abs(size) for place, text, size in blocks if place != TITLE and place ^ text not in template)
        is_view = leased.lease.hints & Hint.NAMES_NOTHING_NEW and leased.lease.hints & Hint.SAMPLED
        is_tool = leased.lease.hints & Hint.NOFOLLOW or self._judge.shuts_robots_out(url, page) or is_action(url)
        is_suspect = bool(page.traits.gate or is_view or (own_size and is_tool))
        return self._sampler.plan(url, page.scripts, own_size, is_suspect=is_suspect, may_wait=may_wait)

    def give_up(self, leased: LeasedRequest, page: Page) -> None:
        """This sample has taught nothing, so another is to take its place."""
        if page.scripts:
            self._sampler.failed(leased.lease.url, page.scripts)

    async def gains(
        self, leased: LeasedRequest, static: ResponseFacts, rendered: ResponseFacts, rendering: Rendering
    ) -> bool:
        """Learn from a rendering. Returns whether it has own content or new links that the HTML lacks."""
        url, page = leased.lease.url, static.page
        assert page is not None
        if page.scripts is None or page.scripts.shell or "#" in url or self._sampler.is_settled(url, page.scripts):
            return False
        additions = await self._additions(url, page, static, rendered)
        is_kept_back = rendering.lists.ending in (Ending.ACTION, Ending.ROBOTS)
        # Some scripts page through rows that the HTML has anyway, or load them a second time.
        has_more = bool(additions or (rendered.page and self._has_other_links(page, rendered.page)))
        has_turned = bool(rendering.lists.turned) and has_more
        has_pager = is_kept_back or has_turned or self._has_new_pager(page, rendered.page)
        if not (additions or has_pager) and (rendered.error or rendered.list_is_cut or not rendering.complete):
            self._sampler.failed(url, page.scripts)
            return False
        gains, rules = self._sampler.learn(url, page.scripts, additions, has_pager=has_pager)
        self._outbox.add_render_rules(rules)
        return gains

    def _has_other_links(self, page: Page, shown: Page) -> bool:
        """Whether the browser shows links that the HTML lacks, even if the job knows them from elsewhere."""
        return any(self._scope.covers(link) and may_be_content(link) for link in shown.links.keys() - page.links.keys())

    def _has_new_pager(self, page: Page, shown: Page | None) -> bool:
        """Whether a script has written a pager of links, where the HTML had signs of one."""
        labels = shown.labels if shown and page.scripts and page.scripts.pager.kind else {}
        return any(
            link not in page.links and turns_the_page(name_in(label)) and self._scope.covers(link)
            for link, label in labels.items()
        )

    async def _additions(self, url: str, page: Page, static: ResponseFacts, rendered: ResponseFacts) -> set[int]:
        shown = rendered.page
        if shown is None:
            return {digest(f"{url} {rendered.redirect}")} if rendered.redirect not in (None, *page.links) else set()
        had = set(map(normalise, [url, *page.links]))
        links = [link for link, hints in shown.links.items() if not hints and normalise(link) not in had]
        links = [link for link in links if self._scope.covers(link) and not self._outbox.known.get(link)]
        additions = added_links(url, {link: shown.labels.get(link, NO_LABEL) for link in links})
        if shown.fields != page.fields:
            additions.add(digest(url))
        try:
            return additions | await self._readers.call(
                READ_AGAIN_SECONDS, additions_of, static.source(), rendered.source()
            )
        except UnreadableError:
            return additions
