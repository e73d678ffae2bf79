"""The groups of URLs that one URL belongs to, and whose samples therefore say something about it."""

from typing import NamedTuple

from sitecrawler.content.addresses import Address, Slot, address_of, is_command
from sitecrawler.policy.actions import is_action
from sitecrawler.policy.hints import Hint
from sitecrawler.policy.recent import Recent

_FEWEST_SHARING = 4
_MOST_VIEWS = 3
_ALWAYS_SHARED = 25
_WARNING_HINTS = (Hint.NOFOLLOW | Hint.FEED).value


class Group(NamedTuple):
    name: str
    size: int  # how many of its URLs were found
    trait: tuple[Slot, str] | None = None  # the value that all its URLs have in one slot


class Sample(NamedTuple):
    """A URL whose turn has come, with what is known of it before its request."""

    url: str
    address: Address
    hints: int
    referrer: str | None
    groups: list[Group]  # its pattern, then that pattern with each value that many of its URLs share
    is_view: bool  # it names the subject of the page that links to it
    is_form: bool  # it asks to edit or to delete something
    is_fresh: bool  # it names something that no URL before it did, or names it more simply
    is_repeat: bool  # it is not fresh, or only a token tells it from a URL that was sent

    @property
    def has_new_token(self) -> bool:
        return bool(self.address.opaque) and not self.is_fresh

    @property
    def is_suspect(self) -> bool:
        return self.is_view or bool(self.hints & _WARNING_HINTS) or self.has_new_token


class _Names:
    """The things that URLs have named, each with the length of the simplest such URL."""

    def __init__(self) -> None:
        self._lengths: Recent[int, int] = Recent(10_000)

    def lacks(self, address: Address, names: list[str]) -> bool:
        return bool(self._improved(address, names)) or address.is_pager or not names

    def add(self, address: Address, names: list[str]) -> bool:
        """Returns what `lacks` did."""
        improved = self._improved(address, names)
        self._lengths.update(improved)
        return bool(improved) or address.is_pager or not names

    def _improved(self, address: Address, names: list[str]) -> dict[int, int]:
        length = 1 + len(address.segments) + 2 * (len(address.parameters) + len(address.opaque))
        keys = [hash((address.site, name)) for name in names]
        return {key: length for key in keys if length < (self._lengths.get(key) or length + 1)}


class Census:
    """Counts the URLs that a crawl finds, to tell `action=edit`, which many share, from `title=Kiln`."""

    def __init__(self) -> None:
        self._counted: Recent[int, bool] = Recent(8_000)
        self._counts: Recent[tuple[str, Slot | None, str], int] = Recent(5_000)
        self._listed: Recent[tuple[str, str], int] = Recent(2_000)  # new things of a pattern that a page named
        self._found, self._fetched = _Names(), _Names()
        self._sent: Recent[int, bool] = Recent(5_000)

    def count(self, url: str, address: Address, referrer: str | None) -> bool:
        """Returns whether the URL is the first, or the simplest so far, to name something."""
        is_first = self._counted.get(hash(url))
        if is_first is None:
            for slot, value in [(None, ""), *_traits(address)]:
                key = (address.pattern, slot, value)
                self._counts[key] = (self._counts.get(key) or 0) + 1
            is_first = self._counted[hash(url)] = self._found.add(address, address.names())
            if is_first and referrer:
                self._listed[referrer, address.pattern] = (self._listed.get((referrer, address.pattern)) or 0) + 1
        return is_first

    def sample(self, url: str, hints: int, referrer: str | None) -> Sample:
        address = address_of(url)
        self.count(url, address, referrer)
        shared, is_fresh = self._shared(address), self._fetched.lacks(address, self._names(address))
        is_repeat = not is_fresh or bool(address.opaque and self._sent.get(address.plain))
        total = self._counts.get((address.pattern, None, "")) or 1
        if not is_fresh:  # what many views share is then only the subject that they show
            shared = [
                (slot, value, size) for slot, value, size in shared if 16 * size >= total or is_command(slot, value)
            ]
        is_view = self.is_view(url, referrer)
        if address.has_command and (is_repeat or is_view):  # the command decides, whatever else the query has
            pattern = f"{address.site} {len(address.segments)} commands{'#' * len(address.opaque)}"
        elif is_repeat:  # one view comes with many combinations of hashes, so they are left out
            names = "&".join(name for name in address.parameters if name not in address.opaque)
            pattern = f"{address.site} {len(address.segments)} {names} again{'#' * bool(address.opaque)}"
        else:
            pattern = address.pattern
        groups = [Group(pattern, total)]
        groups += [Group(f"{pattern} {slot}={value}", size, (slot, value)) for slot, value, size in shared]
        return Sample(url, address, hints, referrer, groups, is_view, is_form(url), is_fresh, is_repeat)

    def is_view(self, url: str, referrer: str | None) -> bool:
        address = address_of(url)
        if referrer is None or address.is_pager or address.is_static_file:
            return False
        if is_form(url):
            return True
        if self._counted.get(hash(url)) and (self._listed.get((referrer, address.pattern)) or 0) > _MOST_VIEWS:
            return False  # the page is a list, and this is one of its entries
        page = address_of(referrer)
        if not address.parameters:
            slot = address.added_segment(page)
            return (
                slot is not None and (self._counts.get((address.pattern, slot, address.slots[slot])) or 0) > _MOST_VIEWS
            )
        shared = {slot for slot, _, _ in self._shared(page)} if page.parameters else ()
        subjects = [value for name, value in page.parameters.items() if value and name not in shared]
        return address.is_view_of(page, subjects)

    def sent(self, address: Address) -> None:
        self._fetched.add(address, self._names(address))
        if address.opaque:
            self._sent[address.plain] = True

    def _names(self, address: Address) -> list[str]:
        names = address.names()
        if len(address.opaque) == 1:
            # A hash is the subject of an address in which all else is common.
            half = (self._counts.get((address.pattern, None, "")) or 0) / 2
            others = (pair for pair in address.slots.items() if pair[0] not in address.opaque)
            if all(
                is_command(*pair) or ("0" not in pair[1] and (self._counts.get((address.pattern, *pair)) or 0) >= half)
                for pair in others
            ):
                names += address.opaque.values()
        return names

    def _shared(self, address: Address) -> list[tuple[Slot, str, int]]:
        total, shared = self._counts.get((address.pattern, None, "")) or 1, []
        for slot, value in _traits(address):
            size = self._counts.get((address.pattern, slot, value)) or 1
            is_common = size >= _ALWAYS_SHARED or (size >= _FEWEST_SHARING and 16 * size >= total)
            if is_common or is_command(slot, value):
                shared.append((slot, value, size))
        return shared


def asks_to_act(url: str) -> bool:
    """Whether the URL has a command such as `action=edit` or `do=delete`."""
    return address_of(url).has_command and is_action(url)


def is_form(url: str) -> bool:
    """Whether it also names what to act on. A visitor gets a form or a refusal."""
    return len(address_of(url).parameters) > 1 and asks_to_act(url)


def _traits(address: Address) -> list[tuple[Slot, str]]:
    traits = [(slot, value) for slot, value in address.slots.items() if value != "#" or isinstance(slot, int)]
    # A wiki's namespace is a trait too.
    return traits + [(slot, value.partition(":")[0] + ":") for slot, value in traits if ":" in value[1:-1]]
