"""What a page's markup says about the page as a whole. These are only signs: `content.standins` weighs them."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import FORM, MARGINS, TOP_HEADING, Block
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.marks import Marks, size_of, text_hash
from sitecrawler.urls.directives import forbids_indexing
from sitecrawler.urls.parts import digest

_CHALLENGE = re.compile(
    r"(?:solve|complete|enter|type|pass)\b.{0,30}(?:captcha|characters|security check|challenge)|captcha required"
    r"|(?:are|you.re) (?:a )?human|(?:not|are you) a (?:ro)?bot|unusual traffic|just a moment|one more step"
    r"|checking (?:your browser|if the site)|^\W*(?:access denied|\w*captcha)\W*$"
    r"|(?:输入|完成).{0,8}验证|人机验证|安全验证|访问过于频繁",
    re.I | re.M,
)
_NOT_FOUND = re.compile(
    r"(?:^|[|:–—_-])\W*(?:(?:error|404|page|the|this|页面|内容)\W*)*"
    r"(?:not found|does(?: not|n.t) exist|no longer (?:exists|available)"
    r"|不存在|未找到|找不到|見つかりません)\W*(?:$|[|:–—_-])",
    re.I,
)
_WIDGET = "[data-sitekey], #challenge-form, iframe[src*=captcha i], img[src*=captcha i], input[name*=captcha i]"
_DIGIT = re.compile(r"\d")
SHORT_NOTICE, _LONG_NOTICE = 200, 600  # characters of a wall's own text
_MOST_LINKS = 10  # in the body of a wall


class Gate(StrEnum):
    """What a page asks of its visitor."""

    LOG_IN = "a log-in form"
    CAPTCHA = "a captcha"


class Signs(NamedTuple):
    plain: bool = False  # it is a text file
    shuts_robots_out: bool = False  # it has both `noindex` and `nofollow`
    gate: Gate | None = None  # it asks for this and says little else, so it may be a wall
    forms: frozenset[int] = frozenset()  # where it has a password field or a captcha
    is_bare: bool = False  # it has a line or two and hardly a link
    says_not_found: bool = False  # in its title or its top heading
    signature: int = 0  # the same for all pages that one wall or one error page would give


def find_signs(dom: Dom, url: str, title: str, blocks: Sequence[Block], marks: Marks) -> Signs:
    passwords = [field for field in dom.elements("input") if (field.attrs.get("type") or "").lower() == "password"]
    facts = [fact for fact, in_menu in zip(marks.facts, marks.in_menu, strict=True) if fact and not in_menu]
    metas = (element.attributes for element in dom.elements("meta"))
    robots = [meta.get("content") or "" for meta in metas if (meta.get("name") or "").lower() == "robots"]
    signs = Signs(
        shuts_robots_out=forbids_indexing(robots) and bool(re.search("nofollow|none", " ".join(robots), re.I)),
        forms=frozenset(map(_place_of, passwords)),
        signature=digest(f"{marks.rest} {facts}"),
    )
    body = [block for block in blocks if not block.flags & MARGINS or block.flags & TOP_HEADING]
    size = sum(len(block.text) - block.link_length for block in body if not block.flags & FORM and size_of(block))
    widgets = dom.tree.css(_WIDGET) if next(dom.elements("form"), None) or size <= _LONG_NOTICE else []
    signs = signs._replace(forms=signs.forms.union(map(_place_of, widgets)))
    # Some frameworks wrap the whole page in a form.
    if size > _LONG_NOTICE or sum(size_of(block) for block in body if block.flags & FORM) > _LONG_NOTICE:
        return signs
    headings = [title, *(block.text for block in body if block.flags & TOP_HEADING)]
    notice = [title, *(block.text for block in body if 2 * block.link_length < len(block.text))]
    gate = Gate.LOG_IN if any(map(_is_in_body, passwords)) else None
    # A form for comments or messages has a captcha of its own.
    if not gate and not next(dom.elements("textarea"), None):
        is_challenge = size < SHORT_NOTICE and _CHALLENGE.search("\n".join(notice))
        gate = Gate.CAPTCHA if is_challenge or any(map(_is_in_body, widgets)) else None
    if gate:  # a wall often shows the time, or an ID for the request
        steady = {text_hash(line) for line in notice if not _DIGIT.search(line)}
        facts = [fact for text, fact in zip(marks.texts, marks.facts, strict=True) if text in steady]
    return signs._replace(
        gate=gate,
        is_bare=size < SHORT_NOTICE and sum(len(block.links) for block in body) < _MOST_LINKS,
        says_not_found=any(map(_NOT_FOUND.search, headings)),
        signature=digest(f"{gate} {facts}") if gate else signs.signature,
    )


def _ancestors(element: LexborNode | None) -> list[LexborNode]:
    found = []
    while element is not None and element.tag not in ("main", "body"):
        found.append(element)
        element = element.parent
    return found


def _place_of(field: LexborNode) -> int:
    return text_hash(" ".join(f"{each.tag}.{each.attrs.get('class')}" for each in _ancestors(field)))


def _is_in_body(field: LexborNode) -> bool:
    """Many sites have a log-in box in the header or in a hidden dialog of every page."""
    return not any(
        each.tag in ("header", "nav", "aside", "footer", "dialog")
        or "hidden" in each.attrs
        or each.attrs.get("role") == "dialog"
        or "display:none" in (each.attrs.get("style") or "").replace(" ", "")
        for each in _ancestors(field)
    )
