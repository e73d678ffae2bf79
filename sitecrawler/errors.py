"""Errors that end a command with a message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

INTERRUPTED = 130  # the exit status after Ctrl-C


class UserError(Exception):
    """The work cannot be done, for a reason that the user can put right."""

    exit_status = 1

    def __init__(self, problem: str, fix: str = "") -> None:
        super().__init__(f"{problem}\n{fix}" if fix else problem)


class ArgumentError(UserError):
    """The command line is wrong."""

    exit_status = 2


def suggest(typed: str, choices: Iterable[str]) -> str:
    names = list(choices)
    nearest = get_close_matches(typed.lower(), names, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Use one of: {', '.join(names)}."


def one_of(name: str, typed: str, choices: tuple[str, ...]) -> str:
    """Return the choice that was typed for an argument. The first one is the default."""
    value = typed.strip().lower() or choices[0]
    if value not in choices:
        raise ArgumentError(f"{name} cannot be {typed!r}.", fix=suggest(value, choices))
    return value


def cannot_write(path: object, error: OSError) -> UserError:
    return UserError(
        f"Cannot write {path}: {error.strerror or error}.",
        fix="Make sure that the disk is not full, the path can be written and no other program has the file open."
        " Then run the same command again.",
    )
