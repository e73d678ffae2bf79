"""Choosing the main content: the model's judgement, and the structure that belongs with it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate, compress, groupby, pairwise
from operator import mul

from sitecrawler.extract.blocks import ASIDE, CODE, CONTROL, DIALOG, FOOTER, HEADING, ITEM, NAV, ROW, Block
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.hashes import text_hash
from sitecrawler.extract.layout import Layout
from sitecrawler.extract.maintext.model import Judgement, shipped_model
from sitecrawler.extract.maintext.outline import Outline

_FURNITURE = NAV | ASIDE | FOOTER | DIALOG | CONTROL

# The least chance that keeps a block which stands in the right place.
_FOR_A_HEADING = 0.05
_FOR_A_POST = 0.03
_IN_A_MANUAL = 0.04
_IN_A_GAP = 0.02
_FOR_LINKS_IN_A_GAP = 0.15

_SHORTEST_PASSAGE = 150  # bytes


def main_blocks(layout: Layout, dom: Dom, url: str, template: Collection[int]) -> list[Block]:
    """Return the main content, which is never empty on a page that has text."""
    if not any(block.text for block in layout.blocks):
        return layout.blocks
    page = Outline(layout, dom, url)
    judgement = shipped_model().judge(page)
    if template:
        judgement = judgement._replace(chances=_without_template(page, judgement.chances, template))
    verdicts = iter(choose(page, judgement))
    return _with_images(layout.blocks, [is_judged and next(verdicts) for is_judged in page.is_judged], template)


def choose(page: Outline, judgement: Judgement) -> list[bool]:
    """Return whether each block of the outline is kept."""
    chances = judgement.chances
    least = _threshold(chances, page.sizes)
    kept = [chance >= least for chance in chances]
    _complete_body(page, judgement, kept)
    _complete_tables_and_lists(page, kept)
    _fill_gaps(page, chances, kept)
    if "forum" in judgement.kinds or not judgement.kinds & {"article", "documentation"}:
        _complete_posts(page, chances, kept)
        _drop_copies(page, kept)
    _add_headings(page, chances, kept)
    if page.title is not None:
        _keep_title_once(page.blocks, page.title, kept)
    return kept


def _without_template(page: Outline, chances: list[float], template: Collection[int]) -> list[float]:
    """A heading such as "Parameters", or a line of code, may be on every page and still be part of each."""
    repeated = [text_hash(block) in template for block in page.blocks]
    if all(repeated):
        return chances
    return [
        min(chance, _FOR_A_HEADING if block.flags & (HEADING | CODE) else 0.0) if is_repeated else chance
        for block, chance, is_repeated in zip(page.blocks, chances, repeated, strict=True)
    ]


def _threshold(chances: Sequence[float], sizes: Sequence[int]) -> float:
    """Return the least chance to keep. It follows the best F1 that the model expects, so less is lost in doubt."""
    ranked = sorted(zip(chances, sizes, strict=True), reverse=True)
    expected = sum(map(mul, chances, sizes))
    right = accumulate([chance * size for chance, size in ranked])
    taken = accumulate([size for _, size in ranked])
    best_f1 = max([2 * hits / (size + expected) for hits, size in zip(right, taken, strict=True)])
    return min(max(0.8 * best_f1 - 0.14, best_f1 / 2), ranked[0][0])


def _complete_body(page: Outline, judgement: Judgement, kept: list[bool]) -> None:
    """In the element that holds the text of a manual, keep all that is not surely something else."""
    gains = list(
        accumulate([size if is_kept else -size for size, is_kept in zip(page.sizes, kept, strict=True)], initial=0)
    )
    body = max(page.groups, key=lambda group: gains[group.end] - gains[group.start])
    inside = range(body.start, body.end)
    if not body.number:  # the page has no such element, so its menus are as much inside as its text
        inside = range(kept.index(True), len(kept) - kept[::-1].index(True))
    if "documentation" in judgement.kinds or any(page.blocks[at].flags & CODE for at in inside):
        for at in inside:
            if judgement.chances[at] >= _IN_A_MANUAL and not page.blocks[at].flags & _FURNITURE & ~ASIDE:
                kept[at] = True


def _complete_tables_and_lists(page: Outline, kept: list[bool]) -> None:
    """Keep all the rows of a table, or items of a list, that is mostly kept."""
    owners = [
        home if block.flags & ROW else home.parent if home.tag in ("li", "dt", "dd") else None
        for block, home in zip(page.blocks, page.homes, strict=True)
    ]
    end = 0
    for owner, members in groupby(owners):
        start, end = end, end + len(list(members))
        if owner is not None and any(some := kept[start:end]):
            sizes = page.sizes[start:end]
            if 2 * sum(map(mul, some, sizes)) >= sum(sizes):
                kept[start:end] = [True] * len(sizes)


def _fill_gaps(page: Outline, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep the lists, tables and code that stand between the paragraphs of the content, on weaker evidence."""
    for before, after in pairwise([at for at, is_kept in enumerate(kept) if is_kept]):
        if page.group_of_block[before].end <= after and page.group_of_block[after].start > before:
            continue  # the gap is between two sections, not within one
        for at in range(before + 1, after):
            block = page.blocks[at]
            if block.flags & (CODE | ROW | ITEM) and not block.flags & _FURNITURE & ~page.blocks[before].flags:
                is_mostly_links = 2 * block.link_length > len(block.text)
                kept[at] = chances[at] >= (_FOR_LINKS_IN_A_GAP if is_mostly_links else _IN_A_GAP)


def _complete_posts(page: Outline, chances: Sequence[float], kept: list[bool]) -> None:
    """A reply of a few words is as much content as the long ones that stand in the same place in their posts."""
    parents: dict[int, set[object]] = defaultdict(set)  # of the kept blocks in each place
    for block in compress(page.blocks, kept):
        parents[block.box.place].add(block.box.parent)
    for at, block in enumerate(page.blocks):
        others = parents.get(block.box.place, ())
        if len(others) > 1 and block.box.parent not in others and 2 * block.link_length < len(block.text):
            kept[at] = kept[at] or chances[at] >= _FOR_A_POST


def _drop_copies(page: Outline, kept: list[bool]) -> None:
    """A passage that comes again in another place is a quote of an earlier post, or a copy for narrow screens."""
    first_places: dict[str, int] = {}
    for at, block in enumerate(page.blocks):
        if kept[at] and page.sizes[at] >= _SHORTEST_PASSAGE and not block.flags & (CODE | ROW):
            kept[at] = first_places.setdefault(block.text, block.box.place) == block.box.place


def _add_headings(page: Outline, chances: Sequence[float], kept: list[bool]) -> None:
    for at in reversed(range(len(kept) - 1)):
        if kept[at + 1] and page.blocks[at].flags & HEADING and chances[at] >= _FOR_A_HEADING:
            kept[at] = True


def _keep_title_once(blocks: Sequence[Block], position: int, kept: list[bool]) -> None:
    """A copy above the title or right below it is a breadcrumb or a banner. One further down is part of the text."""
    title = blocks[position]
    for at, block in enumerate(blocks[: position + 4]):
        if block.box is title.box and title.flags & HEADING:
            kept[at] = True  # each line of it
        elif block.text == title.text and not block.flags & CODE:
            kept[at] = False
    kept[position] = True


def _with_images(blocks: list[Block], taken: list[bool], template: Collection[int]) -> list[Block]:
    """The model judges only text. An image alone is kept where most of the text around it is."""
    texts = list(accumulate([bool(block.text) for block in blocks], initial=0))
    sizes = list(accumulate([len(block.text) for block in blocks], initial=0))
    content = list(accumulate([len(block.text) * each for block, each in zip(blocks, taken, strict=True)], initial=0))

    for number, block in enumerate(blocks):
        if block.text or block.flags & _FURNITURE or (template and text_hash(block) in template):
            continue
        # A caption or two say little, so the element around the image must have more text than that.
        box = block.holder
        while box.parent is not None and texts[box.end] - texts[box.start] < 3:
            box = box.parent
        taken[number] = 2 * (content[box.end] - content[box.start]) > sizes[box.end] - sizes[box.start]
    return list(compress(blocks, taken))
