"""A SOCKS5 server on 127.0.0.1 through which the browser connects, to do two things that Chromium cannot.

It gives a SOCKS proxy its password. And it refuses a public page's connections to private addresses: the address
that is checked is the one that is connected to, so a name that changes its answer gains nothing.
"""

import asyncio
from contextlib import suppress
from ipaddress import ip_address

from sitecrawler.access.names import addresses_of
from sitecrawler.access.socks import connect_through
from sitecrawler.policy.addresses import is_private

_SUCCEEDED, _FAILED = 0, 1  # RFC 1928, section 6
_NAME, _IPV4 = 3, 1  # section 5
_SECONDS_AN_ADDRESS = 5

_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Relay:
    """`proxy` is the SOCKS proxy to go on through, if any."""

    def __init__(self, proxy: str | None, *, public_only: bool) -> None:
        self._proxy = proxy
        self._public_only = public_only
        self._serving: set[asyncio.Task[None]] = set()
        self._server: asyncio.Server

    async def start(self) -> str:
        """Start listening, and return the URL that the browser is to use as its proxy."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1")
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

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
                return await asyncio.wait_for(asyncio.open_connection(address, port), _SECONDS_AN_ADDRESS)
        return await asyncio.open_connection(last, port)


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
    try:
        with suppress(OSError):
            while data := await reader.read(1 << 18):
                writer.write(data)
                await writer.drain()
    finally:
        writer.close()
