"""A page's dates, and dates, links and JSON in tables."""

import csv
import json
from datetime import date, datetime
from io import BytesIO

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.extract.dates import iso_date
from sitecrawler.extract.metadata import read_metadata
from sitecrawler.extract.page import Source, pack
from sitecrawler.outputs.feeds import spreadsheet
from sitecrawler.outputs.feeds.exporters import SpreadsheetExporter
from tests.support.web import words


@given(
    st.dates(date(1900, 1, 1), date(2100, 1, 1)),
    st.sampled_from(["%Y/%m/%d", "%Y年%m月%d日", "%B %d, %Y", "%d %b %Y", "%d.%m.%Y"]),
)
def test_a_date_is_read_in_any_usual_form(day, form):
    assert iso_date(f"Posted {day.strftime(form)} by Ann") == day.isoformat()


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("2024-03-05T08:00:00.123Z", "", "2024-03-05T08:00:00+00:00"),
        ("Tue, 05 Mar 2024 08:00:00 +0800", "", "2024-03-05T08:00:00+08:00"),
        ("March 5th, 2024 at 12:30 am", "", "2024-03-05T00:30:00"),
        ("2024年3月5日 14:07", "", "2024-03-05T14:07:00"),
        ("1709596800", "", "2024-03-05T00:00:00+00:00"),
        ("03/05/2024", "en-US", "2024-03-05"),
        ("03/05/2024", "fr", "2024-05-03"),
        ("03/25/2024", "", "2024-03-25"),
        ("03/05/2024", "", None),
        ("2024-13-45", "", None),
        ("last Thursday", "", None),
    ],
)
def test_a_date_keeps_its_time_and_is_never_guessed(text, language, expected):
    assert iso_date(text, language) == expected


TITLE, TEXT, TIME = "<h1>The mill</h1>", f"<p>{words(0)}</p>", '<time datetime="2024-03-05">Tuesday</time>'
ENTRY = f'<article><h2><a href="/a">Another story</a></h2><p>{TIME}</p></article>'


@pytest.mark.parametrize(
    ("html", "published", "modified"),
    [
        (f"<article>{TITLE}{TEXT * 9}<footer>{TIME}</footer></article>", "2024-03-05", None),
        (f"{TITLE}<p>Posted on 1 May 2023. Updated {TIME}</p>{TEXT}", "2023-05-01", "2024-03-05"),
        (f"{TITLE}<div>来源：本报 2024-03-05</div>{TEXT}", "2024-03-05", None),
        (f"{TITLE}{TEXT}<dl><dt>发布日期<dd>2024年3月5日</dl>", "2024-03-05", None),
        (f'<meta name="pubdate" content="soon">{TITLE}<p>{TIME}</p>', "2024-03-05", None),
        (f'{TITLE}{TEXT}<ol class="comment-list"><li>{TIME}</ol>', None, None),
        (f"{TITLE}{TEXT}<aside>{TIME}</aside>", None, None),
        (f"{TITLE}{ENTRY * 2}", None, None),
        (f"{TITLE}<p>The mill burnt down on 5 March 2024.</p><p>{words(1)} {TIME}</p>", None, None),
        (f"{TITLE}<p>会议时间：2024年3月5日，请准时参加。</p>", None, None),
    ],
)
def test_a_page_has_only_the_dates_that_it_shows_for_itself(html, published, modified):
    metadata = read_metadata(Source("http://a.test/", pack(html.encode()), "utf-8", "text/html"))
    assert (metadata["published"], metadata["modified"]) == (published, modified)


def test_a_workbook_has_links_and_dates_within_excels_limits(monkeypatch):
    monkeypatch.setattr(spreadsheet, "_MOST_LINKS", 2)
    texts = ["https://a.test/ and more", "https://a.test/" + "x" * 2100, "file:///c", "1850-01-02", "2024-02-30", "=A1"]
    links, dates = (
        ["http://a.test/a?b=%20#c", "https://b.test/", "https://c.test/"],
        ["2024-03-05T08:00:00+08:00", "2024年3月5日"],
    )
    writer = spreadsheet.WorkbookWriter(file := BytesIO(), ["value"])
    for value in (*texts, *links, *dates):
        writer.add_row([value])
    writer.close()

    cells = [cell for (cell,) in openpyxl.load_workbook(file).active.iter_rows(min_row=2)]

    assert [cell.value for cell in cells] == [*texts, *links, datetime(2024, 3, 5, 8), datetime(2024, 3, 5)]
    assert [cell.value for cell in cells if cell.hyperlink] == links[:2]
    assert {cell.data_type for cell in cells} == {"s", "d"}


def test_objects_in_a_csv_cell_are_encoded_once():
    objects = [{"name": '12" 灯', "offers": {"tags": ["a"]}}]
    exporter = SpreadsheetExporter(file := BytesIO(), fields_to_export=["json_ld"])
    exporter.export_item({"json_ld": objects})
    assert json.loads(list(csv.reader(file.getvalue().decode("utf-8-sig").splitlines()))[-1][0]) == objects
