"""The CPU time of each text mode on labelled pages, and the scores and times of other extractors.

Arguments: data sets, as `python -m training` takes them. It needs trafilatura and Resiliparse. The model was
trained on these pages, so its own scores come from `python -m training --score`.
"""

import gc
import sys
import time
from collections import Counter
from pathlib import Path

import trafilatura
from resiliparse.extract.html2text import extract_plain_text

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, extract_stored, pack
from training.datasets import read_records
from training.labels import Scores, words_of

OTHERS = {
    "trafilatura": lambda html: trafilatura.extract(html),
    "trafilatura, fast and without comments": lambda html: trafilatura.extract(html, fast=True, include_comments=False),
    "Resiliparse": lambda html: extract_plain_text(html, main_content=True),
}


def timed(extract, pages):
    extract(pages[0])  # it may load something
    gc.freeze()  # as a reader process does
    gc.set_threshold(50_000)
    started = time.process_time()
    texts = [extract(page) for page in pages]
    return texts, f"{1000 * (time.process_time() - started) / len(pages):.1f} ms a page"


def main(path):
    records = read_records(path)
    print(f"{path.name}, {len(records)} pages")
    sources = [Source("http://site.test/", pack(record.html.encode()), "utf-8", "text/html") for record in records]
    for mode in ("all", "markdown", "main", "main-markdown"):
        print(f"  text={mode}: {timed(lambda source, mode=mode: extract_stored(source, Extraction(mode)), sources)[1]}")
    for name, extract in OTHERS.items():
        texts, speed = timed(extract, [record.html for record in records])
        scores = Scores()
        for record, text in zip(records, texts, strict=True):
            scores.add(record.kind, Counter(words_of(text or "")), Counter(words_of(record.content)))
        print(f"  {name}: {speed}; {scores}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        main(Path(argument))
