"""Lining up the records of a list, to find the places in them that hold a value."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from statistics import mean

from sitecrawler.extract.blocks import HEADING_TAGS
from sitecrawler.extract.rows.naming import PRICE, name_in_class
from sitecrawler.extract.rows.parts import INLINE_TAGS, Part
from sitecrawler.extract.rows.values import is_relative_date, own_text_of, stars_of
from sitecrawler.extract.text import fold

_MOST_POSITIONS = 8


@dataclass(eq=False)
class Slot:
    """The elements that stand at the same place in each record, and so may make a column. `parts` has them by row."""

    step: tuple[object, ...]  # their tag, their class, and their position among those with both
    sibling: int  # 0 within a record's head, 1 within the element after it, and so on
    parts: dict[int, list[Part]] = field(default_factory=lambda: defaultdict(list))
    reads: str = ""  # the pseudo-element that gives its value

    @property
    def all(self) -> list[Part]:
        return [part for parts in self.parts.values() for part in parts]


class SlotFinder:
    """`labelled` has the `mem_id` of each label and of its value's nodes, and `links` that of each row's main link."""

    def __init__(self, labelled: Container[int], links: Container[int]) -> None:
        self._labelled, self._links = labelled, links

    def find(self, root: Slot) -> list[Slot]:
        """Return the slots that each give one value. Like elements that records nest differently share a slot."""
        merged: list[Slot] = []
        for slot in self._leaves(root):
            is_descriptive = bool(slot.step) and (slot.step[1] or slot.step[0] in ("img", "time", *HEADING_TAGS))
            alike = (other for other in merged if (other.step[:2], other.reads) == (slot.step[:2], slot.reads))
            other = next((each for each in alike if each.parts.keys().isdisjoint(slot.parts)), None)
            if is_descriptive and other:
                other.parts = {**other.parts, **slot.parts}
            else:
                merged.append(slot)
        return merged

    def _leaves(self, slot: Slot) -> Iterator[Slot]:
        parts = slot.all
        slot.reads = _pseudo_element(parts)
        if slot.reads:
            yield slot
            return
        own = [self._own_text(part) for part in parts]
        # The same few words beside other elements, such as "by", are the template's.
        is_varied = len(set(filter(None, own))) > max(1, len(parts) // 8)
        has_own = is_varied or any(text and part.texts == 1 for text, part in zip(own, parts, strict=True))
        is_whole = self._is_whole(slot, own if has_own else [])
        if is_whole or has_own:
            yield slot if is_whole else Slot(slot.step, slot.sibling, slot.parts, "::own-text")
        for child in self._children(slot):
            yield from (leaf for leaf in self._leaves(child) if not is_whole or leaf.reads == "::attr(src)")

    def _is_whole(self, slot: Slot, own: list[str]) -> bool:
        """Whether the elements' text is one value, though it may lie in several elements."""
        parts = [part for part in slot.all if part.length]
        nodes = (node for part in parts for node in part.node.traverse(include_text=True))
        if not parts or any(node.mem_id in self._labelled for node in nodes):
            return False
        if parts[0].tag in HEADING_TAGS and mean(part.texts for part in parts) < 1.5:
            return True
        prices = [len(PRICE.findall(part.node.text(strip=True))) if part.length < 25 else 0 for part in parts]
        if slot.step and prices.count(1) > len(parts) / 2 and "price" in parts[0].names.lower():
            return True
        if mean(map(self._holds_title, parts)) > 0.5:
            return False
        if 2 * sum(map(bool, own)) < len(parts):
            return bool(slot.step) and _are_paragraphs(parts)
        is_mostly_own = 2 * len("".join(own).encode()) > sum(part.length for part in parts)
        inner = [child for part in parts for child in part.children if child.length]
        has_named_parts = sum(any(map(name_in_class, child.classes)) for child in inner) > len(parts) / 2
        return not has_named_parts and (is_mostly_own or all(child.tag in INLINE_TAGS for child in inner))

    def _holds_title(self, part: Part) -> bool:
        inside = (inner for inner in part.walk() if inner is not part)
        titles = (inner for inner in inside if inner.node.mem_id in self._links or inner.tag in HEADING_TAGS)
        return any(title.length > min(15, part.length / 4) for title in titles)

    def _own_text(self, part: Part) -> str:
        """Return its own text, without labels and their values."""
        if not (part.own_text and self._labelled):
            return part.own_text
        nodes = (node for node in part.node.iter(include_text=True) if node.mem_id not in self._labelled)
        return own_text_of([fold(node.text_content or "") for node in nodes])

    def _children(self, slot: Slot) -> list[Slot]:
        """Sort the children by tag and class. Like ones are told apart by position if their number is fixed."""
        parents = [(index, part) for index, parts in slot.parts.items() for part in parts]
        spread = Counter(name for _, part in parents for name in {n for child in part.children for n in child.classes})
        uses = Counter(name for _, part in parents for child in part.children for name in child.classes)
        found: dict[tuple[str, str], dict[Part, list[Part]]] = defaultdict(lambda: defaultdict(list))
        for _, parent in parents:
            for child in parent.children:
                if child.node.mem_id not in self._labelled and child.tag not in ("button", "input", "label"):
                    names = [name for name in child.classes if spread[name] > 1 or name_in_class(name)]
                    name = min(names, key=lambda name: (-spread[name], uses[name]), default="")
                    found[child.tag, child.attributes.get("itemprop") or name][parent].append(child)
        slots: dict[tuple[object, ...], Slot] = {}
        for (tag, name), by_parent in found.items():
            sizes = Counter(map(len, by_parent.values()))
            is_fixed = max(sizes) <= _MOST_POSITIONS and max(sizes.values()) >= 0.8 * len(by_parent)
            is_list = any(
                name_in_class(each) in ("tags", "author", "category") for each in (name, *parents[0][1].classes)
            )
            by_position = (is_fixed and not (is_list and tag in ("a", "li"))) or (not name and tag in ("div", "td"))
            for index, parent in parents:
                for position, child in enumerate(by_parent.get(parent, ())):
                    key = (tag, name, position if by_position else 0)
                    slots.setdefault(key, Slot(key, slot.sibling)).parts[index].append(child)
        order = {child: position for _, parent in parents for position, child in enumerate(parent.children)}
        return sorted(slots.values(), key=lambda each: mean(order[part] for part in each.all))


def _are_paragraphs(parts: list[Part]) -> bool:
    """Whether the elements each hold a text, as posts do, which may have more paragraphs in one than in another."""
    inner = [[child for child in part.children if child.length] for part in parts]
    if not all(each and each[0].tag in ("p", "blockquote") and not each[0].classes for each in inner):
        return False
    has_fields = any(name_in_class(name) for each in inner for child in each for name in child.classes)
    return not has_fields and all(mean(each[end].length for each in inner) > 50 for end in (0, -1))


def _pseudo_element(parts: list[Part]) -> str:
    """Return the pseudo-element that gives these elements' values, or "" if their text does."""
    if parts[0].tag == "img":
        return "::attr(src)"
    if all(part.tag == "time" and re.match(r"\d{4}-", part.attributes.get("datetime") or "") for part in parts):
        return "::attr(datetime)"
    if all(part.attributes.get("itemprop") and part.attributes.get("content") for part in parts):
        return "::attr(content)"
    if any(part.length for part in parts):
        is_relative = any(part.texts == 1 and is_relative_date(part.node.text().strip()) for part in parts)
        return "::date" if is_relative and re.search(r"\d[-/.]\d", parts[0].attributes.get("title") or "") else ""
    is_rating = re.search(r"rating|star(?![a-z]{2})", parts[0].names, re.I)
    return "::stars" if is_rating and any(stars_of(part.node) for part in parts) else ""
