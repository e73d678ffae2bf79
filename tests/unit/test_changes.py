"""The differences between two versions of a page."""

from collections import Counter
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.outputs.changes import match_rows
from sitecrawler.outputs.chunkcache import ChunkCache
from sitecrawler.outputs.diffs import gist, text_diff, within

LINES = st.lists(st.sampled_from(["a", "b", "c", "- d", "+ e"]), max_size=8)


@given(LINES, LINES)
def test_a_diff_has_what_went_and_came_and_never_begins_as_a_formula(old, new):
    diff = text_diff("\n".join(old), "\n\n".join(new))
    went, came = (Counter(line[2:] for line in diff.split("\n") if line.startswith(sign)) for sign in ("- ", "+ "))
    assert Counter(old) - went + came == Counter(new)
    assert bool(diff) == (old != new) and not diff.startswith(("-", "+"))


def test_a_diff_says_where_each_change_is():
    assert text_diff("Sale\nLamp\n30\n", "Lamp\n25\n") == 'At the start:\n- Sale\nAfter "Lamp":\n- 30\n+ 25'
    assert within("x" * 50, 20) == "x" * 14 + "\n[cut]"


def test_noise_is_left_out_of_a_diff_unless_nothing_else_differs():
    noisy = ["Made at 09:00", "Made at 09:07"]
    assert text_diff("30\nMade at **09:00**", "25\nMade at **09:07**", noisy) == "At the start:\n- 30\n+ 25"
    assert "- Made" in text_diff(*noisy, noisy)


def test_a_very_long_page_gives_only_its_changed_lines():
    lines = "".join(f"line {number}\n" for number in range(5000))
    assert text_diff(f"a\n{lines}b", f"c\n{lines}d") == "At the start:\n- a\n- b\n+ c\n+ d"


def test_a_long_line_is_shown_around_its_change():
    old, new = gist(*(f"{'word ' * 80}costs {price} pounds{' more' * 80}" for price in (30, 25)))
    assert "costs 30 pounds" in old and "costs 25 pounds" in new and len(new) < 100


def test_the_chunks_of_a_page_s_last_two_versions_are_cached_and_a_damaged_cache_is_empty(tmp_path):
    with closing(ChunkCache(tmp_path)) as cache:
        for version in range(3):
            cache.add(7, version, [["id", f"第{version}"]])
    with closing(ChunkCache(tmp_path)) as cache:
        assert [cache.get(7, version) for version in range(3)] == [None, [["id", "第1"]], [["id", "第2"]]]

    (tmp_path / "chunks.sqlite").write_text("damaged" * 100)
    with closing(ChunkCache(tmp_path)) as cache:
        cache.add(7, 2, [])
        assert cache.get(7, 2) is None


def test_a_row_is_known_by_its_name_though_its_rank_and_price_have_passed_to_another():
    def rows(*products):
        return [{"rank": str(rank), "name": name, "price": price} for rank, (name, price) in enumerate(products)]

    before = rows(("Lamp", "$30"), ("Desk", "$90"), ("椅子", "12元"), ("Rug", "$5"))
    after = rows(("Shelf", "$30"), ("椅子", "10元"), ("Lamp", "$90"), ("Rug", "$5"))
    assert match_rows(before, after) == [None, 2, 0, 3]
