"""The main modes on small pages of each kind, and the model's arithmetic."""

import random
import subprocess
import sys

import pytest

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.hashes import key_of
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.maintext.model import MODEL_FILE, Forest
from sitecrawler.extract.page import Source, extract_stored, pack, unpack
from tests.support.cli import ROOT

STORY = [
    "The ferry left at dawn and reached the island before noon, as it does every day of the summer season.",
    "Passengers who bring a bicycle should board first, since the racks are at the far end of the lower deck.",
    "In a strong westerly wind the captain takes the longer way, which adds about forty minutes to the trip.",
    "Tickets are sold on board, and a return costs less than two singles if both trips are made in one week.",
]
PROMOTION = (
    "Every crossing is run by the island's own cooperative, which spends what it earns on the harbour and its pier."
)
TOP = "<header><a href=/>Island News</a><nav><a href=/a>Weather</a> <a href=/b>Subscribe</a></nav></header>"
BOTTOM = (
    "<div class=sidebar><h3>Popular</h3><ul><li><a href=/c>Ten beaches that you must see</a></ul></div>"
    "<div class=cookie-banner>We use cookies to improve your experience. <button>Accept</button></div>"
    "<footer>© 2024 Island News. All rights reserved.</footer>"
)
TITLE = "<h1>The ferry</h1>"


def each(template):
    return "".join(template.format(text, n=n) for n, text in enumerate(STORY))


def main_text(content, mode="main", **options):
    html = f"<title>The ferry - Island News</title>{TOP}{content}{BOTTOM}"
    source = Source("http://s.test/ferry", pack(html.encode()), "utf-8", "text/html")
    return unpack(extract_stored(source, Extraction(mode, **options)).packed_text).decode()


@pytest.mark.parametrize(
    "content",
    [
        f"<article>{TITLE}{each('<p>{}</p>')}</article>",
        f"<div class=hero>{TITLE}</div><div>{each('{}<br><br>')}</div>",
        TITLE + each("<div class=post><div class=author><a href=/u>user{n}</a></div><div class=message>{}</div></div>"),
        f"<div class=product>{TITLE}<div class=description><ul>{each('<li>{}')}</ul></div></div>",
        f"<main>{TITLE}{each('<div class=card><h2><a href=/{n}>Notice {n}</a></h2><p>{}</p></div>')}</main>",
        f"<table><tr><td><a href=/>Subscribe</a><td>{TITLE}{each('<p>{}</p>')}</table>",
    ],
    ids=["article", "breaks", "thread", "product", "listing", "layout-table"],
)
def test_the_title_and_content_are_kept_and_the_furniture_is_not(content):
    text = main_text(content)
    assert [part for part in ["The ferry\n", *STORY] if text.count(part) != 1] == []
    assert [part for part in ("Subscribe", "beaches", "cookies", "rights") if part in text] == []


def test_structure_and_images_between_paragraphs_are_kept():
    middle = "<h2>Fares</h2><table><tr><th>Who<th>Fare<tr><td>Dog<td>2</table><ul><li>Cash<li>Card</ul>"
    middle += "<pre>pay(2)</pre><figure><img src=f.jpg alt=Ferry></figure>"
    text = main_text(
        f"<div>{TITLE}<p>{STORY[0]}</p>{middle}<p>{STORY[1]}</p></div><aside><img src=ad.png></aside>", "main-markdown"
    )
    assert text.split("\n\n") == [
        *("# The ferry", STORY[0], "## Fares", "| Who | Fare |\n| --- | --- |\n| Dog | 2 |", "- Cash\n- Card"),
        *("```\npay(2)\n```", "![Ferry](http://s.test/f.jpg)", f"{STORY[1]}\n"),
    ]


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (f"<div>{TITLE}<p>{STORY[0]}</p><h2>Bring</h2><ul><li>Coat<li>Hat</ul></div>", ["Bring", "Coat", "Hat"]),
        (f"<div>{TITLE}<p>{STORY[0]}</p><table><tr><th>Who<th>Fare<tr><td>Dog<td>2</table></div>", ["Dog\t2"]),
        (f"<div>{TITLE}<p class=price>£25</p><p>{STORY[0]}</p></div>", ["£25"]),
        (f"<div>{TITLE}<details><summary>Dogs?</summary><p>{STORY[0]}</p></details></div>", ["Dogs?"]),
        (f"<div>{TITLE}<p>{STORY[0]}</p><details><summary>Cats?</summary>Yes.</details><p>{STORY[1]}</div>", ["Yes."]),
        (TITLE + each("<div class=post><p>{}</p></div>") + "<div class=post><p>Thanks!</p></div>", ["Thanks!"]),
    ],
    ids=["last-list", "last-table", "price", "question", "answer", "short-reply"],
)
def test_short_parts_of_the_content_are_kept(content, parts):
    assert [part for part in parts if part not in main_text(content).splitlines()] == []


def test_the_title_is_the_page_s_own_and_not_the_site_s():
    text = main_text(f"<header><h1>Island News</h1></header><article><h2>The ferry</h2>{each('<p>{}</p>')}</article>")
    assert text.splitlines() == ["The ferry", *STORY]


def test_a_wiki_s_edit_links_are_no_part_of_its_headings():
    heading = "<h2>Fares<span class=mw-editsection>[<a href=?edit>edit</a>]</span></h2>"
    assert "\nFares\n" in main_text(f"<div>{TITLE}{heading}{each('<p>{}</p>')}</div>")


def template_of(content, *texts):
    blocks = TextLayout({}, "").add([Dom(content).tree.body]).blocks
    return frozenset(key_of(block) for block in blocks if block.text in texts)


def test_the_template_is_left_out_but_never_the_title_or_a_heading_over_own_text():
    content = f"<article>{TITLE}<p>{PROMOTION}</p><h2>Notes</h2>{each('<p>{}</p>')}</article>"
    template = template_of(content, "The ferry", PROMOTION, "Notes")
    assert PROMOTION in main_text(content)
    assert main_text(content, template=template).splitlines() == ["The ferry", "Notes", *STORY]
    assert PROMOTION in main_text(content, "all", template=template)


def test_pages_that_share_most_of_their_text_keep_it():
    content = f"<article>{TITLE}{each('<p>{}</p>')}<div><p>{PROMOTION}</p></div></article>"
    template = template_of(content, *STORY[1:], PROMOTION)
    assert main_text(content, template=template).splitlines() == ["The ferry", *STORY]


def test_trees_on_long_integers_agree_with_trees_on_one_block():
    rng = random.Random(1)
    shape = [(1, 2), (3, 0), (0, 0), (0, 0)]
    trees = [
        [(rng.randrange(4), rng.randint(1, 255), rng.randint(-300, 300), *next_) for next_ in shape] for _ in range(40)
    ]
    rows = [bytes(rng.choice([0, 255, rng.randrange(256)]) for _ in range(4)) for _ in range(200)]

    def score(row, tree, split=0):
        feature, threshold, gain, on_left, on_right = tree[split]
        gain, following = (gain, on_right) if row[feature] >= threshold else (0, on_left)
        return gain + (score(row, tree, following) if following else 0)

    assert Forest(-7, trees).scores(rows) == [sum(score(row, tree) for tree in trees) - 7 for row in rows]


def test_the_model_is_small_and_is_loaded_only_for_the_main_modes():
    program = (
        "import sys; from sitecrawler.extract.page import *; "
        "read_page(Source('http://s.test/', b'<p>a', 'utf-8', 'text/html'), Extraction('markdown')); "
        "sys.exit(any('maintext' in name for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0
    assert MODEL_FILE.stat().st_size < 1_000_000
