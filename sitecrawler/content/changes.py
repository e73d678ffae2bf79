"""Whether a page's own content differs from that of its stored version. This runs in a reader process."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sitecrawler.content.model import Template, find_noise, margin_noise
from sitecrawler.extract.blocks import ARTICLE, DIALOG, FOOTER, HEADER, MAIN, NAV, Block, Box
from sitecrawler.extract.marks import key_of, marks_of, pictures_of, size_of, split_margins
from sitecrawler.extract.page import Source, blocks_of
from sitecrawler.extract.wording import without_tallies

_SHORTEST_LINK_LIST = 3


class _Line(NamedTuple):
    says: tuple[str, ...]
    block: Block
    in_margin: bool


def has_changed(old: Source, new: Source, template: Template, noise: Collection[int]) -> bool:
    """One changed word or price is a change. A clock, a counter or a box of recent posts is none."""
    before, after = _own_lines(old, noise), _own_lines(new, noise)
    unchanged = {line.says for line in before} & {line.says for line in after}
    home = _home_of([line.block for line in after if line.says in unchanged and not line.in_margin], template)
    furniture = _furniture(before, template, home) | _furniture(after, template, home)
    before, after = ([line for line in lines if line.block.box.place not in furniture] for lines in (before, after))
    # A site shuffles its lists of links at will, but not its paragraphs.
    prose, links = (
        [[line.says for line in lines if bool(size_of(line.block)) is kind] for lines in (before, after)]
        for kind in (True, False)
    )
    clocks = {line.says for line in (*before, *after) if key_of(line.block) in template.keys} - unchanged
    if clocks and _keys(before, clocks) == _keys(after, clocks):
        prose = [[says for says in side if says not in clocks] for side in prose]
    return prose[0] != prose[1] or Counter(links[0]) != Counter(links[1])


def _keys(lines: list[_Line], wanted: set[tuple[str, ...]]) -> list[int]:
    return [key_of(line.block) for line in lines if line.says in wanted]


def _own_lines(source: Source, noise: Collection[int]) -> list[_Line]:
    body, margin = split_margins(blocks_of(source))
    noisy = find_noise(marks_of(source.url, body, margin), noise)
    steady = [block for block, is_noise in zip(body, noisy, strict=True) if not is_noise]
    # Another page's noise may stand where this page has most of its content.
    if 2 * sum(map(size_of, steady)) < sum(map(size_of, body)) and len(steady) < len(body):
        longest = max(body, key=size_of)
        steady = [block for block in body if block is longest or block in steady]
    asides = [block for block in margin if not _is_furniture(block) and margin_noise(block.box.place) not in noise]
    return [
        _Line((without_tallies(block.text), *pictures_of(block)), block, in_margin)
        for some, in_margin in ((steady, False), (asides, True))
        for block in some
    ]


def _is_furniture(block: Block) -> bool:
    """Whether a block of the margins belongs to the site. A sidebar's plain text may be the page's own."""
    is_site_wide = block.flags & (NAV | DIALOG) or (
        block.flags & (HEADER | FOOTER) and not block.flags & (MAIN | ARTICLE)
    )
    return bool(is_site_wide) or 2 * block.link_length >= len(block.text) > 0


def _furniture(lines: list[_Line], template: Template, home: int | None) -> set[int]:
    """The places that hold only the template, and that cannot be a fact about the page, such as "In stock"."""
    by_place: dict[int, list[_Line]] = {}
    for line in lines:
        if line.block.box.place in template.places:
            by_place.setdefault(line.block.box.place, []).append(line)
    return {
        place
        for place, some in by_place.items()
        if 3 * sum(key_of(line.block) in template.keys for line in some) >= 2 * len(some)
        and (
            some[0].in_margin
            or (len(some) >= _SHORTEST_LINK_LIST and all(line.block.link_length for line in some))
            or (home is not None and home not in [box.place for box in _ancestors(some[0].block.box)])
        )
    }


def _home_of(blocks: Sequence[Block], template: Template) -> int | None:
    """The place of the smallest element around all of the page's own blocks."""
    own = [block.box for block in blocks if size_of(block) and key_of(block) not in template.keys]
    if not own:
        return None
    around_last = _ancestors(own[-1])
    return next((box.place for box in _ancestors(own[0].parent or own[0]) if box in around_last), None)


def _ancestors(start: Box) -> list[Box]:
    boxes = [start]
    while boxes[-1].parent is not None:
        boxes.append(boxes[-1].parent)
    return boxes
