"""The script that runs in each page before the page's own, and calling its functions."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from importlib.resources import files
from typing import Any

from playwright.async_api import CDPSession, Error

from sitecrawler.browser.documents import Document
from sitecrawler.browser.traffic import Traffic
from sitecrawler.extract import consent, pagers, traits
from sitecrawler.urls.lists import PAGING

_FILL_SESSION_STORAGE = """
for (const [name, value] of Object.entries((%s)[location.origin + "/"] || {})) sessionStorage[name] ??= value;
"""
_GIVEN = {
    "mounts": traits.MOUNT_POINTS,
    "placeholderLength": traits.PLACEHOLDER_LENGTH,
    "gate": f"{traits.CAPTCHA_WIDGET}, input[type=password]",
}
_WORDS = {
    **pagers.WORDS,
    **consent.WORDS,
    "placeholder": traits.PLACEHOLDER,
    "waiting": f"^(?:{traits.WAITING})$".replace(r"\W", r"[^\w\u3040-\u9fff]"),  # there, \W matches Chinese
    "paging": PAGING.pattern,
}


def _source(name: str) -> str:
    return files(__package__).joinpath(f"{name}.js").read_text("utf-8")


_SCRIPT = f"""(() => {{
const GIVEN = {json.dumps(_GIVEN)}, WORDS = {json.dumps(_WORDS)};
for (const name in WORDS) WORDS[name] = new RegExp(WORDS[name], "i");
{"".join(map(_source, ("page", "waiting", "controls", "rows", "pagers", "fields", "scrolling", "states")))}
}})();"""
_READ_ONLY = _source("readonly")


def script_for(document: Document) -> str:
    script = _SCRIPT + (_READ_ONLY if document.read_only else "")
    if document.session_storage:
        script += _FILL_SESSION_STORAGE % json.dumps(document.session_storage)
    return script


class PageScript:
    """Calls the script in whichever document a tab shows."""

    def __init__(self, session: CDPSession, traffic: Traffic) -> None:
        self._session, self._traffic = session, traffic

    async def call(self, function: str, argument: object = None) -> Any:
        """Not `page.evaluate`, which breaks on a page that has its own `Map`, `Set` or `eval`."""
        expression = f"__sitecrawler.{function}({json.dumps(argument)})"
        reply = await self._session.send(
            "Runtime.evaluate", {"expression": expression, "awaitPromise": True, "returnByValue": True}
        )
        if "exceptionDetails" in reply:
            raise Error(reply["exceptionDetails"]["text"])
        return reply["result"].get("value")

    async def call_when_quiet(self, function: str, argument: object, patience: float) -> tuple[Any, bool]:
        """Call once no request is under way, and the DOM is quiet or `patience` seconds have passed.

        Returns the result and whether it is final. It is not if a request or a navigation has begun meanwhile.
        Chromium holds calls back during a navigation, so the next one is answered when that has ended.
        """
        traffic = self._traffic
        await traffic.wait_until_idle()
        events = traffic.events
        answer = await self.call("whenQuiet", {"name": function, "argument": argument, "patience": patience * 1000})
        if answer["is_loading"]:
            traffic.await_style_sheets()
        # Where a site or a proxy has a password, Playwright tells of a request only once it has been let go.
        if answer["requests"] > traffic.open_data_requests:
            await asyncio.sleep(0.02)
            return answer["value"], False
        return answer["value"], traffic.events == events and not answer["is_leaving"]


async def moments(seconds: float) -> AsyncIterator[None]:
    """Yield ten times a second. The last time is after `seconds` have passed, however long the caller takes."""
    now = start = time.monotonic()
    while now < start + seconds:
        await asyncio.sleep(0.1)
        now = time.monotonic()
        yield
