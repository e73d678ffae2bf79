"""How a labelled text becomes labels of blocks, and a fitted tree the form that the package reads."""

import pytest

from training.labels import label_blocks, words_of


def test_a_block_is_content_where_the_label_has_its_words_in_order():
    page = ["Share", "Home", "The ferry", "It left at dawn, as it does daily.", "Share", "Daily it does at dawn."]
    content = "The ferry\nIt left at dawn, as it does daily.\nShare"
    assert label_blocks(list(map(words_of, page[1:])), content) == [0, 1, 1, 1, 0]
    assert sum(label_blocks(list(map(words_of, page)), content)) == 3  # only one "Share" counts


def test_an_article_s_variant_is_cut_short_and_keeps_what_surrounds_it():
    pytest.importorskip("numpy")
    from training.datasets import Record
    from training.pages import example_of
    from training.variants import variant_of

    story = [f"Crossing number {n} left at dawn, and reached the island well before noon." for n in range(60)]
    html = f"<p>Menu<h1>Ferry</h1><p>{'<p>'.join(story)}<p>Rights"
    variant = variant_of(example_of(Record("set", "article", "http://s.test/", html, "\n".join(story))))
    texts = [block.text for block in variant.outline.blocks]
    assert texts == ["Menu", "Ferry", *story[: len(texts) - 3], "Rights"] and len(texts) < 30
    assert list(variant.labels) == [text in story for text in texts]


def test_the_written_trees_score_as_they_were_fitted():
    numpy = pytest.importorskip("numpy")
    pytest.importorskip("lightgbm")
    from sitecrawler.extract.maintext.model import Forest
    from training.trees import fit_trees

    rows = [bytes([size, linked]) for size in range(0, 256, 32) for linked in range(0, 32, 8)] * 100
    labels = numpy.array([row[0] >= 128 and row[1] < 16 for row in rows], float)
    scores = Forest(*fit_trees(rows, labels, numpy.ones(len(rows)))).scores(rows)
    assert [score > 0 for score in scores] == list(labels > 0)
