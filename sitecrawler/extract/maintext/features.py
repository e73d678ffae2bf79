"""What the trees are told about each block: a row of bytes, each of them one feature.

Any change here needs the model to be trained again.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate
from math import log2

from sitecrawler.extract.blocks import HEADING, Box
from sitecrawler.extract.maintext.outline import Outline

# For each box, the weight of its and its ancestors' names: summed, summed with the farther ones fading, and the worst.
Names = Mapping[Box | None, tuple[float, float, float]]

_LARGEST = 4095
_LOG = [round(8 * log2(1 + number)) for number in range(_LARGEST + 1)]
_CLASSES = bytes(
    1 if byte in b",;" else 2 if byte in b".?!" else 3 if 48 <= byte <= 57 else 4 if 65 <= byte <= 90 else 0
    for byte in range(256)
)
_ENDINGS = {
    **dict.fromkeys(".。", 5),
    **dict.fromkeys("!?！？", 4),
    **dict.fromkeys('"”’)）', 3),
    ":": 2,
    "：": 2,
    "…": 0,
}
_TAGS = {
    tag: rank for rank, tag in enumerate("figcaption div section td tr dd dt li h6 h5 h4 h3 h2 h1 pre p".split(), 1)
}
_SHORTEST_PROSE = 50  # bytes


def _log(number: int) -> int:
    return _LOG[number] if number < _LARGEST else _LOG[min(number >> 12, _LARGEST)] + 88


def level(score: float) -> int:
    """Fit log-odds into a byte."""
    return 0 if score < -16 else 255 if score > 15.8 else int(8 * score + 128)


@cache
def _bits(flags: int) -> bytes:
    return bytes([flags >> bit & 1 for bit in range(16)])


def _sums(values: Sequence[int]) -> list[int]:
    """The sum from `start` up to `end` is then `sums[end] - sums[start]`."""
    return [0, *accumulate(values)]


def feature_rows(page: Outline, names: Names, wordings: Sequence[float], kinds: Sequence[float]) -> list[bytes]:
    """Describe each block, its neighbours, the groups around it, and the blocks in the same place."""
    blocks, sizes, count = page.blocks, page.sizes, len(page.blocks)
    links = [size * block.link_length // len(block.text) for size, block in zip(sizes, blocks, strict=True)]
    prose = [max(size - linked - _SHORTEST_PROSE, 0) for size, linked in zip(sizes, links, strict=True)]
    all_prose = _sums(prose)
    whole = all_prose[-1] + 1
    title = page.title or 0
    copies = Counter(page.encoded)
    seen: set[bytes] = set()
    own, rest = [], []
    places: dict[int, list[int]] = {}
    heading = bytes(3)
    for at, (block, data, size) in enumerate(zip(blocks, page.encoded, sizes, strict=True)):
        text, classes = block.text, data.translate(_CLASSES)
        commas, stops = classes.count(1), classes.count(2)
        if size > len(text):
            commas, stops = commas + text.count("，") + text.count("、"), stops + text.count("。")
        path, near, lowest = names[page.homes[at]]
        wording, linked = level(wordings[at]), 32 * links[at] // size
        kind = (_TAGS.get(block.box.tag, 0), _ENDINGS.get(text[-1], 1), at in page.after_image)
        own.append(bytes((_log(size), linked, wording, level(path + near), *kind)))
        if block.flags & HEADING:
            heading = bytes((wording, linked, kind[0]))
        signs = (min(commas, 255), min(stops, 255), 64 * classes.count(3) // size, 64 * classes.count(4) // size)
        position = (
            64 * at // count,
            64 * all_prose[at] // whole,
            128 + max(min(at - title, 127), -128),
            _log(abs(all_prose[at] - all_prose[title])),
        )
        others = (
            level(path),
            level(near),
            level(lowest),
            min(copies[data], 255),
            data in seen,
            64 * prose[at] // whole,
        )
        seen.add(data)
        rest.append(bytes((*signs, *position, *others)) + heading + _bits(block.flags))
        if (totals := places.get(block.box.place)) is None:
            places[block.box.place] = [1, size, links[at], prose[at]]
        else:
            totals[:] = totals[0] + 1, totals[1] + size, totals[2] + links[at], totals[3] + prose[at]
    of_place = {
        place: bytes((_log(number), _log(size // number), 32 * linked // size, 64 * said // whole))
        for place, (number, size, linked, said) in places.items()
    }
    of_group = _describe_groups(page, names, _sums(links), all_prose)
    of_page = bytes((_log(whole), _log(count), 64 * whole // (sum(sizes) + 1), page.title is None))
    script = 2 * sum(sizes) // sum([len(block.text) for block in blocks])  # 2 for English, up to 6 for Chinese
    of_page += bytes([script, *[level(kind) // 6 for kind in kinds]])
    edge = [bytes(len(own[0]))] * 2
    around = [*edge, *own, *edge]
    return [
        b"".join((*around[at : at + 5], rest[at], of_place[block.box.place], of_group[group.number], of_page))
        for at, (block, group) in enumerate(zip(blocks, page.group_of_block, strict=True))
    ]


def _describe_groups(page: Outline, names: Names, links: list[int], prose: list[int]) -> list[bytes]:
    sizes, whole, title = _sums(page.sizes), prose[-1] + 1, page.title
    alike = Counter([group.box.place for group in page.groups])
    rows = []
    for group in page.groups:
        start, end = group.start, group.end
        size, (path, near, _) = sizes[end] - sizes[start], names[group.box]
        row = (
            _log(size),
            _log(end - start),
            _log(size // (end - start)),
            32 * (links[end] - links[start]) // size,
            64 * (prose[end] - prose[start]) // whole,
            title is not None and start <= title < end,
            level(path + near),
            min(alike[group.box.place], 255),
        )
        rows.append(bytes(row))
    return _with_surroundings(
        page, rows, [2 * (prose[group.end] - prose[group.start]) >= whole for group in page.groups]
    )


def _with_surroundings(page: Outline, rows: list[bytes], is_large: list[bool]) -> list[bytes]:
    """Add to each group's row those of four ancestors: the nearest two, the largest small and the smallest large."""
    largest_small, joined = [0] * len(rows), []
    for group in page.groups:
        number, parent = group.number, group.parent
        is_inside_small = parent and not is_large[parent]
        largest_small[number] = small = largest_small[parent] if is_inside_small else number
        large = number if is_large[number] else page.groups[small].parent
        joined.append(
            b"".join((rows[number], rows[parent], rows[page.groups[parent].parent], rows[small], rows[large]))
        )
    return joined
