"""The judgements on one page and on its links, in the order in which they depend on each other."""

from dataclasses import dataclass

from sitecrawler.content.addresses import address_of
from sitecrawler.content.finds import Finds
from sitecrawler.content.links import Link, PageLinks
from sitecrawler.content.memory import SiteMemory, Topic
from sitecrawler.content.safety import PageSafety
from sitecrawler.content.sampling import LinkSampler, Sample
from sitecrawler.content.standins import StandIns
from sitecrawler.content.template import Noise, Templates
from sitecrawler.extract.page import Page
from sitecrawler.recent import Recent
from sitecrawler.urls.actions import commands_a_change
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.parts import site_of

_SAMPLED, _NOT_NEXT = Hint.SAMPLED.value, Hint.NOT_NEXT.value  # looking them up is slow, and each link needs them
_ACTION, _NOTHING_NEW = Hint.ACTION.value, Hint.NOTHING_NEW.value
_MANY_INDEXABLE = 30  # pages
_THIN_RUNS = (4, 32, 256, 2048)  # the lengths at which a run of thin finds is looked into


@dataclass(frozen=True)
class Verdict:
    """Whether a page is a find, and what follows for its links."""

    links: PageLinks
    safety: PageSafety
    is_find: bool
    is_on_a_chain: bool  # it passes on the long allowance of a pager or a calendar
    hints: int = 0  # for all of its links

    def link(self, url: str, hints: int, *, is_logged_in: bool = False) -> Link:
        """Judge one of the page's links. `hints` are those of its markup."""
        link = self.links.judge(url, is_on_a_find=self.is_find, is_on_a_chain=self.is_on_a_chain)
        if is_logged_in:
            hints |= self.safety.hints_of(url, hints, has_own_name=not link.hints & _SAMPLED)
        elif "=" in url and commands_a_change(url):
            hints |= _ACTION
        hints |= self.hints | link.hints
        if hints & _ACTION:  # a name does not make an edit form content
            hints |= _SAMPLED | _NOT_NEXT
        return Link(hints | _NOTHING_NEW if hints & _SAMPLED and not self.is_find else hints, link.style)


class Judge:
    def __init__(self, memory: SiteMemory) -> None:
        self.kinds, self.finds = LinkSampler(memory), Finds(memory)
        self.templates, self.noise = Templates(memory), Noise(memory)
        self.stand_ins = StandIns(memory, self.kinds)
        self.memory = memory
        self._thin_runs: Recent[str, int] = Recent(2_000)
        self._walked = 0  # IDs

    def page(self, url: str, hints: int, referrer: str | None, sample: Sample | None, page: Page) -> Verdict:
        """Learn from a page that is new to the job. `sample` is None if its link has a name of its own."""
        links, address = PageLinks(self.memory, url, page.labels), address_of(url)
        # Filters on filters name new values without end, so there only prose counts.
        is_filtered = sample and hints & _NOTHING_NEW and hints & _NOT_NEXT and address.pairs > 1
        is_fresh = not (hints & Hint.NAMES_NOTHING_NEW or is_filtered)
        is_find, is_thin, is_copy = self.finds.judge(url, page.hashes, names_something_new=is_fresh)
        is_tool = self.is_tool(url, hints, page)
        is_find = not is_tool and (is_find or links.has_new_names())
        if sample:
            self.kinds.add(sample, is_find=is_find)
        if is_find:
            self.kinds.add_find(url, referrer)
            self.templates.learn(url, page.hashes)
            if sample or referrer is None:
                self._thin_runs[address.pattern] = ((self._thin_runs.get(address.pattern) or 0) + 1) * is_thin
        else:
            self.kinds.add_waste(url)
        if (
            not (page.traits.shuts_robots_out or page.traits.plain)
            and (count := self._indexable(url)) < _MANY_INDEXABLE
        ):
            self.memory.put(Topic.INDEXABLE, address.site, count + 1, count + 1)
        for_links = Hint.NOFOLLOW.value * self.shuts_robots_out(url, page) | (_SAMPLED | _NOT_NEXT) * is_tool
        is_on_a_chain = is_find or not (hints & _NOT_NEXT or is_copy)
        return Verdict(links, PageSafety(self.memory, links), is_find, is_on_a_chain, for_links)

    def shuts_robots_out(self, url: str, page: Page) -> bool:
        """Whether the page has `noindex` and `nofollow`. Some sites say so on every page, which then says nothing."""
        return page.traits.shuts_robots_out and self._indexable(url) > 0

    def is_tool(self, url: str, hints: int, page: Page) -> bool:
        """Whether the page is one of a site's tools, such as a wiki's statistics, and no part of its content.

        That takes three signs: it shuts robots out, every link to it has `nofollow`, and many pages let robots in.
        """
        return page.traits.shuts_robots_out and bool(hints & Hint.NOFOLLOW) and self._indexable(url) >= _MANY_INDEXABLE

    def _indexable(self, url: str) -> int:
        return self.memory.get(Topic.INDEXABLE, site_of(url)) or 0

    def known_page(self, url: str, hints: int, page: Page, *, has_changed: bool) -> Verdict:
        """The same for a page that is fetched again. A refresh sees the site in another order, so it is no evidence."""
        self.remember(url, page)
        links = PageLinks(self.memory, url, page.labels)
        return Verdict(links, PageSafety(self.memory, links), has_changed, not hints & Hint.NOT_NEXT)

    def remember(self, url: str, page: Page) -> None:
        self.finds.judge(url, page.hashes, names_something_new=False)

    def wants_second_look(self, url: str, is_walked: bool = False) -> bool:
        """Whether to fetch a sample or an ID twice, because what keeps its kind or its walk going may be only noise."""
        pattern = address_of(url).pattern
        if is_due := (run := self._thin_runs.get(pattern) or 0) in _THIN_RUNS:
            self._thin_runs[pattern] = run + 1
        self._walked += is_walked
        return is_due or (is_walked and self._walked >= _THIN_RUNS[1] and self._walked.bit_count() == 1)
