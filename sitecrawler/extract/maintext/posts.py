"""The posts of a thread or a ticket, each with its author, its date and its body.

A post is found by its date, since lines with dates that stand in like elements are the one thing that all forums have.
The other parts are then told apart by their slots: where each stands, seen from the date.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import compress
from typing import NamedTuple

from sitecrawler.extract.blocks import CONTROL, DATED, DIALOG, HEADING, NAV, Block, Box
from sitecrawler.extract.maintext import cues
from sitecrawler.extract.maintext.outline import Outline, element_name, is_named, words_of_element

_TEXT_TAGS = frozenset("p ul ol li dl dt blockquote pre figure figcaption h1 h2 h3 h4 h5 h6".split())
_VARYING = re.compile(r"[\d_-]*\d.*|(?:odd|even|first|last|alt)$")
_COUNTER = re.compile(r"[\W\d]*|.*[:：] ?[\d,.]+k?|[\d,.]+k? \w+|Re:.*|.*\b[Oo](?:n|ff)line")
_TIME = re.compile(r"\d:\d\d")
_MOST_TRIED = 6  # sets of like lines
_SURE_SERIES = 3  # posts
_LONGEST_NAME = 40  # characters
_LONGEST_TIME = 12  # bytes
_SHORTEST_HEADLINE = 24  # bytes
_MOST_HOLDERS = 20
_ASIDE_OF_THE_MARK = 1 << 40  # set in the slot of a box that is not around the mark
_MOST_WRAPPERS = 6  # between a lone post and its date


class Post(NamedTuple):
    """Each part is a list of positions in the outline."""

    extent: range
    byline: list[int]  # its author and its date
    body: list[int]


class _Line(NamedTuple):
    """A block of a post."""

    at: int
    slot: int  # of its own box
    holders: tuple[int, ...]  # the slots of the boxes around its paragraph, from the inside out


def find_posts(page: Outline, chances: Sequence[float], by_authors: bool) -> list[Post]:
    """Return the series of two or more posts that has the most content.

    `by_authors` also tries the lines that name people, for the forums whose dates a script fills in.
    """
    dated = _series_of(page, chances, list(compress(range(len(page.blocks)), page.is_dated)))
    best = max(dated, key=partial(_merit, page, chances), default=[])
    if by_authors and len(best) < _SURE_SERIES:
        named = _series_of(page, chances, [at for at, block in enumerate(page.blocks) if _is_author(block)])
        return max([best, *[each for each in named if len(each) > len(best)]], key=partial(_merit, page, chances))
    return best


def find_lone_posts(page: Outline, chances: Sequence[float], series: Sequence[Post]) -> Iterator[Post]:
    """Yield the posts that are like no other, such as a ticket's only comment. Their elements' names must say so."""
    taken = {at for post in series for at in post.extent}
    tried: set[Box] = set()
    for at, is_dated in enumerate(page.is_dated):
        if not is_dated or at in taken or not _may_start_a_post(page, at):
            continue
        found: list[Post] = []
        box: Box | None = page.holders[at]
        for _ in range(_MOST_WRAPPERS):
            if box is None or box in tried or not taken.isdisjoint(extent := page.extent(box)):
                break
            if found and any(page.is_dated[found[-1].extent.stop : extent.stop - 1]):
                break  # it holds a later post too
            if is_named(box, cues.POST_NAMES):
                tried.add(box)
                found += _read(page, chances, [at], [extent])
            box = box.parent
        if found:
            yield (post := max(found, key=lambda post: _merit(page, chances, [post])))
            taken.update(post.extent)


def _series_of(page: Outline, chances: Sequence[float], marks: list[int]) -> list[list[Post]]:
    """`marks` are the positions of lines of which each post may have one."""
    alike: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at in marks:
        if (box := page.blocks[at].box).parent is not None and _may_start_a_post(page, at):
            others = alike[_step(box), _step(box.parent)]
            if not (others and others[-1] == at - 1):  # or else it is a second line of one byline
                others.append(at)
    tried = sorted([each for each in alike.values() if len(each) > 1], key=len, reverse=True)[:_MOST_TRIED]
    return [_read(page, chances, each, _extents(page, each)) for each in tried]


def _merit(page: Outline, chances: Sequence[float], posts: list[Post]) -> float:
    """The same posts can be found by several dates. That of the posting is the one with a time, or marked up as one."""
    dates = [page.blocks[post.byline[-1]] for post in posts]
    exact = sum([bool(block.flags & DATED) or bool(_TIME.search(block.text)) for block in dates])
    weight = sum([_weight(page, chances, at) for post in posts for at in post.body])
    return weight * math.pow(len(posts) + 4 * exact, 0.2)


def _may_start_a_post(page: Outline, at: int) -> bool:
    block = page.blocks[at]
    labels = page.blocks[at - (block.box.tag == "dd") : at + 1]
    is_other_date = page.is_dated[at] and any(cues.NO_POSTING_DATE.match(label.text) for label in labels)
    return not (block.flags & (NAV | DIALOG) or is_other_date)


def _extents(page: Outline, marks: list[int]) -> list[range]:
    """A post is the largest element with only one of the marks, and what follows that up to the next post.

    What follows is its body where posts have no element of their own, or where that also holds the replies.
    """
    starts, ends = [], []
    for before, at, after in zip([-1, *marks], marks, [*marks[1:], len(page.blocks)], strict=False):
        start, group = at, page.group_of_block[at]
        while before < group.start and group.end <= after:
            start, group = group.start, page.groups[group.parent]
        starts.append(start)
        ends.append(group.end)
    return list(map(range, starts, map(min, ends, [*starts[1:], len(page.blocks)])))


def _read(page: Outline, chances: Sequence[float], marks: list[int], extents: list[range]) -> list[Post]:
    """Return the posts that have a body, or none if these are no posts."""
    lines = [_lines(page, mark, extent) for mark, extent in zip(marks, extents, strict=True)]
    texts = Counter([text for own in lines for text in {page.blocks[line.at].text for line in own}])
    fixed = {text for text, count in texts.items() if count > 2 and 2 * count > len(marks)}
    author = _author_slot(page, lines)
    bylines = [_byline(page, mark, own, author) for mark, own in zip(marks, lines, strict=True)]
    weights: dict[int, float] = defaultdict(float)
    users: dict[int, set[int]] = defaultdict(set)
    for mark, own, byline in zip(marks, lines, bylines, strict=True):
        for at, _, holders in own:
            if at not in byline and page.blocks[at].text not in fixed and (weight := _weight(page, chances, at)):
                weights[holders[0]] += weight
                users[holders[0]].add(mark)
    if not weights:
        return []
    slot = max(weights, key=lambda slot: weights[slot] * len(users[slot]))
    posts = [
        Post(extent, byline, body)
        for extent, own, byline in zip(extents, lines, bylines, strict=True)
        if (body := [line.at for line in own if line.at not in byline and _is_body(page, line, slot, fixed)])
    ]
    return [] if len(marks) > 1 and _are_teasers(page, posts) else posts


def _lines(page: Outline, mark: int, extent: range) -> list[_Line]:
    """The slot of a box around the mark is how far up it is. That of any other is a hash of the way down from those."""
    slots: dict[Box | None, tuple[int, tuple[int, ...]]] = {None: (0, (0,))}
    box: Box | None = page.blocks[mark].box
    while box is not None:
        slots[box], box = (len(slots), (len(slots),)), box.parent
    lines = []
    for at in extent:
        box, way = page.blocks[at].box, []
        while box not in slots:
            assert box is not None
            way.append(box)
            box = box.parent
        slot, holders = slots[box]
        for box in reversed(way):
            slot = hash((slot, _step(box))) | _ASIDE_OF_THE_MARK
            if box.tag not in _TEXT_TAGS or (len(holders) == 1 and box.attributes.get("class")):
                holders = (slot, *holders[-_MOST_HOLDERS:])
            slots[box] = slot, holders
        lines.append(_Line(at, slot, holders))
    return lines


def _is_body(page: Outline, line: _Line, slot: int, fixed: set[str]) -> bool:
    block = page.blocks[line.at]
    if block.flags & CONTROL:
        return False
    if slot & _ASIDE_OF_THE_MARK:
        return slot in line.holders
    # The text stands in the same element as the date, and so may the post's buttons.
    return slot == line.holders[0] and block.text not in fixed and 2 * block.link_length < len(block.text)


def _weight(page: Outline, chances: Sequence[float], at: int) -> float:
    """How much the block looks like something that a person wrote."""
    block = page.blocks[at]
    if block.flags & CONTROL or 2 * block.link_length > len(block.text):
        return 0
    if (page.is_dated[at] or "\t" in block.text) and page.sizes[at] < _LONGEST_NAME:
        return 0  # a date, or a field and its value
    return (chances[at] + 0.05) * page.sizes[at]


def _author_slot(page: Outline, lines: list[list[_Line]]) -> int | None:
    """The author is the first short line that most posts have, unless another is marked up as a person's name."""
    votes: dict[int, float] = defaultdict(float)
    for own in lines:
        names = [line for line in own if not page.is_dated[line.at] and _may_be_a_name(page.blocks[line.at].text)]
        if line := next((line for line in names if _is_author(page.blocks[line.at])), None):
            votes[line.slot] += 1
        elif names and names[0].at <= own[0].at + 1 and len(own) > 2 and names[0] is not own[-1]:
            votes[names[0].slot] += 0.6
    slot = max(votes, key=votes.__getitem__, default=None)
    return slot if slot is not None and votes[slot] > 0.4 * len(lines) else None


def _byline(page: Outline, mark: int, lines: list[_Line], author_slot: int | None) -> list[int]:
    byline = [mark]
    for first, second in ((mark - 1, mark), (mark, mark + 1)):  # the day and the time may each have a line
        are_dates = lines[0].at <= first and second <= lines[-1].at and page.is_dated[first] and page.is_dated[second]
        if are_dates and page.sizes[first] < _LONGEST_NAME and page.sizes[second] < _LONGEST_TIME:
            byline = [first, second]
    names = [at for at, slot, _ in lines if slot == author_slot and at not in byline]
    names = [at for at in names if _may_be_a_name(page.blocks[at].text)]
    author = max(names, key=lambda at: _is_author(page.blocks[at]), default=None)
    return byline if author is None or page.blocks[author].text in page.blocks[mark].text else [author, *byline]


def _may_be_a_name(text: str) -> bool:
    return 1 < len(text) <= _LONGEST_NAME and text.count(" ") < 5 and not _COUNTER.fullmatch(text)


def _is_author(block: Block) -> bool:
    if len(block.text) > _LONGEST_NAME:
        return False
    for link, _ in block.links[:1]:
        attributes = link.attributes
        words = words_of_element("a", element_name(attributes))
        if not cues.AUTHOR_NAMES.isdisjoint(words) or cues.PROFILE_LINK.search(attributes.get("href") or ""):
            return True
    return is_named(block.box, cues.AUTHOR_NAMES) or bool(cues.AUTHOR_LABEL.match(block.text))


def _are_teasers(page: Outline, posts: list[Post]) -> bool:
    """The entries of a list have dates too, but each has a headline of its own, which links to another page."""
    headlines = set()
    for post in posts:
        for at in range(post.extent.start, post.body[0] + 1):
            block = page.blocks[at]
            for link, text in block.links if at < post.body[0] or block.flags & HEADING else ():
                is_long = len(text.encode()) >= _SHORTEST_HEADLINE and not cues.has_a_date(text)
                if is_long and "#" not in (link.attributes.get("href") or ""):
                    headlines.add(text)
    return len(headlines) > 1 and 2 * len(headlines) > len(posts)


def _step(box: Box) -> str:
    """Return what like elements of all posts share: the tag, and the first class or else the id, without numbers."""
    return _step_of(box.tag, box.attributes.get("class") or box.attributes.get("id") or "")


@lru_cache(maxsize=2000)
def _step_of(tag: str, name: str) -> str:
    return f"{tag}.{_VARYING.sub('', ''.join(name.split()[:1]))}"
