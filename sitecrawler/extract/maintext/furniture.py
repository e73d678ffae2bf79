"""Rules that drop what reads like content and is none: dialogs, forms, suggestions, and an article's small print."""

from collections.abc import Sequence
from itertools import compress

from sitecrawler.extract.blocks import DIALOG, FORM, HEADING, POPUP, Box
from sitecrawler.extract.maintext import cues
from sitecrawler.extract.maintext.outline import Outline, is_named, running_sums

_TEXT_FIELDS = "textarea, input[type=text], input[type=email], input[type=password], input:not([type])"
# The least chances that keep a block.
_SURE = 0.9
_NEVER = 2.0

# The largest shares of the kept text that may be dropped. Some sites put their content in a form or a dialog.
_MOST_IN_A_BOX = 0.4
_NEARLY_ALL = 0.9

_LONGEST_HEADING = 60  # bytes
_LONGEST_SMALL_PRINT = 600  # bytes
_LAST_LINES = 6
_SHORTEST_PROSE = 250  # bytes


def drop_furniture(page: Outline, chances: Sequence[float], kept: list[bool]) -> None:
    """Drop those parts, unless one holds the title or much of the text."""
    before = running_sums([size * is_kept for size, is_kept in zip(page.sizes, kept, strict=True)])

    def drop(part: range, least: float, most: float = _NEARLY_ALL) -> None:
        if page.title not in part and before[part.stop] - before[part.start] < most * before[-1]:
            for at in part:
                kept[at] = kept[at] and chances[at] >= least

    for box in page.boxes:
        if box.flags & (DIALOG | POPUP | FORM):
            inside = page.extent(box)
            if before[inside.stop] > before[inside.start] and (least := _least_chance_in(box)):
                drop(inside, least, _MOST_IN_A_BOX)
    for at, block in enumerate(page.blocks[: before.index(before[-1])]):
        may_be_a_heading = page.sizes[at] < _LONGEST_HEADING and (block.flags & HEADING or not block.link_length)
        if may_be_a_heading and cues.SUGGESTIONS_HEADING.match(block.text):
            drop(_suggestions_under(page, at), _NEVER)
    for at in list(compress(range(len(kept)), kept))[1:][-_LAST_LINES:]:
        if page.sizes[at] <= _LONGEST_SMALL_PRINT and cues.SMALL_PRINT.match(page.blocks[at].text):
            is_headed = bool(page.blocks[at - 1].flags & HEADING) and before[at + 1] == before[-1]
            drop(range(at - is_headed, at + 1), _NEVER if page.sizes[at] < _LONGEST_HEADING else _SURE)


def _least_chance_in(box: Box) -> float:
    is_dialog = box.parent is not None and box.flags & (DIALOG | POPUP) and not box.parent.flags & (DIALOG | POPUP)
    if is_dialog or (box.flags & FORM and is_named(box, cues.HINT_NAMES)):
        return _NEVER
    return _SURE if box.tag == "form" and box.node.css_first(_TEXT_FIELDS) is not None else 0


def _suggestions_under(page: Outline, heading: int) -> range:
    """Return the heading with the element that follows it, if that leads to other pages."""
    if heading + 1 == len(page.blocks):
        return range(heading, heading + 1)
    group, end = page.group_of_block[heading], heading + 2
    if group.number and group.start == heading:
        end = group.end
    else:
        group = page.group_of_block[heading + 1]
        while group.start > heading:
            group, end = page.groups[group.parent], group.end
    rank = page.blocks[heading].box.tag if page.blocks[heading].flags & HEADING else "h2"
    for at in range(heading + 1, end):
        block = page.blocks[at]
        is_another_section = block.flags & HEADING and "h1" <= block.box.tag <= rank and not block.link_length
        if is_another_section or page.sizes[at] - block.link_length > _SHORTEST_PROSE:
            end = at
            break
    is_linked = any(block.link_length for block in page.blocks[heading + 1 : end])
    return range(heading, end if is_linked else heading)
