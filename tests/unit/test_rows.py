"""Reading the parts of rows, and finding a page's list and its columns."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitecrawler.columns import with_found
from sitecrawler.crawling.rows import pager_of
from sitecrawler.errors import ArgumentError
from sitecrawler.extract.extraction import extraction_of
from sitecrawler.extract.page import Source, extract_stored, pack, read_page
from sitecrawler.extract.rows.finding import add_columns, find_selectors
from sitecrawler.extract.rows.pager import links_by_markup
from sitecrawler.job.reading.rows import new_row_filter
from tests.support.web import words

SITE = "http://a.test"


def stored(html, target="/list"):
    return Source(SITE + target, pack(html.encode()), "utf-8", "text/html")


def rows_with(html, arguments):
    rows = extract_stored(stored(html), extraction_of(arguments)).rows
    return [{name: "; ".join(values) for name, values in row.items() if name[0] != "@"} for row in rows]


def selectors(html, each="auto"):
    return find_selectors(stored(html), extraction_of({"each": each}), each)


def found_rows(html, each="auto", seed=None):
    return rows_with(html, with_found({"each": each}, selectors(seed or html, each)))


def name(n):
    return words(n, 2).title()


def times(template, numbers=range(1, 6)):
    return "".join(template.format(n=n, name=name(n), other=name(-n), text=words((n,), 12)) for n in numbers)


CARD = (
    '<div class="card"><a href="/i/{n}"><img src="/blank.gif" data-src="/{n}.jpg"></a><h3><a href="/i/{n}">{name}</a>'
    '</h3><b class="cost">${n}.50</b><a class="btn" href="/cart?add={n}">Add to cart</a></div>'
)
GRID = f'<h1>Shop</h1><div class="grid">{times(CARD)}</div>'
FIRST = {"title": name(1), "link": f"{SITE}/i/1"}
FIRST_CARD = FIRST | {"image": f"{SITE}/1.jpg", "price": "$1.50"}
LINKS = f"<ul>{times('<li><a href=/m/{n}>{name}</a></li>', range(10, 50))}</ul>"
LISTED = [{"item": {"url": f"/i/{n}", "name": name(n), "offers": {"sku": f"S{n}"}}} for n in range(1, 6)]


@pytest.mark.parametrize(
    ("html", "first"),
    [
        (GRID, FIRST_CARD),
        (f'<div class="top">{LINKS}</div>{GRID}<div>{LINKS}</div>', FIRST_CARD),
        (f'{GRID}<div class="related">{times(CARD, range(10, 22))}</div>', FIRST_CARD),
        (f"{GRID}<div><h2>You may also like</h2><div>{times(CARD, range(10, 20))}</div></div>", FIRST_CARD),
        (f"<div class=row>{times(CARD, [1, 2, 3])}</div><div class=row>{times(CARD, [4, 5])}</div>", FIRST_CARD),
        (
            f'{GRID}<script type="application/ld+json">{json.dumps({"itemListElement": LISTED})}</script>',
            FIRST_CARD | {"sku": "S1"},
        ),
        (times('<li>· <a href="/i/{n}">{name}</a> [2024-03-0{n}]</li>'), FIRST | {"date": "2024-03-01"}),
        (times('<a class="tile" href="/i/{n}"><p>{name}</p><p>€{n}0</p></a>'), FIRST | {"price": "€10"}),
        (times('<dt><a href="/i/{n}">{name}</a></dt><dd>{text}</dd>'), FIRST | {"description": words((1,), 12)}),
        (
            times('<li><h2><a href="/i/{n}">Part: {name}</a></h2><p>作者：{other}　来源：第{n}报</p></li>'),
            FIRST | {"title": f"Part: {name(1)}", "作者": name(-1), "来源": "第1报"},
        ),
        (times('<li><h3><a href="/i/{n}">{name}</a></h3><i class="stars star{n}"></i></li>'), FIRST | {"rating": "1"}),
        (
            times('<li><a itemprop=name href="/i/{n}">{name}</a><meta itemprop=sku content=S{n}><b>{n} votes</b></li>'),
            FIRST | {"sku": "S1", "votes": "1 votes"},
        ),
        (
            "<div><div class='line head'><p>Name</p><p>Owner</p></div>"
            + times('<div class=line><p><a href="/i/{n}">{name}</a></p><p>{other}</p></div>'),
            FIRST | {"Owner": name(-1)},
        ),
        (
            "<div><div class=box-header><div><p>Name</p><p>Posts</p></div></div><div class=box-body>"
            + times('<div class=line><div><p><a href="/i/{n}">{name}</a></p><p>{n}</p></div></div>'),
            FIRST | {"Posts": "1"},
        ),
        (
            "<table><tr><th>Name<th>Size<th>"
            + times("<tr><td><a href=/i/{n}>{name}</a><td>{n}<td><a href=/raw/{n}>plain</a>"),
            {"Name": name(1), "Size": "1", "plain": f"{SITE}/raw/1", "link": f"{SITE}/i/1"},
        ),
        (
            "<table><tr><th rowspan=2>Town ▼<th colspan=2>People<th rowspan=2>URL<tr><th>2020<th>2021"
            + times("<tr><th>{name}<td>{n}<td>{n}0<td><a href=/i/{n}>Open</a>"),
            {"Town": name(1), "People 2020": "1", "People 2021": "10", "URL 2": f"{SITE}/i/1"},
        ),
        ("<table><tr><td>序号<td>名称" + times("<tr><td>{n}<td>{name}"), {"序号": "1", "名称": name(1)}),
        (
            "<table><tr><th>Name<th>Seen"
            + "<tr><td colspan=2>North (3 towns)"
            + times("<tr><td>{name}<td><a title='at 2024-03-0{n}'>{n} days ago</a>", [1, 2, 3])
            + "<tr><td colspan=2>South (2 towns)"
            + times("<tr><td>{name}<td>today", [4, 5]),
            {"Name": name(1), "Seen": "2024-03-01", "group": "North"},
        ),
    ],
)
def test_the_main_list_is_found_with_names_for_its_parts(html, first):
    rows = found_rows(html)
    assert (rows[0], len(rows)) == (first, 5)


@pytest.mark.parametrize(
    ("part", "names"),
    [
        ("<p class=x1Qa>By {other}</p><p class=x2Qa>4.{n} out of 5</p><p class=x3Qa>({n}7)</p>", "author rating count"),
        ("<p class=x1Qa>${n}.50</p><p class=x2Qa>$1{n}.00</p><p class=x3Qa>Save {n}0%</p>", "price old_price discount"),
        ("<p class=x1Qa>#{n}</p><p class=x2Qa>1h {n}0m</p><p class=x3Qa>{n} beds</p>", "rank duration beds"),
        ("<p><b class=x1Qa>Salary</b><b class=x2Qa>${n}0,000</b></p><p><b>Ward</b><b>{other}</b></p>", "salary ward"),
        ("<p><a href=/brand/{n}>{other}</a></p><div><i class='fa fa-eye'></i>{n}0</div>", "brand views"),
        ("<p class=Card_colour__8R7vq>{other}</p><div class='puis-bold-text'>{text}</div>", "colour description"),
        ("<p class=x1Qa>Sunset 1, {n}a</p><p class=x2Qa>-{n}</p><p class=x3Qa>{n}分钟</p>", "text number duration"),
        ("<p class='flex items-center ease-linear cursor-pointer'>{other}</p>", "text"),
    ],
)
def test_a_column_whose_class_says_nothing_is_named_by_what_it_holds(part, names):
    found = selectors(times(f'<li><h3><a href="/i/{{n}}">{{name}}</a></h3>{part}</li>'))
    assert list(found["fields"]) == ["title", "link", *names.split()]


@pytest.mark.parametrize(
    "html",
    ["", f"<nav>{LINKS}</nav><p>{words(0)}</p>", f"<div>{LINKS}</div><article>{times('<p>{text} {text}</p>') * 5}"],
)
def test_a_menu_or_an_article_is_no_list(html):
    assert selectors(html) is None


def test_other_layouts_give_no_rows():
    prices = "<table><tr><th>Name<th>Price" + times("<tr><td>{name}<td>{n}")
    assert found_rows(prices.replace("Name<th>Price", "Day<th>Open"), seed=prices) == []
    assert found_rows(f"<div class=seen>{times(CARD)}</div>", seed=GRID) == []
    swapped = "<table><tr><th>Price<th>Name" + times("<tr><td>{n}<td>{name}")
    assert found_rows(swapped, seed=prices) == found_rows(prices, each="tr")


def test_a_part_that_only_a_later_page_has_becomes_a_column():
    later = GRID.replace("</b>", "</b><del>$99</del>", 2)
    found = add_columns([stored(GRID), stored(later)], extraction_of({"each": "auto"}), selectors(GRID))
    assert rows_with(later, with_found({"each": "auto"}, found))[0] == FIRST_CARD | {"old_price": "$99"}


def test_a_post_keeps_all_its_paragraphs():
    post = '<div class="post"><h3><a href="/i/{n}">{name}</a></h3><div class="c1"><p>{text}</p></div></div>'
    html = times(post, range(9)).replace("</p>", f"</p><p>{words('more', 12)}</p>", 1)
    assert found_rows(html)[0]["description"] == f"{words((0,), 12)} {words('more', 12)}"


def test_a_title_that_is_cut_short_is_taken_whole():
    html = times('<li><h3><a href="/i/{n}" title="{name} and more">{name}…</a></h3><p>{n}</p></li>')
    assert found_rows(html)[0]["title"] == f"{name(1)} and more"


@pytest.mark.parametrize(
    ("html", "selector", "value"),
    [
        ("<dl><dt>Pay:<dt>Hours<dd>20</dl>", "::label(Pay)", ""),
        ("<dl><dt>Pay<dd>30<dd>40<dt>Hours<dd>20</dl>", "::label(pay)", "30; 40"),
        ("<span><span>导演</span>: <span><a>甲</a></span></span><br><span>年份:</span> 1993", "::label(导演)", "甲"),
        ("<b>Opens:</b> 9:30 <b>Closes:</b> 17:00", "::label(Opens)", "9:30"),
        ("Size: 3 kg | Made in: Peru", "::label(Made in)", "Peru"),
        ("<table><tr><th>Price (€)<td>5<tr><th>Tax<td>1</table>", "::label(Price (€))", "5"),
        ("<a href=/u>Ann</a><h3><a href=/i>A</a></h3>", "::link", f"{SITE}/i"),
        ("<b></b><b>1</b><b>2</b>", "b:first", "1"),
        ("<img src=/loading.gif lay-src=/a.jpg>", "img::attr(src)", f"{SITE}/a.jpg"),
        ("<img src=/blank.gif data-original=/a.jpg>", "//img/@src", f"{SITE}/a.jpg"),
        ("<picture><source srcset='/a.webp 2x'><img></picture>", "img::attr(src)", f"{SITE}/a.webp"),
        ("<img src=/grey.png>", "img::attr(src)", f"{SITE}/grey.png"),
        ("<i class='rating Four'></i>", "i::stars", "4"),
        ("<p>5 March 2024</p>", "p::date", "2024-03-05"),
    ],
)
def test_a_selector_of_our_own(html, selector, value):
    assert rows_with(f"<div id=row>{html}</div>", {"each": "#row", "field.f": selector}) == [{"f": value}]


@pytest.mark.parametrize(
    "arguments",
    [
        {"detail.a": "p"},
        {"each": "li", "detail.a": "p[["},
        {"each": "li", "field.a": "p", "detail.a": "p"},
        {"each": "li", "field.url": "p"},
        {"each": "li", "field.+a": "p"},
        {"each": "li", "field.a": "::label(a) b"},
        {"each": "li", "detail_link": "//a"},
    ],
)
def test_a_wrong_argument_for_rows_is_refused(arguments):
    with pytest.raises(ArgumentError):
        extraction_of(arguments)


@settings(max_examples=60)
@given(st.lists(st.lists(st.booleans(), min_size=3, max_size=3), min_size=1, max_size=5))
def test_cells_that_span_rows_are_repeated_in_each(joins_the_cell_above):
    table, spans = [["0a", "0b", "0c"]], {}
    for number, joins in enumerate(joins_the_cell_above, 1):
        table.append([above if join else f"{number}{above[1]}" for above, join in zip(table[-1], joins, strict=True)])
    for cell in (cell for row in table for cell in row):
        spans[cell] = spans.get(cell, 0) + 1
    rows = [
        "".join(f"<td rowspan={spans[cell]}>{cell}" for cell in row if cell[0] == str(n)) for n, row in enumerate(table)
    ]
    fields = {f"field.c{n}": f"td:nth-child({n})" for n in (1, 2, 3)}
    found = rows_with("<table><tr>" + "<tr>".join(rows), {"each": "tr", **fields})
    assert [list(row.values()) for row in found] == table


_PIECES = [
    "<li>",
    "<ul>",
    "</ul>",
    "<tr>",
    "<td>",
    "<th colspan=2>",
    "<table>",
    "<dt>",
    "<dd>",
    "<a href=/{n}>",
    "</a>",
]
_PIECES += [
    "<h3>",
    "</h3>",
    "<img src={n}.png>",
    "{name}",
    "Key: ",
    "$",
    "{n}",
    "<p class='a 9:b'>",
    "<x:y>",
    "(",
    "<div>",
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join), st.sampled_from(["auto", "li, tr, p"]))
def test_whatever_is_found_can_be_given_as_options(template, each):
    html = times(template)
    if found := selectors(html, each):
        typed = {"each": found["each"]} | {f"field.{name}": selector for name, selector in found["fields"].items()}
        assert rows_with(html, typed)


def test_a_row_of_an_earlier_page_is_left_out_unless_it_may_be_another_record():
    linked, other, bare, more = {"f": ["a"], "@link": ["/1"]}, {"f": ["a"], "@link": ["/2"]}, {"f": ["b"]}, {"f": ["c"]}
    with new_row_filter() as are_new:
        assert are_new(f"{SITE}/l", [linked, bare, bare, {"f": []}]) == [True, True, True, False]
        assert are_new(f"{SITE}/l?page=2", [linked, other, bare, more]) == [False, True, True, True]
        assert are_new(f"{SITE}/l?sort=f", [more, bare, other]) == [False] * 3


@pytest.mark.parametrize(
    ("link", "is_followed"),
    [
        ('<a href="/list?page=7">Seven</a>', True),
        ('<a href="/list?after=x">Next »</a>', True),
        ('<a href="/list/12.htm">下一页</a>', True),
        ('<a href="/lijst/twee" rel="next">Volgende</a>', True),
        ('<p class="pagination"><a href="/x?c=ab">Seuraava</a></p>', True),
        ('<a href="/list?after=x"><svg></svg></a>', True),
        ('<a href="/list?letter=b">B</a>', True),
        ('<a href="/list?after=x">Load more</a>', True),
        ('<a href="/lista/druga">Następna</a>', True),
        ('<a href="/news">More</a>', False),
        ('<a href="/list?sort=price">Price</a>', False),
        ('<a href="/sale">Last chance</a>', False),
        ('<a href="/"><img src="logo.png"></a>', False),
        ('<a href="/list?size=38">38</a><a href="/list?page=2">2</a>', False),
        ('<div class="card"><a href="/talk/5">12</a><h3><a href="/i/9">A</a></h3></div>', False),
    ],
)
def test_the_links_that_turn_a_lists_page(link, is_followed):
    html, arguments = link + GRID, {"each": ".card", "field.name": "h3"}
    page = read_page(Source(f"{SITE}/list", html.encode(), "utf-8", "text/html"), extraction_of(arguments))
    pager = pager_of(f"{SITE}/list", page, *links_by_markup(stored(html), ".card"))
    assert (next(iter(page.links)) in pager, f"{SITE}/i/1" in pager) == (is_followed, False)
