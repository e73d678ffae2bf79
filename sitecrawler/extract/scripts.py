"""What a page's HTML says about its need for a browser."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

from sitecrawler.extract.blocks import MARGINS, Block
from sitecrawler.extract.dom import Dom

# The browser uses these too, so it keeps to what Python and JavaScript share.
PLACEHOLDER = r"loading|please wait|enable javascript|requires javascript|加载|载入|載入|请稍|読み込み"
PLACEHOLDER_LENGTH = 120
MOUNT_POINTS = ["root", "app", "__next", "__nuxt", "___gatsby", "swagger-ui"]

_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript", "text/babel")
_LITERALS = re.compile(r"""\d+|"[^"]*"|'[^']*'""")
_DIGITS = re.compile(r"\d+")
_WAITING = re.compile(rf"\W*(?:正在)?(?:{PLACEHOLDER})(?:中?\W*|.{{0,24}}(?:\.\.\.|…))", re.I)
_LONGEST_WAITING = 40
_MOST_PARTS = 60


class Scripts(NamedTuple):
    parts: frozenset[int]  # a hash of each script, and of each empty container that one might fill
    shell: bool  # without them the page shows nothing, or a placeholder
    waits: bool = False  # one of its blocks says "Loading..."


def find_scripts(dom: Dom, blocks: Sequence[Block], text: str) -> Scripts | None:
    """None for a page that runs no scripts."""
    scripts = set()
    for element in dom.elements("script"):
        if (element.attrs.get("type") or "").strip().lower() in _SCRIPT_TYPES:
            source = element.attrs.get("src")
            scripts.add(
                source.partition("?")[0].rpartition("/")[2] if source else _LITERALS.sub("", element.text()[:200])[:60]
            )
    if not scripts:
        return None
    empty = {
        _DIGITS.sub("", element.id or "")
        for element in dom.elements("div", "ul", "tbody", "main", "article", "section")
        if (child := element.first_child) is None or (child.next is None and not (child.text_content or "x").strip())
    }
    is_short = len(text) < PLACEHOLDER_LENGTH
    shell = not text or (is_short and (not empty.isdisjoint(MOUNT_POINTS) or bool(re.search(PLACEHOLDER, text, re.I))))
    waits = any(
        len(b.text) <= _LONGEST_WAITING and not b.link_length and _WAITING.fullmatch(b.text) and b.box.tag[0] != "h"
        for b in blocks
        if not b.flags & MARGINS
    )
    parts = sorted(crc32(part.encode()) for part in (*scripts, *(f"#{name}" for name in empty if name)))
    return Scripts(frozenset(parts[:_MOST_PARTS]), shell, waits)
