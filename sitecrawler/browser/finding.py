"""Finding a browser that starts."""

import os
import shutil
from collections.abc import Iterator
from typing import Any

from playwright.async_api import Browser, Error
from scrapy_playwright.provider import PlaywrightBrowserProvider

from sitecrawler.browser.values import NoBrowserError

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")  # a third faster than the full browser
_FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_MAC_CHROMIUM = "/Applications/Chromium.app/Contents/MacOS/Chromium"
_SWITCHES = [
    "--blink-settings=imagesEnabled=false",
    "--block-new-web-contents",
    "--disable-gpu",
    "--dns-prefetch-disable",
]


def candidates() -> Iterator[dict[str, str]]:
    """Launch options, best first. The first is Playwright's own browser."""
    yield {}
    for name in (*_SHELLS, *_FULL_BROWSERS, _MAC_CHROMIUM):
        if path := shutil.which(name):
            yield {"executable_path": path}
    yield from ({"channel": "chrome"}, {"channel": "msedge"})


class FindingBrowserProvider(PlaywrightBrowserProvider):  # type: ignore[misc]
    async def launch_browser(self) -> Browser:
        config = self.config
        if config.cdp_url or config.connect_url:
            remote: Browser = await super().launch_browser()
            return remote
        given: dict[str, Any] = config.launch_options
        # The crawl decides when the browser ends, not a signal to the process group.
        options = {"handle_sigint": False, "handle_sigterm": False, "handle_sighup": False, **given}
        options["args"] = [*_SWITCHES, *given.get("args", ())]
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        failure = "none is installed"
        for candidate in [{}] if {"executable_path", "channel"} & given.keys() else candidates():
            for sandbox in (False,) if is_root else (True, False):
                try:
                    browser: Browser = await self.browser_type.launch(
                        **{"chromium_sandbox": sandbox, **options, **candidate}
                    )
                    return browser
                except Error as error:
                    if "doesn't exist" in error.message or "is not found" in error.message:
                        break
                    failure = error.message.splitlines()[0]
        raise NoBrowserError(failure)
