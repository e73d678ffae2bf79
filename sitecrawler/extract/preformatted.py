"""Code and other text that keeps its lines, without the numbers that a highlighter puts beside them."""

import re
from collections.abc import Mapping
from itertools import chain, islice, takewhile

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import Box
from sitecrawler.extract.nodes import outwards

_GUTTER = re.compile(r"line-?_?n(?:o|um)|gutter|numbering|blob-num|ln-num|(?<![\w-])(?:lnt?|lnr|gl)(?![\w-])", re.I)
_NUMBERS = re.compile(r"[\d\s.:|]*")
_LINE_EDGE = "\0"  # no parsed text holds it
_BLANK_LINE = "\x01"
_LINE_TAGS = frozenset(("div", "p", "li", "tr"))
_LINE_CLASSES = frozenset(("line", "code-line", "token-line"))
_UNSEEN_TAGS = frozenset(("script", "style", "button", "svg", "template", "noscript"))
# Anything else inside code is only colour, and lexbor joins its text much faster than Python would.
_STRUCTURE = ":not(span, code, b, i, em, strong), [class*=line i], [class^=ln], .gl"
_LANGUAGE = re.compile(r"(?:^|\s)(?:lang(?:uage)?-|highlight-(?:source-)?|brush:\s*|sourceCode\s+|src-)([\w+#-]+)")
_NAMES_CODE = re.compile(r"code|highlight|source|syntax|language-", re.I)
_INDENT = re.compile(r"\n([ \t\xa0]*)\S")
_NO_LANGUAGE = ("default", "none", "text", "plain", "plaintext", "undefined")


def code_text(root: LexborNode, left_out: Mapping[int, LexborNode], around_left_out: set[int]) -> tuple[str, int]:
    """Return the text of a `pre` element, and how many of its characters are links."""
    has_elements = next(root.iter(), None) is not None
    structure = [element for element in root.css(_STRUCTURE) if element.mem_id != root.mem_id] if has_elements else []
    entered = ancestors_of(structure, root)
    special = {element.mem_id for element in structure}
    parts: list[str] = []
    pending: list[LexborNode | tuple[LexborNode, int]] = [root]  # a pair ends a line, and says where it began
    while pending:
        node = pending.pop()
        if isinstance(node, tuple):
            _end_line(*node, parts)
            continue
        key = node.mem_id
        if key in left_out and node is not root:
            continue
        if key in special:
            if node.tag in _UNSEEN_TAGS or _is_gutter(node):
                continue
            if node.tag == "br":
                parts.append("\n")
            elif node.tag in _LINE_TAGS or not _LINE_CLASSES.isdisjoint((node.attrs.get("class") or "").split()):
                parts.append(_LINE_EDGE)
                pending.append((node, len(parts)))
        if key in entered or key in around_left_out:
            children = list(node.iter(include_text=node.tag not in ("table", "tbody", "tr", "ol")))
            pending += reversed([child for child in children if not child.is_comment_node])
        elif text := node.text():
            parts.append(text)
    text = _join(parts).replace("\xa0", " ").replace(_BLANK_LINE, "").strip("\n").rstrip()
    return text, sum(len(element.text()) for element in structure if element.tag == "a")


def _end_line(element: LexborNode, start: int, parts: list[str]) -> None:
    """An empty element is a blank line, unless it is a `div` that may be only a wrapper or a toolbar."""
    is_empty = not any(part.strip("\0\n") for part in parts[start:])
    if is_empty and (element.tag != "div" or "\n" in parts[start:] or "line" in (element.attrs.get("class") or "")):
        parts[start:] = [_BLANK_LINE]
    parts.append(_LINE_EDGE)


def _join(parts: list[str]) -> str:
    """The edge of a line's element makes a new line only where the text does not have one."""
    text = "".join(parts)
    return re.sub(r"\n\0+|\0+\n?\0*", "\n", text) if _LINE_EDGE in text else text


def ancestors_of(elements: list[LexborNode], root: LexborNode | None = None) -> set[int]:
    """Return the `mem_id` of each ancestor of the elements, up to `root`."""
    found = set() if root is None or not elements else {root.mem_id}
    for element in elements:
        parent = element.parent
        while parent is not None and parent.mem_id not in found:
            found.add(parent.mem_id)
            parent = parent.parent
    return found


def _is_gutter(element: LexborNode) -> bool:
    return bool(_GUTTER.search(element.attrs.get("class") or "") and _NUMBERS.fullmatch(element.text()))


def is_listing(table: LexborNode) -> bool:
    """Whether a table only sets line numbers beside code."""
    cell = next((element for element in islice(table.traverse(), 10) if element.tag in ("td", "th")), None)
    return cell is not None and _is_gutter(cell)


def is_indented_code(element: LexborNode) -> bool:
    """Whether an element whose lines a style sheet preserves is better read as a `pre`, which keeps their indents."""
    if element.tag != "div" or element.css_first("p, h1, h2, h3, h4, pre"):
        return False
    text, code = element.text(), element.css_first("code")
    names = " ".join(each.attrs.get("class") or "" for each in islice(outwards(element), 2))
    is_code = _NAMES_CODE.search(names) or (code is not None and code.text().strip() == text.strip())
    return bool(is_code) and len(set(_INDENT.findall(f"\n{text}"))) > 1


def numbers_the_lines(first: str, second: str) -> bool:
    """Whether the first piece of code is only the line numbers of the second."""
    if not _NUMBERS.fullmatch(first):
        return False
    numbers = re.findall(r"\d{1,9}", first)
    in_order = bool(numbers) and numbers == [str(int(numbers[0]) + step) for step in range(len(numbers))]
    return in_order and abs(len(numbers) - second.count("\n") - 1) <= (len(numbers) > 2)


def language_of(box: Box) -> str:
    """Return the language that a highlighter names on the code or on its wrappers."""
    wrappers = takewhile(lambda element: element.tag not in ("body", "html"), outwards(box.node))
    for element in islice(chain(box.node.css("code")[:1], wrappers), 6):
        attributes = element.attributes
        named = _LANGUAGE.search(attributes.get("class") or "")
        language = attributes.get("data-lang") or attributes.get("data-language") or (named[1] if named else "")
        if re.fullmatch(r"[\w+#.-]{1,30}", language):
            return "" if language.lower() in _NO_LANGUAGE else language.lower()
    return ""
