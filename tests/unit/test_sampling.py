"""Which links are followed and which are sampled, misjudged in neither direction."""

import calendar
import itertools
import random
import re
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode

import pytest

from sitecrawler.content.memory import SiteMemory
from tests.support.simulation import Simulation
from tests.support.web import markup, words

NOINDEX = '<meta name="robots" content="noindex">'
MENU = f"<div class=menu>{words('menu', 80)}</div>"
NAMES = [words(("name", number), 1) + "-notes" for number in range(120)]
FURNITURE = list(itertools.product(*(words(kind, 7).split() for kind in ("kind", "wood", "colour"))))


def story(name):
    return f"<h1>{name}</h1><p>{words(name, 50)}.</p><p>{words((name, 2), 50)}.</p>"


def number_in(target):
    return int(re.findall(r"\d+", target)[-1])


def with_views(view, body, head=""):
    """A site of stories, each of which links to one other view of itself."""

    def serve(target):
        name = next((name for name in NAMES if name in target), None)
        if name is None:
            return markup(MENU + words("home"), [f"/story/{name}" for name in NAMES])
        if target == f"/story/{name}":
            return markup(MENU + story(name), [view.format(name)])
        return markup(MENU + body(name), head=head)

    return serve


@pytest.mark.parametrize(
    ("view", "body", "head"),
    [
        ("/story/{}?sort=date", story, ""),
        ("/story/{}/print", story, ""),
        ("/w?title={}&action=history", lambda name: f"<li>{len(name)} bytes<li>{name} was made", NOINDEX),
        ("/w?title={}&action=edit", lambda name: f"<h1>Editing {name}</h1><textarea>{story(name)}</textarea>", ""),
        ("/share?story={}", lambda name: f"<h1>Send {name} to a friend</h1>", ""),
    ],
    ids=["sort", "print", "history", "edit", "form"],
)
def test_views_come_last_and_their_kind_rests(view, body, head):
    crawl = Simulation(with_views(view, body, head))

    assert set(crawl.requested[1:110]) < {f"/story/{name}" for name in NAMES} < set(crawl.requested)
    assert len(crawl.cut) >= 50


@pytest.mark.parametrize("head", ["", NOINDEX], ids=["indexable", "noindex"])
@pytest.mark.parametrize("view", ["/story/{}?tab=reviews", "/story/{}/reviews", "/w?title={}&action=talk"])
def test_what_looks_like_a_view_but_has_content_is_crawled_whole(view, head):
    assert Simulation(with_views(view, lambda name: story(name + view), head)).cut == {}


def test_a_view_that_often_has_content_is_crawled_whole():
    def reviews(name):
        return story((name, "reviews")) if NAMES.index(name) % 4 == 0 else "<p>There are no reviews yet.</p>"

    assert Simulation(with_views("/story/{}/reviews", reviews)).cut == {}


@pytest.mark.parametrize(
    ("junk", "content"),
    [
        ("/show?of={}&as=copy", "/show?of={}&as=notes"),
        ("/show?of={}&t=1", "/show?of={}&t=2"),
        ("/print?of={}", "/notes?of={}"),
    ],
    ids=["by-word", "by-number", "by-path"],
)
def test_one_parameter_is_junk_in_one_place_and_content_in_another(junk, content):
    def serve(target):
        name = next((name for name in NAMES if name in target), None)
        if name is None:
            return markup(words("home"), [f"/story/{name}" for name in NAMES])
        if target == f"/story/{name}":
            return markup(story(name), [junk.format(name), *[content.format(name)] * (name in NAMES[-8:])])
        return markup(story(name) if target == junk.format(name) else story(target))

    crawl = Simulation(serve)

    assert {content.format(name) for name in NAMES[-8:]} < set(crawl.requested)
    assert len(crawl.cut) >= 50


def test_posts_are_no_copies_of_the_lists_that_quote_them_whole():
    def serve(target):
        if "post" in target:
            return markup(story(NAMES[number_in(target)]))
        shown = range(0 if target == "/" else number_in(target), 120)[:10]
        links = [f"/?post={number}" for number in shown] + [f"/?start={shown[-1] + 1}"] * (shown[-1] < 119)
        return markup("".join(story(NAMES[number]) for number in shown), links)

    assert Simulation(serve).cut == {}


def test_a_token_on_every_link_makes_no_new_pages():
    tokens = random.Random(1)

    def serve(target):
        path, token = target.partition("?")[0], f"{tokens.getrandbits(96):024x}"
        paths = ["/", *(f"/{name}" for name in random.Random(path).sample(NAMES, 20))]
        return markup(story(path), [f"{each}?visit={token}" for each in paths])

    crawl = Simulation(serve)

    assert len({target.partition("?")[0] for target in crawl.requested}) == 121
    assert len(crawl.requested) < 260


SERIES = {
    "gallery": lambda n: f'<h1>Harbour</h1><img src="/image?file={words(n, 1)}">',
    "timetable": lambda n: (
        "<table>" + "".join(f"<tr><td>Stop<td>{n // 60 + s}:{(n * 7 + s * 9) % 60:02}" for s in range(5))
    ),
    "catalogue": lambda n: "<ul><li>Kind: {}<li>Wood: {}<li>Colour: {}</ul>".format(*FURNITURE[n]),
    "prices": lambda n: f"<h1>Gift voucher</h1><p>Price: {n * 7 + 3}.50</p>",
}


@pytest.mark.parametrize("head", ["", NOINDEX], ids=["indexable", "noindex"])
@pytest.mark.parametrize("kind", SERIES)
def test_a_series_of_similar_pages_is_crawled_whole(kind, head):
    def serve(target):
        if not target.startswith("/item"):
            return markup(words(target), ["/about", "/contact", "/item?id=0"])
        number = number_in(target)
        return markup(SERIES[kind](number), [f"?id={n}" for n in range(number, min(number + 3, 320))], head=head)

    crawl = Simulation(serve)

    assert (len(set(crawl.requested)), crawl.cut) == (323, {})
    assert len(crawl.requested) <= 326


def test_an_archive_is_followed_across_empty_months():
    def serve(target):
        if not target.startswith("/archive"):
            return markup(story(target), ["/archive/2021/01/01"] * (target == "/"))
        day = date(*map(int, target.split("/")[2:]))
        has_post = day.timetuple().tm_yday in (1, 2, 150, 360)
        following = [f"/archive/{day + timedelta(1):%Y/%m/%d}"] * (day.year == 2021)
        return markup(f"<h1>{day:%d %B %Y}</h1>", following + [f"/{words(day, 1)}"] * has_post)

    assert Simulation(serve).cut == {}


@pytest.mark.parametrize(
    "extra",
    [
        lambda n: "",
        lambda n: f"<p>You are visitor number {7000 + n}</p>",
        lambda n: f"<div>Thought for the day: {words(n, 10)}</div>",
        lambda n: f"<aside>{words(n, 200)}</aside>",
        lambda n: f"<div>{words(n, 60)}</div>",
        lambda n: f'<img src="/count?{words(n, 1)}">',
    ],
    ids=["plain", "counter", "quote", "sidebar", "long-quote", "beacon"],
)
def test_an_endless_calendar_ends(extra):
    visits = itertools.count()

    def serve(target):
        number = 24300 if target == "/" else number_in(target)
        grid = calendar.HTMLCalendar().formatmonth(number // 12, number % 12 + 1)
        return markup(MENU + grid + extra(next(visits)), [f"/cal?m={number + step}" for step in (-1, 1)])

    crawl = Simulation(serve)

    assert len(crawl.requested) < 750
    assert crawl.cut


def test_combinations_of_filters_end():
    def serve(target):
        chosen = dict(parse_qsl(target.partition("?")[2]))
        options = itertools.product(["colour", "size", "brand", "shop"], ["one", "two", "six", "ten"])
        shown = random.Random(target).sample(NAMES[:20], 8)
        links = ["/?" + urlencode(sorted((chosen | {name: value}).items())) for name, value in options]
        return markup("".join(f"<p>{words(name, 5)}</p>" for name in shown), links)

    assert len(Simulation(serve).requested) < 300


def test_one_find_among_the_rechecks_reopens_a_cut():
    hubs = {"/": ["/a", "/b"], "/a": [], "/b": [f"/doc?id={number}" for number in range(200)]}

    def serve(target):
        if target in hubs:
            return markup(words(target), hubs[target])
        return markup(story(target)) if number_in(target) >= 30 else markup("Removed", head=NOINDEX)

    assert Simulation(serve).cut == {}


def test_what_was_learnt_holds_in_the_next_run():
    serve, first, second = with_views("/story/{}?sort=date", story), SiteMemory(), SiteMemory()
    Simulation(serve, first)
    second.load(*first.take_changes())
    crawl = Simulation(serve, second)
    assert {f"/story/{name}" for name in NAMES} < set(crawl.requested)
    assert len(crawl.cut) >= 115


def named(links):
    return "".join(f'<li><a href="{target}">{name}</a>' for target, name in links.items())


@pytest.mark.parametrize("head", ["", NOINDEX, NOINDEX.replace("noindex", "noindex, nofollow")])
@pytest.mark.parametrize("name", [lambda n: words(n, 3), lambda n: f"Vacancy {n}"], ids=["words", "numbered"])
def test_a_link_with_a_name_of_its_own_is_followed_whatever_its_like_gave(name, head):
    links = {f"/job?id={number}": name(number) for number in range(500)}
    crawl = Simulation(lambda target: markup(named(links)) if target == "/" else markup("Expired", head=head))
    assert set(links) < set(crawl.requested)


def test_of_the_links_with_one_name_the_simplest_is_the_page_s_own():
    def serve(target):
        name = next((name for name in NAMES if name in target), None)
        links = {f"/w/{each}{query}": each for each in NAMES for query in ("?from=list&skin=2", "")}
        return markup(story(name) if name else named(links))

    crawl = Simulation(serve)
    assert {f"/w/{name}" for name in NAMES} < set(crawl.requested)
    assert len(crawl.cut) > 50


def test_each_version_of_a_manual_is_read_whole():
    def serve(target):
        if target.count("/") < 3:
            return markup(named({f"/docs/{version}/": version for version in ("stable", "nightly", "legacy")}))
        name = target.rpartition("/")[2]
        return markup(story(name) if name else named({target + each: each for each in NAMES}))

    assert Simulation(serve).cut == {}


@pytest.mark.parametrize("seed", range(6))
def test_sparse_content_is_found_whatever_the_order_of_responses(seed):
    rng = random.Random(seed)
    reviewed = rng.sample(NAMES, 12)
    serve = with_views("/story/{}?tab=reviews", lambda name: story((name, 1)) if name in reviewed else "No reviews")
    crawl = Simulation(serve, in_flight=rng.choice([1, 4, 32]))
    assert {f"/story/{name}?tab=reviews" for name in reviewed} < set(crawl.requested)


def test_a_calendar_whose_links_name_their_months_ends():
    def serve(target):
        number = 24300 if target == "/" else number_in(target)
        months = {f"/cal/{n}": f"{date(2000, n % 12 + 1, 1):%B} {n // 12}" for n in range(number - 3, number + 4)}
        return markup(f"<h1>{months[f'/cal/{number}']}</h1><p>No events.</p><ul>{named(months)}</ul>")

    assert len(Simulation(serve).requested) < 600


def test_a_wiki_s_tools_are_sampled_though_each_has_a_name_and_new_text():
    shut = NOINDEX.replace("noindex", "noindex, nofollow")

    def serve(target):
        if target.startswith("/tools"):
            return markup(story(target) + named({f"{target}/{n}": words((target, n), 2) for n in range(6)}), head=shut)
        return markup(story(target) + named({"/tools": "Tools"} | {f"/{name}": name for name in NAMES}))

    crawl = Simulation(serve)
    assert {f"/{name}" for name in NAMES} < set(crawl.requested) and len(crawl.requested) < 450


def test_articles_that_only_noindex_lists_link_to_are_found_among_much_junk():
    def serve(target):
        if target == "/":
            return markup(words("home"), ["/list"])
        if target == "/list":
            junk = [f"/tool?{name}=1" for name in NAMES] + [f"/log?entry={n}" for n in range(200)]
            return markup("All articles", junk + [f"/read?name={name}" for name in NAMES[:20]], head=NOINDEX)
        return markup(story(target) if "/read" in target else "<p>Nothing here</p>", head=NOINDEX)

    crawl = Simulation(serve)

    assert sum("/read" in target for target in crawl.requested) == 20
    assert len(crawl.requested) < 300


def test_a_page_that_only_untranslated_copies_link_to_is_found():
    names = ["".join(letters) for letters in itertools.product("klmnpqrst", repeat=3)]

    def serve(target):
        if target == "/":
            return markup(
                words("home"), [f"/{language}/mod/{name}.html" for language in ("en", "da") for name in names]
            )
        name = target.rpartition("/")[2].removesuffix(".html")
        return markup(story(target if name == "egen" else name), ["egen.html"] if name == names[-1] else [])

    assert "/da/mod/egen.html" in Simulation(serve).requested


def test_an_endless_row_of_numbered_files_in_a_language_still_ends():
    def serve(target):
        return markup(MENU, [f"/da/month/{number_in(target) + 1 if target != '/' else 1}.html"])

    assert len(Simulation(serve).requested) < 600
