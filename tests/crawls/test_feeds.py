"""Feeds hold the whole job once, and leave what others wrote."""

import gzip
import json
from xml.etree import ElementTree

import pytest

READERS = {
    "json": lambda text: [item["url"] for item in json.loads(text)],
    "jsonl": lambda text: [json.loads(line)["url"] for line in text.splitlines()],
    "xml": lambda text: [item.findtext("url") for item in ElementTree.fromstring(text)],
    "csv": lambda text: [line.split(",")[0] for line in text.splitlines()[1:]],
}


@pytest.mark.parametrize("flag", ["-o", "-O"])
def test_every_format_holds_the_whole_job_after_each_run(site, job, flag):
    site.tree(40)
    site.page("/n/1", title="\x01\x1b[31m]]>")
    feeds = [word for kind in READERS for word in (flag, f"out.{kind}")]

    for limit in (1, 0, 0):
        job.crawl(site.url(), feed=feeds, DEPTH_LIMIT=limit)

        for kind, read in READERS.items():
            assert sorted(read((job.place / f"out.{kind}").read_text("utf-8"))) == job.listed("urls.txt")


@pytest.mark.parametrize("name", ["part-%(batch_id)d.csv", "part-%(batch_time)s.csv"])
def test_batches_hold_the_job_once(site, job, name):
    targets = site.tree(25)

    for limit in (2, 0):
        job.crawl(site.url(), feed=("-o", name), FEED_EXPORT_BATCH_ITEM_COUNT=10, DEPTH_LIMIT=limit)

    batches = [job.table(path) for path in sorted(job.place.glob("part-*"))]
    assert list(map(len, batches)) == [10, 10, 5]
    assert sorted(row["url"] for batch in batches for row in batch) == site.urls(*targets)


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_two_jobs_share_a_file_in_any_order(make_site, make_job, kind):
    pairs = [(make_site(), make_job()) for _ in range(2)]
    feed = pairs[0][1].place / f"shared.{kind}"
    expected = sorted(site.url(target) for site, _ in pairs for target in site.tree(20))

    for limit in (1, 0):
        for site, job in pairs:
            job.crawl(site.url(), feed=("-o", feed), DEPTH_LIMIT=limit)

    assert sorted(READERS[kind](feed.read_text("utf-8"))) == expected
    assert feed.read_bytes().count(b"\xef\xbb\xbf") == (kind == "csv")


@pytest.mark.parametrize(("name", "content"), [("a.csv", "name,age\nAnn,3\n"), ("a.json", "[1]"), ("a.xml", "<a/>")])
def test_a_file_that_cannot_be_appended_to_is_refused_before_crawling(site, job, name, content):
    (job.place / name).write_text(content)

    job.start(site.url(), feed=("-o", name)).ends(2, saying=[name, "-O"])

    assert ((job.place / name).read_text(), site.log, job.folder.exists()) == (content, [], False)


def test_a_feed_that_was_edited_is_left_alone(site, job):
    targets = site.tree(10)
    job.crawl(site.url(), DEPTH_LIMIT=1)
    edited = job.feed.read_bytes().replace(b"A page", b"My note")
    job.feed.write_bytes(edited)

    for _ in range(2):
        assert "urls-2.csv" in job.crawl(DEPTH_LIMIT=0)

    assert job.feed.read_bytes() == edited
    assert len(job.table(job.place / "urls-2.csv")) == len(targets)


def test_a_feed_that_excel_holds_open_goes_beside_it(site, job):
    site.tree(3)
    job.extend(
        """
import os
def replace(source, target, replace=os.replace):
    if str(target).endswith("urls.csv"):
        raise PermissionError(13, "as on Windows")
    replace(source, target)
os.replace = replace
"""
    )

    assert "urls-2.csv" in job.crawl(site.url())
    assert len(job.table(job.place / "urls-2.csv")) == 3


def test_csv_opens_right_in_excel(site, job):
    titles = {"/a": "=cmd|x", "/b": "@sum", "/c": "-3.5", "/d": '中文, "x"', "/e": "-2+3"}
    for target, title in titles.items():
        site.page(target, title=title)
    site.hub(*titles)

    job.crawl(site.url())

    assert job.feed.read_bytes().startswith(b"\xef\xbb\xbfurl,outcome,")
    assert [job[site.url(target)]["title"] for target in titles] == ["'=cmd|x", "'@sum", "-3.5", '中文, "x"', "'-2+3"]


def test_feed_options_work_and_json_has_the_text(site, job):
    site.page("/", body="<p>one</p><p>two</p>")
    zipped = {"format": "jsonl", "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"]}
    feeds = {"a.jsonl": {"format": "jsonl", "fields": ["url", "text"]}, "b.jsonl.gz": zipped}

    for _ in range(2):
        job.crawl(site.url(), feed=(), FEEDS=json.dumps(feeds))

    assert job.json_lines("a.jsonl") == [{"url": site.url(), "text": "one\ntwo\n"}]
    assert json.loads(gzip.decompress((job.place / "b.jsonl.gz").read_bytes()))["text"] == "one\ntwo\n"


def test_a_feed_that_was_moved_or_is_exported_twice_at_once_holds_the_job_once(site, job):
    targets = site.tree(10)
    job.crawl(site.url(), DEPTH_LIMIT=1)
    job.feed = job.feed.rename(job.place / "renamed.csv")
    job.crawl(DEPTH_LIMIT=0)

    for export in [job.command("export", job.folder, "-o", job.feed, "-o", "all.json") for _ in range(2)]:
        export.ends()

    job.holds_exactly(site, targets)
    assert sorted(READERS["json"]((job.place / "all.json").read_text("utf-8"))) == site.urls(*targets)
    assert [path.name for path in job.place.glob(".*")] == []
