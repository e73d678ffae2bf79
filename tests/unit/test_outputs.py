"""Exporters, metadata and the signs of a reading order, without a crawl."""

import json
import re
from io import BytesIO
from xml.etree import ElementTree

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.columns import COLUMNS, METADATA_COLUMNS, MORE_COLUMNS
from sitecrawler.extract.metadata import read_metadata
from sitecrawler.extract.navigation import read_navigation
from sitecrawler.extract.page import Source, pack, parse_stored
from sitecrawler.extract.words import count_words
from sitecrawler.outputs.feeds import spreadsheet
from sitecrawler.outputs.feeds.exporters import JsonExporter, WorkbookExporter, XmlExporter
from sitecrawler.outputs.feeds.options import NamedColumns
from sitecrawler.urls.lists import place_in_list
from sitecrawler.urls.parts import url_key
from tests.support.cli import ROOT

ANY_TEXT = st.text(st.characters(), max_size=12)


def exported(kind, items, **options):
    file = BytesIO()
    exporter = kind(file, **options)
    exporter.start_exporting()
    for item in items:
        exporter.export_item(item)
    exporter.finish_exporting()
    return file.getvalue()


def workbook_of(values):
    return openpyxl.load_workbook(BytesIO(exported(WorkbookExporter, [{"value": each} for each in values])))


def stored(html):
    return Source("http://a.test/book/", pack(html.encode()), "utf-8", "text/html")


def navigation_of(html):
    return read_navigation(stored(html), *parse_stored(stored(html)))


def test_a_workbook_has_numbers_only_where_excel_shows_them_unchanged():
    numbers = {"42": 42, "-3.5": -3.5, "9.10": 9.1, "0": 0, 7: 7, True: True}
    texts = ["007", "110101199003074518", "1e5", "1,234", "+1", "-0", "１２", "=1+1", "{=1}", "http://a.test/"]
    texts += ["<r><t>markup</t></r>", "<r></t></r>"]

    sheet = workbook_of([*numbers, *texts]).active

    cells = [cell for (cell,) in sheet.iter_rows(min_row=2)]
    assert [cell.value for cell in cells] == [*numbers.values(), *texts]
    assert {cell.data_type for cell in cells[len(numbers) :]} == {"s"}
    assert (cells[2].number_format, sheet.freeze_panes, sheet.auto_filter.ref) == ("0.00", "A2", "A1:A19")


def test_a_workbook_goes_on_in_more_sheets_and_cuts_what_a_cell_cannot_hold(monkeypatch):
    monkeypatch.setattr(spreadsheet, "MOST_ROWS", 3)

    sheets = workbook_of(["a" * 32_767, "b" * 32_768, "😀" * 20_000, "\ud800", "e"])

    assert [[value for (value,) in sheet.values] for sheet in sheets] == [
        ["value", "a" * 32_767, "b" * 32_761 + " [cut]"],
        ["value", "😀" * 16_380 + " [cut]", "?"],
        ["value", "e"],
    ]


@given(st.dictionaries(ANY_TEXT, ANY_TEXT | st.lists(ANY_TEXT) | st.dictionaries(ANY_TEXT, ANY_TEXT)))
def test_any_item_gives_well_formed_xml_with_all_its_values(item):
    (element,) = ElementTree.fromstring(exported(XmlExporter, [item]))
    assert len(element) == len(item)


@given(st.text(), st.sampled_from(["utf-8", "gbk", "latin-1"]))
def test_json_reads_back_the_same_in_any_encoding(text, encoding):
    assert json.loads(exported(JsonExporter, [{"a": text}], encoding=encoding).decode(encoding)) == [{"a": text}]


@pytest.mark.parametrize(
    ("fields", "columns"),
    [
        (None, {"url": "url"}),
        (["+h1", " words"], {"url": "url", "h1": "h1", "words": "words"}),
        (["h1", "url"], {"h1": "h1", "url": "url"}),
        ({"+h1": "Heading"}, {"url": "url", "h1": "Heading"}),
    ],
)
def test_a_plus_adds_columns_and_a_plain_list_chooses(fields, columns):
    assert list(NamedColumns.of(fields).applied_to(["url"]).items()) == list(columns.items())


GRAPH = [
    {"@type": "WebSite", "description": "Of the site"},
    {"@type": "Article", "author": [{"@id": "#ann"}, "Bo"], "image": {"@id": "#photo"}, "dateModified": "2024-05-06"},
    {"@type": "Person", "@id": "#ann", "name": "Ann"},
    {"@type": "ImageObject", "@id": "#photo", "url": "/photo.jpg"},
]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>Nothing", {}),
        ('<html lang="zh-CN"><h1></h1><h1> 花样\n年华 </h1>', {"language": "zh-CN", "h1": "花样 年华"}),
        (
            '<base href="/b/"><link rel="Canonical" href="c"><meta name="ROBOTS" content="noindex">'
            '<meta property="og:description" content="Second"><meta name="description" content="First">',
            {"canonical": "http://a.test/b/c", "robots": "noindex", "description": "First"},
        ),
        (
            '<meta property="article:author" content="https://social.test/ann">'
            f'<script type="application/ld+json">{json.dumps({"@graph": GRAPH})}</script>',
            {"author": "Ann; Bo", "image": "http://a.test/photo.jpg", "modified": "2024-05-06"}
            | {"json_ld": [{"@graph": GRAPH}]},
        ),
        ('<script type="application/ld+json">{broken</script><link rel=canonical href="javascript:x">', {}),
        (
            '<time itemprop="datePublished" datetime="2020-01-02">Thursday</time>'
            '<p itemprop="author">By <b itemprop="name">Cy</b>',
            {"published": "2020-01-02", "author": "Cy"},
        ),
    ],
)
def test_metadata(html, expected):
    assert read_metadata(stored(html)) == dict.fromkeys(METADATA_COLUMNS) | {"json_ld": []} | expected


def links(*hrefs):
    return "".join(f'<li><a href="{href}">Title</a>' for href in hrefs)


@pytest.mark.parametrize(
    "html",
    [
        links(6, 5, 4, 1, 2, 3, 4, 5, 6),
        links(5, 6, 1, 2, 3, 4, 5, 6, 2, 4),
        links(1, "1#a", 2, 3, 4, 5, 6, "1#figure", "2#figure"),
        f"<ul>{links(1, 2, 3, 4, 5, 6)}</ul><h2>Figures</h2><ul>{links(1, 3)}</ul>",
        f"<dl><dt>最新章节</dt>{links(6, 5, 4, 3)}<dt>卷一</dt>{links(1, 2, 3, 4)}<dt>卷二</dt>{links(5, 6)}</dl>",
    ],
    ids=["latest first", "boxes on both sides", "fragments", "figures", "volumes"],
)
def test_the_table_of_contents_is_told_from_the_lists_that_repeat_it(html):
    listed = [entry.key for entry in navigation_of(html).listed]
    assert listed == [url_key(f"http://a.test/book/{number}") for number in range(1, 7)]


@pytest.mark.parametrize(
    ("html", "is_next"),
    [
        *((f'<a href="n">{label}</a>', True) for label in ("Next", "Next: Joins", "下一章 →", "[下页]", "Weiter »")),
        ('<link rel="next" href="n">', True),
        ('<a href="c">下一章</a><a href="n">下一页</a>', True),
        ('<a href="n"><img alt="Next"></a>', True),
        ('<a class="btn nav-next" href="n">Joins</a>', True),
        *(
            (f'<a href="n">{label}</a>', False)
            for label in ("Next steps", "Next.js", "next()", "下一代网络", "Previous")
        ),
    ],
)
def test_next_links(html, is_next):
    assert navigation_of(html).next == (url_key("http://a.test/book/n") if is_next else None)


@pytest.mark.parametrize(
    "targets",
    [
        ["top250", "top250?start=25&filter=", "top250?start=100&filter="],
        ["news/", "news/page/2/", "news/page/10/"],
        ["news/index.html", "news/index_2.html", "news/index_10.html"],
        ["s?q=a", "s?page=2&q=a", "s?q=a&page=11"],
    ],
)
def test_the_pages_of_a_list_sort_by_their_numbers(targets):
    places = [place_in_list(f"http://a.test/{target}") for target in targets]
    assert len({name for name, _ in places}) == 1 and places == sorted(set(places))


def test_words_are_counted_in_any_script():
    assert [count_words(text) for text in ("It's a well-made list - really.", "网络爬虫，Scrapy 2.20", "")] == [5, 6, 0]


def test_the_docs_name_every_column():
    text = (ROOT / "docs/outputs.md").read_text("utf-8")
    assert [name for name in (*COLUMNS, *MORE_COLUMNS, "change") if not re.search(f"`{name}`", text)] == []
