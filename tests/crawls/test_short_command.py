"""`sitecrawler URL`."""

import re
import shlex

import pytest


def printed(output, label):
    """Return the words after the program's name, in the command that follows a label."""
    words = shlex.split(re.search(f"^{label}: (.*)", output, re.M)[1])
    return words[words.index("sitecrawler") + 1 :]


def test_a_url_alone_crawls_and_the_commands_that_it_prints_work(site, job):
    targets = site.tree(30)
    job.folder = job.place / site.address.replace(":", "_")
    job.feed = job.folder / "urls.csv"

    options = ["-o", "all.jsonl", "--render", "never", "-s", "CLOSESPIDER_PAGECOUNT=2"]
    resume = printed(job.command(site.url(), *options).ends(), "Resume")
    (job.folder / "job.lock").unlink(missing_ok=True)  # as on Windows
    output = job.command(*resume).ends()

    assert resume == [site.url()]
    job.holds_exactly(site, targets)
    assert len(job.json_lines("all.jsonl")) == len(targets)
    job.command(*printed(output, "Later, see what changed")).ends(saying=["Last refresh: 0 added"])
    job.command(job.folder.name).ends(2, saying=["put --job before it"])
    job.command(site.url("/n/1")).ends(2, saying=["new job folder (--job)"])


def test_arguments_are_options_of_a_crawl_and_of_an_export(site, job):
    site.page("/", ["/a"], body="<h1>Top</h1>")
    site.page("/a", ["/b"])

    output = job.command("--depth", 1, site.url(), "--job", "my job", "--field", "head=h1").ends()
    exported = job.command("export", "my job", "--field", "again=h1", "-O", "rows.JSONL").ends()

    assert printed(output, "Later, see what changed") == ["--job", "my job", "--refresh"]
    assert [job.json_lines("rows.JSONL")[0][name] for name in ("head", "again")] == ["Top", "Top"]
    assert "/b" not in site.requested
    assert exported.endswith("Job folder: my job/ (the text is in pages/)\nFeed: rows.JSONL\n")


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["serach", "job", "word"], "Did you mean search?"),
        (["urls.txt"], "put --seeds before it"),
        (["a.test", "b.test"], "Give one URL"),
        (["--depth", "2"], "No URL was given"),
        (["search", "job"], "sitecrawler search JOB WORDS"),
        (["a.test", "--scope", "any"], "such as --depth 2"),
        (["a.test", "-o", "a.doc"], "Error: The feed a.doc has an unknown format"),
    ],
)
def test_a_mistake_makes_no_request_and_no_folder(job, outside, words, phrase):
    (job.place / "urls.txt").write_text("a.test")

    job.command(*words).ends(2, saying=[phrase])

    assert (outside.log, [path for path in job.place.iterdir() if path.is_dir()]) == ([], [])


def test_the_help_and_the_version_do_not_load_scrapy(job):
    (job.place / "scrapy.py").write_text("raise ImportError")

    job.command("a.test", "--help").ends(saying=["--wait-for CSS", "status JOB"])
    job.command("--version").ends(saying=["sitecrawler 0."])


def test_scrapy_s_help_lists_the_arguments(job):
    job.command("crawl", "-h").ends(saying=["sitecrawler crawl [options]", "wait_for=CSS", "--loglevel"])
