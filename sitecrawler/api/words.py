"""Turning a caller's Python values into the words and settings of a command."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import FIELD_PREFIX

StrPath = str | os.PathLike[str]
Value = StrPath | bool | int | re.Pattern[str] | Iterable[str] | None

_PATTERNS = ("allow", "deny")
_INLINE_FLAGS = {re.IGNORECASE: "i", re.VERBOSE: "x", re.ASCII: "a"}


def argument_texts(arguments: Mapping[str, Value], fields: Mapping[str, str] | None) -> dict[str, str]:
    """Return the arguments as `-a` takes them. One that is None is left out."""
    given = {**arguments, **{FIELD_PREFIX + name: selector for name, selector in (fields or {}).items()}}
    return {name: _text(name, value) for name, value in given.items() if value is not None}


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, re.Pattern):
        flags = "".join(letter for flag, letter in _INLINE_FLAGS.items() if value.flags & flag)
        return f"(?{flags}:{value.pattern})" if flags and not value.pattern.startswith("(?") else str(value.pattern)
    if isinstance(value, str | int | float | os.PathLike):
        return str(value)
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes):
        return ("|" if name in _PATTERNS else ",").join(_text(name, each) for each in value)
    raise ArgumentError(
        f"{name} cannot be a {type(value).__name__}.", fix="Give text, a number, True, False or a list."
    )


def feed_options(option: str, feeds: StrPath | Iterable[StrPath] | None) -> list[str]:
    several = [feeds] if isinstance(feeds, str | os.PathLike) else feeds or []
    return [f"{option}={os.fspath(feed)}" for feed in several]


def plain_setting(value: Any) -> Any:
    """Return a setting's value as JSON can hold it. A class or a function becomes its import path."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {plain_setting(key): plain_setting(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain_setting(each) for each in value]
    if getattr(value, "__qualname__", "").isidentifier() and value.__module__ != "__main__":
        return f"{value.__module__}.{value.__qualname__}"
    raise ArgumentError(
        f"The crawl runs in a process of its own, which cannot be given {value!r}.",
        fix="Put a class or a function in a module that can be imported, and use plain values for the rest.",
    )
