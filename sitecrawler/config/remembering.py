"""Joining what a job remembers with what this command gives."""

import json
import os
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from sitecrawler.config.saved import SavedConfig
from sitecrawler.config.seeds import Seed, may_stand_for
from sitecrawler.errors import ArgumentError, UserError
from sitecrawler.invocation import Fix, options, setting_name
from sitecrawler.job.job import Server
from sitecrawler.job.paths import found_from, is_plain_path, relative_to
from sitecrawler.urls.parts import normalise, site_of

REMEMBERED_SETTINGS = (
    *("DEPTH_LIMIT", "DOWNLOAD_DELAY", "DOWNLOAD_DELAY_JITTER", "CONCURRENT_REQUESTS"),
    *("CONCURRENT_REQUESTS_PER_DOMAIN", "AUTOTHROTTLE_ENABLED", "USER_AGENT", "URLLENGTH_LIMIT"),
    *("FEED_EXPORT_FIELDS", "FEED_EXPORT_BATCH_ITEM_COUNT", "FEED_EXPORT_ENCODING"),
)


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


def check_same_job(saved: SavedConfig, folder: Path, *, spider: str, seed: Seed | None) -> None:
    own = [saved.seed] if saved.seed else saved.seeds
    if seed and own and not any(may_stand_for(_identity(each), _identity(seed.text)) for each in own):
        raise ArgumentError(
            f"The job in {folder} crawls {own[0]}, not {seed.text}.",
            fix=f"Leave out the seed to resume it, or give the new seed a new {setting_name('JOBDIR')}.",
        )
    if saved.spider not in ("", spider):
        raise ArgumentError(
            f"The job in {folder} belongs to the spider {saved.spider}.",
            fix=f"Resume it with that, or use a new {setting_name('JOBDIR')}.",
        )


def check_same_access(missing: list[str], folder: Path) -> None:
    """`missing` are the kinds of secret that the job ran with and this run lacks."""
    if missing:
        raise UserError(
            f"The job in {folder} ran with {' and '.join(missing)} details, and a job stores no credentials.",
            fix=f"Give {' and '.join(_how_to_give()[kind] for kind in missing)} again.",
        )


def _identity(seed_text: str) -> str:
    """`example.com` is the job's own seed under either scheme."""
    return normalise("https://" + seed_text.split("://", 1)[-1])


def merge_settings(saved: SavedConfig, settings: BaseSettings, folder: Path) -> None:
    """What the command line gives goes into `saved`, and the rest comes out of it."""
    for name in REMEMBERED_SETTINGS:
        if _is_given(settings, name):
            saved.settings[name] = settings[name]
        elif name in saved.settings:
            settings.set(name, saved.settings[name], "cmdline")
    if _is_given(settings, "FEEDS"):
        feeds = {str(uri): options for uri, options in settings.getdict("FEEDS").items()}
        saved.feeds = {_from_job(uri, folder): options for uri, options in feeds.items() if _can_keep(uri, options)}
    elif saved.feeds:
        settings.set("FEEDS", {_to_here(uri, folder): options for uri, options in saved.feeds.items()}, "cmdline")


def settle_depth(arguments: dict[str, str], settings: BaseSettings, *, is_default: bool) -> None:
    """`depth` and DEPTH_LIMIT are one limit, so the one that this command gives replaces the other."""
    if "depth" in arguments and not is_default:
        settings.set("DEPTH_LIMIT", 0, "cmdline")
    elif _is_given(settings, "DEPTH_LIMIT"):
        arguments["depth"] = ""


def _is_given(settings: BaseSettings, name: str) -> bool:
    return (settings.getpriority(name) or 0) >= SETTINGS_PRIORITIES["cmdline"]


def _can_keep(uri: str, options: Any) -> bool:
    try:
        json.dumps(options)
    except TypeError:
        return False
    return is_plain_path(uri) or "@" not in uri


def _from_job(uri: str, folder: Path) -> str:
    return relative_to(folder, uri) if is_plain_path(uri) else uri


def _to_here(uri: str, folder: Path) -> str:
    return found_from(folder, uri) if is_plain_path(uri) else uri


def _how_to_give() -> dict[str, str]:
    """By the kind of secret."""
    return {
        "proxy": f"{Fix('proxy', '...')}",
        "system proxy": f"the http_proxy or https_proxy variable (or {Fix('proxy', '')} for none)",
        "cookies": f"{Fix('cookies', 'FILE')}",
        "form": f"{options(Fix('login', 'URL'), Fix('user', 'NAME'))}",
        "header": f"the log-in in DEFAULT_REQUEST_HEADERS or HTTPAUTH_USER (or {Fix('cookies', '')} for none)",
        "login": "the seed with user:password@ in it",
    }
