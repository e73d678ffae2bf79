"""Finding files, reading their names, and keeping their bytes."""

import hashlib
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.links import find_links
from sitecrawler.job.downloads import move_downloads_to_files
from sitecrawler.job.job import Job, Server
from sitecrawler.job.reader import JobReader
from sitecrawler.job.records import Exchange, Finished, Lease, Result
from sitecrawler.job.results import Results, StoredRun
from sitecrawler.outputs.downloads import check_downloads
from sitecrawler.reporter import Reporter
from sitecrawler.terminal import Terminal
from sitecrawler.urls.disposition import sent_name
from sitecrawler.urls.filenames import download_name
from sitecrawler.urls.files import parse_wanted_files, redirect_hints
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import SEED, Kind
from sitecrawler.urls.parts import digest
from sitecrawler.urls.responses import Outcome

SITE = "http://site.test"


@pytest.mark.parametrize(
    ("value", "page_encoding", "name"),
    [
        ("年度报告.pdf".encode(), "gb18030", "年度报告.pdf"),
        ("年度报告.pdf".encode("gbk"), "utf-8", "年度报告.pdf"),
        ("予定表.pdf".encode("cp932"), "cp932", "予定表.pdf"),  # the last byte of 表 is a backslash
        ("予定表.pdf".encode("cp932"), None, "予定表.pdf"),
        ("보고서.pdf".encode("cp949"), "cp949", "보고서.pdf"),
        ("Отчёт.pdf".encode("cp1251"), "cp1251", "Отчёт.pdf"),
        ("Précis Größe.pdf".encode("cp1252"), "utf-8", "Précis Größe.pdf"),
        (b"=?gb2312?B?%s?=" % b64encode("朱镕基.pdf".encode("gbk")), None, "朱镕基.pdf"),
        (b"=?ISO-2022-JP?B?%s?=" % b64encode("資料.pdf".encode("iso-2022-jp")), None, "資料.pdf"),
        (b"=?utf-8?Q?caf=C3=A9_?= =?utf-8?Q?50%25?=.pdf", None, "café 50%25.pdf"),
        (b"%C4%EA%B6%C8.pdf", "gb18030", "年度.pdf"),
        (b"100%25%2520.pdf", None, "100%%20.pdf"),
        (b"a.pdf\"; filename*=UTF-8''5%252024.pdf; x=\"", None, "5%2024.pdf"),
        (b"a.pdf\"; filename*=GBK''%C4%EA.pdf; x=\"", None, "年.pdf"),
        (b"..%2F..%2Fa.pdf", None, "a.pdf"),
    ],
)
def test_a_sent_name_is_read_as_browsers_do(value, page_encoding, name):
    assert sent_name(b'attachment; filename="%s"' % value, page_encoding) == name


@given(
    st.lists(st.sampled_from([*b"filename * *0 = ; \" ' =? ?B? ?Q? ?= hex utf-7 +2AA- %FF \xff \0 a".split(), b"\n"]))
)
def test_no_header_costs_the_download(pieces):
    download_name(f"{SITE}/get", 1, sent_name(b"attachment; filename" + b"".join(pieces)), "")


@pytest.mark.parametrize(
    ("target", "sent", "found", "ending"),
    [("/papers/2401.12345", "", "pdf", ".pdf"), ("/get", "get.php", "docx", ".docx"), ("/a.xpi", "", "zip", "a.xpi")],
)
def test_the_content_gives_the_extension_that_a_name_lacks(target, sent, found, ending):
    assert download_name(SITE + target, digest(SITE + target), sent, "text/html", found).endswith(ending)


@pytest.mark.parametrize(
    ("markup", "links"),
    [
        (
            '<embed src="a.pdf"><object data="/b"><param name=SRC value=/c.pdf></object>',
            {"/d/a.pdf": 0, "/b": 0, "/c.pdf": 0},
        ),
        ('<object data="/7" type="application/pdf"></object>', {"/7": Hint.FILE}),
        ('<iframe src="/js/web/show.html?file=..%2Fa.pdf#page=2"></iframe>', {"/js/a.pdf": Hint.FILE}),
        ('<iframe src="/show.html?file=/api/7"></iframe>', {"/api/7": Hint.FILE}),
        ('<iframe src="/show.php?doc=/a.docx"></iframe>', {"/a.docx": Hint.FILE}),
        ('<a href="/show/#../a.pdf">go</a>', {"/a.pdf": Hint.FILE}),
        (f'<a href="http://other.test/view?src={SITE}/a.pptx">go</a>', {"/a.pptx": Hint.FILE}),
        (
            '<a href="/get.php?id=1"><b>Plan.PDF</b> (2 MB)</a><a href=/2 download></a>',
            {"/get.php?id=1": Hint.FILE, "/2": Hint.FILE},
        ),
        (
            '<a href="/get.php?file=/var/a.pdf"></a><a href="/find/?q=a.pdf"></a><iframe src="/map?from=/d/">',
            {},
        ),
        ('<a href="/wiki/File:A.pdf">A.pdf</a><a href="/about">example.com</a>', {}),
        (f'<a href="/share?media={SITE}/a.jpg">go</a><a href=/b><noscript>< a.png ></noscript></a>', {}),
    ],
)
def test_files_are_found_in_embeds_and_viewers(markup, links):
    found, wanted = (
        find_links(Dom(markup), f"{SITE}/d/", "utf-8"),
        {SITE + each: hints for each, hints in links.items()},
    )
    assert {url: hints for url, hints in found.items() if hints or url in wanted} == wanted


@pytest.mark.parametrize(
    ("source", "target", "is_file"),
    [
        ("/f/7", "/8f?X-Amz-Signature=1", True),
        ("/f/7", "/8f?name=a.pdf", True),
        ("/download/7", "/8f", True),
        ("/download/7", "/login?sig=1", False),
        ("/out/7", "/shop?design=1", False),
    ],
)
def test_a_redirect_is_taken_for_a_download_only_on_some_sign(source, target, is_file):
    assert bool(redirect_hints(SITE + source, f"http://store.test{target}", Kind.PAGE, 0)) == is_file


def test_a_url_names_a_wanted_file_by_its_extension():
    urls = [f"{SITE}/{name}" for name in ("a.PDF", "a.csv", "a.DWG", "a.zip", "a.html", "File:a.pdf", "blob/a.csv")]
    assert [*filter(parse_wanted_files("pdf,csv,dwg").is_named_by, urls)] == urls[:3]
    assert [*filter(parse_wanted_files("all").is_named_by, urls)] == [*urls[:2], urls[3]]


def download(job, key, content):
    name = f"files/site.test/{key}.zip"
    (path := job.folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    result = Result(Outcome.FILE, 200, file=name, size=len(content), digest=digest(hashlib.sha256(content).digest()))
    result.exchange = Exchange("GET", None, "", None)
    lease = Lease(key, f"{SITE}/{key}.zip", 1, SEED, None, Kind.DOWNLOAD, 0, 0, None, 0, None)

    def store(connection):
        job.db.insert(
            connection, job.db.schema.urls, [{"url_key": key, "url": lease.url, "host": 1, "state": 4, "depth": 0}]
        )
        Results(job.db, job.folder).store(connection, [Finished(lease, result, [])], StoredRun(1, False))

    job.db.write(store)
    return path


def keys_in_chunks(job):
    return {key for (key,) in job.db.rows(select(job.db.schema.chunks.c.url_key))}


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_only_a_shared_job_keeps_the_bytes_and_restores_from_them(engine, database_server, tmp_path):
    job = Job(tmp_path / "downloads", None if engine == "sqlite" else Server(database_server(engine).url, None, 60))
    job.lock()
    job.create()
    (path := download(job, 1, b"content")).unlink()

    job.db.write(lambda connection: move_downloads_to_files(job.db, connection, job.folder))
    check_downloads(JobReader(job), reporter := Reporter(Terminal(quiet=True)))

    assert bool(keys_in_chunks(job)) == path.exists() == (not reporter.notes) == (engine != "sqlite")
    assert [bool(page.file) for page in JobReader(job).pages(with_files=True)] == [path.exists()]
    job.close()


def test_the_upgrade_drops_a_file_s_chunks_once_the_file_is_whole(tmp_path):
    job = Job(tmp_path)
    job.create()
    contents = {1: b"as it was", 2: b"deleted", 3: b"edited", 4: b"cut short", 5: b""}
    paths = {key: download(job, key, content) for key, content in contents.items()}
    halves = [
        (key, half) for key, data in (contents | {6: b"removed"}).items() for half in (data[:3], data[3:]) if half
    ]
    rows = [{"url_key": key, "data": half} for key, half in halves]
    job.db.write(lambda connection: job.db.insert(connection, job.db.schema.chunks, rows))
    paths[2].unlink()
    paths[3].write_bytes(b"EDITED")
    paths[4].write_bytes(b"cut")
    paths[5].unlink()

    assert job.db.write(lambda connection: move_downloads_to_files(job.db, connection, tmp_path))

    assert keys_in_chunks(job) == {3, 4}
    check_downloads(JobReader(job), Reporter(Terminal(quiet=True)))
    assert {key: path.read_bytes() for key, path in paths.items()} == contents | {3: b"EDITED"}
    assert [b"".join(response.body()) for response in JobReader(job).responses()] == [*contents.values()]
    job.close()
