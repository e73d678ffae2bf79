"""A run's proxies, log-ins and cookies. They live in memory only."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from http.cookiejar import Cookie
from typing import TYPE_CHECKING, Any, cast

from scrapy import Request
from scrapy.settings import BaseSettings, Settings

from sitecrawler.config.seeds import Seed
from sitecrawler.errors import ArgumentError
from sitecrawler.net.cookies import BoundedJar, pairs_of
from sitecrawler.net.credentials import is_secret_header
from sitecrawler.net.proxies import Proxies
from sitecrawler.net.redaction import Redactor, stored_tokens
from sitecrawler.net.trails import Trails
from sitecrawler.urls.parts import hostname_of, is_under, site_of

if TYPE_CHECKING:
    from scrapy.downloadermiddlewares.cookies import CookiesMiddleware

# A resumed job that needed a kind of access on the right also accepts the kind on the left.
_REPLACES = {"proxy": ["system proxy"], "cookies": ["form", "header"], "form": ["cookies", "header"]}
_NEEDED_SETTINGS = {"proxy": "HTTPPROXY_ENABLED", "cookies": "COOKIES_ENABLED", "login": "COOKIES_ENABLED"}


class Access:
    """Gives each URL its proxy, log-in headers and cookies, from the arguments, the seeds and the settings."""

    def __init__(
        self, arguments: Mapping[str, str], seeds: Sequence[Seed], settings: BaseSettings | None = None
    ) -> None:
        settings = Settings() if settings is None else settings
        for argument, setting in _NEEDED_SETTINGS.items():
            if arguments.get(argument) and not settings.getbool(setting):
                raise ArgumentError(f"{argument} cannot work while {setting} is off.", fix="Leave out one of the two.")
        self.proxies = Proxies(arguments.get("proxy", ""), use_system=settings.getbool("HTTPPROXY_ENABLED"))
        self.uses_cookies = settings.getbool("COOKIES_ENABLED")
        self.logins: dict[str, tuple[str, str]] = {}  # for HTTP Basic authentication, by site
        # The headers in DEFAULT_REQUEST_HEADERS that log in. Only the seeds' sites get them.
        self.secret_headers = {
            name.title(): str(value)
            for name, value in settings.getdict("DEFAULT_REQUEST_HEADERS").items()
            if value and is_secret_header(name) and name.lower() != "proxy-authorization"
        }
        # What a logged-in app keeps in the browser, by the URL of each origin's root.
        self.local_storage: dict[str, dict[str, str]] = {}
        self.session_storage: dict[str, dict[str, str]] = {}
        self.seed_url = seeds[0].url if seeds else None
        self.trails = Trails()
        self.redactor = Redactor([seed.url for seed in seeds])
        self._cookies: CookiesMiddleware | None = None
        self._sites: set[str] = set()
        self._secure_hosts: set[str] = set()
        self._arguments = {name: bool(arguments[name]) for name in _NEEDED_SETTINGS if name in arguments}
        self._logs_in_by_header = bool(self.secret_headers or settings["HTTPAUTH_USER"])
        self.logged_in = bool(arguments.get("cookies") or arguments.get("login") or self._logs_in_by_header)
        for seed in seeds:
            self.add_site(seed.url)
            if seed.login:
                self.logins[site_of(seed.url)], self.logged_in = seed.login, True
        if name := arguments.get("cookies"):
            from sitecrawler.net.cookiefiles import read_session

            is_wide = arguments.get("scope") in ("domain", "any")
            saved = read_session(name, [seed.url for seed in seeds], subdomains=is_wide)
            self.local_storage, self.session_storage = saved.local_storage, saved.session_storage
            for cookie in saved.cookies:
                self.jar.set_cookie(cookie)
        self._uses_system_proxy = bool(self.proxies.system) and any(self.proxy_for(seed.url) for seed in seeds[:100])

    def add_site(self, url: str) -> None:
        """Count this URL's site as one that the user named, so that it gets the secret headers."""
        self._sites.add(site_of(url))
        if url.startswith("https:"):
            self._secure_hosts.add(hostname_of(url).removeprefix("www."))

    def kinds(self) -> list[str]:
        """Return the kinds of access that this run has, which a later run of the job must be given too."""
        given = {
            "proxy": self.proxies.given,
            "system proxy": self._uses_system_proxy,
            "cookies": self._arguments.get("cookies"),
            "form": self._arguments.get("login"),
            "login": self.logins,
            "header": self._logs_in_by_header,
        }
        return [kind for kind, value in given.items() if value]

    def lacks(self, needed: list[str]) -> list[str]:
        """Return the needed kinds of access that this run was not given. An empty argument waives its kind."""
        given = ["form" if name == "login" else name for name in self._arguments]
        settled = {*self.kinds(), *given, *(other for kind in given for other in _REPLACES[kind])}
        return [kind for kind in needed if kind not in settled]

    def is_downgrade(self, url: str) -> bool:
        """Whether credentials given for https would travel to `url` in the clear."""
        return self.logged_in and url.startswith("http:") and is_under(url, self._secure_hosts)

    def headers_for(self, url: str) -> Mapping[str, str]:
        """Return the headers that log in a request for this URL, besides the jar's cookies."""
        if not (self.secret_headers or self.logins) or self.is_downgrade(url):
            return {}
        headers = self.secret_headers if site_of(url) in self._sites else {}
        if login := self.logins.get(site_of(url)):
            return {"Authorization": "Basic " + b64encode(":".join(login).encode()).decode(), **headers}
        return headers

    def note_session(self, url: str) -> None:
        """Give the redactor this URL's cookies, log-in headers and stored tokens, at the start or after a log-in."""
        self.redactor.is_logged_in = True
        headers = dict(self.headers_for(url))
        cookies = pairs_of(headers.pop("Cookie", ""))
        if self._cookies:
            self.jar.add_cookie_header(request := Request(url))
            cookies |= pairs_of((request.headers.get("Cookie") or b"").decode("latin-1"))
        self.redactor.note_cookies(url, cookies.items(), from_log_in=True)
        for name, value in headers.items():
            self.redactor.note_header(url, name, value)
        for root, items in (*self.local_storage.items(), *self.session_storage.items()):
            for name, token in stored_tokens(root, items):
                self.redactor.note_stored_token(name, token)

    def is_proxied(self, url: str) -> bool:
        """Unlike `proxy_for`, this does not move on to the next proxy."""
        return bool(self.proxies.given or self.proxy_for(url))

    def proxy_for(self, url: str) -> str | None:
        return self.proxies.for_url(url)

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
        return self.jar_named(None)

    def jar_named(self, key: Any) -> BoundedJar:
        """Return the jar for a value of the `cookiejar` meta key."""
        return cast("BoundedJar", self.cookies.jars[key])

    def all_cookies(self, jar: Any = None) -> list[Cookie]:
        return [cookie for cookie in self.jar_named(jar) if not cookie.is_expired()] if self._cookies else []
