"""Rewriting the short command's options as Scrapy's."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches

from sitecrawler.config.arguments import ARGUMENTS, FIELD
from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import FIELD_PREFIX, SETTING_OPTIONS, option_for

_ARGUMENTS = {option_for(name): name for name in (*ARGUMENTS, FIELD)}
_SETTINGS = {option: name for name, option in SETTING_OPTIONS.items()}
_FEEDS = ("-o", "-O", "--output", "--overwrite-output")
_SCRAPY_OPTIONS = (*_FEEDS, "-a", "-s", "--set", "-L", "--loglevel", "--logfile", "--profile", "--pidfile")
_SCRAPY_FLAGS = ("--nolog", "--pdb")
_KNOWN = (*_ARGUMENTS, *_SETTINGS, *_SCRAPY_OPTIONS, *_SCRAPY_FLAGS)


@dataclass
class CommandLine:
    words: list[str] = field(default_factory=list)  # those that are no options
    arguments: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    feeds: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # Scrapy's options, the feeds' included

    def scrapy_options(self) -> list[str]:
        pairs = [("-a", pair) for pair in self.arguments.items()] + [("-s", pair) for pair in self.settings.items()]
        return [word for kind, pair in pairs for word in (kind, "=".join(pair))] + self.others


def parse(words: list[str], own_flags: tuple[str, ...] = ()) -> CommandLine:
    """Sort the words of a command line. `own_flags` are a command's own options that take no value."""
    line, rest = CommandLine(), iter(words)
    for word in rest:
        if not word.startswith("-"):
            line.words.append(word)
        elif word in (*_SCRAPY_FLAGS, *own_flags):
            line.others.append(word)
        else:
            _add(line, *_option_and_value(word, rest))
    return line


def _option_and_value(word: str, rest: Iterator[str]) -> tuple[str, str]:
    if word.startswith("--"):
        option, is_joined, value = word.partition("=")
        option = option.replace("_", "-")
    elif f"-{word.partition('=')[0]}" in _KNOWN:  # Scrapy would read -scope as -s cope
        raise ArgumentError(f"There is no option {word.partition('=')[0]}.", fix="Write it with two dashes.")
    else:
        option, is_joined, value = word[:2], word[2:], word[2:].removeprefix("=")
    if option not in _KNOWN:
        nearest = get_close_matches(option.lower(), _KNOWN, n=1, cutoff=0.7)
        fix = f"Did you mean {nearest[0]}?" if nearest else "--help lists the options."
        raise ArgumentError(f"There is no option {option}.", fix=fix)
    if is_joined:
        return option, value
    if (argument := ARGUMENTS.get(_ARGUMENTS.get(option, ""))) and argument.is_flag:
        return option, "true"
    following = next(rest, None)
    if following is None or following.partition("=")[0] in _KNOWN:
        raise ArgumentError(f"{option} needs a value.", fix="--help shows what each option takes.")
    return option, following


def _add(line: CommandLine, option: str, value: str) -> None:
    if option in _SETTINGS:
        _set_once(line.settings, _SETTINGS[option], value, option)
    elif option in ("-s", "--set"):
        line.settings.update([_pair(option, value, "DOWNLOAD_TIMEOUT=60")])
    elif option == "-a":
        line.arguments.update([_pair(option, value, "text=main")])
    elif _ARGUMENTS.get(option) == FIELD:
        name, selector = _pair(option, value, "price=.price")
        _set_once(line.arguments, FIELD_PREFIX + name, selector, f"{option} {name}")
    elif option in _ARGUMENTS:
        _set_once(line.arguments, _ARGUMENTS[option], value, option)
    else:
        line.feeds += [value] if option in _FEEDS else []
        line.others.append(f"{option}={value}")


def _pair(option: str, text: str, example: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not (name and has_value):
        raise ArgumentError(f"{option} needs a name and a value.", fix=f"For example: {option} {example}")
    return name, value


def _set_once(values: dict[str, str], name: str, value: str, option: str) -> None:
    """The last value would win without a word, and a pattern that was meant to hold would be dropped."""
    if values.setdefault(name, value) != value:
        joined = {"allow": "Join the patterns with |.", "deny": "Join the patterns with |."}
        raise ArgumentError(f"{option} is given twice.", fix=joined.get(name, "Give it once, with commas in a list."))
