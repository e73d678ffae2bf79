"""Train the main-content model, or score it with whole hosts held out. training/README.md says how."""

import argparse
import gc
import json
from collections import Counter, defaultdict
from functools import cache
from itertools import compress, cycle
from pathlib import Path

import numpy as np

from sitecrawler.extract.maintext.choice import choose
from sitecrawler.extract.maintext.model import MODEL_FILE, Model
from sitecrawler.extract.text import write_text
from training.labels import Scores, words_of
from training.pages import read_examples
from training.trees import fit_trees
from training.variants import foreign, variant_of
from training.words import WordCounts

FOLDS = 5
INNER_FOLDS = 4
IMPORTANCE = {"chinese": 3, "articles": 2}  # so that the small sets are not drowned
CREDITS = (
    "Trained on WCXB (Murrough Foley, CC BY 4.0), magic-html's benchmark (OpenDataLab, Apache 2.0) "
    "and article-extraction-benchmark (Scrapinghub, MIT)."
)

_variant_of = cache(variant_of)  # every fold uses it


def train(examples, counts):
    """Return the model as plain data."""
    examples = [example for example in examples if example.outline and example.wanted]
    # The trees must learn how far to trust the word weights on a host that those have not seen.
    rows, labels, weights = [], [], []
    for fold in range(INNER_FOLDS):
        words = counts.fit([example for example in examples if example.fold(INNER_FOLDS) != fold])
        vocabularies = cycle(foreign(words))
        for example in examples:
            if example.fold(INNER_FOLDS) == fold:
                variants = [] if example.source == "chinese" else [(_variant_of(example), next(vocabularies))]
                for page, vocabulary in [(example, words), *variants]:
                    rows += vocabulary.describe(page.outline)[0]
                    labels.append(page.labels)
                    weights.append(page.weights * (IMPORTANCE.get(page.source, 1) if page is example else 1))
    base, trees = fit_trees(rows, np.concatenate(labels), np.concatenate(weights))
    words = counts.fit(examples)
    of_words = {"names": words.names, "text": words.text, "kinds": words.kinds}
    return {"credits": CREDITS, **of_words, "base": base, "trees": trees}


def cross_validate(examples, counts):
    """Return the prediction for each page by a model that was trained on no page of its host."""
    predictions = {}
    for fold in range(FOLDS):
        model = Model(train([example for example in examples if example.fold(FOLDS) != fold], counts))
        predictions |= {e: model.predict(e.outline) for e in examples if e.outline and e.fold(FOLDS) == fold}
    return predictions


def report(examples, predictions):
    scores = defaultdict(Scores)
    for example in examples:
        text = (
            write_text(compress(example.outline.blocks, choose(example.outline, predictions[example])))
            if example.outline
            else ""
        )
        scores[example.source].add(example.kind, Counter(words_of(text)), example.wanted)
    for source, score in scores.items():
        print(f"{source}: {score}")


def main():
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET", help="a checkout of a data set, or PAGES.jsonl.xz")
    parser.add_argument("--score", action="store_true", help="cross-validate, and leave the model as it is")
    arguments = parser.parse_args()
    gc.disable()  # all that is made is kept, so collecting would only take time
    examples = [example for path in sorted(arguments.sets) for example in read_examples(path)]
    counts = WordCounts([example for example in examples if example.outline])
    if arguments.score:
        report(examples, cross_validate(examples, counts))
    else:
        MODEL_FILE.write_text(json.dumps(train(examples, counts), separators=(",", ":")) + "\n", "ascii")
        print(f"Wrote {MODEL_FILE}: {MODEL_FILE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
