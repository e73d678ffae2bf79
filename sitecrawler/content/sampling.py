"""Sampling the links that have no name of their own, kind by kind.

A kind is the links that look alike and whose addresses have one shape. It rests after a run of samples with no find.
It is tried again now and then, and before the crawl ends, and one find takes up all of it again.
"""

from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from sitecrawler.content.addresses import Address, address_of
from sitecrawler.content.memory import MOST_ENTRIES, SiteMemory, Topic, entry_key
from sitecrawler.recent import Recent
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.parts import site_of, target_of
from sitecrawler.urls.scope import SkipReason

ALLOWANCE = 200  # requests with no find on one site, and one more for every fourth find

# Samples in a row with no find, after which a kind rests.
_FEWEST = 2  # the site's allowance is spent, or the link may lock a page for editing
_VIEWS = 8  # its addresses name nothing new
_THINGS = 32  # they do
_LAST_TRY = 64  # before the crawl ends, as far as the site's allowance goes
_WIDER = 100  # shared by many kinds, so that sets which multiply end
_CHAIN, _CHAIN_AFTER_FINDS = 250, 450  # each page links to the next, as in a calendar

_CREDITED_ANCESTORS = 3
_EXAMPLES = 3

# Arithmetic on an enum's members is slow, and each link needs these.
_SAMPLED, _NOT_NEXT, _NOFOLLOW = Hint.SAMPLED.value, Hint.NOT_NEXT.value, Hint.NOFOLLOW.value
_NOTHING_NEW, _NAMES_NOTHING_NEW = Hint.NOTHING_NEW.value, Hint.NAMES_NOTHING_NEW.value


class Sample(NamedTuple):
    url: str
    hints: int
    kind: str
    referrer: str | None = None
    key: int = 0  # of its request


@dataclass(slots=True)
class Evidence:
    """What the samples of one kind gave. It is kept in the job."""

    samples: int = 0
    finds: int = 0
    dry: int = 0  # samples since the last find
    granted: int = 0  # the longer run that it is allowed before the crawl ends
    refused: int = 0  # links that were left out since the last find
    rests: bool = False
    reason: str = SkipReason.VARIANT.value  # what its URLs are listed as
    hints: int = 0  # of its last link
    label: str = ""  # its addresses, with `*` where they differ
    examples: list[str] = field(default_factory=list)

    def describe(self) -> str:
        if self.reason in (SkipReason.WALL, SkipReason.MISSING):
            return f"The same page came at {self.dry:,} addresses."
        if not self.hints & Hint.NOT_NEXT:
            return f"A chain that goes on was left after {self.dry:,} pages with nothing new."
        if not self.dry:
            return "Many other links of this part of the site were opened and showed nothing new."
        before = f" {self.finds:,} earlier ones did." if self.finds else ""
        return f"{self.dry:,} links like this were opened in a row and showed nothing new.{before}"

    def add_example(self, url: str) -> None:
        self.label, self.examples = _generalise(self.label, address_of(url)), [*self.examples[1 - _EXAMPLES :], url]


def priority_of(url: str, hints: int) -> int:
    """Zero for what is likely content. Samples come last, in the order of a hash, so that the first are fair ones."""
    doubts = bool(hints & _NAMES_NOTHING_NEW) + bool(hints & _NOFOLLOW)
    if not hints & _SAMPLED:
        return -doubts
    is_remote = bool(hints & _NOTHING_NEW)
    if not (doubts or is_remote) and url.count("=") < 2:
        return -1 - bool(hints & _NOT_NEXT) if "?" in url else 0
    return -3 - 16 * is_remote - crc32(target_of(url).encode()) % 16


def sample_of(url: str, hints: int, style: int, referrer: str | None, key: int = 0) -> Sample:
    """A link that only pages with no find have is remote. Such links are too many to tell apart by their style."""
    look = f"{'remote' if hints & Hint.NOTHING_NEW else style} {bool(hints & Hint.NAMES_NOTHING_NEW):d}"
    return Sample(url, hints, f"{address_of(url).shape} {look if hints & Hint.NOT_NEXT else 'chain'}", referrer, key)


def rule_of(kind: str) -> int:
    """How the job names a kind, beside each URL that was left out or brought nothing."""
    return entry_key(Topic.EVIDENCE, kind)


class LinkSampler:
    def __init__(self, memory: SiteMemory) -> None:
        self._memory = memory
        self._fruitless: Recent[str, Sample] = Recent(1_000)
        self._refusing: set[str] = set()  # the kinds of which this worker has left links out
        self._woken: dict[int, int | None] = {}
        self._redeemed: list[int] = []

    def take_changes(self) -> tuple[dict[int, int | None], list[int]]:
        """For some rules, how many of their URLs are to be pending again, or None for all. And the keys of the samples
        with no find of their own that have since led to one.
        """
        changes, self._woken, self._redeemed = (self._woken, self._redeemed), {}, []
        return changes

    def refusal(self, sample: Sample) -> SkipReason | None:
        """Called when a sample's turn has come. Returns a reason if its kind rests."""
        evidence = self._evidence(sample.kind)
        if not self._rest_if_dry(sample, evidence) or evidence.dry < evidence.granted:
            return None
        evidence.refused += 1
        evidence.label = _generalise(evidence.label, address_of(sample.url))
        self._store(sample.kind, evidence)
        if len(self._refusing) < MOST_ENTRIES:
            self._refusing.add(sample.kind)
        is_due = evidence.refused >= _THINGS and evidence.refused.bit_count() == 1 and not may_lock(sample.hints)
        return None if is_due else SkipReason(evidence.reason)

    def reconsider(self) -> None:
        """Called when what other workers have learnt has come in, whose finds may end the rest of a kind."""
        for kind in [kind for kind in self._refusing if not self._evidence(kind).rests]:
            self._refusing.remove(kind)
            self._woken[rule_of(kind)] = None

    def add(self, sample: Sample, *, is_find: bool) -> None:
        """Take in what a sample gave."""
        evidence = self._evidence(sample.kind)
        evidence.samples += 1
        if is_find:
            self._credit(sample, evidence)
            return
        for kind in _wider_kinds(sample):
            self._count(kind, dry=1)
        evidence.dry, evidence.hints = evidence.dry + 1, sample.hints
        evidence.add_example(sample.url)
        self._rest_if_dry(sample, evidence)
        self._store(sample.kind, evidence)
        if not sample.hints & Hint.ACTION:
            self._fruitless[sample.url] = sample

    def add_waste(self, url: str) -> None:
        """Count any request that brought no find against its site's allowance."""
        self._count(site_of(url), dry=1)

    def add_find(self, url: str, referrer: str | None) -> None:
        """Any find enlarges its site's allowance, and makes finds of the samples that led to it."""
        self._count(site_of(url), finds=1)
        for _ in range(_CREDITED_ANCESTORS):
            if referrer is None or (sample := self._fruitless.pop(referrer)) is None:
                return
            self._redeemed.append(sample.key)
            self._credit(sample, self._evidence(sample.kind))
            referrer = sample.referrer

    def add_alike(self, kind: str, url: str, reason: SkipReason, *, enough: int) -> tuple[Evidence, list[str]]:
        """Count an address at which one and the same page has come. With `enough` of them, its kind rests."""
        evidence = self._evidence(kind)
        earlier = [] if evidence.rests else [each for each in evidence.examples if each != url]
        if url not in evidence.examples:
            evidence.samples = evidence.dry = evidence.dry + 1
            evidence.add_example(url)
        evidence.reason, evidence.rests = reason.value, evidence.rests or evidence.dry >= enough
        self._store(kind, evidence, in_job=evidence.dry > 1 or reason is SkipReason.WALL)
        return evidence, earlier

    def try_again(self) -> bool:
        """Called when nothing else is pending. Returns whether some kinds that rest are to get more samples.

        They share what is left of their site's allowance, and a large one gets one more at least.
        """
        left: dict[str, int] = {}
        kinds = [(kind, self._evidence(kind)) for kind in self._memory.names(Topic.EVIDENCE)]
        for kind, evidence in sorted(kinds, key=lambda pair: (pair[1].dry, -pair[1].refused)):
            if evidence.hints and evidence.examples and not evidence.rests:  # the site may have shown more since
                if self._rest_if_dry(Sample(evidence.examples[-1], evidence.hints, kind), evidence):
                    self._store(kind, evidence)
            elif evidence.refused and evidence.dry >= evidence.granted and not may_lock(evidence.hints):
                spare = left.setdefault(site := kind.partition(" ")[0], self._spare(site))
                if evidence.hints & Hint.NAMES_NOTHING_NEW and any(address_of(url).tokens for url in evidence.examples):
                    spare = 0  # only a session's token tells these from pages that the job has
                is_due = not evidence.granted and evidence.refused >= _THINGS
                if (more := max(min(spare, evidence.dry + 1, _LAST_TRY - evidence.dry, evidence.refused), is_due)) > 0:
                    left[site] -= more
                    evidence.granted, evidence.refused = evidence.dry + more, evidence.refused - more
                    self._woken[rule_of(kind)] = int(more)
                    self._store(kind, evidence)
        return any(self._woken.values())

    def _rest_if_dry(self, sample: Sample, evidence: Evidence) -> bool:
        if not evidence.rests and evidence.dry >= self._patience(sample, evidence):
            is_endless = sample.hints & Hint.NOTHING_NEW and not sample.hints & Hint.NAMES_NOTHING_NEW
            evidence.reason = SkipReason.TRAP.value if is_endless else SkipReason.VARIANT.value
            evidence.rests, evidence.hints = True, sample.hints
        return evidence.rests

    def _patience(self, sample: Sample, evidence: Evidence) -> float:
        """How many samples in a row may bring nothing. A kind's first find is often only the wording of a form."""
        hints, spare = sample.hints, self._spare(site_of(sample.url))
        if not hints & (Hint.NOT_NEXT | Hint.NOFOLLOW):
            if evidence.finds > 1 and sample.url.count("=") <= 2:
                return _CHAIN_AFTER_FINDS
            return min(max(evidence.dry + spare + _CHAIN - ALLOWANCE, _LAST_TRY), _CHAIN)
        if evidence.finds > 1 and not may_lock(hints):  # five times the usual wait for a find
            return min(max(_THINGS, 5 * (evidence.samples - evidence.dry) / evidence.finds), _CHAIN)
        is_view = hints & Hint.NAMES_NOTHING_NEW
        if any(self._evidence(kind).dry >= (_WIDER if spare > 0 else _THINGS) for kind in _wider_kinds(sample)):
            return 0 if is_view else _FEWEST
        if spare <= 0 or hints & Hint.ACTION:
            return _FEWEST if is_view else _VIEWS
        return _VIEWS if is_view else _THINGS

    def _spare(self, site: str) -> int:
        evidence = self._evidence(site)
        return ALLOWANCE + evidence.finds // 4 - evidence.dry

    def _credit(self, sample: Sample, evidence: Evidence) -> None:
        for kind in _wider_kinds(sample):
            self._count(kind, dry=-_FEWEST, finds=1)
        if evidence.rests:
            self._woken[rule_of(sample.kind)] = None
        was_doubted = evidence.dry > 0 or evidence.rests
        evidence.finds, evidence.rests = evidence.finds + 1, False
        evidence.dry = evidence.refused = evidence.granted = 0
        # Most pages of some crawls come here, and the job needs only a rough count of them.
        self._store(sample.kind, evidence, in_job=was_doubted or evidence.finds.bit_count() == 1)

    def _count(self, name: str, *, dry: int = 0, finds: int = 0) -> None:
        """For a site or a wider kind, which only has counts."""
        evidence = self._evidence(name)
        evidence.samples, evidence.finds = evidence.samples + 1, evidence.finds + finds
        evidence.dry = max(evidence.dry + dry, 0)
        self._store(name, evidence, in_job=evidence.samples % _VIEWS == 0)

    def _store(self, kind: str, evidence: Evidence, *, in_job: bool = True) -> None:
        progress = (evidence.finds << 36) + (evidence.samples << 10) + 2 * evidence.granted + evidence.rests
        (self._memory.put if in_job else self._memory.keep)(Topic.EVIDENCE, kind, evidence, progress)

    def _evidence(self, kind: str) -> Evidence:
        evidence = self._memory.get(Topic.EVIDENCE, kind)
        if isinstance(evidence, dict):
            self._store(kind, evidence := Evidence(**evidence), in_job=False)
        return evidence or Evidence()


def may_lock(hints: int) -> bool:
    """Whether the link is to an edit form or the like. On an open wiki, each one locks its page for a while."""
    return bool(hints & Hint.ACTION and hints & Hint.NAMES_NOTHING_NEW)


def _wider_kinds(sample: Sample) -> list[str]:
    """Those that share their evidence with the sample's kind: all queries in its section, and all remote links."""
    address, kinds = address_of(sample.url), []
    if sample.hints & Hint.NOT_NEXT and address.parameters:
        kinds.append(f"{address.section} queries")
    if sample.hints & Hint.NOT_NEXT and sample.hints & Hint.NOTHING_NEW:
        kinds.append(f"{address.site} remote")
    return kinds


def _generalise(label: str, address: Address) -> str:
    """Return the address with `*` in each part in which it differs from the label so far."""
    parts = [f"/{segment}" for segment in address.segments] or ["/"]
    parts += [f"{'&' if n else '?'}{name}={value}" for n, (name, value) in enumerate(address.parameters.items())]
    for n, part in enumerate(parts):
        if label and not any(part + end in f"{label}\n" for end in "/?&\n"):
            parts[n] = "/*" if part[0] == "/" else part.partition("=")[0] + "=*"
    return "".join(parts)[:200]
