"""Fields, export, status, search and refresh."""

import json
import shutil

from tests.support.web import Answer, markup, words

FILM = '<h1>花样<b>年华</b>\n <i class="year">2000</i></h1><a class="tag" href="t/1">爱情</a><a class="tag">剧情</a>'
FIELDS = {"field.name": "h1", "field.tags": "a.tag::text", "field.link": "//a[@class='tag']/@href", "field.none": "h6"}


def changes(job):
    return {row["url"]: row["change"] for row in job.table(job.folder / "changes.csv")}


def test_fields_have_one_type_a_column(site, job):
    site.page("/subject/1/", body=FILM)
    site.page("/subject/2/", body='<a class="tag">喜剧</a>')
    site.hub("/subject/1/", "/subject/2/")

    output = job.crawl(site.url(), "-o", "films.jsonl", allow=r"/subject/\d+/$", **FIELDS)

    films = {item["url"]: [item[name[6:]] for name in FIELDS] for item in job.json_lines("films.jsonl")}
    assert films[site.url("/subject/1/")] == ["花样年华 2000", ["爱情", "剧情"], site.url("/subject/1/t/1"), None]
    assert films[site.url("/subject/2/")] == [None, ["喜剧"], None, None]
    assert job[site.url("/subject/1/")]["tags"] == "爱情; 剧情"
    assert "field.none has matched nothing on the 3 saved pages" in output


def test_export_gives_what_a_crawl_with_those_arguments_gives_with_no_network(site, make_job):
    site.tree(30)
    site.page("/n/29", body=FILM)
    crawled, exported = make_job(), make_job()
    crawled.crawl(site.url(), text="markdown", deny="/t/", **FIELDS)
    exported.crawl(site.url(), text="none", deny="/t/")
    asked = len(site.log)

    arguments = [word for pair in {"text": "markdown", **FIELDS}.items() for word in ("-a", "=".join(pair))]
    exported.command("export", exported.folder, *arguments).ends()

    def result(job):
        return {row["url"]: (job.text(row["url"]), row["text_file"], row["name"], row["tags"]) for row in job.table()}

    assert result(exported) == result(crawled)
    assert len(site.log) == asked


def test_a_field_given_on_resuming_covers_the_earlier_pages(site, job):
    site.page("/", ["/a"], body=FILM)
    job.crawl(site.url())

    job.crawl(**{"field.year": ".year"})

    assert job[site.url()]["year"] == "2000"


def test_all_commands_work_while_the_job_runs(site, job):
    site.page("/hangs", wait=100)
    site.hub("/a", "/hangs")
    running = job.start(site.url(), DOWNLOAD_TIMEOUT=200).when(lambda: list(job.folder.glob("pages/*/a.txt")))

    job.command("export", job.folder, "-O", "now.csv").ends()
    job.command("search", job.folder, words("/a", 1)).ends(saying=[site.url("/a")])
    job.command("report", job.folder).ends(saying=["report.html"])
    counts = json.loads(job.command("status", job.folder, "--json").ends())

    assert counts == {"saved": 2, "redirect": 0, "file": 0, "checked": 0, "failed": 0, "skipped": 0, "pending": 1}
    assert len(job.table(job.place / "now.csv")) == 2
    assert running.popen.poll() is None


def test_status_tells_the_story_of_one_url(site, job):
    site.page("/", ["/a"])
    site.page("/a", ["/b"], title="\x1b]0;owned\x07Title")
    job.crawl(site.url(), DEPTH_LIMIT=1)

    story = json.loads(job.command("status", job.folder, site.url("/b"), "--json").ends())

    assert (story["state"], story["reason"], story["path"]) == ("skipped", "depth", site.urls("/", "/a", "/b"))
    assert "\x1b" not in job.command("status", job.folder, site.address + "/a").ends(saying=["saved", "Title"])
    job.command("status", job.folder, site.url("/c")).ends(1, saying=["has not come across"])


def test_search_ranks_takes_any_text_and_keeps_up_with_the_job(site, job):
    site.page("/much", body="Crawling, crawlers and crawls: crawl NEAR the (C++) end", title="Crawl")
    site.page("/little", ["/later"], body=f"{words(1, 200)} one crawl {words(2, 200)}")
    site.page("/zh", body="<p>分布式网络爬虫的设计。网页很多</p>")
    site.page("/later", body="A latecomer")
    site.hub("/little", "/much", "/zh")
    job.crawl(site.url(), DEPTH_LIMIT=1)

    def found(query):
        lines = job.command("search", job.folder, query).ends().splitlines()
        return [line.removeprefix(site.origin) for line in lines if line.startswith("http")]

    assert found("crawl") == ["/much", "/little"]
    assert [found(query) for query in ("虫", "分布式网络爬虫", "虫爬", "计网")] == [["/zh"], ["/zh"], [], []]
    assert found('NEAR "c++ (end*') == ["/much"]
    job.command("search", job.folder, "one", "crawl").ends(saying=[f"{words(1, 200)[-7:]} one crawl"])

    site.page("/zh", body="Now in English")
    job.crawl(DEPTH_LIMIT=2, refresh=True)
    assert [found(query) for query in ("latecomer", "爬虫", "english")] == [["/later"], [], ["/zh"]]


def test_refresh_downloads_what_changed_and_protects_what_it_has(site, job):
    def validated(name, value, sent_back):
        page = Answer(markup(words(value)), headers={name: value})
        return lambda asked: Answer("", 304) if asked.headers[sent_back] == value else page

    site.answers["/etag"] = validated("ETag", '"1"', "If-None-Match")
    site.answers["/date"] = validated("Last-Modified", "Fri, 01 Jan 2021 00:00:00 GMT", "If-Modified-Since")
    site.answers["/retagged"] = validated("ETag", '"old"', "If-None-Match")
    site.hub("/etag", "/date", "/retagged", "/same", "/edited", "/removed", "/erring", "/forbidden", "/captcha")
    job.crawl(site.url())
    site.page("/edited", ["/added"], body="New words")
    site.page("/added")
    site.answers["/retagged"] = validated("ETag", '"new"', "If-None-Match")
    site.page("/captcha", body="Please solve the captcha")
    site.answers |= {"/removed": Answer("", 410), "/erring": Answer("", 500), "/forbidden": Answer("", 403)}

    job.crawl(refresh=True, RETRY_TIMES=0)

    assert changes(job) == {
        site.url("/edited"): "changed",
        site.url("/retagged"): "changed",
        site.url("/added"): "added",
        site.url("/removed"): "removed",
    }
    assert site.last("/retagged").headers["If-None-Match"] == '"new"'  # the look for noise costs no second body
    assert site.last("/etag").headers["If-None-Match"] and site.last("/date").headers["If-Modified-Since"]
    for target in ("/erring", "/forbidden", "/captcha", "/same"):
        assert words(target) in job.text(site.url(target))
    assert job.text(site.url("/edited")).startswith("New words")
    assert job.listed("failed.txt") == [site.url("/removed")]

    shutil.rmtree(job.folder / "pages")
    job.command("export", job.folder, "-O", "text.jsonl", "-s", "FEED_EXPORT_FIELDS=url,text").ends()
    assert (
        words("/removed") in {item["url"]: item["text"] for item in job.json_lines("text.jsonl")}[site.url("/removed")]
    )


def test_an_interrupted_refresh_resumes(site, job):
    targets = site.tree(150, wait=0.02)
    job.crawl(site.url())
    for target in ("/n/3", "/n/149"):
        site.answers[target].body += "more"
    site.log.clear()

    job.start(refresh=True).when(lambda: len(site.requested) > 80).kill()
    job.crawl(refresh=True)

    assert changes(job) == dict.fromkeys(site.urls("/n/3", "/n/149"), "changed")
    assert len(targets) <= len(site.requested) <= len(targets) + 54
