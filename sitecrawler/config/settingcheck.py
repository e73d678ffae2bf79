"""Refusing a mistyped setting with a message. Scrapy would ignore it, or fail later with a traceback."""

import math
from difflib import get_close_matches

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings

from sitecrawler import settings as defaults
from sitecrawler.config.arguments import ARGUMENTS
from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import Fix, setting_name

_WHOLE_NUMBERS = {
    **dict.fromkeys(("DEPTH_LIMIT", "CONCURRENT_REQUESTS", "RETRY_TIMES", "DOWNLOAD_MAXSIZE", "URLLENGTH_LIMIT"), 0),
    **dict.fromkeys(("CLOSESPIDER_PAGECOUNT", "CLOSESPIDER_ITEMCOUNT", "FEED_EXPORT_BATCH_ITEM_COUNT"), 0),
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
}
_SECONDS = {"DOWNLOAD_DELAY": 0, "DOWNLOAD_TIMEOUT": 0.001, "CLOSESPIDER_TIMEOUT": 0, "JOB_LEASE_SECONDS": 1}


def check_settings(settings: BaseSettings) -> None:
    known = [*filter(str.isupper, vars(default_settings) | vars(defaults)), *ARGUMENTS]
    for name in settings:
        # Any name may be a setting of the user's own, so only what is nearly a known name is refused.
        nearest = settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"] and get_close_matches(
            name if name in ARGUMENTS else name.upper(), known, 1, 0.9
        )
        if nearest and (name not in known or name in ARGUMENTS):
            fix = f"Give it with {Fix(name, '...')}" if name in ARGUMENTS else f"Did you mean {nearest[0]}?"
            raise ArgumentError(f"There is no setting named {name}.", fix=fix)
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
