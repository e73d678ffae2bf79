"""Scrapy's settings for the components that the crawler replaces. Each is honoured, or refused by its name."""

from typing import Any

from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.misc import load_object

from sitecrawler.errors import ArgumentError

_ORDER = "Order requests with Request.priority or DEPTH_PRIORITY."
_QUEUE = f"The job's database is the queue. {_ORDER}"

# Settings that mean nothing here, and what to do instead.
_REFUSED = {
    **dict.fromkeys(("SCHEDULER_DISK_QUEUE", "SCHEDULER_MEMORY_QUEUE", "SCHEDULER_PRIORITY_QUEUE"), _QUEUE),
    **dict.fromkeys(("SCHEDULER_START_DISK_QUEUE", "SCHEDULER_START_MEMORY_QUEUE"), _QUEUE),
    "JOBDIR_SYNC_EVERY": "Every commit is synced to the disk already.",
    "RETRY_PRIORITY_ADJUST": "A retry waits for its back-off, and then goes first.",
    "ROBOTSTXT_PARSER": "robots.txt is always read with Protego.",
    "METAREFRESH_IGNORE_TAGS": "Use METAREFRESH_SCRIPTING.",
    **dict.fromkeys(
        ("DNS_RESOLVER", "TWISTED_DNS_RESOLVER", "DNS_TIMEOUT", "DNSCACHE_SIZE"),
        "Host names are resolved by the system, within DOWNLOAD_TIMEOUT.",
    ),
}

_DOWNLOADER, _SPIDER = "scrapy.downloadermiddlewares.", "scrapy.spidermiddlewares."
# Switching one of these stock middlewares off switches off our work in its place, as this setting does.
_SWITCHES = {
    _DOWNLOADER + "retry.RetryMiddleware": ("RETRY_TIMES", 0),
    _DOWNLOADER + "redirect.MetaRefreshMiddleware": ("METAREFRESH_ENABLED", False),
    _DOWNLOADER + "robotstxt.RobotsTxtMiddleware": ("ROBOTSTXT_OBEY", False),
    _DOWNLOADER + "cookies.CookiesMiddleware": ("COOKIES_ENABLED", False),
    _DOWNLOADER + "redirect.RedirectMiddleware": ("REDIRECT_ENABLED", False),
    _DOWNLOADER + "httpcompression.HttpCompressionMiddleware": ("COMPRESSION_ENABLED", False),
    _SPIDER + "referer.RefererMiddleware": ("REFERER_ENABLED", False),
    _SPIDER + "urllength.UrlLengthMiddleware": ("URLLENGTH_LIMIT", 0),
}
_OFFSITE = _DOWNLOADER + "offsite.OffsiteMiddleware"
# The crawl cannot work without these.
_REQUIRED = {
    "DOWNLOADER_MIDDLEWARES": "sitecrawler.middlewares.fetchstate.FetchStateMiddleware",
    "EXTENSIONS": "sitecrawler.extensions.feeds.JobFeedExporter",
}
_BASE_CLASSES = {
    "SCHEDULER": "sitecrawler.frontier.scheduler.JobScheduler",
    "DUPEFILTER_CLASS": "sitecrawler.frontier.dupefilter.JobDupeFilter",
}


def keep_contracts(settings: BaseSettings) -> None:
    """Raises `ArgumentError` for what cannot be honoured."""
    for name, fix in _REFUSED.items():
        if settings[name] != getattr(default_settings, name):
            raise ArgumentError(f"{name} cannot be honoured by this crawler.", fix=f"Leave it out. {fix}")
    for name, path in _REQUIRED.items():
        if settings.getdict(name).get(path) is None:
            raise ArgumentError(f"{name} lacks {path}, which the crawl needs.", fix="Do not switch it off.")
    _check_base_classes(settings)
    components = settings.getdict("DOWNLOADER_MIDDLEWARES") | settings.getdict("SPIDER_MIDDLEWARES")
    switched_off = {_path_of(component) for component, order in components.items() if order is None}
    if _OFFSITE in switched_off:
        raise ArgumentError(
            "OffsiteMiddleware cannot be switched off, because the crawler keeps the scope itself.",
            fix="Use -a scope=any, or the meta key allow_offsite.",
        )
    enabled = [load_object(component) for component, order in components.items() if order is not None]
    for path in switched_off & _SWITCHES.keys():
        # A subclass in its place needs the setting as it is.
        if not any(isinstance(each, type) and issubclass(each, load_object(path)) for each in enabled):
            name, off = _SWITCHES[path]
            settings.set(name, off, (settings.getpriority(name) or 0) + 1)


def _check_base_classes(settings: BaseSettings) -> None:
    for name, base in _BASE_CLASSES.items():
        if settings[name] != base and not issubclass(load_object(settings[name]), load_object(base)):
            raise ArgumentError(
                f"{name} must be a subclass of {base}.",
                fix="Any other keeps its state outside the job's transactions, and would lose pages in a crash.",
            )


def _path_of(component: Any) -> str:
    return component if isinstance(component, str) else f"{component.__module__}.{component.__qualname__}"
