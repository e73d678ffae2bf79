"""The trained model, which gives each block of a page its chance of being main content."""

import json
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from math import exp, sqrt
from pathlib import Path
from typing import Any, NamedTuple

from sitecrawler.extract.blocks import Box
from sitecrawler.extract.maintext.features import feature_rows
from sitecrawler.extract.maintext.forest import SCALE, Forest
from sitecrawler.extract.maintext.outline import Outline
from sitecrawler.extract.maintext.vocabulary import name_of, words_of_block, words_of_element

MODEL_FILE = Path(__file__).with_name("model.json")
PAGE_KINDS = (("documentation",), ("article",), ("forum",), ("product",), ("collection", "listing"), ("service",))
EVERY_PAGE = ""  # the word that all pages have


class Judgement(NamedTuple):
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

    def describe(self, page: Outline) -> tuple[list[bytes], list[int]]:
        """Return the features of each block, and the score of each kind of page."""
        names: dict[Box | None, tuple[int, int, int]] = {None: (0, 0, 0)}
        signs = {EVERY_PAGE, *page.signs}
        for box in page.boxes:
            inside, close, words = self._of_element(box.tag, name_of(box.attributes) if box.attributes else "")
            path, near, lowest = names[box.parent]
            names[box] = (path + inside, near // 2 + close, inside if inside < lowest else lowest)
            signs.update(words)
        weight_of = self.text.get
        wordings = [sum(filter(None, map(weight_of, words_of_block(block.text)))) for block in page.blocks]
        kinds = list(map(sum, zip(*filter(None, map(self.kinds.get, signs)), strict=True)))
        return feature_rows(page, names, wordings, kinds), kinds

    def _weigh_element(self, tag: str, name: str) -> tuple[int, int, list[str]]:
        words = words_of_element(tag, name)
        inside = near = 0
        for weights in filter(None, map(self.names.get, words)):
            inside, near = inside + weights[0], near + weights[1]
        return round(inside / sqrt(len(words))), round(near / sqrt(len(words))), words


class Model:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self._words = WordWeights(data["names"], data["text"], data["kinds"])
        self._forest = Forest(data["base"], data["trees"])

    def judge(self, page: Outline) -> Judgement:
        rows, kinds = self._words.describe(page)
        chances = [1 / (1 + exp(-score / SCALE)) for score in self._forest.scores(rows)]
        return Judgement(chances, {names[0] for names, score in zip(PAGE_KINDS, kinds, strict=True) if score > 0})


@cache
def shipped_model() -> Model:
    return Model(json.loads(MODEL_FILE.read_bytes()))
