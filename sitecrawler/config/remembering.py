"""What a job remembers of the commands that ran it, and how that is merged with the present command."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from sitecrawler.config.seeds import Seed, may_stand_for
from sitecrawler.errors import ArgumentError, UserError
from sitecrawler.extract.extraction import Extraction, extraction_of
from sitecrawler.invocation import Fix, options, setting_name
from sitecrawler.job import notes
from sitecrawler.job.database import Database
from sitecrawler.job.job import Server, found_from, is_plain_path, relative_to
from sitecrawler.urls.parts import normalise

REMEMBERED_SETTINGS = (
    *("DEPTH_LIMIT", "DOWNLOAD_DELAY", "DOWNLOAD_DELAY_JITTER", "CONCURRENT_REQUESTS"),
    *("CONCURRENT_REQUESTS_PER_DOMAIN", "AUTOTHROTTLE_ENABLED", "USER_AGENT", "URLLENGTH_LIMIT"),
    *("FEED_EXPORT_FIELDS", "FEED_EXPORT_BATCH_ITEM_COUNT", "FEED_EXPORT_ENCODING"),
)


@dataclass
class SavedConfig:
    """It is stored in the job, so no password or cookie is ever part of it."""

    spider: str = ""
    seed: str | None = None
    seeds: list[str] = field(default_factory=list)
    arguments: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    feeds: dict[str, dict[str, Any]] = field(default_factory=dict)  # local paths are relative to the job folder
    needs: list[str] = field(default_factory=list)  # the kinds of credential that a later run must be given again

    @classmethod
    def load(cls, db: Database) -> "SavedConfig":
        return cls(**(db.recall(notes.RECIPE) or {}))

    def save(self, db: Database) -> None:
        db.remember(notes.RECIPE, asdict(self))

    def update_arguments(self, given: Mapping[str, str]) -> None:
        """An argument given as empty goes back to its default."""
        self.arguments = {name: value for name, value in {**self.arguments, **given}.items() if value.strip()}

    def extraction(self) -> Extraction:
        return extraction_of(self.arguments)


def server_of(settings: BaseSettings) -> Server | None:
    """Return the database server of a shared job, and take its address out of the settings."""
    address = settings.get("JOB_DATABASE") or os.environ.get("JOB_DATABASE")
    if not address:
        return None
    # The address may hold a password, and Scrapy logs the settings that were given.
    settings.set("JOB_DATABASE", None, "cmdline")
    return Server(address, os.environ.get("JOB_DATABASE_PASSWORD"), settings.getfloat("JOB_LEASE_SECONDS", 60))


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
    """`missing` are the kinds of credential that the job ran with and this run lacks."""
    if missing:
        how_to_give = {
            "proxy": f"{Fix('proxy', '...')}",
            "system proxy": f"the http_proxy or https_proxy variable (or {Fix('proxy', '')} for none)",
            "cookies": f"{Fix('cookies', 'FILE')}",
            "form": options(Fix("login", "URL"), Fix("user", "NAME")),
            "header": f"the log-in in DEFAULT_REQUEST_HEADERS or HTTPAUTH_USER (or {Fix('cookies', '')} for none)",
            "login": "the seed with user:password@ in it",
        }
        raise UserError(
            f"The job in {folder} ran with {' and '.join(missing)} details, and a job stores no credentials.",
            fix=f"Give {' and '.join(how_to_give[kind] for kind in missing)} again.",
        )


def _identity(seed_text: str) -> str:
    """Return the seed in a form that is the same under http, https and no scheme."""
    return normalise("https://" + seed_text.split("://", 1)[-1])


def merge_settings(saved: SavedConfig, settings: BaseSettings, folder: Path) -> None:
    """Store the settings that the command line gives in `saved`, and restore the others from it."""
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
    """Whether the job can store a feed: its options must be JSON, and its URI must hold no password."""
    try:
        json.dumps(options)
    except TypeError:
        return False
    return is_plain_path(uri) or "@" not in uri


def _from_job(uri: str, folder: Path) -> str:
    return relative_to(folder, uri) if is_plain_path(uri) else uri


def _to_here(uri: str, folder: Path) -> str:
    return found_from(folder, uri) if is_plain_path(uri) else uri
