"""What the main text keeps of threads, tickets, products, notices and tables of contents, and what it drops."""

import random
from itertools import compress

import pytest

from sitecrawler.extract.dates import has_a_date
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.maintext.choice import choose
from sitecrawler.extract.maintext.model import Prediction
from sitecrawler.extract.maintext.outline import Outline
from sitecrawler.extract.page import Source, extract_stored, pack, unpack
from tests.unit.test_main_text import BOTTOM, PROMOTION, STORY, TITLE, TOP, each, main_text, template_of

TEXT = each("<p>{}</p>")
REPLIES = ["+1", "Same here.", "Thanks!", "Is it still on?", "顶一下", "谢谢分享，已经解决了。", *STORY]
AUTHORS = ["Ingrid", "sailor_77", "老船长", "Tom Reed", "oona"]
DATES = ["{} May 2024", "2024-05-{} 08:15", "{} days ago", "发表于 2024-5-{} 9:30", "<time>{}. toukokuuta</time>"]
# Each is a way in which forums write a post.
POSTS = {
    "byline": "<div class=p><p class=meta><a href=/u/1>{author}</a> {date}</p><div class=text>{body}</div></div>",
    "panel": "<div class=row><dl><dt><a href=/member/1>{author}</a><dd>Joined: 2 Jan 201{n}<dd>Posts: 4{n}</dl>"
    "<div><div class=when>{date}</div><div class=body><p>{body}</div><a href=/r>Reply</a></div></div>",
    "unnamed": "<div class=a><div class=b>{author}</div><div class=c>{date}</div><div class=d>{body}</div></div>",
    "day-and-time": "<div class=mail><h2 class=name>{author}</h2><div class=day>{date}<div class=t>9:0{n} a.m.</div>"
    "</div><div class=text>{body}</div></div>",
    "one-cell": "<span>{author} added on {date}:</span><div class=text><p>{body}</div><hr>",
    "signed-below": "<div class=item><div class=text><p>{body}</div><div class=foot><div class=user>{author}</div>"
    "<div class=when>{date}</div></div></div>",
    "flat": "<h4><a href=/u/1>{author}</a> {date}</h4><p>{body}</p>",
    "nested": "<ul><li class=node><div class=head><a href=/u/1>{author}</a> {date}</div><div class=text>{body}</div>",
    "tables": "<table class=t><tr><td class=side><div class=authi><a href=space-uid-1.html>{author}</a></div>"
    "<td class=main><div class=info>{date}</div><table><tr><td class=t_f id=message_{n}>{body}</table></table>",
}


def read(content, path="/", title="The ferry - Island News", **options):
    source = Source(f"http://s.test{path}", pack(f"<title>{title}</title>{content}".encode()), "utf-8", "text/html")
    return unpack(extract_stored(source, Extraction("main", **options)).packed_text).decode()


def chosen(html, path="/", kinds=()):
    """The rules alone: each block's chance is its element's attribute `c`."""
    dom = Dom(html)
    page = Outline(TextLayout({}, "").add([dom.tree.body]), dom, f"http://s.test{path}")
    chances = [float(block.box.attributes.get("c") or 0) for block in page.blocks]
    return [block.text for block in compress(page.blocks, choose(page, Prediction(chances, set(kinds))))]


def assert_in_order(text, parts):
    rest = text
    for part in parts:
        assert part in rest, (part, text)
        rest = rest.partition(part)[2]


@pytest.mark.parametrize("layout", POSTS)
def test_every_post_keeps_its_author_date_and_body(layout):
    for seed in range(25):
        rng = random.Random(seed)
        bodies, date = [" ".join(STORY[:2]), *rng.choices(REPLIES, k=rng.randint(1, 8))], rng.choice(DATES)
        posts = [(rng.choice(AUTHORS), date.format(11 + n), body) for n, body in enumerate(bodies)]
        html = "".join(POSTS[layout].format(author=a, date=d, body=b, n=n) for n, (a, d, b) in enumerate(posts))
        text = read(f"{TOP}<section>{TITLE}{html}</section>{BOTTOM}", "/thread/7")
        posts = [(author, when.removeprefix("<time>").removesuffix("</time>"), body) for author, when, body in posts]
        assert_in_order(
            text, [part for a, d, b in posts for part in ((b, a, d) if layout == "signed-below" else (a, d, b))]
        )
        assert [part for part in ("Joined", "Posts:", "Reply", "Subscribe", "cookies") if part in text] == [], text


def test_a_thread_of_one_post_keeps_its_author():
    post = f"<div class=mail><div><h2 class=name>Ingrid</h2><p>3 May 2024</div><div class=body>{TEXT}</div></div>"
    assert_in_order(read(TOP + TITLE + post, "/thread/7"), ["Ingrid", "3 May 2024", *STORY])


@pytest.mark.parametrize(
    "fields",
    [
        "<table><tr><th>Status:<td>stalled<th>Priority:<td>urgent<tr><th>Assignee:<td>oona<th>Due:<td></table>",
        "<aside><dl><dt>Status<dd>stalled<dt>Priority<dd><a href=/q>urgent</a><dt>Assignee<dd>oona</dl></aside>",
        "<ul><li>Status: stalled<li>Priority: <a href=/q>urgent</a><li>Assignee: oona</ul>",
    ],
    ids=["table", "definitions", "list"],
)
@pytest.mark.parametrize("count", [1, 3])
def test_a_ticket_keeps_its_fields_and_comments_even_if_most_tickets_have_the_same_fields(fields, count):
    comment = "<div class=change><h3>by user{0}, {0} days ago</h3><div class=comment><p>Seen {0}.</div></div>"
    html = f"{TOP}<div>{TITLE}{fields}<div class=description>{TEXT}</div>"
    html += f"<div>{''.join(map(comment.format, range(count)))}</div></div>{BOTTOM}"
    text = read(html, "/browse/7", template=template_of(html, "urgent", "Priority: urgent"))
    comments = [part for n in range(count) for part in (f"user{n}, {n} days ago", f"Seen {n}.")]
    assert_in_order(text, ["Status", "stalled", "Priority", "urgent", *STORY, *comments])


def test_dated_teasers_and_comments_beside_an_article_are_no_posts():
    teaser = "<li><h4><a href=/n/{n}>Harbour news of week number {n}</a></h4><p>1{n} May 2024<p>More on pier {n}</li>"
    comment = "<li class=comment><div class=comment-author>user{n}</div><p>2{n} May 2024<p>Nice one, {n}!</li>"
    html = f"<meta property=og:type content=article>{TOP}<article class='post hentry'>{TITLE}"
    html += f"<div class=entry-content>{TEXT}</div></article><div id=comments><ol>{each(comment)}</ol></div>"
    text = read(f"{html}<div class=sidebar><ul>{each(teaser)}</ul></div>", "/blog/2024/the-ferry-to-the-island")
    assert text.splitlines() == ["The ferry", *STORY]


COMMENTS = "".join(f"<div class=x><p class=by><a href=/u/1>Tom</a> {n} May 2024<p>Reply {n}</div>" for n in (1, 2, 3))


@pytest.mark.parametrize(
    ("path", "paragraphs", "kinds", "are_kept"),
    [
        ("/7", 1, [], True),
        ("/7", 15, [], True),
        ("/issues/7", 15, ["article"], True),
        ("/thread-7-1.html", 15, ["article"], True),
        ("/legal-issues-of-ferries", 15, ["article"], False),
    ],
)
def test_replies_are_kept_unless_they_are_comments_under_an_article(path, paragraphs, kinds, are_kept):
    text = "".join(f"<p c=1>{n}. {STORY[0]}" for n in range(paragraphs))
    assert ("Reply 2" in chosen(f"{TITLE}<div>{text}</div><div>{COMMENTS}</div>", path, kinds)) is are_kept


def test_teasers_go_beside_a_story_but_stay_on_a_front_page():
    teasers = "".join(f"<div><p class=t c=0.45>{n}. {PROMOTION}</div>" for n in range(20))
    story = f"<div class=s><p c=0.95>{STORY[0]}<p c=0.45>{STORY[1]}</div>"
    assert chosen(f"{TITLE}<p>3 May 2024</p>{story}<div>{teasers}</div>") == ["The ferry", *STORY[:2]]
    assert len(chosen(f"<p>3 May 2024</p><div>{teasers}</div>{story}")) == 22


def test_a_dialog_that_holds_much_of_the_text_stays():
    assert STORY[0] in chosen(f"{TITLE}<p c=1>{PROMOTION}</p><div role=dialog><p c=1>{STORY[0]}</div>")


def test_a_thread_that_is_nested_without_end_is_read():
    post = "<div class=x><p class=by><a href=/u/1>Tom</a> 3 May 2024<p>Reply {}</p>"
    assert "Reply 1999" in chosen(TITLE + "".join(map(post.format, range(2000))), "/thread/7")


@pytest.mark.parametrize(
    ("text", "is_date"),
    [
        *[(text, True) for text in ("4 Nov", "Sept. 3, 2024", "3.5.2024", "5月3日", "2 小时前", "an hour ago", "9:05")],
        *[(text, False) for text in ("Posts: 41", "Version 3.2", "£12.50", "2024", "May I come?")],
    ],
)
def test_dates(text, is_date):
    assert has_a_date(text) is is_date


@pytest.mark.parametrize(
    "furniture",
    [
        f"<div class='ui modal'><div class=content><p>{PROMOTION}</div></div>",
        f"<div role=dialog><p>{PROMOTION}</div>",
        f"<form><textarea></textarea><p class=help>{PROMOTION}</form>",
        f"<section><h2>Recently viewed</h2><div><h3><a href=/p>Pier</a></h3><p>{PROMOTION}</div></section>",
        "<p>（责任编辑：王明）",
    ],
    ids=["modal", "dialog", "hint", "viewed", "editor"],
)
def test_furniture_inside_the_content_is_dropped(furniture):
    assert main_text(f"<article>{TITLE}{TEXT}{furniture}</article>").splitlines() == ["The ferry", *STORY]


@pytest.mark.parametrize("wrapper", ["<form><textarea></textarea>{}</form>", "<div class=modal>{}</div>"])
@pytest.mark.parametrize("inside", [TITLE + TEXT, TEXT])
def test_a_page_that_lies_in_a_form_or_a_dialog_is_kept(wrapper, inside):
    assert_in_order(read(wrapper.format(inside)), STORY)


def test_a_page_of_nothing_but_dialogs_has_a_main_text():
    assert STORY[0] in read(each("<div role=dialog><p>{}</div>"), title="")


@pytest.mark.parametrize(
    "sizes",
    [
        "<h2>Variants:</h2><a href=/s>Small</a><br><a href=/l>Large</a>",
        "<form><label>Size</label><select><option value=''>Pick<option>Small<option>Large</select></form>",
        "<fieldset><legend>Size</legend><button>Small</button><button>Large</button></fieldset>",
    ],
)
def test_a_product_keeps_its_sizes(sizes):
    text = main_text(f"<div>{TITLE}<p>£25</p>{sizes}<p><button>Add to cart</button></div><div>{TEXT}</div>")
    assert_in_order(text, ["£25", "Small", "Large", *STORY])
    assert "cart" not in text


@pytest.mark.parametrize(
    "files",
    [
        "<div class=files><h4>Attachments</h4><ul><li><a href=/get?1>Times</a><li><a href=/get?2>Fares</a></ul></div>",
        "<div>附件：<a href=/get?1>Times</a> <a href=/get?2>Fares</a></div>",
        "<div class=down><p><a href=/get?1>Times.pdf</a><p><a href=/get?2>Fares.xlsx</a></div>",
    ],
)
def test_a_notice_keeps_its_attachments(files):
    text = main_text(f"<div class=content>{TITLE}{TEXT}</div>{files}")
    assert_in_order(text, [*STORY, "Times", "Fares"])
    assert "beaches" not in text


@pytest.mark.parametrize("name", ["toc", "chapter-list", "x"])
def test_a_table_of_contents_is_kept_whole(name):
    titles = [f"Crossing {n}." for n in range(30)]
    entries = "".join(f"<li><a href=/{n}>{title}</a>" for n, title in enumerate(titles))
    assert_in_order(main_text(f"<div>{TITLE}{TEXT}<ul class={name}>{entries}</ul></div>"), [*STORY, *titles])


def test_tabs_and_warnings_keep_their_labels():
    tabs = "<div class=tab-set><label>Summer</label><div><pre>a()</pre></div><label>Winter</label><div><pre>b()</pre>"
    warning = "<aside class=admonition><p class=title>Careful<p>Mind the gap.</aside>"
    text = main_text(f"<article>{TITLE}<p>{STORY[0]}</p>{tabs}</div></div>{warning}{TEXT}</article>")
    assert_in_order(text, ["Summer", "a()", "Winter", "b()", "Careful", "Mind the gap."])


@pytest.mark.parametrize(
    ("banner", "title"),
    [
        ("<a href=/>Island News Online</a>", "Ferry — Island News Online"),
        ("Island News Online", "Island News Online: Ferry"),
    ],
)
def test_the_site_s_banner_is_no_title(banner, title):
    html = f"<div><h1>{banner}</h1></div><div><h1>Ferry</h1>{TEXT}</div>"
    template = template_of(html, "Island News Online") if title.endswith("Ferry") else frozenset()
    assert read(html, title=title, template=template).splitlines() == ["Ferry", *STORY]
