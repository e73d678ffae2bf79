"""Changes, duplicates, walls and renderings, each told by a page's own content."""

import itertools

import pytest

from sitecrawler.content.additions import added_links, additions_of
from sitecrawler.content.changes import compare, read_new_version
from sitecrawler.content.judge import Judge
from sitecrawler.content.memory import SiteMemory
from sitecrawler.content.rendering import Plan, RenderPlanner, RenderRule, pattern_of
from sitecrawler.content.template import Noise, Templates
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import unpack
from sitecrawler.extract.traits import Scripts, WallKind
from tests.support.simulation import ORIGIN, read, stored
from tests.support.web import markup, words

URL = ORIGIN + "/shop/item"
PASSWORD = "<form><label>Name <input></label><label>Password <input type=password></label><button>Go</button></form>"


def has_changed(old, new, template, noise):
    differences = compare(old, new, template)
    lines = read_new_version(new._replace(body=unpack(new.body)), Extraction(), (), None, (0, 0), template).lines
    assert compare(old, new._replace(body=b""), template, lines) == differences  # with no second parse
    return bool(differences.spots.difference(noise))


def product(name, fact="In stock", around="{}"):
    return markup(around.format(f"<div class=item><h1>{name}</h1><p>{words(name)}</p><div id=fact>{fact}</div></div>"))


def model_of(around):
    templates = Templates(SiteMemory())
    for number in range(6):
        templates.learn(URL, read(product(words(number, 2), around=around)).hashes)
    return templates


def recent(first):
    return "{}<ul>" + "".join(f"<li><a href=/{n}>{words(n, 3)}</a>" for n in range(first, first + 4)) + "</ul>"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{}<footer>Visitor 41</footer>", "{}<footer>Visitor 97</footer>"),
        ("{}<div>Made at 09:00:01 in 0.21 s</div>", "{}<div>Made at 17:30:44 in 0.19 s</div>"),
        ("<div id=top>Today is Monday</div>{}", "<div id=top>Today is Friday</div>{}"),
        ("{}<p>Posted 3 hours ago</p>", "{}<p>Posted 2 days ago</p>"),
        (recent(0), recent(3)),
    ],
    ids=["footer", "clock", "banner", "age", "recent-posts"],
)
def test_the_site_s_furniture_changes_no_page_and_hides_no_change(before, after):
    template, old = model_of(before).of(URL), stored(product("Stool", around=before))

    assert not has_changed(old, stored(product("Stool", around=after)), template, ())
    assert has_changed(old, stored(product("Stool", "Sold out", after)), template, ())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("$19.99", "$18.99"),
        ("Open 9:00 to 17:00", "Open 9:00 to 18:00"),
        ("Due 2024-05-01", "Due 2024-05-02"),
        ("Best lap 61.5 s", "Best lap 60.2 s"),
        ("Includes 10,000 queries a month", "Includes 2,000 queries a month"),
        ("It closed 3 days ago.", "It closed 5 weeks ago."),
        ("<a href=/2023.pdf>Prices</a>", "<a href=/2024.pdf>Prices</a>"),
        ("<iframe src=//films.test/a></iframe>", "<iframe src=//films.test/b></iframe>"),
        ("<p style='background: url(a.jpg)'>", "<p style='background: url(b.jpg)'>"),
        ("<img src=/a.jpg>", "<img src=/b.jpg>"),
        ("<aside>Weight: 3 kg</aside>", "<aside>Weight: 4 kg</aside>"),
        ("<p>First</p><p>Second</p>", "<p>Second</p><p>First</p>"),
    ],
)
def test_one_changed_fact_is_a_change(before, after):
    template = model_of("{}").of(URL)
    assert has_changed(stored(product("Stool", before)), stored(product("Stool", after)), template, ())


@pytest.mark.parametrize("fact", ["{fact}, seen {count} times", "{fact}<p>{count}x</p>", "{fact}<aside>{tip}</aside>"])
def test_what_differs_between_two_fetches_is_noise_on_the_pattern_s_other_pages(fact):
    noise, counts = Noise(SiteMemory()), itertools.count(100)

    def fetch(name, price="Price 10 euros"):
        return stored(product(name, fact.format(fact=price, count=(count := next(counts)), tip=words(count, 5))))

    assert noise.learn(URL, compare(fetch("Chair"), fetch("Chair"), ()))
    assert not has_changed(fetch("Stool"), fetch("Stool"), (), noise.of(URL))
    assert has_changed(fetch("Stool"), fetch("Stool", "Price 12 euros"), (), noise.of(URL))
    assert has_changed(fetch("Stool"), fetch("Stool", "Sold out"), (), noise.of(URL))
    assert not noise.of(ORIGIN + "/blog/post")


def test_copies_share_a_fingerprint_whatever_surrounds_them():
    menu = f"<div id=menu>{words('menu')}</div>{{}}"
    model = model_of(menu)
    pages = [
        product("Stool", around=menu),
        product("Stool", around="{}<nav><a href=/>Back</a></nav>"),
        product("Stool", "Gone"),
    ]
    original, printed, other = (model.fingerprint(URL, read(page).hashes) for page in pages)

    assert original == printed != other
    assert model.fingerprint(URL, read(markup(menu.format("Hello"))).hashes) is None


@pytest.mark.parametrize(
    ("body", "gate"),
    [
        (f"<nav>{words(1, 300)}</nav><h1>Please sign in</h1>{PASSWORD}", WallKind.LOG_IN),
        (PASSWORD, WallKind.LOG_IN),
        ("<h1>One more step</h1><form><img src=/puzzle><input></form>", WallKind.CAPTCHA),
        ('<div class="g-recaptcha" data-sitekey="1"></div>', WallKind.CAPTCHA),
        ("Please solve the captcha", WallKind.CAPTCHA),
        (f"<header>{PASSWORD}</header><h1>Log in to see prices</h1><img src=/photo.jpg>", None),
        (f"<div style='display: none'>{PASSWORD}</div><h1>Harbour</h1>", None),
        (f"<h1>How to log in</h1><p>{words(1, 120)}</p>{PASSWORD}", None),
        ("<h1>Our comment form</h1><p>We added reCAPTCHA last week.</p>", None),
        (f"<h1>How to solve a captcha</h1><p>{words(1, 50)}</p>", None),
        ('<h1>Write to us</h1><form><textarea></textarea><div data-sitekey="1"></div></form>', None),
    ],
)
def test_a_gate_is_a_page_with_nothing_else_to_say(body, gate):
    assert read(markup(body)).traits.gate is gate


def test_a_form_that_real_pages_have_too_is_their_template():
    stand_ins, box = Judge(SiteMemory()).stand_ins, f"<div class=right>{PASSWORD}</div>"

    def gate(body):
        return stand_ins.without_template(URL, read(markup(body)).traits).gate

    assert gate(f"<p>A short poem</p>{box}") is WallKind.LOG_IN
    assert gate(f"<p>{words('home', 200)}</p>{box}") is None
    assert gate(f"<p>Another short poem</p>{box}") is None
    assert gate(f"<h1>Members only</h1>{PASSWORD}{box}") is WallKind.LOG_IN


def test_a_link_that_a_script_adds_to_each_page_is_the_same_addition():
    def added(number, *targets):
        return added_links(f"{ORIGIN}/post/{number}", {ORIGIN + each: ("Go on", 0, 0) for each in targets})

    assert added(1, "/share?post=1") == added(2, "/share?post=2")
    assert not added(1, "/login?next=/post/1", "/wp-admin/post.php?post=1")
    assert added(1, "/post/2") != added(2, "/post/3")
    assert added(1, "/item?id=1", "/item?id=2") != added(2, "/item?id=3", "/item?id=4")


@pytest.mark.parametrize(
    ("added", "counts"),
    [
        (f"<p>{words('reviews', 14)}</p>", True),
        ("<p>Now €19.99</p>", True),
        ("<p>Monday, 3 May 2027 at 10:12:09</p>", False),
        ("<div>We use cookies to improve your visit.</div>", False),
        (f"<nav>{words('menu')}</nav>", False),
        (f"<ul><li>{words('page', 10)}</ul>", False),
    ],
    ids=["reviews", "price", "clock", "consent", "menu", "table-of-contents"],
)
def test_what_a_browser_adds(added, counts):
    body = f"<p>{words('page')}</p>"
    assert bool(additions_of(stored(markup(body)), stored(markup(body + added)))) is counts


def renderings(sampler, pages, additions):
    """Returns the numbers of the pages that go to the browser."""
    rendered = []
    for number, (url, scripts) in enumerate(pages):
        if sampler.plan(url, scripts, 500) is not Plan.STATIC:
            rendered.append(number)
            sampler.learn(url, scripts, additions(url))
    return rendered


def sections(scripts=None):
    scripts = scripts or Scripts(frozenset([1]), shell=False)
    return [(f"{ORIGIN}/{section}/{number}", scripts) for section in "abcdefgh" for number in range(10)]


@pytest.mark.parametrize("additions", [set(), {7}], ids=["nothing", "the-same-banner"])
def test_a_site_with_one_set_of_scripts_pays_for_two_renderings(additions):
    assert renderings(RenderPlanner(SiteMemory(), {}), sections(), lambda url: additions) == [0, 1]


@pytest.mark.parametrize("late", [Scripts(frozenset([1, 2]), False), Scripts(frozenset([1]), False, waits=True)])
def test_a_later_pattern_with_a_sign_of_its_own_is_sampled_and_rendered(late):
    pages = sections() + [(f"{ORIGIN}/reviews/{number}", late) for number in range(5)]

    rendered = renderings(
        RenderPlanner(SiteMemory(), {}), pages, lambda url: {hash(url)} if "reviews" in url else set()
    )

    assert rendered == [0, 1, 80, 81, 82, 83, 84]


def test_what_sampling_taught_holds_in_the_next_run():
    first, second, (url, scripts) = SiteMemory(), SiteMemory(), sections()[0]
    renderings(RenderPlanner(first, {}), sections(), lambda url: set())
    second.load(*first.take_changes())

    assert renderings(RenderPlanner(second, {}), sections(), lambda url: set()) == []
    assert RenderPlanner(second, {pattern_of(url, scripts): RenderRule(True)}).plan(url, scripts, 500) is Plan.RENDER
