"""Copies of the English pages that teach the trees to do without English.

Few labelled pages are in other languages. On those the word weights say little, and a story is often a paragraph or
two among long lists. So each English page is also shown with most of its words unknown, and an article cut short.
"""

import random
from dataclasses import replace
from zlib import crc32

import numpy as np

from sitecrawler.extract.maintext.cues import ENGLISH
from sitecrawler.extract.maintext.model import EVERY_PAGE, WordWeights
from sitecrawler.extract.maintext.outline import Outline
from training.labels import words_of
from training.pages import weights_of

IMPORTANCE = {"article": 0.4, "forum": 0.5}  # beside the page itself
OTHER_IMPORTANCE = 0.3
STORY_SIZES = (200, 400, 800, 1600)  # bytes
VOCABULARIES = 4


def variant_of(example):
    """Return the copy of a page that `foreign` weights are to describe."""
    if example.kind == "article" and (example.labels > 0.5).any():
        example = _cut_short(example, random.Random(example.url).choice(STORY_SIZES))
    return replace(example, weights=example.weights * IMPORTANCE.get(example.kind, OTHER_IMPORTANCE))


def foreign(words):
    """Return several sets of weights. Each knows half of the names, no address, and only the translated words."""
    translated = {*ENGLISH.values(), *"©|»>:?%"}
    text = {word: weight for word, weight in words.text.items() if word in translated}
    kinds = {word: weights for word, weights in words.kinds.items() if not word.startswith("/")}
    return [WordWeights(_half(words.names, salt), text, _half(kinds, salt)) for salt in range(VOCABULARIES)]


def _half(weights, salt):
    return {
        word: value
        for word, value in weights.items()
        if word == EVERY_PAGE or word.startswith("<") or crc32(word.encode()) >> salt & 1
    }


def _cut_short(example, room):
    page, content = example.outline, np.flatnonzero(example.labels > 0.5)
    sizes = np.cumsum([page.sizes[at] * (at != page.title) for at in content])
    last = content[min(np.searchsorted(sizes, room, "right"), len(content) - 1)]
    stays = np.ones(len(page.blocks), bool)
    stays[last + 1 : content[-1] + 1] = False
    is_candidate = np.array(page.is_candidate)
    is_candidate[np.flatnonzero(is_candidate)] = stays
    outline, labels = Outline(*example.parsed, is_candidate=is_candidate.tolist()), example.labels[stays]
    lengths = np.array([len(words_of(block.text)) for block in outline.blocks])
    return replace(example, outline=outline, labels=labels, weights=weights_of(lengths, lengths[labels > 0.5].sum()))
