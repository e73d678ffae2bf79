"""A style sheet, cut into its statements.

Parsing all of a sheet would cost many times as much as reading the page. So a statement is parsed only when its text
shows that it can matter, and pages that share a statement share that work.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from sitecrawler.extract.styles.rules import Effect, Rule

# It finds every declaration that turns an effect on, and few others. The colon comes first because that is fast.
MAY_TURN_ON = re.compile(
    r":(?:(?<=display:)\s*none|(?<=\s:)\s*(?:none|hidden|0)|(?<=visibility:)\s*(?:hidden|collapse)|\s*-\d{2,}(?:\d{2}|r?em)"
    r"|\s*-999|(?:(?<=opacity:)|(?<=font-size:)|(?<=[^-]height:)|(?<=max-height:))\s*[0.]+(?![\d.])|\s*(?:pre|break-sp))",
    re.I,
)
_BRACE = re.compile(r"""[{}]|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|\\.|url\([^)"']*+""", re.S)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->|\ufeff", re.S)
_WITHOUT_BLOCK = re.compile(r"""\s*+(@(?:"[^"]*+"|'[^']*+'|\([^)]*+\)|[^;"'(])*+;)""")
_GROUP = re.compile(r"@(?:media|supports|layer|container|scope)\b", re.I)
_DEEPEST = 10

Numbered = tuple[int, Rule]  # a later rule of a sheet has a higher number


def _import_of(statement: str) -> tuple[str, str]:
    """Return the address of an `@import` statement, if it names a file, and its condition."""
    from sitecrawler.extract.css import split_css  # it needs tinycss2

    match split_css(statement):
        case (_, (address, _), str(rest), *_):
            return address, rest[1:].lstrip(") ").rstrip(";")
    return "", ""


@cache
def _any_mention() -> re.Pattern[str]:
    return re.compile("|".join(effect.mention.pattern for effect in Effect), re.I)


def statements_of(css: str) -> Iterator[str]:
    """Yield the imports, and each rule that mentions an effect's property, inside the at-rules that it stands in."""
    groups: list[str] = []
    prelude, start, depth = "", 0, 0
    css += "\n;{}}"  # so that an import at the end is met, and a rule that is left open ends
    for token in _BRACE.finditer(css):
        if token[0] == "{" and not depth:
            prelude, at = _COMMENT.sub("", css[start : token.start()]), 0
            while statement := _WITHOUT_BLOCK.match(prelude, at):
                at = statement.end()
                if not start and statement[1].lower().startswith("@import"):
                    yield statement[1]
            prelude, start, depth = prelude[at:].strip(), token.end(), 1
            if _GROUP.match(prelude) and len(groups) < _DEEPEST:
                groups, depth = [*groups, prelude + "{"], 0
        elif token[0] == "{":
            depth += 1
        elif token[0] == "}" and depth > 1:
            depth -= 1
        elif token[0] == "}":
            if not depth:
                del groups[-1:]
            elif not prelude.startswith("@") and _any_mention().search(css, start, token.start()):
                yield f"{''.join(groups)}{prelude}{{{css[start : token.start()]}}}{'}' * len(groups)}"
            start, depth = token.end(), 0


class Sheet:
    def __init__(self, css: str) -> None:
        self.css = css
        self._by_effect: dict[Effect, dict[str, list[Numbered]]] = {}

    @cached_property
    def statements(self) -> list[str]:
        return list(statements_of(self.css))

    @cached_property
    def imports(self) -> dict[str, tuple[str, str]]:
        """Each `@import` statement, with its address and its condition."""
        statements = self.statements if "@import" in self.css.lower() else ()
        return {each: _import_of(each) for each in statements if each.lower().startswith("@import")}

    @cached_property
    def turning_on(self) -> list[Numbered]:
        """The rules that turn an effect on, whatever the window is and whatever the visitor does."""
        return [
            (number, rule)
            for number, rule in (self._rules(MAY_TURN_ON) if MAY_TURN_ON.search(self.css) else ())
            if rule.is_on and rule.selector.is_steady and not rule.is_conditional
        ]

    def turning_off(self, effect: Effect) -> dict[str, list[Numbered]]:
        """Return the rules that undo an effect: by each name of the element that they style, or else by its tag."""
        if effect not in self._by_effect:
            index = defaultdict(list)
            for number, rule in self._rules(effect.mention):
                if rule.effect is effect and not rule.is_on:
                    selector = rule.selector
                    # A script may add an attribute, so that alone does not rule an element out.
                    names = [name for name in selector.names if name[0] != "[" or not selector.tag]
                    for key in names or [selector.tag]:
                        index[key].append((number, rule))
            self._by_effect[effect] = dict(index)
        return self._by_effect[effect]

    def _rules(self, pattern: re.Pattern[str]) -> Iterator[Numbered]:
        from sitecrawler.extract.styles.parsing import parse_statement  # many sites never need tinycss2

        for number, statement in enumerate(self.statements):
            if pattern.search(statement):
                yield from enumerate(parse_statement(statement), number << 20)
