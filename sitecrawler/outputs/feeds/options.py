"""Reading a feed's options, and refusing before the crawl a feed that could not be written after it."""

import os
import re
from codecs import lookup
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.conf import feed_complete_default_values_from_settings
from w3lib.url import file_uri_to_path

from sitecrawler.columns import COLUMNS, MORE_COLUMNS, default_columns, finds_selectors
from sitecrawler.errors import ArgumentError
from sitecrawler.job.job import DATABASE_FILE, DERIVED_FILES, is_plain_path
from sitecrawler.outputs.feeds.files import FeedFiles, FileFormat, is_device

DOCUMENT_FORMATS = ("txt", "md", "epub", "warc", "gz", "sitemap")


@dataclass(frozen=True)
class NamedColumns:
    """The columns that a feed's `fields` option or FEED_EXPORT_FIELDS names, each with its heading."""

    headings: dict[str, str]
    are_added: bool  # to the feed's usual columns, rather than chosen in their place

    @classmethod
    def of(cls, fields: Mapping[str, str] | Iterable[str] | str | None) -> "NamedColumns":
        fields = fields.split(",") if isinstance(fields, str) else fields or ()
        pairs = [(name.strip(), fields[name] if isinstance(fields, Mapping) else None) for name in fields]
        names = {name.lstrip("+ "): heading or name.lstrip("+ ") for name, heading in pairs if name}
        return cls(names, not names or pairs[0][0].startswith("+"))

    def applied_to(self, usual: Iterable[str]) -> dict[str, str]:
        """Return the feed's columns with their headings."""
        return {name: name for name in usual if self.are_added} | self.headings

    def check(self, known: Collection[str]) -> None:
        for name in self.headings:
            if name not in known:
                nearest = get_close_matches(name.lower(), known, n=1)
                fix = f"Did you mean {nearest[0]}?" if nearest else f"The columns are: {', '.join(known)}."
                raise ArgumentError(f"FEED_EXPORT_FIELDS names {name}, which is no column.", fix=fix)


def known_columns(arguments: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys([*default_columns(arguments), *COLUMNS, *MORE_COLUMNS]))


def local_path(uri: str) -> Path | None:
    if uri.startswith("file:"):
        return Path(file_uri_to_path(uri))
    return Path(uri) if is_plain_path(uri) else None


def feeds_of(settings: BaseSettings) -> dict[str, dict[str, Any]]:
    """Return each feed's URI with all its options."""
    feeds = {str(uri): options for uri, options in settings.getdict("FEEDS").items()}
    return {uri: feed_complete_default_values_from_settings(options, settings, uri) for uri, options in feeds.items()}


def unknown_format(uri: str) -> ArgumentError:
    return ArgumentError(
        f"The feed {uri} has an unknown format.",
        fix="End its name in .csv or .xlsx for a table, .jsonl, .json or .xml for data, .epub, .txt or .md for a book,"
        " .warc.gz for a web archive, or .xml:sitemap for a sitemap.",
    )


def check_feeds(settings: BaseSettings, files: FeedFiles, arguments: Mapping[str, str], *, extended: bool) -> None:
    """Raise `ArgumentError` for a feed that cannot be written. `extended`: the user's code may add columns or items."""
    extended |= finds_selectors(arguments)
    for uri, options in feeds_of(settings).items():
        is_other_gzip = options["format"] == "gz" and not uri.lower().endswith(".warc.gz")
        if options["format"] not in settings.getwithbase("FEED_EXPORTERS") or is_other_gzip:
            raise unknown_format(uri)
        try:
            lookup(options["encoding"] or "utf-8")
        except LookupError:
            raise ArgumentError(
                f"FEED_EXPORT_ENCODING cannot be {options['encoding']!r}.", fix="Name a character set, such as utf-8."
            ) from None
        named, may_gain_columns = NamedColumns.of(options["fields"]), extended or bool(options.get("item_processor"))
        if options["format"] in DOCUMENT_FORMATS:
            options["batch_item_count"] = 0
        elif not may_gain_columns:
            named.check(known_columns(arguments))
        if options["batch_item_count"] and not re.search(r"%\(batch_(?:id|time)\)", uri):
            raise ArgumentError(f"The batches of {uri} need different names.", fix="Put %(batch_id)d in the name.")
        path = local_path(uri)
        if path is None:
            continue
        if path.name.lower() in (DATABASE_FILE, *DERIVED_FILES) and path.parent.resolve() == files.folder.resolve():
            raise ArgumentError(f"{path} is one of the job's own files.", fix="Give the feed another name.")
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        if path.is_dir() or not nearest.is_dir() or not (is_device(path) or os.access(nearest, os.W_OK)):
            raise ArgumentError(
                f"The feed {path} cannot be written.", fix="Name a file in a folder that you can write to."
            )
        if "%(" not in uri:
            header = list(named.applied_to(default_columns(arguments)).values())
            files.check(path, FileFormat.of(options), None if may_gain_columns and named.are_added else header)
