"""What a page's markup says about the page as a whole."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import FORM, HEADING, TOP_HEADING, Block
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.marks import size_of, text_hash
from sitecrawler.extract.wording import words_and_numbers
from sitecrawler.policy.directives import forbids_indexing
from sitecrawler.policy.responses import SHORT_PAGE
from sitecrawler.policy.urls import digest, normalise, resolve, target_of

_LOG_IN = re.compile(
    r"\b(?:log|sign)(?:ged|ned|ed)?[ -]?(?:in|on)\b|authenticat|members only|password.protected"
    r"|session (?:has )?expired|anmeld|connexion|connecte"
    r"|iniciar sesi|inloggen|accedi|войти|вход|登[录錄入陆]|ログイン|로그인",
    re.I,
)
_CHALLENGE = re.compile(
    r"(?:solve|complete|enter|type|pass)\b.{0,30}(?:captcha|characters|security check|challenge)|captcha required"
    r"|(?:are|you.re) (?:a )?human|(?:not|are you) a (?:ro)?bot|unusual traffic|just a moment|one more step"
    r"|checking (?:your browser|if the site)|^\W*(?:access denied|\w*captcha)\W*$"
    r"|(?:输入|完成).{0,8}验证|人机验证|安全验证|访问过于频繁",
    re.I | re.M,
)
_NOT_FOUND = r"not found|does(?: not|n.t) exist|no longer (?:exists|available)|不存在|未找到|找不到|見つかりません"
_ERROR_TITLE = re.compile(
    rf"(?:^|[|:–—_-])\W*(?:(?:error|404|page|the|this|页面|内容)\W*)*(?:{_NOT_FOUND})\W*(?:$|[|:–—_-])", re.I
)
_ERROR_TEXT = re.compile(rf"{_NOT_FOUND}|no such", re.I)
_APOLOGY = re.compile(
    r"\b(?:no|not|nothing|sorry|error|invalid|unknown|missing|deleted)\b|没有|抱歉|错误|删除|不存在", re.I
)
_MARGIN_TAGS = ("header", "nav", "aside", "footer", "dialog")
_DIGIT = re.compile(r"\d")
_NUMBERED = re.compile(r"\d(?![\da-zA-Z])")
_ONE_SENTENCE = 100
_FIRST_BLOCKS = 30
_WIDGET = "[data-sitekey], #challenge-form, iframe[src*=captcha i], img[src*=captcha i], input[name*=captcha i]"
_SHORT_NOTICE = 200  # characters of a wall's own text
_LONG_NOTICE = 600
_BARE = 40


class Gate(StrEnum):
    """What a page asks of its visitor instead of showing anything."""

    LOG_IN = "a log-in form"
    CAPTCHA = "a captcha"


class Signs(NamedTuple):
    noindex: bool = False
    defers: bool = False  # its canonical URL is another page's
    plain: bool = False  # it is a text file
    gate: Gate | None = None
    missing: bool = False  # it says plainly that there is no such page
    apology: int | None = None  # a hash of its first line that reads like an error message
    signature: int = 0  # the same for all pages that one wall would serve


def find_signs(dom: Dom, url: str, title: str, body: Sequence[Block], size: int) -> Signs:
    """`body` has the blocks that are not in the margins, and `size` is the sum of their `size_of`."""
    metas = (element.attributes for element in dom.elements("meta"))
    robots = (meta.get("content") or "" for meta in metas if (meta.get("name") or "").lower() == "robots")
    links = (element.attributes for element in dom.elements("link"))
    href = next((link.get("href") for link in links if (link.get("rel") or "").lower() == "canonical"), None)
    canonical = resolve(href, url) if href else None
    is_short = size < SHORT_PAGE
    return Signs(
        noindex=forbids_indexing(robots),
        defers=canonical is not None and _is_elsewhere(canonical, url),
        gate=_gate(dom, title, body) if size <= 2 * _LONG_NOTICE else None,
        missing=is_short and _says_not_found(title, body),
        apology=_apology(body) if size < _SHORT_NOTICE or _NUMBERED.search(target_of(url)) else None,
        signature=_signature(url, title, body, size),
    )


def _says_not_found(title: str, body: Sequence[Block]) -> bool:
    """Strict, because such a page is not saved: a bug report may well be titled "File not found"."""
    lines = [block.text for block in body if size_of(block) and block.text]
    if sum(map(len, lines)) <= _ONE_SENTENCE and _ERROR_TEXT.search(" ".join(lines)):
        return True
    return any(map(_ERROR_TITLE.search, [title, *(block.text for block in body if block.flags & TOP_HEADING)]))


def _apology(body: Sequence[Block]) -> int | None:
    for block in body[:_FIRST_BLOCKS]:
        if len(block.text) <= _SHORT_NOTICE and not block.link_length and _APOLOGY.search(block.text):
            return text_hash(" ".join(words_and_numbers(block.text, keep_times=False)[0]))
    return None


def _signature(url: str, title: str, body: Sequence[Block], size: int) -> int:
    lines = [title, *(block.text for block in body[:_FIRST_BLOCKS])]
    if size > _LONG_NOTICE:
        return digest(f"{size} {body[len(body) // 2].text} {' '.join([line[:_ONE_SENTENCE] for line in lines])}")
    target = target_of(url)
    lines = [line.replace(target, "") for line in lines] if len(target) > 1 else lines
    return digest(
        repr([words_and_numbers(line, keep_times=False)[:2] if _DIGIT.search(line) else line for line in lines])
    )


def _is_elsewhere(canonical: str, url: str) -> bool:
    """Mirrors name another host on every page, and careless sites the home page. Neither says anything."""
    there, here = target_of(normalise(canonical)), target_of(normalise(url))
    return (
        there not in (here, "/") and ("?" in here or here.startswith(there.rstrip("/") + "/")) and here != there + "/"
    )


def _gate(dom: Dom, title: str, body: Sequence[Block]) -> Gate | None:
    """A page is a gate only if it has next to nothing else to say, so an article about captchas is none."""
    own = [block for block in body if not block.flags & FORM]
    size = sum(len(block.text) - block.link_length for block in own if size_of(block))
    in_forms = sum(size_of(block) for block in body if block.flags & FORM)
    if size > _LONG_NOTICE or in_forms > _LONG_NOTICE:  # some frameworks wrap the whole page in a form
        return None
    inputs = {(field.attrs.get("type") or "text").lower() for field in dom.elements("input") if _is_in_body(field)}
    headings = "\n".join([title, *(block.text for block in body if block.flags & HEADING)])
    notice = "\n".join(block.text for block in own if 2 * block.link_length < len(block.text))
    is_bare = sum(map(size_of, own)) < _BARE
    if "password" in inputs:
        says_so = _LOG_IN.search(title) or (size < _SHORT_NOTICE and _LOG_IN.search(f"{headings}\n{notice}"))
        if says_so or is_bare:
            return Gate.LOG_IN
    if next(dom.elements("textarea"), None):  # a form for comments or messages has a captcha of its own
        return None
    is_challenge = _CHALLENGE.search(f"{headings}\n{notice}")
    has_widget = bool(is_challenge or is_bare) and dom.tree.css_first(_WIDGET) is not None
    if is_challenge:
        asks = has_widget or "text" in inputs or (size < _SHORT_NOTICE and not any(b.link_length for b in body))
        return Gate.CAPTCHA if asks and (has_widget or size < _SHORT_NOTICE) else None
    return Gate.CAPTCHA if has_widget and is_bare else None


def _is_in_body(field: LexborNode) -> bool:
    """Many sites have a log-in box in the header or the sidebar of every page."""
    element: LexborNode | None = field
    while element is not None and element.tag not in ("main", "body"):
        if element.tag in _MARGIN_TAGS or "hidden" in element.attrs or element.attrs.get("role") == "dialog":
            return False
        element = element.parent
    return True
