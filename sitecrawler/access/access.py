"""A run's proxies, log-ins and cookies. They live in memory only."""

import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import lru_cache
from http.cookiejar import Cookie
from typing import TYPE_CHECKING, cast
from urllib.request import getproxies, proxy_bypass

from sitecrawler.access.cookies import BoundedJar
from sitecrawler.access.userfiles import read_cookies, read_proxies
from sitecrawler.policy.seeds import Seed
from sitecrawler.policy.urls import hostname_of, is_under, site_of

if TYPE_CHECKING:
    from scrapy.downloadermiddlewares.cookies import CookiesMiddleware

PROXY_REST = 60

_bypasses_proxy = lru_cache(maxsize=2000)(proxy_bypass)


class Access:
    def __init__(self, arguments: Mapping[str, str], seeds: Sequence[Seed]) -> None:
        self.proxies = read_proxies(arguments["proxy"]) if arguments.get("proxy") else []
        self.system_proxies = getproxies()
        self._resting: dict[str, float] = {}
        self._turn = 0
        self.logins: dict[str, tuple[str, str]] = {}
        self._secure_hosts: set[str] = set()
        for seed in seeds:
            if seed.login:
                self.logins[site_of(seed.url)] = seed.login
            if seed.url.startswith("https:"):
                self._secure_hosts.add(hostname_of(seed.url).removeprefix("www."))
        self._cookies: CookiesMiddleware | None = None
        self._has_cookie_file = bool(arguments.get("cookies"))
        if self._has_cookie_file:
            for cookie in read_cookies(arguments["cookies"]):
                self.jar.set_cookie(cookie)
        self._uses_system_proxy = not self.proxies and any(self.proxy_for(seed.url) for seed in seeds[:100])
        self._given = {kind for kind in ("proxy", "cookies") if kind in arguments}
        self.logged_in = self._has_cookie_file or bool(self.logins)

    def kinds(self) -> list[str]:
        """What a later run of the job must be given too."""
        given = {
            "proxy": self.proxies,
            "system proxy": self._uses_system_proxy,
            "cookies": self._has_cookie_file,
            "login": self.logins,
        }
        return [kind for kind, value in given.items() if value]

    def lacks(self, needed: list[str]) -> list[str]:
        """An argument that is given as empty says that the user means to go on without."""
        settled = {*self.kinds(), *self._given, *(["system proxy"] if "proxy" in self._given else [])}
        return [kind for kind in needed if kind not in settled]

    def is_downgrade(self, url: str) -> bool:
        """Whether credentials given for https would travel to `url` in the clear."""
        return self.logged_in and url.startswith("http:") and is_under(url, self._secure_hosts)

    def authorization(self, url: str) -> str | None:
        login = self.logins.get(site_of(url)) if self.logins else None
        if login is None or self.is_downgrade(url):
            return None
        return "Basic " + b64encode(":".join(login).encode()).decode()

    def is_proxied(self, url: str) -> bool:
        return bool(self.proxies or self.proxy_for(url))

    def proxy_for(self, url: str) -> str | None:
        """The next proxy that is not resting, or else the one that has rested longest."""
        if not self.proxies:
            proxy = self.system_proxies.get(url.partition(":")[0])
            return None if not proxy or _bypasses_proxy(url.split("/", 3)[2]) else proxy
        self._turn += 1
        awake = self._awake()
        return awake[self._turn % len(awake)] if awake else min(self._resting, key=self._resting.__getitem__)

    def rest(self, proxy: str) -> bool:
        """Take a failing proxy out of turn for a while. Returns whether another is there to try."""
        if proxy in self.proxies:
            self._resting[proxy] = time.monotonic() + PROXY_REST
        return bool(self._awake())

    def _awake(self) -> list[str]:
        now = time.monotonic()
        return [proxy for proxy in self.proxies if self._resting.get(proxy, 0) <= now]

    @property
    def has_cookies(self) -> bool:
        return self._cookies is not None

    @property
    def cookies(self) -> "CookiesMiddleware":
        """Scrapy's cookie handling, loaded with the first cookie."""
        if self._cookies is None:
            from scrapy.downloadermiddlewares.cookies import CookiesMiddleware

            self._cookies = CookiesMiddleware()
            self._cookies.jars.default_factory = BoundedJar
        return self._cookies

    @property
    def jar(self) -> BoundedJar:
        return cast("BoundedJar", self.cookies.jars[None])

    def all_cookies(self) -> list[Cookie]:
        return [cookie for cookie in self.jar if not cookie.is_expired()] if self._cookies else []
