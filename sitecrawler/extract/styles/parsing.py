"""Parsing CSS statements into rules. It is imported on first use, since many sites never need tinycss2."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import tinycss2

from sitecrawler.extract.styles.rules import Declared, Effect, Rule, Selector, is_unconditional

_ZERO = re.compile(r"[0.]+(?:[a-z]+|%)?")
_FAR_BACK = re.compile(r"-(?:(?:999|[1-9]\d{3,})(?:\.\d+)?(?:px|pt|%)|(?:99|[1-9]\d{2,})r?em)")
_OPPOSITE_SIDES = {"left": "right", "right": "left", "top": "bottom"}
_KEEPS_LINES = ("pre", "pre-wrap", "pre-line", "break-spaces", "preserve", "preserve-breaks")
_STRUCTURAL = re.compile(r"root|(?:first|last|only|nth|nth-last)-(?:child|of-type)")
_PSEUDO_ELEMENTS = ("before", "after", "first-line", "first-letter")
_ID, _CLASS, _TAG = 1 << 20, 1 << 10, 1  # their weights in a specificity
_MOST_NESTED = 2000  # characters of the selectors that a nested rule is joined to


@lru_cache(maxsize=8000)
def parse_statement(statement: str) -> tuple[Rule, ...]:
    """Return a rule for each selector and each effect of a statement, with those that are nested in it."""
    try:
        return tuple(_rules_in(tinycss2.parse_rule_list(statement, True, True), [], is_conditional=False))
    except RecursionError:
        return ()


def parse_style_attribute(style: str) -> tuple[Declared, ...]:
    try:
        return tuple(_declared_in(tinycss2.parse_blocks_contents(style, True, True)))
    except RecursionError:
        return ()


def _rules_in(nodes: list[Any], selectors: list[str], *, is_conditional: bool) -> Iterator[Rule]:
    if declared := list(_declared_in(nodes)):
        for selector in filter(None, map(_parse_selector, selectors)):
            yield from (Rule(selector, *each, is_conditional) for each in declared)
    for node in nodes:
        if node.type in ("qualified-rule", "at-rule") and node.content:
            inner = tinycss2.parse_blocks_contents(node.content, True, True)
            if node.type == "qualified-rule":
                own = _split(node.prelude)
                if all(own) and not any(token.type in ("error", "{} block") for token in node.prelude):
                    yield from _rules_in(inner, _joined(selectors, own), is_conditional=is_conditional)
            else:
                is_plain = node.lower_at_keyword == "media" and is_unconditional(tinycss2.serialize(node.prelude))
                yield from _rules_in(inner, selectors, is_conditional=is_conditional or not is_plain)


def _split(prelude: list[Any]) -> list[str]:
    groups: list[list[Any]] = [[]]
    for token in prelude:
        if token == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    return [tinycss2.serialize(group).strip() for group in groups]


def _joined(outer: list[str], inner: list[str]) -> list[str]:
    """Return the selectors of a nested rule in full."""
    if not outer or sum(map(len, outer)) > _MOST_NESTED:
        return inner
    return [each.replace("&", parent) if "&" in each else f"{parent} {each}" for parent in outer for each in inner]


def _declared_in(nodes: list[Any]) -> Iterator[Declared]:
    declarations = sorted((node for node in nodes if node.type == "declaration"), key=lambda node: node.important)
    values = {node.lower_name: tinycss2.serialize(node.value).strip().lower() for node in declarations}
    text = "".join([f";{name}:{value}" for name, value in values.items()])
    for effect in Effect:
        if re.search(f";(?:{effect.defeat})", text):
            yield Declared(effect, is_on=False, is_important=True)
        elif own := [node for node in declarations if node.lower_name in effect.properties]:
            yield Declared(effect, _is_on(effect, values), own[-1].important)


def _is_on(effect: Effect, values: Mapping[str, str]) -> bool:
    def is_zero(*names: str) -> bool:
        return any(_ZERO.fullmatch(values.get(name, "")) for name in names)

    if effect is Effect.LINES:
        return values.get("white-space-collapse", values.get("white-space")) in _KEEPS_LINES
    # What moves is going to be shown, and what is clipped is there for screen readers.
    if any(name.startswith(("transition", "animation", "clip")) for name in values):
        return False
    match effect:
        case Effect.DISPLAY:
            return values.get("display") == "none"
        case Effect.VISIBILITY:
            return values.get("visibility") in ("hidden", "collapse")
        case Effect.OPACITY:
            return is_zero("opacity")
        case Effect.FONT_SIZE:
            return is_zero("font-size")
        case Effect.INDENT:
            return bool(_FAR_BACK.fullmatch(values.get("text-indent", "")))
        case Effect.HEIGHT:  # with padding, it is a box of a fixed shape, as around a film
            has_padding = any(name.startswith("padding") and not is_zero(name) for name in values)
            return is_zero("height", "max-height") and values.get("overflow") == "hidden" and not has_padding
    # With both sides far out, the element is centred.
    return values.get("position") in ("absolute", "fixed") and any(
        _FAR_BACK.fullmatch(values.get(side, "")) and values.get(opposite, "auto") == "auto"
        for side, opposite in _OPPOSITE_SIDES.items()
    )


def _parse_selector(text: str) -> Selector | None:
    """Return None for a pseudo-element, which is not the element's text."""
    specificity, is_steady, tag = 0, True, ""
    names: set[str] = set()
    context: set[str] = set()
    before: Any = None
    for token in tinycss2.parse_component_value_list(text, True):
        if before == ":":
            name = getattr(token, "lower_name", None) or getattr(token, "lower_value", None)
            if name is None or name in _PSEUDO_ELEMENTS:
                return None
            is_steady &= bool(_STRUCTURAL.fullmatch(name))
            inner = [each for part in _split(getattr(token, "arguments", [])) if (each := _parse_selector(part))]
            takes_selectors = name in ("is", "not", "has")
            weight = max((each.specificity for each in inner), default=0) if takes_selectors else _CLASS
            specificity += weight * (name != "where")
            if name in ("is", "where") and all(each.names for each in inner):
                names.update(*(each.names for each in inner))
        elif name := _name_of(token, before):
            names.add(name)
            specificity += _ID if name[0] == "#" else _CLASS
        elif token.type == "ident":
            tag, specificity = token.lower_value, specificity + _TAG
        elif token.type == "whitespace" or token in (">", "+", "~"):
            context |= names
            tag, names = "", set()
        before = token
    return Selector(text, specificity, is_steady, tag, frozenset(names), frozenset(context))


def _name_of(token: Any, before: Any) -> str:
    if token.type == "hash":
        return f"#{token.value}"
    if token.type == "[] block":
        return "[" + next((each.lower_value for each in token.content if each.type == "ident"), "")
    return f".{token.value}" if token.type == "ident" and before == "." else ""
