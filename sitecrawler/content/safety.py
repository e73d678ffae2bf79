"""Which links a logged-in crawl may request: only those of which something shows that they read.

That is content under its own name, an entry of a menu, a pager, a file, or a word for reading. What is said after an
ID, or a control that each item repeats, may act until shown otherwise.
"""

import re
from collections import Counter
from functools import cached_property
from itertools import pairwise

from sitecrawler.content.addresses import Address, address_of
from sitecrawler.content.links import SHORT_LIST, PageLinks, name_in, turns_the_page
from sitecrawler.content.memory import SiteMemory, Topic
from sitecrawler.extract.blocks import CONTROL, HEADING, MARGINS
from sitecrawler.extract.links import NO_LABEL, Label
from sitecrawler.urls.actions import is_action, is_in_a_manual, is_signed_or_leaves, says_change, says_read, words_of
from sitecrawler.urls.files import names_a_file
from sitecrawler.urls.hints import Hint

_MAY_ACT, _ACTS = Hint.MAY_ACT.value, (Hint.MAY_ACT | Hint.ACTION).value
_ID = re.compile(r"(?:.*[-_])?(\d+)|[\da-f-]{16,}")
_DATE = re.compile(r"(?:^|/)(?:19|20)\d\d/\d\d?(?:/\d\d?)?/")
_LONGEST_CONTROL = 4  # words


class PageSafety:
    """Judges the links of one page."""

    def __init__(self, memory: SiteMemory, links: PageLinks) -> None:
        self._memory = memory
        self._links = links

    def hints_of(self, url: str, hints: int, *, has_own_name: bool) -> int:
        """Nothing if the link reads. `ACTION` if it says that it does not, and `MAY_ACT` if nothing shows either."""
        if hints & Hint.ACTION or is_signed_or_leaves(url):
            return _ACTS
        address, label = address_of(url), self._links.labels.get(url, NO_LABEL)
        name, is_control = name_in(label), self._is_control(url, address, label)
        is_titled = not is_control and (_is_spelt_out(label[0], address) or self._is_entry(address, label))
        if is_action(url):  # but an article may well be called "Delete Old Records"
            is_title = is_titled and _length(name) > 1 and not (address.numbers and says_change(name))
            return Hint.TITLED.value if is_title else _ACTS
        if says_change(name) and not is_titled and (is_control or not is_in_a_manual(url)):
            return _ACTS
        layout = f"{address.site}{address.numberless()}"
        if is_titled and address.numbers and "-" not in layout and not self._memory.get(Topic.READING, layout):
            self._memory.put(Topic.READING, layout, True, 1)
        if is_titled or says_read(name) or names_a_file(url) or self._memory.get(Topic.READING, layout):
            return 0
        if turns_the_page(name):
            return 0 if self._is_same_list(address) else _MAY_ACT
        if is_control or label[2] & CONTROL:
            return _MAY_ACT
        if not (address.parameters or address.numbers or address.tokens):
            return 0 if has_own_name or not address.is_about(self._links.page) else _MAY_ACT
        is_prominent = label[2] & HEADING or (label[2] & MARGINS and not address.numbers and address.pairs < 2)
        is_long = _length(name) > (_LONGEST_CONTROL if address.parameters else 1)
        return 0 if has_own_name and (is_prominent or is_long or is_in_a_manual(url)) else _MAY_ACT

    def _is_control(self, url: str, address: Address, label: Label) -> bool:
        """Whether the link looks like a control on something: on this page, on an item of a list, or on an ID."""
        name, is_entry = name_in(label), self._is_entry(address, label)
        # In `/forum/1/topic/kilns-5` and `/questions/12/how-to-fire-a-kiln`, what follows the ID is a title.
        is_title = _length(name) > 1 and (
            is_entry or (_is_spelt_out(label[0], address) and "-" in "".join(address.segments[-1:]))
        )
        if _says_more_after_an_id(address) and not is_title:
            return True
        if self._names[name, address.numberless()] > 1 or (address.parameters and address.is_about(self._links.page)):
            return not is_entry or _length(name) <= _LONGEST_CONTROL
        others = {self._first_with.get(each) for each in _ids_in(address)} - {url, None}
        return bool(others) and not (is_entry or is_title)

    def _is_entry(self, address: Address, label: Label) -> bool:
        """Whether it is one of a list of things: the links differ in their names and in one part of their address."""
        return self._entries[label[1], _slot(address)] >= SHORT_LIST

    def _is_same_list(self, address: Address) -> bool:
        """Whether a pager's address differs from the page's in little but a number."""
        page = self._links.page
        return len(set(address.words) - set(page.words)) <= 1 and len(address.parameters) <= len(page.parameters) + 2

    @cached_property
    def _entries(self) -> Counter[tuple[int, str]]:
        found = {(label[1], _slot(address_of(url)), name_in(label)) for url, label in self._links.labels.items()}
        return Counter(entry[:2] for entry in found if not turns_the_page(entry[2]) or entry[2].isdecimal())

    @cached_property
    def _names(self) -> Counter[tuple[str, str]]:
        return Counter((name_in(label), address_of(url).numberless()) for url, label in self._links.labels.items())

    @cached_property
    def _first_with(self) -> dict[str, str]:
        """For each ID in the page's addresses, the first that has it."""
        addresses = [("", self._links.page), *((url, address_of(url)) for url in self._links.labels)]
        return {each: url for url, address in reversed(addresses) for each in _ids_in(address)}


def _ids_in(address: Address) -> list[str]:
    found = map(_ID.fullmatch, (*address.segments[-1:], *address.parameters.values()))
    return [match[1] or match[0] for match in found if match]


def _says_more_after_an_id(address: Address) -> bool:
    """Whether a word follows an ID, as in `/addresses/2/make_default/`. After a date, it is a post's name."""
    is_id = [bool(_ID.fullmatch(segment)) for segment in address.segments]
    return (True, False) in pairwise(is_id) and not is_id[-1] and not _DATE.search("/".join(address.segments))


def _slot(address: Address) -> str:
    """The address without its numbers, and without the title that goes with one."""
    if not (address.numbers or address.tokens or any(map(_ID.fullmatch, address.segments[-1:]))):
        return str(address)  # nothing tells a list of words from a bar of commands
    return re.sub(r"[^/?&=]*-[^/?&=]*", "*", address.numberless())


def _is_spelt_out(name: str, address: Address) -> bool:
    """Whether the end of the path, or the only parameter, is the link's name. Then the name is the page's title."""
    words, parts = words_of(name), [*address.parameters.values()] or address.segments[-1:]
    is_long = _length(name) > 1 and (not says_change(name) or name.istitle())
    return is_long and len(parts) == 1 and "".join(words) in "".join(words_of(parts[0]))


def _length(name: str) -> float:
    """In words. Two Chinese characters make about one."""
    return sum(len(word) / 2 if word >= "\u2e80" else 1 for word in name.split())
