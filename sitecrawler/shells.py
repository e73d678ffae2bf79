"""The user's shell: how it wants a word quoted, and what to call a program in it."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from pathlib import Path

_PLAIN_ON_WINDOWS = re.compile(r"(?!-[^=]*[.:])[\w./\\:=+-]+")  # PowerShell splits a word such as -a.b
_CMD_VARIABLES = {"CD", "DATE", "TIME", "RANDOM", "ERRORLEVEL"}  # cmd has these beside the environment's


class Shell(Enum):
    POSIX = auto()
    CMD = auto()
    POWERSHELL = auto()


def find_shell(system: str = os.name, environment: Mapping[str, str] = os.environ) -> Shell:
    """Git Bash sets MSYSTEM, and cmd sets PROMPT. Most words are quoted alike for cmd and PowerShell anyway."""
    if system != "nt" or "MSYSTEM" in environment:
        return Shell.POSIX
    return Shell.CMD if "PROMPT" in environment else Shell.POWERSHELL


def quote(word: str, shell: Shell) -> str:
    if shell is Shell.POSIX:
        return word if re.fullmatch(r"[\w./:=+,@%-]+", word) else shlex.quote(word)
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    if shell is Shell.POWERSHELL:
        # PowerShell takes curly quotes for straight ones.
        return "'" + re.sub("(['‘’‚‛])", r"\1\1", word) + "'" if re.search('[$`"“”„]', word) else f'"{word}"'
    escaped = re.sub(r'(\\*)("|$)', lambda found: found[1] * 2 + found[2] * 2, word)
    return '"' + re.sub(r"(?<=%)\w+(?=%)", _hide_variable, escaped) + '"'


def _hide_variable(name: re.Match[str]) -> str:
    """Keep cmd from expanding a name such as `%CD%`, which percent-encoded URLs have. It does so even inside quotes."""
    return f'"{name[0]}"' if name[0].upper() in _CMD_VARIABLES or name[0].upper() in os.environ else name[0]


def spell_program(program: Sequence[str], shell: Shell) -> str:
    """Return what to type for a program's path and its first words. A name that is on the PATH is enough."""
    path = Path(program[0]).absolute()
    name = path.name.removesuffix(".exe")
    found = None if "UV" in os.environ else shutil.which(name)  # uvx adds to the PATH, for this process only
    # Folders are compared because a virtual environment's Python is a link to the system's.
    if not (found and Path(found).parent.resolve() == path.parent.resolve()):
        path = path.with_name(name)
        name = str(path.relative_to(Path.cwd()) if Path.cwd() in path.parents[1:] else path)
    word = quote(name, shell)
    return " ".join([f"& {word}" if shell is Shell.POWERSHELL and word != name else word, *program[1:]])
