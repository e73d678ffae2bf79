"""The folder that a job gets when the user names none."""

import os
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from sitecrawler.config.seeds import Seed, parse_seed
from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import Fix
from sitecrawler.urls.filenames import safe_name
from sitecrawler.urls.parts import hostname_of, site_of

_PARENT = "crawls"
_UNSAFE = re.compile(r"[^\w.-]")


def default_folder(arguments: Mapping[str, str]) -> str:
    """For the short command and Python. The same seed, or file of seeds, gives the same name, and so resumes."""
    if arguments.get("seed"):
        return safe_name(site_of(parse_seed(arguments["seed"], "URL").url))
    if arguments.get("seeds"):
        return safe_name(f"{Path(arguments['seeds']).stem}-job")
    raise ArgumentError(
        "No URL was given.",
        fix=f"Give one, as in {Fix('seed', 'https://example.com')}, or resume a job with {Fix('JOBDIR', 'FOLDER')}",
    )


def new_folder(seeds: Sequence[Seed]) -> Path:
    """For `scrapy crawl` without JOBDIR, which starts a new job each time."""
    site = _UNSAFE.sub("_", site_of(seeds[0].url))[:60] if seeds else "job"
    folder = Path(_PARENT, f"{site}-{datetime.now():%Y%m%d-%H%M%S}")
    return folder.with_name(f"{folder.name}-{os.getpid()}") if folder.exists() else folder


def suggested_folder(url: str) -> str:
    """For the command that a survey suggests."""
    return f"{_PARENT}/{_UNSAFE.sub('_', hostname_of(url))}"
