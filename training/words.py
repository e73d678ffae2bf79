"""Fitting the weights of the words in elements' names, in blocks' text and in pages' addresses."""

import warnings
from collections import defaultdict
from math import sqrt

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from sitecrawler.extract.maintext.model import EVERY_PAGE, PAGE_KINDS, WordWeights
from sitecrawler.extract.maintext.outline import words_of_block, words_of_box

# A word of fewer hosts would be a rule for those hosts.
FEWEST_HOSTS = {"inside": 5, "text": 12, "page": 8}
SIGN_STRENGTH = 2.0  # of a word in the address, beside the hundreds in a page's names
MOST_WORDS = 1 << 19
SMALLEST_WEIGHT = 3  # hundredths
FREEDOM = {"names": 1.0, "text": 1.0, "kinds": 0.05}  # scikit-learn's C


class WordCounts:
    """The words of every page as sparse matrices, made once and used for every fold."""

    def __init__(self, examples):
        self._numbers = defaultdict(lambda: len(self._numbers))
        self._matrices = {example: self._count(example.outline) for example in examples}

    def fit(self, examples):
        labels = np.concatenate([example.labels for example in examples]) > 0.5
        # Short blocks count for more here than in the trees: most of the evidence about names is theirs.
        roots = [np.sqrt(example.weights) for example in examples]
        weights = np.concatenate([root / sqrt(root.sum()) for root in roots])

        names, matrix = self._stack(examples, "inside", "near")
        of_names = _logistic(matrix, labels, weights, FREEDOM["names"]).coef_.reshape(2, -1).T
        words, matrix = self._stack(examples, "text")
        of_text = _logistic(matrix, labels, weights, FREEDOM["text"]).coef_.T
        return WordWeights(
            _rounded(names, of_names),
            {word: weight for word, (weight,) in _rounded(words, of_text).items()},
            self._fit_kinds(examples),
        )

    def _fit_kinds(self, examples):
        signs, matrix = self._stack(examples, "page")
        fits = [_logistic(matrix, [e.kind in kinds for e in examples], None, FREEDOM["kinds"]) for kinds in PAGE_KINDS]
        weights = np.vstack([fit.coef_ for fit in fits]).T * matrix.max(axis=0).toarray().T
        return _rounded([EVERY_PAGE, *signs], np.vstack([[fit.intercept_[0] for fit in fits], weights]))

    def _stack(self, examples, *parts):
        """Return the words that enough hosts use, and those columns of all the examples' matrices."""
        seen = defaultdict(set)
        for example in examples:
            seen[example.host].update(np.unique(self._matrices[example][parts[0]].indices).tolist())
        hosts = np.bincount([word for words in seen.values() for word in words])
        common, words = np.flatnonzero(hosts >= FEWEST_HOSTS[parts[0]]), list(self._numbers)
        stacks = [sparse.vstack([self._matrices[each][part] for each in examples], "csr")[:, common] for part in parts]
        return [words[number] for number in common], sparse.hstack(stacks, "csr")

    def _count(self, page):
        elements = list(map(words_of_box, page.boxes))
        names = self._words([[(word, 1 / sqrt(len(words))) for word in words] for words in elements])
        ancestry = {None: []}
        for number, box in enumerate(page.boxes):
            ancestry[box] = [number, *ancestry[box.parent]]
        inside, near = (
            _matrix([[(at, fading**up) for up, at in enumerate(ancestry[box])] for box in page.holders], len(elements))
            for fading in (1.0, 0.5)
        )
        signs = {word: 1.0 for words in elements for word in words} | dict.fromkeys(page.kind_words, SIGN_STRENGTH)
        return {
            "inside": inside @ names,
            "near": near @ names,
            "text": self._words([[(word, 1.0) for word in words_of_block(block.text)] for block in page.blocks]),
            "page": self._words([list(signs.items())]),
        }

    def _words(self, rows):
        return _matrix([[(self._numbers[word], value) for word, value in row] for row in rows], MOST_WORDS)


def _matrix(rows, width):
    entries = np.array([entry for row in rows for entry in row]).reshape(-1, 2)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_matrix((entries[:, 1].astype(np.float32), entries[:, 0].astype(int), starts), (len(rows), width))


def _logistic(matrix, labels, weights, freedom):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopping early is meant
        return LogisticRegression(C=freedom, max_iter=50, tol=1e-3).fit(matrix, labels, weights)


def _rounded(words, weights):
    rows = zip(words, (100 * weights).round().astype(int).tolist(), strict=True)
    return {word: row for word, row in rows if max(map(abs, row)) > SMALLEST_WEIGHT}
