"""When a page is worth a browser.

A few pages are rendered as samples: the first two of a site that have scripts, and later those with a script
or an empty container that no sample had. A sample gains when the browser adds something that it did not add
to another page. Then the pattern of its URL is rendered, and each other pattern of the site is sampled.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

from sitecrawler.content.addresses import address_of
from sitecrawler.content.memory import SiteMemory, Topic
from sitecrawler.extract.traits import Scripts
from sitecrawler.recent import Recent
from sitecrawler.urls.parts import digest, site_of

_SAMPLES = 2  # of a site at first, and of each pattern once the site has gained
_FRUITLESS_SAMPLES = 6  # of pages with unfamiliar scripts; one more is allowed for each `_PAGES_PER_SAMPLE`
_FRUITLESS_HOLLOW_SAMPLES = 3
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


@dataclass(slots=True)
class RenderRule:
    """What is known of one pattern of URLs. The job keeps the first two values."""

    needs_browser: bool = False
    fruitless: int = 0  # renderings in a row that gained nothing
    gains: int = 0
    pages: int = 0
    sampling: int = 0


@dataclass(slots=True)
class _Site:
    """It is kept in the job."""

    parts: list[int] = field(default_factory=list)  # of the scripts of its samples
    additions: list[int] = field(default_factory=list)  # that the browser made to them
    samples: int = 0
    hollow_samples: int = 0
    finished: int = 0
    gains: int = 0
    pages: int = 0
    first: int | None = None  # the pattern of the first sample, until a second shows which additions are its own


def pattern_of(url: str, scripts: Scripts) -> int:
    return digest(f"{address_of(url).pattern}{' waits' * scripts.waits}")


class RenderPlanner:
    def __init__(self, memory: SiteMemory, rules: dict[int, RenderRule]) -> None:
        self._memory = memory
        self._rules: Recent[int, RenderRule] = Recent(max(10_000, len(rules)))
        self._rules.update(rules)
        self._started: Recent[str, _Site] = Recent(2_000)  # counts samples that are still in the browser

    def plan(self, url: str, scripts: Scripts | None, own_size: int, *, is_suspect: bool = False) -> Plan:
        """`own_size` is that of the page's own content. A suspected variant makes a poor sample."""
        if scripts is None:
            return Plan.STATIC
        if scripts.shell or "#" in url:
            return Plan.RENDER
        rule, site = self._rule(pattern_of(url, scripts)), self._site(url)
        if rule.needs_browser:
            return Plan.RENDER
        if is_suspect:
            return Plan.STATIC
        rule.pages += 1
        site.pages += 1
        is_unsettled = rule.fruitless + rule.sampling < _SAMPLES
        is_unfamiliar = own_size < _LONG_PAGE and not scripts.parts.issubset(site.parts)
        spare = site.pages // _PAGES_PER_SAMPLE + 2 * site.gains
        if (scripts.waits or not own_size) and is_unsettled and site.hollow_samples < _FRUITLESS_HOLLOW_SAMPLES + spare:
            site.hollow_samples += 1
        elif (
            site.samples < _SAMPLES
            or (site.samples < _FRUITLESS_SAMPLES + spare and (is_unfamiliar or (site.gains and is_unsettled)))
            or rule.pages % _RECHECK_EVERY == 0
        ):
            site.samples += 1
        else:
            return Plan.STATIC
        site.parts = [*site.parts, *scripts.parts.difference(site.parts)][-_MOST_REMEMBERED:]
        rule.sampling += 1
        return Plan.SAMPLE

    def is_settled(self, url: str, scripts: Scripts) -> bool:
        """Whether further renderings of the page's pattern can teach nothing."""
        return self._rule(pattern_of(url, scripts)).gains >= _SETTLED_GAINS

    def failed(self, url: str, scripts: Scripts) -> None:
        """A sample has ended in an error, so another page is to take its place."""
        rule, site = self._rule(pattern_of(url, scripts)), self._site(url)
        rule.sampling, site.samples = max(rule.sampling - 1, 0), max(site.samples - 1, 0)
        site.parts = [part for part in site.parts if part not in scripts.parts]

    def learn(self, url: str, scripts: Scripts, additions: set[int]) -> tuple[bool, dict[int, RenderRule]]:
        """Take in what the browser added to a page. Returns whether any of it is new, and the changed rules."""
        pattern, site = pattern_of(url, scripts), self._site(url)
        rule, own = self._rule(pattern), additions.difference(site.additions)
        rule.sampling = max(rule.sampling - 1, 0)
        outcomes = [] if site.first is None else [(site.first, not additions.issuperset(site.additions))]
        site.first = pattern if own and not site.finished else None
        if site.first is None:
            outcomes.append((pattern, bool(own)))
        for each, gained in outcomes:
            _count(self._rule(each), gained=gained)
            site.gains += gained
        site.finished += 1
        site.additions = [*site.additions, *sorted(own)[:100]][:_MOST_REMEMBERED]
        self._memory.put(Topic.RENDERING, site_of(url), site, site.finished)
        return bool(own), {each: self._rule(each) for each, _ in outcomes}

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
            site.samples = min(site.samples, site.finished)  # an earlier run may have been killed amid them
        return site


def _count(rule: RenderRule, *, gained: bool) -> None:
    if gained:
        rule.needs_browser, rule.fruitless = True, 0
        rule.gains += 1
    else:
        rule.fruitless += 1
        rule.needs_browser &= rule.fruitless < _FRUITLESS_PER_GAIN * (rule.gains or _SETTLED_GAINS)
