"""The columns of a list of records, each as a name and a selector."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse, islice, takewhile
from statistics import mean
from typing import NamedTuple

from sitecrawler.extract.blocks import HEADING_TAGS
from sitecrawler.extract.fields import FieldReader
from sitecrawler.extract.images import is_placeholder
from sitecrawler.extract.rows.choice import Record, is_header
from sitecrawler.extract.rows.css import Fitted, selector_of_parts
from sitecrawler.extract.rows.grid import name_key, tidy_name
from sitecrawler.extract.rows.links import links_in, main_links
from sitecrawler.extract.rows.naming import names_for
from sitecrawler.extract.rows.parts import Part
from sitecrawler.extract.rows.slots import Slot, SlotFinder
from sitecrawler.extract.selectors import Css, as_css
from sitecrawler.urls.actions import is_action

_UNSEEN = re.compile(
    r"sr-(?:only|text)|offscreen|visually-?hidden|screen-?reader|assistive|material-icons|tooltip", re.I
)
_CONTROL = re.compile(r"btn|button|toggle|dropdown|wishlist|quick-?(?:view|add|shop)", re.I)
_COMMAND = re.compile(
    r"\W*(?:(?:add|buy|choose|clear|compare|continue|delete|edit|hide|learn|more|quick|rate|read|reply|save|see|select"
    r"|share|shop|show|view)\b(?!.*\d)|查看|阅读全文|详情|更多|购买|加入|收藏)",
    re.I,
)
_TITLE_NAME = re.compile("title|headline|heading|name", re.I)
_LEAST_FIT = 0.7


class Row(NamedTuple):
    reader: FieldReader
    record: Record

    def values(self, selector: str) -> list[str]:
        return self.reader.values(self.record.head.node, selector)


class Column(NamedTuple):
    name: str  # empty if nothing tells what it is
    selector: str
    other_names: Sequence[str] = ()  # for when an earlier column has its name


class RecordColumns:
    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._roots = [(row.record.head, *row.record.tail) for row in rows]
        self._anchors = main_links([row.record.head.node for row in rows])
        self._hrefs = [anchor and (anchor.attrs.get("href") or "").strip() for anchor in self._anchors]
        self._outside = {root.parent for roots in self._roots for root in roots}
        self._labelled: set[int] = set()  # the nodes that are labels or their values

    def all(self) -> list[Column]:
        """Return the title, the link and the image, then the other parts in their order, the labelled ones last."""
        labelled, slots = [], []
        for sibling in range(max(map(len, self._roots))):
            root = Slot((), sibling, {i: [roots[sibling]] for i, roots in enumerate(self._roots) if roots[sibling:]})
            labelled += self._label_columns(root)
            slots += SlotFinder(self._labelled, {each.mem_id for each in self._anchors if each}).find(root)
        texts = [slot for slot in slots if slot.reads != "::attr(src)"]
        image = max((slot for slot in slots if slot not in texts), key=self._image_score, default=None)
        if image := image if image and self._image_score(image) else None:
            image.parts = {index: parts[:1] for index, parts in image.parts.items()}
        title = max(texts, key=self._title_score, default=None)
        columns = [Column("title", each.selector) for each in labelled if name_key(each.name) in ("title", "标题")][:1]
        if title and self._title_score(title) and not columns:
            texts.remove(title)
            columns.append(Column("title", self._single_selector(self._in_full(title))))
        elif image and not columns:
            columns.append(Column("title", self._single_selector(Slot((), image.sibling, image.parts, "::attr(alt)"))))
        columns += self.link() + ([Column("image", self._single_selector(image))] if image else [])
        return columns + [column for slot in texts if (column := self._column(slot))] + labelled

    def link(self) -> list[Column]:
        if 2 * sum(map(bool, self._anchors)) < len(self._rows):
            return []
        slot = Slot((), 0, reads="::attr(href)")
        for index, anchor in enumerate(self._anchors):
            slot.parts[index] = [p for p in self._roots[index][0].walk() if anchor and p.node.mem_id == anchor.mem_id]
        fitted = self._selector(slot) if slot.all else Fitted("", 0)
        return [Column("link", fitted.selector if fitted.fit == 1 and "nth" not in fitted.selector else "::link")]

    def _label_columns(self, root: Slot) -> list[Column]:
        """Return a column for each label that a fifth of the records have. A colon in a title makes no label."""
        labels = [self._rows[index].reader.labels(part.node) for index, (part,) in root.parts.items()]
        counts = Counter(name for each in labels for name in dict.fromkeys(map(tidy_name, each.names())))
        parts = {part.node.mem_id: part for top in root.all for part in top.walk()}
        columns = []
        for name, count in counts.items():
            if not re.match(r"[^\W\d]", name) or count < min(max(2, len(labels) / 5), len(labels)):
                continue
            found = [value for each in labels if (value := each.find(name))]
            holder = next((parts.get(parent.mem_id) for value in found if (parent := value.label.parent)), None)
            if holder is None or _UNSEEN.search(holder.names):
                continue
            if _COMMAND.match(name) and holder.tag != "dt" and ":" not in holder.own_text:
                continue
            around = self._chain(holder)[:3]
            is_title = (_TITLE_NAME.search(part.names) or (part.tag == "a" and part.texts < 3) for part in around)
            is_in_title = not found[0].nodes and any(is_title)
            is_in_title |= any(part.tag in ("button", *HEADING_TAGS) for part in around) or holder.tag == "a"
            values = [part for node in found[0].nodes if (part := parts.get(node.mem_id))]
            if is_in_title or any(part.headings or part.texts > 8 for part in values):
                continue
            has_colon = re.search("[:：]", around[:2][-1].node.text())
            if holder.tag in ("dt", "th") or has_colon or len({each.value for each in found}) > 1:
                columns.append(Column(name, f"{'+ ' * root.sibling}::label({name})"))
                self._labelled.update(node.mem_id for value in found for node in (value.label, *value.nodes))
        return columns

    def _chain(self, part: Part) -> list[Part]:
        """Return an element and its ancestors within its record."""
        return [part, *takewhile(lambda each: each not in self._outside, part.ancestors())]

    def _texts(self, slot: Slot) -> list[str]:
        """Return the values of the slot, for the rows that have one."""

        def text(index: int, part: Part) -> str:
            return " ".join(self._rows[index].reader.read_element(part.node, as_css(f"*{slot.reads}") or Css("")))

        values = (" ".join(text(index, part) for part in parts).strip() for index, parts in slot.parts.items())
        return list(filter(None, values))

    def _image_score(self, slot: Slot) -> float:
        """Score a slot as the records' picture. An icon, which all records share, gets 0, and a portrait little."""
        variety = len(set(filterfalse(is_placeholder, self._texts(slot))))
        names = " ".join(part.names for part in self._chain(slot.all[0])[:3])
        if variety < min(2, len(self._rows)) and not any(map(self._is_linked, slot.parts.items())):
            return 0
        return variety * (0.3 if re.search("avatar|icon|logo|badge|swatch", names, re.I) else 1)

    def _is_linked(self, row: tuple[int, list[Part]]) -> bool:
        """Whether a row's element has its main link inside it or around it."""
        href, part = self._hrefs[row[0]], row[1][0]
        is_inside = any((each.attributes.get("href") or "").strip() == href for each in self._chain(part))
        return bool(href) and (is_inside or href in links_in(part.node))

    def _title_score(self, slot: Slot) -> float:
        texts = self._texts(slot)
        if not texts or slot.reads not in ("", "::own-text") or (len(set(texts)) == 1 and len(texts) > 2):
            return 0
        signs = []
        for index, parts in slot.parts.items():
            chain = [part for part in self._chain(parts[0]) if part.texts <= parts[0].texts + 2]
            is_named = any(_TITLE_NAME.search(f"{part.names} {part.attributes.get('itemprop')}") for part in chain)
            is_heading = any(part.tag in HEADING_TAGS for part in chain)
            signs.append(1 + 3 * is_heading + 3 * self._is_linked((index, parts)) + 2 * is_named)
        letters = mean(len(re.sub(r"[\W\d]", "", text).encode()) for text in texts)
        fitness = min(letters + (max(signs) > 5), 15) / 15 * (1 if letters < 120 else 0.4)
        return float(mean(signs) * fitness**0.7 * (len(set(texts)) * len(texts)) ** 0.5)

    def _in_full(self, slot: Slot) -> Slot:
        """Return a slot that reads the attribute `title` if that has the titles whole, since a list may cut them."""
        full = Slot(slot.step, slot.sibling, reads="::attr(title)")
        for index, (part, *_) in slot.parts.items():
            titled = (each for each in (*part.walk(), *self._chain(part)) if each.attributes.get("title"))
            full.parts[index] = list(islice(titled, 1))
        texts, wholes = self._texts(slot), self._texts(full)

        def is_same(text: str, whole: str) -> bool:
            return text == whole or (text.endswith(("...", "…")) and whole.startswith(text.rstrip(" .…")))

        return full if len(texts) == len(wholes) and all(map(is_same, texts, wholes)) else slot

    def _column(self, slot: Slot) -> Column | None:
        """Return None for a button, and for words that the template puts in every record."""
        texts, chain = self._texts(slot), self._chain(slot.all[0])
        if not texts or any(_UNSEEN.search(part.names) for part in chain):
            return None
        names = ["rating"] if slot.reads == "::stars" else names_for(slot.all, chain, texts)
        is_constant, is_own_text = len(set(texts)) == 1 < len(self._rows), slot.reads == "::own-text"
        if len(texts) < 0.15 * len(self._rows) and (not names or len(texts[0]) > 40 or is_own_text):
            return None
        if len(set(texts)) <= 4 and 2 * sum(bool(_COMMAND.match(text)) for text in texts) > len(texts):
            return None
        if is_constant and chain[0].tag == "a" and (link := self._other_link(slot, texts[0])):
            return link
        is_control = any(_CONTROL.search(part.names) for part in chain[:2]) and len(set(texts)) <= 2
        is_label = is_own_text or texts[0].endswith((":", "："))
        if is_control or (is_constant and (is_label or not names_for(slot.all, chain, []))):
            return None
        selector, fit = self._selector(slot)
        is_by_chance = len(texts) == 1 < len(self._rows) and "nth" in selector
        if fit < _LEAST_FIT or is_by_chance:
            return None
        is_badge = (
            len(texts) < 0.7 * len(self._rows) and len(set(texts)) <= min(len(texts) / 2, 5) and len(texts[0]) < 30
        )
        names = names or ["badge"] * is_badge
        name, *other_names = list(filter(None, [self._heading_of(chain), *names])) or [""]
        return Column(name, selector, other_names)

    def _heading_of(self, chain: list[Part]) -> str:
        """Return the name of a cell's column, if the records are a table's rows with a header above them."""
        heads, line = [roots[0] for roots in self._roots], chain[-1].wrapped()[-1]
        cell = next((part for part in chain if part.parent is line), None) if chain[-1] in heads else None
        for part in (heads[0], heads[0].parent) if cell else ():
            before = part.parent.children[: part.parent.children.index(part)][-1:] if part and part.parent else []
            for header in (each for top in before for each in islice(top.walk(), 2) if is_header(each, heads)):
                headings = dict(zip(line.children, header.wrapped()[-1].children, strict=False))
                return tidy_name(headings[cell].node.text()) if cell in headings else ""
        return ""

    def _other_link(self, slot: Slot, text: str) -> Column | None:
        """A link with the same words in every record, such as "PDF", gives its address."""
        hrefs = {
            index: next(iter(links_in(parts[0].node)), "").partition("#")[0] for index, parts in slot.parts.items()
        }
        is_own = all(href != self._hrefs[index] and not is_action(f"http://a/{href}") for index, href in hrefs.items())
        fitted = self._selector(Slot(slot.step, slot.sibling, slot.parts, "::attr(href)"))
        is_useful = is_own and len(set(hrefs.values())) > 1 and fitted.fit >= _LEAST_FIT
        return Column(tidy_name(text[:30]), fitted.selector) if is_useful else None

    def _single_selector(self, slot: Slot) -> str:
        """Return a selector that gives one value in each row, as a title's must."""
        selector = self._selector(slot).selector
        has_several = any(len(row.values(selector)) > 1 for row in self._rows)
        return f"{selector.removesuffix(slot.reads)}:first{slot.reads}" if has_several else selector

    def _selector(self, slot: Slot) -> Fitted:
        roots = [roots[slot.sibling] for roots in self._roots if slot.sibling < len(roots)]
        selector, fit = selector_of_parts(slot.all, roots, reads_text=slot.reads in ("", "::own-text"))
        return Fitted("+ " * slot.sibling + selector + slot.reads, fit)
