"""What on a page is not its own: the site's template, and noise."""

from array import array
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from operator import xor

from sitecrawler.content.addresses import address_of
from sitecrawler.content.changes import Differences
from sitecrawler.content.memory import SiteMemory, Topic
from sitecrawler.extract.hashes import TITLE, PageHashes
from sitecrawler.recent import Recent
from sitecrawler.urls.parts import digest, site_of

_FEWEST_PAGES = 4
_ALWAYS_LEARNT = 40  # pages of a site; after these, one in `_LEARNT_LATER`
_LEARNT_LATER = 16
_MOST_KEYS = 4000
_SMALLEST_FINGERPRINT = 80  # characters


@dataclass(slots=True)
class _Counts:
    pages: int = 0
    blocks: Counter[tuple[int, int]] = field(default_factory=Counter)  # pages with each key, beside its place
    places: Counter[int] = field(default_factory=Counter)
    template: frozenset[int] = frozenset()


class Templates:
    """A block is template if it stands in the same place on four pages, and on two thirds of those with that place."""

    def __init__(self, memory: SiteMemory) -> None:
        self._memory = memory
        self._sites: Recent[str, _Counts] = Recent(20)

    def of(self, url: str) -> frozenset[int]:
        """The `key_of` each block of the site's template."""
        return self._counts(site_of(url)).template

    def site_wide(self, url: str) -> set[int]:
        """The keys of the blocks that most pages of the site have had in this run."""
        counts = self._counts(site_of(url))
        fewest = max(_FEWEST_PAGES, min(counts.pages, _ALWAYS_LEARNT) / 2)
        return {key for (key, _), pages in counts.blocks.items() if pages >= fewest}

    def learn(self, url: str, hashes: PageHashes) -> None:
        """Count a page's blocks. Give it only finds, or the text of a page with many copies would become template."""
        counts = self._counts(site := site_of(url))
        counts.pages += 1
        if counts.pages > _ALWAYS_LEARNT and counts.pages % _LEARNT_LATER:
            return
        blocks = set(zip(map(xor, hashes.places, hashes.texts), hashes.places, strict=True))
        counts.blocks.update(blocks)
        counts.places.update(set(hashes.places))
        found = {
            key
            for key, place in blocks
            if (pages := counts.blocks[key, place]) >= _FEWEST_PAGES and 3 * pages >= 2 * counts.places[place]
        }
        if not found <= counts.template and len(counts.template) < _MOST_KEYS:
            counts.template |= found
            self._memory.put(Topic.TEMPLATE, site, sorted(counts.template), len(counts.template))
        if len(counts.blocks) > _MOST_KEYS:
            counts.blocks = Counter(dict(counts.blocks.most_common(_MOST_KEYS // 4)))
            counts.places = Counter({place: counts.places[place] for _, place in counts.blocks})

    def fingerprint(self, url: str, hashes: PageHashes) -> int | None:
        """What copies of a page share: all but the template and the menus. None if that is too little to tell."""
        template = self.of(url)
        blocks = zip(hashes.places, hashes.texts, hashes.sizes, hashes.in_menu, strict=True)
        own = [
            (text, size)
            for place, text, size, in_menu in blocks
            if (place == TITLE or place ^ text not in template) and not (in_menu and size < 0)
        ]
        if sum(max(size, 0) for _, size in own) < _SMALLEST_FINGERPRINT:
            return None
        return digest(array("I", [hashes.rest, *(text for text, _ in own)]).tobytes())

    def _counts(self, site: str) -> _Counts:
        if (counts := self._sites.get(site)) is None:
            counts = self._sites[site] = _Counts()
        if len(stored := self._memory.get(Topic.TEMPLATE, site) or ()) > len(counts.template):
            counts.template = counts.template.union(stored)  # from an earlier run or another worker
        return counts


class Noise:
    """Noise is what differs between two fetches of one URL. It is known for all pages of that URL's pattern.

    A noisy number is known for all queries too, since each page of a list has the same counters. So is noise in the
    margins, such as a trail of visited pages.
    """

    def __init__(self, memory: SiteMemory) -> None:
        self._memory = memory

    def of(self, url: str) -> Collection[int]:
        """The noisy spots, as `changes.compare` names them."""
        address = address_of(url)
        return [
            spot for name in (address.pattern, address.section) for spot in self._memory.get(Topic.NOISE, name) or ()
        ]

    def blocks(self, url: str) -> list[int]:
        """The `positions` of the blocks that have noise, which are left out of a page's hashes."""
        return [-spot for spot in self.of(url) if spot < 0]

    def learn(self, url: str, differences: Differences) -> bool:
        """Take in what two fetches showed. Returns whether any of it is new."""
        address, known = address_of(url), set(self.of(url))
        others = differences.spots.difference(differences.shared).union(-block for block in differences.blocks)
        for name, spots in ((address.section, differences.shared), (address.pattern, others)):
            if spots - known and len(spots := spots.union(self._memory.get(Topic.NOISE, name) or ())) <= _MOST_KEYS:
                self._memory.put(Topic.NOISE, name, sorted(spots), len(spots))
        return not known.issuperset(self.of(url))
