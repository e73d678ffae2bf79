"""Reading labelled pages from the public data sets, each in its own layout."""

import gzip
import json
import lzma
from typing import NamedTuple


class Record(NamedTuple):
    source: str  # the name of its set
    kind: str
    url: str
    html: str
    content: str  # the label


def read_records(path):
    """Read a checkout of one of the three sets, or a file of JSON Lines packed with xz."""
    if path.is_file():
        return list(_json_lines(path))
    for sign, read in (("dev/ground-truth", _wcxb), ("ground-truth.json", _articles), ("benchmark/data", _magic_html)):
        if (path / sign).exists():
            return list(read(path))
    raise SystemExit(f"{path} is no checkout of WCXB, article-extraction-benchmark or magic-html.")


def _json_lines(path):
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        for page in map(json.loads, lines):
            yield Record(
                path.name.partition(".")[0], page["type"], page["url"] or "", page["html"], page["main_content"]
            )


def _wcxb(folder):
    for path in sorted(folder.glob("dev/ground-truth/*.json")):
        page = json.loads(path.read_bytes())
        kind, content = page["_internal"]["page_type"]["primary"], page["ground_truth"]["main_content"] or ""
        yield Record("wcxb", kind, page["url"] or "", _unpacked(folder / f"dev/html/{path.stem}.html.gz"), content)


def _articles(folder):
    for name, page in json.loads((folder / "ground-truth.json").read_bytes()).items():
        yield Record(
            "articles", "article", page["url"], _unpacked(folder / f"html/{name}.html.gz"), page["articleBody"]
        )


def _magic_html(folder):
    for path in sorted(folder.glob("benchmark/data/*/base.json")):
        for name, page in json.loads(path.read_bytes()).items():
            html = (path.parent / f"htmls/{name}.html").read_text("utf-8")
            yield Record("chinese", path.parent.name, page["url"], html, page["content"])


def _unpacked(path):
    return gzip.decompress(path.read_bytes()).decode(errors="replace")
