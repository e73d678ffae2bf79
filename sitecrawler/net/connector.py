"""Making aiohttp connect as a browser does: the system's resolver, SOCKS proxies, old TLS and malformed headers."""

import os
import re
import socket
import ssl
from functools import partial
from typing import Any

from aiohttp import (
    ClientConnectorDNSError,
    ClientConnectorError,
    ClientPayloadError,
    ClientProxyConnectionError,
    ClientRequest,
    ClientTimeout,
)
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError
from scrapy.core.downloader.handlers._aiohttp import _TCPConnector
from scrapy.settings import BaseSettings
from scrapy.utils._ssl import _make_ssl_context

from sitecrawler.net.names import addresses_of
from sitecrawler.net.proxies import ProxyFailedError, connect_through, is_socks

_LEGACY_SERVER_CONNECT = 0x4  # OpenSSL's option, which `ssl` names only from Python 3.12

LONGEST_HEAD = 256 * 1024  # as in Chromium

_END = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ 1")
# A line that names no header, with the lines that continue it.
_NO_HEADER = re.compile(rb"\n(?![\w!#$%&'*+.^`|~-]+:|[ \t]|\r?\n|\Z)[^\n]*(?:\n[ \t][^\n]*)*")
_SPACED_NAME = re.compile(rb"(\n[\w-]+)[ \t]+:")
_LENGTH = re.compile(rb"\ncontent-length:([^\n]*)", re.I)
_CHUNKED = re.compile(rb"\ntransfer-encoding:[^\n]*chunked", re.I)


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
    """Adds SOCKS proxies, and reports a proxy's failure as that rather than as the host's."""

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


def tidy(head: bytes) -> bytes:
    """Repair a response's headers where browsers accept them and aiohttp's parser, which has no option for it, fails.

    Content-Length headers that disagree are left for the parser to refuse.
    """
    if _NO_HEADER.search(head):
        head = _NO_HEADER.sub(b"", _SPACED_NAME.sub(rb"\1:", head))
    lengths = _LENGTH.findall(head)
    if lengths and _CHUNKED.search(head):
        return _LENGTH.sub(b"", head)
    if len(lengths) > 1 and len(set(map(bytes.strip, lengths))) == 1:
        return _LENGTH.sub(b"", head, len(lengths) - 1)
    return head


class TolerantProtocol(ResponseHandler):
    """Feeds the parser the tidied headers apart from the body, or stray bytes after the body would fail it all."""

    _held: bytearray | None = None  # what has arrived, until the headers end

    def set_response_params(self, **options: Any) -> None:
        self._held = bytearray()
        super().set_response_params(**options)

    def set_exception(self, exc: Any, exc_cause: Any = None) -> None:
        """aiohttp does not tell a body's reader of a malformed chunk, and so leaves it waiting for the timeout."""
        if isinstance(exc, HttpProcessingError) and self._payload is not None and not self._payload.is_eof():
            self._payload.set_exception(ClientPayloadError("the body is malformed"))
        super().set_exception(exc, *([exc_cause] if exc_cause else []))

    def data_received(self, data: bytes) -> None:
        while data and (held := self._held) is not None:
            searched = max(len(held) - 2, 0)
            held += data if held else data.lstrip()
            if end := _END.search(held, searched):
                head, data = bytes(held[: end.end()]), bytes(held[end.end() :])
                self._held = bytearray() if _INTERIM.match(head) else None
                super().data_received(tidy(head))
                if not data:
                    return
            elif len(held) > LONGEST_HEAD or not b"HTTP/".startswith(held[:5]):
                self._held, data = None, bytes(held)
            else:
                return
        super().data_received(data)
