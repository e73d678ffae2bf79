"""Applying a page's style sheets and `style` attributes to its text. In doubt, the text stays."""

import re
from collections.abc import Container, Iterator
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.nodes import outwards, sibling_elements
from sitecrawler.extract.preformatted import is_indented_code
from sitecrawler.extract.styles.cascade import Cascade, Ranked, names_of
from sitecrawler.extract.styles.reveals import Reveals, is_made_to_be_shown, may_be_switched
from sitecrawler.extract.styles.rules import Declared, Effect, Rule, Selector
from sitecrawler.extract.styles.sheets import MAY_TURN_ON, Sheet

# The effects that count in a `style` attribute. `hidden.py` judges `display`, and animations set the others there.
_OF_ATTRIBUTES = (Effect.OFF_SCREEN, Effect.FONT_SIZE, Effect.LINES)
_MAY_BE_OF_ATTRIBUTE = re.compile(r"-\d\d|font-size\s*:\s*0|white-space", re.I)
_INHERITED = (Effect.VISIBILITY, Effect.INDENT)
# The first two keep their lines in any case, and a break in the others is only where the source was wrapped.
_CODE_TAGS = ("pre", "textarea", "code", "kbd", "samp", "tt")
_NAMES = re.compile(rb"""=(?:(?<=class=)|(?<=id=))(?:"([^"]*)|'([^']*)|([^\s>]*))""", re.I)
_STYLE_ATTRIBUTE = re.compile(rb"=(?<=style=)", re.I)  # far quicker than a search of the tree
_FEW_RULES = 8  # trying each of these costs less than listing the page's names
_MOST_RULES = 200
_MOST_NEIGHBOURS = 100
_LONGEST_STYLE = 2000  # of an attribute; a longer one holds a picture
_Rank = tuple[Any, ...]  # a `Ranked`, or a shorter tuple to compare with one
_ATTRIBUTE_RANK: _Rank = (False, 1 << 40)  # only what is important beats a `style` attribute


class _Lasting(NamedTuple):
    """A rule that may hide text for good, or keep its lines."""

    ranked: Ranked
    needs: list[str]  # the classes and IDs that a page must have for it to match
    is_switched: bool  # a script may add or remove one of those


class PageStyles:
    def __init__(self, dom: Dom, base: str, encoding: str) -> None:
        self.hidden: dict[int, LexborNode] = {}  # by `mem_id`: the elements that nothing shows
        self.with_lines: set[int] = set()  # by `mem_id`: text nodes whose line breaks show, and elements of code
        self.cascade = cascade = Cascade(dom, base, encoding)
        self._dom = dom
        self._needs_sheets = False
        keep_lines: dict[int, tuple[LexborNode, _Rank]] = {}
        for element, effect, ranked in self._styled_elements():
            key, rank = element.mem_id, ranked or _ATTRIBUTE_RANK
            if effect is Effect.LINES:
                keep_lines[key] = element, max(rank, keep_lines[key][1] if key in keep_lines else ())
            elif key not in self.hidden and self._stays_hidden(element, effect, ranked):
                self.hidden[key] = element
            else:
                continue
            if ranked:
                cascade.use(ranked)
        for element, rank in keep_lines.values():
            if self._folds_lines(element, rank):
                continue
            if is_indented_code(element):
                self.with_lines.add(element.mem_id)
            else:
                self._keep_lines(element, keep_lines.keys())

    def used_sheets(self) -> dict[int, str]:
        """Return what must be stored of the linked sheets, which is nothing if the page reads the same without them."""
        return self.cascade.used_statements() if self._needs_sheets or self.hidden or self.with_lines else {}

    @cached_property
    def _reveals(self) -> Reveals:
        return Reveals(self._dom, has_all_sheets=self.cascade.is_complete)

    def _styled_elements(self) -> Iterator[tuple[LexborNode, Effect, Ranked | None]]:
        """Yield each element with an effect that is turned on for it, and the rule unless its attribute does that."""
        for ranked in self._rules():
            effect, is_inline = ranked.rule.effect, self.cascade.entries[ranked.sheet].key is None
            for element in self.cascade.matches(ranked.rule.selector.text).values():
                if effect is not Effect.LINES or "\n" in element.text():
                    self._needs_sheets |= is_inline
                    yield element, effect, ranked
        for element in self._dom.tree.css("[style]") if _STYLE_ATTRIBUTE.search(self._dom.tree.raw_html) else ():
            for effect in _turned_on_by((element.attrs.get("style") or "")[:_LONGEST_STYLE]):
                if element.tag not in _CODE_TAGS:
                    self._needs_sheets = True
                    yield element, effect, None

    def _rules(self) -> list[Ranked]:
        """Return the rules that are worth trying on this page. Each costs a search of all its elements."""
        entries = enumerate(self.cascade.entries)
        rules = [each for at, entry in entries if not entry.is_conditional for each in _lasting_rules(entry.sheet, at)]
        if any(each.is_switched for each in rules) and self._reveals.is_unpredictable:
            rules = [each for each in rules if not each.is_switched]
        if len(rules) > _FEW_RULES:
            values = set(_NAMES.findall(self._dom.tree.raw_html))
            present = set(b" ".join(map(b"".join, values)).decode(errors="replace").split())
            rules = [each for each in rules if present.issuperset(each.needs)]
        return [each.ranked for each in rules[:_MOST_RULES]]

    def _stays_hidden(self, element: LexborNode, effect: Effect, ranked: Ranked | None) -> bool:
        if self._reveals.keeps(element, effect, _words_of(ranked.rule.selector) if ranked else ""):
            return False
        if ranked and not ranked.rule.is_important and _undoes(element, effect):
            return False
        if self._may_be_undone(element, effect, ranked or _ATTRIBUTE_RANK):
            return False
        inside = islice(element.traverse(), 1, None) if effect in _INHERITED else ()
        return not any(
            _undoes(each, effect) or self._may_be_undone(each, effect, ()) for each in inside if each.is_element_node
        )

    def _may_be_undone(self, element: LexborNode, effect: Effect, rank: _Rank) -> bool:
        """Whether a rule of a higher rank shows the element in some state: in another window, or after a click."""
        for ranked, _ in self.cascade.undoing(effect, element):
            if ranked > rank and self._may_match(element, ranked.rule.selector):
                self.cascade.use(ranked)
                return True
        return False

    def _may_match(self, element: LexborNode, selector: Selector) -> bool:
        """`.open > ul` says nothing of the element but its tag, so something around it must have one of the names."""
        context = {name for name in selector.context if name[0] != "["}  # an attribute such as `open` comes and goes
        if selector.names or not context or not self._reveals.script_words.isdisjoint(name[1:] for name in context):
            return True
        around = (chain([each], sibling_elements(each, "prev")) for each in outwards(element))
        return any(not context.isdisjoint(names_of(each)) for row in around for each in islice(row, _MOST_NEIGHBOURS))

    def _keep_lines(self, root: LexborNode, own_rules: Container[int]) -> None:
        """Note the text that inherits from `root`. The elements in `own_rules` get a call of their own."""
        pending = [root]
        while pending:
            for node in pending.pop().iter(include_text=True):
                if node.is_text_node:
                    if "\n" in (node.text_content or ""):
                        self.with_lines.add(node.mem_id)
                elif node.is_element_node and node.mem_id not in own_rules and not self._folds_lines(node, ()):
                    pending.append(node)

    def _folds_lines(self, element: LexborNode, rank: _Rank) -> bool:
        """Whether `white-space: normal` or the like wins on the element, or it is a cell that shares its line."""
        if element.tag in ("td", "th") and element.parent and len(list(islice(element.parent.iter(), 2))) > 1:
            return True
        for ranked, is_conditional in self.cascade.undoing(Effect.LINES, element):
            selector = ranked.rule.selector
            is_certain = ranked > rank and selector.is_steady and not is_conditional
            if is_certain and element.mem_id in self.cascade.matches(selector.text):
                self.cascade.use(ranked)
                return True
        return rank <= _ATTRIBUTE_RANK and _undoes(element, Effect.LINES)


@lru_cache(maxsize=200)
def _lasting_rules(sheet: Sheet, index: int) -> list[_Lasting]:
    """`index` is that of the sheet among a page's."""
    return [
        _Lasting(
            Ranked.of(index, number, rule),
            [name[1:] for name in (*rule.selector.names, *rule.selector.context) if name[0] != "["],
            rule.effect is not Effect.LINES and may_be_switched(_words_of(rule.selector)),
        )
        for number, rule in sheet.turning_on
        if _is_lasting(sheet, number, rule)
    ]


def _is_lasting(sheet: Sheet, number: int, rule: Rule) -> bool:
    """Whether the rule may be of use, as far as it and its own sheet show."""
    selector = rule.selector
    if rule.effect is Effect.LINES:
        return selector.tag not in _CODE_TAGS
    if not (selector.names or selector.context) or is_made_to_be_shown(_words_of(selector)):
        return False
    if selector.tag in ("input", "img", "br", "hr", "svg", "iframe", "video", "audio"):
        return False  # it has no text
    rank, index = Ranked.of(0, number, rule), sheet.turning_off(rule.effect)
    return not any(
        other.selector.tag in ("", selector.tag) and Ranked.of(0, at, other) > rank
        for name in selector.names
        for at, other in index.get(name, ())
    )


def _words_of(selector: Selector) -> str:
    return " ".join([*selector.names, *selector.context])


def _declared_in(style: str) -> tuple[Declared, ...]:
    from sitecrawler.extract.styles.parsing import parse_style_attribute  # many sites never need tinycss2

    return parse_style_attribute(style)


@lru_cache(maxsize=2000)
def _turned_on_by(style: str) -> list[Effect]:
    declared = _declared_in(style) if _MAY_BE_OF_ATTRIBUTE.search(style) and MAY_TURN_ON.search(style) else ()
    return [each.effect for each in declared if each.is_on and each.effect in _OF_ATTRIBUTES]


def _undoes(element: LexborNode, effect: Effect) -> bool:
    """Whether the element's `style` attribute turns the effect off."""
    style = (element.attrs.get("style") or "")[:_LONGEST_STYLE]
    declared = _declared_in(style) if effect.mention.search(style) else ()
    return any(each.effect is effect and not each.is_on for each in declared)
