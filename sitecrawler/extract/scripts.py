"""What a page's HTML says about its need for a browser."""

import re
from dataclasses import dataclass

from sitecrawler.extract.dom import Dom
from sitecrawler.policy.rendering import Scripts
from sitecrawler.policy.urls import digest

# The browser uses these too, so it keeps to what Python and JavaScript share.
PLACEHOLDER = r"loading|please wait|enable javascript|requires javascript|加载|载入|載入|请稍|読み込み"
PLACEHOLDER_LENGTH = 120
MOUNT_POINTS = ["root", "app", "__next", "__nuxt", "___gatsby", "swagger-ui"]

_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript", "text/babel")
_LITERALS = re.compile(r"""\d+|"[^"]*"|'[^']*'""")
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class Scaffold:
    """Read before the scripts are taken out of the tree."""

    template: int
    empty_mount_point: bool

    def with_text(self, text: str) -> Scripts:
        short = len(text) < PLACEHOLDER_LENGTH
        shell = not text or (short and (self.empty_mount_point or bool(re.search(PLACEHOLDER, text, re.I))))
        return Scripts(self.template, shell)


def find_scaffold(dom: Dom) -> Scaffold | None:
    """None for a page that runs no scripts."""
    scripts = set()
    for element in dom.elements("script"):
        if (element.attrs.get("type") or "").strip().lower() in _SCRIPT_TYPES:
            source = element.attrs.get("src")
            scripts.add(
                source.partition("?")[0].rpartition("/")[2] if source else _LITERALS.sub("", element.text()[:200])
            )
    if not scripts:
        return None
    empty = {
        _DIGITS.sub("", element.id or "")
        for element in dom.elements("div", "ul", "tbody", "main")
        if element.first_child is None
    }
    return Scaffold(digest(repr((sorted(scripts), sorted(empty)))), not empty.isdisjoint(MOUNT_POINTS))
