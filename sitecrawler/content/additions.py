"""What a browser added to a page."""

import re
from collections import Counter
from collections.abc import Mapping

from sitecrawler.content.addresses import address_of
from sitecrawler.extract.blocks import MARGINS
from sitecrawler.extract.hashes import LONGEST_FACT, pictures_of, size_of, text_hash, words_of
from sitecrawler.extract.links import Label
from sitecrawler.extract.page import Source, blocks_of
from sitecrawler.urls.actions import is_action
from sitecrawler.urls.responses import looks_like_log_in

_PRICE = re.compile(r"[$€£¥₹￥]\s?\d|\d\s?(?:[$€£元円]|USD|EUR)")
_FEWEST_WORDS = 12  # as many as make prose a find
_FEWEST_FIGURES = 3


def may_be_content(link: str) -> bool:
    """A link to log in or to act is no reason to use a browser."""
    return not (looks_like_log_in(link) or is_action(link))


def added_links(url: str, labels: Mapping[str, Label]) -> set[int]:
    """Hashes of the new links that a script added, which are the same on each page that gets the same control.

    The entries of a list and the next page of a series count by their address. Any other link, such as to a log-in
    that returns to this page, counts by its name.
    """
    shapes, own = Counter(address_of(link).shape for link in labels), address_of(url).shape
    return {
        text_hash(
            link
            if shapes[shape := address_of(link).shape] > 1 or shape == own
            else " ".join(words_of(label[0], True)[0])
        )
        for link, label in labels.items()
        if may_be_content(link)
    }


def additions_of(static: Source, rendered: Source) -> set[int]:
    """Hashes of the added lines, which are the same on each page that gets the same clock or banner.

    Text that a script only moves or repeats, as in a table of contents, is no addition. This runs in a reader process.
    """
    before = blocks_of(static)
    texts = {block.text for block in before}
    known = {word for text in texts for word in words_of(text)[0]}
    body = [block for block in blocks_of(rendered) if size_of(block) and not block.flags & MARGINS]
    added = [(block.text, words_of(block.text)[0]) for block in body if block.text not in texts]
    added = [(text, words) for text, words in added if not known.issuperset(words)]
    new = {word for _, words in added for word in words} - known
    is_bare = sum(size_of(block) for block in before if not block.flags & MARGINS) < LONGEST_FACT
    has_words = is_bare or (
        sum(max(len(word) // 2, 1) if word >= "\u2e80" else not word.isdecimal() for word in new) >= _FEWEST_WORDS
    )
    has_figures = sum(any(word.isdecimal() and word in new for word in words) for _, words in added) >= _FEWEST_FIGURES
    found = {text_hash(" ".join(words)) for text, words in added if has_figures or _PRICE.search(text)}
    found |= {text_hash(" ".join(filter(str.isalpha, words))) for _, words in added if has_words and not has_figures}
    if is_bare:
        found |= {text_hash(picture) for block in body if block.text not in texts for picture in pictures_of(block)}
    return found
