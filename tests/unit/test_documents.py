"""The text of downloaded documents, and the reason when there is none."""

import random
import struct
import zipfile
from datetime import datetime

import openpyxl
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.extract.documents import has_text, read_document
from sitecrawler.extract.documents.numberformats import built_in_format, format_number
from sitecrawler.extract.documents.pdf import unwrapped
from sitecrawler.extract.downloaded import format_of_file


def archive(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return str(path)


def relations(*links):
    each = (f'<Relationship Id="{target}" Type="x/{kind}" Target="{target}"/>' for kind, target in links)
    return f'<Relationships xmlns="r">{"".join(each)}</Relationships>'


def paragraphs(*texts):
    return "".join(f"<p><r><t>{text}</t></r></p>" for text in texts)


def word(path, body, start=""):
    parts = {
        "_rels/.rels": relations(("officeDocument", "/word/document.xml"), ("core-properties", "core.xml")),
        "core.xml": '<core xmlns="c"><title>Tender\n notice</title></core>',
        "word/document.xml": f'{start}<document xmlns="w"><body>{body}</body></document>',
        "word/_rels/document.xml.rels": relations(("footnotes", "footnotes.xml")),
        "word/footnotes.xml": f'<footnotes xmlns="w">{paragraphs("A note")}</footnotes>',
    }
    return archive(path / "a.docx", parts)


def book(path, **more):
    parts = {
        "META-INF/container.xml": '<container xmlns="c"><rootfile full-path="b/book.opf"/></container>',
        "b/book.opf": '<package xmlns="p"><title>小说</title>'
        '<item id="2" href="a.xhtml" media-type="application/xhtml+xml"/>'
        '<item id="1" href="z%201.xhtml" media-type="application/xhtml+xml"/>'
        '<itemref idref="1"/><itemref idref="2"/></package>',
        "b/z 1.xhtml": "<html><head><title/></head><body><h1>第一章</h1></body></html>",
        "b/a.xhtml": '<?xml version="1.0" encoding="gbk"?><html><body><p>第二章</p></body></html>'.encode("gbk"),
    }
    return archive(path / "a.epub", parts | {f"META-INF/{name}.xml": content for name, content in more.items()})


def pdf(path, trailer=""):
    (path / "a.pdf").write_text(
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n"
        "3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R"
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj\n"
        "4 0 obj <</Length 55>> stream\nBT /F 12 Tf 72 720 Td (First) Tj 0 -20 Td (Second) Tj ET\nendstream endobj\n"
        f"5 0 obj <</Title(Budget)>> endobj\ntrailer <</Root 1 0 R/Info 5 0 R{trailer}>>\n%%EOF\n"
    )
    return str(path / "a.pdf")


def test_a_pdf_gives_its_title_and_lines(tmp_path):
    assert read_document(pdf(tmp_path), "pdf") == ("Budget", "First\nSecond\n", "")


def test_a_pdf_without_text_says_why(tmp_path):
    locked = f"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"
    assert read_document(pdf(tmp_path, locked), "pdf").problem.startswith("encrypted")
    blank = pypdfium2.PdfDocument.new()
    blank.new_page(100, 100)
    blank.save(tmp_path / "scan.pdf")
    assert read_document(str(tmp_path / "scan.pdf"), "pdf").problem.startswith("scanned")


def test_a_word_file_gives_its_tables_boxes_and_notes_once(tmp_path):
    box = f"<txbxContent>{paragraphs('In a box')}</txbxContent>"
    body = (
        "<p><pPr><tabs><tab/></tabs></pPr><r><t>招标</t></r><del><t>gone</t></del><r><t>公告\x9b</t><br/><t>2</t></r></p>"
        f"<tbl><tr><tc>{paragraphs('a', 'b')}</tc><tc/><sdt><tc>{paragraphs('c')}</tc></sdt></tr></tbl>"
        f"<p><r><Choice>{box}</Choice><Fallback>{box}</Fallback></r></p>"
    )
    assert read_document(word(tmp_path, body), "docx") == (
        "Tender notice",
        "招标公告\n2\na b\t\tc\nIn a box\nA note\n",
        "",
    )


def test_a_document_cannot_include_a_local_file(tmp_path):
    (tmp_path / "secret").write_text("private")
    start = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    assert read_document(word(tmp_path, paragraphs("a&e;"), start), "docx").text == "a\nA note\n"


def test_slides_come_in_the_order_of_the_show_with_their_notes(tmp_path):
    parts = {
        "_rels/.rels": relations(("officeDocument", "p/show.xml")),
        "p/show.xml": '<p xmlns:r="r"><sldIdLst><sldId id="7" r:id="2.xml"/><sldId r:id="1.xml"/></sldIdLst></p>',
        "p/_rels/show.xml.rels": relations(("slide", "1.xml"), ("slide", "2.xml")),
        "p/_rels/2.xml.rels": relations(("notesSlide", "../n.xml")),
        "p/1.xml": f"<sld>{paragraphs('Last')}</sld>",
        "p/2.xml": f"<sld>{paragraphs('First')}</sld>",
        "n.xml": f'<notes>{paragraphs("Say this")}<p><fld type="slidenum"><t>1</t></fld></p></notes>',
    }
    assert read_document(archive(tmp_path / "a.pptx", parts), "pptx") == ("", "First\nSay this\nLast\n", "")


def test_a_workbook_gives_its_rows_as_excel_shows_them(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.create_sheet("预算").append(["two\nlines", None, 0.1 + 0.2, 7, datetime(2024, 3, 1)])
    workbook.save(tmp_path / "download")
    assert read_document(str(tmp_path / "download"), "xlsx").text == "预算\ntwo lines\t\t0.3\t7\t2024-03-01 0:00:00\n"


def test_a_cell_is_shown_by_its_built_in_format_or_its_own(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append([45360, 45360, 45360.5, 501, True])
    for cell, number in zip(workbook.active[1], [31, 57, 14], strict=False):
        cell.number_format = "0"
        cell._style.numFmtId = number
    workbook.active["D1"].number_format = "00000"
    workbook.save(tmp_path / "a")
    shown = read_document(str(tmp_path / "a"), "xlsx").text
    assert shown == "Sheet\n2024年3月9日\t2024-03-09\t2024-03-09 12:00:00\t00501\tTrue\n"


def test_an_old_workbook_is_shown_in_the_same_way(tmp_path):
    def record(kind, layout, *values):
        return struct.pack(f"<HH{layout}", kind, struct.calcsize(f"<{layout}"), *values)

    styles = record(0x41E, "HHB5s", 164, 5, 0, b"00000")
    styles += b"".join(record(0xE0, "HHH14x", 0, number, 0xFFF4) for number in (9, 31, 164))
    start = record(0x809, "HH12x", 0x600, 5) + record(0x42, "H", 1200) + styles
    start += record(0x85, "IHBB1s", len(start) + 17, 0, 1, 0, b"S") + record(0xA, "")
    cells = b"".join(record(0x203, "HHHd", 0, at, at, value) for at, value in enumerate([0.25, 45360, 501]))
    (tmp_path / "a").write_bytes(start + record(0x809, "HH12x", 0x600, 16) + cells + record(0xA, ""))
    assert read_document(str(tmp_path / "a"), "xls") == ("", "S\n25%\t2024年3月9日\t00501\n", "")


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.125, "0.0%", "12.5%"),
        (1.005, "0.00", "1.01"),
        (1234567, "000-0000", "123-4567"),
        (-1234.5, built_in_format(40), "(1,234.50)"),
        (0, built_in_format(41), "-"),
        (-1234.5, r"#,##0.00\ [$€-407]", "-1,234.50 €"),
        (1234567, '0.0,,"M"', "1.2M"),
        (123456, r'0\.0,"万"', "12.3万"),
        (12345, "0.00E+00", "1.23E+04"),
        (2.5, 'General" kg"', "2.5 kg"),
        (2125551234, "[<=9999999]###-####;(###) ###-####", "(212) 555-1234"),
        (0.5, "# ?/?", "0.5"),
        (110101199003071234, "@", "110101199003071234"),
        (45360.7543, "DD.MM.YYYY hh:mm:ss", "09.03.2024 18:06:12"),
        (45360.75, "[$-409]ddd, mmm d, yy h:mm AM/PM;@", "Sat, Mar 9, 24 6:00 PM"),
        (45360, '[$-411]ggge"年"m"月"d"日"', "2024-03-09"),
        (45360, "[$-407]d. mmmm yyyy", "2024-03-09"),
        (0.75, built_in_format(32), "18:00:00"),
        (1.5, "[h]:mm", "36:00"),
        (-3, "yyyy-mm-dd", "-3"),
    ],
)
def test_a_number_is_written_by_its_format(value, code, shown):
    assert format_number(value, code, datetime(1899, 12, 30)) == shown


@given(st.floats(), st.text('0#?.,%;"\\_*[]<=$-+/@Eeymdhsag 1'))
def test_no_format_costs_a_workbook_its_text(value, code):
    format_number(value, code, datetime(1899, 12, 30))


def test_only_the_full_lines_of_an_unspaced_script_are_joined():
    lines = [
        "第一章总则",
        "本年度运河船闸的各项维",
        "修工作已经完成并通过验收。",
        "苹果",
        "香蕉",
        "and a long line of",
        "English",
    ]
    assert unwrapped("\r\n".join(lines)).splitlines() == [lines[0], lines[1] + lines[2], *lines[3:]]


def test_a_pdf_s_radicals_become_characters(tmp_path, monkeypatch):
    monkeypatch.setattr(pypdfium2.PdfTextPage, "get_text_range", lambda page: "\u2f42件和部\u2ed4 x²")
    assert read_document(pdf(tmp_path), "pdf").text == "文件和部门 x²\n"


def test_a_document_s_format_is_known_by_its_content(tmp_path):
    openpyxl.Workbook().save(tmp_path / "sheet")
    (tmp_path / "old").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + "WordDocument\0".encode("utf-16-le"))
    (tmp_path / "page").write_text("<p>A PDF starts with %PDF-1.4")
    paths = [pdf(tmp_path), word(tmp_path, ""), archive(tmp_path / "z", {"a": "word/"})]
    paths += [str(tmp_path / name) for name in ("sheet", "old", "page")]
    assert [*map(format_of_file, paths)] == ["pdf", "docx", "zip", "xlsx", "doc", ""]


def test_a_book_is_read_in_order_unless_its_chapters_are_encrypted(tmp_path):
    listing = '<encryption><CipherReference URI="{}"/></encryption>'.format
    assert read_document(book(tmp_path, encryption=listing("b/font.otf")), "epub") == ("小说", "第一章\n第二章\n", "")
    assert read_document(book(tmp_path, encryption=listing("b/a.xhtml")), "epub").problem.startswith("encrypted")


@pytest.mark.parametrize("extension", ["docx", "xlsx"])
@pytest.mark.parametrize("limit", ["MOST_UNPACKED_BYTES", "MOST_TAGS"])
def test_a_file_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch, extension, limit):
    monkeypatch.setattr(f"sitecrawler.extract.documents.archives.{limit}", 10_000)
    assert read_document(word(tmp_path, "<p/>" * 10_000), extension).problem.startswith("too large")


def test_a_sheet_of_mostly_empty_cells_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("sitecrawler.extract.documents.workbooks.MOST_CELLS", 10_000)
    workbook = openpyxl.Workbook()
    workbook.active["XFD1"] = "far"
    workbook.save(tmp_path / "a.xlsx")
    assert read_document(str(tmp_path / "a.xlsx"), "xlsx").problem.startswith("too large")


@pytest.mark.parametrize("extension", ["pdf", "docx", "pptx", "xlsx", "xls", "epub", "doc"])
def test_a_broken_file_has_a_problem_in_place_of_text(tmp_path, extension):
    assert has_text(extension) and not has_text("zip")
    for content in (b"", random.Random(1).randbytes(2000), b"<html>Not found</html>", b"PK\x05\x06" + bytes(18)):
        (tmp_path / "a").write_bytes(content)
        _, text, problem = read_document(str(tmp_path / "a"), extension)
        assert not text and problem
