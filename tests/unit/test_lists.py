"""Merging a list's states, the signs of pagers and of questions about cookies, and what a press may send."""

import re
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.browser.readonly import Press, may_send
from sitecrawler.browser.states import Gain, States
from sitecrawler.content.memory import SiteMemory
from sitecrawler.content.rendering import Plan, RenderPlanner
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, read_page
from sitecrawler.extract.pagers import PagerSigns
from sitecrawler.extract.traits import Scripts, WallKind
from sitecrawler.urls.lists import is_another_page
from tests.support.web import markup, words

ORIGIN = "http://site.test"
IDS = count()


def state(tree):
    """The rows that the browser would send for a tree of texts and (tag, *children)."""
    rows = []

    def add(node):
        if isinstance(node, str):
            rows.append([next(IDS), "#text", hash(node), len(node), False, False, node, "", []])
        else:
            tag, parts = node[0], [add(child) for child in node[1:]]
            size, ids = sum(part[3] for part in parts), [part[0] for part in parts]
            rows.append([next(IDS), f"{tag}.", hash(node[1:]), size, False, False, f"<{tag}>", f"</{tag}>", ids])
        return rows[-1]

    add(tree)
    return rows


def merged(first, *others):
    states = States(state(first))
    for other in others:
        states.body = states.add(state(other)).body
    return states.body.html()


def table(numbers):
    rows = [("tr", ("td", f"row {number} of the long list"), ("td", "the same")) for number in numbers]
    return ("body", ("h1", "List"), ("div", ("table", ("tr", ("th", "Name")), *rows)), ("div", f"To {numbers[-1]}"))


@given(st.integers(3, 6), st.lists(st.tuples(st.integers(1, 4), st.sampled_from([0, 1, 99])), max_size=6))
def test_rows_that_are_added_or_replaced_are_kept_whole_once_and_in_order(size, steps):
    pages = [[*range(size)]]
    for fresh, stay in steps:
        last = pages[-1]
        pages.append([*(last[-stay:] if stay else []), *range(last[-1] + 1, last[-1] + 3 + fresh)])

    html = merged(*map(table, pages))

    rows = re.findall(r"<tr><td>row (\d+) of the long list</td><td>the same</td></tr>", html)
    assert list(map(int, rows)) == [*range(pages[-1][-1] + 1)]
    assert [html.count(part) for part in ("<h1>", "<table>", "<th>", "To ")] == [1, 1, 1, 1]


def test_a_row_of_several_siblings_keeps_a_part_that_repeats():
    def page(*names):
        return ("body", ("dl", *(part for name in names for part in (("dt", name), ("dd", "today")))))

    assert merged(page("a", "b"), page("c", "d")) == merged(page("a", "b", "c", "d"))


def test_known_rows_in_another_order_and_a_message_are_no_further_page():
    states = States(state(table([1, 2, 3])))

    assert states.add(state(table([3, 1, 2]))).gain() is Gain.NONE
    assert states.add(state((*table([1, 2, 3]), ("p", "No more")))).gain() is Gain.ANY
    assert states.add(state(table([4, 5, 6]))).gain() is Gain.MORE_ROWS


def read(body):
    return read_page(Source(ORIGIN + "/", markup(body).encode(), "utf-8", "text/html"), Extraction())


LIST = "<ul>" + "".join(f'<li><a href="/{n}">{words(n, 5)}</a></li>' for n in range(5)) + "</ul>"


@pytest.mark.parametrize(
    ("after", "has_sign", "goes_on"),
    [
        ('<a href="javascript:go(2)">下一页</a>', True, True),
        ("<button>Mehr laden</button>", True, True),
        ('<div><b>1</b><a href="#">2</a><a href="#">3</a></div>', True, True),
        ("<div><button>Zaidi</button></div>", True, False),
        ("<select><option>Page 1<option>Page 2</select>", True, True),
        ("<div>转到 <input size=2> 页</div>", True, False),
        ('<select name="qty"><option>1<option>2</select><input placeholder="Search this page">', False, False),
        ('<p><a href="?page=2">Next</a></p><div>Go to page <input></div>', False, False),
        ('<div class="pagination"></div>', True, False),
        ('<script>createPageHTML(9, 0, "index")</script>', True, False),
        ('<div><a href="?page=1">1</a><b>2</b><a href="#">Next</a></div>', False, False),
        ('<button class="carousel-next">Next</button><button>Print</button>', False, False),
        ("<script>trackPageView({id: 1})</script>", False, False),
    ],
)
def test_signs_of_a_pager(after, has_sign, goes_on):
    pager = read(f'{LIST}{after}<script src="/site.js"></script>').scripts.pager
    assert (bool(pager.kind), pager.goes_on) == (has_sign, goes_on)


@pytest.mark.parametrize(
    ("beside", "gate"),
    [
        ("<h1>Welcome</h1>", WallKind.COOKIES),
        ("<p>Open daily</p>", None),
        ('<nav><a href="/a">Shop</a> <a href="/b">About</a></nav>', None),
        ('<div id="app"></div>', None),
    ],
)
def test_a_question_about_cookies_is_a_gate_only_where_it_is_all_that_a_page_has(beside, gate):
    assert read(f"{beside}<div><p>We use cookies.</p><button>Accept</button></div>").traits.gate is gate


def test_lists_of_one_page_do_not_hide_a_long_one_in_another_section():
    planner, scripts = RenderPlanner(SiteMemory(), {}), Scripts(frozenset([1]), False, pager=PagerSigns(7, True))
    for section in "abcdefghi":
        url = f"{ORIGIN}/{section}/"
        assert planner.plan(url, scripts, 500) is Plan.SAMPLE
        planner.learn(url, scripts, set(), has_pager=section == "i")

    assert planner.plan(f"{ORIGIN}/z/list/", scripts, 500) is Plan.RENDER


def test_a_sample_that_a_stop_cut_short_is_taken_again():
    first, second, plain = SiteMemory(), SiteMemory(), Scripts(frozenset([1]), False)
    planner, feed = RenderPlanner(first, {}), Scripts(frozenset([2]), False)
    for name, scripts in {"a": plain, "b": plain, "feed": feed}.items():
        planner.plan(f"{ORIGIN}/{name}/1", scripts, 500)
    for name in "ab":
        planner.learn(f"{ORIGIN}/{name}/1", plain, set())
    second.load(*first.take_changes())

    assert RenderPlanner(second, {}).plan(f"{ORIGIN}/feed/1", feed, 500) is Plan.SAMPLE


@pytest.mark.parametrize(
    ("press", "method", "target", "body", "as_visitor", "logged_in"),
    [
        (Press.PAGER, "POST", "/news.jsp", "pageNo=2", True, True),
        (Press.PAGER, "POST", "/api/news", '{"current": 2, "size": 10}', True, True),
        (Press.PAGER, "POST", "/a.aspx", "__EVENTTARGET=grid&__EVENTARGUMENT=Page%242", True, True),
        (Press.PAGER, "POST", "/a.aspx", "__EVENTTARGET=grid&__EVENTARGUMENT=Delete%242", False, False),
        (Press.PAGER, "POST", "/wp-admin/admin-ajax.php", "action=more_posts", True, False),
        (Press.PAGER, "POST", "/inbox", "page=2&action=markRead", False, False),
        (Press.PAGER, "POST", "/graphql", '{"query": "mutation { next }", "page": 2}', False, False),
        (Press.PAGER, "GET", "/mail/7/archive_next", "", True, False),
        (Press.PAGER, "DELETE", "/rows?page=2", "", False, False),
        (Press.GUESS, "GET", "/rows?offset=20", "", True, True),
        (Press.GUESS, "GET", "/subscribe", "", False, False),
        (Press.GUESS, "POST", "/rate", "stars=2", False, False),
        (Press.SCROLL, "POST", "/seen", "id=7", True, False),
        (Press.REFUSAL, "POST", "/consent", "no=1", True, True),
        (Press.REFUSAL, "POST", "/invitations/7/decline", "", True, False),
    ],
)
def test_what_a_press_may_send(press, method, target, body, as_visitor, logged_in):
    answers = [may_send(press, method, ORIGIN + target, body, is_logged_in=each) for each in (False, True)]
    assert answers == [as_visitor, logged_in]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("/list", "/list?page=2", False),
        ("/list?page=2", "/list?page=3", False),
        ("/topic/7", "/topic/7/25", False),
        ("/list", "/list#row-9", False),
        ("/story/7", "/story/71", True),
        ("/#/story/7", "/#/story/8", True),
    ],
)
def test_a_script_that_changes_the_address(before, after, expected):
    assert is_another_page(ORIGIN + before, ORIGIN + after) is expected
