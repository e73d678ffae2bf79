"""Choosing a page's main list among all the elements that it repeats.

Elements are candidates together if they share a place, a class or a parent. A candidate scores by how many records
it has and how much each is like a record, and loses for standing where menus and "related" boxes do.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from itertools import islice
from statistics import mean, median
from typing import NamedTuple

from sitecrawler.extract.blocks import ASIDE, DIALOG, FOOTER, HEADER, HEADING_TAGS, MAIN, NAV
from sitecrawler.extract.fields import next_element
from sitecrawler.extract.rows.grid import is_banner
from sitecrawler.extract.rows.links import links_in
from sitecrawler.extract.rows.naming import RECORD_NAME
from sitecrawler.extract.rows.parts import Part
from sitecrawler.extract.text import fold

_BESIDE_NAME = re.compile("related|recommend|similar|recently|upsell|popular|menu|footer|comments", re.I)
# A layout's wrapper may have one of these too, so they count only on a small part of the page.
_MARGIN_NAME = re.compile(
    r"(?<![a-z])(?:nav|foot|(?:ads?|side|hot|tags)(?![a-z]))|navigation|sidebar|breadcrumb|paginat|pager|filter|facet"
    r"|modal|drawer|dropdown|cookie|social|trending|carousel|slider|swiper|slick|faq|accordion|testimonial",
    re.I,
)
_SIDE_HEADING = re.compile(
    r"related|similar|recommend|also (?:like|bought|viewed)|most (?:read|popular|viewed)|recently viewed|trending"
    r"|popular|frequently asked|相关|推荐|热门|猜你|友情链接",
    re.I,
)
_NO_RECORD = frozenset("td th thead b i em strong small label button option img code pre body main nav".split())
_MOST_COMPARED = 40  # records of a candidate
_LONGEST_TAIL = 3
_LEAST_SCORE, _LEAST_LIKENESS = 7, 0.55


class Record(NamedTuple):
    """An element, with the siblings after it that belong to it, as a `dd` does to its `dt`."""

    head: Part
    tail: tuple[Part, ...] = ()

    def total(self, count: Callable[[Part], int]) -> int:
        return count(self.head) + sum(map(count, self.tail))


def main_list(body: Part, is_listed: Callable[[str], bool], data_rows: Container[int]) -> list[Record]:
    """Return the records of the main list, or none.

    `is_listed` says whether JSON-LD lists a link's address. `data_rows` has the `mem_id` of each row under headings.
    """
    scorer = _Scorer(body, is_listed, data_rows)
    placed = (best for parts in _candidates(body) if len(best := scorer.best_placed(parts)) > 1)
    candidates = (with_tails(parts) or [Record(part) for part in parts] for parts in placed)
    scores = [(score, records) for records in candidates if (score := scorer.score(records)) >= _LEAST_SCORE]
    if not scores:
        return []
    _, records = max(scores, key=lambda pair: pair[0] / (4 if _are_bare(pair[1]) else 1))
    if records[0].tail:
        return records
    parts = _whole([record.head for record in records])
    return [Record(part) for part in parts[is_header(parts[0], parts[1:]) :]]


def is_header(part: Part, rows: list[Part]) -> bool:
    """Whether an element names the columns of these rows, in a table that is not made of `tr` and `th`."""
    cells = part.wrapped()[-1].children
    if len(cells) < 2 or not rows or len(cells) != len(rows[0].wrapped()[-1].children) or part.images:
        return False
    if any(cell.length > 40 or re.search(r"\d", cell.node.text()) for cell in cells):
        return False
    names = f"{[each.names for each in part.wrapped()]} {cells[0].attributes.get('role')}"
    is_marked = "head" in names.lower() and "head" not in rows[0].names.lower()
    return is_marked or (not part.links and all(row.links for row in rows))


def _whole(parts: list[Part]) -> list[Part]:
    """Widen each element to its whole record. Of nested wrappers, take the one with a class such as `card`."""
    while len(parents := {part.parent: None for part in parts if part.parent}) == len(parts):
        if len({parent.tag for parent in parents}) > 1 or any(parent.tag == "tbody" for parent in parents):
            break
        if _likeness([Record(parent) for parent in parents]) < _LEAST_LIKENESS:
            break
        parts = list(parents)
    for inner in zip(*(part.wrapped() for part in parts), strict=False):
        if RECORD_NAME.search(inner[0].names) or inner[0].tag == "article":
            return list(inner) if len({(part.tag, *part.classes[:1]) for part in inner}) == 1 else parts
    return parts


def _candidates(body: Part) -> Iterator[list[Part]]:
    """Yield each set of like elements once, the outer ones first."""
    groups: dict[tuple[object, ...], list[Part]] = defaultdict(list)
    for part in body.walk():
        if (parent := part.parent) is None or not (part.length or part.images):
            continue
        if part.tag in _NO_RECORD and not (part.tag == "td" and part.images and part.length):
            continue
        groups[part.tag, part.box.place].append(part)
        groups[part.tag, parent].append(part)
        for name in part.classes[:4]:
            groups[part.tag, name, parent].append(part)
            if part.texts > 1:
                groups[part.tag, name, part.box.flags & (NAV | ASIDE | FOOTER)].append(part)
    for parts in dict.fromkeys(tuple(group) for group in groups.values() if len(group) > 1):
        outer = set() if len({part.box.place for part in parts}) == 1 else set(parts)
        if not (outer and any(ancestor in outer for part in parts for ancestor in part.ancestors())):
            yield list(parts)


def with_tails(parts: list[Part]) -> list[Record]:
    """Return the elements with their tails, or none unless each is followed by a few other elements."""
    if len(parts) < 2 or parts[0].tag not in ("dt", "tr", "a", *HEADING_TAGS) or parts[1].parent is not parts[0].parent:
        return []
    heads = {part.node.mem_id for part in parts}
    siblings = {child.node.mem_id: child for each in {part.parent for part in parts} if each for child in each.children}
    tails = []
    for part in parts:
        tail: list[Part] = []
        node = next_element(part.node)
        while node is not None and node.mem_id in siblings and node.mem_id not in heads and len(tail) <= _LONGEST_TAIL:
            tail.append(siblings[node.mem_id])
            node = next_element(node)
        tails.append(tail)
    size = int(median(map(len, tails)))
    if not (0 < size <= _LONGEST_TAIL and all(tails)):
        return []
    return [Record(part, tuple(tail[:size])) for part, tail in zip(parts, tails, strict=True)]


class _Scorer:
    def __init__(self, body: Part, is_listed: Callable[[str], bool], data_rows: Container[int]) -> None:
        self._is_listed, self._data_rows = is_listed, data_rows
        titles = [part for part in body.walk() if part.tag == "h1" and part.length]
        self._around_title = {ancestor for title in titles[:1] for ancestor in title.ancestors()}
        self._length = 1 + sum(
            len(part.own_text.encode()) for part in body.walk() if not part.box.flags & (NAV | FOOTER)
        )
        self._weights: dict[Part, float] = {}
        self._weigh(body)

    def best_placed(self, parts: list[Part]) -> list[Part]:
        """Leave out those that stand in a worse place than the others, as the same cards do in a "related" box."""
        best = max(map(self._weights.__getitem__, parts))
        return [part for part in parts if self._weights[part] > best / 2]

    def score(self, records: list[Record]) -> float:
        sample = records[max(len(records) - _MOST_COMPARED, 0) // 2 :][:_MOST_COMPARED]
        links = [list(links_in(record.head.node)) for record in sample]
        sharing = Counter(href for each in links for href in each)
        own = [[href for href in each if sharing[href] == 1 or 2 * sharing[href] < len(sample)] for each in links]
        worth = mean(
            self._worth(record, hrefs) * self._weights[record.head] for record, hrefs in zip(sample, own, strict=True)
        )
        is_listed = sum(any(map(self._is_listed, hrefs)) for hrefs in own) > 0.7 * len(sample)
        if _are_bare(sample):  # they are a menu, unless they are much of the page
            share = sum(record.head.length for record in records) / self._length
            worth *= min(2.5 * share, 1) ** 2
        likeness = _likeness(sample)
        likeness *= likeness**0.5 if likeness > _LEAST_LIKENESS else 0.1  # unlike elements are a page's sections
        return float(worth * (len(records) - 1) ** 0.8 * likeness * (2 if is_listed else 1))

    def _worth(self, record: Record, own_links: list[str]) -> float:
        """How much one element is like a record: some text in a few parts, a picture, a title, a page of its own."""
        length, texts = record.total(lambda part: part.length), record.total(lambda part: part.texts)
        headings, head = record.total(lambda part: part.headings), record.head
        worth: float = min(length or 5, 250) ** 0.5 * (1 + 0.3 * min(max(texts - 1, 0), 5))
        if head.tag == "tr" and is_banner(head.node):
            return 0
        if head.node.mem_id in self._data_rows:
            return 2.5 * worth
        worth *= (1.5 if record.total(lambda part: part.images) else 1) * (1.4 if headings else 1)
        starts_with_a_link = head.links and not (head.own_text and fold(head.node.text()).startswith(head.own_text[:5]))
        if head.tag == "p" and not (starts_with_a_link or head.images):
            worth *= 0.03  # it is a piece of an article
        elif head.tag in HEADING_TAGS and not own_links:
            worth *= 0.1  # it heads a section
        if head.listed > 0.7 * length and (head.links > 2 or head.tag == "ul"):
            worth *= 0.15  # it is a group of the list's items
        elif headings > 3 or len(own_links) > 12 or length > 5000:
            worth *= 0.4  # it is rather a section with a list of its own
        return worth if own_links else worth * 0.4

    def _weigh(self, body: Part) -> None:
        """Give each element a weight for where it stands. Its own names do not count: a card may be a `slide`."""
        self._weights[body] = 1
        for part in body.walk():
            weight, is_beside = self._weights[part], part not in self._around_title and part is not body
            is_small = part.length < 0.6 * body.length
            own_flags = part.box.flags & ~(part.parent.box.flags if part.parent else 0)
            if own_flags & (NAV | FOOTER | DIALOG) or (own_flags & (ASIDE | HEADER) and is_beside):
                weight = min(weight, 0.05)
            elif is_beside and (_BESIDE_NAME.search(part.names) or (is_small and _MARGIN_NAME.search(part.names))):
                weight = min(weight, 0.25)
            elif own_flags & MAIN:
                weight *= 1.5
            is_under_side_heading = False
            for child in part.children:
                if child.headings == 1 and child.texts <= 2 and child.length < 60 and child not in self._around_title:
                    is_under_side_heading = child.tag != "h1" and bool(_SIDE_HEADING.search(child.node.text()))
                self._weights[child] = min(weight, 0.25) if is_under_side_heading else weight


def _are_bare(records: list[Record]) -> bool:
    """Whether they are only names, with no other text and no picture."""
    return mean(record.total(lambda part: part.texts + part.images) for record in records[:_MOST_COMPARED]) < 1.5


def _likeness(records: list[Record]) -> float:
    """The share of a record's structure that most of the others have too, from 0 to 1."""
    shapes = [_shape(record.head) for record in records]
    counts = Counter(path for shape in shapes for path in shape)
    usual = {path for path, count in counts.items() if count > len(records) / 2}
    return mean(len(shape & usual) / len(shape | usual) for shape in shapes)


def _shape(record: Part) -> set[tuple[str, ...]]:
    """The tags of its first elements, each with its parent's tag and its first class."""
    inner = islice(record.walk(), 1, 80)
    return {(), *((part.parent.tag if part.parent else "", part.tag, *part.classes[:1]) for part in inner)}
