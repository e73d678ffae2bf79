"""Start URLs as users type them, and the numeric ID walks inside them."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from ada_url import parse_url

from sitecrawler.errors import ArgumentError
from sitecrawler.urls.parts import resolve, target_of

_RANGE = re.compile(r"\{(\d+)\.\.(\d*)\}")
_BROKEN_RANGE = re.compile(r"\{[^{}]*\.\.[^{}]*\}|\{\d+-\d*\}")
_STAND_IN = "0idwalk0"  # replaces the range while the URL is parsed
PLACEHOLDER = re.compile(rb"(redacted[0-9a-f]{17})([012])")  # what `net.redaction` puts in place of a secret
_PASSWORD = re.compile(r"(^|//)[^/\s]*:[^\s]*@")
# A closed range is generated this far ahead of the IDs that have finished.
_LOOK_AHEAD = 256


@dataclass(frozen=True)
class Walk:
    """URLs that differ in one number.

    No position is stored: each finished ID schedules the next ones, and the job drops those that it already has. So a
    range with no end requests exactly the IDs within `max_misses` of an existing page, in any order of responses.
    """

    prefix: str
    suffix: str
    first: int
    last: int | None
    width: int

    def url(self, number: int) -> str:
        return f"{self.prefix}{number:0{self.width}d}{self.suffix}"

    def number(self, url: str) -> int | None:
        """The ID in `url`, under either scheme, if the URL belongs to this walk."""
        rest, prefix = url.partition(":")[2], self.prefix.partition(":")[2]
        if not (rest.startswith(prefix) and rest.endswith(self.suffix)):
            return None
        digits = rest[len(prefix) : len(rest) - len(self.suffix)]
        return int(digits) if digits.isdecimal() and int(digits) >= self.first else None

    def opening(self, max_misses: int) -> range:
        """Return the IDs to request first."""
        if self.last is None:
            return range(self.first, self.first + max_misses)
        return range(self.first, min(self.first + _LOOK_AHEAD, self.last + 1))

    def after(self, number: int, *, hit: bool, max_misses: int) -> range:
        """Return the IDs to request once this one has finished. `hit` says that it has a page."""
        if self.last is None:
            return range(number + 1, number + 1 + max_misses) if hit else range(0)
        return range(number + _LOOK_AHEAD, min(number + _LOOK_AHEAD, self.last) + 1)


@dataclass(frozen=True)
class Seed:
    text: str  # what the job remembers: no credentials, and no scheme unless one was typed
    url: str  # for a walk, its first URL
    may_use_http: bool  # if https cannot connect
    login: tuple[str, str] | None
    walk: Walk | None


def may_stand_for(redacted: str, text: str) -> bool:
    """Whether `text` is `redacted` with something or other in the place of each placeholder."""
    fixed = PLACEHOLDER.split(redacted.encode())[::3]
    return bool(re.fullmatch(b".+".join(map(re.escape, fixed)), text.encode()))


def hide_password(text: str) -> str:
    return _PASSWORD.sub(r"\1***@", text)


def parse_seed(typed: str, source: str = "seed") -> Seed:
    # Windows' cmd passes single quotes on, and spreadsheets add double ones.
    text = typed.strip().strip("'\"“”<>\ufeff\u200b").strip()
    span = _RANGE.search(text)
    plain = _RANGE.sub(_STAND_IN, text, count=1)
    bare = not re.match(r"[a-z][a-z0-9+.-]*:/|https?:", plain, re.I)
    absolute = f"https://{plain.removeprefix('//')}" if bare else plain
    url = None if bare and re.match(r"[/.\\](?!/)|[a-z]:\\|mailto:|https?//", plain, re.I) else resolve(absolute)
    if url is None or re.search(r"[,;]", url.split("/")[2]) or re.search(r"\t|\shttps?://", plain):
        raise ArgumentError(
            f"{source}: {hide_password(text)!r} is not a web address.",
            fix="Give one http or https URL, such as https://example.com/. Percent-encode / ? and # in a password.",
        )
    if _BROKEN_RANGE.search(plain) or (span and _STAND_IN not in target_of(url)):
        raise ArgumentError(
            f"{source}: cannot walk {hide_password(text)!r}.",
            fix="Put one range after the host name: {1..500}, {001..500} or {1..}.",
        )
    parts = parse_url(absolute, attributes=("username", "password"))
    user, password = unquote(parts["username"]), unquote(parts["password"])
    login = (user, password) if user or password else None
    walk = _walk(url, span, source) if span else None
    may_use_http = bare and login is None
    remembered = url.replace(_STAND_IN, span[0]) if span else url
    return Seed(
        text=remembered.removeprefix("https://") if may_use_http else remembered,
        url=walk.url(walk.first) if walk else url,
        may_use_http=may_use_http,
        login=login,
        walk=walk,
    )


def _walk(url: str, span: re.Match[str], source: str) -> Walk:
    first, last = int(span[1]), int(span[2]) if span[2] else None
    if last is not None and last < first:
        raise ArgumentError(f"{source}: the range {span[0]} runs backwards.", fix=f"Write {{{span[2]}..{span[1]}}}.")
    prefix, _, suffix = url.partition(_STAND_IN)
    return Walk(prefix, suffix, first, last, width=len(span[1]) if span[1].startswith("0") else 1)
