"""The proxy option of a browser context, and the relay: a proxy on 127.0.0.1 that does two things Chromium cannot.

The relay gives a SOCKS proxy its password. And it refuses a public page's connections to private addresses: it
connects to the very address that it checked, so DNS rebinding gains nothing.
"""

import asyncio
import re
import secrets
from base64 import b64encode
from contextlib import closing, suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

from sitecrawler.browser.documents import NetworkRoute, RenderError
from sitecrawler.net.names import addresses_of
from sitecrawler.net.proxies import connect_through, is_socks
from sitecrawler.urls.addresses import is_private

RELAY_USER = "sitecrawler-relay"
RELAY_PAGE = "http://relay.invalid/"  # the relay answers this itself, once it has been given its password

_SUCCEEDED, _FAILED = 0, 1  # RFC 1928, section 6
_NAME, _IPV4 = 3, 1  # section 5
_SECONDS_PER_ADDRESS = 5
_CHUNK = 1 << 18

_LOG_IN_FIRST = (
    b'HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="sitecrawler"\r\n'
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)
_FOR_THE_PROXY = re.compile(rb"\r\n(?:Proxy-[\w-]+|Connection):[^\r]*", re.I)
_CLOSE = b"\r\nConnection: close\r\n"

_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Relays:
    """Starts a relay for each route that needs one. A browser on another machine (`is_remote`) cannot reach them."""

    def __init__(self, *, is_remote: bool = False) -> None:
        self._is_remote = is_remote
        self._relays: dict[tuple[str | None, bool], tuple[Relay, dict[str, str]]] = {}
        self._starting = asyncio.Lock()
        # Chromium would find the system's proxy by itself, even when the crawl is told to ignore it.
        self._has_system_proxy = bool(getproxies().keys() - {"no"})

    async def options(self, route: NetworkRoute) -> dict[str, Any]:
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


class Relay:
    """A SOCKS5 server for the browser. `proxy` is the upstream SOCKS proxy, if any."""

    def __init__(self, proxy: str | None, *, public_only: bool) -> None:
        self._proxy = proxy
        self._public_only = public_only
        self._serving: set[asyncio.Task[None]] = set()
        self._server: asyncio.Server

    async def start(self) -> dict[str, str]:
        """Start listening, and return the browser's proxy option."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", limit=_CHUNK)
        return self._option(f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}")

    def _option(self, address: str) -> dict[str, str]:
        return {"server": f"socks5://{address}"}

    def close(self) -> None:
        self._server.close()
        for task in self._serving:
            task.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.ensure_future(self._serve(reader, writer))
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            host_reader, host_writer = await self._connect(*await _read_request(reader, writer))
            writer.write(_reply(_SUCCEEDED))
            await asyncio.gather(_copy(reader, host_writer), _copy(host_reader, writer))
        except (OSError, EOFError, ValueError):
            writer.write(_reply(_FAILED))
        finally:
            writer.close()

    async def _connect(self, host: str, port: int) -> _Streams:
        # Behind a proxy only the spelling can be judged, since a look-up here would leak the name.
        places = [host] if self._proxy else await addresses_of(host)
        if self._public_only and any(map(is_private, places)):
            raise PermissionError
        if self._proxy:
            return await asyncio.open_connection(sock=await connect_through(self._proxy, host, port))
        # IPv4 goes first, since a broken IPv6 route would cost each connection a wait.
        *others, last = sorted(places, key=lambda address: ":" in address)
        for address in others:
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(address, port), _SECONDS_PER_ADDRESS)
        return await asyncio.open_connection(last, port)


class PasswordRelay(Relay):
    """For a SOCKS proxy with a password, which no other program on this computer may get the use of.

    It has a random password of its own. Chromium can give one only to an HTTP proxy, so it speaks HTTP.
    """

    def __init__(self, proxy: str | None, *, public_only: bool) -> None:
        super().__init__(proxy, public_only=public_only)
        self._password = secrets.token_hex()

    def _option(self, address: str) -> dict[str, str]:
        return {"server": f"http://{address}", "username": RELAY_USER, "password": self._password}

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            head = await reader.readuntil(b"\r\n\r\n")
            given = re.search(rb"\r\nProxy-Authorization: *Basic (\S+)", head, re.I)
            if not given or not secrets.compare_digest(given[1], b64encode(f"{RELAY_USER}:{self._password}".encode())):
                writer.write(_LOG_IN_FIRST)
                return
            method, target, rest = head.split(b" ", 2)
            if target.decode().startswith(RELAY_PAGE):
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\n\r\n")
                return
            place = urlsplit(f"//{target.decode()}" if method == b"CONNECT" else target.decode())
            host_reader, host_writer = await self._connect(place.hostname or "", place.port or 80)
            with closing(host_writer):
                if method == b"CONNECT":
                    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    await asyncio.gather(_copy(reader, host_writer), _copy(host_reader, writer))
                else:
                    rest = _FOR_THE_PROXY.sub(b"", rest).replace(b"\r\n", _CLOSE, 1)
                    host_writer.write(b"%s /%s %s" % (method, target.split(b"/", 3)[-1], rest))
                    await asyncio.gather(_copy_body(head, reader, host_writer), _copy_reply(host_reader, writer))
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            pass  # to the browser a closed connection is a failed request, which an error page would not be
        finally:
            writer.close()


async def _copy_body(head: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Pass on one request's body and no more: a second request would have the relay's password in it."""
    with closing(writer), suppress(OSError, EOFError):
        if length := re.search(rb"\r\nContent-Length: *(\d+)", head, re.I):
            writer.write(await reader.readexactly(int(length[1])))
        await reader.read(1)


async def _copy_reply(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Pass on a response, and tell the browser not to use the connection again."""
    writer.write((await reader.readline()).rstrip() + _CLOSE)
    await _copy(reader, writer)


async def _read_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[str, int]:
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(b"\x05\x00")
    *_, kind = await reader.readexactly(4)
    if kind == _NAME:
        host = (await reader.readexactly(ord(await reader.readexactly(1)))).decode()
    else:
        host = str(ip_address(await reader.readexactly(4 if kind == _IPV4 else 16)))
    return host, int.from_bytes(await reader.readexactly(2))


def _reply(code: int) -> bytes:
    return bytes([5, code, 0, _IPV4]) + bytes(6)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(_CHUNK):
            writer.write(data)
            await writer.drain()
