"""The trained model, which gives each block of a page its chance of being main content."""

import json
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from itertools import repeat
from math import exp, sqrt
from pathlib import Path
from typing import Any

from sitecrawler.extract.blocks import Box
from sitecrawler.extract.maintext.features import feature_rows
from sitecrawler.extract.maintext.forest import SCALE, Forest
from sitecrawler.extract.maintext.outline import Outline
from sitecrawler.extract.maintext.vocabulary import name_of, words_of_block, words_of_element

MODEL_FILE = Path(__file__).with_name("model.json")
FADING = 0.5  # what is left of an element's second weight at each level below it
PAGE_KINDS = (("article",), ("forum",), ("product",), ("collection", "listing"), ("service",))
EVERY_PAGE = ""  # the word that all pages have


class WordWeights:
    """Three linear models, whose scores are among the features of the trees.

    `names` has two weights for a word in an element's name: for all that is inside the element, and for what
    is near it. `text` has one for a word at the start of a block. `kinds` has one for each of `PAGE_KINDS`, in
    hundredths, for a word of any name on the page or of its address.
    """

    def __init__(
        self, names: Mapping[str, Sequence[float]], text: Mapping[str, float], kinds: Mapping[str, Sequence[int]]
    ) -> None:
        self.names, self.text, self.kinds = names, text, kinds
        self._of_element = lru_cache(maxsize=8192)(self._weigh_element)

    def rows(self, page: Outline) -> list[bytes]:
        """Return the features of each block."""
        names: dict[Box | None, tuple[float, float, float]] = {None: (0.0, 0.0, 0.0)}
        signs = {EVERY_PAGE, *page.signs}
        for box in page.boxes:
            inside, close, words = self._of_element(box.tag, name_of(box.attributes) if box.attributes else "")
            path, near, lowest = names[box.parent]
            names[box] = (path + inside, FADING * near + close, inside if inside < lowest else lowest)
            signs.update(words)
        weight_of = self.text.get
        wordings = [sum(map(weight_of, words_of_block(block.text), repeat(0.0))) for block in page.blocks]
        kinds = [sum(column) / 100 for column in zip(*filter(None, map(self.kinds.get, signs)), strict=True)]
        return feature_rows(page, names, wordings, kinds)

    def _weigh_element(self, tag: str, name: str) -> tuple[float, float, list[str]]:
        words = words_of_element(tag, name)
        inside = near = 0.0
        for weights in filter(None, map(self.names.get, words)):
            inside, near = inside + weights[0], near + weights[1]
        return inside / sqrt(len(words)), near / sqrt(len(words)), words


class Model:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self._words = WordWeights(data["names"], data["text"], data["kinds"])
        self._forest = Forest(data["base"], data["trees"])

    def chances(self, page: Outline) -> list[float]:
        return [1 / (1 + exp(-score / SCALE)) for score in self._forest.scores(self._words.rows(page))]


@cache
def shipped_model() -> Model:
    return Model(json.loads(MODEL_FILE.read_bytes()))
