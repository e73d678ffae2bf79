"""What the trees are told about each block: a row of bytes, each of them one feature.

Any change here needs the model to be trained again.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from math import log2

from sitecrawler.extract.blocks import HEADING, Box
from sitecrawler.extract.maintext.outline import Outline, is_sentence, running_sums

# For each box, the weights of its and its ancestors' names: summed, summed with the farther ones fading, and the worst.
# All weights are hundredths of log-odds.
Names = Mapping[Box | None, tuple[int, int, int]]

# These tables make a number into a byte faster than a function could. `_LEVEL` takes `weight >> 4 & 0xFFF`.
_LEVEL = [min(step + 128, 255) for step in range(2048)] + [max(step + 128, 0) for step in range(-2048, 0)]
_LARGEST = 4095

# The rank of a block's last character. Any other character has rank 1.
_ENDINGS = {last: rank for rank, group in enumerate(("…", "", ":：", '"”’)）', "!?！？", ".。")) for last in group}
_TAGS = {
    tag: rank for rank, tag in enumerate("figcaption div section td tr dd dt li h6 h5 h4 h3 h2 h1 pre p".split(), 1)
}
_SHORTEST_PROSE = 50  # bytes


def feature_rows(page: Outline, names: Names, text_scores: Sequence[int], kinds: Sequence[int]) -> list[bytes]:
    """Describe each block, its four neighbours, the blocks in the same place, the groups around it, and the page."""
    blocks, sizes = page.blocks, page.sizes
    links = [
        block.link_length and size * block.link_length // len(block.text)
        for size, block in zip(sizes, blocks, strict=True)
    ]
    prose = [size - linked - _SHORTEST_PROSE for size, linked in zip(sizes, links, strict=True)]
    prose = [size if size > 0 else 0 for size in prose]
    prose_before = running_sums(prose)
    brief, detailed = _describe_blocks(page, names, text_scores, links, prose_before)
    of_place = _describe_places(page, links, prose)
    of_group = _describe_groups(page, names, running_sums(links), prose_before)
    total, said = sum(sizes), prose_before[-1]
    of_page = bytes((_LOG[said], _LOG[len(blocks)], 64 * said // total, page.title is None, page.lead == page.title))
    of_page += bytes([_LEVEL[kind >> 4 & 0xFFF] >> 2 for kind in kinds])
    edge = [bytes(len(brief[0]))] * 2
    around = [*edge, *brief, *edge]
    surroundings = [of_group[group.number] for group in page.group_of_block]
    columns = (*[around[offset:] for offset in range(5)], detailed, of_place, surroundings, [of_page] * len(blocks))
    return list(map(b"".join, zip(*columns, strict=False)))


def _describe_blocks(
    page: Outline, names: Names, text_scores: Sequence[int], links: Sequence[int], prose: Sequence[int]
) -> tuple[list[bytes], list[bytes]]:
    """Return for each block what its neighbours are told too, and the rest."""
    count, whole, title, lead = len(page.blocks), prose[-1] + 1, page.title or 0, page.lead
    copies = Counter([block.text for block in page.blocks])
    seen = set()
    brief, detailed = [], []
    heading = bytes(3)
    for at, (block, holder, size) in enumerate(zip(page.blocks, page.holders, page.sizes, strict=True)):
        text, (path, near, lowest) = block.text, names[holder]
        text_score, linked = _LEVEL[text_scores[at] >> 4 & 0xFFF], 32 * links[at] // size
        name, tag = _LEVEL[path + near >> 4 & 0xFFF], _TAGS.get(block.box.tag, 0)
        ending = 0 if text[-2:] == ".." else _ENDINGS.get(text[-1], 1)
        brief.append(bytes((_LOG[size], linked, text_score, name, tag, ending, at in page.after_image)))
        if block.flags & HEADING:
            heading = bytes((text_score, linked, tag))
        below_title = at - title
        row = (
            64 * at // count,
            64 * prose[at] // whole,
            0 if below_title < -128 else 255 if below_title > 127 else 128 + below_title,
            _LOG[abs(prose[at] - prose[title])],
            (at >= lead) + (at > lead),
            _LEVEL[path >> 4 & 0xFFF],
            _LEVEL[near >> 4 & 0xFFF],
            _LEVEL[lowest >> 4 & 0xFFF],
            _LOG[copies[text]],
            text in seen,
            64 * (prose[at + 1] - prose[at]) // whole,
        )
        seen.add(text)
        detailed.append(bytes(row) + heading + _bits(block.flags))
    return brief, detailed


def _describe_places(page: Outline, links: Sequence[int], prose: Sequence[int]) -> list[bytes]:
    places = [block.box.place for block in page.blocks]
    totals: dict[int, tuple[int, int, int, int]] = dict.fromkeys(places, (0, 0, 0, 0))
    for place, size, linked, said in zip(places, page.sizes, links, prose, strict=True):
        so_far = totals[place]
        totals[place] = so_far[0] + 1, so_far[1] + size, so_far[2] + linked, so_far[3] + said
    whole, of_lead = sum(prose) + 1, places[page.lead]
    rows = {
        place: bytes((_LOG[count], _LOG[size // count], 32 * linked // size, 64 * said // whole, place == of_lead))
        for place, (count, size, linked, said) in totals.items()
    }
    return [rows[place] for place in places]


def _describe_groups(page: Outline, names: Names, links: Sequence[int], prose: Sequence[int]) -> list[bytes]:
    """Describe each group and four around it: the nearest two, the largest small one and the smallest large one.

    Then describe its way to the lead: the smallest group that has both, and the steps up to that from each.
    """
    groups, sizes, whole, title = page.groups, running_sums(page.sizes), prose[-1] + 1, page.title
    sentences = running_sums([size * is_sentence(block) for block, size in zip(page.blocks, page.sizes, strict=True)])
    alike = Counter([group.box.place for group in groups])
    rows: list[bytes] = []
    is_large: list[bool] = []
    largest_small: list[int] = []
    joined: list[bytes] = []
    ways_to_lead: list[tuple[int, int]] = []  # the smallest group that has the lead too, and the steps up from a child
    heights = _heights_above(page, page.lead)
    for group in groups:
        number, parent, start, end = group.number, group.parent, group.start, group.end
        size, share = sizes[end] - sizes[start], 64 * (prose[end] - prose[start]) // whole
        path, near, _ = names[group.box]
        row = (
            _LOG[size],
            _LOG[end - start],
            _LOG[size // (end - start)],
            32 * (links[end] - links[start]) // size,
            share,
            title is not None and start <= title < end,
            _LEVEL[path + near >> 4 & 0xFFF],
            _LOG[alike[group.box.place]],
            32 * (sentences[end] - sentences[start]) // size,
            32 * (links[start + 1] - links[start]) // page.sizes[start],
        )
        rows.append(bytes(row))
        is_large.append(share >= 32 or not number)
        largest_small.append(small := number if is_large[parent] else largest_small[parent])
        large = number if is_large[number] else groups[small].parent
        shared, up = (number, 0) if number in heights else ways_to_lead[parent]
        ways_to_lead.append((shared, min(up + 1, 255)))
        around = (rows[number], rows[parent], rows[groups[parent].parent], rows[small], rows[large], rows[shared][:4])
        joined.append(b"".join(around) + bytes((up, heights[shared])))
    return joined


def _heights_above(page: Outline, position: int) -> dict[int, int]:
    """Return for the number of each group around a block how many steps up it is."""
    heights: dict[int, int] = {}
    group = page.group_of_block[position]
    while group.number not in heights:
        heights[group.number] = min(len(heights), 255)
        group = page.groups[group.parent]
    return heights


class _Logarithms(dict[int, int]):
    """Eight times the binary logarithm. Small numbers are kept, since looking one up is quicker than a call."""

    def __missing__(self, number: int) -> int:
        logarithm = min(round(8 * log2(1 + number)), 255)
        if number <= _LARGEST:
            self[number] = logarithm
        return logarithm


_LOG = _Logarithms()


@cache
def _bits(flags: int) -> bytes:
    return bytes([flags >> bit & 1 for bit in range(16)])
