"""A run's proxies: reading them from an argument, a file or the system, rotating them, and tunnelling through one."""

import os
import re
import socket
import time
from functools import lru_cache
from urllib.parse import quote, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from sitecrawler.config.userfiles import Row, column_of, read_rows
from sitecrawler.errors import ArgumentError
from sitecrawler.urls.parts import hostname_of, readable, resolve

_REST_SECONDS = 60  # for which a failing proxy is left out

# GNOME writes `socks://` for a SOCKS5 proxy.
_SCHEMES = {"http": "http", "https": "https", "socks": "socks5", "socks5": "socks5", "socks5h": "socks5h"}
_HOST_PORT_USER_PASSWORD = re.compile(r"(\w+://)?([\w.-]+:\d+):([^:]+):(.+)")
_PROXY = re.compile(r"\w+://|(?:\S+@)?(?:[\w-]+(?:\.[\w-]+)+|localhost|\[[\w:]+\]):\d+(?:[:/]|$)")
_COLUMNS = {
    "host": r"(?:proxy[ _]?)?(?:host(?:name)?|ip(?:[ _]?address)?|server|address)|prox(?:y|ies)|urls?|代理|地址",
    "port": r"(?:proxy[ _]?)?port|端口",
    "user": r"user(?:[ _]?name)?|login|用户名|账号",
    "password": r"pass(?:word)?|密码",
    "scheme": r"protocols?|scheme|type|协议|类型",
}
_HEADING = re.compile(_COLUMNS["host"], re.I)
_PROXY_OR_HOST = re.compile(_PROXY.pattern + r"|[\w-]+(?:\.[\w-]+)+$")

_bypasses_proxy = lru_cache(maxsize=2000)(proxy_bypass)

# RFC 1928, section 6: the replies which say that the proxy works, but could not reach the host.
_HOST_FAILURES = {
    1: "refused or unreachable",
    3: "unreachable",
    4: "unreachable",
    5: "connection refused",
    6: "unreachable",
}


class Proxies:
    """Rotates the proxies that the user gave. Without any, the system's apply."""

    def __init__(self, given: str, *, use_system: bool = True) -> None:
        self.given = read_proxies(given) if given else []
        self.system = getproxies() if use_system and not given else {}
        self._resting: dict[str, float] = {}
        self._turn = 0

    def __bool__(self) -> bool:
        return bool(self.given or self.system)

    def for_url(self, url: str) -> str | None:
        """Return the next proxy that is not resting, or else the one that has rested longest."""
        if not self.given:
            return None if not self.system or self.is_bypassed(url) else self.for_scheme(url.partition(":")[0])
        self._turn += 1
        awake = self._awake()
        return awake[self._turn % len(awake)] if awake else min(self._resting, key=self._resting.__getitem__)

    def for_scheme(self, scheme: str) -> str | None:
        """Return the system's proxy for a scheme. One that cannot be used is an error, never a direct request."""
        for kind in (scheme, "all", "socks"):
            if value := self.system.get(kind):
                # macOS reports its SOCKS proxy with the scheme http.
                return parse_proxy(value.replace("http:", "socks5:") if kind == "socks" else value, f"{kind}_proxy")
        return None

    def is_bypassed(self, url: str) -> bool:
        """Whether the system says that this host is to be reached directly."""
        return bool(self.system) and bool(_bypasses_proxy(url.split("/", 3)[2]))

    def rest(self, proxy: str) -> bool:
        """Leave a failing proxy out of the rotation for a while. Return whether another is there to try."""
        if proxy in self.given:
            self._resting[proxy] = time.monotonic() + _REST_SECONDS
        return bool(self._awake())

    def _awake(self) -> list[str]:
        now = time.monotonic()
        return [proxy for proxy in self.given if self._resting.get(proxy, 0) <= now]


def read_proxies(value: str) -> list[str]:
    """Return the URLs of the proxies that the `proxy` argument stands for: one proxy, or a file of them."""
    if not os.path.isfile(os.path.expanduser(value)) and re.search(r"://|:\d+(?:$|[:/])", value):
        return [parse_proxy(value, "proxy")]
    rows = read_rows("proxy", value, _HEADING, _PROXY_OR_HOST)
    entries = _join_columns(rows) or column_of(rows, _HEADING, _PROXY)
    proxies = [parse_proxy(entry, f"proxy: {value}, line {line}") for line, entry in entries]
    if not proxies:
        raise ArgumentError(f"proxy: {value} has no proxies.", fix="Write one a line, such as http://host:8080.")
    return list(dict.fromkeys(proxies))


def _join_columns(rows: list[Row]) -> list[tuple[int, str]]:
    """Return the proxies of a table that gives their parts in separate columns, or nothing if it is not one."""
    names: list[str] = []
    entries = []
    for row in rows:
        headings = [
            next((name for name in _COLUMNS if re.fullmatch(_COLUMNS[name], cell, re.I)), "") for cell in row.cells
        ]
        if "host" in headings and ("port" in headings or "user" in headings):
            names = headings
            continue
        if not names and len(row.cells) > 1 and row.cells[1].isdecimal() and not _PROXY.match(row.cells[0]):
            names = ["host", "port", "user", "password"] if len(row.cells) == 4 else ["host", "port"]
        parts = {name: cell for name, cell in zip(names, row.cells, strict=False) if cell}
        if "host" in parts:
            scheme, _, host = parts["host"].rpartition("://")
            login = _escape(parts["user"], parts.get("password", "")) if "user" in parts else ""
            port = f":{parts['port'].removesuffix('.0')}" if "port" in parts else ""
            entries.append((row.line, f"{scheme or parts.get('scheme', 'http')}://{login}{host}{port}"))
    return entries


@lru_cache(maxsize=8)
def parse_proxy(typed: str, place: str) -> str:
    """Return a proxy as a URL with its log-in escaped. `place` says where it was written, for an error."""
    entry = typed.strip().strip("'\"")
    listed = _HOST_PORT_USER_PASSWORD.fullmatch(entry)
    if listed and not re.search(r"@[\w.-]+:\d+/?$", entry):
        entry = f"{listed[1] or ''}{_escape(listed[3], listed[4])}{listed[2]}"
    parts = re.fullmatch(r"(?:(\w+)://)?(?:(.*)@)?(.*)", entry, re.S)
    assert parts is not None
    scheme, login, address = _SCHEMES.get((parts[1] or "http").lower()), parts[2], parts[3].removesuffix("/")
    if scheme is None:
        raise ArgumentError(
            f"{place}: a {parts[1]} proxy cannot be used.", fix="Give an http, https, socks5 or socks5h proxy."
        )
    url = resolve(f"http://{address}")
    if url is None or re.search(r"[/?#\s]", address) or not re.search(r"[.:]", address) or re.search("[,;]", url):
        raise ArgumentError(
            f"{place}: this is not a proxy URL.",
            fix="Write http://host:port or http://user:password@host:port, one proxy a line.",
        )
    host = f"[{hostname_of(url)}]" if address.startswith("[") else hostname_of(url)
    port = found[0] if (found := re.search(r":\d+$", address)) else ""
    return f"{scheme}://{_login_of(login, scheme, place) if login else ''}{host}{port}"


def _login_of(typed: str, scheme: str, place: str) -> str:
    # A % that starts no escape shows that the log-in was typed as it is.
    is_escaped = not re.search(r"%(?![0-9a-fA-F]{2})", typed)
    user, _, password = (readable(part) if is_escaped else part for part in typed.partition(":"))
    if scheme.startswith("socks") and not (user + password).isascii():
        raise ArgumentError(f"{place}: a SOCKS proxy's user name and password must be ASCII.")
    return _escape(user, password)


def _escape(user: str, password: str) -> str:
    return f"{quote(user, safe='')}:{quote(password, safe='')}@"


class ProxyFailedError(OSError):
    """The proxy itself could not be reached, or refused us."""


def is_socks(proxy: str) -> bool:
    return proxy.startswith(("socks5://", "socks5h://"))


async def connect_through(proxy: str, host: str, port: int) -> socket.socket:
    """Return a socket to the host, through a SOCKS5 proxy or an HTTP proxy's tunnel, or raise `OSError`.

    The proxy looks up the host's name under both `socks5` and `socks5h`, as it does for Chromium.
    """
    from python_socks import ProxyConnectionError, ProxyError, ProxyType
    from python_socks.async_.asyncio import Proxy

    parts = urlsplit(proxy)
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if parts.scheme == "https":
        raise ProxyFailedError(0, "an https proxy carries only web requests")
    kind, usual_port = (ProxyType.SOCKS5, 1080) if is_socks(proxy) else (ProxyType.HTTP, 80)
    client = Proxy(kind, parts.hostname or "", parts.port or usual_port, user, password, rdns=True)
    try:
        return await client.connect(host, port)
    except ProxyConnectionError:
        raise ProxyFailedError(0, "refused or unreachable") from None
    except ProxyError as error:
        if error.error_code in _HOST_FAILURES:
            raise OSError(0, f"{_HOST_FAILURES[error.error_code]}, says the proxy") from None
        raise ProxyFailedError(0, str(error)) from None
