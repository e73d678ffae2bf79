"""Learning from samples which URLs are variants or traps, and in what order to fetch the rest.

A variant is another view of what the job has: a sort order, an edit form, an old revision. A trap is an
endless set of pages with nothing on them. Hints only change how many samples it takes.
"""

from typing import NamedTuple
from zlib import crc32

from sitecrawler.content.addresses import address_of, is_command
from sitecrawler.content.evidence import Evidence
from sitecrawler.content.groups import Census, Group, Sample, is_form
from sitecrawler.content.labels import label_of
from sitecrawler.content.lessons import Lessons, Topic, lesson_key
from sitecrawler.content.novelty import News
from sitecrawler.content.weights import Weight, weight, wide_groups, wide_weights, worth
from sitecrawler.policy.hints import Hint
from sitecrawler.policy.recent import Recent
from sitecrawler.policy.urls import target_of

_NOTHING_NEW, _DISOWNED = Hint.NOTHING_NEW.value, Hint.DISOWNED.value
_WARNINGS = (Hint.NOFOLLOW | Hint.FEED).value
_CREDITED_ANCESTORS = 3
_LOWEST_PLAIN = -3
_MOST_WATCHED = 1000
_MANY_IN_A_FOLDER, _MANY_ON_A_PAGE = 200, 30
_WORTH_A_SAMPLE = 8
_NO_NEWS = News()


class Cut(NamedTuple):
    is_trap: bool
    rule: int  # the key of its evidence among the job's lessons


class Variants:
    def __init__(self, lessons: Lessons) -> None:
        self._lessons = lessons
        self._census = Census()
        self._uncredited: Recent[str, Sample] = Recent(800)
        self._siblings: Recent[int, int] = Recent(2_000)
        self._rechecks: Recent[str, str] = Recent(200)  # URLs that were let through, each with its spent group
        self._cutting: dict[str, None] = {}  # the groups under which this worker has cut URLs
        self._reopened: list[int] = []

    def priority(self, url: str, hints: int, referrer: str | None) -> int:
        """Zero for what may well be content. Suspects are shuffled, so that the first of them are a fair sample."""
        if not hints & (_WARNINGS | _DISOWNED) and self._is_one_of_many(url, referrer):
            return -1 if hints & _NOTHING_NEW else 0
        address = address_of(url)
        is_first = self._census.count(url, address, referrer)
        if address.is_static_file:
            return 0
        is_generated = bool(address.parameters or address.opaque)
        if (
            hints & _WARNINGS
            or (is_generated and (hints & _DISOWNED or not is_first))
            or (not (is_first and address.has_command and not is_form(url)) and self._census.is_view(url, referrer))
        ):
            return _LOWEST_PLAIN - 1 - len(address.opaque) * 4 - crc32(target_of(url).encode()) % 16
        return max(-bool(hints & _NOTHING_NEW) - (len(address.parameters) > 1) - bool(address.opaque), _LOWEST_PLAIN)

    def _is_one_of_many(self, url: str, referrer: str | None) -> bool:
        """Whether it only lengthens a long list of plain links. Most links do, and taking each apart is slow."""
        if "?" not in url:
            key, enough = hash(url[: url.rindex("/", 0, -1)]), _MANY_IN_A_FOLDER
        elif url.count("=") == 1:
            key, enough = hash((referrer, url[: url.index("=")])), _MANY_ON_A_PAGE
        else:
            return False
        count = self._siblings.get(key) or 0
        if count < enough:
            self._siblings[key] = count + 1
        return count >= enough

    def admit(self, url: str, hints: int, referrer: str | None, *, may_skip: bool = True) -> Sample | Cut:
        """Called when a URL's turn has come. The sample is to be handed back with what the page gave."""
        sample = self._census.sample(url, hints, referrer)
        may_skip &= bool(hints) or not sample.address.is_static_file
        if may_skip and (spent := self._spent_group(sample)):
            evidence = self._evidence(spent)
            evidence.label = evidence.label or label_of(spent, sample, evidence)
            self._store(spent, evidence, in_job=True)
            if evidence.refuses(is_form=sample.is_form):
                self._cutting[spent] = None
                if len(self._cutting) > _MOST_WATCHED:
                    del self._cutting[next(iter(self._cutting))]
                return Cut(not evidence.is_variant or _is_endless(sample), lesson_key(Topic.EVIDENCE, spent))
            self._rechecks[url] = spent
        self._census.sent(sample.address)
        return sample

    def _spent_group(self, sample: Sample) -> str | None:
        leads_nowhere = bool(sample.hints & _NOTHING_NEW)
        known = [(group, self._evidence(group.name)) for group in sample.groups]
        known.sort(key=lambda pair: (pair[0].size, -pair[1].fruitless))
        for group, evidence in known:
            is_spent = evidence.is_variant or (leads_nowhere and evidence.is_trap)
            if is_spent and sample.is_form and group.trait and is_command(*group.trait):
                return group.name
            if is_spent and evidence.speaks_for(sample.address) and not _is_outweighed(group, evidence, known):
                return group.name
        narrowest, its = known[0]
        # Content may be linked from nowhere but `noindex` lists, among much junk.
        may_be_content = its.finds > its.fruitless or (not its.samples and narrowest.size >= _WORTH_A_SAMPLE)
        if leads_nowhere and not (its.is_promising or (may_be_content and sample.is_fresh and not sample.is_suspect)):
            return next((name for name in wide_groups(sample) if self._evidence(name).is_spent), None)
        return None

    def add(self, sample: Sample, news: News = _NO_NEWS) -> bool:
        """Take in what a sample gave. Returns whether that was content of its own."""
        credit = worth(sample, news)
        if not news.prose or not credit or news.disowned:
            self._uncredited[sample.url] = sample
        if credit:
            wipes = credit > 0.2 or not (news.disowned or sample.is_repeat)
            self._credit(sample, credit, samples=1, wipes=wipes, is_rich=news.prose > 0)
            is_more_of_the_same = (
                not news.prose and address_of(sample.referrer or sample.url).slots.keys() == sample.address.slots.keys()
            )
            if not (news.disowned or sample.is_suspect or is_more_of_the_same):
                self.add_lead(sample.referrer)
            return True
        for group in sample.groups:
            evidence = self._evidence(group.name)
            is_copy = news.copy_of is not None and evidence.is_new_source(news.copy_of)
            self._tally(group.name, evidence, sample, news, weight(sample, news, is_copy=is_copy))
        for name, wide_weight in zip(wide_groups(sample), wide_weights(sample, news), strict=True):
            self._tally(name, self._evidence(name), sample, news, wide_weight)
        return False

    def add_lead(self, url: str | None) -> None:
        """A page has led to content, so it was worth its request, and so were those that led to it."""
        for _ in range(_CREDITED_ANCESTORS):
            if url is None or (sample := self._uncredited.pop(url)) is None:
                return
            self._credit(sample, 0.4, samples=0, wipes=True, is_rich=True)
            url = sample.referrer

    def is_doubted(self, sample: Sample) -> bool:
        """Whether the sample may well be a variant, going by its URL and by others like it."""
        has_long_query = bool(sample.hints & _NOTHING_NEW) and len(sample.address.parameters) > 1
        return (sample.is_suspect or sample.is_repeat or has_long_query) and self._evidence(
            sample.groups[-1].name
        ).as_variant > -3

    def take_reopened(self) -> list[int]:
        """The rules that a find has overturned. The URLs that they cut are to be pending again."""
        rules, self._reopened = self._reopened, []
        return rules

    def reconsider(self) -> None:
        """Called when other workers' lessons have come in, whose finds may overturn this worker's cuts."""
        for name in [name for name in self._cutting if not self._evidence(name).is_spent]:
            del self._cutting[name]
            self._reopened.append(lesson_key(Topic.EVIDENCE, name))

    def _credit(self, sample: Sample, credit: float, *, samples: int, wipes: bool, is_rich: bool) -> None:
        rechecked = self._rechecks.pop(sample.url)
        # A wide group has evidence only once one of its samples was fruitless.
        wide = [name for name in wide_groups(sample) if self._lessons.get(Topic.EVIDENCE, name)]
        for name in (*(group.name for group in sample.groups), *wide):
            evidence = self._evidence(name)
            was_doubted = evidence.fruitless > 1
            evidence.samples += samples
            evidence.add_find(credit, wipes=wipes or name == rechecked, is_rich=is_rich)
            if name in wide:  # one pattern's finds are no credit for the others
                evidence.as_variant = max(evidence.as_variant, 0)
            if evidence.refused and not evidence.is_spent:
                evidence.refused = 0
                self._cutting.pop(name, None)
                self._reopened.append(lesson_key(Topic.EVIDENCE, name))
            # Most pages of most crawls come here, and the job needs only a rough count of them.
            self._store(name, evidence, in_job=was_doubted or (evidence.finds > 1 and evidence.finds.bit_count() == 1))

    def _tally(self, name: str, evidence: Evidence, sample: Sample, news: News, weight: Weight) -> None:
        evidence.add_fruitless(sample.url, sample.address, *weight, disowned=news.disowned)
        self._store(name, evidence, in_job=evidence.fruitless > 1)

    def _store(self, name: str, evidence: Evidence, *, in_job: bool) -> None:
        progress = (evidence.finds << 24) + evidence.samples
        (self._lessons.put if in_job else self._lessons.keep)(Topic.EVIDENCE, name, evidence, progress)

    def _evidence(self, name: str) -> Evidence:
        evidence = self._lessons.get(Topic.EVIDENCE, name)
        if isinstance(evidence, dict):
            self._store(name, evidence := Evidence(**evidence), in_job=False)
        return evidence or Evidence()


def _is_endless(sample: Sample) -> bool:
    """Whether a page made the URL out of its own, which the page at that URL will do again."""
    address = sample.address
    if sample.hints & (_DISOWNED | _WARNINGS) or sample.referrer is None or address.has_command or address.opaque:
        return False
    before = address_of(sample.referrer)
    grows = address.segments[: len(before.segments)] == before.segments
    return grows and bool(sample.hints & _NOTHING_NEW or before.parameters)


def _is_outweighed(group: Group, evidence: Evidence, known: list[tuple[Group, Evidence]]) -> bool:
    """Whether the URL also belongs to a group that is untried, or to a narrower one that has given content."""
    for other, its in known:
        if other.trait is None or other is group or its.is_spent:
            continue
        if not its.samples or (its.finds and other.size < group.size and evidence.finds):
            return True
    return False
