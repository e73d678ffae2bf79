"""The text that `survey` prints."""

import os
from collections.abc import Callable
from typing import Any

from sitecrawler.columns import AUTO
from sitecrawler.config.folders import suggested_folder
from sitecrawler.invocation import Fix, command_line
from sitecrawler.outputs.fields import preview, selector_options
from sitecrawler.outputs.plurals import counted
from sitecrawler.urls.parts import path_of

Part = dict[str, Any]  # of the findings, as --json prints it; one that failed has the key "error"

_MOST_RULES = 12


def suggested_command(findings: Part) -> str | None:
    if "error" in findings["page"]:
        return None
    url = findings["page"]["url"]
    scope = [Fix("scope", "path")] if path_of(url).count("/") > 1 else []
    folder = suggested_folder(url)
    feed = f"{os.path.basename(folder)}.csv"
    return command_line("crawl", "site", Fix("seed", url), *scope, Fix("JOBDIR", folder), "-o", feed)


def describe(findings: Part) -> list[str]:
    parts: list[tuple[str, Part, Callable[[Part], list[str]]]] = [
        ("Page", findings["page"], _page),
        ("robots.txt", findings["robots"], _robots),
        ("Sitemaps", findings["sitemaps"], _sitemaps),
        ("Technologies", findings, lambda part: [", ".join(part["technologies"]) or "none recognised"]),
        ("Browser", findings["browser"], _browser),
        ("List", findings["list"], _list),
        ("Registration", findings["registration"], _registration),
    ]
    lines = [findings["url"]]
    for name, part, lines_of in parts:
        first, *rest = [f"failed: {part['error']}"] if "error" in part else lines_of(part)
        lines += [f"  {name:<14}{first}", *(f"  {'':<14}{line}" for line in rest)]
    if findings["command"]:
        lines += ["", f"To crawl it: {findings['command']}"]
    if findings["list"].get("rows"):
        lines.append(f"For its list as a table: {_table_command(findings['page']['url'])}")
    return lines


def _table_command(url: str) -> str:
    folder = f"{suggested_folder(url)}-table"
    feed = f"{os.path.basename(folder)}.xlsx"
    return command_line("crawl", "site", Fix("seed", url), Fix("each", AUTO), Fix("JOBDIR", folder), "-o", feed)


def _list(part: Part) -> list[str]:
    if not part["rows"]:
        return ["none found"]
    first_rows = preview(list(part["fields"]), part["first"])
    options = selector_options(part["each"], part["fields"], pager_only=True)
    return [f"{counted(part['rows'], 'row')} on this page. They begin:", *first_rows, options]


def _page(part: Part) -> list[str]:
    details = f', "{part["title"]}", {counted(part["links"], "link")}' if "title" in part else ""
    return [f"HTTP {part['status']}, {part['content_type']}{details}"]


def _robots(part: Part) -> list[str]:
    if not part["found"]:
        return ["none, so all is allowed"]
    rules = part["disallowed"]
    more = f" and {len(rules) - _MOST_RULES} more" if len(rules) > _MOST_RULES else ""
    return [
        f"{'allows' if part['allowed'] else 'forbids'} this page",
        f"disallows {' '.join(rules[:_MOST_RULES]) or 'nothing'}{more}",
        f"asks for {part['delay']:g} s between requests" if part["delay"] else "asks for no delay",
    ]


def _sitemaps(part: Part) -> list[str]:
    if not part["files"]:
        return ["none found"]
    total, unread = counted(part["urls"], "URL"), counted(part["unread"], "more sitemap was", "more sitemaps were")
    lines = [f"at least {total}; {unread} not read" if part["unread"] else total]
    for file in part["files"]:
        listed = counted(file["sitemaps"], "sitemap") if file.get("sitemaps") else counted(file.get("urls", 0), "URL")
        lines.append(f"{file['url']}: {file.get('error', listed)}")
    return lines


def _browser(part: Part) -> list[str]:
    return [f"{'needed' if part['needed'] else 'not needed'}: {part['why']}"]


def _registration(part: Part) -> list[str]:
    if "skipped" in part:
        return [f"skipped: {part['skipped']}"]
    facts = [f"{name} {part[name]}" for name in ("registrar", "registered", "expires") if part[name]]
    return [", ".join([part["domain"], *facts]), *([" ".join(part["name_servers"])] if part["name_servers"] else [])]
