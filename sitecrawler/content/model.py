"""A page's own content: its blocks, less the site's template and less noise."""

import struct
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from operator import xor
from typing import Any, NamedTuple

from sitecrawler.content.addresses import address_of
from sitecrawler.content.lessons import Lessons, Topic
from sitecrawler.extract.marks import Marks
from sitecrawler.policy.recent import Recent
from sitecrawler.policy.urls import digest, site_of

FEWEST_PAGES_OF_A_TEMPLATE = 4

_ALWAYS_LEARNT = 40  # pages of a site; after these, one in `_LEARNT_LATER`
_LEARNT_LATER = 16
_MOST_COUNTED = 4000
_EDGE = 200  # of a long page, only this many blocks at each end can be template
_SMALLEST_FINGERPRINT = 80
_LARGEST_ROTATING_TEXT = 600


@dataclass(frozen=True, slots=True)
class Template:
    """The blocks that recur across a site's pages."""

    keys: frozenset[int] = frozenset()  # each is a block's `key_of`
    places: frozenset[int] = frozenset()


class OwnContent(NamedTuple):
    texts: list[int]  # the hash of each block
    size: int


@dataclass(slots=True)
class _Site:
    template: Template = Template()
    pages: int = 0
    blocks: Counter[tuple[int, int]] = field(default_factory=Counter)  # pages with each key, beside its place
    places: Counter[int] = field(default_factory=Counter)


class SiteModel:
    """Learns each site's template from its pages, and noise from two fetches of one URL. It sees only hashes."""

    def __init__(self, lessons: Lessons) -> None:
        self._lessons = lessons
        self._sites: Recent[str, _Site] = Recent(20)
        self._learnt: Recent[int, bool] = Recent(2000)

    def template(self, url: str) -> Template:
        return self._site(site_of(url)).template

    def site_wide(self, url: str) -> set[int]:
        """The keys of the blocks that most pages of the site have had in this run."""
        site = self._site(site_of(url))
        fewest = max(FEWEST_PAGES_OF_A_TEMPLATE, min(site.pages, _ALWAYS_LEARNT) / 2)
        return {key for (key, _), pages in site.blocks.items() if pages >= fewest}

    def noise(self, url: str) -> Collection[int]:
        return self._lessons.get(Topic.NOISE, noise_scope(url)) or ()

    def steady(self, url: str, marks: Marks) -> Marks:
        """The marks without noise."""
        noise = self.noise(url)
        return select(marks, [not noisy for noisy in find_noise(marks, noise)]) if noise else marks

    def own_content(self, url: str, marks: Marks) -> OwnContent:
        marks, keys = self.steady(url, marks), self.template(url).keys
        is_own = [key not in keys for key in map(xor, marks.places, marks.texts)]
        return OwnContent(list(compress(marks.texts, is_own)), sum(compress(marks.sizes, is_own)))

    def fingerprint(self, url: str, marks: Marks) -> int | None:
        """What copies of a page share. None if the page has too little of its own to tell."""
        texts, size = self.own_content(url, marks)
        return digest(struct.pack(f"<{len(texts)}I", *texts)) if size >= _SMALLEST_FINGERPRINT else None

    def learn(self, url: str, marks: Marks) -> None:
        """Count a page's blocks towards the template. Give it no page that only repeats another."""
        name = site_of(url)
        site, whole = self._site(name), hash(tuple(marks.texts))
        if self._learnt.get(whole):
            return
        self._learnt[whole] = True
        site.pages += 1
        if site.pages > _ALWAYS_LEARNT and site.pages % _LEARNT_LATER:
            return
        places, texts = _edges(marks.places), _edges(marks.texts)
        blocks = {
            *zip(map(xor, places, texts), places, strict=True),
            *zip(marks.margin, marks.margin_places, strict=True),
        }
        site.blocks.update(blocks)
        site.places.update({place for _, place in blocks})
        found = [
            (key, place)
            for key, place in blocks
            if key not in site.template.keys
            and (pages := site.blocks[key, place]) >= FEWEST_PAGES_OF_A_TEMPLATE
            and 3 * pages >= 2 * site.places[place]
        ]
        if found and len(site.template.keys) < _MOST_COUNTED:
            keys, places_found = zip(*found, strict=True)
            site.template = Template(site.template.keys.union(keys), site.template.places.union(places_found))
            self._lessons.put(
                Topic.TEMPLATE,
                name,
                [sorted(site.template.keys), sorted(site.template.places)],
                len(site.template.keys),
            )
        if len(site.blocks) > _MOST_COUNTED:
            site.blocks = Counter(dict(site.blocks.most_common(_MOST_COUNTED // 4)))
            site.places = Counter({place: site.places[place] for _, place in site.blocks})

    def learn_noise(self, url: str, first: Marks, second: Marks) -> bool:
        """Take in two fetches of one URL, seconds apart. Returns whether they showed new noise."""
        known = set(self.noise(url))
        found = noise_between(first, second) - known
        if found:
            self._lessons.put(Topic.NOISE, noise_scope(url), sorted(known | found)[:_MOST_COUNTED], len(known | found))
        return bool(found)

    def _site(self, name: str) -> _Site:
        site = self._sites.get(name)
        if site is None:
            site = self._sites[name] = _Site()
        stored: Any = self._lessons.get(Topic.TEMPLATE, name)
        if stored and len(stored[0]) > len(site.template.keys):  # from an earlier run or another worker
            site.template = Template(site.template.keys.union(stored[0]), site.template.places.union(stored[1]))
        return site


def noise_scope(url: str) -> str:
    """Noise is known for the pages of one pattern in one section, since a place may hold content elsewhere."""
    address = address_of(url)
    return f"{address.pattern} {address.slots[0] if len(address.segments) > 1 else ''}"


def noise_between(first: Marks, second: Marks) -> set[int]:
    """Keys for the blocks that differ: by wording where only a number changed, else by position."""
    texts, wordings = set(first.texts), set(map(xor, first.places, first.wordings))
    restless = {
        margin_noise(place)
        for key, place in zip(second.margin, second.margin_places, strict=True)
        if key not in first.margin
    }
    changed = [index for index, text in enumerate(second.texts) if text not in texts]
    counters = {index for index in changed if second.places[index] ^ second.wordings[index] in wordings}
    rotating = [index for index in changed if index not in counters]
    size = sum(second.sizes[index] for index in rotating)
    if size > _LARGEST_ROTATING_TEXT and 2 * size > sum(second.sizes):
        return restless  # the whole page is drawn at random, which says nothing about its neighbours
    positions = _positions(second.places)
    # A bare number has no wording to be known by.
    return restless | {
        second.places[index] ^ second.wordings[index]
        if index in counters and second.wordings[index]
        else positions[index]
        for index in changed
    }


def margin_noise(place: int) -> int:
    """The key of a place in the margins that is noise as a whole."""
    return -place - 1


def find_noise(marks: Marks, noise: Collection[int]) -> list[bool]:
    known = set(noise)
    by_wording = map(xor, marks.places, marks.wordings)
    return [
        key in known or position in known for key, position in zip(by_wording, _positions(marks.places), strict=True)
    ]


def _positions(places: Sequence[int]) -> list[int]:
    """Names each block by its place and by how many blocks of that place follow it."""
    following: dict[int, int] = {}
    positions = []
    for place in reversed(places):
        following[place] = count = following.get(place, 0) + 1
        positions.append(place + (count << 32))
    return positions[::-1]


def select(marks: Marks, wanted: Iterable[bool]) -> Marks:
    wanted = list(wanted)
    columns = ("places", "texts", "figures", "wordings", "phrases", "sizes")
    kept: dict[str, Any] = {name: list(compress(getattr(marks, name), wanted)) for name in columns}
    return marks._replace(**kept)


def _edges(column: Sequence[int]) -> Sequence[int]:
    return column if len(column) <= 2 * _EDGE else [*column[:_EDGE], *column[-_EDGE:]]
