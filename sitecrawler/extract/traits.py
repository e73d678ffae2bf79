"""What a page's markup suggests about the whole page: that it is a wall, an error page, or needs a browser.

This is only evidence. `content.standins` and `content.rendering` weigh it against the site's other pages.
"""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import repeat, takewhile
from typing import NamedTuple
from zlib import crc32

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import FORM, HEADING, MARGINS, TOP_HEADING, Block
from sitecrawler.extract.consent import asks_about_cookies
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.hashes import PageHashes, size_of, text_hash
from sitecrawler.extract.nodes import outwards
from sitecrawler.extract.pagers import PagerSigns, find_pager_signs
from sitecrawler.urls.parts import digest
from sitecrawler.urls.robots import forbids_indexing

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
CAPTCHA_WIDGET = "[data-sitekey], #challenge-form, iframe[src*=captcha i], img[src*=captcha i], input[name*=captcha i]"
_WORD = re.compile(r"[0-9A-Za-z]+|\w")
_DIGIT = re.compile(r"\d")
_SHORT_NOTICE, _LONG_NOTICE = 200, 600  # characters of a wall's own text
_MOST_LINKS = 10  # in the body of a wall

# The browser runs these patterns too, so they must be valid in JavaScript.
PLACEHOLDER = r"loading|please wait|enable javascript|requires javascript|加载|载入|載入|请稍|読み込み"
WAITING = rf"\W*(?:正在)?(?:{PLACEHOLDER})(?:中?\W*|.{{0,24}}(?:\.\.\.|…))"
PLACEHOLDER_LENGTH = 120
MOUNT_POINTS = ["root", "app", "__next", "__nuxt", "___gatsby", "swagger-ui"]

_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript", "text/babel")
_LITERALS = re.compile(r"""\d+|"[^"]*"|'[^']*'""")
_DIGITS = re.compile(r"\d+")
_WAITING = re.compile(WAITING, re.I)
_LONGEST_WAITING = 40
_MOST_PARTS = 60
_STORY = re.compile(r"content|story|article|body|text|post|detail|entry|main|zoom", re.I)


class WallKind(StrEnum):
    """What a page demands before it shows its content."""

    LOG_IN = "a log-in form"
    CAPTCHA = "a captcha"
    COOKIES = "a question about cookies"


class PageTraits(NamedTuple):
    plain: bool = False  # it is a text file
    shuts_robots_out: bool = False  # it has both `noindex` and `nofollow`
    gate: WallKind | None = None  # it asks for this and says little else, so it may be a wall
    forms: frozenset[int] = frozenset()  # a hash of the path to each password field and captcha
    is_bare: bool = False  # it has a line or two and hardly a link
    says_not_found: bool = False  # in its title or its top heading
    signature: int = 0  # the same for all pages that one wall or one error page would give
    wording: int = 0  # of a notice with few links, less its numbers: a block page may show a new ID each time


def find_traits(dom: Dom, url: str, title: str, blocks: Sequence[Block], hashes: PageHashes) -> PageTraits:
    passwords = [field for field in dom.elements("input") if (field.attrs.get("type") or "").lower() == "password"]
    facts = [fact for fact, in_menu in zip(hashes.facts, hashes.in_menu, strict=True) if fact and not in_menu]
    metas = (element.attributes for element in dom.elements("meta"))
    robots = [meta.get("content") or "" for meta in metas if (meta.get("name") or "").lower() == "robots"]
    traits = PageTraits(
        shuts_robots_out=forbids_indexing(robots) and bool(re.search("nofollow|none", " ".join(robots), re.I)),
        forms=frozenset(map(_place_of, passwords)),
        signature=digest(f"{hashes.rest} {facts}"),
    )
    body = [block for block in blocks if not block.flags & MARGINS or block.flags & TOP_HEADING]
    size = sum(len(block.text) - block.link_length for block in body if not block.flags & FORM and size_of(block))
    widgets = dom.tree.css(CAPTCHA_WIDGET) if next(dom.elements("form"), None) or size <= _LONG_NOTICE else []
    traits = traits._replace(forms=traits.forms.union(map(_place_of, widgets)))
    if asks_about_cookies(dom, blocks) and not any(element.id in MOUNT_POINTS for element in _empty_containers(dom)):
        return traits._replace(gate=WallKind.COOKIES, is_bare=True, signature=digest(WallKind.COOKIES))
    # Some frameworks wrap the whole page in a form.
    if size > _LONG_NOTICE or sum(size_of(block) for block in body if block.flags & FORM) > _LONG_NOTICE:
        return traits
    headings = [title, *(block.text for block in body if block.flags & TOP_HEADING)]
    notice = [title, *(block.text for block in body if 2 * block.link_length < len(block.text))]
    gate = WallKind.LOG_IN if any(map(_is_in_body, passwords)) else None
    # A form for comments or messages has a captcha of its own.
    if not gate and not next(dom.elements("textarea"), None):
        is_challenge = size < _SHORT_NOTICE and _CHALLENGE.search("\n".join(notice))
        gate = WallKind.CAPTCHA if is_challenge or any(map(_is_in_body, widgets)) else None
    if gate:  # a wall often shows the time, or an ID for the request
        steady = {text_hash(line) for line in notice if not _DIGIT.search(line)}
        facts = [fact for text, fact in zip(hashes.texts, hashes.facts, strict=True) if text in steady]
    has_few_links = sum(len(block.links) for block in body) < _MOST_LINKS
    words = (word for line in notice for word in _WORD.findall(line) if not _DIGIT.search(word))
    return traits._replace(
        gate=gate,
        is_bare=size < _SHORT_NOTICE and has_few_links,
        wording=digest(" ".join(words)) if has_few_links and not gate else 0,
        says_not_found=any(map(_NOT_FOUND.search, headings)),
        signature=digest(f"{gate} {facts}") if gate else traits.signature,
    )


def _path_to(element: LexborNode | None) -> Iterator[LexborNode]:
    """Return the element and its ancestors below `main` or `body`."""
    return takewhile(lambda each: each.tag not in ("main", "body"), outwards(element))


def _place_of(field: LexborNode) -> int:
    return text_hash(" ".join(f"{each.tag}.{each.attrs.get('class')}" for each in _path_to(field)))


def _is_in_body(field: LexborNode) -> bool:
    """Whether a field is in the content. Many sites have a log-in box in every page's header or in a dialog."""
    return not any(
        each.tag in ("header", "nav", "aside", "footer", "dialog")
        or "hidden" in each.attrs
        or each.attrs.get("role") == "dialog"
        or "display:none" in (each.attrs.get("style") or "").replace(" ", "")
        for each in _path_to(field)
    )


class Scripts(NamedTuple):
    """What a page's HTML says about its need for a browser."""

    parts: frozenset[int]  # a hash of each script, and of each empty container that one might fill
    shell: bool  # without scripts the page shows nothing, or a placeholder
    waits: bool = False  # one of its blocks says "Loading...", or the place for its story is empty
    pager: PagerSigns = PagerSigns()


def find_scripts(dom: Dom, blocks: Sequence[Block], text: str) -> Scripts | None:
    """None for a page that runs no scripts, and has no form that may be a pager."""
    scripts = set()
    for element in dom.elements("script"):
        if (element.attrs.get("type") or "").strip().lower() in _SCRIPT_TYPES:
            source = element.attrs.get("src")
            scripts.add(
                source.partition("?")[0].rpartition("/")[2] if source else _LITERALS.sub("", element.text()[:200])[:60]
            )
    if not scripts:
        pager = find_pager_signs(dom, blocks, (), has_scripts=False)
        return Scripts(frozenset(), False, pager=pager) if pager.kind else None
    containers = _empty_containers(dom)
    empty = {_DIGITS.sub("", element.id or "") for element in containers}
    is_short = len(text) < PLACEHOLDER_LENGTH
    shell = not text or (is_short and (not empty.isdisjoint(MOUNT_POINTS) or bool(re.search(PLACEHOLDER, text, re.I))))
    waits = any(
        len(b.text) <= _LONGEST_WAITING and not b.link_length and _WAITING.fullmatch(b.text) and b.box.tag[0] != "h"
        for b in blocks
        if not b.flags & MARGINS
    )
    parts = sorted(crc32(part.encode()) for part in (*scripts, *(f"#{name}" for name in empty if name)))
    pager = find_pager_signs(dom, blocks, containers, has_scripts=True)
    return Scripts(frozenset(parts[:_MOST_PARTS]), shell, waits or _lacks_its_story(dom, blocks, containers), pager)


def _empty_containers(dom: Dom) -> list[LexborNode]:
    return [
        element
        for element in dom.elements("div", "ul", "tbody", "main", "article", "section")
        if (child := element.first_child) is None or (child.next is None and not (child.text_content or "x").strip())
    ]


def _lacks_its_story(dom: Dom, blocks: Sequence[Block], empty: Sequence[LexborNode]) -> bool:
    """Whether the page has next to no prose, and a place for some that is empty or has only a script."""
    size = 0
    for block in blocks:
        if (
            not block.flags & (MARGINS | HEADING)
            and (size := size + len(block.text) - block.link_length) > _LONG_NOTICE
        ):
            return False
    holders = [script.parent for script in dom.elements("script")]
    alone = [each for each in holders if each and each.tag not in ("head", "body") and len(list(each.iter())) == 1]
    for place, has_script in (*zip(empty, repeat(False)), *zip(alone, repeat(True))):
        is_named = place.tag in ("main", "article") or _STORY.search(f"{place.id} {place.attrs.get('class')}")
        is_likely = size < _SHORT_NOTICE and (place.id or has_script)
        # What follows a form waits for its answer, as the results of a search do.
        if (is_named or (is_likely and not (place.parent and place.parent.css_first("form")))) and _is_in_body(place):
            return True
    return False
