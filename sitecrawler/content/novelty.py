"""What a page adds to the pages that a crawl has seen.

Each block has a home: the best page that showed it. A page that takes over as the home of much text is news
too, so a post is no copy of the list that quoted it, nor an article of its print view, whichever came first.
"""

from itertools import count
from typing import NamedTuple

from sitecrawler.content.addresses import Address
from sitecrawler.extract.marks import IMAGE_SIZE, Marks
from sitecrawler.extract.signs import Signs
from sitecrawler.policy.recent import Recent

SUBSTANTIAL = 200  # characters

_MOST_BLOCKS = 400  # of a longer page, the longest blocks are compared


class Home(NamedTuple):
    order: int
    standing: int  # 0 for an ordinary page, and more for a text file or a disowned page
    size: int
    cost: float  # grows with its size and with the length of its query

    def is_far_better_than(self, other: "Home") -> bool:
        return (self.standing, 2 * self.cost) < (other.standing, other.cost)


class News(NamedTuple):
    disowned: bool = False  # it has `noindex` on a site whose other pages do not, or another page's canonical URL
    size: int = 0  # of all the page's blocks
    wordings: int = 0  # blocks with words or images that were not seen before
    figures: int = 0  # other blocks with numbers that were not
    new_size: int = 0  # of the blocks with new wordings
    prose: int = 0  # how much of that is sentences or images that no page had
    rehomed: int = 0  # the size of the known blocks of which this page is a better home
    is_new_mix: bool = False  # no page had just these blocks
    is_twin: bool = False  # it had the same blocks without its query, or with another token
    copy_of: int | None = None  # the `Home.order` of the latest page that it repeats much of


class Novelty:
    def __init__(self) -> None:
        self._homes: Recent[int, Home] = Recent(40_000)
        self._mixes: Recent[int, Home] = Recent(5_000)
        self._plain_mixes: Recent[int, int] = Recent(5_000)
        self._orders = count()

    def see(self, address: Address, marks: Marks, signs: Signs, *, disowned: bool) -> News:
        """Compare a page with those before it, and remember it."""
        size, salt = sum(marks.sizes), hash(address.site) << 32
        cost = size * 1.25 ** (len(address.parameters) + len(address.opaque))
        here, home_of = Home(next(self._orders), 2 * disowned + signs.plain, size, cost), self._homes.get
        if address.is_static_file and marks.figures is marks.texts and not disowned:
            return self._see_file(marks, salt, here)
        rows = list(zip(marks.sizes, marks.texts, marks.figures, marks.wordings, marks.phrases, strict=True))
        wordings = figures = new_size = prose = 0
        known: list[tuple[int, int, Home]] = []
        mine: list[int] = []
        for length, text, figure, wording, phrases in (
            sorted(rows)[-_MOST_BLOCKS:] if len(rows) > _MOST_BLOCKS else rows
        ):
            if home := home_of(salt + text):
                # Its sentences may since have found a better home, in other blocks.
                key = salt + phrases[0] if phrases and home_of(salt + phrases[0]) else salt + text
                known.append((key, length, home_of(key) or home))
                continue
            mine.append(salt + text)
            if home_of(salt + figure):
                continue
            mine.append(salt + figure)
            if home_of(salt + wording):
                figures += 1
                continue
            mine.append(salt + wording)
            new = length if not phrases else 0
            for phrase in phrases:
                if home := home_of(salt + phrase):
                    known.append((salt + phrase, length // len(phrases), home))
                else:
                    mine.append(salt + phrase)
                    new += length // len(phrases)
            wordings += bool(new or not phrases)
            new_size += new
            prose += new if phrases or length >= IMAGE_SIZE else 0
        rehomed = 0
        borrowed: dict[Home, int] = {}
        for key, length, home in known:
            if here.is_far_better_than(home):
                mine.append(key)
                rehomed += length
            else:
                borrowed[home] = borrowed.get(home, 0) + length
        self._homes.update(dict.fromkeys(mine, here))
        mix = salt + hash(frozenset(marks.figures))
        original = self._mixes.get(mix)
        is_new_mix = original is None or (here.standing, here.cost) < (original.standing, original.cost)
        if is_new_mix:
            self._mixes[mix] = here
        sources = [home for home, length in borrowed.items() if length >= SUBSTANTIAL and 3 * length >= home.size]
        source = original or max(sources, default=None)
        path = hash((address.site, *enumerate(address.segments)))
        twins = (self._plain_mixes.get(path), self._plain_mixes.get(address.plain))
        is_twin = bool(address.parameters) and mix in twins
        if address.opaque or not address.parameters:
            self._plain_mixes[address.plain] = mix
        return News(
            disowned, size, wordings, figures, new_size, prose, rehomed, is_new_mix, is_twin, source and source.order
        )

    def _see_file(self, marks: Marks, salt: int, here: Home) -> News:
        """A static file is never a variant, so it is enough to know how much of it is new."""
        keys = set(map(salt.__add__, marks.texts))
        new = self._homes.missing(keys)
        self._homes.update(dict.fromkeys(new, here))
        new_size = here.size * len(new) // (len(keys) or 1)
        return News(size=here.size, wordings=len(new), new_size=new_size, prose=new_size)
