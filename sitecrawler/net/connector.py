"""How the download handler opens connections: the system's resolver, SOCKS proxies and a browser's TLS."""

import os
import socket
import ssl
from functools import partial
from typing import Any

from aiohttp import (
    ClientConnectorDNSError,
    ClientConnectorError,
    ClientProxyConnectionError,
    ClientRequest,
    ClientTimeout,
)
from aiohttp.abc import AbstractResolver, ResolveResult
from scrapy.core.downloader.handlers._aiohttp import _TCPConnector
from scrapy.settings import BaseSettings
from scrapy.utils._ssl import _make_ssl_context

from sitecrawler.net.lenienthttp import TolerantProtocol
from sitecrawler.net.names import addresses_of
from sitecrawler.net.socks import ProxyFailedError, connect_through, is_socks

_LEGACY_SERVER_CONNECT = 0x4  # OpenSSL's option, which `ssl` names only from Python 3.12


def make_ssl_context(settings: BaseSettings) -> ssl.SSLContext:
    """Return Scrapy's TLS context, changed to connect to the servers that browsers connect to."""
    context = _make_ssl_context(settings)
    # Browsers still connect to servers from before RFC 5746, which OpenSSL 3 refuses by default.
    context.options |= _LEGACY_SERVER_CONNECT
    if settings["DOWNLOADER_CLIENT_TLS_CIPHERS"] == "DEFAULT":
        # Browsers do not offer DHE. Old servers that are offered it choose it, with a key that OpenSSL refuses.
        context.set_ciphers("DEFAULT:!kDHE")
    # Windows fetches most roots only when its own programs need them, and python.org's macOS build has none.
    if os.name == "nt" or not context.cert_store_stats()["x509_ca"]:
        import certifi

        context.load_verify_locations(certifi.where())
    return context


class _SystemResolver(AbstractResolver):
    """aiohttp's default asks name servers itself, and so misses what a VPN or the system's own rules provide."""

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_UNSPEC) -> list[ResolveResult]:
        return [
            ResolveResult(hostname=host, host=address, port=port, family=family, proto=0, flags=0)
            for address in await addresses_of(host)
        ]

    async def close(self) -> None:
        pass


class Connector(_TCPConnector):
    def __init__(self, **options: Any) -> None:
        super().__init__(resolver=_SystemResolver(), **options)
        self._factory: Any = partial(TolerantProtocol, loop=self._loop)

    async def _create_proxy_connection(self, req: ClientRequest, traces: list[Any], timeout: ClientTimeout) -> Any:
        assert req.proxy is not None
        if is_socks(str(req.proxy)):
            return await self._create_socks_connection(req, timeout)
        if req.proxy.scheme not in ("http", "https"):
            raise ClientProxyConnectionError(req.connection_key, OSError(0, "it is no http, https or socks5 proxy"))
        try:
            return await super()._create_proxy_connection(req, traces, timeout)
        except ClientConnectorDNSError:
            raise ClientProxyConnectionError(req.connection_key, OSError(0, "its name was not found")) from None

    async def _create_socks_connection(self, req: ClientRequest, timeout: ClientTimeout) -> Any:
        try:
            connected = await connect_through(str(req.proxy), req.host, req.port or 0)
        except TimeoutError:
            raise
        except OSError as error:
            failure = ClientProxyConnectionError if isinstance(error, ProxyFailedError) else ClientConnectorError
            raise failure(req.connection_key, error) from None
        context = self._get_ssl_context(req)
        name = req.host.rstrip(".") if context else None
        return await self._wrap_existing_connection(
            self._factory, sock=connected, ssl=context, server_hostname=name, req=req, timeout=timeout
        )


class TidyRequest(ClientRequest):
    """A request as a browser would write it."""

    def __init__(self, *arguments: Any, data: Any = None, **options: Any) -> None:
        # Scrapy gives a GET an empty body, which aiohttp would announce with `Content-Length: 0`.
        super().__init__(*arguments, data=data or None, **options)

    async def send(self, conn: Any) -> Any:
        if self.proxy and is_socks(str(self.proxy)):
            # The host itself reads this request, so it must hold nothing that is meant for an HTTP proxy.
            self.proxy = None
            self.headers.popall("Proxy-Authorization", None)
        return await super().send(conn)
