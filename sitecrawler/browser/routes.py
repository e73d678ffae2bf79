"""Turning a page's route into the proxy option of a browser context."""

import asyncio
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

from sitecrawler.browser.relay import PasswordRelay, Relay
from sitecrawler.browser.values import RenderError, Route
from sitecrawler.net.socks import is_socks


class Routes:
    """It owns the relays. A browser on another machine (`is_remote`) cannot reach them."""

    def __init__(self, *, is_remote: bool = False) -> None:
        self._is_remote = is_remote
        self._relays: dict[tuple[str | None, bool], tuple[Relay, dict[str, str]]] = {}
        self._starting = asyncio.Lock()
        # Chromium would find the system's proxy by itself, even when the crawl is told to ignore it.
        self._has_system_proxy = bool(getproxies().keys() - {"no"})

    async def options(self, route: Route) -> dict[str, Any]:
        """Return the options of `Browser.new_context` that make its pages take this route."""
        proxy, needs_relay = route.proxy, route.is_public or self._has_system_proxy
        if not self._is_remote and (is_socks(proxy) if proxy else needs_relay):
            option = await self._relay(proxy, route.is_public)
        elif proxy:
            parts = urlsplit(proxy)
            option = {"server": f"{parts.scheme.removesuffix('h')}://{parts.netloc.rpartition('@')[2]}"}
            if parts.username and is_socks(proxy):
                raise RenderError("a remote browser cannot use a SOCKS proxy that has a password")
            if parts.username:
                option |= {"username": unquote(parts.username), "password": unquote(parts.password or "")}
        else:
            return {}
        return {"proxy": option | ({"bypass": route.bypass} if route.bypass else {})}

    async def _relay(self, proxy: str | None, is_public: bool) -> dict[str, str]:
        async with self._starting:
            if (proxy, is_public) not in self._relays:
                relay = (PasswordRelay if proxy and "@" in proxy else Relay)(proxy, public_only=is_public)
                self._relays[proxy, is_public] = relay, await relay.start()
        return self._relays[proxy, is_public][1]

    def close(self) -> None:
        for relay, _ in self._relays.values():
            relay.close()
