"""Chromium's command line. Of two switches with one name it obeys only the last, so lists are joined."""

import re
import sys
from collections.abc import Iterable
from typing import Any

from playwright.async_api import BrowserType, Error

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


async def merged_switches(browser_type: BrowserType, options: dict[str, Any]) -> list[str]:
    """Return the `args` of these launch options, with Playwright's own items added to each list among them."""
    given = list(options.get("args") or ())
    if not any(map(_LIST.match, given)):
        return given
    return join_lists([*filter(_LIST.match, await _playwright_switches(browser_type, options)), *given])


def join_lists(switches: Iterable[str]) -> list[str]:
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
    """They differ between its releases, and it shows them only when a launch fails.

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
