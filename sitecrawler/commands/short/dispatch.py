"""Telling a URL from a command, and handing either to Scrapy's command line."""

import os
import re
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

from sitecrawler import __version__
from sitecrawler.commands.short.help import COMMANDS, short_help
from sitecrawler.commands.short.options import CommandLine, parse
from sitecrawler.errors import ArgumentError, suggest
from sitecrawler.invocation import Form, invocation
from sitecrawler.terminal import show

if TYPE_CHECKING:
    from scrapy.settings import Settings

_HELP = {"-h", "--help", "/?"}
_HOST = re.compile(r"(?:[^\W_]|-)+(?:\.(?:[^\W_]|-)+)+/?|localhost")
_ADDRESS = re.compile(r"[.:/\\]|^localhost$")


def dispatch(words: list[str]) -> None:
    """Do what the words after `sitecrawler` say. A command ends in `SystemExit`."""
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    if words[:1] == ["crawl"] and re.match("https?://", "".join(words[1:2])):
        words = words[1:]
    first = words[0] if words else "--help"
    if first not in ("crawl", "runspider"):
        invocation.typed_form = Form.SHORT
    if first == "export" and not _HELP.intersection(words):
        line = parse(words[1:], own_flags=("--links", "--changed"))
        run_scrapy([first, *line.words, *line.scrapy_options()], project_settings())
    elif not first.startswith("-") and not _ADDRESS.search(first):
        _run_command(words)
    elif _HELP.intersection(words):
        show(short_help())
    elif first in ("--version", "-V"):
        show(f"sitecrawler {__version__}")
    else:
        _crawl(parse(words))


def project_settings() -> "Settings":
    from scrapy.utils.project import get_project_settings

    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "sitecrawler.settings")
    return get_project_settings()


def run_scrapy(words: list[str], settings: "Settings") -> None:
    from scrapy.cmdline import execute

    execute(["scrapy", *words], settings)


def _run_command(words: list[str]) -> None:
    from scrapy.cmdline import _get_commands_dict

    settings = project_settings()
    # Scrapy's own commands, and those of a user's project, work too.
    if words[0] not in COMMANDS and words[0] not in _get_commands_dict(settings, inproject=True):
        hint = f"To resume the job there, write --job {words[0]}" if Path(words[0]).is_dir() else ""
        fix = hint or f"{suggest(words[0], COMMANDS)} For a host of this name, write http://{words[0]}/"
        raise ArgumentError(f"There is no command named {words[0]}.", fix=fix)
    if not _HELP.intersection(words):
        run_scrapy(words, settings)
    # Scrapy writes its own name into a command's usage.
    with redirect_stdout(StringIO()) as text, suppress(SystemExit):
        run_scrapy([words[0], "--help"], settings)
    show(text.getvalue().replace(f"scrapy {words[0]}", f"sitecrawler {words[0]}", 1).rstrip())


def _crawl(line: CommandLine) -> None:
    from sitecrawler.commands.short.folders import default_folder, holds_job

    if len(line.words) + ("seed" in line.arguments) > 1:
        raise ArgumentError(
            "The command has more than one word that is no option.",
            fix="Give one URL, or a file of them with --seeds. Put quotes round a value that has spaces.",
        )
    if line.words:
        line.arguments["seed"] = _as_seed(line.words[0])
    if not line.settings.get("JOBDIR"):
        line.settings["JOBDIR"] = default_folder(line.arguments)
        invocation.url_names_job = "seed" in line.arguments
    # Windows' shells, and bash after an =, leave ~ as it is.
    line.settings["JOBDIR"] = os.path.expanduser(line.settings["JOBDIR"])
    settings = project_settings()
    _add_url_list(line, settings, resumed=holds_job(line.settings["JOBDIR"]))
    run_scrapy(["crawl", "site", *line.scrapy_options()], settings)


def _as_seed(word: str) -> str:
    """Refuse a local path, which would be looked up as a host. A job's folder that is named after its host is both."""
    from sitecrawler.commands.short.folders import holds_job

    if os.path.isfile(word):
        raise ArgumentError(
            f"{word} is a file.",
            fix="For a file of URLs, put --seeds before it. For a host of this name, put https:// before it.",
        )
    if holds_job(word) and not _HOST.fullmatch(word):
        raise ArgumentError(f"{word} is a job's folder.", fix="To resume it, put --job before it.")
    return word


def _add_url_list(line: CommandLine, settings: "Settings", *, resumed: bool) -> None:
    """Add the feed `urls.csv` in the job's folder. Scrapy joins it with those of `-o` and `-O`."""
    folder = Path(line.settings["JOBDIR"])
    path = folder / "urls.csv"
    is_named = os.path.realpath(path) in [os.path.realpath(feed.removesuffix(":csv")) for feed in line.feeds]
    if not is_named and "FEED_EXPORT_BATCH_ITEM_COUNT" not in line.settings:
        # Only what the command line gives is remembered, and it would replace the feeds of a job that is resumed.
        priority = "project" if resumed else "cmdline"
        settings.set("FEEDS", {**settings.getdict("FEEDS"), str(path).replace("%", "%%"): {"format": "csv"}}, priority)
