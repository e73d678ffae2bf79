"""How the user started this process, so that advice and commands are written in that form."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from sitecrawler.errors import UserError
from sitecrawler.shells import Shell, find_shell, quote, spell_program

FIELD_PREFIX, DETAIL_PREFIX = COLUMN_PREFIXES = ("field.", "detail.")
# The settings that the short command has an option for.
SETTING_OPTIONS = {"JOBDIR": "--job", "DOWNLOAD_DELAY": "--delay"}


class Form(Enum):
    SCRAPY = auto()  # crawl site -a seed=URL -s JOBDIR=job1
    SHORT = auto()  # URL --job job1
    PYTHON = auto()  # sitecrawler.crawl("URL", "job1")


@dataclass(frozen=True)
class Fix:
    """An argument, or a setting if its name is in capitals, with the value that a message advises.

    In an f-string it reads as the user would type it, so format it when the message is made, not at import.
    """

    name: str
    value: object  # True for a flag

    def __str__(self) -> str:
        return options(self)

    def words(self, form: Form) -> list[str]:
        name, value = self.name, "true" if self.value is True else str(self.value)
        field_name = name.partition(".")[2] or name
        if form is Form.PYTHON:
            literal = value if value.isdecimal() and name != "JOBDIR" else json.dumps(value, ensure_ascii=False)
            if name in SETTING_OPTIONS:
                return [f"{SETTING_OPTIONS[name][2:]}={literal}"]
            group = f"{name.partition('.')[0]}s" if field_name != name else "settings" if name.isupper() else None
            return [f'{group}={{"{field_name}": {literal}}}' if group else f"{name}={literal}"]
        if form is Form.SHORT and name in SETTING_OPTIONS:
            return [SETTING_OPTIONS[name], value]
        if form is Form.SCRAPY or name.isupper():
            return ["-s" if name.isupper() else "-a", f"{name}={value}"]
        if field_name != name:
            return [option_for(name), f"{field_name}={value}"]
        if name == "seed":
            return [value]
        if self.value is True:
            return [option_for(name)]
        return [f"{option_for(name)}={value}"] if value[:1] in ("", "-") else [option_for(name), value]


@dataclass
class Invocation:
    typed_form: Form = Form.SCRAPY
    program: Sequence[str] = ()  # its path, and any words up to the command; `sitecrawler` if empty
    shell: Shell = field(default_factory=find_shell)
    url_names_job: bool = False  # the job's folder follows from the seed
    crawl_words: Sequence[str] = ()  # `crawl` or `runspider` and its spider; empty for a script of the user's
    errors: list[UserError] = field(default_factory=list)  # those that were reported, for a caller in Python
    python_calls: int = 0  # how many calls of the Python interface are under way in this process

    @property
    def form(self) -> Form:
        return Form.PYTHON if self.python_calls else self.typed_form


#: This process's own. The commands fill it in.
invocation = Invocation()


def option_for(name: str) -> str:
    """Return the short command's option for an argument."""
    return "--" + name.partition(".")[0].replace("_", "-")


def options(*parts: object) -> str:
    """Return fixes and other words as the user would type them."""
    if invocation.form is Form.PYTHON:
        return ", ".join(_words(parts, Form.PYTHON))
    return _quoted(_words(parts, invocation.form))


def command_line(*parts: object) -> str:
    """Return a command to paste. The parts are the words and fixes that would follow `scrapy`."""
    form, is_crawl = invocation.form, parts[:2] == ("crawl", "site")
    if form is Form.PYTHON and is_crawl:
        return f"sitecrawler.crawl({options(*parts[2:])})"
    program = spell_program(invocation.program, invocation.shell) if invocation.program else "sitecrawler"
    if form is Form.SHORT and (is_crawl or parts[0] != "crawl"):
        return f"{program} {options(*parts[2 * is_crawl :])}".rstrip()
    return f"{program} {_quoted(_words(parts, Form.SCRAPY))}"


def setting_name(name: str) -> str:
    """Return what the user calls a setting."""
    form = invocation.form
    if name == "JOBDIR" and form is not Form.SCRAPY:
        return "job folder (--job)" if form is Form.SHORT else "job folder"
    return SETTING_OPTIONS.get(name, name) if form is Form.SHORT else name


def find_program() -> list[str]:
    """Return the program that was started, for `Invocation.program`."""
    path = Path(sys.argv[0] if sys.argv else "")
    if path.name == "__main__.py" and path.parent.name in ("scrapy", "sitecrawler"):
        return [sys.executable, "-m", path.parent.name]
    return [str(path)] if path.stem in ("scrapy", "sitecrawler") and path.suffix != ".py" else []


def _words(parts: Sequence[object], form: Form) -> list[str]:
    return [word for part in parts for word in (part.words(form) if isinstance(part, Fix) else [str(part)])]


def _quoted(words: list[str]) -> str:
    return " ".join(quote(word, invocation.shell) for word in words)
