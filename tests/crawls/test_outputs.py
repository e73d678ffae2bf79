"""Rows, books, archives, more columns, changes, and what is left in the job folder."""

import gzip
import json
import subprocess
import sys
import uuid

import openpyxl
import pytest
from warcio.archiveiterator import ArchiveIterator

from sitecrawler.job.job import Job
from sitecrawler.job.reader import JobReader
from tests.support.web import Answer, markup, words


def test_rows_follow_the_list_and_have_their_files(site, job):
    def films(*numbers):
        return "".join(
            f'<p class="film"><b>Film {n}</b>{f"<i>{n}.50</i>" * (n != 2)}<img src="/{n}.jpg">' for n in numbers
        )

    for page, numbers in {"": (1, 2), "?page=1": (1, 2), "?page=2": (3,), "?page=10": (4,)}.items():
        site.page(f"/{page}", ["/?page=10", "/?page=1", "/?page=2", "/about"], body=films(*numbers))
    site.page("/about")
    site.answers |= {f"/{name}.jpg": Answer(f"poster {name}", media="image/jpeg") for name in (1, 2, "moved")}
    site.redirect("/3.jpg", "/moved.jpg")
    fields = {"each": ".film", "field.name": "b", "field.score": "i", "field.poster": "img::attr(src)"}

    job.crawl(site.url(), "-o", "films.xlsx", download="poster", render="never", **fields)

    header, *rows = openpyxl.load_workbook(job.place / "films.xlsx").active.values
    assert list(header) == list(job.table()[0]) == ["url", "name", "score", "poster", "poster_file"]
    assert [row[1:3] for row in rows] == [("Film 1", 1.5), ("Film 2", None), ("Film 3", 3.5), ("Film 4", 4.5)]
    files = [job.folder / row[4] for row in rows[:3]]
    assert rows[3][4] is None

    files[0].unlink()
    files[1].write_text("post")
    files[2].write_text("mine")
    job.crawl()
    assert [file.read_text() for file in files] == ["poster 1", "poster 2", "mine"]


def test_a_book_follows_the_next_links_and_else_the_contents(site, job):
    def page(target, body="", **links):
        anchors = "".join(f'<a href="{href}">{label}</a>' for label, href in links.items())
        site.page(target, body=f"<h1>Title {target}</h1><p>{words(target)}</p>{body}{anchors}", title=f"Title {target}")

    def contents(*targets):
        return "<ul>" + "".join(f'<li><a href="{target}">Read</a>' for target in targets) + "</ul>"

    page("/", contents("/novel", "/guide") + "<p><a href=/a>Popular</a>")
    page("/novel", contents("/c3", "/c2", "/c1"))
    page("/c1", Next="/c1b")
    page("/c1b", Next="/moved")
    site.redirect("/moved", "/c2")
    page("/c2", Next="/c3")
    page("/c3", Next="/novel")
    page("/guide", f'<ul><li><a href="/z">Z</a><li><a href="/a">A</a>{contents("/a1")}<li><a href="/copy">C</a></ul>')
    page("/z", contents("/z2", "/z1"))
    for target in ("/a", "/a1", "/z1", "/z2"):
        page(target, Home="/")
    site.answers["/copy"] = Answer(site.answers["/a"].body, wait=0.5)
    order = ["/", "/novel", "/c1", "/c1b", "/c2", "/c3", "/guide", "/z", "/z2", "/z1", "/a", "/a1"]

    job.crawl(site.url(), feed=("-o", "book.txt", "-o", "book.md"))

    for name, start in (("book.txt", "Title "), ("book.md", "# Title ")):
        lines = (job.place / name).read_text("utf-8-sig").splitlines()
        titles = [line.removeprefix(start) for line in lines if line.startswith(start)]
        assert titles == order
    assert f"[Read]({site.url('/novel')})" in (job.place / "book.md").read_text("utf-8")


def test_an_archive_is_valid_and_has_pages_redirects_errors_and_files(site, job):
    page = markup("<p>中文正文</p>", ["/old", "/gone", "/data.bin", "/other.zip"]).encode("gbk")
    headers = {"Content-Encoding": "gzip", "Set-Cookie": "id=s3cr3t", "X-Edition": "caf\xe9"}
    site.answers["/"] = Answer(gzip.compress(page), media="text/html; charset=gbk", headers=headers)
    site.redirect("/old", "/new", 301)
    site.page("/new")
    site.answers["/gone"] = Answer("No such page", 404)
    site.answers["/data.bin"] = Answer(bytes(range(256)) * 20_000, media="application/octet-stream")

    job.crawl(site.url(), feed=("-o", "site.warc.gz"), files="bin")

    archive = job.place / "site.warc.gz"
    with archive.open("rb") as file:
        records = {
            record.rec_headers["WARC-Target-URI"].removeprefix(site.origin): (
                record.http_headers.get_statuscode(),
                record.content_stream().read(),
            )
            for record in ArchiveIterator(file)
            if record.rec_type == "response"
        }
    assert records == {
        "/": ("200", page),
        "/old": ("301", b""),
        "/new": ("200", site.answers["/new"].body.encode()),
        "/gone": ("404", b"No such page"),
        "/data.bin": ("200", site.answers["/data.bin"].body),
    }
    whole = gzip.decompress(archive.read_bytes())
    assert whole.startswith(b"WARC/1.1") and b"X-Edition: caf\xe9" in whole and b"s3cr3t" not in whole
    subprocess.run([sys.executable, "-m", "warcio.cli", "check", archive], check=True)


def test_more_columns_are_added_and_a_field_takes_a_column_s_place(site, job):
    head = '<meta name="description" content="On floods"><meta name="author" content="Desk">'
    head += '<script type="application/ld+json">{"name": "洪水"}</script>'
    site.page("/", ["/", "/long", "/a.pdf"], body="<h1>Flood</h1><b>Ann</b>", head=head)
    site.page("/long", ["/"], body="word " * 7000)
    job.start(site.url(), FEED_EXPORT_FIELDS="+descripton").ends(2, saying=["descripton", "mean description"])
    more = ["description", "author", "json_ld", "words", "inlinks", "outlinks", "text"]

    output = job.crawl(
        site.url(), FEED_EXPORT_FIELDS=",".join(f"+{name}" for name in more), select="h1", **{"field.author": "b"}
    )

    assert [job[site.url()][name] for name in more] == [
        "On floods",
        "Ann",
        '[{"name": "洪水"}]',
        "1",
        "1",
        "2",
        "Flood\n",
    ]
    assert job[site.url("/a.pdf")]["inlinks"] == "1" and len(job[site.url("/long")]["text"]) > 35_000
    assert f"text of {site.url('/long')}) over Excel's limit of 32,767" in output
    assert "select matched nothing on 1 page" in output
    job.command("export", job.folder, "-s", "FEED_EXPORT_FIELDS=titel").ends(2, saying=["mean title"])


def test_after_a_refresh_pages_holds_only_the_site_and_the_user_s_edits(site, job):
    site.hub("/same", "/changed", "/old/removed", "/noted", "/removed-and-noted")
    job.crawl(site.url())
    notes = [job.folder / job[site.url(target)]["text_file"] for target in ("/noted", "/removed-and-noted")]
    for path in notes:
        path.write_text("My notes")
    site.page("/changed", body=f"<p>{words('anew')}</p>")
    del site.answers["/old/removed"], site.answers["/removed-and-noted"]

    job.crawl(refresh=True, text="markdown")

    left = sorted(path.name for path in job.folder.glob("pages/*/*"))
    assert left == ["changed.md", "index.md", "noted.md", "noted.txt", "removed-and-noted.txt", "same.md"]
    assert [path.read_text() for path in notes] == ["My notes"] * 2

    (edited := notes[0].with_suffix(".md")).write_text("More notes")
    output = job.command("export", job.folder, "--changed", "-o", "new.jsonl", "-a", "exclude=p").ends()
    assert edited.read_text() == "More notes" and "edited" in output
    rows = {row["url"].removeprefix(site.origin): row for row in job.json_lines("new.jsonl")}
    changes = {"/changed": "changed", "/old/removed": "removed", "/removed-and-noted": "removed"}
    assert {target: row["change"] for target, row in rows.items()} == changes
    assert words("/old/removed") in rows["/old/removed"]["text"]

    opened = Job(job.folder)
    reader = JobReader(opened)
    (page,) = reader.pages(changed_since=reader.last_run() - 1)
    assert (page.url, page.html) == (site.url("/changed"), site.answers["/changed"].body)
    assert [url.state for url in reader.urls()] == ["saved", "saved", "saved", "failed", "saved", "failed"]
    assert [item["text"] for item in reader.items() if item["outcome"] == "failed"] == [None, None]
    opened.close()

    site.page("/noted", body=f"<h2>{words('rewritten')}</h2>")
    site.page("/same", body=f"<h2>{words('rewritten too')}</h2>")
    assert "edited" in job.crawl(refresh=True)
    assert edited.read_text() == "More notes" and words("rewritten too") in job.text(site.url("/same"))


def test_own_items_have_the_feed_to_themselves_and_one_that_fails_costs_only_itself(site, job):
    site.hub("/1", "/bad", "/3")
    job.extend(
        """
class Film(scrapy.Item):
    url = scrapy.Field()
    number = scrapy.Field(serializer=int)

class Films(SiteSpider):
    name = "films"
    rules = [Rule(LinkExtractor(), "parse_film")]

    def parse_film(self, response):
        yield Film(url=response.url, number=response.url.rpartition("/")[2])
"""
    )
    feeds = {name: {} for name in ("a.json", "a.xml", "a.csv")}
    feeds["both.jsonl"] = {"item_classes": ["mine.Film", "sitecrawler.items.PageItem"]}

    run = job.start(site.url(), spider="films", feed=(), FEEDS=json.dumps(feeds))

    run.ends(1, saying=["a.xml lacks 1 item", site.url("/bad"), "ValueError"])
    assert [item["number"] for item in json.loads((job.place / "a.json").read_text())] == [1, 3]
    assert [row["number"] for row in job.table(job.place / "a.csv")] == ["1", "3"]
    assert (job.place / "a.xml").read_text().count("<item>") == 2
    assert ["outcome" in item for item in job.json_lines("both.jsonl")] == [True] * 4 + [False] * 2


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_a_job_in_a_database_server_gives_every_output(site, make_job, database_server, kind):
    server, job = database_server(kind), make_job(name=f"outputs-{uuid.uuid4().hex}")
    size = server.ask("SELECT @@max_allowed_packet")[0][0] if kind == "mysql" else 1000
    site.page("/large", body=f"<pre>{'x' * size}</pre>")
    site.hub("/a", "/large")
    job.environment["JOB_DATABASE"] = server.url
    job.crawl(site.url(), feed=("-o", "site.warc.gz", "-o", "book.txt"), render="never")
    assert words("/a") in (job.place / "book.txt").read_text("utf-8")
    assert words("/a").encode() in gzip.decompress((job.place / "site.warc.gz").read_bytes())

    arguments = ["-a", "each=p, pre", "-a", "field.line=::text", "-s", "FEED_EXPORT_FIELDS=+inlinks,+language"]
    output = job.command("export", job.folder, "-O", "rows.jsonl", *arguments).ends()

    rows = [(row["line"], row["inlinks"]) for row in job.json_lines("rows.jsonl")]
    assert rows[:2] == [(words("/"), 0), (words("/a"), 1)]
    assert (len(rows), "max_allowed_packet" in output) == ((2, True) if kind == "mysql" else (3, False))
