"""Scrapy's settings for the components that the crawler replaces. Each is honoured, or refused by its name."""

from typing import Any

from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.misc import load_object

from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import Fix

_ORDER = "Order requests with Request.priority or DEPTH_PRIORITY."
_QUEUE = f"The job's database is the queue. {_ORDER}"

# Settings that mean nothing here, and what to do instead.
_REFUSED = {
    **dict.fromkeys(("SCHEDULER_DISK_QUEUE", "SCHEDULER_MEMORY_QUEUE", "SCHEDULER_PRIORITY_QUEUE"), _QUEUE),
    **dict.fromkeys(("SCHEDULER_START_DISK_QUEUE", "SCHEDULER_START_MEMORY_QUEUE"), _QUEUE),
    "JOBDIR_SYNC_EVERY": "Every commit is synced to the disk already.",
    "RETRY_PRIORITY_ADJUST": "A retry waits for its back-off, and then goes first.",
    "ROBOTSTXT_PARSER": "robots.txt is always read by the crawler's own parser.",
    "RETRY_GIVE_UP_LOG_LEVEL": "A URL that runs out of retries is listed in failed.txt instead of being logged.",
    "CONCURRENT_REQUESTS_PER_IP": "Use CONCURRENT_REQUESTS_PER_DOMAIN or DOWNLOAD_SLOTS.",
    **dict.fromkeys(
        ("METAREFRESH_IGNORE_TAGS", "METAREFRESH_SCRIPTING"), "Pages are read as a browser with scripts reads them."
    ),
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
    _SPIDER + "depth.DepthMiddleware": ("DEPTH_LIMIT", 0),
    _SPIDER + "urllength.UrlLengthMiddleware": ("URLLENGTH_LIMIT", 0),
}
_OFFSITE = _DOWNLOADER + "offsite.OffsiteMiddleware"
_FETCH_STATE = "sitecrawler.middlewares.fetchstate.FetchStateMiddleware"
_OUR_HANDLER = "sitecrawler.net.handler.PageDownloadHandler"
_PLAYWRIGHT_HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
# These are left out of the start-up unless their setting asks for them.
_ON_REQUEST = {
    "TELNETCONSOLE_ENABLED": "scrapy.extensions.telnet.TelnetConsole",
    "REMOTE_CONTROL_ENABLED": "scrapy.extensions.remote_control.RemoteControl",
}
_BASE_CLASSES = {
    "SCHEDULER": "sitecrawler.crawling.scheduler.JobScheduler",
    "DUPEFILTER_CLASS": "sitecrawler.frontier.dupefilter.JobDupeFilter",
}


def keep_contracts(settings: BaseSettings) -> None:
    """Raises `ArgumentError` for what cannot be honoured."""
    for name, fix in _REFUSED.items():
        if (settings[name] or None) != (vars(default_settings).get(name) or None):
            raise ArgumentError(f"{name} cannot be honoured by this crawler.", fix=f"Leave it out. {fix}")
    if settings.getdict("DOWNLOADER_MIDDLEWARES").get(_FETCH_STATE) is None:
        raise ArgumentError(f"The crawl cannot work without {_FETCH_STATE}.", fix="Do not switch it off.")
    _check_base_classes(settings)
    _follow_switches(settings)
    extensions = {path: 0 for name, path in _ON_REQUEST.items() if settings.getbool(name)}
    _override(settings, "EXTENSIONS", extensions | settings.getdict("EXTENSIONS"))
    # scrapy-playwright's docs say to install its handler. The crawler drives it by itself, after fetching the page.
    handlers = settings.getdict("DOWNLOAD_HANDLERS")
    handlers |= {
        scheme: _OUR_HANDLER for scheme, each in handlers.items() if each and _path_of(each) == _PLAYWRIGHT_HANDLER
    }
    _override(settings, "DOWNLOAD_HANDLERS", handlers)


def check_handlers_save_files(settings: BaseSettings) -> None:
    """For a crawl with `files` or `download`."""
    for scheme in ("http", "https"):
        handler = settings.getdict("DOWNLOAD_HANDLERS").get(scheme)
        if handler and not issubclass(load_object(handler), load_object(_OUR_HANDLER)):
            raise ArgumentError(
                f"files and download cannot work with {_path_of(handler)} in DOWNLOAD_HANDLERS.",
                fix=f"Leave it out, or subclass {_OUR_HANDLER}.",
            )


def _override(settings: BaseSettings, name: str, value: Any) -> None:
    settings.set(name, value, (settings.getpriority(name) or 0) + 1)


def _follow_switches(settings: BaseSettings) -> None:
    components = settings.getdict("DOWNLOADER_MIDDLEWARES") | settings.getdict("SPIDER_MIDDLEWARES")
    switched_off = {_path_of(component) for component, order in components.items() if order is None}
    if _OFFSITE in switched_off:
        raise ArgumentError(
            "OffsiteMiddleware cannot be switched off, because the crawler keeps the scope itself.",
            fix=f"Use {Fix('scope', 'any')}, or the meta key allow_offsite.",
        )
    for path in switched_off & _SWITCHES.keys():
        own = [
            each
            for each, order in components.items()
            if order is not None and not _path_of(each).startswith("sitecrawler.")
        ]
        enabled = list(map(load_object, own))
        # A subclass in its place needs the setting as it is.
        if not any(isinstance(each, type) and issubclass(each, load_object(path)) for each in enabled):
            _override(settings, *_SWITCHES[path])


def _check_base_classes(settings: BaseSettings) -> None:
    for name, base in _BASE_CLASSES.items():
        if settings[name] != base and load_object(base) not in load_object(settings[name]).__mro__:
            raise ArgumentError(
                f"{name} must be a subclass of {base}.",
                fix="Any other keeps its state outside the job's transactions, and would lose pages in a crash.",
            )


def _path_of(component: Any) -> str:
    return component if isinstance(component, str) else f"{component.__module__}.{component.__qualname__}"
