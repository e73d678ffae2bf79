"""How the user started this process, and commands in that form.

Messages throughout the package are written for Scrapy's command line: `scrapy crawl site`, `-a name=value` and
`-s NAME=VALUE`. They are reworded here, when they are printed.
"""

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from sitecrawler.commandlines.shells import Shell, find_shell, quote, spell_program
from sitecrawler.config.arguments import ARGUMENTS, FIELD_PREFIX, SETTING_OPTIONS, option_for
from sitecrawler.errors import UserError

# The punctuation of the sentence is no part of a value.
_PAIR = r"-[as] [\w.-]+=(?:[^\s()`]|\([^\s()]*\))*?(?=[)`]?(?:[,;]|(?<!\.)\.)?(?:\s|$))"
_COMMAND = r"(?:scrapy|sitecrawler) (?:crawl site|status|export|search|report|survey|login)\b"
_ADVICE = re.compile(rf"(?<![^\s(`])(?<!-m )(?:{_COMMAND}|{_PAIR})(?: {_PAIR})*")
_SETTING = re.compile(rf"(?<!\S)(?:{'|'.join(SETTING_OPTIONS)})(?![\w=])")


class Form(Enum):
    SCRAPY = auto()  # crawl site -a seed=URL -s JOBDIR=job1
    SHORT = auto()  # URL --job job1
    PYTHON = auto()  # sitecrawler.crawl("URL", "job1")


@dataclass
class Invocation:
    form: Form = Form.SCRAPY
    program: Sequence[str] = ()  # its path, and any words up to the command; `sitecrawler` if empty
    shell: Shell = field(default_factory=find_shell)
    url_names_job: bool = False  # the job's folder follows from the seed
    crawl_words: Sequence[str] = ()  # `crawl` or `runspider` and its spider; empty for a script of the user's
    errors: list[UserError] = field(default_factory=list)  # those that were reported, for a caller in Python

    def command_line(self, *words: object) -> str:
        """Return a command to paste. The words are those that would follow `scrapy`."""
        rest = list(map(str, words))
        is_crawl = rest[:2] == ["crawl", "site"]
        if self.form is Form.PYTHON and is_crawl:
            return f"sitecrawler.crawl({self._options(rest[2:])})"
        program = spell_program(self.program, self.shell) if self.program else "sitecrawler"
        if self.form is Form.SHORT and rest[0] != "crawl":
            return f"{program} {self._options(rest)}"
        if self.form is Form.SHORT and is_crawl:
            return f"{program} {self._options(rest[2:])}".rstrip()
        return " ".join([program, *(quote(word, self.shell) for word in rest)])

    def reword(self, message: str) -> str:
        """Return the message with its commands and options in the user's form."""

        def respell(advice: re.Match[str]) -> str:
            words = advice[0].split(" ")
            return self._options(words) if words[0][0] == "-" else self.command_line(*words[1:])

        message = _ADVICE.sub(respell, message)
        return message if self.form is Form.SCRAPY else _SETTING.sub(self._setting, message)

    def _setting(self, name: re.Match[str]) -> str:
        if name[0] == "JOBDIR":
            return "job folder (--job)" if self.form is Form.SHORT else "job folder"
        return SETTING_OPTIONS[name[0]] if self.form is Form.SHORT else name[0]

    def _options(self, words: list[str]) -> str:
        spelled: list[str] = []
        rest = iter(words)
        for word in rest:
            if word not in ("-a", "-s") or self.form is Form.SCRAPY:
                spelled.append(word)
            else:
                name, _, value = next(rest).partition("=")
                spelled += (
                    [_as_keyword(word, name, value)] if self.form is Form.PYTHON else _as_option(word, name, value)
                )
        return ", ".join(spelled) if self.form is Form.PYTHON else " ".join(quote(each, self.shell) for each in spelled)


def _as_option(kind: str, name: str, value: str) -> list[str]:
    if kind == "-s":
        return [SETTING_OPTIONS[name], value] if name in SETTING_OPTIONS else [kind, f"{name}={value}"]
    if name.startswith(FIELD_PREFIX):
        return [option_for(name), f"{name.removeprefix(FIELD_PREFIX)}={value}"]
    if name not in ARGUMENTS:
        return [kind, f"{name}={value}"]
    if name == "seed":
        return [value]
    if ARGUMENTS[name].is_flag and value == "true":
        return [option_for(name)]
    return [f"{option_for(name)}={value}"] if value[:1] in ("", "-") else [option_for(name), value]


def _as_keyword(kind: str, name: str, value: str) -> str:
    literal = value if value.isdecimal() and name != "JOBDIR" else json.dumps(value, ensure_ascii=False)
    if kind == "-s":
        return (
            f"{SETTING_OPTIONS[name][2:]}={literal}" if name in SETTING_OPTIONS else f'settings={{"{name}": {literal}}}'
        )
    if name.startswith(FIELD_PREFIX):
        return f'fields={{"{name.removeprefix(FIELD_PREFIX)}": {literal}}}'
    return f"{name}={literal}"


def find_program() -> list[str]:
    """Return the program that was started, for `Invocation.program`."""
    path = Path(sys.argv[0] if sys.argv else "")
    if path.name == "__main__.py" and path.parent.name in ("scrapy", "sitecrawler"):
        return [sys.executable, "-m", path.parent.name]
    return [str(path)] if path.stem in ("scrapy", "sitecrawler") and path.suffix != ".py" else []


#: This process's own. The commands fill it in.
invocation = Invocation()
