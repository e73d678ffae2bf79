"""Text as the search index takes it, and snippets of it.

Chinese, Japanese and Thai put no spaces between words. Each such character is indexed as a word and a
query's run of them is a phrase, which finds words of any length without a dictionary.
"""

import re
import unicodedata
from itertools import islice

from sitecrawler.extract.page import unpack
from sitecrawler.extract.text import fold

_UNSPACED = "\u0e01-\u0e30\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_RUN = re.compile(f"[{_UNSPACED}]+")
_TERM = re.compile(f"[{_UNSPACED}]+|[^\\s{_UNSPACED}]+")
# Stands where a run of such characters was broken, so that no phrase spans two sentences.
_GAP = " zzgap "
_BROKEN_RUN = re.compile(f"(?<=[{_UNSPACED}])\\W+(?=[{_UNSPACED}])")
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W{_UNSPACED}][^\\s{_UNSPACED}]*")
_SNIPPET = 160


def count_words(text: str) -> int:
    """Each character of a script without spaces counts as a word, as it does in a word processor."""
    return len(_WORD.findall(text))


def searchable(text: str) -> str:
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text)
    return _RUN.sub(lambda run: f" {' '.join(run[0])} ", _BROKEN_RUN.sub(_GAP, text))


def searchable_pages(pages: list[tuple[int, str | None, bytes]]) -> list[tuple[int, str, str]]:
    """For rows of an id, a title and packed text."""
    return [(number, searchable(title or ""), searchable(unpack(text).decode())) for number, title, text in pages]


def terms_of(query: str) -> list[str]:
    return [term for term in _TERM.findall(unicodedata.normalize("NFKC", query)) if re.search(r"[^\W_]", term)]


def match_expression(terms: list[str]) -> str:
    """FTS5 syntax that asks for every term, whatever characters it has."""
    return " ".join('"' + re.sub(r'["\x00]', " ", searchable(term)) + '"' for term in terms)


def snippet(text: str, terms: list[str]) -> str:
    """The stretch of the text that shows the most terms."""
    # The index matches other forms of a word too, so only its start is looked for.
    stems = [re.escape(word[: max(4, len(word) - 3)]) for term in terms for word in re.findall(r"[^\W_]+", term)]
    pattern = re.compile("|".join(f"({stem})" for stem in stems), re.I)
    found = [(match.start(), match.lastindex) for match in islice(pattern.finditer(text), 300)]
    best = max(
        (start for start, _ in found),
        key=lambda start: len({term for at, term in found if start <= at < start + _SNIPPET // 2}),
        default=0,
    )
    start = max(best - _SNIPPET // 4, 0)
    end = start + _SNIPPET
    return f"{'...' if start else ''}{fold(text[start:end])}{'...' if end < len(text) else ''}"
