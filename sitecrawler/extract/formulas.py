"""Formulas, superscripts and subscripts as text on one line."""

import re

from selectolax.lexbor import LexborNode

_ATOM = re.compile(r"[-−+]?[^\W_]+|.|\([^()]*\)|\[[^\[\]]*\]")
_ORDINAL_ENDINGS = frozenset("st nd rd th er re ère e ème eme o a TM SM".split())
_DISPLAY_STYLE = re.compile(r"\{\\(?:display|text)style\s*(.*)\}", re.S)
_DEEPEST = 50
_PATTERNS = {
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "mover": "{}^{}",
    "munder": "{}_{}",
    "munderover": "{}_{}^{}",
    "mfrac": "{}/{}",
    "mroot": "{}^(1/{})",
}
_SEPARATORS = {"mtable": "; ", "mtr": ", ", "mfenced": ", "}
_FRAMES = {"msqrt": "√({})", "mtable": "[{}]", "mfenced": "({})"}


def superscript(text: str, before: str, is_note: bool) -> str:
    """Write raised text so that it does not join the character before it: 10^3, or [2] for a link to a note."""
    if text[0] in "[(" or not any(map(str.isalnum, text)):
        return text
    if is_note:
        return f"[{text}]"
    if text in ("TM", "SM"):
        return f"({text})"
    if not before.strip():
        return f"{text} "  # it labels what follows, as the number of a note or a verse does
    if text in _ORDINAL_ENDINGS and (before.isdigit() if len(text) > 1 else before == "1" and text != "a"):
        return text
    return f"^{_grouped(text)}"


def subscript(text: str, before: str) -> str:
    """Write lowered text. H2O stays as people search for it, while x_i and 101_2 need the underscore."""
    return text if not before.strip() or (text.isdigit() and not before.isdigit()) else f"_{_grouped(text)}"


def formula_text(math: LexborNode) -> str:
    """Return the TeX that a MathML element was made from, or else its symbols in a row."""
    annotation = math.css_first("annotation[encoding*=tex i]")
    source = (annotation.text() if annotation is not None else math.attrs.get("alttext") or "").strip()
    if styled := _DISPLAY_STYLE.fullmatch(source):
        source = styled[1]
    return source or _linear(math, 0)


def _linear(element: LexborNode, depth: int) -> str:
    tag = element.tag or ""
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    children = [child for child in element.iter() if child.is_element_node]
    if not children or depth > _DEEPEST:
        text = re.sub("[\u2061-\u2064]", "", element.text().strip())  # invisible operators
        return f" {text} " if tag in ("mtext", "mspace") else text
    parts = [_linear(child, depth + 1) for child in children]
    if tag in _PATTERNS and _PATTERNS[tag].count("{}") == len(parts):
        return _PATTERNS[tag].format(*map(_grouped, parts)) + " "
    return _FRAMES.get(tag, "{}").format(_SEPARATORS.get(tag, "").join(parts)).strip()


def _grouped(text: str) -> str:
    text = text.strip()
    return text if _ATOM.fullmatch(text) else f"({text})"
