"""When a page is worth a browser.

A few pages are rendered as samples: the first two of a site that have scripts, and later those with a script
or an empty container that no sample had. A sample gains when the browser adds something that it did not add
to another page. Then the pattern of its URL is rendered, and each other pattern of the site is sampled.

Pages with the same signs of a pager are one pattern, wherever on the site they are. It gets more samples than
others, since many lists have only one page.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from sitecrawler.content.addresses import address_of
from sitecrawler.content.memory import SiteMemory, Topic
from sitecrawler.extract.pagers import PagerSigns
from sitecrawler.extract.traits import Scripts
from sitecrawler.recent import Recent
from sitecrawler.urls.parts import digest, site_of

SAMPLES = 2  # of a site at first, and of each pattern once the site has gained
_FRUITLESS_SAMPLES = 6  # of pages with unfamiliar scripts; one more is allowed for each `_PAGES_PER_SAMPLE`
_FRUITLESS_HOLLOW_SAMPLES = 3
_FRUITLESS_LIST_SAMPLES = 3  # of lists that may grow when they are scrolled
_PAGER_SAMPLES, _FRUITLESS_PAGER_SAMPLES = 12, 40  # in a row for one pattern, and for a site
_FRUITLESS_AFTER_A_PAGER = 200
_PAGES_PER_SAMPLE = 500
_RECHECK_EVERY = 400  # pages of a pattern
_SETTLED_GAINS = 5
_FRUITLESS_PER_GAIN = 3
_LONG_PAGE = 50_000
_MOST_REMEMBERED = 1000


class Plan(Enum):
    STATIC = auto()
    SAMPLE = auto()  # render if there is a browser, to learn whether the pattern needs one
    RENDER = auto()
    WAIT = auto()  # it becomes a sample if one of those in the browser gains, so plan it again after them


@dataclass(slots=True)
class RenderRule:
    """What is known of one pattern of URLs. The job keeps the first two values."""

    needs_browser: bool = False
    fruitless: int = 0  # renderings in a row that gained nothing
    gains: int = 0
    pages: int = 0
    sampling: int = 0

    @property
    def is_unsettled(self) -> bool:
        """Whether it has had too few samples to tell, counting those in the browser."""
        return self.fruitless + self.sampling < SAMPLES


@dataclass(slots=True)
class _Site:
    """It is kept in the job."""

    parts: list[int] = field(default_factory=list)  # of the scripts of its samples
    additions: list[int] = field(default_factory=list)  # that the browser made to them
    samples: int = 0
    hollow_samples: int = 0
    list_samples: int = 0
    pager_samples: int = 0  # since the last that gained
    under_way: int = 0
    finished: int = 0
    gains: int = 0
    pages: int = 0
    first: int | None = None  # the pattern of the first sample, until a second shows which additions are its own


def pattern_of(url: str, scripts: Scripts) -> int:
    if scripts.pager.kind:
        return digest(f"{site_of(url)} {scripts.pager.kind}")
    return digest(f"{address_of(url).pattern}{' waits' * scripts.waits}{' grows' * scripts.pager.may_grow}")


class RenderPlanner:
    def __init__(self, memory: SiteMemory, rules: dict[int, RenderRule]) -> None:
        self._memory = memory
        self._rules: Recent[int, RenderRule] = Recent(max(10_000, len(rules)))
        self._rules.update(rules)
        self._started: Recent[str, _Site] = Recent(2_000)  # counts samples that are still in the browser

    def plan(
        self, url: str, scripts: Scripts | None, own_size: int, *, is_suspect: bool = False, may_wait: bool = False
    ) -> Plan:
        """`own_size` is that of the page's own content. A suspected variant makes a poor sample."""
        if scripts is None:
            return Plan.STATIC
        if scripts.shell or "#" in url:
            return Plan.RENDER
        rule, site = self._rule(pattern_of(url, scripts)), self._site(url)
        if rule.needs_browser or (scripts.pager != PagerSigns() and self._is_rendered_anyway(url, scripts)):
            return Plan.RENDER
        if is_suspect and not scripts.pager.goes_on:
            return Plan.STATIC
        is_sample = _takes_sample(rule, site, scripts, own_size)
        if not is_sample and may_wait and rule.is_unsettled:
            return Plan.WAIT
        rule.pages += 1
        site.pages += 1
        if not is_sample:
            return Plan.STATIC
        site.parts = [*site.parts, *scripts.parts.difference(site.parts)][-_MOST_REMEMBERED:]
        site.under_way += 1
        rule.sampling += 1
        return Plan.SAMPLE

    def _is_rendered_anyway(self, url: str, scripts: Scripts) -> bool:
        rule = self._rules.get(pattern_of(url, scripts._replace(pager=PagerSigns())))
        return rule is not None and rule.needs_browser

    def is_settled(self, url: str, scripts: Scripts) -> bool:
        """Whether further renderings of the page's pattern can teach nothing."""
        return not scripts.pager.kind and self._rule(pattern_of(url, scripts)).gains >= _SETTLED_GAINS

    def failed(self, url: str, scripts: Scripts) -> None:
        """A sample has ended in an error, so another page is to take its place."""
        rule, site = self._rule(pattern_of(url, scripts)), self._site(url)
        _end_sample(rule, site)
        site.samples = max(site.samples - 1, 0)
        site.parts = [part for part in site.parts if part not in scripts.parts]

    def learn(
        self, url: str, scripts: Scripts, additions: set[int], *, has_pager: bool = False
    ) -> tuple[bool, dict[int, RenderRule]]:
        """Take in what the browser added to a page. Returns whether any of it is new, and the changed rules."""
        pattern, site = pattern_of(url, scripts), self._site(url)
        rule, own = self._rule(pattern), additions.difference(site.additions)
        _end_sample(rule, site)
        outcomes = [] if site.first is None else [(site.first, not additions.issuperset(site.additions))]
        site.first = pattern if own and not (site.finished or has_pager) else None
        if site.first is None:
            outcomes.append((pattern, bool(own) or has_pager))
        for each, gained in outcomes:
            _count(self._rule(each), gained=gained, is_of_pagers=each == pattern and bool(scripts.pager.kind))
            site.gains += gained
        site.finished += 1
        site.pager_samples = (
            0 if has_pager else site.pager_samples + bool(scripts.pager.kind and not rule.needs_browser)
        )
        site.additions = [*site.additions, *sorted(own)[:100]][:_MOST_REMEMBERED]
        self._memory.put(Topic.RENDERING, site_of(url), site, site.finished)
        return bool(own) or has_pager, {each: self._rule(each) for each, _ in outcomes}

    def _rule(self, pattern: int) -> RenderRule:
        rule = self._rules.get(pattern)
        if rule is None:
            rule = self._rules[pattern] = RenderRule()
        return rule

    def _site(self, url: str) -> _Site:
        site = self._started.get(name := site_of(url))
        if site is None:
            stored = self._memory.get(Topic.RENDERING, name)
            site = self._started[name] = _Site(**stored) if isinstance(stored, dict) else stored or _Site()
            if site.under_way:  # an earlier run was stopped amid these samples, so they are taken again
                site.samples = max(site.samples - site.under_way, 0)
                site.parts, site.under_way, site.hollow_samples, site.list_samples = [], 0, 0, 0
        return site


def _takes_sample(rule: RenderRule, site: _Site, scripts: Scripts, own_size: int) -> bool:
    """Whether the page is to be a sample. If so, it is counted against the allowance for its reason."""
    is_unfamiliar = own_size < _LONG_PAGE and not scripts.parts.issubset(site.parts)
    is_hollow, may_grow = scripts.waits or not own_size, scripts.pager.may_grow and site.samples >= SAMPLES
    spare = site.pages // _PAGES_PER_SAMPLE + 2 * site.gains
    if scripts.pager.kind and _is_pager_due(rule, site, scripts.pager, spare):
        return True
    if is_hollow and rule.is_unsettled and site.hollow_samples < _FRUITLESS_HOLLOW_SAMPLES + spare:
        site.hollow_samples += 1
    elif may_grow and rule.is_unsettled and site.list_samples < _FRUITLESS_LIST_SAMPLES + spare:
        site.list_samples += 1
    elif (
        site.samples < SAMPLES
        or (site.samples < _FRUITLESS_SAMPLES + spare and (is_unfamiliar or (site.gains and rule.is_unsettled)))
        or (rule.pages + 1) % _RECHECK_EVERY == 0
    ):
        site.samples += 1
    else:
        return False
    return True


def _end_sample(rule: RenderRule, site: _Site) -> None:
    if rule.sampling:
        rule.sampling, site.under_way = rule.sampling - 1, max(site.under_way - 1, 0)


def _is_pager_due(rule: RenderRule, site: _Site, pager: PagerSigns, spare: int) -> bool:
    is_open = rule.fruitless < _PAGER_SAMPLES if pager.goes_on else rule.fruitless + rule.sampling < _PAGER_SAMPLES // 2
    has_allowance = site.pager_samples < _FRUITLESS_PAGER_SAMPLES + spare or (pager.goes_on and not rule.fruitless)
    return has_allowance and (is_open or (rule.pages + 1).bit_count() == 1)


def _count(rule: RenderRule, *, gained: bool, is_of_pagers: bool) -> None:
    if gained:
        rule.needs_browser, rule.fruitless = True, 0
        rule.gains += 1
    else:
        rule.fruitless += 1
        most = _FRUITLESS_AFTER_A_PAGER if is_of_pagers else _FRUITLESS_PER_GAIN * (rule.gains or _SETTLED_GAINS)
        rule.needs_browser &= rule.fruitless < most
