"""A logged-in browser's cookies and storage, in the form of Playwright's storage state."""

from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, Error

_READ_STORAGE = """() => {
  const items = (storage) => Object.keys(storage).map((name) => ({ name, value: storage.getItem(name) }));
  return { origin, localStorage: items(localStorage), sessionStorage: items(sessionStorage) };
}"""


class BrowserState:
    """Read from the open pages, since Playwright's `storage_state` opens tabs and leaves out sessionStorage."""

    def __init__(self) -> None:
        self._cookies: list[Any] = []
        self._origins: dict[str, dict[str, Any]] = {}

    async def update(self, context: BrowserContext) -> None:
        """Take in what the context holds now. What a page held before it was closed is kept."""
        with suppress(Error):
            self._cookies = await context.cookies()
        for page in context.pages:
            with suppress(Error):
                if page.url.startswith("http"):
                    storage = await page.evaluate(_READ_STORAGE)
                    self._origins[storage["origin"]] = storage

    def as_json(self) -> dict[str, Any]:
        origins = [each for each in self._origins.values() if each["localStorage"] or each["sessionStorage"]]
        return {"cookies": self._cookies, "origins": origins}
