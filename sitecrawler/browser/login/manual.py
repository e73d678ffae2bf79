"""Letting the user log in by hand in a visible browser, and saving the session for `cookies`."""

import asyncio
import json
import os
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, Error, async_playwright

from sitecrawler.browser.documents import NetworkRoute, NoBrowserError
from sitecrawler.browser.finding import launch
from sitecrawler.browser.login.state import BrowserState
from sitecrawler.browser.relay import Relays
from sitecrawler.errors import UserError, cannot_write
from sitecrawler.terminal import Terminal

_LOOK_EVERY = 0.25  # seconds; a window that is closed takes its storage with it


async def log_in_by_hand(
    url: str, route: NetworkRoute, launch_options: dict[str, Any], terminal: Terminal
) -> dict[str, Any]:
    """Show the page until the user presses Enter or closes the window. Return the browser's storage state."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise UserError(
            "There is no screen here to show a browser on.",
            fix="Run this command on a computer that has one, and copy the file that it saves.",
        )
    relays = Relays()
    async with async_playwright() as playwright:
        try:
            browser = await launch(playwright.chromium, launch_options | {"headless": False})
        except NoBrowserError as error:
            raise UserError(
                f"No browser could be opened ({error}).",
                fix="Install Chrome, Edge or Chromium, or run: playwright install chromium",
            ) from None
        try:
            return await _watch(browser, url, await relays.options(route), terminal)
        finally:
            relays.close()
            with suppress(Exception):  # Ctrl-C may have ended the driver too
                await asyncio.wait_for(browser.close(), 5)


async def _watch(browser: Browser, url: str, options: dict[str, Any], terminal: Terminal) -> dict[str, Any]:
    context, state = await browser.new_context(no_viewport=True, **options), BrowserState()
    page = await context.new_page()
    try:
        await page.goto(url, wait_until="domcontentloaded", timeout=0)
    except Error as error:
        if not page.is_closed():
            raise UserError(f"Cannot open {url}: {error.message.splitlines()[0].removeprefix('Page.goto: ')}") from None
    # Back would lead to an empty page, which also keeps a log-in page from closing its own window.
    with suppress(Error):
        await (await context.new_cdp_session(page)).send("Page.resetNavigationHistory")
    terminal.say("Use the browser's window to log in. Then press Enter here, or close the window.")
    entered, is_done = threading.Event(), False
    # A daemon that reads without Python's buffer, so that the command can end while it waits.
    threading.Thread(target=_await_enter, args=(entered,), daemon=True).start()
    while not is_done:
        await asyncio.sleep(_LOOK_EVERY)
        is_done = entered.is_set() or not context.pages or not browser.is_connected()
        with suppress(TimeoutError):  # a page that is loading or shows a dialog does not answer
            await asyncio.wait_for(state.update(context), 5)
    return state.as_json()


def _await_enter(entered: threading.Event) -> None:
    with suppress(OSError):
        if os.read(0, 1024):
            entered.set()


def save_privately(state: dict[str, Any], path: Path) -> None:
    """Write the file so that only its owner can ever read it, even if an older one was open to others."""
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with open(descriptor, "w", encoding="utf-8") as file:
                json.dump(state, file, indent=2)
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from None
