"""robots.txt, as RFC 9309 has it."""

import math
import re
from urllib.parse import quote, unquote_to_bytes

from protego import Protego
from w3lib.encoding import read_bom

from sitecrawler.policy.urls import digest, resolve

MAX_AGE = 24 * 3600  # section 2.4
MAX_BYTES = 512 * 1024  # section 2.5
MAX_REDIRECTS = 5  # section 2.3.1.2

_STRAY = re.compile(r"[\ufeff\ufffd\u200b\x00-\x08\x0e-\x1f\udc80-\udcff]|ï»¿")
_ASCII = bytes(range(128))
_PATH = re.compile(r"[/*][^\r\n#]*")
_NOT_UTF_8 = re.compile(r"[\udc80-\udcff]+")
_BEYOND_ASCII = re.compile(r"(?:%[89a-fA-F][0-9a-fA-F]|[^\x00-\x7f\s])+")
_RULE = re.compile(r"(al+ow[ \t]*[: \t])([^\r\n#]*)", re.I)


def _text_of(body: bytes) -> str:
    """Return the file as text. A path's bytes that are not UTF-8 are percent-encoded, as they are in a URL."""
    encoding = read_bom(body)[0] or "utf-8"
    text = body.decode(encoding, "surrogateescape" if encoding == "utf-8" else "replace")

    def escape(path: re.Match[str]) -> str:
        return quote(path[0], safe=_ASCII, errors="surrogateescape") if _NOT_UTF_8.search(path[0]) else path[0]

    return _STRAY.sub("", _PATH.sub(escape, text))


def _as_octets(path: str) -> str:
    """Spell each byte beyond ASCII as a letter of its own, since section 2.2.2 compares octets.

    Protego decodes paths as UTF-8, which makes all paths in GBK or Shift JIS look alike.
    """
    if "%" not in path and path.isascii():
        return path
    return _BEYOND_ASCII.sub(lambda run: "".join(chr(0x100 + byte) for byte in unquote_to_bytes(run[0])), path)


def _group_for(user_agent: str, text: str) -> str:
    """Section 2.2.1: a group must name our product token. Protego would take any part of the User-Agent."""
    named = {name.lower() for name in re.findall(r"^\s*user.?agent\s*:?\s*([\w.-]+)", text, re.I | re.M)}
    tokens = re.findall(r"^[\w.-]+|[\w.-]+(?=/\d)|(?<=compatible; )[\w.-]+", user_agent.lower())
    return next((token for token in reversed(tokens) if token in named), "*")


class Robots:
    def __init__(self, body: bytes, user_agent: str) -> None:
        self.body = body[:MAX_BYTES]
        self.text = _text_of(self.body)
        self._rules = Protego.parse(_RULE.sub(lambda rule: rule[1] + _as_octets(rule[2]), self.text))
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
        return not self.text or bool(self._rules.can_fetch(_as_octets(url.partition("#")[0]), self._agent))

    def sitemaps(self, origin: str) -> list[str]:
        """Those that the file names, and the customary one."""
        urls = (resolve(href, origin) for href in [*self._rules.sitemaps, "/sitemap.xml"])
        return list(dict.fromkeys(url for url in urls if url))
