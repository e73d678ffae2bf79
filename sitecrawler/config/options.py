"""The spider's arguments, checked and typed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from sitecrawler.columns import AUTO, download_names, is_auto
from sitecrawler.config.arguments import ARGUMENTS
from sitecrawler.errors import ArgumentError, one_of, suggest
from sitecrawler.invocation import Fix
from sitecrawler.urls.files import parse_wanted_files
from sitecrawler.urls.scope import ScopeRules

T = TypeVar("T")

_CHECKS = ("external", "files", "assets")
_SWITCH = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(("false", "off", "no", "0"), False)


@dataclass(frozen=True)
class Options(ScopeRules):
    max_misses: int
    render: str
    wait_for: str
    click: str
    scroll: int
    download: tuple[str, ...]  # names of fields and details


def parse_options(arguments: Mapping[str, str], *, depth_limit: int = 0, walks_only: bool = False) -> Options:
    """`depth_limit` is Scrapy's DEPTH_LIMIT, where 0 is no limit. It counts if there is no argument `depth`."""
    chunk_size_of(arguments)  # only `export` uses it, but the job would remember a wrong one
    scope = _choice(arguments, "scope")
    depth = _number(arguments, "depth", default=depth_limit or None, least=0)
    if scope == "any" and depth is None:
        raise ArgumentError("scope=any would crawl the whole web.", fix=f"Add a limit, such as {Fix('depth', '2')}")
    pager_only = follows_pager_only(arguments, walks_only=walks_only)
    follow = pager_only or _switch(arguments, "follow", default=not walks_only)
    follows_all = follow and not pager_only and depth is None
    automatic_sitemap = arguments.get("sitemap", "").strip().lower() in ("", "auto")
    wait_for, click = arguments.get("wait_for", ""), arguments.get("click", "")
    scroll = _number(arguments, "scroll", default=0, least=0)
    render = _choice(arguments, "render")
    if wait_for or click or scroll:
        if render == "never":
            raise ArgumentError("wait_for, click and scroll need a browser, but render=never.", fix="Use render=auto.")
        render = "always"
    return Options(
        scope=scope,
        depth=depth,
        limit=_number(arguments, "limit", default=None, least=1, most=10**9),
        allow=_pattern(arguments, "allow"),
        deny=_pattern(arguments, "deny"),
        follow=follow,
        pager_only=pager_only,
        sitemap=follows_all if automatic_sitemap else _switch(arguments, "sitemap", default=True),
        max_misses=_number(arguments, "max_misses", default=5, least=1),
        traps=_switch(arguments, "traps", default=True),
        render=render,
        wait_for=wait_for,
        click=click,
        scroll=scroll,
        skip_actions=_choice(arguments, "actions") == "skip",
        allow_actions=_pattern(arguments, "allow_actions"),
        files=parse_wanted_files(arguments.get("files", "")),
        download=tuple(download_names(arguments)),
        check=_checks(arguments.get("check", "")),
        mirror=_switch(arguments, "mirror", default=False),
        refresh=_switch(arguments, "refresh", default=False),
        retry_all=_choice(arguments, "retry") == "all",
    )


def chunk_size_of(arguments: Mapping[str, str]) -> int:
    return _number(arguments, "chunk_size", default=2000, least=20)


def follows_pager_only(arguments: Mapping[str, str], *, walks_only: bool = False) -> bool:
    if not (typed := arguments.get("follow", "")).strip():
        return is_auto(arguments) and not (walks_only or arguments.get("allow"))
    if (is_pager := one_of("follow", typed, (*_SWITCH, "pager")) == "pager") and not arguments.get("each"):
        raise ArgumentError("follow=pager keeps to the pages that have rows.", fix=f"Add {Fix('each', AUTO)}")
    return is_pager


def _choice(arguments: Mapping[str, str], name: str) -> str:
    return one_of(name, arguments.get(name, ""), tuple(ARGUMENTS[name].value.split("|")))


def _switch(arguments: Mapping[str, str], name: str, *, default: bool) -> bool:
    return _SWITCH[one_of(name, arguments[name], tuple(_SWITCH))] if arguments.get(name, "").strip() else default


def _number(arguments: Mapping[str, str], name: str, *, default: T, least: int, most: int = 100_000) -> int | T:
    value = arguments.get(name, "").strip()
    if not value:
        return default
    if not value.isdecimal() or not least <= int(value) <= most:
        raise ArgumentError(f"{name} cannot be {value!r}.", fix=f"Give a whole number from {least} to {most}.")
    return int(value)


def _pattern(arguments: Mapping[str, str], name: str) -> re.Pattern[str] | None:
    try:
        return re.compile(arguments[name]) if arguments.get(name) else None
    except re.error as error:
        raise ArgumentError(
            f"{name} is not a regular expression: {error}.", fix=r"Write \ before ( [ * + or ? to match it as it is."
        ) from None


def _checks(value: str) -> frozenset[str]:
    names = re.findall(r"[^\s,;]+", value.lower())
    for name in names:
        if name not in (*_CHECKS, "all"):
            raise ArgumentError(f"check cannot have {name!r}.", fix=suggest(name, [*_CHECKS, "all"]))
    return frozenset(_CHECKS if "all" in names else names)
