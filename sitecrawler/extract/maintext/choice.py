"""Choosing the main content: the model's prediction, and the structure that belongs with it."""

from collections.abc import Collection, Sequence
from itertools import accumulate, compress
from operator import mul

from sitecrawler.extract.blocks import CODE, HEADING, Block
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.hashes import is_template
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.maintext.furniture import drop_furniture
from sitecrawler.extract.maintext.model import Prediction, shipped_model
from sitecrawler.extract.maintext.outline import SHORTEST_LEAD, Outline, is_dateline, running_sums
from sitecrawler.extract.maintext.structure import BOILERPLATE, FOR_A_HEADING, add_labels, add_offer, complete_structure
from sitecrawler.extract.maintext.threads import complete_thread

_BESIDE_A_STORY = 0.6  # times the chance of its surest paragraph
_MOST_TEASERS = 100  # blocks; more are a list, which the story only introduces
_MOST_TEMPLATE = 0.4  # of what seems to be content


def main_blocks(layout: TextLayout, dom: Dom, url: str, template: Collection[int]) -> list[Block]:
    """Return the main content, which is never empty on a page that has text."""
    if not any(block.text for block in layout.blocks):
        return layout.blocks
    page = Outline(layout, dom, url, template)
    prediction = shipped_model().predict(page)
    if template:
        prediction = prediction._replace(chances=_without_template(page, prediction.chances, template))
    kept = iter(choose(page, prediction))
    taken = [is_candidate and next(kept) for is_candidate in page.is_candidate]
    # Only Markdown, for which blocks are styled, shows images.
    return _with_images(layout.blocks, taken, template) if layout.styled else list(compress(layout.blocks, taken))


def choose(page: Outline, prediction: Prediction) -> list[bool]:
    """Return whether each block of the outline is kept."""
    chances = prediction.chances
    least = _threshold(chances, page.sizes)
    kept = [chance >= least for chance in chances]
    if prediction.kinds <= {"article"}:
        _drop_teasers(page, chances, kept)
    complete_structure(page, prediction, kept)
    drop_furniture(page, chances, kept)
    complete_thread(page, prediction, kept)
    add_labels(page, chances, kept)
    if page.title is not None:
        add_offer(page, page.title, kept)
        _keep_title_once(page, page.title, kept)
    return kept if any(kept) else [chance >= least for chance in chances]


def _drop_teasers(page: Outline, chances: Sequence[float], kept: list[bool]) -> None:
    """Beside a story, keep only what is nearly as likely as its surest paragraph.

    A short story may stand among long lists of teasers, whose small chances add up and lower the threshold. A story
    has a dateline by its title, and its paragraphs share an element, while each teaser has its own. If it has no
    title, it begins with the page's first prose; on a front page the surest paragraph may be anywhere.
    """
    title = page.lead if page.title is None else page.title
    paragraphs = [at for at, size in enumerate(page.sizes) if size >= SHORTEST_LEAD]
    if not paragraphs or not any(map(is_dateline, page.blocks[max(title - 3, 0) : title + 6])):
        return
    surest = max(paragraphs, key=chances.__getitem__)
    place, least = page.blocks[surest].box.place, _BESIDE_A_STORY * chances[surest]
    in_place = {at for at, block in enumerate(page.blocks) if block.box.place == place}
    is_a_story = len({page.blocks[at].box.parent for at in in_place}) < 3 and (
        page.title is not None or title in in_place
    )
    teasers = [at for at, chance in enumerate(chances) if kept[at] and chance < least and at not in in_place]
    if is_a_story and len(teasers) <= _MOST_TEASERS:
        for at in teasers:
            kept[at] = False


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
        min(chance, FOR_A_HEADING if block.flags & (HEADING | CODE) else 0.0) if is_repeated else chance
        for block, chance, is_repeated in zip(page.blocks, chances, repeated, strict=True)
    ]


def _threshold(chances: Sequence[float], sizes: Sequence[int]) -> float:
    """Return the least chance that keeps a block. The lower the F1 score that the model expects, the lower it is."""
    ranked = sorted(zip(chances, sizes, strict=True), reverse=True)
    expected = sum(map(mul, chances, sizes))
    right = accumulate([chance * size for chance, size in ranked])
    taken = accumulate([size for _, size in ranked])
    best_f1 = max([2 * hits / (size + expected) for hits, size in zip(right, taken, strict=True)])
    return min(max(best_f1 - 0.32, 0.4 * best_f1), ranked[0][0])


def _keep_title_once(page: Outline, position: int, kept: list[bool]) -> None:
    """Keep the title, and drop its copies above or right below it, which are breadcrumbs or banners."""
    title = page.blocks[position]
    for at, block in enumerate(page.blocks[: position + 4]):
        if block.box is title.box and title.flags & HEADING:
            kept[at] = True  # each line of it
        elif (block.text == title.text and not block.flags & CODE) or (at < position and page.is_banner(block)):
            kept[at] = False
    kept[position] = True


def _with_images(blocks: list[Block], taken: list[bool], template: Collection[int]) -> list[Block]:
    """Return the blocks that are taken. The model sees only text, so keep an image if most text around it is kept."""
    texts = running_sums([bool(block.text) for block in blocks])
    sizes = running_sums([len(block.text) for block in blocks])
    content = running_sums([len(block.text) * each for block, each in zip(blocks, taken, strict=True)])

    first, last = taken.index(True), len(taken) - taken[::-1].index(True) - 1
    for number, block in enumerate(blocks):
        if block.text or block.flags & BOILERPLATE or (template and is_template(block, template)):
            continue
        if not texts[first] <= texts[number] <= texts[last] + 1:
            continue  # other text stands between it and the content
        # A caption or two say little, so the element around the image must have more text than that.
        box = block.holder
        while box.parent is not None and texts[box.end] - texts[box.start] < 3:
            box = box.parent
        taken[number] = 2 * (content[box.end] - content[box.start]) > sizes[box.end] - sizes[box.start]
    return list(compress(blocks, taken))
