"""Reading cookies in the forms that people get them from a browser. No message repeats a cookie's value."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http.cookiejar import Cookie
from typing import Any

from sitecrawler.config.userfiles import read_text
from sitecrawler.errors import ArgumentError
from sitecrawler.net.cookies import host_of, is_sendable, make_cookie, pairs_of
from sitecrawler.urls.parts import hostname_of, resolve

_FORMS = "Give a cookies.txt, a browser extension's JSON, Playwright's storage state, or a Cookie: line."
_NETSCAPE = re.compile(
    r"(?P<domain>\S+)\t(?P<subdomains>TRUE|FALSE)\t(?P<path>[^\t]*)\t(?P<secure>TRUE|FALSE)\t(?P<expires>[^\t]*)"
    r"\t(?P<name>[^\t]*)(?:\t(?P<value>[^\t]*))?",
    re.I,
)
# Tabs turn into spaces when the file is pasted.
_PASTED_NETSCAPE = re.compile(
    r"(?P<domain>\S+)\s+(?P<subdomains>TRUE|FALSE)\s+(?P<path>/\S*)\s+(?P<secure>TRUE|FALSE)\s+(?P<expires>[-\d.]+)"
    r"\s+(?P<name>\S+)(?:\s+(?P<value>.*))?",
    re.I,
)
# A row of the cookie table in Chrome's and Firefox's developer tools.
_DEVELOPER_TOOLS = re.compile(r"(?P<name>\S+)\t(?P<value>[^\t]*)\t(?P<domain>[\w.-]+)\t(?P<path>/[^\t]*)(?:\t.*)?")
# The header alone, among a request's other headers, or in a command from "Copy as cURL".
_HEADER = re.compile(
    r"""^[ \t]*cookie(?:[ \t]*:\s*|\n)(.+)"""
    r"""|(?:-H\s+\$?(['"])cookie:\s*|(?:-b|--cookie)\s+\$?(['"]))(.*?)(?<!\\)(?:\2|\3)""",
    re.I | re.M,
)
_QUOTED_CELLS = re.compile(r'"[^\t]*"(?:\t"[^\t]*")*')
_PAIRS = re.compile(r"[^\s=;]+=[^\t]*")

Storage = dict[str, dict[str, str]]


@dataclass
class SavedSession:
    cookies: list[Cookie]
    local_storage: Storage
    session_storage: Storage


def read_session(name: str, seed_urls: Sequence[str], *, subdomains: bool = False) -> SavedSession:
    """Read the `cookies` argument's file, and check that it holds something for the seeds.

    Cookies that name no host are the seeds'. With `subdomains`, cookies for a seed's subdomain are enough.
    """
    text, place = read_text("cookies", name), f"cookies: {name}"
    hosts = {hostname_of(url).removeprefix("www.") for url in seed_urls}
    if text.lstrip().startswith(("[", "{")):
        entries, local, session = _from_json(text, place)
    else:
        entries, local, session = _from_text(text, place), {}, {}
    cookies = [cookie for entry in entries for cookie in _cookies_of(entry, hosts, place)]
    named = {*map(host_of, cookies), *map(hostname_of, local | session)}
    if not named:
        raise ArgumentError(f"{place} has no cookies that are still valid.", fix="Log in and export them again.")
    if hosts and not any(_serves(domain, host, subdomains) for domain in named for host in hosts):
        raise ArgumentError(
            f"{place} has no valid cookies for {_some(hosts)}, only for {_some(named)}.",
            fix="Log in on the site that you crawl, and export its cookies again.",
        )
    return SavedSession(cookies, local, session)


def storage_of(state: dict[str, Any], kind: str) -> Storage:
    """Return the `localStorage` or `sessionStorage` in a storage state, by the URL of each origin's root."""
    return {
        url: {item["name"]: item["value"] for item in origin[kind]}
        for origin in state.get("origins") or ()
        if origin.get(kind) and (url := resolve(origin["origin"]))
    }


def _some(hosts: set[str]) -> str:
    return ", ".join(sorted(hosts)[:5]) + (f" and {len(hosts) - 5} more" if len(hosts) > 5 else "")


def _serves(domain: str, host: str, subdomains: bool) -> bool:
    return f".www.{host}".endswith(f".{domain}") or (subdomains and domain.endswith(f".{host}"))


def _from_json(text: str, place: str) -> tuple[list[dict[str, Any]], Storage, Storage]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ArgumentError(
            f"{place}, line {getattr(error, 'lineno', 1)}: this is not valid JSON.", fix=_FORMS
        ) from None
    try:
        if isinstance(data, dict) and not data.keys() & {"cookies", "origins"}:
            data = [data] if {"name", "value"} <= data.keys() else [{"name": n, "value": v} for n, v in data.items()]
        state = data if isinstance(data, dict) else {"cookies": data}
        # Extensions differ in the case of their keys, and Cookie Quick Manager adds " raw".
        entries = [
            {key.lower().removesuffix(" raw"): value for key, value in entry.items()}
            for entry in state.get("cookies") or ()
        ]
        return entries, storage_of(state, "localStorage"), storage_of(state, "sessionStorage")
    except (AttributeError, KeyError, TypeError):
        raise ArgumentError(f"{place}: this JSON is no list of cookies.", fix=_FORMS) from None


def _from_text(text: str, place: str) -> list[dict[str, Any]]:
    lines = [_unquoted(line.strip()).removeprefix("#HttpOnly_") for line in text.split("\n")]
    if headers := [found[1] or found[4] for found in _HEADER.finditer(text)]:
        lines = headers
    entries: list[dict[str, Any]] = []
    for number, line in enumerate(lines, 1):
        if not line or line.startswith("#"):
            continue
        if row := _NETSCAPE.fullmatch(line) or _PASTED_NETSCAPE.fullmatch(line) or _DEVELOPER_TOOLS.fullmatch(line):
            entries.append(row.groupdict())
        elif _PAIRS.fullmatch(line := line[1:-1] if line[0] == line[-1] and line[0] in "'\"" else line):
            entries += [{"name": name, "value": value} for name, value in pairs_of(line).items()]
        else:
            raise ArgumentError(f"{place}{'' if headers else f', line {number}'}: this is not a cookie.", fix=_FORMS)
    return entries


def _unquoted(line: str) -> str:
    """A spreadsheet may put each cell in quotes when it saves the file."""
    if not _QUOTED_CELLS.fullmatch(line) or not ("\t" in line or line.startswith('"#') or line == '""'):
        return line
    return "\t".join(cell[1:-1].replace('""', '"') for cell in line.split("\t")).strip()


def _cookies_of(entry: dict[str, Any], hosts: set[str], place: str) -> Iterator[Cookie]:
    def first(*keys: str) -> Any:
        return next((entry[key] for key in keys if entry.get(key) is not None), "")

    def is_set(*keys: str) -> bool:
        return str(first(*keys)).lower() in ("true", "1")

    name, value = str(first("name")).strip(), first("value", "content")
    if "name" not in entry or isinstance(value, dict | list):
        raise ArgumentError(f"{place}: one of its entries is not a cookie.", fix=_FORMS)
    # An export of a whole browser has a few cookies that no request could carry.
    if not name or not is_sendable(f"{name}{value}") or _has_expired(first("expirationdate", "expires", "expiry")):
        return
    path, secure = str(first("path") or "/"), is_set("secure", "issecure", "send for")
    domain = str(first("domain", "host", "url")).split("://")[-1]
    if domain:
        host_only = is_set("hostonly", "this domain only")
        subdomains = is_set("subdomains") if "subdomains" in entry else domain.startswith(".") and not host_only
        if url := resolve("http://" + domain.lstrip(".")):
            yield make_cookie(name, str(value), hostname_of(url), path, subdomains=subdomains, secure=secure)
    elif len(hosts) != 1:
        raise ArgumentError(
            f"{place} does not say which host its cookies are for, and the seeds do not settle it.",
            fix="Export them as a cookies.txt or as JSON, which name the host.",
        )
    else:
        (host,) = hosts
        for each in (host, f"www.{host}") if re.search(r"\.\D", host) else (host,):
            yield make_cookie(name, str(value), each, path, subdomains=False, secure=secure)


def _has_expired(when: object) -> bool:
    """A cookie with no time, with 0 or -1, or with a date in words is left for the site to judge."""
    try:
        return 0 < float(str(when)) < time.time()
    except ValueError:
        return False
