"""`sitecrawler.crawl` and `sitecrawler.open_job`."""

import asyncio
import os
import re
import signal
from pathlib import Path

import psutil
import pytest

import sitecrawler
from sitecrawler.api import argument_texts, plain_setting
from tests.support.cli import ROOT
from tests.support.web import Answer, words


@pytest.fixture
def here(job, monkeypatch):
    """Makes this process the user's, in the job's folder and with its environment."""
    for name in [name for name in os.environ if name not in job.environment]:
        monkeypatch.delenv(name)
    for name, value in job.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(job.place)


def test_a_crawl_in_an_event_loop_is_resumed_read_and_exported(site, job, here, capfd):
    targets = site.tree(30)

    async def notebook():
        settings = {"CLOSESPIDER_PAGECOUNT": 2}
        return sitecrawler.crawl(site.url(), job.folder, fields={"lead": "p"}, output=job.feed, settings=settings)

    assert asyncio.run(notebook()).counts()["pending"]
    assert "Stopped: " in capfd.readouterr().err
    result = sitecrawler.crawl(job="job", quiet=True)
    result.export("all.jsonl", fields={"head": "title"}, quiet=True)

    job.holds_exactly(site, targets)
    assert capfd.readouterr() == ("", "")
    pages = {page.url: page for page in sitecrawler.open_job("job").pages()}
    page = pages[site.url("/n/3")]
    assert sorted(pages) == sorted(url.url for url in result.urls()) == site.urls(*targets)
    assert page.fields == {"lead": words("/n/3"), "head": "A page"}
    assert words("/n/3") in page.text and f"<p>{words('/n/3')}</p>" in page.html
    assert [(item["url"], item["head"]) for item in result.items()] == [(url, "A page") for url in pages]
    assert len(job.json_lines("all.jsonl")) == len(targets)
    assert [hit.url for hit in result.search(words("/n/3", 3))] == [page.url]
    assert result.history(f"{site.address}/n/3").path[-1] == page.url


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"scope": "any"}, "such as depth=2"),
        ({"depth": -1}, "depth cannot be '-1'"),
        ({"output": "a.doc"}, "has an unknown format"),
        ({"settings": {"ITEM_PIPELINES": {lambda: 0: 1}}}, "a module that can be imported"),
        ({"seed": ["a.test"]}, 'seeds="FILE"'),
    ],
)
def test_what_the_command_refuses_is_raised_and_not_printed(site, job, here, capfd, options, phrase):
    with pytest.raises(sitecrawler.UserError, match=re.escape(phrase)):
        sitecrawler.crawl(**{"seed": site.url(), "job": "job"} | options)

    assert (site.log, job.folder.exists(), capfd.readouterr().err) == ([], False, "")


def test_a_crawl_that_fails_and_a_missing_job_raise(site, here):
    with pytest.raises(sitecrawler.UserError, match="Could not fetch the seed"):
        sitecrawler.crawl(site.url())
    with pytest.raises(sitecrawler.UserError, match=r"Start one: sitecrawler\.crawl\("):
        sitecrawler.open_job("nowhere")


def test_python_values_become_arguments_and_settings():
    given = {"follow": False, "files": ("pdf", "doc"), "deny": ["a", re.compile("b", re.I)], "click": None}
    assert argument_texts(given, {"a": "p"}) == {
        "follow": "false",
        "files": "pdf,doc",
        "deny": "a|(?i:b)",
        "field.a": "p",
    }
    assert plain_setting({Path("a.csv"): {"item_classes": (Answer,)}}) == {
        "a.csv": {"item_classes": ["tests.support.web.Answer"]}
    }


@pytest.mark.skipif(os.name == "nt", reason="Ctrl-C cannot be sent to one group of processes")
def test_ctrl_c_saves_the_job_before_it_is_raised(site, job):
    site.answers["/hangs"] = Answer(wait=100)
    site.hub("/hangs", "/quick")
    script = f"""
import signal, sitecrawler
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    sitecrawler.crawl({site.url()!r}, "job")
except KeyboardInterrupt:
    print("pending:", open("job/pending.txt").read())
"""
    run = job.python(script).when(lambda: len(site.requested) == 3)

    run.signal(signal.SIGINT).ends(saying=[f"pending: {site.url('/hangs')}"])


def test_no_process_shows_the_password_and_the_crawl_ends_with_its_caller(site, job):
    site.page("/login", wait=100)
    call = f"sitecrawler.crawl({site.url()!r}, 'job', login={site.url('/login')!r}, user='me', password='s3cret')"
    (job.place / "mine.py").write_text(f"import sitecrawler\n{call}")
    run = job.python("import mine").when(lambda: site.requested)
    children = run.children()

    assert children and not any("s3cret" in str([child.cmdline(), child.environ()]) for child in children)
    run.kill()
    psutil.wait_procs(children[:1], timeout=20)
    assert job.listed("pending.txt") == [site.url()]


def test_the_example_runs_and_loads_no_scrapy_in_the_caller(site, job):
    site.page("/", body='<p>A connection pool for <b class="price">5</b></p>')
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)
    check = "import sys; assert not {'scrapy', 'twisted'} & set(sys.modules)"

    job.python(example.replace("https://example.com", site.url()) + check).ends(saying=[" 5\n", "A connection pool"])
