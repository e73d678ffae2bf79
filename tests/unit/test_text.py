"""What `all` and `markdown` make of a page, and what `select`, `exclude`, `encoding` and `each` change."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sitecrawler.errors import ArgumentError
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.extraction import Extraction, extraction_of
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.page import Source, extract_stored, pack, unpack
from sitecrawler.urls.parts import digest

CODE = "if a:\n    b\n\nc"


def extract(html, **arguments):
    body = html if isinstance(html, bytes) else html.encode()
    return extract_stored(Source("http://s.test/d/page", pack(body), "utf-8", "text/html"), extraction_of(arguments))


def text_of(html, **arguments):
    return unpack(extract(html, **arguments).packed_text).decode().removesuffix("\n")


def lines(template):
    return "".join(template.format(line, n=n) for n, line in enumerate(CODE.split("\n"), 1))


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>3</sup>m, 2<sup>n + 1</sup>, 1<sup>st</sup>, X<sup>®</sup>", "10^3 m, 2^(n + 1), 1st, X®"),
        ("1794<sup><a href=#n>2</a></sup> 5<a href=#n><sup>3</sup></a> 6<sup>[4]</sup>", "1794[2] 5[3] 6[4]"),
        ("H<sub>2</sub>O x<sub>i</sub> 101<sub>2</sub>", "H2O x_i 101_2"),
        ("<del>40</del><ins>25</ins>, <s>9</s>.", "40 25, 9."),
        (
            "<a href=1>Locks</a><a href=2>Weirs</a> <a href=3>首页</a><!-- --><a href=4>新闻</a>",
            "Locks Weirs 首页 新闻",
        ),
        ("<a href=1>lock</a>s <b>20</b><b>19</b> <span class=cap>T</span><span>he</span>", "locks 2019 The"),
        ("<span class=label>Price</span><span class=value>25</span>", "Price 25"),
        ("<ruby>運<rt>うん</rt>河<rp>(</rp><rt>が</rt><rp>)</rp></ruby>は", "運河(うんが)は"),
        ("<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mn>2</mn></mfrac></math>", "(a+1)/2"),
        (
            '<span><span style="display:none"><math alttext="{\\displaystyle x^2}"><mi>x</mi></math></span>'
            '<img aria-hidden="true" src=x.svg alt=x></span>',
            "x^2",
        ),
        ('a <script type="math/tex">x_1</script>', "a x_1"),
        ("<ol start=4><li>a<ol type=a><li>b</ol><li value=9><p>c<p>d</ol>", "4. a\na. b\n9. c\nd"),
        ("<ol reversed type=I><li>a<li>b</ol><nav><ol><li>c</ol></nav>", "II. a\nI. b\nc"),
        ("<h2>Title<a href=#title>¶</a></h2><i>\ue601</i> Reply", "Title\nReply"),
        ("<form><label>Name</label><input value=token><input type=submit value=Send></form>", "Name Send"),
        ("<table><tr><th><th>b<th>c<tr><td rowspan=2>d<td colspan=2>e<tr><td>f<td>g</table>", "\tb\tc\nd\te\n\tf\tg"),
        ("<table><caption>t</caption><tr><th>a<th>b<tr><td>c<td><p>d<p>e.<br>f</table>", "t\na\tb\nc\td; e. f"),
        ("<table><tr><td>menu<td><h2>a</h2><p>b</table>", "menu\na\nb"),
        ("<span>40</span><span>25</span> <x-a>b</x-a><x-a>c</x-a> <img class=emoji alt=😀 src=e.png>", "40 25 b c 😀"),
        ("<span lang=zh>20</span><span lang=zh>19</span>", "2019"),
        ("<div>" * 3000 + "deep", "deep"),
    ],
    ids=lambda value: value[:30],
)
def test_nothing_fuses_doubles_or_shifts(html, text):
    assert text_of(html) == text


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("<button aria-controls=a>q</button><p><p id=a hidden>secret", True),
        ("<button data-bs-target=#a>q</button><p><p id=a style='display:none'>secret", True),
        ("<a href=\"javascript:show('a')\">q</a><p><p id=a hidden>secret", True),
        ("<h3><button aria-expanded=false>q</button></h3> <div hidden>secret</div>", True),
        ("<dl><dt>q<dd style='display:none'>secret</dl>", True),
        ("<a data-panel=a>q</a><p><p id=a hidden>secret", True),
        ("<div role=tabpanel hidden>secret</div>", True),
        ("<div class='pane on'>q</div><div class=pane hidden>secret</div>", True),
        ("<ul><li><a href=/>q</a><ul hidden><li>secret</ul></ul>", True),
        ("<details><summary>q</summary>secret</details>", True),
        (f"<div style='display:none'><h1>secret</h1>{'word ' * 300}</div>", True),
        ("<button onclick=send()>q</button><p id=sent hidden>secret", False),
        ("<p>q<div class=faq-error hidden>secret</div>", False),
        ("<p>q<p style='display:none'>secret", False),
        ("<pre>q<span hidden>secret</span></pre>", False),
        ("<p>q</p><noscript>secret</noscript>", False),
        (f"<div id=app></div><noscript><p>secret {'word ' * 200}</noscript>", True),
    ],
    ids=lambda value: str(value)[:30],
)
@pytest.mark.parametrize("mode", ["all", "markdown"])
def test_hidden_text_is_kept_only_if_a_reader_can_get_at_it(html, shown, mode):
    assert ("secret" in text_of(html, text=mode)) is shown


@pytest.mark.parametrize(
    "html",
    [
        f"<pre><code class=language-py>{CODE}</code><button>Copy</button></pre>",
        f"<pre data-lang=py>{CODE.replace(chr(10), '<br>')}</pre>",
        f"<div class=highlight-py><pre>{lines('<span class=linenos>{n}</span>{}&#10;')}</pre></div>",
        f"<pre class=lang-py>{lines('<div class=line>{}</div>')}</pre>",
        f"<pre class=lang-py>{lines('<div class=line>{}</div>&#10;')}</pre>",
        f"<pre class=lang-py>{lines('<span class=line>{}</span>')}</pre>",
        f"<pre class=lang-py>{lines('<span class=line><span class=ln>{n}</span>{}&#10;</span>')}</pre>",
        f"<pre class=lang-py><code>{CODE}</code><ul class=pre-numbering><li>1<li>2</ul></pre>",
        f"<div class=language-py><table><tr><td><pre>1\n2\n3\n4</pre><td><pre>{CODE}</pre></table></div>",
        f"<table><tr><td class=linenos><pre>1\n2\n3\n4</pre><td><pre><code class=lang-py>{CODE}</code></pre></table>",
        f"<table data-lang=py>{lines('<tr><td class=blob-num>{n}</td><td>{}</td></tr>')}</table>",
    ],
    ids=range(11),
)
def test_code_keeps_its_lines_and_language_and_loses_its_numbers(html):
    assert text_of(html) == CODE
    assert text_of(html, text="markdown") == f"```py\n{CODE}\n```"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<h2>a<br>b</h2><p>c<br>d<br><br>e", "## a b\n\nc  \nd\n\ne"),
        (
            "<ul><li>a<ol><li>b<li><p>c<pre>d\n\ne</pre></ol><li>f</ul>",
            "- a\n  1. b\n  2. c\n\n     ```\n     d\n\n     e\n     ```\n- f",
        ),
        ("<blockquote><p>a<blockquote>b</blockquote></blockquote>", "> a\n>\n> > b"),
        ("<dl><dt>a<dd>b<dt>c<dd><pre>d</pre></dl>", "a\n: b\n\nc\n\n  ```\n  d\n  ```"),
        (
            "<table><tr><th>a|b<th>c<tr><td>d<td><p>e<ul><li>f</ul></table>",
            "| a\\|b | c |\n| --- | --- |\n| d | e<br>- f |",
        ),
        ("<b>a </b><i>b</i><i>c</i> <code>d`*</code> <del>e</del>", "**a** *bc* `` d`* `` ~~e~~"),
        ("<a href='../x (1)#y'><p>a<p>b</a>", "[a](http://s.test/x%20%281%29#y)\n\n[b](http://s.test/x%20%281%29#y)"),
        ("<code><a href=x>a_</a></code> <a href=javascript:go()>b</a>", "[`a_`](http://s.test/d/x) b"),
        (
            "<a href=?p=2><img alt=[a] src=data:, data-src=i.png></a>",
            "[![\\[a\\]](http://s.test/d/i.png)](http://s.test/d/page?p=2)",
        ),
        ("<p># a<p>1. b<p>&lt;i> *c* snake_case 2 * 3", "\\# a\n\n1\\. b\n\n\\<i> \\*c\\* snake_case 2 * 3"),
        ("<math><msup><mi>x</mi><mn>2</mn></msup></math>", "$x^2$"),
        ("<pre>```</pre>", "````\n```\n````"),
    ],
    ids=lambda value: value[:30],
)
def test_markdown(html, markdown):
    assert text_of(html, text="markdown") == markdown


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from("<p> <br> <h2> </h2> <blockquote> <ul><li> </ul> <code> </code> </a>".split())
        | st.sampled_from([*"\\`*_~[]()!#-+=|>. ab1", "&lt;", "&amp;", "amp;", "<a href=x>"]),
        max_size=14,
    ).map("".join)
)
def test_text_that_looks_like_markup_stays_text(html):
    shown = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text_of(html, text="markdown"))
    assert "".join(text_of(shown).split()) == "".join(text_of(html).split())


def test_spans_cannot_multiply_a_table():
    html = "<table><tr>" + "<td rowspan=0 colspan=100>x" * 50 + "<tr><td>a<td>b" * 500
    assert len(text_of(html)) < len(html)


def test_a_block_has_its_images_but_no_tracking_pixel():
    dom = Dom("<p><img src=ph.gif data-src='a.jpg?id=1'><img src=count.gif width=1 height=1><p>text")
    blocks = TextLayout({}, "http://s.test/d/page").add([dom.tree.body]).blocks
    assert [(block.text, list(block.images)) for block in blocks] == [
        ("", ["http://s.test/d/a.jpg?id=1"]),
        ("text", []),
    ]


NOTICES = (
    "<nav>menu</nav><div class=n><h2>a</h2><p class=n>b <i class=ad>c</i></div><p class=n hidden>d</p>"
    "<table><tr class=r><td>e<td>f<tr class=r><td>g<td>h</table><pre><code>i\n j</code></pre>"
)


@pytest.mark.parametrize(
    ("arguments", "text", "matched"),
    [
        ({"select": ".n, div"}, "a\nb c", True),
        ({"select": ".n", "exclude": ".ad", "text": "main-markdown"}, "## a\n\nb", True),
        ({"select": "i, h2"}, "a\nc", True),
        ({"select": ".r"}, "e\tf\ng\th", True),
        ({"select": "code"}, "i\n j", True),
        ({"select": "h2", "exclude": "div"}, "", True),
        ({"select": "aside", "exclude": "nav, table, pre"}, "a\nb c", False),
        ({"exclude": "body", "text": "main"}, "", False),
    ],
)
def test_select_and_exclude(arguments, text, matched):
    assert (text_of(NOTICES, **arguments), extract(NOTICES, **arguments).select_matched) == (text, matched)


@pytest.mark.parametrize(
    "arguments", [{"select": "p >"}, {"exclude": "//p"}, {"encoding": "gkb"}, {"encoding": "base64"}, {"each": "li["}]
)
def test_a_wrong_argument_is_named(arguments):
    with pytest.raises(ArgumentError, match=next(iter(arguments))):
        extraction_of(arguments)


@pytest.mark.parametrize(
    ("selector", "values"),
    [
        ("b", [["A"], []]),
        ("li", [["A one"], ["two"]]),
        ("li::text", [["one"], ["two"]]),
        ("li::attr(id)", [["x"], ["y"]]),
        ("::attr(id)", [["x"], ["y"]]),
        ("a::attr(href)", [["http://s.test/d/a"], []]),
        ("b:contains(A)", [["A"], []]),
        ("//a/@href", [["http://s.test/d/a"], []]),
        ("(//b)[1]", [["A"], []]),
        ("//li/@id", [["x"], ["y"]]),
        ("@id", [["x"], ["y"]]),
        ("./text()", [["one"], ["two"]]),
        ("../../h1", [["T"], ["T"]]),
    ],
)
def test_the_fields_of_each_row_are_relative_to_its_element(selector, values):
    html = "<h1>T</h1><b>no</b><ul><li id=x><a href=a><b>A</b></a> one<li id=y>two</ul>"
    assert [row["f"] for row in extract(html, each="li", **{"field.f": selector}).rows] == values


@pytest.mark.parametrize("selector", ["table > tr > td", "table > tbody > tr > td", "//table/tr/td"])
def test_a_selector_finds_rows_with_or_without_the_tbody_that_browsers_add(selector):
    assert extract("<table><tr><td>a</td></tr></table>", **{"field.f": selector}).fields == {"f": ["a"]}


@pytest.mark.parametrize("selector", [":is(ul, dl) a", "b, body :where(ul) a", "a:not(:is(p) *)", "a[title=' :is(']"])
def test_a_pseudo_class_may_stand_for_a_distant_ancestor(selector):
    page = extract("<ul><li><a title=' :is('>a</a></ul><p><i><a>b</a></i>", select=selector, **{"field.f": selector})
    assert (unpack(page.packed_text), page.fields) == (b"a\n", {"f": ["a"]})


def test_only_what_changes_the_result_makes_a_job_read_its_pages_again():
    assert Extraction(template=frozenset([1])).extraction_hash == digest(repr(("all", [])))
    others = [Extraction(**{name: "b"}) for name in ("select", "exclude", "encoding")]
    others += [Extraction(fields={"f": "b"}), Extraction(fields={"f": "b"}, each="p")]
    others += [Extraction(), Extraction("main"), Extraction("main", template=frozenset([1]))]
    assert len({each.extraction_hash for each in others}) == len(others)


def test_new_fields_need_no_new_text():
    with_fields = Extraction(fields={"f": "b"})
    assert with_fields.has_the_text_of(Extraction().extraction_hash)
    assert not with_fields.has_the_text_of(Extraction(exclude="p").extraction_hash)
    page = extract_stored(Source("http://s.test/", pack(b"<b>a</b>"), "utf-8", "text/html"), with_fields, b"stored")
    assert (page.packed_text, page.fields) == (b"stored", {"f": ["a"]})
