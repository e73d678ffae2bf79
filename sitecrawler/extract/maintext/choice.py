"""Choosing the main content: the model's prediction, and the structure that belongs with it."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import accumulate, compress, groupby, pairwise
from operator import mul

from sitecrawler.extract.blocks import ASIDE, CODE, CONTROL, DIALOG, FOOTER, HEADING, ITEM, NAV, ROW, Block
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.hashes import is_template
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.maintext.model import Prediction, shipped_model
from sitecrawler.extract.maintext.outline import Outline, running_sums

_BOILERPLATE = NAV | ASIDE | FOOTER | DIALOG | CONTROL

# The least chance that keeps a block which stands in the right place.
_FOR_A_HEADING = 0.05
_FOR_A_POST = 0.03
_IN_A_MANUAL = 0.04
_IN_A_GAP = 0.02
_FOR_A_FOLDED_ANSWER = 0.05
_FOR_LINKS_IN_A_GAP = 0.15

_MOST_TEMPLATE = 0.4  # of what seems to be content
_SHORTEST_PASSAGE = 150  # bytes
_LABEL_TAGS = ("summary", "dt", "table")  # the last holds a table's caption
_PRICE = re.compile(r"[$€£¥￥] ?\d|\d ?[€元]")
_LONGEST_PRICE = 60  # characters
_NEAR_THE_TITLE = 8  # blocks


def main_blocks(layout: TextLayout, dom: Dom, url: str, template: Collection[int]) -> list[Block]:
    """Return the main content, which is never empty on a page that has text."""
    if not any(block.text for block in layout.blocks):
        return layout.blocks
    page = Outline(layout, dom, url)
    prediction = shipped_model().predict(page)
    if template:
        prediction = prediction._replace(chances=_without_template(page, prediction.chances, template))
    kept = iter(choose(page, prediction))
    return _with_images(layout.blocks, [is_candidate and next(kept) for is_candidate in page.is_candidate], template)


def choose(page: Outline, prediction: Prediction) -> list[bool]:
    """Return whether each block of the outline is kept."""
    chances = prediction.chances
    least = _threshold(chances, page.sizes)
    kept = [chance >= least for chance in chances]
    _complete_body(page, prediction, kept)
    _complete_tables_and_lists(page, kept)
    _add_structure(page, chances, kept)
    if "forum" in prediction.kinds or not prediction.kinds & {"article", "documentation"}:
        _complete_posts(page, chances, kept)
        _drop_copies(page, kept)
    _add_headings(page, chances, kept)
    if page.title is not None:
        _add_price(page, page.title, kept)
        _keep_title_once(page, page.title, kept)
    return kept


def _without_template(page: Outline, chances: list[float], template: Collection[int]) -> list[float]:
    """Lower the chances of the blocks that the site repeats on every page.

    Headings such as "Parameters" and lines of code keep a small chance, since they may still belong to each page.
    """
    repeated = [is_template(block, template) for block in page.blocks]
    if all(repeated):
        return chances
    masses = list(map(mul, chances, page.sizes))
    if sum(compress(masses, repeated)) > _MOST_TEMPLATE * sum(masses):
        # Pages may share most of their text, as a product's variants do. What stands with their own text stays.
        own = {
            holder.parent
            for holder, chance, is_repeated in zip(page.holders, chances, repeated, strict=True)
            if chance > 0.5 and not is_repeated
        }
        if page.title is not None:
            own.add(page.holders[page.title].parent)
        repeated = [
            is_repeated and holder.parent not in own for holder, is_repeated in zip(page.holders, repeated, strict=True)
        ]
    return [
        min(chance, _FOR_A_HEADING if block.flags & (HEADING | CODE) else 0.0) if is_repeated else chance
        for block, chance, is_repeated in zip(page.blocks, chances, repeated, strict=True)
    ]


def _threshold(chances: Sequence[float], sizes: Sequence[int]) -> float:
    """Return the least chance that keeps a block. The lower the F1 score that the model expects, the lower it is."""
    ranked = sorted(zip(chances, sizes, strict=True), reverse=True)
    expected = sum(map(mul, chances, sizes))
    right = accumulate([chance * size for chance, size in ranked])
    taken = accumulate([size for _, size in ranked])
    best_f1 = max([2 * hits / (size + expected) for hits, size in zip(right, taken, strict=True)])
    return min(max(0.8 * best_f1 - 0.14, best_f1 / 2), ranked[0][0])


def _complete_body(page: Outline, prediction: Prediction, kept: list[bool]) -> None:
    """In the element that holds the text of a manual, keep all that is not surely something else."""
    gains = running_sums([size if is_kept else -size for size, is_kept in zip(page.sizes, kept, strict=True)])
    body = max(page.groups, key=lambda group: gains[group.end] - gains[group.start])
    inside = range(body.start, body.end)
    if not body.number:  # the page has no such element, so its menus are as much inside as its text
        inside = range(kept.index(True), len(kept) - kept[::-1].index(True))
    if "documentation" in prediction.kinds or any(page.blocks[at].flags & CODE for at in inside):
        for at in inside:
            if prediction.chances[at] >= _IN_A_MANUAL and not page.blocks[at].flags & _BOILERPLATE & ~ASIDE:
                kept[at] = True


def _complete_tables_and_lists(page: Outline, kept: list[bool]) -> None:
    """Keep all the rows of a table, or items of a list, that is mostly kept."""
    owners = [
        holder if block.flags & ROW else holder.parent if holder.tag in ("li", "dt", "dd") else None
        for block, holder in zip(page.blocks, page.holders, strict=True)
    ]
    end = 0
    for owner, members in groupby(owners):
        start, end = end, end + len(list(members))
        if owner is not None and any(some := kept[start:end]):
            sizes = page.sizes[start:end]
            if 2 * sum(map(mul, some, sizes)) >= sum(sizes):
                kept[start:end] = [True] * len(sizes)


def _add_structure(page: Outline, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep the lists, tables and code that stand between or right after the content's paragraphs, on less evidence."""
    for before, after in pairwise([*compress(range(len(kept)), kept), len(kept)]):
        if after == before + 1:
            continue
        end = page.group_of_block[before].end
        is_between = after < end or (after < len(kept) and page.group_of_block[after].start <= before)
        for at in range(before + 1, after if is_between else min(after, end)):
            block = page.blocks[at]
            flags = block.flags
            is_structure = flags & (CODE | ROW | ITEM) and not flags & _BOILERPLATE & ~page.blocks[before].flags
            is_mostly_links = 2 * block.link_length > len(block.text)
            if is_structure and (is_between or not is_mostly_links):
                kept[at] = chances[at] >= (_FOR_LINKS_IN_A_GAP if is_mostly_links else _IN_A_GAP)
            elif is_between and _is_folded(block):
                kept[at] = chances[at] >= _FOR_A_FOLDED_ANSWER
            elif not (is_between or block.flags & HEADING):
                break


def _is_folded(block: Block) -> bool:
    """Whether the block is a question or an answer that a click unfolds."""
    boxes = (block.box, block.box.parent or block.box)
    return any(box.tag == "details" or "hidden" in box.attributes for box in boxes) and not block.link_length


def _add_price(page: Outline, title: int, kept: list[bool]) -> None:
    """Keep a price near the title. The training data often leaves it out, but a reader wants it."""
    for at, block in enumerate(page.blocks[title : title + _NEAR_THE_TITLE], title):
        if len(block.text) < _LONGEST_PRICE and not block.link_length and _PRICE.search(block.text):
            kept[at] = kept[at] or not block.flags & _BOILERPLATE
            return


def _complete_posts(page: Outline, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep a forum's short replies, which have the same place in their posts as the long ones that are kept."""
    parents: dict[int, set[object]] = defaultdict(set)  # of the kept blocks in each place
    for block in compress(page.blocks, kept):
        parents[block.box.place].add(block.box.parent)
    for at, block in enumerate(page.blocks):
        others = parents.get(block.box.place, ())
        if len(others) > 1 and block.box.parent not in others and 2 * block.link_length < len(block.text):
            kept[at] = kept[at] or chances[at] >= _FOR_A_POST


def _drop_copies(page: Outline, kept: list[bool]) -> None:
    """Drop a passage that repeats in another place: it quotes an earlier post, or is a copy for narrow screens."""
    first_places: dict[str, int] = {}
    for at, block in enumerate(page.blocks):
        if kept[at] and page.sizes[at] >= _SHORTEST_PASSAGE and not block.flags & (CODE | ROW):
            kept[at] = first_places.setdefault(block.text, block.box.place) == block.box.place


def _add_headings(page: Outline, chances: Sequence[float], kept: list[bool]) -> None:
    for at in reversed(range(len(kept) - 1)):
        if kept[at + 1] and not kept[at]:
            block = page.blocks[at]
            kept[at] = block.box.tag in _LABEL_TAGS or (bool(block.flags & HEADING) and chances[at] >= _FOR_A_HEADING)


def _keep_title_once(page: Outline, position: int, kept: list[bool]) -> None:
    """Keep the title, and drop its copies above or right below it, which are breadcrumbs or banners."""
    title = page.blocks[position]
    for at, block in enumerate(page.blocks[: position + 4]):
        if block.box is title.box and title.flags & HEADING:
            kept[at] = True  # each line of it
        elif (block.text == title.text and not block.flags & CODE) or (
            at < position and block.text.lower() == page.site_name
        ):
            kept[at] = False
    kept[position] = True


def _with_images(blocks: list[Block], taken: list[bool], template: Collection[int]) -> list[Block]:
    """Return the blocks that are taken. The model sees only text, so keep an image if most text around it is kept."""
    texts = running_sums([bool(block.text) for block in blocks])
    sizes = running_sums([len(block.text) for block in blocks])
    content = running_sums([len(block.text) * each for block, each in zip(blocks, taken, strict=True)])

    first, last = taken.index(True), len(taken) - taken[::-1].index(True) - 1
    for number, block in enumerate(blocks):
        if block.text or block.flags & _BOILERPLATE or (template and is_template(block, template)):
            continue
        if not texts[first] <= texts[number] <= texts[last] + 1:
            continue  # other text stands between it and the content
        # A caption or two say little, so the element around the image must have more text than that.
        box = block.holder
        while box.parent is not None and texts[box.end] - texts[box.start] < 3:
            box = box.parent
        taken[number] = 2 * (content[box.end] - content[box.start]) > sizes[box.end] - sizes[box.start]
    return list(compress(blocks, taken))
