"""Finding a browser that starts, and composing its command line."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from playwright.async_api import Browser, BrowserContext, BrowserType, Error
from scrapy_playwright.provider import PlaywrightBrowserProvider

from sitecrawler.browser.documents import NoBrowserError

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")  # a third faster than the full browser
_FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_MAC_CHROMIUM = "/Applications/Chromium.app/Contents/MacOS/Chromium"

CRAWL_SWITCHES = [
    "--blink-settings=imagesEnabled=false",
    "--block-new-web-contents",
    "--disable-gpu",
    "--dns-prefetch-disable",
    # By default each page gets a new frame and compositor, which costs a fifth of a rendering.
    "--enable-features=RenderDocument:level/crashed-frame",
    # WebRTC would pass by the proxy. The headless shell and the full browser spell this differently.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
]

_LIST = re.compile(r"--(?:enable-|disable-)?((?:blink-)?features|blink-settings)=(.*)")


def _candidates(*, headless: bool) -> Iterator[dict[str, str]]:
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
    for candidate in [{}] if is_chosen else _candidates(headless=given.get("headless", True)):
        for sandbox in (False,) if is_root else (True, False):
            try:
                return await browser_type.launch(**{"chromium_sandbox": sandbox, **options, **candidate})
            except Error as error:
                if "doesn't exist" in error.message or "is not found" in error.message:
                    break
                failure = error.message.splitlines()[0]
    raise NoBrowserError(failure)


class FindingBrowserProvider(PlaywrightBrowserProvider):  # type: ignore[misc]
    """The PLAYWRIGHT_BROWSER_PROVIDER that uses an installed Chrome, Edge or Chromium if Playwright has none."""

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


async def merged_switches(browser_type: BrowserType, options: dict[str, Any]) -> list[str]:
    """Return the `args` of these launch options, with Playwright's own items added to each list among them.

    Of two switches with one name Chromium obeys only the last, so the lists have to be joined.
    """
    given = list(options.get("args") or ())
    if not any(map(_LIST.match, given)):
        return given
    return _join_lists([*filter(_LIST.match, await _playwright_switches(browser_type, options)), *given])


def _join_lists(switches: Iterable[str]) -> list[str]:
    """Return the switches with each list once. The last mention of a feature or a setting wins."""
    plain, items = [], {}
    lists: dict[str, list[str]] = {}
    for switch in switches:
        if listed := _LIST.match(switch):
            lists[name := switch.partition("=")[0]] = []
            for item in filter(None, listed[2].split(",")):
                items[listed[1], re.split("[=:<]", item)[0]] = name, item
        else:
            plain.append(switch)
    for name, item in items.values():
        lists[name].append(item)
    return [*plain, *(f"{name}={','.join(each)}" for name, each in lists.items())]


async def _playwright_switches(browser_type: BrowserType, options: dict[str, Any]) -> list[str]:
    """Return Playwright's own switches. They differ between releases, and it shows them only when a launch fails.

    So it is given Python to launch, which refuses the first switch at once. That takes about 10 ms.
    """
    deciding = {name: options[name] for name in ("headless", "ignore_default_args") if name in options}
    if deciding.get("ignore_default_args") is True:
        return []
    try:
        await browser_type.launch(executable_path=sys.executable, timeout=5000, **deciding)
    except Error as error:
        if command := re.search("<launching> (.*)", error.message):
            return command[1].split()
    return []
