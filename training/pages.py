"""Reading the labelled pages."""

import json
import lzma
from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlsplit
from zlib import crc32

import numpy as np

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.maintext.outline import Outline
from sitecrawler.extract.modes import PageText
from training.labels import label_blocks, words_of


@dataclass(eq=False)
class Example:
    source: str  # the name of its file
    kind: str
    url: str
    host: str
    wanted: Counter
    outline: Outline | None  # None if the page shows no text
    labels: np.ndarray  # the share of each block that is content
    weights: np.ndarray  # how much each block matters to the page's score

    def fold(self, folds, salt=""):
        """All the pages of a host are in one fold."""
        return crc32(f"{self.host[::-1]}{salt}".encode()) // 7 % folds


def read_records(path):
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def read_examples(path):
    return [_example(path.name.partition(".")[0], record) for record in read_records(path)]


def _example(source, record):
    dom, url = Dom(record["html"]), record["url"] or ""
    layout, _ = PageText(dom, "http://site.test/", "utf-8", Extraction()).narrowed()
    outline = Outline(layout, dom, url or "http://site.test/") if any(b.text for b in layout.blocks) else None
    _let_go_of_the_tree(layout)
    words = [words_of(block.text) for block in layout.blocks if block.text]
    wanted = Counter(words_of(record["main_content"]))
    sizes = np.array([len(block) + 1.0 for block in words])
    weights = np.minimum(sizes / (0.7 * wanted.total() + 0.2 * sizes.sum() + 30), 0.15)
    labels = np.array(label_blocks(words, record["main_content"]))
    return Example(source, record["type"], url, _site_of(url) or record["id"], wanted, outline, labels, weights)


def _site_of(url):
    """Subdomains of a site share their markup, so they count as one host."""
    labels = (urlsplit(url).hostname or "").split(".")
    return ".".join(labels[-3:] if len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3 else labels[-2:])


def _let_go_of_the_tree(layout):
    """The parsed trees of all the pages would take gigabytes."""
    for block in layout.blocks:
        block.spans = block.parts = block.cells = ()
        box = block.box
        while box is not None and box.node is not None:
            box.node, box = None, box.parent
    for box in layout.boxes:
        box.node = None
