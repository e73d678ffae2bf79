"""Refusing, before any crawling, a feed that could not be written afterwards."""

import os
import re
from codecs import lookup
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.conf import feed_complete_default_values_from_settings
from w3lib.url import file_uri_to_path

from sitecrawler.columns import default_columns
from sitecrawler.errors import ArgumentError
from sitecrawler.job.job import DATABASE_FILE, DERIVED_FILES
from sitecrawler.job.paths import is_plain_path
from sitecrawler.outputs.feeds.columns import NamedColumns, known_columns
from sitecrawler.outputs.feeds.files import FeedFiles, FeedForm

DOCUMENT_FORMATS = ("txt", "md", "warc", "gz", "sitemap")


def local_path(uri: str) -> Path | None:
    if uri.startswith("file:"):
        return Path(file_uri_to_path(uri))
    return Path(uri) if is_plain_path(uri) else None


def form_of(options: Mapping[str, Any]) -> FeedForm:
    exporter_options = options["item_export_kwargs"]
    plain = not options.get("postprocessing") and not re.match(r"utf.?(16|32)", options["encoding"] or "", re.I)
    return FeedForm(
        mode=options["mode"] or "append",
        by_line=plain and options["format"] in ("csv", "jsonlines", "jsonl", "jl"),
        has_header=plain and options["format"] == "csv" and exporter_options.get("include_headers_line", True),
        delimiter=exporter_options.get("delimiter", ","),
        encoding=options["encoding"] or "utf-8",
    )


def feeds_of(settings: BaseSettings) -> dict[str, dict[str, Any]]:
    """Return each feed's URI with all its options."""
    feeds = {str(uri): options for uri, options in settings.getdict("FEEDS").items()}
    return {uri: feed_complete_default_values_from_settings(options, settings, uri) for uri, options in feeds.items()}


def check_feeds(settings: BaseSettings, files: FeedFiles, arguments: Mapping[str, str], *, extended: bool) -> None:
    """`extended` says that the user's own code may add columns, or yield other items."""
    for uri, options in feeds_of(settings).items():
        is_other_gzip = options["format"] == "gz" and not uri.lower().endswith(".warc.gz")
        if options["format"] not in settings.getwithbase("FEED_EXPORTERS") or is_other_gzip:
            raise ArgumentError(
                f"The feed {uri} has an unknown format.",
                fix="End its name in .csv, .xlsx, .json, .jsonl, .xml, .txt, .md or .warc.gz.",
            )
        try:
            lookup(options["encoding"] or "utf-8")
        except LookupError:
            raise ArgumentError(
                f"FEED_EXPORT_ENCODING cannot be {options['encoding']!r}.", fix="Name a character set, such as utf-8."
            ) from None
        named, is_open = NamedColumns.of(options["fields"]), extended or bool(options.get("item_processor"))
        if options["format"] in DOCUMENT_FORMATS:
            options["batch_item_count"] = 0
        elif not is_open:
            named.check(known_columns(arguments))
        if options["batch_item_count"] and not re.search(r"%\(batch_(?:id|time)\)", uri):
            raise ArgumentError(f"The batches of {uri} need different names.", fix="Put %(batch_id)d in the name.")
        path = local_path(uri)
        if path is None:
            continue
        if path.name.lower() in (DATABASE_FILE, *DERIVED_FILES) and path.parent.resolve() == files.folder.resolve():
            raise ArgumentError(f"{path} is one of the job's own files.", fix="Give the feed another name.")
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        if path.is_dir() or not nearest.is_dir() or not (files.is_device(path) or os.access(nearest, os.W_OK)):
            raise ArgumentError(
                f"The feed {path} cannot be written.", fix="Name a file in a folder that you can write to."
            )
        if "%(" not in uri:
            header = list(named.applied_to(default_columns(arguments)).values())
            files.check(path, form_of(options), None if is_open and named.are_added else header)
