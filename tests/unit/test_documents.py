"""The text of downloaded documents, and the reason when there is none."""

import random
import zipfile
from datetime import datetime

import openpyxl
import pypdfium2
import pytest

from sitecrawler.extract.documents import has_text, read_document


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
    assert read_document(str(tmp_path / "download"), "xlsx").text == "预算\ntwo lines\t\t0.3\t7\t2024-03-01\n"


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
