"""Putting each URL and each response before the judgement of `content`, and keeping what it learns in the job."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from sitecrawler.content.groups import asks_to_act, is_form
from sitecrawler.content.judge import Judge
from sitecrawler.content.lessons import Lesson, Lessons
from sitecrawler.content.novelty import News
from sitecrawler.content.variants import Cut
from sitecrawler.crawling.context import LeasedRequest
from sitecrawler.crawling.maintemplate import MainTemplate
from sitecrawler.crawling.outbox import Outbox
from sitecrawler.crawling.parsing import ParsedResponse
from sitecrawler.extract.page import Page, UnreadableError
from sitecrawler.job.records import Changes, Lease
from sitecrawler.policy.hints import Hint
from sitecrawler.policy.kinds import SEED, Kind
from sitecrawler.policy.scope import Skip
from sitecrawler.policy.urls import digest

_NOTHING_NEW, _FEED, _NOFOLLOW = Hint.NOTHING_NEW.value, Hint.FEED.value, Hint.NOFOLLOW.value
_PASSED_ON = (Hint.NOTHING_NEW | Hint.DISOWNED | Hint.NOFOLLOW | Hint.FEED).value  # by a redirect, to its target
_SAMPLES_AT_ONCE = 8
_NEVER_CUT = (Hint.LISTED | Hint.INTENDED).value


class Judging:
    def __init__(
        self,
        judge: Judge,
        lessons: Lessons,
        outbox: Outbox,
        template: MainTemplate,
        *,
        cuts: bool,
        read_saved: Callable[[str], Awaitable[Page | None]],
    ) -> None:
        self._judge = judge
        self._variants = judge.variants
        self._lessons = lessons
        self._outbox = outbox
        self._template = template
        self._cuts = cuts
        self._read_saved = read_saved

    def skip_reason(self, leased: LeasedRequest) -> Skip | None:
        """Asked just before the URL is sent."""
        lease = leased.lease
        if lease.kind is Kind.FILE or lease.kind is Kind.DOWNLOAD:
            self._variants.add_lead(lease.referrer)
        if leased.sample or not (lease.kind is Kind.PAGE or (lease.kind is Kind.SITEMAP and lease.hints & _FEED)):
            return None
        if self._cuts and leased.pages_only and _is_form_to_leave_alone(lease):
            return Skip.VARIANT
        is_wanted = lease.previous or lease.hints & _NEVER_CUT or lease.distance == SEED
        # What a callback of the user's takes from a page, we cannot tell.
        may_skip = self._cuts and not is_wanted and (leased.pages_only or bool(lease.hints & _NOTHING_NEW))
        verdict = self._variants.admit(lease.url, lease.hints, lease.referrer, may_skip=may_skip)
        if isinstance(verdict, Cut):
            if not (verdict.is_trap or leased.pages_only):
                return None
            self._outbox.changes.cuts[lease.key] = verdict.rule
            return Skip.TRAP if verdict.is_trap else Skip.VARIANT
        leased.sample = verdict
        if may_skip and self._variants.is_doubted(verdict):
            leased.fetch.window = 1 if verdict.is_form else _SAMPLES_AT_ONCE
        return None

    async def take_note(self, leased: LeasedRequest, parsed: ParsedResponse) -> int:
        """Learn from a URL's final response. Returns the hints that all its links get."""
        lease, sample, page = leased.lease, leased.sample, parsed.page
        if sample is None:
            return 0
        # A refresh sees the site in another order, and some of it not at all, so its pages are no evidence.
        is_evidence = lease.previous is None
        if page and not page.signs.gate:
            if referrer := self._judge.forgotten_referrer(sample):
                await self._recall(referrer)
            judgement = self._judge.page(sample, page.marks, page.signs, is_evidence=is_evidence)
            parsed.unchanged |= judgement.is_junk
            if is_evidence and not judgement.hints:
                self._template.count_page(lease.url)
            return judgement.hints
        is_file = not (page or parsed.error or parsed.redirect or parsed.sitemap)
        if is_evidence and is_file and not sample.has_new_token:
            self._variants.add_lead(None if sample.address.has_command and sample.address.opaque else lease.referrer)
        elif is_evidence and not (parsed.error and parsed.error.transient):
            copy_of = digest(parsed.redirect) if parsed.redirect and sample.is_suspect else None
            self._variants.add(sample, News(disowned=page is not None, copy_of=copy_of))
        return lease.hints & _PASSED_ON if parsed.redirect else _NOTHING_NEW if page or lease.hints & _FEED else 0

    async def _recall(self, url: str) -> None:
        with suppress(UnreadableError):
            if page := await self._read_saved(url):
                self._judge.remember(url, page.marks, page.signs)

    def add_to(self, changes: Changes) -> None:
        changes.lessons += self._lessons.take_changes()
        changes.reopened += self._variants.take_reopened()

    def load(self, lessons: list[Lesson]) -> None:
        """Take in what an earlier run or another worker has learnt."""
        self._lessons.load(lessons)
        self._variants.reconsider()
        self._outbox.changes.reopened += self._variants.take_reopened()


def _is_form_to_leave_alone(lease: Lease) -> bool:
    """On an open wiki an edit form locks its page. So one is opened only as a sample, once, and never with nofollow."""
    if lease.previous:
        return lease.distance != SEED and is_form(lease.url)
    is_for_people = lease.hints & _NOFOLLOW and not lease.hints & _NEVER_CUT
    return bool(is_for_people) and lease.distance != SEED and asks_to_act(lease.url)
