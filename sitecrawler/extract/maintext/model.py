"""The trained model, which gives each block of a page its chance of being main content."""

import json
import struct
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate, repeat
from math import exp, sqrt
from operator import sub
from pathlib import Path
from typing import Any, NamedTuple

from sitecrawler.extract.blocks import Box
from sitecrawler.extract.maintext.features import feature_rows
from sitecrawler.extract.maintext.outline import OPENING, Outline, words_of_block, words_of_element

MODEL_FILE = Path(__file__).with_name("model.json")
PAGE_KINDS = (("documentation",), ("article",), ("forum",), ("product",), ("collection", "listing"), ("service",))
EVERY_PAGE = ""  # the word that all pages have

SCALE = 256  # a score is the log-odds times this
_AT_ONCE = 2000  # blocks, which bounds the memory that a huge page takes
_FEW = 64  # blocks; up to so many, the offsets are kept for the next page
_BIAS = 1 << 15  # keeps a negative score inside its 16 bits

# The feature, the least value that goes right, what going right adds to the score, and the numbers of the
# splits that follow on the left and on the right. At a leaf that number is 0.
Split = Sequence[int]


class Prediction(NamedTuple):
    chances: list[float]  # one for each block
    kinds: set[str]  # those of `PAGE_KINDS` that the page seems to be


class WordWeights:
    """Three linear models, whose scores are among the features of the trees. Weights are hundredths of log-odds.

    `names` has two weights for a word in an element's name: one for all that is inside the element, and one that
    halves at each level below it. `text` has one for a word at the start of a block. `kinds` has one for each of
    `PAGE_KINDS`, for a word of any name on the page or of its address.
    """

    def __init__(
        self, names: Mapping[str, Sequence[int]], text: Mapping[str, int], kinds: Mapping[str, Sequence[int]]
    ) -> None:
        self.names, self.text, self.kinds = names, text, kinds
        self._of_element = lru_cache(maxsize=8192)(self._weigh_element)
        self._of_opening = lru_cache(maxsize=2000)(self._weigh_opening)  # a site's pages share many lines

    def describe(self, page: Outline) -> tuple[list[bytes], list[int]]:
        """Return the features of each block, and the score of each kind of page."""
        names: dict[Box | None, tuple[int, int, int]] = {None: (0, 0, 0)}
        elements = {}  # a page has many of each name
        for box in page.boxes:
            get = box.attributes.get  # as in `words_of_box`, without a call for each box
            inside, close, words = self._of_element(box.tag, get("class"), get("id"), get("role"), get("itemprop"))
            elements[id(words)] = words
            path, near, lowest = names[box.parent]
            names[box] = (path + inside, near // 2 + close, inside if inside < lowest else lowest)
        kind_words = {EVERY_PAGE}.union(page.kind_words, *elements.values())
        text_scores = [self._of_opening(block.text[:OPENING]) for block in page.blocks]
        kinds = list(map(sum, zip(*filter(None, map(self.kinds.get, kind_words)), strict=True)))
        return feature_rows(page, names, text_scores, kinds), kinds

    def _weigh_opening(self, text: str) -> int:
        return sum(filter(None, map(self.text.get, words_of_block(text))))

    def _weigh_element(self, tag: str, *names: str | None) -> tuple[int, int, list[str]]:
        words = words_of_element(tag, *names)
        inside = near = 0
        for weights in filter(None, map(self.names.get, words)):
            inside, near = inside + weights[0], near + weights[1]
        root = sqrt(len(words))
        return round(inside / root), round(near / root), [word for word in words if word in self.kinds]


class Model:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self._words = WordWeights(data["names"], data["text"], data["kinds"])
        self._forest = Forest(data["base"], data["trees"])

    def predict(self, page: Outline) -> Prediction:
        rows, kinds = self._words.describe(page)
        chances = [1 / (1 + exp(-score / SCALE)) for score in self._forest.scores(rows)]
        return Prediction(chances, {names[0] for names, score in zip(PAGE_KINDS, kinds, strict=True) if score > 0})


@cache
def shipped_model() -> Model:
    return Model(json.loads(MODEL_FILE.read_bytes()))


class Forest:
    """Boosted decision trees, run on all the blocks of a page at once.

    A column of features is one long integer with 16 bits for each block, so that one addition compares every
    block with a threshold. That is much faster than a loop over the blocks, and needs no NumPy, which
    is large and slow to import.
    """

    def __init__(self, base: int, trees: Sequence[Sequence[Split]]) -> None:
        self._base = base  # the score of a block that goes left everywhere
        self._roots = [_linked(tree, 0) for tree in trees]

    def scores(self, rows: Sequence[bytes]) -> list[int]:
        return [score for at in range(0, len(rows), _AT_ONCE) for score in self._scores(rows[at : at + _AT_ONCE])]

    def _scores(self, rows: Sequence[bytes]) -> list[int]:
        columns, count = _columns_of(rows), len(rows)
        offsets = _offsets(count) if count > _FEW else _offsets_of_few(count)
        everyone = offsets[0]
        total = everyone * (_BIAS + self._base)
        pending = [(root, everyone) for root in self._roots]  # it grows where blocks go both ways
        for split, blocks in pending:
            while split:
                feature, threshold, gain, split, on_right = split
                if right := (columns[feature] + offsets[threshold]) & blocks:
                    total += right * gain
                    if right == blocks:
                        split = on_right
                    else:
                        blocks ^= right
                        if on_right:
                            pending.append((on_right, right))
        lanes = struct.unpack(f"<{count}H", (total >> 8).to_bytes(2 * count, "little"))
        return [lane - _BIAS for lane in lanes]


def _linked(tree: Sequence[Split], number: int) -> Any:
    """Return a split with those that follow it in place of their numbers."""
    *test, on_left, on_right = tree[number]
    return (*test, on_left and _linked(tree, on_left), on_right and _linked(tree, on_right))


def _columns_of(rows: Sequence[bytes]) -> list[int]:
    """Return each feature of all the blocks as one long integer."""
    data, width, size = b"".join(rows), len(rows[0]), 2 * len(rows)
    lanes = bytearray(2 * len(data))
    lanes[::2] = b"".join([data[feature::width] for feature in range(width)])
    return [int.from_bytes(column, "little") for column in struct.unpack(f"{size}s" * width, lanes)]


def _offsets(count: int) -> list[int]:
    """Adding the one for a threshold carries into a block's ninth bit exactly when its value reaches the threshold."""
    ones = int.from_bytes(b"\x01\x00" * count, "little")
    return list(accumulate(repeat(ones, 255), sub, initial=ones << 8))


_offsets_of_few = cache(_offsets)
