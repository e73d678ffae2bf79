"""A URL taken apart: its shape, how simple it is, and the things that it names."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus
from zlib import crc32

from sitecrawler.urls.parts import normalise, site_of, target_of

# A hash, a session's token or a timestamp.
_TOKEN = re.compile(r"(?=.*\d)(?=.*[a-f])[\da-f-]{12,64}|1\d{9}(?:\d{3})?|(?=.*\d.*\d)(?=.*[a-z])[\da-z]{20,}", re.I)
_EXTENSION = re.compile(r"\.[a-z]{2,5}$")
_NUMBER = re.compile(r"\d+")
_IS_NUMBER = re.compile(r"[-+]?\d[\d.,:+_T-]*")
_MOST_PARTS = 24
PARAMETER_COST = 8  # against 1 for a segment of the path


class Address(NamedTuple):
    site: str
    segments: tuple[str, ...]  # of the path
    parameters: dict[str, str]
    pairs: int  # in the query, where a name may come twice
    words: tuple[str, ...]  # the segments and the values that are neither numbers nor tokens
    numbers: tuple[str, ...]  # each with the name of its parameter, or with the segment before it
    tokens: tuple[str, ...]
    cost: int  # lower for a simpler address
    key: int  # a hash of its path and its query

    @property
    def shape(self) -> str:
        """What URLs of one kind share: their site, the depth of their path and the names of their parameters."""
        return f"{self.site} {len(self.segments)} {'&'.join(self.parameters)}"

    @property
    def section(self) -> str:
        """What the URLs in one part of a site share: the depth of their path, and its first folder."""
        folder = _NUMBER.sub("0", self.segments[0]) if len(self.segments) > 1 else ""
        return f"{self.site} {len(self.segments)} /{folder}"

    @property
    def pattern(self) -> str:
        """The shape within one section. Pages of one pattern mostly have one layout."""
        return f"{self.section} ?{'&'.join(self.parameters)}"

    @property
    def is_file(self) -> bool:
        """Whether it looks like the name of an HTML file, and no more."""
        return not (self.parameters or self.tokens) and "".join(self.segments[-1:]).endswith((".html", ".htm"))

    def numberless(self) -> str:
        """The address with `*` for each number and token, as in `/topic/*/lock?page=*`."""
        pairs = "&".join(f"{name}={self._masked(value)}" for name, value in self.parameters.items())
        return "/" + "/".join(map(self._masked, self.segments)) + (pairs and f"?{pairs}")

    def is_about(self, page: "Address") -> bool:
        """Whether it names what the page's own address does, and more: a view of that page, or a control on it."""
        subject = [*page.parameters.values()] or page.segments[-1:]
        if not subject or self.cost <= page.cost:
            return False
        return {*self.words, *self.tokens, *(number.rpartition(" ")[2] for number in self.numbers)}.issuperset(subject)

    def _masked(self, part: str) -> str:
        return "*" if part in self.tokens or _IS_NUMBER.fullmatch(part) else _NUMBER.sub("*", part)


@lru_cache(maxsize=512)
def address_of(url: str) -> Address:
    path, _, query = target_of(normalise(url)).replace("#", "/").partition("?")
    segments = tuple([_read(segment) for segment in path.split("/")[:_MOST_PARTS] if segment])
    parameters: dict[str, str] = {}
    pairs = sorted(query.replace(";", "&").split("&"))[:_MOST_PARTS] if query else []
    for pair in pairs:
        name, equals, value = pair.partition("=")
        name, value = (_read(name), _read(value)) if equals else ("", _read(name))  # as in `?PageName`
        parameters[name] = f"{parameters[name]},{value}" if name in parameters else value
    words, numbers, tokens = [], [], []
    for before, part in (*zip(("", *segments), segments, strict=False), *parameters.items()):
        part = _EXTENSION.sub("", part) if part[:1].isdecimal() else part
        if len(part) > 9 and _TOKEN.fullmatch(part):
            tokens.append(part)
        elif _IS_NUMBER.fullmatch(part):
            numbers.append(f"{before} {part}")
        else:
            words.append(part)
    cost = min(len(segments) + PARAMETER_COST * (len(pairs) + len(tokens)), 255)
    key = crc32(f"{segments}{parameters}".encode())
    return Address(
        site_of(url), segments, parameters, len(pairs), tuple(words), tuple(numbers), tuple(tokens), cost, key
    )


def _read(part: str) -> str:
    """Wikis write a title with spaces in one place and with underscores in another."""
    return unquote_plus(part).replace(" ", "_") if "%" in part or "+" in part else part
