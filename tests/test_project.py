"""The docs cover the interface, and the package works when installed."""

import ast
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions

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
        ("Commands", [f"sitecrawler {name}" for name in COMMANDS]),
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


def test_each_imported_library_is_required():
    required = set(re.findall(r"^[\w.-]+", (ROOT / "requirements.txt").read_text("utf-8"), re.M))
    imported = {
        name.partition(".")[0]
        for path in (ROOT / "sitecrawler").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in ([node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names])
    }
    # Python 3.14 has `compression`, and earlier versions get it as `backports.zstd`.
    libraries = imported - {*sys.stdlib_module_names, "sitecrawler", "compression", "backports"}
    packages = packages_distributions()
    assert [name for name in libraries if required.isdisjoint(each.lower() for each in packages[name])] == []


def test_the_links_in_the_docs_lead_to_files_and_headings():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
        return ["", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)]

    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "training/README.md"]:
        for name, anchor in re.findall(r"]\((?=[#\w.])([\w./]*\.md)?#?([a-z-]*)\)", page.read_text("utf-8")):
            assert anchor in anchors(page.parent / (name or page.name)), f"{page.name} links to {name}#{anchor}"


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
    source = tmp_path / "source"
    files = [path.relative_to(source) for path in source.glob("sitecrawler/**/*.*") if path.suffix != ".pyc"]
    assert [name for name in files if not (tmp_path / "installed" / name).exists()] == []
