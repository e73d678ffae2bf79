"""Values that follow a label, as in `<dt>Salary</dt><dd>30,000</dd>` or `<b>导演:</b> 张艺谋<br>`."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.rows.grid import name_key
from sitecrawler.extract.rows.parts import INLINE_TAGS
from sitecrawler.extract.text import fold

_CHINESE, _WORD = r"[\u2e80-\ud7ff]", r"[^\W\d][\w.]{0,19}"
# A few words and a colon, first in a text or after a separator. The colon of a URL is none.
_LABEL = re.compile(
    rf"(?:^\s*|[|/;,，；·•\[(（【]\s*|\s(?={_CHINESE}))({_WORD}(?: (?!{_CHINESE}){_WORD}){{0,2}}) ?(?:：|:(?!//))"
)
_LONGEST_LABEL = 40
_SEPARATORS = " :：|/;,，；·•"
_UNSEEN = ("script", "style", "noscript", "option", "textarea")


class Labelled(NamedTuple):
    label: LexborNode  # the text node
    value: str
    nodes: list[LexborNode]  # that the value was read from, besides the label's own


class Labels:
    """The labels within one element."""

    def __init__(
        self, root: LexborNode, hidden: Mapping[int, LexborNode], text_of: Callable[[LexborNode], str]
    ) -> None:
        self._root, self._hidden, self._text_of = root, hidden, text_of
        self._texts = [
            (node, text)
            for node in root.traverse(include_text=True)
            if (text := fold(node.text_content or "")) and node.parent and node.parent.tag not in _UNSEEN
        ]

    def names(self) -> Iterator[str]:
        """Yield the texts that look like labels, by a colon or by their markup."""
        for index, (node, text) in enumerate(self._texts):
            following = self._texts[index + 1][1] if index + 1 < len(self._texts) else ""
            is_marked = text[-1] in ":：" or following[:1] in tuple(":：") or _is_label_element(node.parent)
            if is_marked and len(text) < _LONGEST_LABEL and not re.search("[:：].", text):
                yield text.strip(_SEPARATORS)
            else:
                yield from _LABEL.findall(text)

    def find(self, name: str) -> Labelled | None:
        """Return the first value with this label."""
        key = name_key(name)
        word = max(re.findall(r"\w+", name.casefold()), key=len, default="")
        for node, text in self._texts:
            if word not in text.casefold() or (rest := _after_label(text, name, key)) is None:
                continue
            value, is_cut = _up_to_a_label(rest)
            nodes = [] if is_cut else list(self._following(node, on_its_line=bool(value.strip(_SEPARATORS))))
            last: str | None = None
            for each in nodes:
                is_block = each.is_element_node and each.tag not in INLINE_TAGS
                piece = self._text_of(each) if each.is_element_node else _up_to_a_label(each.text_content or "")[0]
                is_next_link = each.tag == "a" and last == "a"
                value = f"{value.rstrip()}; {piece}" if is_block or is_next_link else value + piece
                last = each.tag if piece.strip() else last
            if value := fold(value).strip(_SEPARATORS):
                return Labelled(node, value, nodes)
        return None

    def _following(self, label: LexborNode, *, on_its_line: bool) -> Iterator[LexborNode]:
        """Yield the nodes up to the end of the line or the next label. A label on a line of its own gets the next."""
        node = label
        while _is_last(node) and (parent := node.parent) and parent.mem_id != self._root.mem_id:
            if on_its_line or fold(parent.text()) != fold(label.text()):
                return
            node = parent
        has_value = on_its_line
        while (after := node.next) is not None:
            node = after
            if node.mem_id in self._hidden or node.tag in _UNSEEN or node.is_comment_node:
                continue
            text, is_block = node.text().strip(), node.is_element_node and node.tag not in INLINE_TAGS
            is_next_label = node.is_element_node and (_is_label_element(node) or _starts_with_a_label(node, text))
            is_next_label |= node.is_text_node and has_value and bool(_LABEL.match(text))
            is_past_the_end = is_block if has_value else node.tag == "dt"
            if (is_past_the_end and node.tag != "dd") or (is_next_label and node.tag not in ("dd", "td")):
                return
            yield node
            has_value |= bool(text.strip(_SEPARATORS))
            if (is_block and has_value and node.tag != "dd") or (node.is_text_node and _up_to_a_label(text)[1]):
                return


def _after_label(text: str, name: str, key: str) -> str | None:
    """Return the rest of a text that has this label, or None if it lacks it."""
    if len(text) < _LONGEST_LABEL and name_key(text) == key:
        return ""
    found = re.search(rf"(?<!\w){re.escape(name)} ?[:：]", text, re.I)
    return f"{text[found.end() :]} " if found else None


def _up_to_a_label(text: str) -> tuple[str, bool]:
    """Return the text before the next label on the same line, and whether there is one."""
    found = next((each for each in _LABEL.finditer(text) if text[: each.start()].strip().strip(":：")), None)
    return (text[: found.start()], True) if found else (text, False)


def _is_last(node: LexborNode) -> bool:
    while (after := node.next) is not None:
        if (node := after).text().strip():
            return False
    return True


def _starts_with_a_label(element: LexborNode, text: str) -> bool:
    after = element.next
    is_before_a_colon = after is not None and (after.text_content or "").lstrip()[:1] in tuple(":：")
    return is_before_a_colon or (element.tag != "a" and bool(_LABEL.match(text)))


def _is_label_element(element: LexborNode | None) -> bool:
    if element is None:
        return False
    return element.tag in ("dt", "th") or bool(re.search(r"(?:label|key)(?![\w-])", element.attrs.get("class") or ""))
