"""Asking `content` which URLs are worth a request and what each response shows, and storing what it learns."""

from contextlib import suppress

from sitecrawler.content.addresses import address_of
from sitecrawler.content.judge import Judge
from sitecrawler.content.memory import Topic
from sitecrawler.content.sampling import may_lock, rule_of, sample_of
from sitecrawler.crawling.facts import Attempt, ResponseFacts
from sitecrawler.crawling.gates import GateCount
from sitecrawler.crawling.kinds.base import kind_of
from sitecrawler.crawling.maintemplate import MainTemplate
from sitecrawler.crawling.parsing import READ_AGAIN_SECONDS, ResponseParser
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Page, UnreadableError, read_packed
from sitecrawler.frontier.context import LeasedRequest, ResponseContext
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.job.records import Changes, Learnt
from sitecrawler.run import Run
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import SEED, Kind
from sitecrawler.urls.parts import normalise, url_key
from sitecrawler.urls.responses import Outcome, looks_like_log_in
from sitecrawler.urls.scope import SkipReason

_DOUBTS = (Hint.NAMES_NOTHING_NEW | Hint.NOTHING_NEW | Hint.FEED | Hint.ACTION).value
_PASSED_ON = (Hint.JUDGED & ~Hint.ACTION & ~Hint.VIEW | Hint.NOFOLLOW | Hint.FEED).value  # by a redirect, to its target
_ENTRY_OF_A_FEED = (Hint.SAMPLED | Hint.NOT_NEXT | Hint.NOTHING_NEW).value  # a wiki's feed lists diffs
_NEVER_CUT = (Hint.LISTED | Hint.INTENDED).value
_SAMPLED = Hint.SAMPLED.value


class Learning:
    def __init__(self, run: Run, judge: Judge, parser: ResponseParser, outbox: Outbox) -> None:
        self.gates = GateCount()
        self._run, self._scope, self._cuts = run, run.scope, run.config.options.traps
        self._judge, self._kinds, self._memory = judge, judge.kinds, judge.memory
        self._outbox = outbox
        self._template = MainTemplate(run, judge.templates, parser, outbox)

    def skip_reason(self, leased: LeasedRequest) -> SkipReason | None:
        """Return why the URL is not to be sent now that its turn has come, or None."""
        lease, hints = leased.lease, leased.lease.hints
        if self._scope.would_act(lease.url, hints):  # the spider may have logged in since the link was found
            return SkipReason.ACTION
        if hints & _NEVER_CUT or lease.distance == SEED:
            return None
        if self._scope.guards(lease.url) and self._memory.get(Topic.ACTION, _layout(lease.url)):
            return SkipReason.ACTION
        if leased.sample or not (hints & _SAMPLED and kind_of(lease).is_sampled(lease)):
            return None
        # What a callback of the user's takes from a page, we cannot tell. So for those only endless sets are cut.
        if not (leased.pages_only or hints & Hint.NOTHING_NEW):
            return None
        if self._cuts and leased.pages_only and may_lock(hints) and (lease.previous or hints & Hint.NOFOLLOW):
            return SkipReason.VARIANT
        if lease.previous:
            return None
        sample = sample_of(lease.url, hints, lease.style, lease.referrer, lease.key)
        if self._cuts and (reason := self._kinds.refusal(sample)):
            self._outbox.cut(lease.key, rule_of(sample.kind))
            return reason
        leased.sample = sample
        return None

    def find_stand_in(self, attempt: Attempt, facts: ResponseFacts) -> ResponseFacts:
        """Add whether a page that has a gate is a wall, and whether an ID's page repeats those of other IDs."""
        page = facts.page
        assert page is not None
        if page.traits.gate and self._is_wall(attempt, page):
            return facts._replace(stand_in=SkipReason.WALL)
        facts = facts._replace(page=(page := page._replace(traits=page.traits._replace(gate=None))))
        if not attempt.is_walked or page.traits.says_not_found:
            return facts
        alike = self._count_alike(attempt.lease.url, page, SkipReason.MISSING)
        return facts._replace(is_repeat=alike != 1, stand_in=SkipReason.MISSING if alike < 0 and self._cuts else None)

    def _is_wall(self, attempt: Attempt, page: Page) -> bool:
        """Whether a page that asks for a log-in or a captcha stands in place of another page."""
        lease, came_from = attempt.lease, attempt.meta.get("redirect_urls", [])
        has_replaced = (
            lease.previous is not None and lease.previous.has_content and lease.previous.digest != page.digest
        )
        was_sent_here = bool(came_from) and looks_like_log_in(lease.url) and not looks_like_log_in(came_from[0])
        is_certain = has_replaced or was_sent_here or (lease.distance == SEED and page.traits.is_bare)
        is_certain |= self.gates.may_hide_a_seed(page.traits.gate)
        return self._count_alike(lease.url, page, SkipReason.WALL, is_certain=is_certain) < 0

    def _count_alike(self, url: str, page: Page, reason: SkipReason, *, is_certain: bool = False) -> int:
        """Return at how many addresses this page has come, or -1 if that makes it a stand-in."""
        kind, evidence, earlier = self._judge.stand_ins.count(url, page.traits, reason, is_certain=is_certain)
        if not evidence.rests:
            return evidence.dry
        # A wall never takes the place of a stored page, but a missing ID's page does.
        for saved in [*earlier, url] if reason is SkipReason.MISSING else earlier:
            self._outbox.cut(url_key(saved), rule_of(kind))
        return -1

    async def learn(self, context: ResponseContext, attempt: Attempt, facts: ResponseFacts) -> None:
        """Learn from a URL's final response, and tell the context how to judge its links."""
        leased, page = context.leased, facts.page
        lease, sample, kind, is_stand_in = leased.lease, leased.sample, kind_of(leased.lease), bool(facts.stand_in)
        context.is_logged_in = self._scope.guards_against_actions
        if lease.kind is Kind.ASSET and lease.hints & Hint.ASSET:
            return  # a picture of its own, such as a QR code, does not make a page a find
        # A log-in form says nothing of the crawl if it is another site's, or if the credentials were left out.
        is_expected = attempt.is_offsite_file or (attempt.is_anonymous and facts.signature(lease.url).log_in)
        if kind.has_result and not (facts.sitemap or is_expected):
            self.gates.note(lease, facts)
        if page and (lease.previous or is_stand_in):
            has_changed = facts.has_changed is not False and not is_stand_in
            context.verdict = self._judge.known_page(lease.url, lease.hints, page, has_changed=has_changed)
            if has_changed and lease.hints & _SAMPLED:
                self._outbox.cut(lease.key, 0)
        elif page:
            if sample and lease.referrer and lease.hints & _DOUBTS:
                await self._recall(lease.referrer)
            context.verdict = verdict = self._judge.page(lease.url, lease.hints, lease.referrer, sample, page)
            if verdict.is_find:
                self._template.count_page(lease.url)
            elif sample:
                self._outbox.cut(lease.key, rule_of(sample.kind))
            return
        if facts.redirect:
            context.hints, context.style = lease.hints & _PASSED_ON, lease.style
            self._notice_action(leased, facts.redirect)
        elif facts.sitemap and lease.hints & Hint.FEED:
            context.hints = _ENTRY_OF_A_FEED
        if lease.previous or (facts.error and facts.error.transient):
            return
        is_file = not (page or facts.error or facts.redirect or facts.sitemap) and kind.outcome is Outcome.FILE
        is_kept = facts.response is not None and "saved_to_file" in facts.response.flags
        if is_file and (is_kept or not lease.hints & Hint.NAMES_NOTHING_NEW):
            self._kinds.add_find(lease.url, lease.referrer)
            if sample:
                self._kinds.add(sample, is_find=True)
        elif sample and lease.hints & _DOUBTS:  # other links that fail or redirect are each worth reporting
            self._kinds.add(sample, is_find=False)
            self._kinds.add_waste(lease.url)

    def _notice_action(self, leased: LeasedRequest, target: str) -> None:
        """Leave links like this one alone if it only redirected back to its page, as an action does."""
        lease = leased.lease
        if not self._scope.guards(lease.url) or lease.hints & (Hint.MAY_ACT | _NEVER_CUT) or lease.referrer is None:
            return
        mine, its = address_of(lease.url), address_of(target)
        has_command = set(mine.words) - set(its.words) or mine.parameters.keys() - its.parameters.keys()
        if has_command and normalise(target).partition("?")[0] == normalise(lease.referrer).partition("?")[0]:
            self._memory.put(Topic.ACTION, _layout(lease.url), True, 1)
            self._run.reporter.note(
                f"{lease.url} only redirected back, as an action does, and may have changed the site."
                " Further links like it were left alone."
            )

    async def _recall(self, url: str) -> None:
        """Read a page from the job again if it has left the memory, or other views of it would look new."""
        run = self._run
        if not self._judge.finds.remembers(url) and (source := await run.stored_page(url)):
            with suppress(UnreadableError):
                self._judge.remember(url, await run.readers.call(READ_AGAIN_SECONDS, read_packed, source, Extraction()))

    def try_again(self) -> bool:
        """Called when nothing is pending. Returns whether some kinds that rest are to get more samples."""
        is_woken = self._cuts and self._kinds.try_again()
        self.add_to(self._outbox.changes)
        return is_woken

    def add_to(self, changes: Changes) -> None:
        (lessons, seen), (woken, redeemed) = self._memory.take_changes(), self._kinds.take_changes()
        changes.lessons += lessons
        changes.seen += seen
        changes.woken |= woken
        changes.cuts |= dict.fromkeys(redeemed, 0)

    def load(self, learnt: Learnt) -> None:
        """Take in what an earlier run or another worker has learnt."""
        self._memory.load(*learnt)
        self._kinds.reconsider()


def _layout(url: str) -> str:
    return f"{(address := address_of(url)).site}{address.numberless()}"
