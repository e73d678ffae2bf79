"""Scrapy's aiohttp download handler, made to take what a browser takes and to leave unread what is no page."""

import asyncio
import os
from functools import partial
from typing import Any

from aiohttp import ClientRequest
from scrapy import Request
from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.middlewares.lenienthttp import LONGEST_HEAD, TolerantProtocol
from sitecrawler.policy.metakeys import WANTS_BODY


class _ClientRequest(ClientRequest):
    """Scrapy gives a GET an empty body, which aiohttp would announce with `Content-Length: 0`. No browser does."""

    def __init__(self, *arguments: Any, data: Any = None, **options: Any) -> None:
        super().__init__(*arguments, data=data or None, **options)


class PageDownloadHandler(AiohttpDownloadHandler):
    experimental = False

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # aiohttp stops at 8 KB a header and 128 headers, which real sites' policies and cookies pass.
        self._session._max_field_size, self._session._max_headers = LONGEST_HEAD, 1000
        self._session._request_class = _ClientRequest
        connector: Any = self._session.connector
        connector._factory = partial(TolerantProtocol, loop=asyncio.get_running_loop())
        # Windows fetches most roots only when its own programs need them, and python.org's macOS build has none.
        if os.name == "nt" or not self._ssl_context.cert_store_stats()["x509_ca"]:
            import certifi

            self._ssl_context.load_verify_locations(certifi.where())

    # The `headers_received` signal comes too late: a large file has already failed on DOWNLOAD_MAXSIZE.
    async def _read_response(self, response: Any, request: Request) -> Response:
        wants_body = request.meta.get(WANTS_BODY)
        if wants_body is None or wants_body(response.status, response.headers):
            return await super()._read_response(response, request)
        headers = self._extract_headers(response)
        headers.pop("Content-Encoding", None)
        parts: Any = self._build_base_response_args(response, request, headers)
        return Response(**parts, flags=["download_stopped"])
