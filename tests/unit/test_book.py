"""A book's titles, parts, repeated sentences and XHTML, without a crawl."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from sitecrawler.extract.splitting import joined
from sitecrawler.outputs.feeds.chaptertext import (
    blocks_of,
    join_parts,
    site_sentences,
    without_sentences,
    without_title,
)
from sitecrawler.outputs.feeds.titles import Names, Titles, place_among_parts, without_page_mark
from sitecrawler.outputs.feeds.xhtml import to_xhtml
from tests.support.web import words

ADVERT = "This story was taken from Ink Road without leave, so please report it."
MARKUP = ["<br>", "<b>", "<", ">", "&", "\n", "\n\n", " ", "a", "`", "\\", "*", "|", "- ", ": ", "\x08", "&#8;", "<!--"]
MARKUP += ["[a](http://a.test/)", "![b](http://a.test/b)", "[", "](c)", "\n| - |\n"]


@pytest.mark.parametrize(
    ("title", "plain"),
    [
        ("第1章 启程（2/3）", "第1章 启程"),
        ("启程 (第2/3页)_书屋", "启程_书屋"),
        ("通知_第2页_新闻", "通知_新闻"),
        ("Locks - Page 2 of 3 - Canals", "Locks - Canals"),
        *((same, same) for same in ("Psalm (2)", "Part 2", "Page 2", "HTTP 1/2", "Why page 3 sold papers")),
    ],
)
def test_only_the_number_of_a_page_leaves_a_title(title, plain):
    assert without_page_mark(title) == plain


@pytest.mark.parametrize(
    ("first", "later"),
    [("5000.html", "5000_2.html"), ("post/", "post/2/"), ("a?id=7", "a?id=7&page=2"), ("n-12.htm", "n-12-2.htm")],
)
def test_a_later_part_is_known_by_its_url(first, later):
    assert place_among_parts(f"http://a.test/{later}")[1:] == (place_among_parts(f"http://a.test/{first}")[0], 2)


@pytest.mark.parametrize(
    ("title", "headings"),
    [
        ("{} - Canals", [(1, "Canals"), (2, "{}")]),
        ("Canals | {}", []),
        ("{}_山河志_书屋", [(3, "推荐")]),
        ("Canals", [(1, "Canals"), (2, "{}")]),
        ("{} — Canals 3.2 documentation", [(1, "Canals 3.2 documentation"), (1, "{}")]),
    ],
)
def test_a_chapter_is_not_named_after_the_site(title, headings):
    names = ["Gates", "Weirs - old and new", "Tolls", "Ice"]
    pages = [Names(title.format(name), [(level, text.format(name)) for level, text in headings]) for name in names]
    assert [Titles(pages).of(page)[0] for page in pages] == names


def test_the_title_leaves_the_text_and_other_top_headings_move_down():
    blocks = blocks_of("# *One* (1/2)\n\nOne\n\nIt began.\n\n# Later\n\n```\n# code\n```\n\n## One", markdown=True)
    text = join_parts([without_title(blocks, ["One (1/2)"], markdown=True)], markdown=True)
    assert text == "It began.\n\n## Later\n\n```\n# code\n```\n\n### One"


def test_what_all_parts_begin_and_end_with_is_kept_once():
    parts = [blocks_of(f"By Ann Lee, 3 May\n{name}\nShare this article", markdown=False) for name in "ABC"]
    assert join_parts(parts, markdown=False) == "By Ann Lee, 3 May\nA\nB\nC\nShare this article"


def test_only_sentences_that_most_chapters_have_are_left_out():
    def chapter(number, advert=f" {ADVERT}", pager="\n\n本章未完，请点击下一页继续阅读。"):
        frame = "## What this chapter teaches us.\n\n```\n# The same comment is in all code.\n```\n\nYes."
        refrain = "\n\nAnd so the long day came to its end." * (number % 2)
        first = f"{frame}\n\n{words(number)}.{advert} Then {words(-number)}.{refrain}"
        return [first + pager, words((number, 2))] if number % 3 == 0 else [first]

    sentences, removed = site_sentences(map(chapter, range(12)), markdown=True), set()
    for number in range(12):
        found = [joined(without_sentences(blocks_of(part, True), sentences, removed)) for part in chapter(number)]
        assert found == chapter(number, "", "")
    assert len(removed) == 2
    assert without_sentences(blocks_of(ADVERT, True), sentences, removed) == blocks_of(ADVERT, True)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(MARKUP), max_size=25).map("".join))
def test_any_text_gives_well_formed_xhtml_with_no_tag_of_its_own(markdown):
    root = etree.fromstring(f"<div>{to_xhtml(markdown, str, lambda _: 'b.png')}</div>")
    assert not root.xpath("//b | //comment()")


def test_a_cell_keeps_its_lines_and_code_its_tags():
    html = to_xhtml("| a<br>b | `<br>` \\<i> |\n| --- | --- |", str, str)
    assert "<th>a<br/>b</th><th><code>&lt;br&gt;</code> &lt;i&gt;</th>" in html
