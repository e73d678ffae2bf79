"""Timing whole processes, in turns."""

import atexit
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)  # or each run would compile the checkout again
SITECRAWLER = [sys.executable, "-m", "sitecrawler"]


@contextmanager
def scratch():
    """Removed only at the end: for some seconds after a mass deletion, ext4 is slow to create files."""
    folder = tempfile.mkdtemp(prefix="sitecrawler-benchmark-")
    atexit.register(shutil.rmtree, folder)
    yield Path(folder)


def flags(options):
    return [word for name, value in options.items() for word in ("-s" if name.isupper() else "-a", f"{name}={value}")]


def at_once(concurrency):
    """With None, no setting."""
    return dict.fromkeys(("CONCURRENT_REQUESTS", "CONCURRENT_REQUESTS_PER_DOMAIN"), concurrency) if concurrency else {}


def ours(seed, folder, number=32, **options):
    options = {**at_once(number), **({"seed": seed} if seed else {}), **options}
    return [*SITECRAWLER, "crawl", "site", "-o", folder / "urls.csv", *flags({"JOBDIR": folder / "job", **options})]


def baseline(seed, folder, **options):
    """Another checkout of this project, to compare with."""
    return ["env", f"PYTHONPATH={os.environ['BASELINE']}", *ours(seed, folder, **options)]


def stock(seed, folder, number=32, **options):
    defaults = {"JOBDIR": folder / "job", "LOG_LEVEL": "ERROR", "TELNETCONSOLE_ENABLED": 0, "REMOTE_CONTROL_ENABLED": 0}
    options = {"seed": seed, "out": folder / "job/pages", **defaults, **at_once(number), **options}
    return [
        sys.executable,
        "-m",
        "scrapy",
        "runspider",
        HERE / "stock_spider.py",
        "-o",
        folder / "urls.csv",
        *flags(options),
    ]


def stock_with_browser(seed, folder, **options):
    handler = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
    launch = {"executable_path": shutil.which("chromium-headless-shell")}
    wiring = {"DOWNLOAD_HANDLERS": json.dumps({"http": handler}), "PLAYWRIGHT_LAUNCH_OPTIONS": json.dumps(launch)}
    return stock(seed, folder, browser=1, **wiring, **options)


def crawlee(seed, folder, number=32):
    """In an environment of its own: with its pydantic installed, Scrapy starts slower."""
    return [os.environ["CRAWLEE_PYTHON"], HERE / "crawlee_peer.py", seed, folder / "job/pages", number or 0]


def wget2(seed, folder):
    return ["wget2", "-q", "-r", "-l", "0", "--max-threads=32", "--follow-tags=a/href", "-P", folder / "mirror", seed]


def start(command, folder):
    """Outside the project, so that the stock spider has Scrapy's own settings."""
    environment = ENVIRONMENT | {"PYTHONPATH": str(HERE.parents[1])}
    with (folder / "log.txt").open("ab") as log:
        return subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=log, stderr=log)


def seconds_and_memory(command, folder, statuses=(0,)):
    """The memory is the peak of the command's largest process, in megabytes."""
    started = time.perf_counter()
    process = start(command, folder)
    _, status, usage = os.wait4(process.pid, 0)
    elapsed, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    assert process.returncode in statuses, (folder / "log.txt").read_text()[-2000:]
    return elapsed, usage.ru_maxrss * 1024 // 10**6


def seconds(command, folder, statuses=(0,)):
    return seconds_and_memory(command, folder, statuses)[0]


def in_turns(contenders, rounds):
    """Median seconds and text files written, for each function that makes a command from a folder."""
    times, pages = {name: [] for name in contenders}, {}
    for _ in range(rounds):
        for name, command in contenders.items():
            with scratch() as folder:
                times[name].append(seconds(command(folder), folder, statuses=(0, 8)))  # wget2's 8: a broken link
                pages[name] = sum(1 for _ in folder.glob("job/pages/**/*.txt"))
    return {name: (statistics.median(each), pages[name]) for name, each in times.items()}


def report(title, results):
    own = results["sitecrawler"][0]
    cells = [f"{name} {time:.2f} s ({pages} pages, {time / own:.1f}x)" for name, (time, pages) in results.items()]
    print(f"{title}: {'; '.join(cells)}", flush=True)
