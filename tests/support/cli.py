"""Real `sitecrawler` processes, and what they leave behind."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.web import words

ROOT = Path(__file__).parents[2]
WINDOWS = os.name == "nt"


class Process:
    def __init__(self, arguments, folder, environment, **options):
        self._log = folder / f"output-{time.monotonic_ns()}.txt"
        with self._log.open("wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            command = [sys.executable, *map(str, arguments)]
            group = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP} if WINDOWS else {"start_new_session": True}
            self.popen = subprocess.Popen(command, cwd=folder, env=environment, **group | streams | options)

    @property
    def output(self):
        return self._log.read_text("utf-8", "replace")

    def when(self, condition):
        for _ in range(12_000):
            if condition():
                return self
            assert self.popen.poll() is None, self.output
            time.sleep(0.005)
        raise AssertionError(f"no progress: {self.output}")

    def signal(self, *numbers):
        """To the whole group, as a terminal does. Windows can send a group only Ctrl-Break."""
        for number in numbers:
            with suppress(ProcessLookupError):
                if WINDOWS:
                    self.popen.send_signal(signal.CTRL_BREAK_EVENT)
                else:
                    os.killpg(self.popen.pid, number)
            time.sleep(0.03)
        return self

    def ends(self, status=0, saying=()):
        """Wait for the end, and check the exit status (unless None) and the words."""
        try:
            self.popen.wait(90)
        finally:
            self.kill()
        assert status in (None, self.popen.returncode), f"status {self.popen.returncode}: {self.output}"
        assert "Traceback" not in self.output or "Traceback" in saying, self.output
        for phrase in saying:
            assert phrase in self.output, self.output
        return self.output

    def children(self):
        return psutil.Process(self.popen.pid).children(recursive=True)

    def kill(self):
        if self.popen.poll() is None:
            self.popen.kill() if WINDOWS else self.signal(signal.SIGKILL)
            self.popen.wait()


class Job:
    """Keyword arguments become `-a`, or `-s` when they are upper case."""

    def __init__(self, place, outside, name="job"):
        self.place, self.folder, self.feed, self.processes = place, place / name, place / "urls.csv", []
        self.environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        # Whatever is aimed off this machine, by the crawler or its browser, ends at `outside`.
        self.environment |= {"http_proxy": outside.origin, "https_proxy": outside.origin, "no_proxy": "127.0.0.1"}
        self.environment["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(place)])

    def command(self, *arguments, **options):
        return self._launch("-m", "sitecrawler", *arguments, **options)

    def python(self, code):
        return self._launch("-c", code)

    def _launch(self, *arguments, **options):
        self.processes.append(Process(arguments, self.place, self.environment, **options))
        return self.processes[-1]

    def start(self, seed=None, *more, spider="site", feed=None, **options):
        arguments = [
            "crawl",
            spider,
            "-s",
            f"JOBDIR={self.folder}",
            *(("-o", self.feed) if feed is None else feed),
            *more,
        ]
        for name, value in ({"seed": seed} | options if seed else options).items():
            arguments += ["-s" if name.isupper() else "-a", f"{name}={value}"]
        return self.command(*arguments)

    def crawl(self, seed=None, *more, **options):
        return self.start(seed, *more, **options).ends()

    def extend(self, code, **settings):
        """Put the job in a project of the user's, with this module as its spiders."""
        imports = "import scrapy\nfrom scrapy.linkextractors import LinkExtractor\nfrom scrapy.spiders import Rule\n"
        (self.place / "mine.py").write_text(f"{imports}from sitecrawler.spiders.site import SiteSpider\n{code}")
        lines = ["from sitecrawler.settings import *", "SPIDER_MODULES = [*SPIDER_MODULES, 'mine']"]
        lines += [f"{name} = {value!r}" for name, value in settings.items()]
        (self.place / "my_settings.py").write_text("\n".join(lines))
        self.environment["SCRAPY_SETTINGS_MODULE"] = "my_settings"

    def table(self, path=None):
        with (path or self.feed).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def json_lines(self, name):
        return [json.loads(line) for line in (self.place / name).read_text("utf-8").splitlines()]

    def __getitem__(self, url):
        (row,) = [row for row in self.table() if row["url"] == url]
        return row

    def text(self, url):
        return (self.folder / self[url]["text_file"]).read_text("utf-8")

    def listed(self, name):
        return sorted((self.folder / name).read_text("utf-8").splitlines())

    @property
    def saved(self):
        return sorted(row["url"] for row in self.table() if row["outcome"] == "saved")

    @property
    def skipped(self):
        return {row["url"]: row["reason"] for row in self.table(self.folder / "skipped.csv")}

    def holds_exactly(self, site, targets):
        """Each target is saved once with its own text, and the job has nothing else."""
        rows = self.table()
        assert sorted(row["url"] for row in rows) == self.listed("urls.txt") == site.urls(*targets)
        for row in rows:
            assert words(row["url"].removeprefix(site.origin)) in (self.folder / row["text_file"]).read_text("utf-8")
        assert self.listed("pending.txt") == []
