"""Puts each page before the site model, and hands what it added to the learning of variants and traps."""

from typing import NamedTuple

from sitecrawler.content.addresses import address_of
from sitecrawler.content.groups import Sample
from sitecrawler.content.lessons import Lessons, Topic
from sitecrawler.content.model import SiteModel, noise_scope
from sitecrawler.content.novelty import News, Novelty
from sitecrawler.content.variants import Variants
from sitecrawler.content.weights import worth
from sitecrawler.extract.marks import Marks
from sitecrawler.extract.signs import Signs
from sitecrawler.policy.hints import Hint
from sitecrawler.policy.recent import Recent
from sitecrawler.policy.urls import site_of

_NOTHING_NEW, _DISOWNED = Hint.NOTHING_NEW.value, Hint.DISOWNED.value
_FEW_BLOCKS = 6
_THIN = 160  # characters: a counter or a quote of the day has fewer
# The lengths at which a run of such pages is looked into, and a run of pages that are headed by a date.
_THIN_RUNS, _DATED_RUNS = (16, 256, 4096), (64, 1024)


class Judgement(NamedTuple):
    hints: int  # for all of the page's links
    is_junk: bool = False  # the site disowns it, and it has no content of its own that could change


class Judge:
    def __init__(self, lessons: Lessons) -> None:
        self.model = SiteModel(lessons)
        self.variants = Variants(lessons)
        self._novelty = Novelty()
        self._lessons = lessons
        self._remembered: Recent[str, bool] = Recent(200)
        self._due: set[str] = set()
        self._thin_runs: Recent[str, int] = Recent(2_000)

    def is_disowned(self, url: str, signs: Signs) -> bool:
        """Some sites put `noindex` on every page, so it counts only once a page was without it."""
        return signs.defers or (signs.noindex and bool(self._lessons.get(Topic.INDEXABLE, site_of(url))))

    def remember(self, url: str, marks: Marks, signs: Signs) -> News:
        """Take note of a page. Returns what it added."""
        address, self._remembered[url] = address_of(url), True
        disowned = self.is_disowned(url, signs)
        if not (signs.noindex or signs.plain or self._lessons.get(Topic.INDEXABLE, address.site)):
            self._lessons.put(Topic.INDEXABLE, address.site, True, 1)
        news = self._novelty.see(address, self.model.steady(url, marks), signs, disowned=disowned)
        if not disowned and (news.wordings or news.copy_of is None or not news.size):
            self.model.learn(url, marks)
        return news

    def forgotten_referrer(self, sample: Sample) -> str | None:
        """A variant of a page that was fetched long ago, or by an earlier run, would look new. So that page is
        to be read from the job and remembered first."""
        url = sample.referrer
        if url is None or self._remembered.get(url) or not self.variants.is_doubted(sample):
            return None
        self._remembered[url] = True
        return url

    def page(self, sample: Sample, marks: Marks, signs: Signs, *, is_evidence: bool = True) -> Judgement:
        news = self.remember(sample.url, marks, signs)
        is_find = self.variants.add(sample, news) if is_evidence else worth(sample, news) > 0
        if is_find and is_evidence:
            self._watch_for_noise(sample, marks, news)
        if news.disowned:
            return Judgement(_DISOWNED | _NOTHING_NEW, is_junk=not is_find)
        return Judgement(0 if is_find else _NOTHING_NEW)

    def wants_second_look(self, url: str) -> bool:
        """Whether to fetch this page twice, because what keeps its pattern going may be only noise."""
        if self._due and (scope := noise_scope(url)) in self._due:
            self._due.remove(scope)
            return True
        return False

    def _watch_for_noise(self, sample: Sample, marks: Marks, news: News) -> None:
        """A second fetch costs a request, so it is kept for a run of pages that each bring only a line or two."""
        scope, count = noise_scope(sample.url), news.wordings + news.figures
        is_thin = 0 < news.new_size + news.figures <= _THIN and len(marks.texts) > count
        if sample.address.is_static_file or not (0 < count <= _FEW_BLOCKS and (is_thin or marks.dated)):
            self._thin_runs.pop(scope)
            return
        run = self._thin_runs[scope] = (self._thin_runs.get(scope) or 0) + 1
        if run in (_THIN_RUNS if is_thin else _DATED_RUNS):
            self._due = {*list(self._due)[:100], scope}
