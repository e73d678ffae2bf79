"""One crawl of a small library, as three books."""

import re
from base64 import b64encode
from zipfile import ZipFile

from lxml import etree

from tests.support.web import Answer, words

ADVERT = "Read the newest chapters first at www.example.org, with no adverts!"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(30)
DRAWING = '<svg xmlns="http://www.w3.org/2000/svg"><rect width="1" height="1"/></svg>'
# Each page with its heading and its next page. "Weirs" has only a pager of numbers, and "Ice" has no order in its URLs.
PAGES = [
    ("/weirs/", "Weirs", "/x81"),
    ("/weirs/2/", "Weirs (2)", "/x81"),
    ("/weirs/3/", "Weirs (3)", "/x81"),
    ("/x81", "Ice (1/2)", "/x17"),
    ("/x17", "Ice (2/2)", "/psalm-a"),
    ("/psalm-a", "Psalm (1)", "/psalm-b"),
    ("/psalm-b", "Psalm (2)", "/v1"),
    ("/v1", "Q&amp;A *1*", "/v1-2"),
    ("/v1-2", "Q&amp;A *1.2*", "/"),
]
TITLES = ["Library", "Weirs", "Ice", "Psalm (1)", "Psalm (2)", "Q&A *1*", "Q&A *1.2*"]


def test_a_book_joins_parts_and_has_each_title_once_with_its_pictures(site, job):
    site.page("/", ["/weirs/", "/x81", "/psalm-a"], body="<h1>Library</h1>", title="Library - Canals")
    pictures = "<img src=/moved alt=Map><img src=/b.svg><img src=/gone.png alt=Lost><a href=/x17#top>on ice</a>"
    for target, heading, following in PAGES:
        pager = ["/weirs/3/", "/weirs/2/"] if target == "/weirs/" else []
        body = f"<h1>{heading}</h1><p>{words(target)}<p>{ADVERT}<p>{pictures * (target == '/v1')}"
        site.page(target, pager, body, title=f"{heading} - Canals", head=f"<link rel=next href={following}>")
    site.redirect("/moved", "/a")
    site.answers |= {
        "/a": Answer(PNG, media="application/octet-stream"),
        "/b.svg": Answer(DRAWING, media="image/svg+xml"),
    }

    feeds = ("-o", "book.txt", "-o", "book.md", "-o", "book.epub")
    output = job.crawl(site.url(), "-a", "field.picture=img::attr(src)", feed=feeds, download="picture", render="never")

    assert ADVERT in output and "has not downloaded: 1." in output
    text, markdown = ((job.place / name).read_text("utf-8-sig") for name in ("book.txt", "book.md"))
    assert [line for line in text.splitlines() if line[:1].isupper()] == TITLES
    assert re.findall(r"(?m)^#+ (.*)", markdown) == [title.replace("*", "\\*") for title in TITLES]
    for book in (text, markdown):
        assert re.findall(r"(?m)^[a-z ]{300,}", book) == [words(target) for target, *_ in PAGES] and ADVERT not in book

    with ZipFile(job.place / "book.epub") as epub:
        files = {name.removeprefix("book/"): epub.read(name) for name in epub.namelist()}
    trees = {name: etree.fromstring(data) for name, data in files.items() if name.endswith((".xhtml", ".opf"))}
    assert [link.text for link in trees["contents.xhtml"].iter("{*}a")] == TITLES
    listed = {item.get("href") for item in trees["package.opf"].iter("{*}item")}
    assert listed == set(files) - {"mimetype", "META-INF/container.xml", "package.opf"}
    photo, drawing = (image.get("src") for image in trees["5.xhtml"].iter("{*}img"))
    assert files[photo] == PNG and drawing == f"data:image/svg+xml;base64,{b64encode(DRAWING.encode()).decode()}"
    assert b'Lost<a href="2.xhtml">on ice</a>' in files["5.xhtml"]
