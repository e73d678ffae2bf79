"""Text that a page's CSS hides for good is left out, all other text stays, and preserved lines are kept."""

import random

import pytest

from sitecrawler.content.changes import compare
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, extract_stored, read_page, unpack
from sitecrawler.extract.styles.linked import pack_sheet, reduce_sheet, sheet_key
from tests.support.web import markup, words

URL = "http://site.test/docs/page"
TEXT = words("hidden", 10)
BOX = f"<p class=x>{TEXT}</p>"
HIDE = ".x { display: none }"
AWAY = ".x { position: absolute; left: -9999px }"
SCRIPT = "<script src=/site.js></script>"
LINK = "<link rel=stylesheet href=a.css>"


def source(body, head):
    html = markup(f"<main><h1>Locks</h1><p>{words(1)}</p>{body}<p>{words(2)}</p></main>", head=head)
    return Source(URL, html.encode(), "utf-8", "text/html")


def read(body, head, text="all", **files):
    sheets = {
        sheet_key(f"http://site.test/docs/{name}.css"): None if css is None else pack_sheet(reduce_sheet(css))
        for name, css in files.items()
    }
    page = read_page(source(body, head), Extraction(text), (), sheets)
    stored = source(body, head)._replace(body=page.packed_body)
    assert unpack(extract_stored(stored, Extraction(text)).packed_text).decode() == page.text
    assert unpack(page.packed_body) == source(body, head).body
    return page


def texts(css, body, head=""):
    """The page's text with the CSS in a `style` element, and with it in a linked sheet."""
    return read(body, f"<style>{css}</style>{head}").text, read(body, LINK + head, a=css).text


@pytest.mark.parametrize(
    ("css", "body"),
    [
        (HIDE, BOX),
        ("<!-- /* } */ a::after { content: '}' } .y, main > .x { DISPLAY : None !important } -->", BOX),
        ("@charset 'utf-8'; @media screen { .x { display: none", BOX),
        ("#j { visibility: hidden }", f"<div id=j><p>{TEXT}</p></div>"),
        ("main i[data-a] { font-size: 0px }", f"<p class=a>{words(3)}<i data-a>{TEXT}</i></p>"),
        (".x { opacity: 0 }", BOX),
        (".x { text-indent: -999em }", BOX),
        (".x { height: 0; overflow: hidden }", BOX),
        ("* { min-height: 0; flex: none; animation: none } .x { height: 0; overflow: hidden; padding-top: 0 }", BOX),
        (AWAY, BOX),
        ("", f"<div style='position: absolute; top: -5000px'>{TEXT}</div>"),
        (f"{HIDE} p {{ display: block }} .x::before {{ display: block }} div.x {{ display: flex }}", BOX),
        (f".x {{ display: block }} {HIDE} .menu:hover p {{ display: block }}", BOX),
        ("main { .x { display: none } }", BOX),
        (r".a\:b { display: none }", f"<p class='a:b'>{TEXT}</p>"),
        (".x { display: none !important }", f"<p class=x style='display: block'>{TEXT}</p>"),
        ("".join(f".c{n} {{ display: none }}" for n in range(500)) + HIDE, BOX),
        (HIDE, BOX + SCRIPT.join(["<p>", "</p>"])),
        (HIDE, f"<p>{words(3)}<span class=x>{TEXT}</span>{words(4)}</p>{SCRIPT}"),
        (AWAY, f"<div class=x><h2>Offers</h2><a href=/x>{TEXT}</a></div>{SCRIPT}"),
        (HIDE, f"<form><div class=x><label>{TEXT}<input tabindex=-1></label></div><input></form>{SCRIPT}"),
    ],
)
def test_what_nothing_shows_is_left_out(css, body):
    for text in texts(css, body):
        assert TEXT not in text and words(1) in text and words(2) in text


@pytest.mark.parametrize(
    ("css", "body"),
    [
        (f"{HIDE} .x.on {{ display: block }}", BOX),
        (f"{HIDE} .x:target {{ display: block }}", BOX),
        (f"{HIDE} :target {{ display: block }}", BOX),
        (f"{HIDE} main:hover > p {{ display: block }}", BOX),
        (f"{HIDE} [open] > p {{ display: block !important }}", f"<details><summary>Why?</summary>{BOX}</details>"),
        ("p { animation: in 1s forwards } .x { opacity: 0 }", BOX),
        (f"{AWAY} .x:focus {{ position: static }}", BOX),
        (".x { height: 0; overflow: hidden } .x:hover { overflow: visible }", BOX),
        (".x { height: 0; overflow: hidden; flex: 1 }", BOX),
        ("p { min-height: 100% } .x { height: 0; overflow: hidden }", BOX),
        (".x { text-indent: -999em }", f"<p class=x>Title<br>{TEXT}</p>"),
        (HIDE, f"{BOX}<input onfocus='this.previousSibling.className = 0'>"),
        ("", f"<div class=carousel><ul style='position: absolute; left: -1200px'><li>{TEXT}</ul></div>{SCRIPT}"),
        (f"{HIDE} #c:checked ~ p {{ display: block }}", f"<input id=c type=checkbox>{BOX}"),
        (f"{HIDE} :is(.x, .y):focus {{ display: block }}", BOX),
        (f"{HIDE} @media (max-width: 40em) {{ .x {{ display: block }} }}", BOX),
        (f"{HIDE} .x {{ display: block }}", BOX),
        (f"main .x {{ display: block }} {HIDE}", BOX),
        (f"p {{ display: block !important }} {HIDE}", BOX),
        (".x { display: none; display: grid }", BOX),
        (".x { display: none; @media (min-width: 40em) { display: block } }", BOX),
        (".x, .y { display: none } .x.on { display: block }", f"{BOX}<p class=y>{words(3)}</p>"),
        (".x { display: none; main:hover & { display: block } }", BOX),
        (f"@media print {{ {HIDE} }} @media (min-width: 40em) {{ {HIDE} }} @supports (a: b) {{ {HIDE} }}", BOX),
        (f"/* {HIDE} */ .x::after, .x:before {{ display: none }} .x:not(.on) {{ display: none }}", BOX),
        (HIDE, f"<p class=x style='display: block'>{TEXT}</p>"),
        (".js .x { display: none }", f"<div class=js>{BOX}</div>"),
        (HIDE, f"{BOX}<noscript><style>.x {{ display: block }}</style></noscript>"),
        (HIDE, f"{BOX}<script>go('.x')</script>"),
        (HIDE, f"<button aria-controls=a>Open</button><p id=a class=x>{TEXT}</p>"),
        (".tab-pane { display: none }", f"<p class=tab-pane>{TEXT}</p>"),
        (".x { opacity: 0; animation: in 1s forwards }", BOX),
        (".x { max-height: 0; overflow: hidden; transition: 1s }", BOX),
        (".x { height: 0; overflow: hidden; padding-bottom: 56% }", BOX),
        (".x { visibility: hidden } .y { visibility: visible }", f"<div class=x><p class=y>{TEXT}</p></div>"),
        (".x { font-size: 0 }", f"<ul class=x><li>{TEXT}</ul>"),
        (".x { font-size: 0.9em; opacity: 0.5; position: absolute; left: -99px }", BOX),
        (".x { position: absolute; left: -9999px; right: -9999px }", BOX),
        (".x { position: absolute; left: -9999px; clip: rect(0 0 0 0) }", BOX),
        ("main { display: none } .x:::, [ { display: none }", BOX),
        (HIDE, f"<h3>Can I moor?</h3>{BOX}{SCRIPT}"),
        (HIDE, f"<div class=x><h2>Sizes</h2><p>{TEXT}</p></div>{SCRIPT}"),
        (HIDE, f"<p>{words(3)}<span class=x>{TEXT}</span> <b class=m>展开</b></p>{SCRIPT}"),
        (HIDE, f"{BOX}<p>{words(3)}<button>Show</button></p>{SCRIPT}"),
        (HIDE, f"<h3>Why?</h3>{BOX}<script>onclick = e => e.target.nextSibling.style.display = 'block'</script>"),
        (".hidden { display: none }", f"<p class=hidden>{TEXT}</p><p>{SCRIPT}</p>"),
        (".x { opacity: 0 }", f"{BOX}<p>{SCRIPT}</p>"),
        ("", f"<ul style='position: absolute; left: -1200px'><li><img src=a.jpg>{TEXT}</ul>{SCRIPT}"),
    ],
)
def test_what_a_visitor_sees_or_can_reveal_stays(css, body):
    assert [TEXT in text for text in texts(css, body)] == [True, True]


def test_a_label_that_a_picture_or_a_screen_reader_gives_stays():
    css = ".logo { text-indent: -9999px } .sr-only { position: absolute; left: -9999px } .i { font-size: 0 }"
    body = "<div class=logo>Waterways</div><p><span class=sr-only>Price:</span> 5 <a class=i href=/2>Next</a></p>"
    assert all("Waterways\nPrice: 5 Next" in text for text in texts(css, body))


def test_sheets_are_asked_for_in_rounds_and_apply_in_their_order():
    head = LINK + "<link rel=stylesheet href=paper.css media=print>"
    first = "@import url('b.css'); @import 'a.css';"

    assert list(read(BOX, head).missing_sheets) == ["http://site.test/docs/a.css"]
    assert list(read(BOX, head, a=first).missing_sheets) == ["http://site.test/docs/b.css"]
    assert not read("<p class=x>1</p>", head).missing_sheets and not read(BOX, head, a=None).missing_sheets
    assert TEXT not in read(BOX, head, a=first, b=HIDE).text
    assert TEXT in read(BOX, head, a=first + ".x { display: block }", b=HIDE).text
    assert TEXT not in read(BOX, head, a="@IMPORT url( b\\2e css ) screen;", b=HIDE).text
    assert not read(BOX, head, a="@import url('b.css') print; @import 'data:text/css,';").missing_sheets
    assert TEXT in read(BOX, head, a="@import 'b.css' (min-width: 40em);", b=HIDE).text
    assert TEXT in read(BOX, f"<style>{HIDE}</style>{LINK}", a=".x { display: block }").text
    assert TEXT in read(f"<h2>A</h2>{BOX}", f"<style>{HIDE}</style>{LINK}", a=None).text
    assert sheet_key("http://site.test/a.css?t=1700000000") == sheet_key("http://site.test/a.css?t=1700000001")


def test_a_page_that_was_saved_without_its_sheets_has_not_changed():
    old, new = (source(BOX, LINK)._replace(body=read(BOX, LINK, a=css).packed_body) for css in (None, HIDE))
    assert not compare(old, new, ()).spots


@pytest.mark.parametrize(
    ("css", "body", "expected"),
    [
        (".x { white-space: pre-wrap }", "<div class=x>a\n<b>b\nc</b>  d</div><p>e\nf</p>", "a\nb\nc d\ne f"),
        ("", "<p class=x style='white-space: pre-line'>a\nb</p>", "a\nb"),
        (".x { white-space: break-spaces } i { white-space: normal }", "<p class=x>a\nb <i>c\nd</i></p>", "a\nb c d"),
        (".x { white-space: pre } main .x { white-space: nowrap }", "<p class=x>a\nb</p>", "a b"),
        (".x { white-space: pre } p, .y .x { white-space: normal }", "<p class=x>a\nb</p>", "a\nb"),
        (".x { white-space: pre }", "<p class=x style='white-space: normal'>a\nb</p>", "a b"),
        ("td { white-space: pre }", "<table><tr><th>a<th>b<tr><td>c\nd<td>e</table>", "a\tb\nc d\te"),
        ("@media print { .x { white-space: pre } }", "<p class=x>a\nb</p>", "a b"),
    ],
)
def test_lines_are_kept_where_a_browser_keeps_them(css, body, expected):
    body = f"<div class=text>{body}<p>{words(3)}</p></div>"
    assert all(f"{words(1)}\n{expected}\n{words(3)}" in text for text in texts(css, body))


def test_kept_lines_are_breaks_and_paragraphs_in_markdown():
    kept = read("<div style='white-space: pre-wrap'>a\n<b>b\nc</b>\n\nd</div>", "", "markdown")
    assert kept.text == read("<div>a<br><b>b<br>c</b><br><br>d</div>", "", "markdown").text


@pytest.mark.parametrize(
    ("body", "is_code"),
    [
        ("<div class='x codeblock'>if a:\n    <b>b</b>()\nc</div>", True),
        ("<div class=highlight><div class=x>if a:\n    b()\nc</div></div>", True),
        ("<div class=x><code>if a:\n    b()\nc</code></div>", True),
        ("<div class='x comment'>if a:\n    <code>b()</code>\nc</div>", False),
        ("<div class='x source'>\n    if a:\n    b()\n    c</div>", False),
        ("<div class='x source'><p>if a:\n    b()\nc</p></div>", False),
    ],
)
def test_code_keeps_its_indents_where_css_preserves_them_and_other_text_is_no_code(body, is_code):
    css = ".x { white-space: pre }"
    assert all(f"if a:\n{'    ' * is_code}b()\nc" in text for text in texts(css, body))
    assert ("```" in read(body, f"<style>{css}</style>", "markdown").text) == is_code


def test_any_css_reads_the_same_linked_inline_and_stored():
    rng = random.Random(5)
    selectors = ".x|.y|p|main .x|.x.y|div > p|.y:hover p|#a|*|[lang]|.x:nth-child(2n)|:is(.x, p)|&|{|}|'|(|@media a{"
    values = "display:none|display:block|white-space:pre|white-space:normal|opacity:0|opacity:1|display:none!important"
    values += "|opacity:0;white-space:pre|display:block;visibility:hidden|height:0;overflow:hidden|height:auto"
    for _ in range(1000):
        rules = zip(rng.choices(selectors.split("|"), k=6), rng.choices(values.split("|"), k=6), strict=True)
        css = "".join(f"{selector}{{{value}}}" for selector, value in rules)
        names = rng.choices(["class=x", "class=y", "class='x y'", "id=a", "lang=en"], k=4)
        body = "<div class=y {}><p {}>first\nline</p><p {}>second\nline</p></div><p {}>third</p>".format(*names)
        inline, linked = texts(css, body)
        assert inline == linked, css
