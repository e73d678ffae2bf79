"""Labelled pages give their main content as one text. This finds the blocks that the text came from."""

import re
from collections import Counter
from statistics import mean

WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
RUN = 4  # words in a row that show that a block is in the content


def words_of(text):
    """Each Chinese or Japanese character is a word."""
    return WORD.findall(text.lower())


def precision_recall_f1(found, wanted):
    """Compare two bags of words."""
    if not wanted:
        return float(not found), 1.0, float(not found)
    both = (found & wanted).total()
    return both / max(found.total(), 1), both / wanted.total(), 2 * both / (found.total() + wanted.total())


class Scores:
    """The mean F1 of pages, and the share of them that lose over half of their content."""

    def __init__(self):
        self._pages = []

    def add(self, kind, found, wanted):
        self._pages.append((kind, *precision_recall_f1(found, wanted)))

    def __str__(self):
        kinds, precisions, recalls, f1s = zip(*self._pages, strict=True)
        by_kind = [
            f"{kind} {mean(page[3] for page in self._pages if page[0] == kind):.3f}" for kind in sorted({*kinds})
        ]
        return (
            f"F1 {mean(f1s):.3f}, precision {mean(precisions):.3f}, recall {mean(recalls):.3f}; "
            f"{mean(recall < 0.5 for recall in recalls):.1%} of {len(f1s)} pages lose over half; {', '.join(by_kind)}"
        )


def label_blocks(blocks, content):
    """Return the share of each block that is in the content. A block is a list of words."""
    wanted = words_of(content)
    runs = Counter(_runs(wanted))
    lines = Counter(tuple(words_of(line)) for line in content.splitlines())
    page = [word for block in blocks for word in block]
    covered = [False] * len(page)
    for start, run in enumerate(_runs(page)):
        if run in runs:
            covered[start : start + RUN] = [True] * RUN

    shares, contexts, start = [], [], 0
    for block in blocks:
        end = start + len(block)
        shares.append(1.0 if block and tuple(block) in lines else sum(covered[start:end]) / max(len(block), 1))
        contexts.append(sum(covered[max(start - 12, 0) : start]) + sum(covered[end : end + 12]))
        start = end

    # A text that the page repeats is content only as often as the label has it, where its neighbours are too.
    copies = {}
    for number, block in enumerate(blocks):
        if shares[number] > 0.5:
            copies.setdefault(" ".join(block), []).append(number)
    joined = f" {'  '.join(wanted)} "
    for text, numbers in copies.items():
        if len(numbers) > 1:
            allowed = max(joined.count(f" {text.replace(' ', '  ')} "), 1)
            for number in sorted(numbers, key=lambda number: -contexts[number])[allowed:]:
                shares[number] = 0.0
    return shares


def _runs(words):
    return zip(*(words[offset:] for offset in range(RUN)), strict=False)
