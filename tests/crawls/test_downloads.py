"""`files=` and `download=`."""

import gzip
import shutil

import pytest

from sitecrawler.urls.disposition import sent_name
from sitecrawler.urls.filenames import download_name
from sitecrawler.urls.parts import url_key
from tests.support.web import Answer

ZIP, BYTES = "application/zip", "application/octet-stream"


def downloaded(job):
    return {row["url"]: (job.folder / row["file"]).read_bytes() for row in job.table() if row["file"]}


def test_files_are_added_to_a_finished_job_refreshed_and_restored(site, job):
    site.robots("User-agent: *\nDisallow: /private")
    named = {"Content-Disposition": 'attachment; filename="../../Minutes.zip"'}
    site.answers |= {
        "/a.zip": lambda asked: Answer(b"first", 304 if asked.headers["If-None-Match"] else 200, ZIP, {"ETag": '"a"'}),
        "/get?id=7": Answer(b"named", media="application/octet-stream", headers=named),
        "/large.zip": Answer(lambda: (bytes([number]) * 2**20 for number in range(5)), media=ZIP),
        "/cut.zip": Answer(
            b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\nContent-Type: application/zip\r\n\r\npart", raw=True
        ),
        "/sorry.zip": Answer("<p>No such file</p>"),
    }
    site.hub("/a.zip", "/get?id=7", "/large.zip", "/cut.zip", "/sorry.zip", "/private/b.zip", "/other.iso")
    job.crawl(site.url(), DOWNLOAD_MAXSIZE=2**20)

    job.crawl(files="zip", DOWNLOAD_MAXSIZE=2**20, RETRY_TIMES=0, feed=("-O", job.feed))

    large = b"".join(bytes([number]) * 2**20 for number in range(5))
    files = {site.url("/a.zip"): b"first", site.url("/get?id=7"): b"named", site.url("/large.zip"): large}
    assert downloaded(job) == files
    assert len([path for path in (job.folder / "files").rglob("*") if path.is_file()]) == 3
    assert job.listed("failed.txt") == site.urls("/cut.zip", "/sorry.zip")
    assert {"/private/b.zip", "/other.iso"}.isdisjoint(site.requested)

    shutil.rmtree(job.folder / "files")
    site.answers["/get?id=7"].body = files[site.url("/get?id=7")] = b"second edition"
    job.crawl(refresh="true", RETRY_TIMES=0)

    assert downloaded(job) == files
    assert job.table(job.folder / "changes.csv") == [{"url": site.url("/get?id=7"), "change": "changed"}]


def pdf(word):
    return f"%PDF-1.4 {word}".encode()


def test_a_page_s_files_are_taken_wherever_they_lie_and_however_they_are_sent(outside, job):
    def store(asked):
        return Answer(pdf("signed"), 200 if asked.target.endswith(signature) else 403, BYTES)

    site, cdn, signature = "http://site.test", "http://cdn.test", "old"
    named = {"Content-Disposition": b'attachment; filename="%s"' % "報告書.pdf".encode("big5")}
    named = {name: value.decode("latin-1") for name, value in named.items()}
    wanted = {
        f"{site}/uploads/elsewhere.pdf": {},
        f"{site}/docs/zipped": {"media": "text/html", "headers": {"Content-Encoding": "gzip"}},
        f"{site}/docs/named": {"media": BYTES, "headers": named},
        f"{cdn}/linked.pdf": {"media": "text/html"},
        f"{cdn}/embedded": {},
        f"{cdn}/viewed.pdf": {},
    }
    for url, options in wanted.items():
        body = gzip.compress(pdf(url)) if url.endswith("zipped") else pdf(url)
        outside.answers[url] = Answer(body, **{"media": "application/pdf"} | options)
    refused = {
        f"{cdn}/about": "offsite",
        f"{cdn}/secret.pdf": "robots",
        f"{cdn}/denied.pdf": "offsite",
        "http://127.0.0.2/inside.pdf": "offsite",
        f"{cdn}/show?url={cdn}/viewed.pdf": "offsite",
    }
    links = "".join(f'<a href="{url}">go</a>' for url in [*list(wanted)[:4], *list(refused)[:4], "7", "out"])
    shown = f'<embed src="{cdn}/embedded" type="application/pdf"><iframe src="{list(refused)[4]}"></iframe>'
    guesses = f'<a download href="{cdn}/page">go</a><a download href="{cdn}/film">go</a>'
    outside.answers |= {
        f"{site}/docs/": Answer(links + shown + guesses, media="text/html; charset=big5"),
        f"{site}/docs/7": lambda asked: Answer("", 302, headers={"Location": f"http://store.test/8f?sig={signature}"}),
        f"{cdn}/robots.txt": Answer("User-agent: *\nDisallow: /secret", media="text/plain"),
        f"{cdn}/film": Answer(b"film", media="video/mp4"),
    }
    outside.otherwise = lambda asked: store if "/8f" in asked.target else None
    outside.redirect(f"{site}/docs/out", "http://partner.test/")
    outside.page(f"{cdn}/page")
    seed = "http://ann:secret@site.test/docs/"
    job.crawl(seed, scope="path", deny="denied")
    assert job[f"{site}/docs/zipped"]["outcome"] == "file"
    assert not [url for url in outside.requested if not url.startswith(f"{site}/docs/")]

    signature = "new"
    job.crawl(seed, files="pdf", feed=("-O", job.feed))

    assert downloaded(job) == {url: pdf(url) for url in wanted} | {"http://store.test/8f?sig=new": pdf("signed")}
    assert all(row["file"].endswith(".pdf") for row in job.table() if row["file"])
    assert "報告書" in job[f"{site}/docs/named"]["file"]
    refused["http://partner.test/"] = "offsite"
    assert job.skipped == refused | {f"{cdn}/page": "offsite"} and job.listed("failed.txt") == []
    assert refused.keys().isdisjoint(outside.requested)
    assert not any(asked.headers["Authorization"] for asked in outside.log if not asked.target.startswith(site))


def test_deleted_and_edited_files_are_neither_claimed_nor_overwritten(site, job):
    def apache(asked):
        body = editions[asked.target]
        is_current = f'"{body.hex()}"' in (asked.headers["If-None-Match"] or "")
        return Answer("", 304) if is_current else Answer(body, media=ZIP, headers={"ETag": f'"{body.hex()}-gzip"'})

    editions = {f"/{name}.zip": f"{name} as sent".encode() for name in ("kept", "deleted", "cut", "edited", "revised")}
    site.answers |= dict.fromkeys(editions, apache)
    site.hub(*editions)
    job.crawl(site.url(), files="zip")
    job.folder = job.folder.rename(job.place / "moved")
    files = {target: job.folder / job[site.url(target)]["file"] for target in editions}
    files["/deleted.zip"].unlink()
    for target, content in {"/cut.zip": b"cut", "/edited.zip": b"mine", "/revised.zip": b"with my own notes"}.items():
        files[target].write_bytes(content)

    export = job.command("export", job.folder, "-O", job.feed, "-O", "site.warc")
    export.ends(saying=["Missing downloads: 1,", "The archive leaves out"])
    assert job[site.url("/deleted.zip")]["file"] == ""
    assert [
        target for target in editions if target.encode() in (job.place / "site.warc").read_bytes().split(b"</ul>")[1]
    ] == ["/kept.zip"]

    editions["/revised.zip"] = b"second"
    kept = files["/kept.zip"].stat().st_ino
    assert "replaced" in job.crawl(refresh="true")

    assert downloaded(job) == {site.url(target): body for target, body in (editions | {"/edited.zip": b"mine"}).items()}
    assert [path.read_bytes() for path in (job.folder / "replaced").rglob("*.zip")] == [b"with my own notes"]
    assert files["/kept.zip"].stat().st_ino == kept, "it was sent again"


def test_a_field_s_urls_are_downloaded_from_other_hosts_without_our_secrets(outside, job):
    posters = '<img src="http://cdn.test/1"><img src="http://127.0.0.2/inside.png">'
    outside.page("http://films.test/", ["/2"], body=posters)
    outside.page("http://films.test/2", ["/own.png"], body='<img src="/own.png">')
    outside.redirect("http://cdn.test/1", "/1.jpg")
    images = {"http://cdn.test/1.jpg": b"one", "http://films.test/own.png": b"own"}
    outside.answers |= {url: Answer(body, media="image/jpeg") for url, body in images.items()}

    job.crawl("http://ann:secret@films.test/", download="poster", **{"field.poster": "img::attr(src)"})

    assert downloaded(job) == images
    assert (job.folder / job["http://films.test/2"]["poster_file"]).read_bytes() == b"own"
    assert [bool(outside.last(url).headers["Authorization"]) for url in images] == [False, True]
    assert job.skipped == {"http://127.0.0.2/inside.png": "offsite"}


@pytest.mark.parametrize(
    ("target", "disposition", "media", "name"),
    [
        ("/docs/%E5%85%AC%E5%91%8A.pdf", "", "", "docs/公告.pdf"),
        ("/v1.2/a.tar.gz", "", "", "v1.2/a.tar.gz"),
        ("/a.pdf/b.png", "", "", "a.pdf_/b~KEY.png"),
        ("/A.PDF", "", "", "A~KEY.pdf"),
        ("/a.pdf?v=2", "", "", "a_v=2~KEY.pdf"),
        ("/get.php?id=7", "attachment; filename=a.doc; filename*=UTF-8''%E6%8B%9B%E6%A0%87.docx", "", "招标~KEY.docx"),
        ("/get?id=7", r'attachment; filename="..\\..\\con.pdf"', "", "_con~KEY.pdf"),
        ("/get?id=7", 'attachment; filename="desktop.ini"', "", "desktop~KEY.ini.bin"),
        ("/photo/7", "", "image/png", "photo/7~KEY.png"),
    ],
)
def test_a_download_s_name_is_readable_and_safe(target, disposition, media, name):
    url = "https://site.test" + target
    start, _, end = f"files/site.test/{name}".partition("KEY")

    found = download_name(url, url_key(url), sent_name(disposition.encode()), media)

    assert found.startswith(start) and found.endswith(end) and len(found) == len(start + end) + 13 * bool(end)
