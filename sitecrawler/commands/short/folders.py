"""The folder that a job gets when the user names none."""

import os
from pathlib import Path

from sitecrawler.config.seeds import parse_seed
from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import Fix
from sitecrawler.urls.filenames import safe_name as safe_name
from sitecrawler.urls.parts import site_of


def default_folder(arguments: dict[str, str]) -> str:
    """Return a name that the same seed, or the same file of seeds, gives every time."""
    if arguments.get("seed"):
        return safe_name(site_of(parse_seed(arguments["seed"], "URL").url))
    if arguments.get("seeds"):
        return safe_name(f"{Path(arguments['seeds']).stem}-job")
    raise ArgumentError(
        "No URL was given.",
        fix=f"Give one, as in {Fix('seed', 'https://example.com')}, or resume a job with {Fix('JOBDIR', 'FOLDER')}",
    )


def holds_job(folder: str) -> bool:
    """A quick look at the names of `job.job`'s files. That module is slow to import."""
    return any(os.path.exists(os.path.join(folder, name)) for name in ("job.sqlite", "shared-job.txt"))
