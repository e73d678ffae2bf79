"""Scrapy's aiohttp download handler, changed to accept what a browser accepts and to skip or stream large bodies."""

import asyncio
import time
from base64 import b64decode
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, cast
from urllib.parse import quote

from aiohttp import ClientError, ClientSession, ClientTimeout, DummyCookieJar
from scrapy import Request
from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler, _ClientResponse
from scrapy.core.downloader.handlers._base_streaming import BaseStreamingDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadConnectionRefusedError
from scrapy.http import Response
from yarl import URL

from sitecrawler.metakeys import WANTS_BODY
from sitecrawler.net.bodyfiles import peek, save_body
from sitecrawler.net.connector import LONGEST_HEAD, Connector, TidyRequest, make_ssl_context
from sitecrawler.net.failures import lacks_issuer
from sitecrawler.net.headers import redirect_target
from sitecrawler.net.names import addresses_of
from sitecrawler.recent import Recent
from sitecrawler.settings import FILES_MAXSIZE
from sitecrawler.urls.addresses import may_follow
from sitecrawler.urls.parts import hostname_of

_LARGEST_IN_MEMORY = 4 * 1024 * 1024
_LARGEST_CERTIFICATE = 64 * 1024
_CHAIN_RETRY_SECONDS = 60


class PageDownloadHandler(AiohttpDownloadHandler):
    experimental = False

    def __init__(self, crawler: Crawler) -> None:
        # The parent's own constructor would only build a session that has none of the options below.
        BaseStreamingDownloadHandler.__init__(self, crawler)
        self._ssl_context, self._resolver = make_ssl_context(crawler.settings), None
        self._connector = Connector(
            local_addr=self._bind_address,
            limit=self._pool_size_total,
            keepalive_timeout=self._keepalive_timeout or None,
            force_close=not self._keepalive_timeout,
        )
        self._session = ClientSession(
            connector=self._connector,
            cookie_jar=DummyCookieJar(),
            auto_decompress=False,
            request_class=TidyRequest,
            response_class=_ClientResponse,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            # aiohttp stops at 8 KB a header and 128 headers, which real sites' policies and cookies pass.
            max_field_size=LONGEST_HEAD,
            max_headers=1000,
        )
        self._files_maxsize = crawler.settings.getint("FILES_MAXSIZE", FILES_MAXSIZE)
        self._chains: Recent[str, tuple[float, asyncio.Future[bool]]] = Recent(1000)

    async def download_request(self, request: Request) -> Response:
        try:
            return await super().download_request(request)
        except DownloadConnectionRefusedError as error:
            if not lacks_issuer(error) or not await self._chain_completed(request):
                raise
        return await super().download_request(request)

    # The `headers_received` signal comes too late: a large file has already failed on DOWNLOAD_MAXSIZE.
    async def _read_response(self, response: Any, request: Request) -> Response:
        wants_body = request.meta.get(WANTS_BODY)
        wanted = wants_body is None or wants_body(response.status, response.headers)
        if callable(wanted):
            wanted = wanted(await peek(response))
        if isinstance(wanted, Path):
            silence = request.meta.get("download_timeout", 0)
            await save_body(response, wanted, most_bytes=self._files_maxsize, longest_silence=silence)
        elif wanted:
            return await super()._read_response(response, request)
        headers = self._extract_headers(response)
        headers.pop("Content-Encoding", None)
        parts: Any = self._build_base_response_args(response, request, headers)
        return Response(**parts, flags=["saved_to_file" if wanted else "download_stopped"])

    def _open_body_buffer(self, response: Any, request: Request) -> BinaryIO:
        """A body of unknown length may turn out to be too large, so most of it waits on disk until it has ended."""
        if response.content_length is None and not request.meta.get("body_file"):
            return cast("BinaryIO", SpooledTemporaryFile(_LARGEST_IN_MEMORY))
        return super()._open_body_buffer(response, request)

    def _get_body(self, buffer: Any, response: Any, request: Request) -> bytes:
        if isinstance(buffer, SpooledTemporaryFile):
            buffer.seek(0)
            return cast("bytes", buffer.read())
        return super()._get_body(buffer, response, request)

    def _extract_proxy_url_with_creds(self, request: Request) -> str | None:
        """Scrapy's version leaves a password's `/` unescaped. aiohttp turns Latin-1 back into the same bytes."""
        proxy, authorization = self._extract_proxy(request)
        if not proxy or not authorization or not authorization.startswith("Basic "):
            return super()._extract_proxy_url_with_creds(request)
        login = b64decode(authorization.removeprefix("Basic ")).decode("latin-1")
        return proxy.replace("://", f"://{quote(login, safe='').replace('%3A', ':', 1)}@", 1)

    async def _chain_completed(self, request: Request) -> bool:
        """Fetch the intermediate certificates that the request's server leaves out, once for all its requests."""
        server, now = request.url.split("/", 3)[2], time.monotonic()
        attempt = self._chains.get(server)
        if attempt is None or now - attempt[0] > _CHAIN_RETRY_SECONDS:
            attempt = self._chains[server] = now, asyncio.ensure_future(self._complete_chain(request))
        return await asyncio.shield(attempt[1])

    async def _complete_chain(self, request: Request) -> bool:
        from sitecrawler.net.certificates import complete_chain

        proxy = self._extract_proxy_url_with_creds(request)
        # This connection checks no certificate, and is closed after its handshake with nothing sent.
        handshake = TidyRequest(
            "GET", URL(request.url), ssl=False, proxy=URL(proxy) if proxy else None, loop=asyncio.get_running_loop()
        )
        try:
            async with asyncio.timeout(request.meta.get("download_timeout") or None):
                connection = await self._connector.connect(handshake, [], ClientTimeout())
                assert connection.transport is not None
                leaf = connection.transport.get_extra_info("ssl_object").getpeercert(binary_form=True)
                connection.close()
                return await complete_chain(leaf, self._ssl_context, partial(self._get_issuer, request.url, proxy))
        except (OSError, ClientError):
            return False

    async def _get_issuer(self, server_url: str, server_proxy: str | None, url: str, redirects: int = 2) -> bytes:
        """Download a certificate that a server points to. A public server may not point to a private address."""
        access = getattr(self.crawler.spider, "access", None)
        try:
            proxy = server_proxy or (access and access.proxy_for(url))
            source, target = [
                [hostname_of(each)] if proxied else await addresses_of(hostname_of(each))
                for each, proxied in ((server_url, server_proxy), (url, proxy))
            ]
            if not may_follow(source, target):
                return b""
            meta = {"proxy": proxy, "download_maxsize": _LARGEST_CERTIFICATE}
            headers = {"User-Agent": self.crawler.settings["USER_AGENT"]}
            response = await super().download_request(Request(url, headers=headers, meta=meta))
        except Exception:  # whatever the cause, the page fails with its server's certificate error
            return b""
        if redirects and (moved := redirect_target(response)):
            return await self._get_issuer(server_url, server_proxy, moved, redirects - 1)
        return response.body
