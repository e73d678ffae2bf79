"""Rules that complete what the model keeps: the rest of a list or a table, headings, labels and attachments."""

from collections.abc import Sequence
from itertools import compress, groupby, pairwise
from operator import mul

from sitecrawler.extract.blocks import (
    ASIDE,
    CALLOUT,
    CODE,
    CONTROL,
    DIALOG,
    FOOTER,
    HEADING,
    ITEM,
    NAV,
    ROW,
    Block,
    Box,
    is_callout,
)
from sitecrawler.extract.maintext import cues
from sitecrawler.extract.maintext.model import Prediction
from sitecrawler.extract.maintext.outline import Outline, is_mostly_links, is_named, running_sums
from sitecrawler.urls.files import is_file_name

BOILERPLATE = NAV | ASIDE | FOOTER | DIALOG | CONTROL

# The least chance that keeps a block which stands in the right place. The site's template has none at all.
FOR_A_HEADING = 0.05
_IN_A_MANUAL = 0.04
_IN_A_GAP = 0.02
_FOR_A_FOLDED_ANSWER = 0.05
_FOR_LINKS_IN_A_GAP = 0.15
_FOR_TEXT_IN_A_GAP = 0.5

_LABEL_TAGS = ("summary", "dt", "table")  # the last holds a table's caption
_LONGEST_LABEL = 60  # characters
# In blocks:
_NEAR_THE_TITLE = 8
_NEAR_THE_PRICE = 30
_NEAR_THE_TEXT = 4
_FEWEST_CHAPTERS = 4
_FEWEST_ENTRIES = 12  # of a list that has no such name


def complete_structure(page: Outline, prediction: Prediction, kept: list[bool]) -> None:
    chances = prediction.chances
    _complete_body(page, prediction, kept)
    _complete_tables_and_lists(page, kept)
    _add_structure(page, chances, kept)
    _complete_callouts(page, chances, kept)
    tried: set[Box] = set()
    for before, gap in _gaps(kept):
        _add_contents(page, before, gap, tried, kept)
        _add_attachments(page, chances, gap, kept)


def add_labels(page: Outline, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep the heading, the caption or the tab that stands over a kept block."""
    for at in reversed(range(len(kept) - 1)):
        if kept[at + 1] and not kept[at]:
            block = page.blocks[at]
            if block.flags & HEADING:
                kept[at] = chances[at] >= FOR_A_HEADING
            else:
                is_tab = block.flags & CONTROL and is_named(block.box, cues.TAB_NAMES) and not block.link_length
                kept[at] = bool(is_tab)
            kept[at] = kept[at] or block.box.tag in _LABEL_TAGS


def add_offer(page: Outline, title: int, kept: list[bool]) -> None:
    """Keep a price near the title and the sizes or colours, but no buttons. The training data often lacks them all."""
    blocks = page.blocks
    price = next((at for at in range(len(blocks))[title : title + _NEAR_THE_TITLE] if _is_price(blocks[at])), None)
    if price is None:
        return
    kept[price] = kept[price] or not blocks[price].flags & BOILERPLATE
    for at, block in enumerate(blocks[title + 1 : price + _NEAR_THE_PRICE], title + 1):
        if len(block.text) < _LONGEST_LABEL // 2 and (block.flags & CONTROL or block.link_length == len(block.text)):
            kept[at] = kept[at] and not cues.SHOP_BUTTON.match(block.text)
        label = cues.VARIANT_LABEL.match(block.text)
        if label and not block.link_length and not block.flags & BOILERPLATE & ~CONTROL:
            if block.flags & CONTROL and label.end() < len(block.text):
                kept[at] = True
            if len(block.text) < _LONGEST_LABEL // 2 and (choices := _choices_after(page, at)):
                kept[at : choices.stop] = [True] * (1 + len(choices))


def _is_price(block: Block) -> bool:
    return len(block.text) < _LONGEST_LABEL and not block.link_length and bool(cues.PRICE.search(block.text))


def _choices_after(page: Outline, label: int) -> range:
    """Return the short blocks in one place that follow a label, and are buttons, links or items."""
    end, blocks = label + 1, page.blocks
    while end < page.group_of_block[label].end and blocks[end].box.place == blocks[label + 1].box.place:
        block = blocks[end]
        if not (block.flags & (CONTROL | ITEM) or block.link_length) or len(block.text) > 2 * _LONGEST_LABEL:
            break
        if cues.SHOP_BUTTON.search(block.text):
            break
        end += 1
    return range(label + 1, end)


def _gaps(kept: list[bool]) -> list[tuple[int, range]]:
    """Return each run of blocks that are not kept, with the position of the kept block before it."""
    edges = pairwise([*compress(range(len(kept)), kept), len(kept)])
    return [(before, range(before + 1, after)) for before, after in edges if after > before + 1]


def _complete_body(page: Outline, prediction: Prediction, kept: list[bool]) -> None:
    """In the element that holds the text of a manual, keep all that is not surely something else."""
    gains = running_sums([size if is_kept else -size for size, is_kept in zip(page.sizes, kept, strict=True)])
    body = max(page.groups, key=lambda group: gains[group.end] - gains[group.start])
    inside = range(body.start, body.end)
    if not body.number:  # the page has no such element, so its menus are as much inside as its text
        inside = range(kept.index(True), len(kept) - kept[::-1].index(True))
    kinds = prediction.kinds
    if "documentation" in kinds or ("forum" not in kinds and any(page.blocks[at].flags & CODE for at in inside)):
        for at in inside:
            if prediction.chances[at] >= _IN_A_MANUAL and not page.blocks[at].flags & BOILERPLATE & ~ASIDE:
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
    for before, gap in _gaps(kept):
        after, end = gap.stop, page.group_of_block[before].end
        is_between = after < end or (after < len(kept) and page.group_of_block[after].start <= before)
        for at in range(before + 1, after if is_between else min(after, end)):
            block = page.blocks[at]
            flags = block.flags
            is_structure = flags & (CODE | ROW | ITEM) and not flags & BOILERPLATE & ~page.blocks[before].flags
            is_linked = is_mostly_links(block)
            if is_structure and (is_between or not is_linked):
                kept[at] = chances[at] >= (_FOR_LINKS_IN_A_GAP if is_linked else _IN_A_GAP)
            elif is_between and _is_folded(block):
                kept[at] = chances[at] >= _FOR_A_FOLDED_ANSWER
            elif is_between and not (is_linked or flags & BOILERPLATE or at in page.after_image):
                kept[at] = chances[at] >= _FOR_TEXT_IN_A_GAP
            elif not (is_between or block.flags & HEADING):
                break


def _is_folded(block: Block) -> bool:
    """Whether the block is a question or an answer that a click unfolds, or in a tab's panel."""
    return not block.link_length and any(
        box.tag == "details" or "hidden" in box.attributes or box.attributes.get("role") == "tabpanel"
        for box in (block.box, block.box.parent or block.box)
    )


def _complete_callouts(page: Outline, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep all of a note or a warning that is partly kept, or that stands between kept blocks."""
    for box in page.boxes:
        if box.flags & CALLOUT and is_callout(box):
            inside = page.extent(box)
            is_between = inside.start > 0 and inside.stop < len(kept) and kept[inside.start - 1] and kept[inside.stop]
            if any(kept[at] or (is_between and chances[at] >= _IN_A_MANUAL) for at in inside):
                for at in inside:
                    kept[at] = kept[at] or not page.blocks[at].flags & CONTROL


def _add_contents(page: Outline, before: int, gap: range, tried: set[Box], kept: list[bool]) -> None:
    """Keep a table of contents that follows kept text. `tried` has the boxes that were looked at already."""
    first = next((at for at in gap[:_NEAR_THE_TEXT] if _leads_to_another_page(page.blocks[at])), None)
    if first is None or page.blocks[first].flags & BOILERPLATE or before < (page.title or 0):
        return
    box: Box | None = page.holders[first]
    while box is not None and box not in tried and (inside := page.extent(box)).start > (page.title or 0):
        if _is_contents(page, box, inside, kept):
            for at in inside:
                kept[at] = kept[at] or not page.blocks[at].flags & BOILERPLATE
        tried.add(box)
        box = box.parent


def _is_contents(page: Outline, box: Box, inside: range, kept: list[bool]) -> bool:
    """Whether the box is a table of contents whose entries are other pages.

    It is one by its name, as a nested list of which a third is kept, or as a long list that is most of the content.
    """
    blocks = page.blocks[inside.start : inside.stop]
    if not is_named(box, cues.TOC_NAMES if len(inside) < _FEWEST_CHAPTERS else cues.CHAPTERS_NAMES):
        if box.tag not in ("ul", "ol", "dl") or box.parent is None or box.parent.flags & ITEM:
            return False
        is_nested = len({block.box.place for block in blocks}) > 1
        is_begun = is_nested and 3 * sum(kept[inside.start : inside.stop]) >= len(inside)
        around = page.extent(box.parent)
        if not (is_begun or (page.title in around and 3 * len(inside) > 2 * len(around) >= 2 * _FEWEST_ENTRIES)):
            return False
    return 3 * sum(map(_leads_to_another_page, blocks)) >= 2 * len(inside)


def _leads_to_another_page(block: Block) -> bool:
    return bool(block.links) and is_mostly_links(block) and (block.links[0][0].attrs.get("href") or "#")[0] != "#"


def _add_attachments(page: Outline, chances: Sequence[float], gap: range, kept: list[bool]) -> None:
    """Keep the links to files that follow the text, with their label. Under a label, any link is taken for a file."""
    last, label = gap.start - 1, None
    if cues.ATTACHMENTS_LABEL.fullmatch(page.blocks[last].text):
        label = last
    for at in gap:
        block = page.blocks[at]
        if at > last + _NEAR_THE_TEXT or block.flags & (BOILERPLATE & ~CONTROL):
            return
        if block.links and chances[at]:
            is_labelled = label == at - 1 or cues.ATTACHMENTS_LABEL.match(block.text)
            is_next = label is not None and label < last == at - 1 and block.box.place == page.blocks[last].box.place
            if any(is_file_name(text) for _, text in block.links) or is_labelled or (is_next and block.flags & ITEM):
                kept[at], last = True, at
                if label is not None:
                    kept[label] = True
        elif cues.ATTACHMENTS_LABEL.fullmatch(block.text):
            label = at
