"""Finding a browser that starts."""

import os
import shutil
from collections.abc import Iterator
from typing import Any

from playwright.async_api import Browser, BrowserType, Error
from scrapy_playwright.provider import PlaywrightBrowserProvider

from sitecrawler.browser.spare import spare_driver
from sitecrawler.browser.values import NoBrowserError

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")  # a third faster than the full browser
_FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_MAC_CHROMIUM = "/Applications/Chromium.app/Contents/MacOS/Chromium"
_SWITCHES = [
    "--blink-settings=imagesEnabled=false",
    "--block-new-web-contents",
    "--disable-gpu",
    "--dns-prefetch-disable",
    # By default each page gets a new frame and compositor, which costs a fifth of a rendering. The first
    # feature is Playwright's, whose list this one replaces.
    "--enable-features=CDPScreenshotNewSurface,RenderDocument:level/crashed-frame",
    # WebRTC would pass by the proxy. The headless shell and the full browser spell this differently.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
]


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
    async def start(self) -> None:
        if playwright := await spare_driver.take():
            self.playwright, self.browser_type = playwright, getattr(playwright, self.config.browser_type_name)
        else:
            await super().start()

    async def launch_browser(self) -> Browser:
        if self.config.cdp_url or self.config.connect_url:
            remote: Browser = await super().launch_browser()
            return remote
        given = self.config.launch_options
        return await launch(self.browser_type, {**given, "args": [*_SWITCHES, *given.get("args", ())]})
