"""The folder that a job gets when the user names none."""

from pathlib import Path

from sitecrawler.errors import ArgumentError
from sitecrawler.policy.filenames import _part as safe_name
from sitecrawler.policy.seeds import parse_seed
from sitecrawler.policy.urls import site_of


def default_folder(arguments: dict[str, str]) -> str:
    """Return a name that the same seed, or the same file of seeds, gives every time."""
    if arguments.get("seed"):
        return safe_name(site_of(parse_seed(arguments["seed"], "URL").url))
    if arguments.get("seeds"):
        return safe_name(f"{Path(arguments['seeds']).stem}-job")
    raise ArgumentError("No URL was given.", fix="For example: scrapy crawl site -a seed=https://example.com")
