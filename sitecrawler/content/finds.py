"""Whether a page is a find: whether it shows something that the job lacked.

A find has new prose. Or its address names something new, and its blocks are mostly new, with their numbers, pictures
and embedded films. A new order or subset of known blocks is none, and neither is a date or an echo of the address.
"""

from array import array
from typing import NamedTuple
from zlib import crc32

from sitecrawler.content.addresses import address_of
from sitecrawler.content.memory import Seen, SiteMemory
from sitecrawler.extract.hashes import PageHashes

_FEWEST_PHRASES, _MANY_PHRASES = 3, 15  # about a sentence, and about a paragraph
_COMMON = 3  # what this many finds have is the site's own wording, and says nothing about a page
_PHRASE_SIZE = 25  # the characters of prose for which one phrase stands
_SENTENCE = 60  # characters
_THIN = 160  # a counter or a quote of the day has fewer


class Finding(NamedTuple):
    is_find: bool
    is_thin: bool = False  # so little of it is new that it may be noise
    is_copy: bool = False  # another page says just the same, and it is more than a few words


class Finds:
    """Remembers for each block and phrase the first page that had it, that page's size, and how many finds had it."""

    def __init__(self, memory: SiteMemory) -> None:
        self._seen = memory.seen[Seen.CONTENT]

    def remembers(self, url: str) -> bool:
        return self._seen.get(crc32(url.encode())) is not None

    def judge(self, url: str, hashes: PageHashes, *, names_something_new: bool) -> Finding:
        """Compare a page with those before it, and remember it. Give it the hashes without noise."""
        address = address_of(url)
        salt, page = crc32(address.site.encode()), crc32(url.encode())
        blocks = {
            fact ^ salt: size
            for fact, size, in_menu in zip(hashes.facts, hashes.sizes, hashes.in_menu, strict=True)
            if fact and size and not in_menu
        }
        phrases, gist = [phrase ^ salt for phrase in hashes.phrases], gist_of(hashes) ^ salt
        mine = page & ~0xFFF | min(sum(map(abs, blocks.values())).bit_length(), 63) << 4
        # What this page had first is still new when it is fetched again, as after a crash.
        known = {key: held for key, held in self._seen.among({*blocks, *phrases, gist}).items() if (held ^ mine) >> 12}
        counts = [known[phrase] & 15 for phrase in filter(known.__contains__, phrases)]
        new_phrases, old_phrases = len(phrases) - len(counts), sum(count < _COMMON for count in counts)
        has_prose = new_phrases >= _MANY_PHRASES or new_phrases >= max(_FEWEST_PHRASES, old_phrases / 10)

        is_simple = names_something_new and address.pairs < 2
        new = new_links = borrowed = 0
        for key, size in blocks.items():
            if (held := known.get(key)) is None:
                new, new_links = new + abs(size), new_links + (size < 0)
            elif held & 15 < _COMMON and not 0 < size < _SENTENCE:
                # A post is no copy of the far longer list that has quoted it.
                borrowed += 0 if is_simple and size > 0 and held & 0xFF0 > (mine & 0xFF0) + 16 else abs(size)
        # A diff sets known prose in new blocks.
        retold = min(new, max(0, old_phrases - new_phrases) * _PHRASE_SIZE) if not is_simple else 0
        new, borrowed = new - retold, max(borrowed, retold)
        is_new_page = names_something_new and (gist not in known or new_links > 0)
        is_find = has_prose or (is_new_page and new >= borrowed and bool(new or is_simple))

        changes = dict.fromkeys([page, gist, *blocks, *phrases, *(echo ^ salt for echo in hashes.echoes)], mine | 1)
        for key, held in known.items():
            if held & 15 < _COMMON and (is_find or (is_new_page and is_simple)):
                changes[key] = held + 1
            else:
                del changes[key]
        self._seen.put(changes)
        return Finding(
            is_find, is_find and bool(known) and (new <= _THIN or hashes.has_date), gist in known and old_phrases > 0
        )


def gist_of(hashes: PageHashes) -> int:
    """A hash of what a page says, in any order, apart from its menus, its links, its dates and its own address."""
    facts = zip(hashes.facts, hashes.sizes, hashes.in_menu, strict=True)
    return crc32(
        array("I", sorted({fact for fact, size, in_menu in facts if fact and size > 0 and not in_menu})), hashes.rest
    )
