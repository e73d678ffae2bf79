"""Telling the links that have a name of their own, which are always followed, from those that are sampled.

People link to content by its own name, and to views by a word that recurs: "edit", "history", "reply". Of the
links with one name, the one with the simplest address is taken to be the page's own. Names are finite, so this ends.
"""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple
from zlib import crc32

from sitecrawler.content.addresses import PARAMETER_COST, Address, address_of
from sitecrawler.content.memory import Seen, SiteMemory
from sitecrawler.extract.links import NO_LABEL, Label
from sitecrawler.urls.hints import Hint

_SAMPLED, _NAMES_NOTHING_NEW, _NOT_NEXT = Hint.SAMPLED.value, Hint.NAMES_NOTHING_NEW.value, Hint.NOT_NEXT.value
_VIEW = Hint.VIEW.value
SHORT_LIST, _LONG_LIST = 3, 8  # links of one shape in one place
_MOST_EDITIONS = 16  # versions or languages of a site, whose lists have the same names
_RECURRING = 3  # a name that this many addresses have is a word for a view
_NUMBER = re.compile(r"[a-z]*\d[a-z\d]*")
_COUNT = re.compile(r"[1-9]\d*")
_WORD = re.compile(r"[^\W_]+")
_LETTER = re.compile(r"[^\W\d_]")
_ARROWS = r"[\s\[\]()«»‹›<>←→.…]*"
_PAGER = re.compile(
    rf"{_ARROWS}(?:(?:page|第)? ?\d+ ?页?|[上下前后首尾末]一?[页頁]|更多|次へ|前へ|weiter|zurück|suivante?|précédente?"
    rf"|siguiente|anterior|далее|назад|(?:next|prev|previous|older|newer|first|last|more)(?: \w+){{0,2}})?{_ARROWS}"
)


class Link(NamedTuple):
    hints: int
    style: int = 0  # a hash of what it shares with the other links of its kind, apart from the shape of its address


def name_in(label: Label) -> str:
    return " ".join(label[0].casefold().split())


@lru_cache(maxsize=500)
def _words_in(name: str) -> str:
    """The name without its punctuation, and with a zero for each number."""
    return " ".join(_WORD.findall(_NUMBER.sub("0", name)))


@lru_cache(maxsize=500)
def turns_the_page(name: str) -> bool:
    """Whether a name is a pager's: a number, an arrow, or a word such as "next"."""
    return bool(name and _PAGER.fullmatch(name))


class PageLinks:
    """Judges the links of one page, and remembers their names and the things that they name.

    Beside each hash stands who had it first, so a page that is fetched again after a crash gets the same verdicts.
    """

    def __init__(self, memory: SiteMemory, url: str, labels: Mapping[str, Label]) -> None:
        self.page = address_of(url)
        self.labels = labels
        self._salt = crc32(f"{self.page.site} ".encode())
        self._names, self._things = memory.seen[Seen.NAMES], memory.seen[Seen.THINGS]

    def has_new_names(self) -> bool:
        """Whether the page lists new things under names that no other page had, which makes it a find."""
        count = 0
        for url, label in self.labels.items():
            if self._names.get(self._key(words := _words_in(name_in(label)))) is None and _LETTER.search(words):
                address = address_of(url)
                is_new = not self._is_view(address, label) and self._new_things(address)
                count += bool(is_new) and self._is_first(f"name {words}", self.page)
        return count >= SHORT_LIST

    def judge(self, url: str, *, is_on_a_find: bool, is_on_a_chain: bool) -> Link:
        """`is_on_a_chain` says that this page may pass on the long allowance that a pager or a calendar gets."""
        address, label = address_of(url), self.labels.get(url, NO_LABEL)
        name, new_things, is_view = name_in(label), self._new_things(address), self._is_view(address, label)
        if new_things:
            self._things.put(new_things)
        is_next = is_on_a_chain and self._is_next(address, name)
        hints = 0 if new_things or is_next else _NAMES_NOTHING_NEW
        if "://" in name:  # an address is no name
            name = ""
        elif address.parameters and address.segments and self._has_simpler(address.segments[-1], address):
            # "Old Mill, edited" and "New Kiln, edited" are one name if the paths alone lead to the mill and the kiln.
            subject = set(_WORD.findall(" ".join(address.segments).casefold()))
            name = _WORD.sub(lambda word: "" if word[0] in subject else word[0], name)
        is_own, users = self._has_own_name(address, label, name, is_fresh=bool(new_things), is_on_a_find=is_on_a_find)
        # "Reviews (0)" is of another kind than "Reviews (3)".
        style = _COUNT.sub("1", name) if users >= _RECURRING else str(label[1])
        if is_view:
            added = (*address.words, *(() if new_things else address.numbers))
            style += " ".join(part for part in added if part not in (*self.page.words, *self.page.numbers))
            hints |= _VIEW if address.parameters and not is_next and self.list_size(address, label) < _LONG_LIST else 0
        return Link(
            hints | (0 if is_own else _SAMPLED) | (0 if is_own or is_next else _NOT_NEXT), crc32(style.encode()) >> 1
        )

    def _is_view(self, address: Address, label: Label) -> bool:
        """Whether it adds something to this page's own address, and is not one of the many entries of its folder."""
        return address.is_about(self.page) and (bool(address.parameters) or self.list_size(address, label) < _LONG_LIST)

    def _is_next(self, address: Address, name: str) -> bool:
        """Whether it is another page of this list or calendar, which no address has named yet."""
        page, is_simple = self.page, address.cost - len(address.segments) <= 2 * PARAMETER_COST
        is_pager = turns_the_page(name) and address.segments[:1] == page.segments[:1]
        is_next = (is_pager and not name.isdecimal()) or (
            is_simple and (is_pager or address.numberless() == page.numberless())
        )
        return is_next and self._is_first(f"{address.words} {address.numbers}", address)

    def list_size(self, address: Address, label: Label) -> int:
        """How many names there are among the links of this shape in this place."""
        return self._lists[label[1], address.shape]

    @cached_property
    def _lists(self) -> Counter[tuple[int, str]]:
        entries = {(label[1], address_of(url).shape, label[0]) for url, label in self.labels.items()}
        return Counter(entry[:2] for entry in entries)

    @cached_property
    def _lowest_costs(self) -> dict[str, int]:
        costs = sorted((address_of(url).cost, label[0]) for url, label in self.labels.items())
        return {name: cost for cost, name in reversed(costs)}

    def _has_own_name(
        self, address: Address, label: Label, name: str, *, is_fresh: bool, is_on_a_find: bool
    ) -> tuple[bool, int]:
        """Also returns how many addresses have had the name, whatever its numbers."""
        words = _words_in(name)
        is_first, ties, users = self._take_name(words, address)
        if address.is_file and self._has_own_file_name(address, is_on_a_find):
            return True, users
        if is_first and address.parameters and address.cost > self._lowest_costs.get(label[0], 0xFF):
            return False, users
        if is_first and _LETTER.search(words) and not turns_the_page(name):
            # The filters of a list can be combined without end, and each combination may have a name.
            combines_filters = bool(self.page.parameters) and address.segments == self.page.segments
            return is_fresh or is_on_a_find or not combines_filters, users
        if self._is_view(address, label) or turns_the_page(name):
            return False, users
        if "0" in words:  # "Episode 7" is a name in a list of episodes, but "March 2031" is none in a calendar
            is_listed = is_on_a_find and is_fresh and address.pairs < 2
            is_listed = is_listed and self.list_size(address, label) >= SHORT_LIST
            return is_listed and self._take_name(name, address)[0], users
        is_edition = ties and users <= _MOST_EDITIONS and not (address.parameters or address.tokens)
        return is_edition and self.list_size(address, label) >= _LONG_LIST, users

    def _has_own_file_name(self, address: Address, is_on_a_find: bool) -> bool:
        """A file's name is a name too. Each language of a manual has the same ones, translated or not."""
        file = "/".join(address.segments[-2:])
        is_first, ties, _ = self._take_name(file, address)
        if (words := _NUMBER.sub("0", file)) != file and is_first and not is_on_a_find:
            return self._take_name(words, address)[0]
        return is_first or ties

    def _take_name(self, name: str, address: Address) -> tuple[bool, bool, int]:
        """Returns whether no address as simple has had the name, whether none is simpler, and how many have had it."""
        key, owner, cost = self._key(name), address.key & 0xFFFF, address.cost
        held = self._names.get(key) or 0xFF00
        first, lowest, users = held >> 16, held >> 8 & 0xFF, held & 0xFF
        if users and first == owner and lowest == cost:
            return True, True, users
        if users < 2 * _MOST_EDITIONS or cost < lowest:
            simplest = owner << 16 | cost << 8 if cost < lowest or not users else held & ~0xFF
            self._names.put({key: simplest | min(users + 1, 0xFF)})
        return cost < lowest or not users, cost <= lowest, users + 1

    def _new_things(self, address: Address) -> dict[int, int]:
        """Return the words and IDs that no simpler address has had. In a short one, all numbers count as one."""
        path = "/" + "/".join(self.page.segments)  # a log-in that returns to this page names nothing by that
        things = [
            *(word for word in address.words if len(path) < 2 or path not in word),
            *([" ".join(address.numbers)] if address.pairs < 3 else address.numbers),
        ]
        if len(address.tokens) == 1 and address.pairs < 2 and self._token_uses[address.tokens[0]] < SHORT_LIST:
            things += address.tokens  # it is an ID, since a session's token would be on every link
        mine = address.key & ~0xFF | address.cost
        return {
            key: mine
            for key in map(self._key, things)
            if (held := self._things.get(key)) is None or held == mine or address.cost < held & 0xFF
        }

    @cached_property
    def _token_uses(self) -> Counter[str]:
        return Counter(token for url in self.labels for token in address_of(url).tokens)

    def _has_simpler(self, thing: str, address: Address) -> bool:
        return (self._things.get(self._key(thing)) or 0xFF) & 0xFF < min(address.cost, PARAMETER_COST)

    def _is_first(self, thing: str, address: Address) -> bool:
        key, mine = self._key(thing), address.key
        if (held := self._things.get(key)) is None:
            self._things.put({key: mine})
        return held in (None, mine)

    def _key(self, text: str) -> int:
        return crc32(text.encode(), self._salt)
