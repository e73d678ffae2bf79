"""A URL taken apart into the slots in which it can differ from others of its pattern."""

import re
from functools import lru_cache
from itertools import filterfalse
from typing import NamedTuple
from urllib.parse import unquote_plus

from sitecrawler.policy.urls import normalise, site_of, target_of

_DIGITS = re.compile(r"\d+")
_HASH = r"(?=.*\d)(?=.*[a-f])[\da-f-]{7,64}"
_OPAQUE_SEGMENT = re.compile(_HASH)
_OPAQUE_VALUE = re.compile(rf"{_HASH}|1\d{{9}}(?:\d{{3}})?|(?=.*\d)(?=.*[a-z])[\da-z]{{16,}}", re.I)
_PAGER_NAME = re.compile(
    r"(?:\w*[_-])?(?:page|paged|pg|pn|pageno|pagenum|start|offset|ofs|skip|after|before|cursor)", re.I
)
_PAGER_PATH = re.compile(r"(?:page|/p|index|list)[/_-]?\d+(?:/|\.\w+)?$", re.I)
_LANGUAGE_NAME = re.compile(r"lang(?:uage)?|locale|hl|lng", re.I)
_LANGUAGE_OR_VERSION = re.compile(r"[a-z]{2}(?:[-_][a-zA-Z]{2,4})?|v\d+|v?\d+\.[\dx.]+|latest|stable")
_COMMAND_NAMES = frozenset("a act action cmd do op mod mode view task format type tab module page".split())
_COMMAND = re.compile(r"[A-Za-z_]{1,20}")
_MOST_SLOTS = 24
_LONGEST_VALUE = 200

Slot = int | str  # a position in the path, or a parameter's name


class Address(NamedTuple):
    site: str
    segments: tuple[str, ...]
    parameters: dict[str, str]
    slots: dict[Slot, str]  # the segments with their numbers masked, then the parameters; an opaque value is "#"
    opaque: dict[Slot, str]  # the slots that hold a token, a hash or a timestamp, with their values
    pattern: str  # shared by the URLs of a site that have as many segments and the same parameters
    plain: int  # shared by those that differ only in opaque values; valid in this process only
    is_pager: bool
    is_static_file: bool

    @property
    def names_an_edition(self) -> bool:
        """Whether it names a language or a version. Some pages of an edition are copies, and others are not."""
        in_path = not self.parameters and any(map(_LANGUAGE_OR_VERSION.fullmatch, self.segments[:-1]))
        return in_path or any(map(_LANGUAGE_NAME.fullmatch, self.parameters))

    @property
    def is_file_of_an_edition(self) -> bool:
        """Whether it is a static file of a language or a version, with no number that could go on without end."""
        others = filterfalse(_LANGUAGE_OR_VERSION.fullmatch, self.segments)
        return self.is_static_file and self.names_an_edition and not any(map(_DIGITS.search, others))

    @property
    def has_command(self) -> bool:
        return any(is_command(*pair) for pair in self.parameters.items())

    def names(self) -> list[str]:
        """The things that the address names. A number is one only together with what it numbers."""
        names = [
            f"{name}={value}" if value.isdecimal() else value
            for name, value in self.parameters.items()
            if name not in self.opaque
        ]
        before = ""
        for position, segment in enumerate(self.segments):
            if position not in self.opaque:
                names.append(before := f"{before}/{segment}" if segment.isdecimal() else segment)
        if len(self.segments) > 1 and not self.parameters and len(self.segments) - 2 not in self.opaque:
            names.append("/".join(self.segments[-2:]))
        return names

    def added_segment(self, page: "Address") -> int | None:
        """The position of the one word by which this path is longer than the page's, as in `/story/print`."""
        if page.parameters or not 1 < len(page.segments) + 1 == len(self.segments) <= _MOST_SLOTS:
            return None
        pairs = enumerate(zip(self.segments, page.segments, strict=False))
        position = next((position for position, (mine, its) in pairs if mine != its), len(page.segments))
        word, rest = self.segments[position], self.segments[position + 1 :]
        is_word = self.slots[position] == word and not _LANGUAGE_OR_VERSION.fullmatch(word)
        return position if is_word and rest == page.segments[position:] else None

    def is_view_of(self, page: "Address", subjects: list[str]) -> bool:
        """Whether this query names the page's subject and adds something.

        `subjects` are the values of the parameters that pick the page.
        """
        if self.pattern == page.pattern and len(self.parameters) == 1:
            return False
        values = self.parameters.values()
        if page.parameters:
            only_adds = self.segments == page.segments and self.parameters.items() > page.parameters.items()
            return only_adds or (bool(subjects) and all(subject in values for subject in subjects))
        path = "/" + "/".join(page.segments)
        return self.segments[-1:] == page.segments[-1:] or any(value and path.endswith(f"/{value}") for value in values)


def is_command(slot: Slot, value: str) -> bool:
    """Whether a parameter looks as if it picks a view, as `action=history` does."""
    return slot in _COMMAND_NAMES and bool(_COMMAND.fullmatch(value))


@lru_cache(maxsize=512)
def address_of(url: str) -> Address:
    path, _, query = target_of(normalise(url)).replace("#", "/").partition("?")
    segments = tuple([_read(segment) for segment in path.split("/") if segment])
    parameters: dict[str, str] = {}
    for pair in sorted(query.replace(";", "&").split("&"))[:_MOST_SLOTS] if query else ():
        name, equals, value = pair.partition("=")
        if not equals and (len(name) > 12 or name.isdecimal()):  # as in `?PageName`
            name, value = "", name
        name, value = _read(name), _read(value)
        parameters[name] = f"{parameters[name]},{value}" if name in parameters else value
    slots: dict[Slot, str] = {}
    opaque: dict[Slot, str] = {}
    for position, segment in enumerate(segments[:_MOST_SLOTS]):
        slots[position], is_opaque = _mask(segment)
        if is_opaque:
            opaque[position] = segment
    for name, value in parameters.items():
        if len(value) > 6 and _OPAQUE_VALUE.fullmatch(value):
            opaque[name] = value
        slots[name] = "#" if name in opaque else value
    site = site_of(url)
    plain = hash((site, *(pair for pair in (*enumerate(segments), *parameters.items()) if pair[0] not in opaque)))
    is_pager = bool(_PAGER_PATH.search(path)) or any(
        (value.isdecimal() or name in opaque) and _PAGER_NAME.fullmatch(name) for name, value in parameters.items()
    )
    pattern = f"{site} {len(segments)} {'&'.join(parameters)}"
    is_static_file = not (parameters or opaque) and "".join(segments[-1:]).endswith((".html", ".htm"))
    return Address(site, segments, parameters, slots, opaque, pattern, plain, is_pager, is_static_file)


@lru_cache(maxsize=2048)
def _read(part: str) -> str:
    """Wikis write a title with spaces in one place and with underscores in another."""
    return unquote_plus(part).replace(" ", "_")[-_LONGEST_VALUE:]


@lru_cache(maxsize=2048)
def _mask(segment: str) -> tuple[str, bool]:
    return ("#", True) if _OPAQUE_SEGMENT.fullmatch(segment) else (_DIGITS.sub("0", segment), False)
