"""Checking Scrapy's settings before a run.

A mistyped setting is refused with a message, where Scrapy would ignore it or fail later with a traceback. A setting of
a component that the crawler replaces is either honoured or refused by its name.
"""

import math
from difflib import get_close_matches
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings
from scrapy.utils.misc import load_object

from sitecrawler import settings as defaults
from sitecrawler.config.arguments import ARGUMENTS
from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import Fix, setting_name

_WHOLE_NUMBERS = {
    **dict.fromkeys(("DEPTH_LIMIT", "CONCURRENT_REQUESTS", "RETRY_TIMES", "DOWNLOAD_MAXSIZE", "URLLENGTH_LIMIT"), 0),
    **dict.fromkeys(("CLOSESPIDER_PAGECOUNT", "CLOSESPIDER_ITEMCOUNT", "FEED_EXPORT_BATCH_ITEM_COUNT"), 0),
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
    "LIST_MAX_PRESSES": 1,
}
_SECONDS = {"DOWNLOAD_DELAY": 0, "DOWNLOAD_TIMEOUT": 0.001, "CLOSESPIDER_TIMEOUT": 0, "JOB_LEASE_SECONDS": 1}

_QUEUE = "The job's database is the queue. Order requests with Request.priority or DEPTH_PRIORITY."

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
# The crawler does the work of these stock middlewares. A user who disables one gets this setting instead.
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


def check_settings(settings: BaseSettings) -> None:
    """Refuse a misspelt name, and a value of the wrong kind."""
    known = [*filter(str.isupper, vars(default_settings) | vars(defaults)), *ARGUMENTS]
    for name in settings:
        if settings.getpriority(name) != SETTINGS_PRIORITIES["cmdline"]:
            continue
        if name in ARGUMENTS:
            raise ArgumentError(f"There is no setting named {name}.", fix=f"Give it with {Fix(name, '...')}")
        # Any name may be a setting of the user's own, so only what is nearly a known name is refused.
        if name not in known and (nearest := get_close_matches(name.upper(), known, 1, 0.9)):
            raise ArgumentError(f"There is no setting named {name}.", fix=f"Did you mean {setting_name(nearest[0])}?")
    for name, least in (_WHOLE_NUMBERS | _SECONDS).items():
        try:
            value = settings.getint(name) if name in _WHOLE_NUMBERS else settings.getfloat(name)
        except ValueError:
            value = -1
        if not least <= value < math.inf:
            kind = "a whole number" if name in _WHOLE_NUMBERS else "a number of seconds"
            raise ArgumentError(
                f"{setting_name(name)} cannot be {settings[name]!r}.", fix=f"Give {kind}, at least {least}."
            )
    for name in ("ROBOTSTXT_OBEY", "DOWNLOAD_VERIFY_CERTIFICATES"):
        try:
            settings.getbool(name)
        except ValueError:
            raise ArgumentError(f"{name} cannot be {settings[name]!r}.", fix="Give True or False.") from None


def keep_contracts(settings: BaseSettings) -> None:
    """Apply what the settings ask of the stock components to ours, and refuse what cannot be honoured."""
    for name, fix in _REFUSED.items():
        if (settings[name] or None) != (vars(default_settings).get(name) or None):
            raise ArgumentError(f"{name} cannot be honoured by this crawler.", fix=f"Leave it out. {fix}")
    if settings.getdict("DOWNLOADER_MIDDLEWARES").get(_FETCH_STATE) is None:
        raise ArgumentError(f"The crawl cannot work without {_FETCH_STATE}.", fix="Do not switch it off.")
    _check_base_classes(settings)
    _apply_disabled_middlewares(settings)
    extensions = {path: 0 for name, path in _ON_REQUEST.items() if settings.getbool(name)}
    _override(settings, "EXTENSIONS", extensions | settings.getdict("EXTENSIONS"))
    # scrapy-playwright's docs say to install its handler. The crawler drives it by itself, after fetching the page.
    handlers = settings.getdict("DOWNLOAD_HANDLERS")
    handlers |= {
        scheme: _OUR_HANDLER for scheme, each in handlers.items() if each and _path_of(each) == _PLAYWRIGHT_HANDLER
    }
    _override(settings, "DOWNLOAD_HANDLERS", handlers)


def check_handlers_save_files(settings: BaseSettings) -> None:
    """Refuse a download handler that cannot save files, which `files` and `download` need."""
    for scheme in ("http", "https"):
        handler = settings.getdict("DOWNLOAD_HANDLERS").get(scheme)
        if handler and not issubclass(load_object(handler), load_object(_OUR_HANDLER)):
            raise ArgumentError(
                f"files, download and mirror cannot work with {_path_of(handler)} in DOWNLOAD_HANDLERS.",
                fix=f"Leave it out, or subclass {_OUR_HANDLER}.",
            )


def _override(settings: BaseSettings, name: str, value: Any) -> None:
    settings.set(name, value, (settings.getpriority(name) or 0) + 1)


def _apply_disabled_middlewares(settings: BaseSettings) -> None:
    components = settings.getdict("DOWNLOADER_MIDDLEWARES") | settings.getdict("SPIDER_MIDDLEWARES")
    switched_off = {_path_of(component) for component, order in components.items() if order is None}
    if _OFFSITE in switched_off:
        raise ArgumentError(
            "OffsiteMiddleware cannot be switched off, because the crawler keeps the scope itself.",
            fix=f"Use {Fix('scope', 'any')}, or the meta key allow_offsite.",
        )
    for path in switched_off & _SWITCHES.keys():
        enabled = [each for each, order in components.items() if order is not None]
        users = [load_object(each) for each in enabled if not _path_of(each).startswith("sitecrawler.")]
        # If the user has replaced it with a subclass, that subclass needs the setting unchanged.
        if not any(isinstance(each, type) and issubclass(each, load_object(path)) for each in users):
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
