"""Joining what a job remembers with what this command gives."""

import json
import math
import os
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from sitecrawler.errors import ArgumentError, UserError
from sitecrawler.job.job import Server
from sitecrawler.job.recipe import Recipe
from sitecrawler.policy.seeds import Seed
from sitecrawler.policy.urls import normalise, site_of

REMEMBERED_SETTINGS = (
    *("DEPTH_LIMIT", "DOWNLOAD_DELAY", "DOWNLOAD_DELAY_JITTER", "CONCURRENT_REQUESTS"),
    *("CONCURRENT_REQUESTS_PER_DOMAIN", "AUTOTHROTTLE_ENABLED", "USER_AGENT", "URLLENGTH_LIMIT"),
    *("FEED_EXPORT_FIELDS", "FEED_EXPORT_BATCH_ITEM_COUNT", "FEED_EXPORT_ENCODING"),
)

_WHOLE_NUMBERS = {
    **dict.fromkeys(("DEPTH_LIMIT", "CONCURRENT_REQUESTS", "RETRY_TIMES", "DOWNLOAD_MAXSIZE", "URLLENGTH_LIMIT"), 0),
    **dict.fromkeys(("CLOSESPIDER_PAGECOUNT", "CLOSESPIDER_ITEMCOUNT", "FEED_EXPORT_BATCH_ITEM_COUNT"), 0),
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
}
_SECONDS = {"DOWNLOAD_DELAY": 0, "DOWNLOAD_TIMEOUT": 0.001, "CLOSESPIDER_TIMEOUT": 0, "JOB_LEASE_SECONDS": 1}
_HOW_TO_GIVE = {
    "proxy": "-a proxy=...",
    "cookies": "-a cookies=FILE",
    "login": "the seed with user:password@ in it",
}


def check_settings(settings: BaseSettings) -> None:
    for name, least in (_WHOLE_NUMBERS | _SECONDS).items():
        try:
            value = settings.getint(name) if name in _WHOLE_NUMBERS else settings.getfloat(name)
        except ValueError:
            value = -1
        if not least <= value < math.inf:
            kind = "a whole number" if name in _WHOLE_NUMBERS else "a number of seconds"
            raise ArgumentError(f"{name} cannot be {settings[name]!r}.", fix=f"Give {kind}, at least {least}.")
    for name in ("ROBOTSTXT_OBEY", "DOWNLOAD_VERIFY_CERTIFICATES"):
        try:
            settings.getbool(name)
        except ValueError:
            raise ArgumentError(f"{name} cannot be {settings[name]!r}.", fix="Give True or False.") from None


def server_of(settings: BaseSettings) -> Server | None:
    address = settings.get("JOB_DATABASE") or os.environ.get("JOB_DATABASE")
    if not address:
        return None
    # Scrapy logs the settings that were given.
    settings.set("JOB_DATABASE", None, "cmdline")
    return Server(address, os.environ.get("JOB_DATABASE_PASSWORD"), settings.getfloat("JOB_LEASE_SECONDS", 60))


def new_folder(seeds: Sequence[Seed]) -> Path:
    site = re.sub(r"[^\w.-]", "_", site_of(seeds[0].url))[:60] if seeds else "job"
    folder = Path("crawls", f"{site}-{datetime.now():%Y%m%d-%H%M%S}")
    return folder.with_name(f"{folder.name}-{os.getpid()}") if folder.exists() else folder


def check_same_job(recipe: Recipe, folder: Path, *, spider: str, seed: Seed | None, access: list[str]) -> None:
    own = [recipe.seed] if recipe.seed else recipe.seeds
    if seed and own and _identity(seed.text) not in map(_identity, own):
        raise ArgumentError(
            f"The job in {folder} crawls {own[0]}, not {seed.text}.",
            fix="Leave out the seed to resume it, or give the new seed a new JOBDIR.",
        )
    if recipe.spider not in ("", spider):
        raise ArgumentError(
            f"The job in {folder} belongs to the spider {recipe.spider}.",
            fix="Resume it with that, or use a new JOBDIR.",
        )
    if missing := [kind for kind in recipe.needs if kind not in access]:
        raise UserError(
            f"The job in {folder} ran with {' and '.join(missing)} details, and a job stores no credentials.",
            fix=f"Give {' and '.join(_HOW_TO_GIVE[kind] for kind in missing)} again.",
        )


def _identity(seed_text: str) -> str:
    """`example.com` is the job's own seed under either scheme."""
    return normalise("https://" + seed_text.split("://", 1)[-1])


def merge_settings(recipe: Recipe, settings: BaseSettings, folder: Path) -> None:
    """What the command line gives goes into the recipe, and the rest comes out of it."""
    for name in REMEMBERED_SETTINGS:
        if _is_given(settings, name):
            recipe.settings[name] = settings[name]
        elif name in recipe.settings:
            settings.set(name, recipe.settings[name], "cmdline")
    if _is_given(settings, "FEEDS"):
        feeds = {str(uri): options for uri, options in settings.getdict("FEEDS").items()}
        recipe.feeds = {_from_job(uri, folder): options for uri, options in feeds.items() if _can_keep(uri, options)}
    elif recipe.feeds:
        settings.set("FEEDS", {_to_here(uri, folder): options for uri, options in recipe.feeds.items()}, "cmdline")


def _is_given(settings: BaseSettings, name: str) -> bool:
    return (settings.getpriority(name) or 0) >= SETTINGS_PRIORITIES["cmdline"]


def _is_path(uri: str) -> bool:
    return not re.match(r"[a-z][a-z0-9]+:", uri)


def _can_keep(uri: str, options: Any) -> bool:
    try:
        json.dumps(options)
    except TypeError:
        return False
    return _is_path(uri) or "@" not in uri


def _from_job(uri: str, folder: Path) -> str:
    """Relative to the job, so that the two can be moved together and resumed from anywhere."""
    try:
        return (
            Path(os.path.relpath(os.path.realpath(uri), os.path.realpath(folder))).as_posix() if _is_path(uri) else uri
        )
    except ValueError:  # another drive
        return os.path.abspath(uri)


def _to_here(uri: str, folder: Path) -> str:
    return os.path.normpath(os.path.join(os.path.realpath(folder), uri)) if _is_path(uri) else uri
