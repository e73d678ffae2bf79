"""robots.txt, as RFC 9309 has it."""

import math
import re

from protego import Protego
from w3lib.encoding import html_to_unicode

from sitecrawler.policy.urls import digest, resolve

MAX_AGE = 24 * 3600  # section 2.4
MAX_BYTES = 512 * 1024  # section 2.5
MAX_REDIRECTS = 5  # section 2.3.1.2

_STRAY = re.compile(r"[\ufeff\ufffd\u200b\x00-\x08\x0e-\x1f]|ï»¿")


def _group_for(user_agent: str, text: str) -> str:
    """Section 2.2.1: a group must name our product token. Protego would take any part of the User-Agent."""
    named = {name.lower() for name in re.findall(r"^\s*user.?agent\s*:?\s*([\w.-]+)", text, re.I | re.M)}
    tokens = re.findall(r"^[\w.-]+|[\w.-]+(?=/\d)|(?<=compatible; )[\w.-]+", user_agent.lower())
    return next((token for token in reversed(tokens) if token in named), "*")


class Robots:
    def __init__(self, body: bytes, user_agent: str) -> None:
        self.body = body[:MAX_BYTES]
        self.text = _STRAY.sub("", html_to_unicode("charset=utf-8", self.body)[1])
        self._rules = Protego.parse(self.text)
        self._agent = _group_for(user_agent, self.text)
        self.digest = digest(f"{user_agent}\n{self.text}")
        delay = self._rules.crawl_delay(self._agent) or 0.0
        self.delay: float = delay if math.isfinite(delay) else 0.0

    def disallowed(self) -> list[str]:
        """The file's Disallow patterns that bind this crawler."""
        patterns = dict.fromkeys(re.findall(r"^\s*disallow\s*:\s*([^\s#]+)", self.text, re.I | re.M))
        examples = {pattern: "/" + pattern.replace("*", "x").rstrip("$").lstrip("/") for pattern in patterns}
        return [pattern for pattern, path in examples.items() if not self.allows("http://host" + path)]

    def allows(self, url: str) -> bool:
        return not self.text or bool(self._rules.can_fetch(url.partition("#")[0], self._agent))

    def sitemaps(self, origin: str) -> list[str]:
        """Those that the file names, and the customary one."""
        urls = (resolve(href, origin) for href in [*self._rules.sitemaps, "/sitemap.xml"])
        return list(dict.fromkeys(url for url in urls if url))
