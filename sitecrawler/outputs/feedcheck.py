"""Refusing, before any crawling, a feed that could not be written afterwards."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.conf import feed_complete_default_values_from_settings
from w3lib.url import file_uri_to_path

from sitecrawler.errors import ArgumentError
from sitecrawler.job.job import DATABASE_FILE, DERIVED_FILES
from sitecrawler.job.paths import is_plain_path
from sitecrawler.outputs.feedfiles import FeedFiles, FeedForm
from sitecrawler.policy.columns import COLUMNS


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


def check_feeds(settings: BaseSettings, files: FeedFiles, fields: list[str], *, extended: bool) -> None:
    for key, given in settings.getdict("FEEDS").items():
        uri = str(key)
        options = feed_complete_default_values_from_settings(given, settings, uri)
        if options["format"] not in settings.getwithbase("FEED_EXPORTERS"):
            raise ArgumentError(
                f"The feed {uri} has an unknown format.", fix="End its name in .csv, .json, .jsonl or .xml."
            )
        if options["batch_item_count"] and not re.search(r"%\(batch_(?:id|time)\)", uri):
            raise ArgumentError(f"The batches of {uri} need different names.", fix="Put %(batch_id)d in the name.")
        path = local_path(uri)
        if path is None:
            continue
        if path.name.lower() in (DATABASE_FILE, *DERIVED_FILES) and path.parent.resolve() == files.job.folder.resolve():
            raise ArgumentError(f"{path} is one of the job's own files.", fix="Give the feed another name.")
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        if path.is_dir() or not nearest.is_dir() or not (files.is_device(path) or os.access(nearest, os.W_OK)):
            raise ArgumentError(
                f"The feed {path} cannot be written.", fix="Name a file in a folder that you can write to."
            )
        if "%(" not in uri:
            named = options["fields"]
            header = list(named.values() if isinstance(named, Mapping) else named) if named else [*COLUMNS, *fields]
            files.check(path, form_of(options), header, more_may_come=extended and not named)
