"""Labelled pages as the model sees them, with a label and a weight for each block."""

from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlsplit
from zlib import crc32

import numpy as np

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.maintext.outline import Outline
from sitecrawler.extract.modes import PageText
from training.datasets import read_records
from training.labels import label_blocks, words_of


@dataclass(eq=False)
class Example:
    source: str
    kind: str
    url: str
    host: str
    wanted: Counter
    parsed: tuple  # its layout, its tree and its address
    outline: Outline | None  # None if the page shows no text
    labels: np.ndarray  # the share of each block that is content
    weights: np.ndarray  # how much each block matters to the page's score

    def fold(self, folds):
        """All the pages of a host are in one fold."""
        return crc32(self.host[::-1].encode()) // 7 % folds


def read_examples(path):
    return [example_of(record) for record in read_records(path)]


def example_of(record):
    dom, url = Dom(record.html), record.url
    layout, _ = PageText(dom, "http://site.test/", "utf-8", Extraction("main")).narrowed()
    parsed = layout, dom, url or "http://site.test/"
    outline = Outline(*parsed) if any(block.text for block in layout.blocks) else None
    words = [words_of(block.text) for block in layout.blocks]
    wanted = Counter(words_of(record.content))
    judged = np.array(outline.is_candidate if outline else [False] * len(words), bool)
    labels = np.array(label_blocks(words, record.content))[judged]
    weights = weights_of(np.array([len(block) for block in words])[judged], wanted.total())
    return Example(record.source, record.kind, url, _site_of(url), wanted, parsed, outline, labels, weights)


def weights_of(lengths, wanted):
    """A word matters more to the score of a short page. The floor keeps long manuals from counting for nothing."""
    sizes = lengths + 1.0
    return np.minimum(sizes / min(0.7 * wanted + 0.25 * sizes.sum() + 30, 4000), 0.15)


def _site_of(url):
    """Subdomains of a site share their markup, so they count as one host."""
    labels = (urlsplit(url).hostname or "").split(".")
    return ".".join(labels[-3:] if len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3 else labels[-2:])
