"""Cutting Markdown into chunks, and finding their anchors, without a crawl."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitecrawler.extract.chunking import chunk_markdown, chunk_page, chunk_plain_text
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, pack
from sitecrawler.extract.splitting import without_markup
from tests.support.web import words

URL = "http://a.test/"
FRAGMENTS = [
    "\n",
    "\n\n",
    " ",
    "  ",
    "- ",
    "1. ",
    "> ",
    ": ",
    "```",
    "| ",
    "| --- |\n",
    ". ",
    "。",
    "字",
    "xyz",
    "x" * 30,
]


def chunks(markdown, size=2000, title=""):
    return chunk_markdown(URL, title, markdown, size, lambda *_: "")


def texts(markdown, size):
    return [chunk.text for chunk in chunks(markdown, size)]


def of_page(html):
    return chunk_page(Source(URL, pack(html.encode()), "utf-8", "text/html"), Extraction("markdown"), 2000)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=80).map("".join), st.integers(20, 120))
def test_no_chunk_is_too_long_or_empty_and_no_letter_is_lost(markdown, size):
    for found in (chunks(markdown, size), chunk_plain_text(URL, markdown, size)):
        assert all(0 < len(chunk.text.strip()) <= len(chunk.text) <= size for chunk in found)
        assert len({chunk.id for chunk in found}) == len(found)
        kept = iter("".join(chunk.text for chunk in found))
        assert all(letter in kept for letter in markdown if letter.isalpha())


def test_prose_is_cut_between_sentences_and_never_inside_a_link():
    sentences = [f"See [part {number}. Of it](http://a.test/{number}) on {words(number, 3)}." for number in range(20)]
    found = texts(" ".join(sentences), 200)
    assert " ".join(found) == " ".join(sentences)
    assert all(text.startswith("See") and text.endswith(".") for text in found)
    assert all(text.endswith("。”") for text in texts("他说：“今天下雨，明天再走吧。”" * 30, 100))


def test_code_and_tables_inside_a_long_item_are_split_as_what_they_are():
    code, rows = [f"    step({number})" for number in range(30)], [f"| r{number} | v |" for number in range(30)]
    inner = "\n".join(["```py", *code, "```", "", "| a | b |", "| --- | --- |", *rows])
    found = texts("1. Do this:\n\n" + re.sub(r"(?m)^(?=.)", "   ", inner), 160)
    assert found[0].startswith("1. Do this:")
    assert [
        line for text in found for body in re.findall(r"(?s)```py\n(.*?)\n```", text) for line in body.split("\n")
    ] == code
    assert [row for text in found for row in text.partition("| a | b |\n| --- | --- |\n")[2].splitlines()] == rows


def test_a_row_that_is_too_long_keeps_its_header_and_its_columns():
    found = texts(f"| a | b |\n| --- | --- |\n| name | {words('cell', 60)} |", 150)
    assert all(text.startswith("| a | b |\n| --- | --- |\n|| ") for text in found[1:]) and len(found) > 3


def test_a_paragraph_added_to_a_long_section_leaves_most_chunks_as_they_were():
    paragraphs = [words(number, 30) for number in range(120)]
    before, after = (
        {chunk.id for chunk in chunks("\n\n".join(each))} for each in (paragraphs, ["New. " * 50, *paragraphs])
    )
    assert len(before) > 12 and len(after - before) <= 3


def test_the_heading_that_names_the_page_is_above_others_of_its_level():
    found = chunks("## `DROP`\n\n### Use\n\nOne\n\n## Empty\n\n## Notes\n\nTwo", title="DROP - Manual")
    assert [(chunk.headings, chunk.text) for chunk in found] == [
        (["DROP", "Use"], "## `DROP`\n\n### Use\n\nOne"),
        (["DROP", "Empty"], "## Empty"),
        (["DROP", "Notes"], "## Notes\n\nTwo"),
    ]


def test_a_heading_loses_its_markup_and_keeps_its_signs():
    assert without_markup(r"**[`a*b`](http://a.test/)** 2 * 3 \[x\] ![i](http://a.test/i) C\_") == "a*b 2 * 3 [x] C_"


@pytest.mark.parametrize(
    ("html", "anchor"),
    [
        ("<h2 id=a>Use</h2>", "#a"),
        ("<h2><span class=mw-headline id=a>Use</span></h2>", "#a"),
        ("<h2><a name=a></a>Use</h2>", "#a"),
        ("<a name=a></a> <h2>Use</h2>", "#a"),
        ("<section id=a><span id=old></span><h2>Use<a href=#a>¶</a></h2>", "#a"),
        ("<div class=sect2 id=a><div><div><h2>Use<a id=term></a></h2></div></div>", "#a"),
        ("<h2 id='安 装'>Use</h2>", "#%E5%AE%89%20%E8%A3%85"),
        ("<div id=a><p>Other text</p><h2>Use</h2>", ""),
        ("<h2 id=a>Use</h2><p>First</p><h2 id=b>Use</h2>", "#b"),
        ("<h2 id=a>Above</h2><p>First</p><h3>Use</h3>", "#a"),
    ],
)
def test_a_chunk_has_the_anchor_of_its_heading(html, anchor):
    first, *_, last = of_page(f"<div id=content><h1>Top</h1><p>Lead</p>{html}<p>Text</p>")
    assert (first.url, last.url) == (URL, URL + anchor)
