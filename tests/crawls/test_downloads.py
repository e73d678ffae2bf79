"""`files=` and `download=`."""

import shutil

import pytest

from sitecrawler.policy.filenames import download_name
from sitecrawler.policy.files import sent_name
from sitecrawler.policy.urls import url_key
from tests.support.web import Answer

ZIP = "application/zip"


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

    found = download_name(url, url_key(url), sent_name(disposition), media)

    assert found.startswith(start) and found.endswith(end) and len(found) == len(start + end) + 13 * bool(end)
