"""Finding a browser that starts."""

import os
import shutil
from collections.abc import Iterator
from typing import Any

from playwright.async_api import Browser, BrowserContext, BrowserType, Error
from scrapy_playwright.provider import PlaywrightBrowserProvider

from sitecrawler.browser.switches import CRAWL_SWITCHES, merged_switches
from sitecrawler.browser.values import NoBrowserError

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")  # a third faster than the full browser
_FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_MAC_CHROMIUM = "/Applications/Chromium.app/Contents/MacOS/Chromium"


def candidates(*, headless: bool = True) -> Iterator[dict[str, str]]:
    """Launch options, best first. The first is Playwright's own browser."""
    yield {}
    for name in (*(_SHELLS if headless else ()), *_FULL_BROWSERS, _MAC_CHROMIUM):
        if path := shutil.which(name):
            yield {"executable_path": path}
    yield from ({"channel": "chrome"}, {"channel": "msedge"})


async def launch(browser_type: BrowserType, given: dict[str, Any]) -> Browser:
    """Start the first browser that works with these launch options, or raise `NoBrowserError`."""
    # We decide when the browser ends, not a signal to the process group.
    options = {"handle_sigint": False, "handle_sigterm": False, "handle_sighup": False, **given}
    options["args"] = await merged_switches(browser_type, given)
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    is_chosen = bool({"executable_path", "channel"} & given.keys())
    failure = "none is installed"
    for candidate in [{}] if is_chosen else candidates(headless=given.get("headless", True)):
        for sandbox in (False,) if is_root else (True, False):
            try:
                return await browser_type.launch(**{"chromium_sandbox": sandbox, **options, **candidate})
            except Error as error:
                if "doesn't exist" in error.message or "is not found" in error.message:
                    break
                failure = error.message.splitlines()[0]
    raise NoBrowserError(failure)


class FindingBrowserProvider(PlaywrightBrowserProvider):  # type: ignore[misc]
    async def launch_browser(self) -> Browser:
        if self.config.cdp_url or self.config.connect_url:
            remote: Browser = await super().launch_browser()
            return remote
        return await launch(self.browser_type, _for_crawling(self.config.launch_options))

    async def launch_persistent_context(self, context_kwargs: dict[str, Any]) -> BrowserContext:
        args = await merged_switches(self.browser_type, _for_crawling(context_kwargs))
        context: BrowserContext = await super().launch_persistent_context(context_kwargs | {"args": args})
        return context


def _for_crawling(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"args": [*CRAWL_SWITCHES, *(options.get("args") or ())]}
