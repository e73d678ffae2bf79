"""Task boxes, drop-down lists, tabs, warnings and touching links, in plain text and in Markdown."""

import pytest

from tests.unit.test_text import text_of

PANES = "<div class=tab-pane id=a>one</div><div class=tab-pane id=b>two</div>"
BUTTONS = "<div role=tablist><button>A</button><button>B</button></div>"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<li><input type=checkbox disabled checked>a<li><label><input type=checkbox>b</label>", "[x] a\n[ ] b"),
        ("<li><input type=checkbox class=task-list-item-checkbox id=t>a", "[ ] a"),
        ("<li><input type=checkbox id=menu>a<li><input type=checkbox name=blue disabled>b", "a\nb"),
        ("a <select><option>b<option selected>c</select> d", "a c d"),
        ("<select><optgroup label=g><option>b<option>c</select>", "b"),
        ("<select multiple><option selected>a<option>b<option selected>c</select>", "a, c"),
        ("Size<select><option value=''>Choose<option>S<option>M</select>", "Size S, M"),
        ("<select><option value=''>Country" + "<option>x" * 50 + "</select>", "Country"),
        ("a<select></select>b", "a b"),
        ("<span><a href=1>locks</a></span><span><a href=2>weirs</a></span>", "locks weirs"),
        ("<b><a href=1>首页</a></b><b><a href=2>新闻</a></b><a href=3>C++</a><a href=4>#c</a>", "首页 新闻 C++ #c"),
        ("notes<span class=tag><a href=1>v1</a></span> un<a href=2>lock</a>", "notes v1 unlock"),
        ("<a href=1>lo</a><b><a href=1>ck</a></b> <a href=2>src/</a><a href=3>a</a>", "lock src/a"),
        ("a<sup><a href=#1>1</a></sup><sup><a href=#2>2</a></sup>", "a[1][2]"),
        (BUTTONS + PANES, "A\none\nB\ntwo"),
        (f"<nav>{BUTTONS}</nav><div>{PANES}</div>", "A\none\nB\ntwo"),
        (f"<ul class=nav-tabs><li><a href=#b>B</a><li><a href=#a>A</a></ul><div>{PANES}</div>", "A\none\nB\ntwo"),
        (f"<ul class=nav-tabs><li><a href=/a>A</a><li><a href=/b>B</a></ul>{PANES}", "A\nB\none\ntwo"),
        (f"{BUTTONS}<div role=tabpanel>one</div>", "A B\none"),
    ],
    ids=lambda value: value[:40],
)
def test_plain_text(html, text):
    assert text_of(html) == text


@pytest.mark.parametrize("arguments", [{"select": "nav"}, {"exclude": "section"}, {"exclude": "#a, #b"}])
def test_tabs_keep_their_labels_without_their_panels(arguments):
    assert text_of(f"<nav>{BUTTONS}</nav><section>{PANES}</section>", **arguments).split() == ["A", "B"]


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<ul><li><input type=checkbox checked> [a]<li><p><input type=checkbox>b</ul>", "- [x] \\[a\\]\n- [ ] b"),
        ("<div class='admonition note'><p class=admonition-title>Note<p>a</div><p>b", "> Note\n>\n> a\n\nb"),
        ("<div class=tip>a</div><div class=warning><ul><li>b</ul></div>", "> a\n\n> - b"),
        ("<ol><li>a<aside class=callout><pre>b</pre></aside></ol>", "1. a\n\n   > ```\n   > b\n   > ```"),
        ("<div class=note><h1>a</h1><p>b</div>", "# a\n\nb"),
        ("<i><a href=/a>a</a></i><span><a href=/b>b</a></span>", "*[a](http://s.test/a)* [b](http://s.test/b)"),
    ],
    ids=lambda value: value[:40],
)
def test_markdown(html, markdown):
    assert text_of(html, text="markdown") == markdown
