"""The columns of a feed. docs/outputs.md explains each."""

import re
from collections.abc import Mapping
from typing import TypedDict

from sitecrawler.invocation import DETAIL_PREFIX, FIELD_PREFIX

# Every URL's item has these.
COLUMNS = (
    *("url", "outcome", "status", "depth", "referrer", "title", "content_type", "text_file", "rendered"),
    *("redirect_to", "duplicate_of", "error", "fetched_at"),
)
# These are read from the stored page when a feed asks for them.
METADATA_COLUMNS = (
    *("description", "h1", "language", "canonical", "robots", "author", "published", "modified", "image", "json_ld"),
)
# A field, or a value that a pipeline adds, may have one of these names. It then takes the column's place.
MORE_COLUMNS = (
    *("text", "html", *METADATA_COLUMNS),
    *("words", "bytes", "seconds", "inlinks", "outlinks", "changed_at", "file"),
)
# A field of a row may have the name of any other column.
RESERVED_IN_ROWS = ("url", "text_file")

AUTO = "auto"


class FoundSelectors(TypedDict):
    """What was found for `each=auto`, or for an `each` with no field. The job keeps it, so all pages are read alike."""

    asked: str  # the argument `each`
    each: str
    fields: dict[str, str]
    url: str  # of the page that they were found on
    pages: int  # how many of the list's pages the columns come from


def is_auto(arguments: Mapping[str, str]) -> bool:
    return arguments.get("each", "").strip().lower() == AUTO


def finds_selectors(arguments: Mapping[str, str]) -> bool:
    return is_auto(arguments) or bool(arguments.get("each") and not field_names(arguments))


def with_found(arguments: Mapping[str, str], found: FoundSelectors | None) -> dict[str, str]:
    """Return the arguments as if the user had given the selectors that were found. The user's own names win."""
    if not (found and finds_selectors(arguments) and found["asked"] == arguments["each"]):
        return dict(arguments)
    names = (name for name in found["fields"] if DETAIL_PREFIX + name not in arguments)
    return {**{FIELD_PREFIX + name: found["fields"][name] for name in names}, **arguments, "each": found["each"]}


def field_names(arguments: Mapping[str, str], prefix: str = FIELD_PREFIX) -> list[str]:
    return [name.removeprefix(prefix) for name in arguments if name.startswith(prefix)]


def detail_names(arguments: Mapping[str, str]) -> list[str]:
    return field_names(arguments, DETAIL_PREFIX)


def download_names(arguments: Mapping[str, str]) -> list[str]:
    """Return the fields and details that `download` names. It has `_` for a space in a name."""
    words = re.findall(r"[^\s,;]+", arguments.get("download", ""))
    return [word.removeprefix(FIELD_PREFIX).removeprefix(DETAIL_PREFIX) for word in words]


def file_columns(arguments: Mapping[str, str]) -> dict[str, str]:
    """Return each `FIELD_file` column with the name of its field."""
    names, own = download_names(arguments), (*field_names(arguments), *detail_names(arguments))
    return {f"{name}_file": name for name in own if name.replace(" ", "_") in names}


def default_columns(arguments: Mapping[str, str]) -> list[str]:
    """Return the columns of a CSV feed, before any that pipelines add."""
    own = [*field_names(arguments), *detail_names(arguments), *file_columns(arguments)]
    if arguments.get("each"):
        return list(dict.fromkeys(["url", *own]))
    downloads = arguments.get("files") or arguments.get("download")
    return list(dict.fromkeys([*COLUMNS, *(["file"] if downloads else []), *own]))
