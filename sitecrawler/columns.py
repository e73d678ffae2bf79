"""The columns of a feed. docs/outputs.md explains each."""

import re
from collections.abc import Mapping

from sitecrawler.invocation import FIELD_PREFIX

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


def field_names(arguments: Mapping[str, str]) -> list[str]:
    return [name.removeprefix(FIELD_PREFIX) for name in arguments if name.startswith(FIELD_PREFIX)]


def file_columns(arguments: Mapping[str, str]) -> dict[str, str]:
    """Return each `FIELD_file` column with the name of its field."""
    names = {name.removeprefix(FIELD_PREFIX) for name in re.findall(r"[^\s,;]+", arguments.get("download", ""))}
    return {f"{name}_file": name for name in field_names(arguments) if name in names}


def default_columns(arguments: Mapping[str, str]) -> list[str]:
    """Return the columns of a CSV feed, before any that pipelines add."""
    own = [*field_names(arguments), *file_columns(arguments)]
    if arguments.get("each"):
        return list(dict.fromkeys(["url", *own]))
    downloads = arguments.get("files") or arguments.get("download")
    return list(dict.fromkeys([*COLUMNS, *(["file"] if downloads else []), *own]))
