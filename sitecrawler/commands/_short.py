"""The short command, `sitecrawler URL [options]`, which is rewritten as `scrapy crawl site` and handed to Scrapy.

Scrapy is imported only when a command runs, so the help and a mistyped option are answered at once.
"""

import os
import re
from collections import deque
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

from sitecrawler import __version__
from sitecrawler.commands._help import COMMANDS, EXPORT_FLAGS, short_help
from sitecrawler.config.arguments import ARGUMENTS, NAMED
from sitecrawler.errors import ArgumentError, suggest
from sitecrawler.invocation import SETTING_OPTIONS, Fix, Form, command_line, invocation, option_for
from sitecrawler.terminal import show

if TYPE_CHECKING:
    from scrapy.settings import Settings

_HELP = {"-h", "--help", "/?"}
_HOST = re.compile(r"(?:[^\W_]|-)+(?:\.(?:[^\W_]|-)+)+/?|localhost")
_ADDRESS = re.compile(r"[.:/\\]|^localhost$")

_ARGUMENTS = {option_for(name): name for name in (*ARGUMENTS, *NAMED)}
_SETTINGS = {option: name for name, option in SETTING_OPTIONS.items()}
_FEEDS = ("-o", "-O", "--output", "--overwrite-output")
_SCRAPY_OPTIONS = (*_FEEDS, "-a", "-s", "--set", "-L", "--loglevel", "--logfile", "--profile", "--pidfile")
_SCRAPY_FLAGS = ("--nolog", "--pdb")
_KNOWN = (*_ARGUMENTS, *_SETTINGS, *_SCRAPY_OPTIONS, *_SCRAPY_FLAGS)


@dataclass
class CommandLine:
    """The words of a short command, sorted by what Scrapy calls them."""

    words: list[str] = field(default_factory=list)  # those that are no options
    arguments: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    feeds: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # Scrapy's options, the feeds' included

    def scrapy_options(self) -> list[str]:
        pairs = [("-a", pair) for pair in self.arguments.items()] + [("-s", pair) for pair in self.settings.items()]
        return [word for kind, pair in pairs for word in (kind, "=".join(pair))] + self.others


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
        line = parse(words[1:], own_flags=tuple(EXPORT_FLAGS))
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
    from sitecrawler.config.folders import default_folder  # it loads the URL parser, which only a crawl needs

    if len(line.words) + ("seed" in line.arguments) > 1:
        raise ArgumentError(
            "The command has more than one URL, or a value that belongs to no option.",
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
    _add_url_list(line, settings, resumed=_holds_job(line.settings["JOBDIR"]))
    run_scrapy(["crawl", "site", *line.scrapy_options()], settings)


def _as_seed(word: str) -> str:
    """Refuse a local path, which would be looked up as a host. A job folder with a host's name counts as the host."""
    if os.path.isfile(word):
        raise ArgumentError(
            f"{word} is a file.",
            fix="For a file of URLs, put --seeds before it. For a host of this name, put https:// before it.",
        )
    if _holds_job(word) and not _HOST.fullmatch(word):
        raise ArgumentError(f"{word} is a job's folder.", fix="To resume it, put --job before it.")
    return word


def _holds_job(folder: str) -> bool:
    """The file names are repeated from `job.job`, which is slow to import."""
    return any(os.path.exists(os.path.join(folder, name)) for name in ("job.sqlite", "shared-job.txt"))


def _add_url_list(line: CommandLine, settings: "Settings", *, resumed: bool) -> None:
    """Add the feed `urls.csv` in the job's folder. Scrapy joins it with those of `-o` and `-O`."""
    folder = Path(line.settings["JOBDIR"])
    path = folder / "urls.csv"
    is_named = os.path.realpath(path) in [os.path.realpath(feed.removesuffix(":csv")) for feed in line.feeds]
    if not is_named and "FEED_EXPORT_BATCH_ITEM_COUNT" not in line.settings:
        # A job remembers the feeds of priority `cmdline`. On resuming, that priority would replace its own feeds.
        priority = "project" if resumed else "cmdline"
        # Columns that are chosen beside other feeds are meant for those.
        options = {"format": "csv"} | ({"fields": ""} if line.feeds else {})
        settings.set("FEEDS", {**settings.getdict("FEEDS"), str(path).replace("%", "%%"): options}, priority)


def parse(words: list[str], own_flags: tuple[str, ...] = ()) -> CommandLine:
    """Sort the words of a command line. `own_flags` are a command's own options that take no value."""
    line, rest = CommandLine(), deque(words)
    while rest:
        word = rest.popleft()
        if not word.startswith("-"):
            line.words.append(word)
        elif word in (*_SCRAPY_FLAGS, *own_flags):
            line.others.append(word)
        else:
            _add(line, *_option_and_value(word, rest))
    return line


def _option_and_value(word: str, rest: deque[str]) -> tuple[str, str]:
    if word.startswith("--"):
        option, is_joined, value = word.partition("=")
        option = option.replace("_", "-")
    elif f"-{word.partition('=')[0]}" in _KNOWN:  # Scrapy would read -scope as -s cope
        raise ArgumentError(f"There is no option {word.partition('=')[0]}.", fix="Write it with two dashes.")
    else:
        option, is_joined, value = word[:2], word[2:], word[2:].removeprefix("=")
    if option in EXPORT_FLAGS and not is_joined:
        raise ArgumentError(
            f"{option} is an option of export, not of a crawl.",
            fix=f"Crawl first, then run: {command_line('export', 'JOB', option, '-O', 'FILE')}",
        )
    if option not in _KNOWN:
        nearest = get_close_matches(option.lower(), _KNOWN, n=1, cutoff=0.7)
        fix = f"Did you mean {nearest[0]}?" if nearest else "--help lists the options."
        raise ArgumentError(f"There is no option {option}.", fix=fix)
    if is_joined:
        return option, value
    if (argument := ARGUMENTS.get(_ARGUMENTS.get(option, ""))) and argument.is_flag:
        return option, rest.popleft() if rest and rest[0].lower() in ("true", "false") else "true"
    if not rest or rest[0].partition("=")[0] in _KNOWN:
        raise ArgumentError(f"{option} needs a value.", fix="--help shows what each option takes.")
    return option, rest.popleft()


def _add(line: CommandLine, option: str, value: str) -> None:
    if option in _SETTINGS:
        _set_once(line.settings, _SETTINGS[option], value, option)
    elif option in ("-s", "--set"):
        line.settings.update([_pair(option, value, Fix("DOWNLOAD_TIMEOUT", 60))])
    elif option == "-a":
        line.arguments.update([_pair(option, value, Fix("text", "main"))])
    elif _ARGUMENTS.get(option) in NAMED:
        name, selector = _pair(option, value, Fix(f"{option[2:]}.price", ".price"))
        _set_once(line.arguments, f"{option[2:]}.{name}", selector, f"{option} {name}")
    elif option in _ARGUMENTS:
        _set_once(line.arguments, _ARGUMENTS[option], value, option)
    else:
        line.feeds += [value] if option in _FEEDS else []
        line.others.append(f"{option}={value}")


def _pair(option: str, text: str, example: Fix) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not (name and has_value):
        raise ArgumentError(f"{option} needs a name and a value.", fix=f"For example: {example}")
    return name, value


def _set_once(values: dict[str, str], name: str, value: str, option: str) -> None:
    """Refuse a second value. It would silently replace the first, such as a --deny pattern that the user relies on."""
    if values.setdefault(name, value) != value:
        fix = "Join the patterns with |." if name in ("allow", "deny") else "Give it once, with commas in a list."
        raise ArgumentError(f"{option} is given twice.", fix=fix)
