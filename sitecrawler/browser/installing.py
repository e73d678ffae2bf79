"""Offering to download Playwright's browser."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import Future

from sitecrawler.terminal import Terminal

_INSTALL = ("-m", "playwright", "install", "chromium", "--only-shell")

FIX = f"Install Chrome, Edge or Chromium, or run: {subprocess.list2cmdline([sys.executable, *_INSTALL])}"


async def offer_to_install(terminal: Terminal) -> bool:
    """Ask on a terminal, while the crawl goes on. Returns whether a browser was installed."""
    if not (terminal.interactive and sys.stdin and sys.stdin.isatty()):
        return False
    installed: Future[bool] = Future()

    def ask() -> None:
        terminal.say("Some pages need a browser, and none was found. Download Chromium (about 120 MB) now? [y/N]")
        agreed = sys.stdin.readline().strip().lower() in ("y", "yes")
        done = agreed and subprocess.run([sys.executable, *_INSTALL], stdout=sys.stderr, check=False).returncode == 0
        if installed.set_running_or_notify_cancel():
            installed.set_result(done)

    with terminal.paused():
        # A daemon, so that Ctrl-C need not wait for an answer.
        threading.Thread(target=ask, daemon=True).start()
        return await asyncio.wrap_future(installed)
