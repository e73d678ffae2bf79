"""The docs cover the interface, and the package works when installed."""

import os
import pkgutil
import re
import shutil
import subprocess
import sys

import pytest

from sitecrawler import commands, settings
from sitecrawler.commands._help import COMMANDS
from sitecrawler.config.remembering import REMEMBERED_SETTINGS
from sitecrawler.urls.scope import SkipReason
from tests.support.cli import ROOT
from tests.support.reference import REFERENCE, with_current_table

WIRING = {"BOT_NAME", "SPIDER_MODULES", "NEWSPIDER_MODULE", "COMMANDS_MODULE"}


@pytest.mark.parametrize(
    ("section", "names"),
    [
        ("Commands", [f"scrapy {name}" for name in COMMANDS]),
        ("Settings", sorted({name for name in vars(settings) if name.isupper()} - WIRING | {*REMEMBERED_SETTINGS})),
        ("The job folder", list(SkipReason)),
    ],
)
def test_the_reference_names_everything(section, names):
    text = REFERENCE.read_text("utf-8").split(f"\n## {section}")[1].split("\n## ")[0]
    assert [name for name in names if not re.search(f"`{name}[` ]", text)] == []


def test_the_reference_has_the_arguments_as_they_are_defined():
    text = REFERENCE.read_text("utf-8")
    assert text == with_current_table(text), "run: python -m tests.support.reference"


def test_the_help_has_every_command():
    assert set(COMMANDS) == {each.name for each in pkgutil.iter_modules(commands.__path__) if each.name[0] != "_"}


def test_the_examples_for_extending_run(site, job):
    _, spider, pipeline = re.findall(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.S)
    job.extend(spider + pipeline, ITEM_PIPELINES={"mine.WordCount": 300})
    site.page("/subject/1/", body="<h1>Red Sorghum</h1>")
    site.hub("/subject/1/")

    job.crawl(site.url(), spider="films")
    assert job.table() == [{"film": "Red Sorghum", "url": site.url("/subject/1/")}]

    job.crawl(site.url("/subject/1/"), feed=("-O", job.feed), JOBDIR="plain")
    assert [row["words"] for row in job.table()] == ["2"]


def test_a_built_wheel_crawls_from_any_folder(site, job, tmp_path):
    shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "job[0-9]*"))
    install = ["install", "--quiet", "--no-deps", "--target", tmp_path / "installed", tmp_path / "source"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    targets = site.tree(5)

    def sitecrawler(*arguments):
        environment = job.environment | {"PYTHONPATH": os.fspath(tmp_path / "installed")}
        subprocess.run([tmp_path / "installed/bin/sitecrawler", *arguments], cwd=job.place, env=environment, check=True)

    sitecrawler(site.url(), "--job", "job", "-o", "urls.csv")
    sitecrawler("report", "job")

    job.holds_exactly(site, targets)
    assert (tmp_path / "installed/sitecrawler/browser/page.js").exists()
