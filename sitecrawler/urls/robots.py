"""robots.txt as RFC 9309 has it, and the `noindex` directive of meta tags and `X-Robots-Tag` headers.

Protego, Scrapy's parser, holds nearly a kilobyte for each rule of every group, and a crawl has thousands of hosts in
hand. So the rules are read here, as leniently, and only the text of those that bind this crawler is kept.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote, unquote_to_bytes

from w3lib.encoding import read_bom

from sitecrawler.urls.parts import digest, readable, resolve, target_of

MAX_AGE = 24 * 3600  # section 2.4
MAX_BYTES = 512 * 1024  # section 2.5
MAX_REDIRECTS = 5  # section 2.3.1.2

_STRAY = re.compile(r"[\ufeff\ufffd\u200b\x00-\x08\x0e-\x1f\udc80-\udcff]|ï»¿")
_ASCII = bytes(range(128))
_PATH = re.compile(r"[/*][^\r\n#]*")
_NOT_UTF_8 = re.compile(r"[\udc80-\udcff]+")
# Files in use misspell the fields, and leave out the colon.
_RECORD = re.compile(
    r"(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>dis+al+[oa]w|diasllow)|(?P<delay>crawl[- ]delay)"
    r"|(?P<sitemap>site-?maps?)|(?P<host>host))(?:\s*:|\s|$)|(?P<other>[^:]*):",
    re.I,
)
# The name that a User-agent line starts with, less its version. All browsers start with "Mozilla/", so that is none.
_PRODUCT_TOKEN = re.compile(r"\**(?!mozilla/)([\w.-]+)|\*(?!\w)")
_ESCAPE_OR_SPECIAL = re.compile(r"%[0-9a-fA-F]{2}|[^!-~]|[*$]")
_NEVER_ESCAPED = "!\"#&'()+,:;<=>?@[\\]^`{|}"

Group = list[tuple[str, str]]  # each record's field, as `_RECORD` names it, and its value

_SEARCH_ENGINES = ("", "googlebot", "bingbot")  # "" stands for all robots
# Directives such as `max-image-preview:none`, which would otherwise read as a robot's name and the directive `none`.
_WITH_A_VALUE = re.compile(r"\bmax-[a-z-]{1,20}\s*[:=]\s*[\w-]*|\bunavailable_after\s*:")
_WORD = re.compile(r"(?<![\w-])([a-z][\w-]*)(\s*:)?")


class Robots:
    """What one robots.txt asks of one user agent."""

    def __init__(self, body: bytes, user_agent: str) -> None:
        text = _text_of(body[:MAX_BYTES])
        if len(body) > MAX_BYTES:  # half a rule would cover more than the whole one
            text = text[: max(text.rfind("\n"), text.rfind("\r"), 0)]
        groups, self._sitemaps = _parse(text)
        group = _group_for(user_agent, groups)
        self.digest = digest(f"{user_agent}\n{text}")
        self.delay = _delay_of(group)
        allowed = [_pattern(value) for field, value in group if field == "allow"]
        allowed += [each.removesuffix("index.html") + "$" for each in allowed if each.endswith("/index.html")]
        # One string of patterns takes a fifth of the memory of a list.
        self._allowed = " ".join(allowed)
        self._disallowed = " ".join(_pattern(value) for field, value in group if field == "disallow")

    def allows(self, url: str) -> bool:
        """Section 2.2.2: the longest matching rule decides, and Allow wins a tie."""
        if not self._disallowed:
            return True
        path = _one_spelling(target_of(url).partition("#")[0]) + "$"
        against = _longest_match(self._disallowed, path)
        return not against or against <= _longest_match(self._allowed, path) or path == "/robots.txt$"

    def disallowed(self) -> list[str]:
        """The file's Disallow patterns that bind this crawler."""
        patterns = self._disallowed.split()
        examples = {pattern: "/" + pattern.replace("*", "x").rstrip("$").lstrip("/") for pattern in patterns}
        return [readable(pattern) for pattern, path in examples.items() if not self.allows("http://host" + path)]

    def sitemaps(self, origin: str) -> list[str]:
        """The URLs of the sitemaps that the file names. They may be on any host."""
        return list(dict.fromkeys(url for href in self._sitemaps if (url := resolve(href, origin))))


def _text_of(body: bytes) -> str:
    """Return the file as text. A path's bytes that are not UTF-8 are percent-encoded, as they are in a URL."""
    encoding = read_bom(body)[0] or "utf-8"
    text = body.decode(encoding, "surrogateescape" if encoding == "utf-8" else "replace")

    def escape(path: re.Match[str]) -> str:
        return quote(path[0], safe=_ASCII, errors="surrogateescape") if _NOT_UTF_8.search(path[0]) else path[0]

    return _STRAY.sub("", _PATH.sub(escape, text))


def _parse(text: str) -> tuple[dict[str, list[Group]], list[str]]:
    """Return the groups that name each product token, and the sitemaps."""
    groups: dict[str, list[Group]] = defaultdict(list)
    group: Group = [("other", "")]  # the records before the first User-agent line bind nobody
    sitemaps = []
    for whole_line in re.split(r"[\r\n]+", text):
        line = whole_line.partition("#")[0].strip()
        if not (record := _RECORD.match(line)):
            continue
        field, value = record.lastgroup or "", line[record.end() :].strip()
        if field == "agent":
            group = [] if group else group  # User-agent lines in a row share their group
            if token := _PRODUCT_TOKEN.match(value.lower()):
                named = groups[token[1] or "*"]
                if not named or named[-1] is not group:
                    named.append(group)
        elif field == "sitemap":
            sitemaps += [value] if value else []
        elif field != "host":
            group.append((field, value))
    return groups, sitemaps


def _group_for(user_agent: str, groups: dict[str, list[Group]]) -> Group:
    """Section 2.2.1: the groups that name our product token count as one. Without any, those for `*` do."""
    tokens = re.findall(r"^[\w.-]+|[\w.-]+(?=/\d)|(?<=compatible; )[\w.-]+", user_agent.lower())
    name = next((token for token in reversed(tokens) if token in groups), "*")
    return [record for group in groups.get(name, ()) for record in group]


def _delay_of(group: Group) -> float:
    for field, value in reversed(group):
        with suppress(ValueError):
            if field == "delay" and 0 <= float(value) < math.inf:
                return float(value)
    return 0.0


def _one_spelling(path: str) -> str:
    """Section 2.2.2 compares octets, escaped or not. A literal `*` or `$` is escaped, and `%2F` is no slash."""
    return _ESCAPE_OR_SPECIAL.sub(lambda found: quote(unquote_to_bytes(found[0]), safe=_NEVER_ESCAPED), path)


def _pattern(rule: str) -> str:
    """The rule in the spelling of paths, with its wildcards and a final `$` as they are."""
    return "*".join(map(_one_spelling, rule.removesuffix("$").split("*"))) + "$" * rule.endswith("$")


def _longest_match(patterns: str, path: str) -> int:
    """The length of the longest pattern that matches, or 0. The path ends in `$`, for a pattern's `$` to match."""
    candidates = [each for each in patterns.split() if path.startswith(each.partition("*")[0])]
    return max((len(each) for each in candidates if _has_in_order(path, each.split("*"))), default=0)


def _has_in_order(path: str, parts: list[str]) -> bool:
    """A regular expression would take exponential time over a pattern with many wildcards."""
    position = 0
    for part in parts:
        if (found := path.find(part, position)) < 0:
            return False
        position = found + len(part)
    return True


def forbids_indexing(values: Iterable[str]) -> bool:
    """Whether the contents of a page's robots meta tags, or its headers, keep it out of search engines.

    A robot's name and a colon give the rest of that value to that robot: `otherbot: nofollow, noindex`.
    """
    for value in values:
        robot = ""
        for word, colon in _WORD.findall(_WITH_A_VALUE.sub("", value.lower())):
            if colon:
                robot = word
            elif word in ("noindex", "none") and robot in _SEARCH_ENGINES:
                return True
    return False
