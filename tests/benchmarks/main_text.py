"""Quality and speed of `text=main`. Argument: a copy of scrapinghub/article-extraction-benchmark."""

import gzip
import json
import re
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, read_page


def four_grams(text):
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + 4]) for start in range(max(len(words) - 3, 1)))


def main(folder):
    truths = json.loads((folder / "ground-truth.json").read_text("utf-8"))
    bodies = {name: gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes()) for name in truths}
    for mode in ("all", "markdown", "main"):
        precisions, recalls, spent = [], [], 0
        for name, truth in truths.items():
            started = time.perf_counter()
            page = read_page(Source("http://site.test/", bodies[name], "utf-8", "text/html"), Extraction(mode))
            spent += time.perf_counter() - started
            got, wanted = four_grams(page.text), four_grams(truth["articleBody"])
            precisions.append((got & wanted).total() / got.total())
            recalls.append((got & wanted).total() / wanted.total())
        score = statistics.harmonic_mean([statistics.mean(precisions), statistics.mean(recalls)])
        print(f"text={mode}: F1 {score:.3f}, {1000 * spent / len(truths):.1f} ms a page")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
