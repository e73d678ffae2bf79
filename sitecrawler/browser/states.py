"""Merging the states that a page goes through as it is pressed and scrolled into one page, which has each row once.

A state is a tree from `states.js`. What a new state has lost is kept, and what it adds goes behind that. An element is
only merged with its earlier self if it is plainly a container, so a row is never mixed with another.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any
from weakref import WeakValueDictionary

_FEWEST_ROWS = 3
_LONGEST_COUNTER = 100  # characters
_INLINE = ("#text", "td.", "th.", "b.", "i.", "em.", "strong.", "span.", "font.")  # these are parts of a row
_SAYING = ("#text", "a.", "img.")
_ROWS = ("li.", "tr.", "article.", "dd.", "dt.")
_NUMBER = re.compile(r"\d[\d,.]*|\s")


@dataclass(slots=True, eq=False, weakref_slot=True)
class Node:
    """An element or a text."""

    id: int  # the same for as long as it is the same node of the DOM
    kind: str  # its tag and its class, as in `li.item`
    key: int  # a hash of its text, links and pictures
    size: int  # their weight. It is 0 for what is hidden, for "Loading..." and for a pager
    grew: bool  # it has more than in the state before, and has lost next to nothing
    stayed: bool  # it is where it was in the state before
    start: str  # its HTML before its children
    end: str
    children: Sequence["Node"] = ()
    is_kept: bool = False  # the page no longer shows it
    length: int = field(init=False)  # of its HTML

    def __post_init__(self) -> None:
        self.length = len(self.start) + len(self.end) + sum(child.length for child in self.children)

    def html(self) -> str:
        parts: list[str] = []
        stack: list[Node | str] = [self]
        while stack:
            if isinstance(node := stack.pop(), str):
                parts.append(node)
            else:
                parts.append(node.start)
                stack += [node.end, *reversed(node.children)]
        return "".join(parts)


class Gain(IntEnum):
    """How much new content looks like another page of a list."""

    NONE = 0
    ANY = 1
    ROWS = 2  # it is a list, or takes the place of something like it
    MORE_ROWS = 3  # it is further rows of a list that the page had


@dataclass
class Change:
    """What one state would do to the page."""

    body: Node
    by_scrolling: bool
    places: dict[str, Gain] = field(default_factory=dict)  # by the kinds of the elements that lead there
    lost: int = 0  # rows that the state before had shown
    digest: int = 0  # of the new content

    def gain(self, noise: Container[str] = ()) -> Gain:
        return max((gain for place, gain in self.places.items() if place not in noise), default=Gain.NONE)


class States:
    """`body` is the page so far. It changes only when the caller takes that of a `Change`."""

    def __init__(self, rows: Iterable[Sequence[Any]]) -> None:
        self._nodes: WeakValueDictionary[int, Node] = WeakValueDictionary()
        self.body = self.first = self.shown = self._read(rows)

    def add(self, rows: Sequence[Sequence[Any]], *, by_scrolling: bool = False) -> Change:
        """Take in the nodes that have changed since the last state."""
        if rows:
            self.shown = self._read(rows)
        change = Change(self.body, by_scrolling)
        change.body = _merge(self.body, self.shown, "", change)
        return change

    def _read(self, rows: Iterable[Sequence[Any]]) -> Node:
        nodes = []  # keeps each alive until its parent has it
        for *fields, children in rows:
            nodes.append(node := Node(*fields, children=[self._nodes[child] for child in children]))  # type: ignore[misc]
            self._nodes[node.id] = node
        return nodes[-1]


def _merge(old: Node, new: Node, place: str, change: Change) -> Node:
    earlier = _earlier_selves(old, new, change.by_scrolling)
    matched = set(earlier.values())
    lost = {at: child for at, child in enumerate(old.children) if child.size and at not in matched}
    last_lost = {child.kind: at for at, child in lost.items()}
    counts = Counter(child.kind for child in old.children if child.size)
    lost_rows = {at for at, child in lost.items() if counts[child.kind] > 1}
    # Each slot has an old child, or what stands for it, and then the new ones that follow it.
    slots: list[list[Node]] = [[]]
    slots += [[_kept(child)] if at in lost else [] for at, child in enumerate(old.children)]
    change.lost += sum(not lost[at].is_kept for at in lost_rows)
    at = -1
    for child in new.children:
        if child in earlier:
            was = old.children[at := earlier[child]]
            if was.key == child.key:
                child = was if was.size > child.size else child
            elif not _only_counts_on(was, child):
                child = _merge(was, child, f"{place}/{child.kind}", change)
            slots[at + 1].insert(0, child)
            continue
        if child.size:
            at = max(at, last_lost.get(child.kind, -1))
            while child.kind in last_lost and at + 1 in lost_rows:  # the other parts of that row
                at += 1
            if counts[child.kind] > 1 or (counts[child.kind] and _holds_rows(child)):
                gain = Gain.MORE_ROWS
            else:
                gain = Gain.ROWS if child.kind in last_lost or _holds_rows(child) else Gain.ANY
            change.places[place] = max(gain, change.places.get(place, gain))
            change.digest += child.key
        slots[at + 1].append(child)
    children = [child for slot in slots for child in slot]
    return replace(new, children=children, size=max(new.size, sum(child.size for child in children)))


def _earlier_selves(old: Node, new: Node, by_scrolling: bool) -> dict[Node, int]:
    """Return for each of the new children that continues an old one where that stands."""
    by_key: defaultdict[int, deque[int]] = defaultdict(deque)
    for at, child in enumerate(old.children):
        if child.size:
            by_key[child.key].append(at)
    counts, earlier, fresh = Counter(child.kind for child in new.children), {}, list[Node]()
    row_began: Node | None = None
    for child in new.children:
        # Where a row is several siblings, as `dt` and `dd` are, its later parts may well repeat another row's.
        is_part = row_began and row_began.kind != child.kind and counts[row_began.kind] > 1 and counts[child.kind] > 1
        if by_key.get(child.key) and not (is_part and old.children[by_key[child.key][0]].id != child.id):
            earlier[child], row_began = by_key[child.key].popleft(), None
        elif child.size:
            fresh.append(child)
            row_began = row_began if is_part else child
    lost = {old.children[at]: at for places in by_key.values() for at in places}
    by_id = {child.id: child for child in lost if not child.is_kept}
    for child in fresh:
        was = by_id.get(child.id)
        if was and (child.grew or (child.stayed and by_scrolling)):
            earlier[child] = lost.pop(was)
    for kind in {child.kind for child in fresh}:
        olds = [child for child in lost if child.kind == kind]
        news = [child for child in fresh if child.kind == kind and child not in earlier]
        earlier |= {now: lost[was] for was, now in _parts_of_a_layout(olds, news)}
    return earlier


def _parts_of_a_layout(olds: list[Node], news: list[Node]) -> Iterator[tuple[Node, Node]]:
    """Pair changed siblings of one kind, unless they are rows. Rows are many and of a like size, while a layout has
    few parts, of which one holds the list and the others at most count its pages.
    """
    if not (0 < len(olds) <= _FEWEST_ROWS and 0 < len(news) <= _FEWEST_ROWS) or any(old.is_kept for old in olds):
        return
    was, now = (max(nodes, key=lambda node: node.size) for nodes in (olds, news))
    is_dominant = all(node.size >= 0.7 * sum(each.size for each in nodes) for node, nodes in ((was, olds), (now, news)))
    if is_dominant and (_holds_rows(was) or _holds_rows(now)):
        yield was, now
        olds, news = [old for old in olds if old is not was], [new for new in news if new is not now]
    elif len(olds) > 1 or len(news) > 1 or was.kind.startswith(_ROWS):
        return
    yield from (pair for pair in zip(olds, news, strict=False) if _only_counts_on(*pair))


def _content_of(node: Node) -> Iterator[Node]:
    """Yield the node and all below it that have content."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += [child for child in node.children if child.size]


def _holds_rows(node: Node, fewest: int = _FEWEST_ROWS) -> bool:
    for parent in _content_of(node):
        counts = Counter(child.kind for child in parent.children if child.size and not child.kind.startswith(_INLINE))
        if any(count >= (2 if kind.startswith(_ROWS) else fewest) for kind, count in counts.items()):
            return True
    return False


def _only_counts_on(*nodes: Node) -> bool:
    """Whether these are one line such as "Showing 11 to 20 of 57", in which only the numbers have changed."""
    if any(node.size > _LONGEST_COUNTER or _holds_rows(node, 2) for node in nodes):
        return False
    wordings = {
        "".join(
            _NUMBER.sub("", part.start) if part.kind == "#text" else str(part.key)
            for part in _content_of(node)
            if part.kind.startswith(_SAYING)
        )
        for node in nodes
    }
    return len(wordings) == 1


def _kept(node: Node) -> Node:
    """Return a node that the page has lost as one piece of HTML, which takes far less memory."""
    if node.is_kept:
        return node
    return replace(node, start=node.html(), end=" " * (node.kind == "#text"), children=(), is_kept=True)
