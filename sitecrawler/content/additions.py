"""What a browser added to a page. This runs in a reader process."""

import re
from zlib import crc32

from sitecrawler.extract.blocks import CONTROL, Block
from sitecrawler.extract.marks import pictures_of, size_of, split_margins
from sitecrawler.extract.page import Source, blocks_of
from sitecrawler.extract.wording import LONGEST_LINE, words_and_numbers

_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,2}|\w+")
_CONSENT = re.compile(r"\b(?:we|site|website) uses? cookies|accept (?:all )?cookies|cookie (?:policy|settings)", re.I)
_PRICE = re.compile(r"[$€£¥₹￥]\s?\d|\d\s?(?:[$€£元円]|USD|EUR)")
_FEWEST_WORDS = 5
_FEWEST_FIGURES = 3


def additions_of(static: Source, rendered: Source) -> set[int]:
    """Hashes of the added lines, which are the same on each page that gets the same clock or banner.

    Text that a script only moves or repeats, as in a table of contents, is no addition. Links are judged apart.
    """
    before = blocks_of(static)
    known = set(_WORD.findall(" ".join(block.text for block in before).lower()))
    texts, had_pictures = {block.text for block in before}, any(map(pictures_of, split_margins(before)[0]))
    added: list[tuple[Block, set[str]]] = []
    pictures: list[str] = []
    for block in split_margins(blocks_of(rendered))[0]:
        pictures += () if had_pictures else pictures_of(block)
        if block.text not in texts and size_of(block) and not block.flags & CONTROL and not _CONSENT.search(block.text):
            words, numbers, _ = words_and_numbers(block.text[: 4 * LONGEST_LINE], keep_times=False)
            if new := set(_WORD.findall(" ".join(words + numbers))) - known:
                added.append((block, new))
    new_words = {word for _, new in added for word in new}
    has_figures = sum(any(map(str.isdecimal, new)) for _, new in added) >= _FEWEST_FIGURES
    found = {crc32(picture.encode()) for picture in pictures if sum(map(size_of, before)) < LONGEST_LINE}
    for block, _ in added:
        words, numbers, _ = words_and_numbers(block.text[: 4 * LONGEST_LINE], keep_times=False)
        if has_figures or _PRICE.search(block.text):
            found.add(crc32(" ".join(words + numbers).encode()))
        elif len(new_words) >= _FEWEST_WORDS:
            found.add(crc32(" ".join(words).encode()))
    return found
